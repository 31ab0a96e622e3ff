#include "cluster/runner.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "cluster/signals.h"
#include "cluster/threads.h"

/* BLAS and LAPACK keep large arrays on the stack, and with `ulimit -s unlimited`, usual on
 * clusters, a thread would get only 2 MB. */
enum { STACK_BYTES = 16 << 20 };

struct Runner {
    const Job *job;
    Group *group;
    pthread_t thread;
    pthread_mutex_t lock; /* over the counts and `closing` */
    pthread_cond_t changed;
    Letter slots[RUNNER_CAPACITY]; /* a ring; each task's letter becomes its answer in place */
    int64_t n_submitted, n_ended, n_collected;
    bool closing;
    RunnerFunction *function; /* if set, runs in place of the task */
    void *context;
};

static void answer(const Runner *runner, Letter *letter) {
    const double start = clock_now();
    Payload output = {0};
    const bool ok =
        runner->function ? runner->function(runner->context, &letter->error)
        : task_needs_group(letter->task)
            ? group_run(runner->group, letter->task, &output, &letter->error)
            : task_run(runner->job, letter->task, &letter->payload, &output, &letter->error);
    payload_free(&letter->payload);
    if (!ok)
        payload_free(&output);
    letter->kind = ok ? LETTER_OUTPUT : LETTER_FAILURE;
    letter->payload = output;
    letter->seconds = clock_now() - start;
}

/* The other thread is woken after the unlock, or it would only find the lock held. */
static void count_one(Runner *runner, int64_t *count) {
    pthread_mutex_lock(&runner->lock);
    ++*count;
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_broadcast(&runner->changed);
}

static Letter *await_task(Runner *runner) {
    pthread_mutex_lock(&runner->lock);
    while (runner->n_ended == runner->n_submitted && !runner->closing)
        pthread_cond_wait(&runner->changed, &runner->lock);
    Letter *letter = runner->closing ? NULL : &runner->slots[runner->n_ended % RUNNER_CAPACITY];
    pthread_mutex_unlock(&runner->lock);
    return letter;
}

static void *compute(void *argument) {
    Runner *runner = argument;
    (void)pthread_setname_np(pthread_self(), "marlik-compute");
    use_one_blas_thread();
    for (Letter *letter; (letter = await_task(runner));) {
        answer(runner, letter);
        count_one(runner, &runner->n_ended);
    }
    return NULL;
}

/* Returns an errno value. */
static int start_thread(Runner *runner) {
    pthread_condattr_t timing;
    pthread_attr_t attributes;
    int code = pthread_condattr_init(&timing);
    code = code ? code : pthread_condattr_setclock(&timing, CLOCK_MONOTONIC);
    code = code ? code : pthread_cond_init(&runner->changed, &timing);
    code = code ? code : pthread_attr_init(&attributes);
    if (code)
        return code;
    code = pthread_attr_setstacksize(&attributes, STACK_BYTES);
    code = code ? code : pthread_create(&runner->thread, &attributes, compute, runner);
    pthread_attr_destroy(&attributes);
    return code;
}

bool runner_create(const Job *job, Group *group, Runner **runner, Error *error) {
    *runner = malloc(sizeof **runner);
    if (!*runner)
        return succeeded(MARLIK_NO_MEMORY, error);
    **runner = (Runner){.job = job, .group = group, .lock = PTHREAD_MUTEX_INITIALIZER};
    const int code = start_thread(*runner);
    if (code == 0)
        return true;
    free(*runner);
    *runner = NULL;
    return FAILED(error, "cannot start a thread: %s", strerror(code));
}

void runner_free(Runner *runner) {
    if (!runner)
        return;
    pthread_mutex_lock(&runner->lock);
    runner->closing = true;
    pthread_mutex_unlock(&runner->lock);
    pthread_cond_broadcast(&runner->changed);
    pthread_join(runner->thread, NULL);
    pthread_cond_destroy(&runner->changed);
    free(runner);
}

void runner_submit(Runner *runner, Task task, Payload input) {
    runner->slots[runner->n_submitted % RUNNER_CAPACITY] = (Letter){.task = task, .payload = input};
    count_one(runner, &runner->n_submitted);
}

void runner_submit_function(Runner *runner, RunnerFunction *function, void *context) {
    runner->function = function;
    runner->context = context;
    runner_submit(runner, (Task){0}, (Payload){0});
}

bool runner_collect(Runner *runner, double timeout, Letter *letter) {
    const struct timespec deadline = clock_timespec(clock_now() + timeout);
    pthread_mutex_lock(&runner->lock);
    for (int late = timeout <= 0; runner->n_collected == runner->n_ended && !late;)
        late = pthread_cond_timedwait(&runner->changed, &runner->lock, &deadline);
    const bool ended = runner->n_collected < runner->n_ended;
    pthread_mutex_unlock(&runner->lock);
    if (ended)
        *letter = runner->slots[runner->n_collected++ % RUNNER_CAPACITY];
    return ended;
}

void runner_halt(Runner *runner, ExitCode code) {
    signals_freeze(runner->thread, code);
}
