/* One pass over some rows for the errors of some models: in training, with each row left out, and
 * across the replicates. */
#pragma once

#include "stage/pass/scores.h"

/* With `condensed`, it scores the triangular factor of the rows in their place. That is right where
 * every replicate scores every row, since each sum is then a quadratic form in the rows. */
bool scorer_run(TaskRun *run, const RowSet *set, bool condensed);

/* Of such a pass, if it finds no leverages. */
StageBytes scorer_bytes(const Job *job, const Machine *machine, const Design *design, Stage stage);
