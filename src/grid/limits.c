#include "grid/limits.h"

/* The first date among its inputs, or else the first number, or -1. */
static int find_time(const ProcessSpec *process, const Dataset *dataset) {
    int found = -1;
    for (int i = process->n_inputs - 1, best = COLUMN_CATEGORY; i >= 0; i--) {
        const ColumnKind kind = dataset->inputs[process_column(process, i)].kind;
        if (kind == COLUMN_DATE || (kind == COLUMN_NUMBER && best != COLUMN_DATE)) {
            found = i;
            best = (int)kind;
        }
    }
    return found;
}

bool process_complete(Model *model, const Dataset *dataset, Error *error) {
    ProcessSpec *process = &model->spec.process;
    const int64_t n_rows = dataset->train->n_rows;
    const int centres = process->centres > 0 ? process->centres : USUAL_CENTRES;
    process->exact = n_rows <= centres;
    model->size = model->n_basis = (int)MIN(n_rows, centres);
    process->season_input = find_time(process, dataset);
    return process->period == 0 || process->season_input >= 0 ||
           BAD_INPUT(error, "%s: a period needs an input that is a number or a date", model->where);
}

static int64_t count_process_theta(const ProcessSpec *process, const Dataset *dataset) {
    bool is_category[MAX_COVARIANCE_THETA];
    if (process->n_inputs > MAX_COVARIANCE_THETA)
        return process->n_inputs;
    for (int i = 0; i < process->n_inputs; i++)
        is_category[i] = dataset->inputs[process_column(process, i)].kind == COLUMN_CATEGORY;
    return covariance_theta_count(&(CovarianceSpec){process->form, process->smoothness,
                                                    process->n_inputs, is_category,
                                                    process->season_input, process->period != 0});
}

bool check_theta_count(const Model *model, const Dataset *dataset, Error *error) {
    const ModelSpec *spec = &model->spec;
    const int limit = model_is_process(model) ? MAX_COVARIANCE_THETA : MAX_THETA;
    int64_t count = 0;
    if (model_is_process(model)) {
        count = count_process_theta(&spec->process, dataset);
    } else if (shrinkage_type(spec->shrinkage)->needs_theta) {
        count = traits_most_theta(&model->outline);
    }
    return count <= limit ||
           BAD_INPUT(error,
                     "%s: %s is past the limit of %d parameters to tune; give it fewer inputs%s",
                     model->where, model->label, limit,
                     model_is_process(model) ? "" : " or a lower degree, or another shrinkage");
}
