#include "study/upgrade.h"

#include <string.h>

#include "stage/fit.h"
#include "stage/pass/scores.h"

/* In layout 1, ResidualSums ended with two tables in place of sum_z. The first row of the
 * second adds up to it. */
enum { OLD_BINS = 4, OLD_TABLE = 17 * OLD_BINS, OLD_SURPLUS = 2 * OLD_TABLE - 1 };

static void drop_tables(Payload *output, ResidualSums *sums) {
    double *tables = &sums->sum_z, *rest = tables + 2 * OLD_TABLE, sum_z = 0;
    for (int bin = 0; bin < OLD_BINS; bin++)
        sum_z += tables[OLD_TABLE + bin];
    sums->sum_z = sum_z;
    memmove(tables + 1, rest, sizeof *rest * (size_t)(output->values + output->count - rest));
    output->count -= OLD_SURPLUS;
}

void upgrade_size(const Job *job, Task task, int layout, Payload *output) {
    const Design *design = job_design(job, task.lead);
    const bool is_scores = task.stage == STAGE_SCORE || task.stage == STAGE_HOLDOUT;
    if (layout > 1 || !(is_scores || (task.stage == STAGE_FIT && design_fits_rows(design))))
        return;
    const int64_t n_sums = is_scores ? task_spans(job, task).outer.count : 1;
    if (output->count != task_output_size(job, task) + n_sums * OLD_SURPLUS)
        return;
    for (int64_t i = 0; i < n_sums; i++) {
        double *values = output->values + i * score_sums_size(job, design, task.stage);
        drop_tables(output, is_scores ? score_sums_view(job, task.stage, values).residuals
                                      : fit_output_view(job, task.lead, values).residuals);
    }
}

/* In layout 1, a task after the ranking was named by its design, and only the folds of the best
 * model held each row's error. The sample of a long table had other rows. */
static bool has_each_error(const Job *job, Task task, const Payload *output) {
    if (task.stage == STAGE_FOLD && job->dataset.train->n_rows > MAX_SAMPLE_ROWS)
        return false;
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
        return state->design->n_models == 1 && has_each_error(state->job, task, output);
    if (!found || !model->type->is_tuned || !model->type->find ||
        (task.stage != STAGE_FIT && task.stage != STAGE_REFIT))
        return true;
    const int64_t n_sets = task_spans(state->job, task).inner.count;
    const Fit fit = fit_view(job_fit_shape(state->job, task.lead, n_sets), output->values);
    for (int64_t set = 0; set < n_sets; set++)
        fit.log_evidence[set] += found->laplace;
    return true;
}
