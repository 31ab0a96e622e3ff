#include "predict/fitted_set.h"

#include "base/status.h"
#include "basis/scale.h"
#include "predict/choice.h"

double *fitted_set_work(Pool *pool, const FittedSet *set) {
    int64_t widest = 1;
    for (int m = 0; m < set->n_models; m++)
        widest = MAX(widest, set->models[m].work_width);
    return POOL_NEW(pool, double, widest *NEW_ROWS);
}

marlik_status fitted_set_rank(FittedSet *set, int *best_model) {
    Model *models = POOL_NEW(&set->pool, Model, set->n_models);
    double *values = POOL_NEW(&set->pool, double, set->n_models);
    PASS(pool_status(&set->pool));
    for (int m = 0; m < set->n_models; m++) {
        models[m] = set->models[m].model;
        values[m] = set->models[m].fit.log_evidence;
        if (!isfinite(values[m]))
            return MARLIK_NOT_FINITE;
    }
    *best_model = choose_with_probabilities(models, set->n_models, values);
    for (int m = 0; m < set->n_models; m++)
        set->models[m].probability = values[m];
    return MARLIK_OK;
}

void fitted_set_free(FittedSet *set) {
    for (int m = 0; m < set->n_models; m++)
        fitted_close(&set->models[m]);
    pool_release(&set->pool);
    *set = (FittedSet){0};
}

const Fitted *fitted_set_best(const FittedSet *set) {
    const Fitted *best = set->models;
    for (const Fitted *each = best; each < set->models + set->n_models; each++)
        best = each->probability > best->probability ? each : best;
    return best;
}

marlik_scale fitted_set_axis(const FittedSet *set, int input) {
    marlik_scale axis = fitted_set_best(set)->model.scales[input];
    axis.min = scale_forward(&axis, set->input_min[input]);
    axis.max = scale_forward(&axis, set->input_max[input]);
    return axis;
}

double fitted_set_value_at(const FittedSet *set, int input, const marlik_scale *axis,
                           double position) {
    const double low = set->input_min[input], high = set->input_max[input];
    const double value = scale_back(axis, axis->min + position * (axis->max - axis->min));
    return position <= 0 ? low : position >= 1 ? high : fmin(fmax(value, low), high);
}

void fitted_set_mark_inputs(const FittedSet *set, bool *needed) {
    for (int m = 0; m < set->n_models; m++)
        if (set->models[m].probability > 0)
            posterior_type(&set->models[m])->mark_inputs(&set->models[m], needed);
    for (int k = 0; k < set->swept.count; k++)
        needed[set->swept.inputs[k].column] = true;
    for (int k = 0; k < set->calibration.n_inputs; k++)
        needed[set->calibration.inputs[k].column] = true;
}
