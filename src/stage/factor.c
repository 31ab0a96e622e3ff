/* FACTOR: a block of rows -> its triangular factor, by QR, unless ROOT has given the design's. */
#include "stage/factor.h"

#include "rows/bootstrap.h"

/* Each block's triangle goes to the checkpoint. A process on centres has longer tasks than these in
 * any case, so its blocks can have many rows. */
enum { ROWS_PER_CENTRE = 8 };

double factor_seconds(const Job *job, const Design *design) {
    const double rows = (double)job->dataset.train->n_rows;
    return stream_seconds(job, design, rows) + qr_seconds(rows, design->order);
}

StageSet waits_for_factor(const Design *design) {
    (void)design;
    return FACTOR_STAGES;
}

bool factor_of_model(const DesignState *state, int model, Payload *packed, Error *error) {
    const int order = job_order(state->job, model);
    TRY(payload_create(packed, factor_packed_size(order), error));
    factor_truncate(state->factor.values, factor_basis(state->design->order), factor_basis(order),
                    packed->values);
    return true;
}

bool factor_as_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error) {
    (void)spans;
    return factor_of_model(state, state->design->lead, input, error);
}

bool factor_replace(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    (void)spans, (void)error;
    payload_move(&state->factor, output);
    return true;
}

int64_t factor_output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)spans;
    return factor_packed_size(design->order);
}

StageBytes factor_pass_bytes(const Job *job, const Machine *machine, const Design *design) {
    const double work =
        stream_bytes(job, design) + upper_bytes(machine_counter(machine), design->order);
    return (StageBytes){.output = packed_bytes(design), .task = packed_bytes(design) + work};
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGE_BIT(STAGE_FACTOR) - 1;
}

/* GRAM takes the same blocks. Where it is tried they are sized for it, and it merges by addition.
 */
static void choose(const Job *job, Design *design, double task_seconds) {
    if (design_fits_rows(design))
        return;
    const bool by_gram = design->blocking.try_gram;
    const double fixed = transfer_seconds(triangle(design->order)) +
                         (by_gram ? 0 : stacking_seconds(design->order)) +
                         design->seconds.open_columns;
    const int64_t n_rows = job->dataset.train->n_rows;
    int64_t count =
        task_count((by_gram ? gram_seconds : factor_seconds)(job, design), fixed, task_seconds);
    if (design->model.type->approximates)
        count = MIN(count, MAX(n_rows / (ROWS_PER_CENTRE * (int64_t)design->order), 1));
    design->blocking.factor_rows = row_block_size(n_rows, count, BOOTSTRAP_BLOCK);
}

static StagePlan plan(const Job *job, const Design *design) {
    if (design_fits_rows(design))
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK,
                       blocks_of(job->dataset.train->n_rows, design->blocking.factor_rows),
                       factor_seconds(job, design), .fallback = design->blocking.try_gram};
}

typedef struct {
    Factor total, part;
    FactorWork work;
} Combining;

static Combining combining_new(Pool *pool, int order) {
    return (Combining){factor_new_for(pool, order, order), factor_new_for(pool, order, order),
                       factor_work_new(pool, order)};
}

/* Combining has at least two packed triangles as its input. */
static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    StageBytes need = factor_pass_bytes(job, machine, design);
    const double combining = BYTES_OF(machine_counter(machine), combining_new, design->order);
    if (design->stages[STAGE_FACTOR].n_tasks > 1)
        need.task = fmax(need.task, combining + 2 * packed_bytes(design));
    return need;
}

static bool is_needed(const DesignState *state) {
    return state->factor.values[0] == 0; /* its count of rows */
}

static bool run_task(TaskRun *run) {
    const RowSet set = job_rows(run->job, FULL_DATA);
    TRY(run_open_stream(run, run->design->lead));
    Factor factor = factor_new_for(&run->pool, run->stream.order, run->spans.inner.count);
    FactorWork work = factor_work_new(&run->pool, factor.order);
    TRY(run_has_memory(run));
    TRY(row_stream_factor(&run->stream, &set, run->spans.inner, &factor, &work, run->error));
    factor_pack(&factor, run->output->values);
    return true;
}

static bool combine(TaskRun *run) {
    const int order = run->design->order;
    const int64_t size = factor_packed_size(order), end = run->input->count;
    Combining own = combining_new(&run->pool, order);
    TRY(run_has_memory(run));
    factor_unpack(&own.total, run->input->values);
    for (int64_t at = size; at < end; at += size) {
        if (at > size)
            factor_clear(&own.part);
        factor_unpack(&own.part, run->input->values + at);
        if (at + size == end)
            payload_free(run->input);
        TRY(succeeded(factor_merge(&own.total, &own.part, &own.work), run->error));
    }
    factor_pack(&own.total, run->output->values);
    return true;
}

const StageType factor_stage = {.id = 2,
                                .ordered = true,
                                .waits_for = waits_for,
                                .choose = choose,
                                .plan = plan,
                                .output_size = factor_output_size,
                                .bytes = bytes,
                                .run = run_task,
                                .merge = factor_replace,
                                .combine = combine,
                                .is_needed = is_needed};
