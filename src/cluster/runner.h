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

/* Runs a function in place of a task. All tasks must have been collected, and none may follow. */
typedef bool RunnerFunction(void *context, Error *error);
void runner_submit_function(Runner *runner, RunnerFunction *function, void *context);

/* Sleeps until the oldest task ends, or for `timeout` seconds. If it has ended, gives its OUTPUT or
 * FAILURE letter, addressed to rank 0. */
bool runner_collect(Runner *runner, double timeout, Letter *letter);

/* Freezes the thread, perhaps inside a lock, so the caller must exit next. If it has not after a
 * few seconds, the process exits with `code`. */
void runner_halt(Runner *runner, ExitCode code);
