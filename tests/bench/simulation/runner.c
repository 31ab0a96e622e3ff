/* A Runner whose tasks only take simulated time. */
#include <math.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <simgrid/semaphore.h>
#include <stdlib.h>

#include "cluster/message.h"
#include "samples.h"
#include "simulation.h"

#define TICK 1e-6 /* SimGrid may end a sleep a little early, and cannot take a very short one */

struct Runner {
    const Job *job;
    bool leads;
    sg_sem_t bell;
    int n_expected; /* letters sent to this rank that it has not acted on */
    Letter slots[RUNNER_CAPACITY];
    double ends[RUNNER_CAPACITY];
    int64_t n_submitted, n_collected;
};

bool runner_create(const Job *job, Group *group, Runner **runner, Error *error) {
    (void)group;
    *runner = malloc(sizeof **runner);
    if (!*runner)
        return succeeded(MARLIK_NO_MEMORY, error);
    **runner =
        (Runner){.job = job, .leads = message_rank(MPI_COMM_WORLD) == 0, .bell = sg_sem_init(0)};
    return true;
}

void runner_free(Runner *runner) {
    if (runner)
        sg_sem_destroy(runner->bell);
    free(runner);
}

void runner_ring(Runner *runner) {
    runner->n_expected++;
    sg_sem_release(runner->bell);
}

void runner_delay(Runner *runner, double seconds) {
    for (int slot = 0; slot < RUNNER_CAPACITY; slot++)
        if (runner->ends[slot] > simgrid_get_clock())
            runner->ends[slot] += seconds;
}

void runner_submit(Runner *runner, Task task, Payload input) {
    double start = simgrid_get_clock();
    for (int slot = 0; slot < RUNNER_CAPACITY; slot++)
        start = MAX(start, runner->ends[slot]);
    const int64_t slot = runner->n_submitted++ % RUNNER_CAPACITY;
    Letter *letter = &runner->slots[slot];
    *letter = (Letter){.kind = LETTER_OUTPUT, .task = task};
    if (!sample_task(runner->job, task, &input, &letter->payload, &letter->seconds, &letter->error))
        letter->kind = LETTER_FAILURE;
    runner->ends[slot] = start + letter->seconds;
    runner->n_expected -= !runner->leads;
}

/* A worker that expects no letter sleeps until one is sent, and only then takes up its polling,
 * with the pause that it would have reached by then. */
static void doze(Runner *runner, double timeout, double until_end) {
    if (runner->leads || runner->n_expected > 0)
        sg_actor_sleep_for(MIN(timeout, until_end));
    else if (isinf(until_end))
        sg_sem_acquire(runner->bell);
    else
        (void)sg_sem_acquire_timeout(runner->bell, until_end);
}

bool runner_collect(Runner *runner, double timeout, Letter *letter) {
    const int64_t slot = runner->n_collected % RUNNER_CAPACITY;
    const double end = runner->n_collected < runner->n_submitted ? runner->ends[slot] : INFINITY;
    if (timeout > 0 && end - simgrid_get_clock() > TICK)
        doze(runner, timeout, end - simgrid_get_clock());
    if (end - simgrid_get_clock() > TICK)
        return false;
    *letter = runner->slots[slot];
    runner->n_collected++;
    return true;
}
