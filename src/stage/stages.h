/* The task of each stage, as task_run calls it: the output has been made, zeroed, at its full size,
 * and what is taken from the pool is freed afterwards. Factors and Gram matrices travel packed.
 *
 *   stage     input                                        output
 *   GRAM      none                                         a Gram matrix
 *   ROOT      their sum                                    its factor, with n_rows 0 if untrusted
 *   FACTOR    none                                         a factor
 *   FIT       the model's factor                           see fit_table.h
 *   RESAMPLE  the design's factor                          a Gram matrix for each replicate
 *   REFIT     with the shortcut, the design's factor and   see fit_table.h
 *             then any sums from RESAMPLE
 *   SCORE     see score.h
 */
#pragma once

#include "rows/reader.h"
#include "stage/task.h"

typedef struct {
    const Job *job;
    const Design *design;
    Task task;
    Payload *input, *output;
    RowStream stream; /* closed afterwards, if the task opened it */
    Pool pool;
    Error *error;
} TaskRun;

bool run_gram(TaskRun *run);
bool run_root(TaskRun *run);
bool run_factor(TaskRun *run);
bool run_fit(TaskRun *run);
bool run_resample(TaskRun *run);
bool run_refit(TaskRun *run);
bool run_score(TaskRun *run); /* SCORE and HOLDOUT */

/* After taking from the pool. */
static inline bool run_has_memory(TaskRun *run) {
    return succeeded(pool_status(&run->pool), run->error);
}
