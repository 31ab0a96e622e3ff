/* BASELINE: the held-out sample -> the errors of a constant, and which rows lie inside the range of
 * the rows that predict them. A job runs it once. */
#include "stage/held_out.h"

/* The two least values of an input that lie in different folds, so that one of them is the least
 * outside any fold. */
typedef struct {
    double first, second;
    int64_t fold; /* of the first */
} Least;

static void note_value(Least *least, double value, int64_t fold) {
    if (value < least->first)
        *least = (Least){value, fold == least->fold ? least->second : least->first, fold};
    else if (fold != least->fold)
        least->second = fmin(least->second, value);
}

static bool is_below_others(const Least *least, double value, int64_t fold) {
    return value < (fold == least->fold ? least->second : least->first);
}

static StagePlan plan(const Job *job, const Design *design) {
    (void)design;
    const double seconds = (double)held_out_rows(job) * (100e-9 + 20e-9 * job->dataset.n_inputs);
    return (StagePlan){ONE_BLOCK, blocks_of(1, job->dataset.train->n_rows > 1), seconds,
                       .fallback = true};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)design, (void)spans;
    return baseline_size(job);
}

typedef struct {
    RowBlock block;
    int64_t *folds;          /* [sample] */
    double *sums, *weights;  /* [fold] of c t, and of c */
    Least *lowest, *highest; /* [input]; the second is of -x */
} Tally;

static Tally tally_new(Pool *pool, const Job *job) {
    const int n_inputs = job->dataset.n_inputs;
    const int64_t n_folds = job_has_folds(job) ? job->config.folds : held_out_rows(job);
    return (Tally){
        row_block_create(pool, 64, n_inputs), POOL_NEW(pool, int64_t, held_out_rows(job)),
        POOL_NEW(pool, double, n_folds),      POOL_NEW(pool, double, n_folds),
        POOL_NEW(pool, Least, n_inputs),      POOL_NEW(pool, Least, n_inputs)};
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)design;
    const double output = VALUE_BYTES * (double)baseline_size(job);
    Pool counter = machine_counter(machine);
    (void)tally_new(&counter, job);
    return (StageBytes){0, output, output + counter.bytes, output};
}

static bool tally_rows(const Job *job, Tally *tally, Baseline out, Error *error) {
    const RowSet sample = held_out_sample(job);
    const RowBlock *block = &tally->block;
    const bool has_folds = job_has_folds(job);
    for (int d = 0; d < job->dataset.n_inputs; d++)
        tally->lowest[d] = tally->highest[d] = (Least){INFINITY, INFINITY, -1};
    FOR_PARTS (rows, row_set_all(&sample), block->capacity) {
        TRY(row_set_read(&sample, rows, &tally->block, error));
        row_block_copy_targets(block, rows, out.residuals, out.weights);
        for (int64_t i = 0, at = rows.first; i < rows.count; i++, at++) {
            const int64_t fold = tally->folds[at] =
                has_folds ? resampling_fold(&sample.resampling, row_set_row(&sample, at)) : at;
            tally->sums[fold] += block->weights[i] * block->t[i];
            tally->weights[fold] += block->weights[i];
            for (int64_t d = 0; d < job->dataset.n_inputs; d++) {
                note_value(&tally->lowest[d], block->x[d * block->capacity + i], fold);
                note_value(&tally->highest[d], -block->x[d * block->capacity + i], fold);
            }
        }
    }
    return true;
}

static bool is_inside(const Job *job, const Tally *tally, int64_t i, int64_t fold) {
    for (int64_t d = 0; d < job->dataset.n_inputs; d++) {
        const double x = tally->block.x[d * tally->block.capacity + i];
        if (job->dataset.inputs[d].kind != COLUMN_CATEGORY &&
            (is_below_others(&tally->lowest[d], x, fold) ||
             is_below_others(&tally->highest[d], -x, fold)))
            return false;
    }
    return true;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const RowSet sample = held_out_sample(job);
    const Baseline out = baseline_view(job, run->output->values);
    Tally tally = tally_new(&run->pool, job);
    TRY(run_has_memory(run) && tally_rows(job, &tally, out, run->error));
    double sum = 0, weight = 0;
    for (int64_t at = 0; at < held_out_rows(job); at++) {
        sum += out.weights[at] * out.residuals[at];
        weight += out.weights[at];
    }
    FOR_PARTS (rows, row_set_all(&sample), tally.block.capacity) {
        TRY(row_set_read(&sample, rows, &tally.block, run->error));
        for (int64_t i = 0, at = rows.first; i < rows.count; i++, at++) {
            const int64_t fold = tally.folds[at];
            out.residuals[at] -= (sum - tally.sums[fold]) / (weight - tally.weights[fold]);
            out.is_inside[at] = is_inside(job, &tally, i, fold);
        }
    }
    return true;
}

const StageType baseline_stage = {.id = 14,
                                  .after_ranking = true,
                                  .plan = plan,
                                  .output_size = output_size,
                                  .bytes = bytes,
                                  .run = run_task,
                                  .merge = keep_only_output};
