/* Fits of the best model without some inputs, for the stages that make them. */
#pragma once

#include "stage/effects/effects.h"

typedef struct {
    TaskRun *run;
    const BestModel *best;
    Factor factor;
    bool *omitted; /* [n_inputs] by column, for the caller to set */
} Omitter;

/* With nothing omitted. Its memory is the run's. */
bool omitter_open(TaskRun *run, Omitter *self);
bool omitter_fit(Omitter *self, double *log_evidence);

static inline void omitter_set(Omitter *self, int position, bool is_omitted) {
    self->omitted[(int)self->best->columns[position]] = is_omitted;
}

/* Omits every input that EFFECTS did not choose. Returns whether the model may have had any. */
bool omitter_omit_unchosen(Omitter *self);

/* For a stage of so many tasks, which are expected to make so many fits between them. */
StagePlan omitter_plan(const Job *job, const Design *design, int n_tasks, double n_fits);
StageBytes omitter_bytes(const Job *job, const Machine *machine, const Design *design);

/* The `merge` of a stage that has one task for each position. */
bool merge_by_position(DesignState *state, TaskSpans spans, Payload *output, Error *error);
