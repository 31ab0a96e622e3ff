/* ROOT: the sum of the Gram matrices -> its Cholesky factor if that is provably as good as QR, and
 * otherwise zeros. */
#include "linalg/whitening.h"
#include "stage/factor.h"

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGE_BIT(STAGE_FEATURES) | STAGE_BIT(STAGE_GRAM);
}

static StagePlan plan(const Job *job, const Design *design) {
    (void)job;
    const double order = design->order;
    return (StagePlan){ONE_BLOCK, blocks_of(1, design->blocking.try_gram),
                       .seconds = level_3_seconds(order * square(order) / 3, order, 200)};
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)job;
    const double packed = packed_bytes(design);
    return (StageBytes){packed, packed,
                        .task = panel_bytes(design) + upper_bytes(machine, design->order) + packed};
}

static bool run_task(TaskRun *run) {
    Factor factor = factor_new(&run->pool, run->design->order);
    double *work = POOL_NEW(&run->pool, double, 2 * (int64_t)factor.order);
    TRY(run_has_memory(run));
    factor_unpack(&factor, run->input->values);
    payload_free(run->input);
    const Blocks rows = run->design->stages[STAGE_GRAM].inner;
    if (factor_from_gram(&factor, rows.size / row_stream_capacity(factor.order) + rows.n_blocks,
                         work))
        factor_pack(&factor, run->output->values);
    return true;
}

const StageType root_stage = {.id = 1,
                              .waits_for = waits_for,
                              .plan = plan,
                              .output_size = factor_output_size,
                              .bytes = bytes,
                              .input = factor_as_input,
                              .run = run_task,
                              .merge = factor_replace};
