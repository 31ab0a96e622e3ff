/* STAND_IN: one input and the set that suffices -> an Exchange. Only a member that is dispensable
 * can have a stand-in, and an input is tried only in place of those that it is most like. */
#include "stage/effects/omit.h"

enum { MOST_PLACES = 2 };

static bool is_replaceable(const Job *job, const BestModel *best, int position) {
    return is_dispensable(job, best, position) && !best->set.is_dropped[position];
}

static bool exchange(Omitter *omitter, int entrant, int leaver) {
    const BestModel *best = omitter->best;
    omitter_omit_unchosen(omitter);
    for (int k = 0; k < best->count; k++)
        omitter_set(omitter, k, k == leaver || (best->set.is_dropped[k] && k != entrant));
    Exchange *result = (Exchange *)omitter->run->output->values;
    *result = (Exchange){true, .leaver = leaver};
    return omitter_fit(omitter, &result->log_evidence);
}

static bool suffices(const BestModel *best, const Exchange *result) {
    return result->is_measured && result->log_evidence >= best->log_evidence - CLEAR_NATS;
}

static bool try_places(Omitter *omitter, int entrant) {
    TaskRun *run = omitter->run;
    const BestModel *best = omitter->best;
    ChosenInputs members = {0};
    int positions[MAX_EFFECTS];
    for (int k = 0; k < best->count; k++)
        if (is_replaceable(run->job, best, k)) {
            positions[members.count] = k;
            members.inputs[members.count++] = (int)best->columns[k];
        }
    if (members.count == 0)
        return true;
    InputSample sample;
    TRY(effects_read_sample(run, TESTED_ROWS, &sample));
    for (int n = 0; n < MOST_PLACES && !suffices(best, (const Exchange *)run->output->values);
         n++) {
        int alike = -1;
        TRY(succeeded(effects_most_alike(&sample, &members, (int)best->columns[entrant], &alike),
                      run->error));
        if (alike < 0)
            break;
        TRY(exchange(omitter, entrant, positions[alike]));
        positions[alike] = positions[--members.count];
        members.inputs[alike] = members.inputs[members.count];
    }
    return true;
}

static bool run_task(TaskRun *run) {
    const int position = (int)run->spans.inner.first;
    Omitter omitter;
    TRY(omitter_open(run, &omitter));
    const BestModel *best = omitter.best;
    if (position >= best->count || isnan(best->set.log_evidence))
        return true;
    if (best->set.is_dropped[position])
        return try_places(&omitter, position);
    return !is_replaceable(run->job, best, position) || exchange(&omitter, -1, position);
}

static StageSet waits_for(const Design *design) {
    return suffice_stage.waits_for(design) | STAGE_BIT(STAGE_SUFFICE);
}

static StagePlan plan(const Job *job, const Design *design) {
    const int count = effects_most(job);
    return count > 1 ? omitter_plan(job, design, count, count / 4.0) : (StagePlan){0};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return DOUBLES_IN(Exchange);
}

const StageType stand_in_stage = {.id = 31,
                                  .after_ranking = true,
                                  .waits_for = waits_for,
                                  .plan = plan,
                                  .output_size = output_size,
                                  .bytes = omitter_bytes,
                                  .input = effects_input,
                                  .run = run_task,
                                  .merge = merge_by_position,
                                  .is_needed = effects_are_needed};

/* The set must still suffice, and regain at least half of what the member was worth to it. */
static bool stands_in(const BestModel *best, const Exchange *all, int position) {
    const Exchange *own = &all[position];
    const double without = all[(int)own->leaver].log_evidence;
    return suffices(best, own) && own->log_evidence >= (without + best->set.log_evidence) / 2;
}

void effects_collect_set(const DesignState *state, Effects *effects) {
    const BestModel best = effects_best_model(state);
    const Exchange *exchanges = (const Exchange *)state->merged[STAGE_STAND_IN].values;
    effects->set_loss = best.log_evidence - best.set.log_evidence;
    for (int k = 0; k < effects->count; k++) {
        Effect *effect = &effects->inputs[k];
        const bool is_exchanged = exchanges && exchanges[k].is_measured;
        const bool was_kept = is_exchanged && (int)exchanges[k].leaver == k;
        effect->in_set = was_kept || effect->evidence > CLEAR_NATS;
        effect->set_evidence = was_kept         ? best.set.log_evidence - exchanges[k].log_evidence
                               : effect->in_set ? effect->evidence
                                                : NAN;
        effect->stands_in_for = is_exchanged && !was_kept && stands_in(&best, exchanges, k)
                                    ? (int)best.columns[(int)exchanges[k].leaver]
                                    : -1;
    }
}
