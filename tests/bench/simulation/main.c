/* Simulates the job of one config, and prints its figures as JSON. See ../simulate.py. */
#include <inttypes.h>
#include <simgrid/actor.h>
#include <simgrid/engine.h>
#include <stdio.h>
#include <stdlib.h>

#include "cluster/message.h"
#include "cluster/scheduler.h"
#include "io/checkpoint/origin.h"
#include "io/job.h"
#include "samples.h"
#include "simulation.h"

#define SAVING_RATE 500e6 /* bytes a second that rank 0 takes in, hashes and writes to disk */
#define RANK_MEMORY (INT64_C(4) << 30)

/* Shared by all ranks. */
static struct {
    Job job;
    Study *study;
    EventLoop *loops;    /* [rank] */
    double lead_seconds; /* of rank 0's own work */
    double input_bytes, output_bytes;
    int64_t n_tasks;
} cluster;

static void charge(double seconds) {
    cluster.lead_seconds += seconds;
    if (cluster.loops[0].runner)
        runner_delay(cluster.loops[0].runner, seconds);
    sg_actor_sleep_for(MAX(seconds, 1e-7));
}

static bool charged_since(double start, bool result) {
    charge(thread_seconds() - start);
    return result;
}

bool simulated_study_next(Study *study, bool for_group, Task *task) {
    const double start = thread_seconds();
    return charged_since(start, study_next(study, for_group, task));
}

bool simulated_study_input(Study *study, Task task, Payload *input, Error *error) {
    const double start = thread_seconds();
    TRY(charged_since(start, study_input(study, task, input, error)));
    cluster.input_bytes += (double)input->count * sizeof(double);
    return true;
}

bool simulated_study_accept(Study *study, Task task, Payload *output, Error *error) {
    const double start = thread_seconds();
    return charged_since(start, study_accept(study, task, output, error));
}

bool simulated_post_send(Post *post, const Letter *letter, Error *error) {
    if (letter->peer != 0)
        runner_ring(cluster.loops[letter->peer].runner);
    return post_send(post, letter, error);
}

static bool save(void *context, Task task, const Payload *output, Error *error) {
    (void)context, (void)task, (void)error;
    const double bytes = (double)output->count * sizeof(double);
    cluster.output_bytes += bytes;
    charge(bytes / SAVING_RATE);
    return true;
}

static bool task_done(Observer *observer, Task task, const Payload *output, Error *error) {
    cluster.n_tasks++;
    return task_is_saved_late(task) || save(observer, task, output, error);
}

static bool tick(Observer *observer, Error *error) {
    return study_save_backlog(cluster.study, MAX_BACKLOG_BYTES, save, observer, error);
}

static bool prepare(const char *config, int n_ranks, Error *error) {
    const double start = thread_seconds();
    const Machine machine = {.n_ranks = n_ranks, .memory = RANK_MEMORY, .earlier_grouped_from = -1};
    cluster.loops = calloc((size_t)n_ranks, sizeof(EventLoop));
    if (!cluster.loops)
        return succeeded(MARLIK_NO_MEMORY, error);
    /* The verdicts of a race are taken from the checkpoint of a real run, if there is one. */
    const JobRequest request = {.path = config, .memory = RANK_MEMORY};
    TRY(config_load(&request, &cluster.job.config, error));
    TRY(job_load_resuming(&request, NULL, &cluster.job, error));
    TRY(plan_create(&cluster.job, &machine, error));
    if (cluster.job.plan.n_groups > 0)
        return FAILED(error, "ScaLAPACK groups cannot be simulated");
    return charged_since(start, study_create(&cluster.job, &cluster.study, error));
}

static bool lead(int n_ranks, Error *error) {
    Study *study = cluster.study;
    Load load;
    TRY(scheduler_lead(cluster.loops, &cluster.job, study, &(Observer){task_done, tick}, &load,
                       error));
    scheduler_dismiss(cluster.loops);
    const double start = thread_seconds();
    const Results *results = NULL;
    TRY(charged_since(start, study_finish(study, &results, error)));
    printf("{\"models\": %d, \"tasks\": %" PRId64 ", \"seconds\": %g, \"task_seconds\": %g, "
           "\"lead_seconds\": %g, \"input_bytes\": %g, \"output_bytes\": %g}\n",
           cluster.job.grid.n_models, cluster.n_tasks, simgrid_get_clock(),
           load.computing * n_ranks, cluster.lead_seconds, cluster.input_bytes,
           cluster.output_bytes);
    return true;
}

static bool simulate(const char *config, Error *error) {
    const int rank = message_rank(MPI_COMM_WORLD), n_ranks = message_n_ranks(MPI_COMM_WORLD);
    TRY(rank != 0 || prepare(config, n_ranks, error));
    MPI_CHECK(MPI_Barrier(MPI_COMM_WORLD));
    TRY(event_loop_open(&cluster.loops[rank], &cluster.job, NULL, error));
    MPI_CHECK(MPI_Barrier(MPI_COMM_WORLD));
    if (rank == 0)
        TRY(lead(n_ranks, error));
    else
        scheduler_work(&cluster.loops[rank]);
    MPI_CHECK(MPI_Barrier(MPI_COMM_WORLD));
    event_loop_close(&cluster.loops[rank]);
    if (rank == 0)
        study_free(cluster.study);
    return true;
}

__attribute__((visibility("default"))) int main(int argc, char **argv) {
    MPI_CHECK(MPI_Init(&argc, &argv));
    Error error;
    if (!(argc == 2 ? simulate(argv[1], &error) : BAD_INPUT(&error, "give one config"))) {
        (void)fprintf(stderr, "simulation: %s\n", error.message);
        _Exit((int)error.code);
    }
    MPI_CHECK(MPI_Finalize());
    return 0;
}
