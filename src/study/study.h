/* Rank 0's view of a job: which tasks are ready, and the reduction of their outputs. Outputs may
 * arrive in any order; they are merged in task order, so the results do not depend on it. */
#pragma once

#include "study/results.h"
#include "study/task.h"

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

/* The same for a saved output, before any study_next and in the order they were accepted. A task
 * that this plan does not have, or has already, is dropped with *used false. */
bool study_restore(Study *self, Task task, Payload *output, bool *used, Error *error);

bool study_is_done(const Study *self);
double study_progress(const Study *self); /* share of the planned cost, from 0 to 1 */

/* Once done: ranks the models. The study owns the results. */
bool study_finish(Study *self, const Results **results, Error *error);

/* After study_finish: the matrices of models that are not grouped. */
MatrixSource *study_matrices(Study *self);
