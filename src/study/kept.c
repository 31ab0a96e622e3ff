#include "study/kept.h"

#include <math.h>

#include "fit/shrinkage/shrunk_posterior.h"
#include "predict/process_inputs.h"
#include "rows/survey.h"
#include "stage/pass/features.h"

Fitted fitted_of(const Job *job, const Results *results, int model) {
    const marlik_prior *prior = &job->config.prior;
    const int64_t n = job->dataset.train->n_rows - (prior->intercept == MARLIK_INTERCEPT_FLAT);
    Fitted fitted = {
        .model = job->grid.models[model],
        .n_inputs = job->dataset.n_inputs,
        .intercept = prior->intercept,
        .fit = results->fits[model],
        .probability = results->probability[model],
        .n = (double)n,
        .degrees_of_freedom = prior->beta > 0 || results->fits[model].beta == prior->max_beta
                                  ? INFINITY
                                  : (double)MAX(n, 1),
    };
    fitted.posterior = posterior_shape(fitted.model.n_basis, fitted.intercept, &fitted.fit);
    fitted.posterior.weights = results->weights[model];
    return fitted;
}

/* Every training row, as the model sees it: Phi from `scratch`, or its points from `pool`. */
static bool read_rows(Pool *pool, Pool *scratch, const RowSet *set, const Fitted *fitted,
                      double **phi, ProcessRows *rows, Error *error) {
    const ProcessSpec *spec = &fitted->model.spec.process;
    const Span all = row_set_all(set);
    RowBlock block = row_block_create(scratch, 64, fitted->n_inputs);
    double *targets = POOL_NEW(pool, double, all.count),
           *weights = POOL_NEW(pool, double, all.count);
    *rows = (ProcessRows){points_new(pool, (int)all.count, spec->n_inputs), targets, weights};
    if (phi)
        *phi = POOL_NEW(scratch, double, all.count * fitted->model.n_basis);
    TRY(succeeded(pool_status(pool), error) && succeeded(pool_status(scratch), error));
    FOR_PARTS (part, all, block.capacity) {
        TRY(row_set_read(set, part, &block, error));
        row_block_copy_targets(&block, part, targets, weights);
        process_add_points(spec, fitted->scales, block.x, block.capacity, (int)part.count,
                           &rows->inputs);
        if (phi)
            marlik_basis_evaluate(fitted->basis, part.count, block.x, block.capacity,
                                  *phi + part.first, all.count);
    }
    return true;
}

/* Over the first n_columns of the design, from its factor or else from the rows. */
static bool make_posterior(Pool *pool, Pool *scratch, const Job *job, const Results *results,
                           int model, int n_columns, Fitted *fitted, Error *error) {
    const Design *design = job_design(job, model);
    const ScaledPrior prior = {fitted->intercept, context_scales(design, results->contexts[model]),
                               fitted->fit};
    ShrunkPosterior made;
    if (design->kind == DESIGN_AMONG_ROWS) {
        const RowSet set = job_rows(job, FULL_DATA);
        double *phi = NULL;
        ProcessRows rows;
        TRY(read_rows(scratch, scratch, &set, fitted, &phi, &rows, error));
        const RowTargets targets = {rows.inputs.n, rows.targets, rows.weights};
        TRY(succeeded(
            shrunk_posterior_of_rows(pool, phi, targets.count, n_columns, &targets, &prior, &made),
            error));
    } else {
        Factor factor = factor_new(scratch, design->order);
        TRY(succeeded(pool_status(scratch), error));
        factor_unpack(&factor, results->factors[model]);
        const RotatedRows rows = rotated_from_factor(&factor, n_columns);
        TRY(succeeded(shrunk_posterior_create(pool, &rows, &prior, &made), error));
    }
    fitted->posterior = made.posterior;
    fitted->posterior.weights[0] += job_origin(job);
    fitted->terms = made.terms;
    fitted->span = made.span;
    return true;
}

static bool complete_form(Pool *pool, Pool *scratch, const Job *job, const Results *results,
                          int model, Fitted *fitted, Error *error) {
    const Design *design = job_design(job, model);
    int n_columns = factor_basis(design->order);
    if (design->kind == DESIGN_SPANNED)
        return make_posterior(pool, scratch, job, results, model, n_columns, fitted, error) &&
               span_create(pool, job, model, &fitted->span, NULL, error);

    const Tuning *tuning = (const Tuning *)results->contexts[model];
    fitted->n_theta = (int)tuning->n_theta;
    fitted->theta = tuning->values;
    fitted->laplace = tuning->laplace;
    fitted->process = (ProcessFit){tuning->period, .usual_lack = tuning->lack};
    if (design->kind == DESIGN_PROCESS) {
        RowSet set = job_rows(job, FULL_DATA);
        set.origin = 0;
        return read_rows(pool, scratch, &set, fitted, NULL, &fitted->process.rows, error);
    }
    if (design->kind == DESIGN_CENTRES) {
        Centres centres;
        TRY(succeeded(tuning_centres(pool, tuning, job, design, fitted->scales, &centres), error));
        fitted->process.rows.inputs = centres.points;
        n_columns = centres.points.n;
    }
    return make_posterior(pool, scratch, job, results, model, n_columns, fitted, error);
}

bool fitted_complete(Pool *pool, const Job *job, const Results *results, int model, Fitted *fitted,
                     Error *error) {
    fitted->scales = POOL_NEW(pool, marlik_scale, fitted->n_inputs);
    TRY(succeeded(pool_status(pool), error));
    model_scales(&fitted->model, &job->dataset, fitted->scales);
    TRY(model_is_process(&fitted->model) || succeeded(fitted_open(fitted), error));
    Pool scratch = {0};
    const bool done = job_design(job, model)->kind == DESIGN_PLAIN ||
                      complete_form(pool, &scratch, job, results, model, fitted, error);
    pool_release(&scratch);
    return done;
}

bool estimator_weights_of(Pool *pool, const Job *job, const Results *results, int model,
                          const double **weights, Error *error) {
    const int64_t n_own = job_order(job, model) - 1, n_full = job->grid.models[model].n_basis + 1;
    const int n_estimators = job_estimates(job, model) - 1;
    const double *own = *weights = n_estimators > 0 ? results->weights[model] + n_own : NULL;
    if (!own || job_design(job, model)->kind != DESIGN_SPANNED)
        return true;
    double *full = POOL_NEW(pool, double, n_estimators *n_full);
    Pool scratch = {0};
    RowSpan span;
    const bool done = succeeded(pool_status(pool), error) &&
                      span_create(&scratch, job, model, &span, NULL, error);
    for (int e = 0; done && e < n_estimators; e++) {
        full[e * n_full] = own[e * n_own];
        row_span_expand(&span, own + e * n_own + 1, full + e * n_full + 1);
    }
    pool_release(&scratch);
    *weights = full;
    return done;
}
