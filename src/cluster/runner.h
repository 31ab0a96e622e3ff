/* Where a rank's tasks run: on a thread of their own, so that the main thread stays free for
 * messages, checkpoints and signals. A simulation can link another implementation. */
#pragma once

#include "cluster/group.h"
#include "cluster/post.h"

enum { RUNNER_CAPACITY = 2 }; /* tasks submitted and not yet collected */

typedef struct Runner Runner;

bool runner_create(const Job *job, Group *group, Runner **runner, Error *error);

/* Once every task has been collected. */
void runner_free(Runner *runner);

/* Tasks run in the order given. Takes the input over. */
void runner_submit(Runner *runner, Task task, Payload input);

/* Other long work, which is answered like a task. It comes last, once all tasks are collected. */
typedef bool Errand(void *context, Error *error);
void runner_submit_errand(Runner *runner, Errand *errand, void *context);

/* Sleeps until the oldest task ends, or for `timeout` seconds. If it has ended, gives its OUTPUT or
 * FAILURE letter, addressed to rank 0. */
bool runner_collect(Runner *runner, double timeout, Letter *letter);

/* Freezes the thread wherever it is, perhaps holding a lock. Only the way out may follow; if
 * that takes more than a few seconds, the process exits with `code` by itself. */
void runner_halt(Runner *runner, ExitCode code);
