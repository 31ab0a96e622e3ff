/* The work for one letter does not depend on the number of ranks. */
#include "cluster/scheduler.h"

#include "base/clock.h"
#include "cluster/message.h"
#include "cluster/signals.h"

/* Seconds. Rank 0 polls often since others wait for it; a busy worker expects only a dismissal. */
#define LEAD_MAX_PAUSE 1e-3
#define WORKER_MAX_PAUSE 0.05

typedef struct {
    int *members;
    int *place; /* [rank] 1 + its index in members, or 0 */
    int count;
} RankSet;

typedef struct {
    int n_tasks;
    double last_cost; /* planned seconds of the task that it was given last */
    double computing;
} Worker;

typedef struct {
    EventLoop *loop;
    const Job *job;
    Study *study;
    Observer *observer;
    Worker *workers;           /* [rank] */
    int *n_reported;           /* [group] members that have ended its current task */
    RankSet idle, nearly_idle; /* with no task, and with one short task */
    int64_t n_out;             /* tasks on all ranks */
} Scheduler;

static void rank_set_put(RankSet *ranks, int rank, bool member) {
    const int place = ranks->place[rank];
    if (member && !place) {
        ranks->members[ranks->count++] = rank;
        ranks->place[rank] = ranks->count;
    } else if (!member && place) {
        const int last = ranks->members[--ranks->count];
        ranks->members[place - 1] = last;
        ranks->place[last] = place;
        ranks->place[rank] = 0;
    }
}

/* Rank 0 if it is there, since its payloads need no transfer. */
static int rank_set_pick(const RankSet *ranks) {
    return ranks->place[0] ? 0 : ranks->members[ranks->count - 1];
}

/* Lists the rank as idle or nearly idle, if it is either. */
static void offer(Scheduler *self, int rank) {
    const Worker *worker = &self->workers[rank];
    rank_set_put(&self->idle, rank, worker->n_tasks == 0);
    rank_set_put(&self->nearly_idle, rank,
                 worker->n_tasks == 1 && worker->last_cost < SHORT_TASK_SECONDS);
}

static bool assign(Scheduler *self, int rank, Task task, Payload input, Error *error) {
    self->workers[rank].n_tasks++;
    self->workers[rank].last_cost = task_seconds(self->job, task);
    self->n_out++;
    if (rank == 0) {
        event_loop_start_task(self->loop, task, input);
        return true;
    }
    const Letter letter = {.kind = LETTER_TASK, .peer = rank, .task = task, .payload = input};
    return post_send(self->loop->post, &letter, error);
}

/* Gives a free group its next task. If none is left, its ranks take ordinary tasks from now on. */
static bool assign_group(Scheduler *self, int group, Error *error) {
    const int size = self->job->plan.group_size;
    Task task;
    const bool found = study_next(self->study, true, &task);
    self->n_reported[group] = 0;
    for (int rank = group * size; rank < (group + 1) * size; rank++)
        if (found)
            TRY(assign(self, rank, task, (Payload){0}, error));
        else
            offer(self, rank);
    return true;
}

static bool hand_out(Scheduler *self, Error *error) {
    for (;;) {
        const RankSet *ranks = self->idle.count ? &self->idle : &self->nearly_idle;
        if (ranks->count == 0)
            return true;
        const int rank = rank_set_pick(ranks);
        Task task;
        if ((rank != 0 && post_is_full(self->loop->post)) || !study_next(self->study, false, &task))
            return true;
        Payload input = {0};
        TRY(study_input(self->study, task, &input, error));
        TRY(assign(self, rank, task, input, error));
        offer(self, rank);
    }
}

static bool take_output(Scheduler *self, Letter *letter, Error *error) {
    const int rank = letter->peer, group_size = self->job->plan.group_size;
    const bool from_group = task_needs_group(letter->task);
    self->workers[rank].n_tasks--;
    self->workers[rank].computing += letter->seconds;
    self->n_out--;
    if (!from_group || rank % group_size == 0) {
        TRY(!self->observer || task_combines(letter->task) ||
            self->observer->task_done(self->observer, letter->task, &letter->payload, error));
        TRY(study_accept(self->study, letter->task, &letter->payload, error));
    }
    if (!from_group)
        offer(self, rank);
    else if (++self->n_reported[rank / group_size] == group_size)
        return assign_group(self, rank / group_size, error);
    return true;
}

