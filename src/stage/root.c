/* ROOT: the sum of the Gram matrices -> its Cholesky factor if that is accurate, and otherwise
 * zeros. A model that was tuned with its columns knows its penalty, which hides much rounding. */
#include "linalg/gram_root.h"
#include "stage/factor.h"

#define PENALTY_MARGIN 0.01 /* the penalty of all rows may fall this far below the sample's */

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
                        .task = upper_bytes(machine_counter(machine), design->order) + packed};
}

static bool run_task(TaskRun *run) {
    Factor factor = factor_new_for(&run->pool, run->design->order, run->design->order);
    double *work = POOL_NEW(&run->pool, double, 2 * (int64_t)factor.order);
    TRY(run_has_memory(run));
    const Blocks rows = run->design->stages[STAGE_GRAM].inner;
    const int64_t n_blocks = rows.size / row_stream_capacity(factor.order) + rows.n_blocks;
    bool serves = false;
    if (context_stage(run->design) == STAGE_FEATURES && run->design->model.type->is_tuned) {
        const double lambda = PENALTY_MARGIN * ((const Hyperparameters *)run->context)->lambda;
        factor_unpack(&factor, run->input->values);
        serves = gram_serves_penalty(&factor, n_blocks, lambda, work);
    }
    factor_unpack(&factor, run->input->values);
    payload_free(run->input);
    if (factor_from_gram(&factor, n_blocks, serves, work))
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
