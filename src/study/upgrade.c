#include "study/upgrade.h"

/* In layout 1, the fits of a model whose theta is found with its columns had not paid for it. */
void upgrade_output(const DesignState *state, Task task, int layout, Payload *output) {
    const Model *model = &state->design->model;
    const Hyperparameters *found = (const Hyperparameters *)state->context.values;
    if (layout > 1 || !found || !model->type->is_tuned || !model_finds_columns(model) ||
        (task.stage != STAGE_FIT && task.stage != STAGE_REFIT))
        return;
    const int64_t n_sets = task_spans(state->job, task).inner.count;
    const Fit fit = fit_view(job_fit_shape(state->job, task.lead, n_sets), output->values);
    for (int64_t set = 0; set < n_sets; set++)
        fit.log_evidence[set] += found->laplace;
}
