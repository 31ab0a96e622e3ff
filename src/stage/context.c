#include "stage/context.h"

#include <string.h>

#include "base/status.h"
#include "predict/process_inputs.h"

Covariance model_covariance(const Model *model, const Dataset *dataset) {
    const ProcessSpec *spec = &model->spec.process;
    bool is_category[MAX_COVARIANCE_THETA];
    for (int i = 0; i < spec->n_inputs; i++)
        is_category[i] = dataset->inputs[process_column(spec, i)].kind == COLUMN_CATEGORY;
    Covariance covariance;
    /* The grid has refused a theta past the limit. */
    (void)covariance_init(&covariance,
                          &(CovarianceSpec){spec->form, spec->smoothness, spec->n_inputs,
                                            is_category, spec->season_input, spec->period != 0});
    return covariance;
}

Stage context_stage(const Design *design) {
    if (design->kind == DESIGN_PLAIN)
        return STAGE_COUNT;
    return design->kind == DESIGN_SPANNED || design->kind == DESIGN_CENTRES ? STAGE_FEATURES
                                                                            : STAGE_FIT;
}

int64_t context_size(const Job *job, const Design *design) {
    const Model *model = &job->grid.models[design->lead];
    const int64_t n = factor_basis(design->order),
                  tuning = DOUBLES_IN(Hyperparameters) + design->n_theta;
    switch (design->kind) {
    case DESIGN_SPANNED:
        return n * n;
    case DESIGN_CENTRES:
        return tuning + n * model->spec.process.n_inputs;
    case DESIGN_SHRUNK:
    case DESIGN_AMONG_ROWS:
        return tuning + n;
    case DESIGN_PROCESS:
        return tuning;
    default:
        return 0;
    }
}

const double *context_scales(const Design *design, const double *context) {
    const bool scaled = design->kind == DESIGN_SHRUNK || design->kind == DESIGN_AMONG_ROWS;
    return scaled ? ((const Hyperparameters *)context)->values + design->n_theta : NULL;
}

marlik_status tuning_covariance(const Hyperparameters *tuning, const Model *model,
                                const marlik_scale *scales, Covariance *covariance) {
    PASS(process_covariance(&model->spec.process, scales, tuning->period, covariance));
    covariance_set(covariance, tuning->values);
    return MARLIK_OK;
}

marlik_status tuning_centres(Pool *pool, const Hyperparameters *tuning, const Job *job,
                             const Design *design, const marlik_scale *scales, Centres *centres) {
    const Model *model = &job->grid.models[design->lead];
    const int n_inputs = model->spec.process.n_inputs;
    Points points = points_new(pool, model->n_basis, n_inputs);
    *centres = centres_new(pool, model->n_basis, n_inputs);
    PASS(pool_status(pool));
    points.n = (int)tuning->n_centres;
    for (int d = 0; d < n_inputs; d++)
        memcpy(points_column(&points, d),
               tuning->values + design->n_theta + (int64_t)d * model->n_basis,
               sizeof(double) * points.n);
    Covariance covariance;
    PASS(tuning_covariance(tuning, model, scales, &covariance));
    return centres_set(centres, &covariance, &points);
}
