/* SUFFICE: the evidence without each input -> a small set of inputs that suffices.
 *
 * Inputs that stand in for each other are each dispensable, but not all at once. So they are
 * dropped from the least useful up, while the evidence stays within CLEAR_NATS of the best so far.
 *
 * Most are idle, so a run of them is tried together, and halved if that loses too much. But what
 * idle inputs cost could hide the loss of a useful pair, so one that can be predicted from the
 * others is tried alone. */
#include "stage/effects/omit.h"

typedef struct {
    Omitter omitter;
    int order[MAX_EFFECTS]; /* positions of the dispensable inputs, the least useful first */
    bool is_dependent[MAX_EFFECTS]; /* by position */
    double highest;                 /* evidence of any set so far */
    bool is_whole;                  /* nothing has been dropped */
    InputSet *set;
} Search;

static int list_dispensable(const Job *job, const BestModel *best, int *order) {
    int count = 0;
    for (int position = (int)best->count - 1; position >= 0; position--) {
        if (!is_dispensable(job, best, position))
            continue;
        int at = count++;
        for (; at > 0 && best->without[order[at - 1]] < best->without[position]; at--)
            order[at] = order[at - 1];
        order[at] = position;
    }
    return count;
}

static void accept(Search *self, double log_evidence) {
    self->set->log_evidence = log_evidence;
    self->highest = fmax(self->highest, log_evidence);
    self->is_whole = false;
}

static bool try_dropping(Search *self, const int *positions, int count, bool *is_dropped) {
    Omitter *omitter = &self->omitter;
    for (int i = 0; i < count; i++)
        omitter_set(omitter, positions[i], true);
    double log_evidence = omitter->best->without[positions[0]];
    TRY((self->is_whole && count == 1) || omitter_fit(omitter, &log_evidence));
    *is_dropped = log_evidence >= self->highest - CLEAR_NATS;
    for (int i = 0; i < count; i++) {
        omitter_set(omitter, positions[i], *is_dropped);
        self->set->is_dropped[positions[i]] = *is_dropped;
    }
    if (*is_dropped)
        accept(self, log_evidence);
    return true;
}

static bool find_dependent(Search *self) {
    TaskRun *run = self->omitter.run;
    const BestModel *best = self->omitter.best;
    ChosenInputs chosen = {.count = (int)best->count};
    for (int k = 0; k < chosen.count; k++)
        chosen.inputs[k] = (int)best->columns[k];
    InputSample sample;
    return effects_read_sample(run, TESTED_ROWS, &sample) &&
           succeeded(effects_find_dependent(&sample, &chosen, self->is_dependent), run->error);
}

static bool drop_dispensable(Search *self) {
    const int count = list_dispensable(self->omitter.run->job, self->omitter.best, self->order);
    TRY(count < 2 || find_dependent(self));
    for (int first = 0, longest = count; first < count;) {
        const int *positions = self->order + first;
        int length = 1;
        while (length < MIN(longest, count - first) && !self->is_dependent[positions[0]] &&
               !self->is_dependent[positions[length]])
            length++;
        bool is_dropped = false;
        TRY(try_dropping(self, positions, length, &is_dropped));
        if (is_dropped || length == 1)
            first += length;
        else
            longest = (length + 1) / 2;
    }
    return true;
}

static bool run_task(TaskRun *run) {
    Search search = {.is_whole = true, .set = (InputSet *)run->output->values};
    TRY(omitter_open(run, &search.omitter));
    search.highest = search.set->log_evidence = search.omitter.best->log_evidence;
    if (omitter_omit_unchosen(&search.omitter)) {
        double log_evidence = 0;
        TRY(omitter_fit(&search.omitter, &log_evidence));
        if (log_evidence < search.highest - CLEAR_NATS) {
            search.set->log_evidence = NAN;
            return true;
        }
        accept(&search, log_evidence);
    }
    return drop_dispensable(&search);
}

static StageSet waits_for(const Design *design) {
    return omit_stage.waits_for(design) | STAGE_BIT(STAGE_OMIT);
}

static StagePlan plan(const Job *job, const Design *design) {
    return job->dataset.n_inputs > 1 ? omitter_plan(job, design, 1, log2(effects_most(job)))
                                     : (StagePlan){0};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return DOUBLES_IN(InputSet);
}

const StageType suffice_stage = {.id = 30,
                                 .after_ranking = true,
                                 .waits_for = waits_for,
                                 .plan = plan,
                                 .output_size = output_size,
                                 .bytes = omitter_bytes,
                                 .input = effects_input,
                                 .run = run_task,
                                 .merge = keep_only_output,
                                 .is_needed = effects_are_needed};
