#include "study/upgrade.h"

/* In layout 1, a task after the ranking was named by its design, and only the folds of the best
 * model held each row's error. */
static bool has_each_error(Task task, const Payload *output) {
    bool found = task.stage != STAGE_FOLD;
    for (int64_t i = 1; i < output->count; i++)
        found |= output->values[i] != 0;
    return found;
}

/* In layout 1, the fits of a model whose theta is found with its columns had not paid for it. */
bool upgrade_output(const DesignState *state, Task task, int layout, Payload *output) {
    const Model *model = &state->design->model;
    const Hyperparameters *found = (const Hyperparameters *)state->context.values;
    if (layout > 1 || task.stage < 0)
        return true;
    if (stage_types[task.stage]->after_ranking)
        return state->design->n_models == 1 && has_each_error(task, output);
    if (!found || !model->type->is_tuned || !model_finds_columns(model) ||
        (task.stage != STAGE_FIT && task.stage != STAGE_REFIT))
        return true;
    const int64_t n_sets = task_spans(state->job, task).inner.count;
    const Fit fit = fit_view(job_fit_shape(state->job, task.lead, n_sets), output->values);
    for (int64_t set = 0; set < n_sets; set++)
        fit.log_evidence[set] += found->laplace;
    return true;
}
