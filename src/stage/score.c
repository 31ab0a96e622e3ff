/* SCORE: some models x a block of training rows -> sums of their errors. */
#include "stage/fit.h"
#include "stage/pass/leave_one_out.h"
#include "stage/pass/scorer.h"
#include "stage/resample.h"

static int64_t most_rows(const Job *job, const Design *design) {
    const RowSet set = job_scored_rows(job, design, NULL);
    return row_set_all(&set).count;
}

static double work_seconds(const Job *job, const Design *design) {
    const double rows = (double)most_rows(job, design),
                 n_scored = (double)scored_replicates(job, STAGE_SCORE);
    double seconds = stream_seconds(job, design, rows) + rows * n_scored * COUNT_SECONDS;
    for (int i = 0; i < design->n_models; i++) {
        const double order = job_order(job, design->models[i]);
        seconds += prediction_seconds(job, rows, design->model.type->columns ? order : 1, n_scored);
        seconds += design_fits_rows(design) ? 0 : leverage_seconds(job, order);
    }
    return seconds;
}

/* HOLDOUT takes the same blocks of models. */
static void choose(const Job *job, Design *design, double task_seconds) {
    const int64_t values = MAX(score_input_size(job, design, design->lead, STAGE_SCORE),
                               score_input_size(job, design, design->lead, STAGE_HOLDOUT));
    design->blocking.score_models = MAX(1, MIN(design->n_models, MAX_PAYLOAD / values));
    design->blocking.score_rows = scores_row_block(job, design, STAGE_SCORE, most_rows(job, design),
                                                   work_seconds(job, design), task_seconds);
}

static StagePlan plan(const Job *job, const Design *design) {
    return (StagePlan){blocks_of(design->n_models, design->blocking.score_models),
                       blocks_of(most_rows(job, design), design->blocking.score_rows),
                       .seconds = work_seconds(job, design)};
}

/* The roots and the input are freed before the hard rows are factored. */
static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    StageBytes need = scorer_bytes(job, machine, design, STAGE_SCORE);
    if (design_fits_rows(design))
        return need;
    const Pool counter = machine_counter(machine);
    const double roots =
        (double)design->blocking.score_models * upper_bytes(counter, design->order);
    const double hard =
        BYTES_OF(counter, hard_rows_reserve, design->order, design->blocking.score_rows);
    need.task += fmax(roots, hard - need.input);
    return need;
}

static bool run_task(TaskRun *run) {
    const RowSet set = job_scored_rows(run->job, run->design, run->context);
    return scorer_run(run, &set, false);
}

const StageType score_stage = {.id = 6,
                               .ordered = true,
                               .waits_for = scores_wait_for,
                               .choose = choose,
                               .plan = plan,
                               .output_size = scores_output_size,
                               .bytes = bytes,
                               .input = scores_input,
                               .run = run_task,
                               .merge = scores_merge};
