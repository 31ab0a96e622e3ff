/* The work for one letter does not depend on the number of ranks. */
#include "cluster/scheduler.h"

#include "base/clock.h"
#include "cluster/message.h"
#include "cluster/signals.h"

/* Ranks wait for the lead's answer, but a busy worker can only be told to stop. */
#define LEAD_MAX_PAUSE 1e-3
#define WORKER_MAX_PAUSE 0.05

/* A set of ranks. */
typedef struct {
    int *members;
    int *place; /* [rank] 1 + its index in members, or 0 */
    int count;
} Ranks;

typedef struct {
    int n_tasks;
    double last_cost; /* planned seconds of the task that it was given last */
    double computing;
} Worker;

typedef struct {
    Desk *desk;
    const Job *job;
    Study *study;
    Observer *observer;
    Worker *workers;  /* [rank] */
    int *n_reported;  /* [group] members that have ended its current task */
    Ranks idle, soon; /* with no task, and with one short task */
    int64_t n_out;    /* tasks on all ranks */
} Lead;

static void ranks_set(Ranks *ranks, int rank, bool member) {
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
static int ranks_pick(const Ranks *ranks) {
    return ranks->place[0] ? 0 : ranks->members[ranks->count - 1];
}

/* Offers a rank for ordinary tasks, as far as it has room. */
static void offer(Lead *lead, int rank) {
    const Worker *worker = &lead->workers[rank];
    ranks_set(&lead->idle, rank, worker->n_tasks == 0);
    ranks_set(&lead->soon, rank, worker->n_tasks == 1 && worker->last_cost < SHORT_TASK_SECONDS);
}

static bool assign(Lead *lead, int rank, Task task, Payload input, Error *error) {
    lead->workers[rank].n_tasks++;
    lead->workers[rank].last_cost = task_seconds(lead->job, task);
    lead->n_out++;
    if (rank == 0) {
        desk_start_task(lead->desk, task, input);
        return true;
    }
    const Letter letter = {.kind = LETTER_TASK, .peer = rank, .task = task, .payload = input};
    return post_send(lead->desk->post, &letter, error);
}

/* Gives a free group its next task or, as no more will come, breaks it up. */
static bool employ_group(Lead *lead, int group, Error *error) {
    const int size = lead->job->plan.group_size;
    Task task;
    const bool found = study_next(lead->study, true, &task);
    lead->n_reported[group] = 0;
    for (int rank = group * size; rank < (group + 1) * size; rank++)
        if (found)
            TRY(assign(lead, rank, task, (Payload){0}, error));
        else
            offer(lead, rank);
    return true;
}

static bool hand_out(Lead *lead, Error *error) {
    for (;;) {
        const Ranks *ranks = lead->idle.count ? &lead->idle : &lead->soon;
        if (ranks->count == 0)
            return true;
        const int rank = ranks_pick(ranks);
        Task task;
        if ((rank != 0 && post_is_full(lead->desk->post)) || !study_next(lead->study, false, &task))
            return true;
        Payload input = {0};
        TRY(study_input(lead->study, task, &input, error));
        TRY(assign(lead, rank, task, input, error));
        offer(lead, rank);
    }
}

static bool take_output(Lead *lead, Letter *letter, Error *error) {
    const int rank = letter->peer, group_size = lead->job->plan.group_size;
    const bool from_group = task_needs_group(letter->task);
    lead->workers[rank].n_tasks--;
    lead->workers[rank].computing += letter->seconds;
    lead->n_out--;
    if (!from_group || rank % group_size == 0) {
        TRY(lead->observer->task_done(lead->observer, letter->task, &letter->payload, error));
        TRY(study_accept(lead->study, letter->task, &letter->payload, error));
    }
    if (!from_group)
        offer(lead, rank);
    else if (++lead->n_reported[rank / group_size] == group_size)
        return employ_group(lead, rank / group_size, error);
    return true;
}

static bool read_letter(Lead *lead, Letter *letter, Error *error) {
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
    const bool ok = take_output(lead, letter, error);
    payload_free(&letter->payload);
    return ok;
}

static bool run_to_end(Lead *lead, int n_ranks, Error *error) {
    const Plan *plan = &lead->job->plan;
    for (int rank = n_ranks - 1; rank >= plan->n_groups * plan->group_size; rank--)
        offer(lead, rank);
    for (int group = 0; group < plan->n_groups; group++)
        TRY(employ_group(lead, group, error));
    while (lead->n_out > 0 || !study_is_done(lead->study)) {
        if (!study_is_done(lead->study))
            TRY(lead->observer->tick(lead->observer, error));
        TRY(hand_out(lead, error));
        if (lead->n_out == 0 && !study_is_done(lead->study))
            return FAILED(error, "internal error: tasks remain, but none is ready");
        Letter letter;
        bool arrived = false;
        TRY(desk_wait(lead->desk, LEAD_MAX_PAUSE, &letter, &arrived, error));
        if (arrived)
            TRY(read_letter(lead, &letter, error));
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

bool scheduler_lead(Desk *desk, const Job *job, Study *study, Observer *observer, Load *load,
                    Error *error) {
    const double start = clock_now();
    const int n_ranks = message_n_ranks(MPI_COMM_WORLD);
    Pool pool = {0};
    Lead lead = {
        .desk = desk,
        .job = job,
        .study = study,
        .observer = observer,
        .workers = POOL_NEW(&pool, Worker, n_ranks),
        .n_reported = POOL_NEW(&pool, int, job->plan.n_groups),
        .idle = {POOL_NEW(&pool, int, n_ranks), POOL_NEW(&pool, int, n_ranks), 0},
        .soon = {POOL_NEW(&pool, int, n_ranks), POOL_NEW(&pool, int, n_ranks), 0},
    };
    const bool ok = succeeded(pool_status(&pool), error) && run_to_end(&lead, n_ranks, error);
    if (ok)
        *load = load_of(lead.workers, n_ranks, clock_now() - start);
    pool_release(&pool);
    return ok;
}

/* For a letter without which some rank would wait for ever. */
static void send_or_abort(Desk *desk, const Letter *letter) {
    Error error;
    if (!post_send(desk->post, letter, &error))
        message_check(MPI_ERR_NO_MEM, "sending a message");
}

void scheduler_dismiss(Desk *desk) {
    const int n_ranks = message_n_ranks(MPI_COMM_WORLD);
    for (int rank = 1; rank < n_ranks; rank++)
        send_or_abort(desk, &(Letter){.kind = LETTER_DISMISS, .peer = rank});
}

void scheduler_work(Desk *desk) {
    for (int reported = 0;;) {
        if (signals_received() != reported) {
            reported = signals_received();
            send_or_abort(desk, &(Letter){.kind = LETTER_SIGNAL, .signal = reported});
        }
        Letter letter;
        bool arrived = false;
        Error error;
        if (!desk_wait(desk, WORKER_MAX_PAUSE, &letter, &arrived, &error))
            send_or_abort(desk, &(Letter){.kind = LETTER_FAILURE, .error = error});
        else if (!arrived)
            continue;
        else if (letter.kind == LETTER_DISMISS)
            return;
        else if (letter.kind == LETTER_TASK)
            desk_start_task(desk, letter.task, letter.payload);
        else
            send_or_abort(desk, &letter);
    }
}
