/* A job on a simulated cluster. SMPI runs all ranks in one process, one at a time, and only sleeps
 * and messages move its clock. */
#pragma once

#include "cluster/runner.h"
#include "study/study.h"

/* The scheduler calls these in place of their namesakes. The first three charge their CPU time to
 * rank 0. The last wakes the receiver, so that polls that can find nothing need no simulating. */
bool simulated_study_next(Study *study, bool for_group, Task *task);
bool simulated_study_input(Study *study, Task task, Payload *input, Error *error);
bool simulated_study_accept(Study *study, Task task, Payload *output, Error *error);
bool simulated_post_send(Post *post, const Letter *letter, Error *error);

/* Tells a worker's runner that a letter is on its way. */
void runner_ring(Runner *runner);

/* Puts off the end of its tasks, as the rank's other thread has taken the core. */
void runner_delay(Runner *runner, double seconds);
