/* Rank 0's view of a job: which tasks are ready, and the reduction of their outputs. Outputs may
 * arrive in any order; they are merged in task order, so the results do not depend on it. */
#pragma once

#include "stage/task.h"
#include "study/results.h"

typedef struct Study Study;

bool study_create(const Job *job, Study **study, Error *error);
void study_free(Study *self);

/* Takes the most urgent ready task that needs a group, or that needs none. False if there is none
 * now. All tasks that need a group are ready from the start. */
bool study_next(Study *self, bool for_group, Task *task);

/* The input of a task just taken. The caller owns it. */
bool study_input(Study *self, Task task, Payload *input, Error *error);

/* Takes the output over, and leaves {0} behind. */
bool study_accept(Study *self, Task task, Payload *output, Error *error);

/* The most unsaved output to hold, since mpirun allows a quarter of a second to a second between
 * TERM and KILL. */
enum { MAX_BACKLOG_BYTES = 128 << 20 };

/* Passes to `save` every digest of outputs that are saved late, and then the oldest such outputs
 * until at most `bytes` are left. Call it after each study_accept. What it fails to save is offered
 * again. */
typedef bool SaveOutput(void *context, Task task, const Payload *output, Error *error);
bool study_save_backlog(Study *self, int64_t bytes, SaveOutput *save, void *context, Error *error);

/* Takes over a saved output or digest, before any study_next and in the order they were saved.
 * `layout` is the TASK_LAYOUT_VERSION that saved it.
 * *n_used is the number of tasks that it finished: 0 if this plan lacks them or has them already.
 */
bool study_restore(Study *self, Task task, int layout, Payload *output, int64_t *n_used,
                   Error *error);

bool study_is_done(const Study *self);
double study_progress(const Study *self); /* share of the planned cost, from 0 to 1 */

/* Once done: completes the results. The study owns the results. */
bool study_finish(Study *self, const Results **results, Error *error);

/* After study_finish: the matrices of models that are not grouped. */
MatrixSource *study_matrices(Study *self);
