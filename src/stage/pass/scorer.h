/* One pass over some rows for the errors of some models: in training, with each row left out, and
 * across the replicates. */
#pragma once

#include "stage/pass/scores.h"

/* With `condensed`, it scores the triangular factor of the rows in their place. That is right where
 * every replicate scores every row, since each sum is then a quadratic form in the rows. */
bool scorer_run(TaskRun *run, const RowSet *set, bool condensed);

/* Rows whose counts it holds at once. */
int64_t scorer_count_rows(int order, int64_t n_replicates, int64_t n_rows);
