/* RESAMPLE: a block of replicates x a block of rows -> the Gram matrix Q'CQ of each replicate.
 *
 * Every REFIT task has to make all of Q, so long data is better cut by rows. But then each task
 * sends a matrix for every replicate through rank 0, so it must be long:
 *
 *     length = PER_TRANSFER x the time of that transfer, within the two limits below.
 *
 * If making Q takes at most FIXED_SHARE of that length, REFIT tasks of that length do all the work,
 * and this stage has none. A job that could fill a cluster takes fewer replicates at a time, and so
 * more rows, until rank 0 can keep up with the outputs.
 *
 * Those are too large to wait for their turn, so they are added exactly, in any order: each value
 * is split into a multiple of COARSE_STEP and one of FINE_STEP, whose sums over the blocks of rows
 * (4,096 at most) need no rounding. */
#include "stage/resample.h"

#include "stage/factor.h"
#include "stage/pass/whitened_grams.h"

#define PER_TRANSFER 2000
#define MAX_ORDINARY_LENGTHS 48
#define MAX_SECONDS 60.0
#define RANKS_PER_SECOND 100.0 /* of task_seconds, which grows with the job: the ranks to serve */
#define INTAKE_SECONDS 80e-9   /* of rank 0, to receive, add and save a value, with a margin */
#define COARSE_STEP 0x1p-30    /* entries of Q'CQ are about 1 at most */
#define FINE_STEP 0x1p-70
#define TOTALS_SCALE 0x1p-24 /* brings a factor's count and sum of logs into that range */

/* For whitening. A padded design needs only as many rows in each replicate as it has columns. */
#define MIN_ROWS_PER_COLUMN 2.5
#define MIN_PADDED_ROWS_PER_COLUMN 1.65

/* Limits on the number of Gram entries summed over replicates; rank 0 holds two doubles for each.
 * On long data the time saved is worth the higher limit, which fits 20 replicates of 2,000 inducing
 * points. */
enum { MAX_GRAM_SUMS = 32 << 20, MAX_LONG_GRAM_SUMS = 48 << 20, LONG_ROWS = 200000 };

/* Every output goes to the checkpoint, so a process on centres gets few blocks of rows. */
enum { MAX_SAVED_SUMS = 32 << 20 };

double resample_present_rows(const Job *job) {
    return (job->dataset.generated ? 1 : PRESENT_SHARE) * (double)job->dataset.train->n_rows;
}

ResampleSeconds resample_seconds(const Job *job, const Design *design) {
    const int64_t n_rows = job->dataset.train->n_rows;
    const double rows = (double)n_rows, order = design->order;
    const double basis = stream_seconds(job, design, rows);
    if (model_reads_rows(&design->model))
        return (ResampleSeconds){.each = basis};
    if (!design->blocking.whitened)
        return (ResampleSeconds){.setup = design->seconds.open_columns,
                                 .each = basis + rows * 20e-9 +
                                         qr_seconds(resample_present_rows(job), order)};
    const int at_once = grams_at_once(whitened_chunk_rows(design->order, n_rows));
    return (ResampleSeconds){
        .setup =
            level_3_seconds(2 * order * square(order), order, 200) + design->seconds.open_columns,
        .whiten = basis + level_3_seconds(rows * square(order), order, 120),
        .each = rows * (2 * COUNT_SECONDS + (8e-9 + 1.4 * square(order + 4) / PEAK_RATE) / at_once),
    };
}

double resample_choose(const Job *job, Design *design, double task_seconds) {
    const int order = design->order;
    const int64_t n_rows = job->dataset.train->n_rows, n_replicates = job->config.replicates;
    /* Whitening would turn a constant target's column of zeros into rounding noise. */
    const bool varies = job->dataset.target.scale.min < job->dataset.target.scale.max;
    const double least_rows = order * (design->model.type->approximates ? MIN_PADDED_ROWS_PER_COLUMN
                                                                        : MIN_ROWS_PER_COLUMN);
    design->blocking.whitened = varies && !design_fits_rows(design) && !job->dataset.generated &&
                                n_replicates > 1 && (double)n_rows >= least_rows;
    const int64_t most_sums = n_rows < LONG_ROWS ? MAX_GRAM_SUMS : MAX_LONG_GRAM_SUMS;
    if (!design->blocking.whitened || n_replicates * factor_packed_size(order) > most_sums)
        return task_seconds;

    const ResampleSeconds cost = resample_seconds(job, design);
    const int chunk = whitened_chunk_rows(order, n_rows);
    const double longest = fmin(MAX_ORDINARY_LENGTHS * task_seconds, MAX_SECONDS);
    const double intake = /* of one replicate from each rank */
        RANKS_PER_SECOND * fmin(task_seconds, longest) * INTAKE_SECONDS * (double)triangle(order);
    const double served = fmax(longest / intake, cost.whiten / (FIXED_SHARE * cost.each));
    const int64_t most = (int64_t)fmin(ceil(served), (double)whitened_max_replicates(order));
    const int64_t size = block_size(n_replicates, divide_up(n_replicates, most), 1);
    const double transfer = transfer_seconds(size * triangle(order));
    const double needed =
        fmax(PER_TRANSFER * (transfer - transfer_seconds(0)), (double)size * intake);
    const double length = fmax(task_seconds, fmin(needed, longest));
    const int64_t wanted =
        task_count(cost.whiten + (double)size * cost.each, (cost.setup + transfer) / 2, length);
    const int64_t saved = divide_up(MAX_SAVED_SUMS, n_replicates * factor_packed_size(order));
    const int64_t count = MIN(MIN(wanted, divide_up(n_rows, chunk)),
                              design->model.type->approximates ? MAX(saved, 2) : wanted);
    if (count < 2)
        return task_seconds;
    if (cost.setup + cost.whiten <= FIXED_SHARE * length)
        return length;
    design->blocking.resample_replicates = size;
    design->blocking.resample_rows = row_block_size(n_rows, count, chunk);
    return task_seconds;
}