static bool read_letter(Scheduler *self, Letter *letter, Error *error) {
    if (letter->kind == LETTER_FAILURE) {
        if (letter->peer == 0 || task_needs_group(letter->task))
            *error = letter->error;
        else
            error_set(error, letter->error.code, "%s (on rank %d)", letter->error.message,
                      letter->peer);
        return false;
    }
    if (letter->kind == LETTER_SIGNAL) {
        signals_note(letter->signal);
        return true;
    }
    const bool ok = take_output(self, letter, error);
    payload_free(&letter->payload);
    return ok;
}

static bool run_to_end(Scheduler *self, int n_ranks, Error *error) {
    const Plan *plan = &self->job->plan;
    for (int rank = n_ranks - 1; rank >= plan->n_groups * plan->group_size; rank--)
        offer(self, rank);
    for (int group = 0; group < plan->n_groups; group++)
        TRY(assign_group(self, group, error));
    while (self->n_out > 0 || !study_is_done(self->study)) {
        if (self->observer && !study_is_done(self->study))
            TRY(self->observer->tick(self->observer, error));
        TRY(hand_out(self, error));
        if (self->n_out == 0 && !study_is_done(self->study))
            return FAILED(error, "internal error: tasks remain, but none is ready");
        Letter letter;
        bool arrived = false;
        TRY(event_loop_wait(self->loop, LEAD_MAX_PAUSE, &letter, &arrived, error));
        if (arrived)
            TRY(read_letter(self, &letter, error));
    }
    return true;
}

static Load load_of(const Worker *workers, int n_ranks, double elapsed) {
    double mean = 0, most = 0;
    for (int rank = 0; rank < n_ranks; rank++) {
        mean += workers[rank].computing / n_ranks;
        most = MAX(most, workers[rank].computing);
    }
    return (Load){.computing = mean,
                  .waiting = MAX(elapsed - mean, 0),
                  .imbalance = mean > 0 ? MAX(most / mean - 1, 0) : 0};
}

bool scheduler_lead(EventLoop *loop, const Job *job, Study *study, Observer *observer, Load *load,
                    Error *error) {
    const double start = clock_now();
    const int n_ranks = message_n_ranks(MPI_COMM_WORLD);
    Pool pool = {0};
    Scheduler self = {
        .loop = loop,
        .job = job,
        .study = study,
        .observer = observer,
        .workers = POOL_NEW(&pool, Worker, n_ranks),
        .n_reported = POOL_NEW(&pool, int, job->plan.n_groups),
        .idle = {POOL_NEW(&pool, int, n_ranks), POOL_NEW(&pool, int, n_ranks), 0},
        .nearly_idle = {POOL_NEW(&pool, int, n_ranks), POOL_NEW(&pool, int, n_ranks), 0},
    };
    const bool ok = succeeded(pool_status(&pool), error) && run_to_end(&self, n_ranks, error);
    if (ok)
        *load = load_of(self.workers, n_ranks, clock_now() - start);
    pool_release(&pool);
    return ok;
}

/* Aborts if the letter cannot be sent, since some rank would wait for it for ever. */
static void send_or_abort(EventLoop *loop, const Letter *letter) {
    Error error;
    if (!post_send(loop->post, letter, &error))
        message_check(MPI_ERR_NO_MEM, "sending a message");
}

void scheduler_dismiss(EventLoop *loop) {
    const int n_ranks = message_n_ranks(MPI_COMM_WORLD);
    for (int rank = 1; rank < n_ranks; rank++)
        send_or_abort(loop, &(Letter){.kind = LETTER_DISMISS, .peer = rank});
}

void scheduler_work(EventLoop *loop) {
    for (int reported = 0;;) {
        if (signals_received() != reported) {
            reported = signals_received();
            send_or_abort(loop, &(Letter){.kind = LETTER_SIGNAL, .signal = reported});
        }
        Letter letter;
        bool arrived = false;
        Error error;
        if (!event_loop_wait(loop, WORKER_MAX_PAUSE, &letter, &arrived, &error))
            send_or_abort(loop, &(Letter){.kind = LETTER_FAILURE, .error = error});
        else if (!arrived)
            continue;
        else if (letter.kind == LETTER_DISMISS)
            return;
        else if (letter.kind == LETTER_TASK)
            event_loop_start_task(loop, letter.task, letter.payload);
        else
            send_or_abort(loop, &letter);
    }
}
