/* ERRORS: a part of the scored rows -> a local model's error at each, when that row is left out.
 * They become state->left_out, whose variances are in units of 1 / beta, which is not yet known. */
#include "stage/held_out.h"

/* Each task builds most of the search tree again, so there are few. */
enum { N_PARTS = 8 };

static StagePlan plan(const Job *job, const Design *design) {
    if (!design->model.type->local)
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, blocks_of(N_PARTS, 1),
                       .seconds = (double)held_out_rows(job) * design->seconds.mean +
                                  N_PARTS * design->seconds.open_columns};
}

static int64_t room_for_part(const Job *job) {
    return divide_up(held_out_rows(job), N_PARTS);
}

/* The residuals, and then the variances. */
static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)design, (void)spans;
    return 2 * room_for_part(job);
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)machine;
    const double output = VALUE_BYTES * 2 * (double)room_for_part(job);
    return (StageBytes){0, output, output + fit_to_rows_bytes(job, design, design->bytes.fit), 0};
}

static Span part_of(const RowSet *scored, TaskSpans spans) {
    const int64_t n = row_set_all(scored).count, part = spans.inner.first;
    return (Span){n * part / N_PARTS, n * (part + 1) / N_PARTS - n * part / N_PARTS};
}

static bool run_task(TaskRun *run) {
    const RowSet scored = job_scored_rows(run->job, run->design, run->context);
    Fitted *fitted = run_open_model(run, run->design->lead);
    double *values = run->output->values;
    return fitted_take_rows(fitted, &fitted->train, run->error) &&
           succeeded(fitted->model.type->local->leave_out(fitted, &scored,
                                                          part_of(&scored, run->spans), values,
                                                          values + room_for_part(run->job)),
                     run->error);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    const Job *job = state->job;
    const RowSet scored = job_scored_rows(job, state->design, state->context.values);
    const Span part = part_of(&scored, spans);
    TRY(payload_ensure(&state->left_out, held_out_size(job), error));
    const HeldOutErrors errors = held_out_view(job, state->left_out.values);
    held_out_mark_skipped(&scored, errors);
    for (int64_t i = 0; i < part.count; i++) {
        const int64_t at = row_set_place(&scored, part.first + i);
        errors.residuals[at] = output->values[i];
        errors.variances[at] = output->values[room_for_part(job) + i];
    }
    return true;
}

const StageType errors_stage = {.id = 41,
                                .waits_for = waits_for_features,
                                .plan = plan,
                                .output_size = output_size,
                                .bytes = bytes,
                                .run = run_task,
                                .merge = merge};