static StagePlan plan(const Job *job, const Design *design) {
    const ResampleSeconds cost = resample_seconds(job, design);
    const Blocks replicates =
        blocks_of(job->config.replicates, design->blocking.resample_replicates);
    return (StagePlan){replicates,
                       blocks_of(job->dataset.train->n_rows, design->blocking.resample_rows),
                       .seconds = (cost.whiten + (double)replicates.size * cost.each) *
                                  (double)replicates.n_blocks};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job;
    return spans.outer.count * factor_packed_size(design->order);
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const int64_t size = design->blocking.resample_replicates;
    const double packed = packed_bytes(design), output = (double)size * packed;
    const double task =
        factor_pass_bytes(job, machine, design).task + output +
        BYTES_OF(machine_counter(machine), whitened_grams_new, job, NULL, design->order, size);
    return (StageBytes){packed, output, task, 2 * (double)job->config.replicates * packed};
}

static bool run_task(TaskRun *run) {
    const Span replicates = run->spans.outer;
    const int order = run->design->order;
    Factor gram = factor_new_for(&run->pool, order, order);
    FactorWork work = factor_work_new(&run->pool, order);
    WhitenedGrams grams =
        whitened_grams_new(&run->pool, run->job, &run->stream, order, replicates.count);
    TRY(run_has_memory(run) && run_open_stream(run, run->design->lead) &&
        succeeded(whitening_start(&grams.whitening, run->input->values, &work), run->error));
    TRY(whitened_grams_sum(&grams, run->spans.inner, replicates, run->error));
    for (int64_t i = 0; i < replicates.count; i++) {
        whitened_grams_get(&grams, i, &gram);
        factor_pack(&gram, run->output->values + i * factor_packed_size(gram.order));
    }
    return true;
}

static double nearest_multiple(double value, double step) {
    return (value + 0x1.8p52 * step) - 0x1.8p52 * step;
}

static double scale_at(int64_t place) {
    return place < FACTOR_TOTALS ? TOTALS_SCALE : 1;
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    const int64_t size = state->factor.count;
    Payload *merged = &state->merged[STAGE_RESAMPLE];
    TRY(payload_ensure(merged, 2 * state->job->config.replicates * size, error));
    double *sums = merged->values + 2 * spans.outer.first * size;
    for (int64_t r = 0; r < spans.outer.count; r++, sums += 2 * size)
        for (int64_t i = 0; i < size; i++) {
            const double value = scale_at(i) * output->values[r * size + i];
            const double coarse = nearest_multiple(value, COARSE_STEP);
            sums[i] += coarse;
            sums[size + i] += nearest_multiple(value - coarse, FINE_STEP);
        }
    return true;
}

void resample_sums(const DesignState *state, Span replicates, double *packed) {
    const int64_t size = state->factor.count;
    const double *sums = state->merged[STAGE_RESAMPLE].values + 2 * replicates.first * size;
    for (int64_t r = 0; r < replicates.count; r++, sums += 2 * size)
        for (int64_t i = 0; i < size; i++)
            *packed++ = (sums[i] + sums[size + i]) / scale_at(i);
}

const StageType resample_stage = {.id = 4,
                                  .served = STAGE_BIT(STAGE_REFIT),
                                  .waits_for = waits_for_factor,
                                  .plan = plan,
                                  .output_size = output_size,
                                  .bytes = bytes,
                                  .input = factor_as_input,
                                  .run = run_task,
                                  .merge = merge};
