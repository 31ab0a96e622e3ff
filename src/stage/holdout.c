/* HOLDOUT: some models x a block of test rows or evaluation points -> sums of their errors. */
#include "stage/pass/scorer.h"

/* Such a factor fits one block of a RowStream, and is too small for the plan to count. */
enum { MAX_CONDENSED_ORDER = 256 };

static int64_t test_rows(const Job *job, const Design *design) {
    const RowSet set = job_test_rows(job, design, NULL);
    return row_set_all(&set).count;
}

static bool is_condensed(const Job *job, const Design *design, int order, int64_t n_rows) {
    const int64_t n_estimates = job->config.replicates * job_estimates(job, design->lead);
    return design->model.type->columns && order <= MAX_CONDENSED_ORDER &&
           n_rows >= 2 * (int64_t)order && n_estimates >= 4 * (int64_t)order;
}

static double work_seconds(const Job *job, const Design *design) {
    const double rows = (double)test_rows(job, design), order = design->order;
    const bool condensed = is_condensed(job, design, design->order, test_rows(job, design));
    double seconds = stream_seconds(job, design, rows) + (condensed ? qr_seconds(rows, order) : 0);
    for (int i = 0; i < design->n_models; i++)
        seconds +=
            prediction_seconds(job, condensed ? order : rows, job_order(job, design->models[i]),
                               (double)job->config.replicates);
    return seconds;
}

static void choose(const Job *job, Design *design, double task_seconds) {
    if (scored_replicates(job, STAGE_HOLDOUT) > 0)
        design->blocking.holdout_rows =
            scores_row_block(job, design, STAGE_HOLDOUT, test_rows(job, design),
                             work_seconds(job, design), task_seconds);
}

static StagePlan plan(const Job *job, const Design *design) {
    if (!job->dataset.test)
        return (StagePlan){0};
    return (StagePlan){blocks_of(design->n_models, design->blocking.score_models),
                       blocks_of(test_rows(job, design), design->blocking.holdout_rows),
                       .seconds = work_seconds(job, design)};
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    StageBytes need = scorer_bytes(job, machine, design, STAGE_HOLDOUT);
    need.task += design->bytes.new_columns;
    return need;
}

static bool run_task(TaskRun *run) {
    const RowSet set = job_test_rows(run->job, run->design, run->context);
    const int order = job_order(
        run->job, run->design->models[run->spans.outer.first + run->spans.outer.count - 1]);
    return scorer_run(run, &set,
                      is_condensed(run->job, run->design, order, run->spans.inner.count));
}

const StageType holdout_stage = {.id = 7,
                                 .ordered = true,
                                 .waits_for = scores_wait_for,
                                 .choose = choose,
                                 .plan = plan,
                                 .output_size = scores_output_size,
                                 .bytes = bytes,
                                 .input = scores_input,
                                 .run = run_task,
                                 .merge = scores_merge};
