/* `marlik run`. Every rank passes through the same steps. Each ends in world_agree, so that all
 * leave together and with one Error, which rank 0 prints. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/crew.h"
#include "cli/heats.h"
#include "cli/summary.h"
#include "cli/supervisor.h"
#include "cli/terminal.h"
#include "cluster/signals.h"
#include "cluster/threads.h"
#include "cluster/world.h"
#include "io/checkpoint/origin.h"
#include "io/job.h"
#include "io/results/file.h"
#include "io/whole_file.h"

#define WRITE_POLL_SECONDS 0.1

typedef struct {
    Crew crew;
    double start; /* a clock_now() */

    /* Rank 0 only. */
    TargetList *targets;
    ProgressMeter progress;
    Destination destination;
    Study *study;
    Supervisor supervisor;
    Provenance provenance;
    Pool pool;
} Run;

static bool leads(const Run *run) {
    return crew_leads(&run->crew);
}

/* So that a fault in the last target is found before the first is computed. */
static bool check_later_targets(JobRequest request, Error *error) {
    TargetList later = {0};
    const int count = request.targets->outputs.count;
    bool ok = true;
    for (request.targets = &later, later.chosen = 1; ok && later.chosen < count; later.chosen++) {
        Job job;
        ok = job_load(&request, &job, error);
        job_free(&job);
        pool_release(&later.pool);
    }
    return ok;
}

/* A checkpoint of a later target shows that this same command has already finished the present one,
 * so its results are kept even under --overwrite. */
static bool open_destination(Run *run, const char *config_path, bool overwrite, Error *error) {
    const Names outputs = run->targets->outputs;
    for (int later = run->targets->chosen + 1; overwrite && later < outputs.count; later++) {
        const char *checkpoint = pool_printf(&run->pool, "%s.checkpoint", outputs.items[later]);
        if (!checkpoint || access(checkpoint, F_OK) != 0)
            continue;
        if (destination_open(&run->destination, &run->crew.job, config_path, false, error))
            return true;
        destination_close(&run->destination);
        break;
    }
    return destination_open(&run->destination, &run->crew.job, config_path, overwrite, error);
}

static bool load(Run *run, Referee *referee, int argc, char **argv, Error *error) {
    run->provenance.command = quote_command(argc, argv, &run->pool);
    bool overwrite = false, quiet = false;
    const Option options[] = {
        {"overwrite", .flag = &overwrite}, {"quiet", 'q', .flag = &quiet}, {0}};
    JobRequest request;
    TRY(parse_job_request(argc, argv, options, &run->pool, &request, error));
    request.targets = run->targets;
    run->progress = progress_create(quiet);
    const double start = clock_now();
    TRY(job_load_resuming(&request, referee, &run->crew.job, error));
    run->provenance.timings.reading = clock_now() - start;
    TRY(follow_links(&run->crew.job.config.output.file, &run->pool, error));
    TRY(run->targets->chosen > 0 || check_later_targets(request, error));
    TRY(open_destination(run, request.path, overwrite, error));
    if (run->destination.set_aside)
        progress_warn(&run->progress,
                      "The checkpoint that was here is not this job's; it is now %s.",
                      run->destination.set_aside);
    return true;
}

static bool load_with_all_ranks(Run *run, int argc, char **argv, Error *error) {
    bool ok = true;
    if (leads(run)) {
        Heats heats = heats_create(&run->crew.world);
        ok = load(run, &heats.referee, argc, argv, error);
        heats_end();
    } else {
        heats_serve(&run->crew.world);
    }
    return world_agree(ok, error);
}

static void announce(Run *run) {
    const Job *job = &run->crew.job;
    for (int i = 0; i < job->dataset.notes.count; i++)
        progress_say(&run->progress, "%s", job->dataset.notes.items[i]);
    const int64_t n_rows = job->dataset.train->n_rows;
    progress_say(&run->progress,
                 "Fitting %d model%s to %" PRId64 " row%s, with %" PRId64
                 " replicate%s, on %d rank%s.",
                 job->grid.n_models, plural(job->grid.n_models), n_rows, plural(n_rows),
                 job->config.replicates, plural(job->config.replicates), run->crew.world.n_ranks,
                 plural(run->crew.world.n_ranks));
    if (job->plan.n_groups > 0)
        progress_say(&run->progress, "Models with M of %d or more go to %d group%s of %d ranks.",
                     job->plan.grouped_from, job->plan.n_groups, plural(job->plan.n_groups),
                     job->plan.group_size);
}

static bool resume(Run *run, Error *error) {
    announce(run);
    Resumption found;
    TRY(study_create(&run->crew.job, &run->study, error));
    TRY(destination_resume(&run->destination, &run->crew.job, run->study, &found, error));
    if (found.n_used > 0)
        progress_say(&run->progress, "Resuming from %s: %" PRId64 " task%s found, %d%% done.",
                     run->destination.checkpoint_path, found.n_used, plural(found.n_used),
                     (int)(100 * study_progress(run->study)));
    if (found.n_unused > 0)
        progress_say(&run->progress,
                     "Not using %" PRId64 " saved task%s, as this run divides the job differently.",
                     found.n_unused, plural(found.n_unused));
    if (found.lost_bytes > 0)
        progress_say(&run->progress,
                     "The last %" PRId64 " bytes of the checkpoint were torn or damaged; their "
                     "tasks will be computed again.",
                     found.lost_bytes);
    return true;
}

/* Saves and reports a failure before it turns to the other ranks, which may be dead. */
static bool lead_tasks(Run *run, Error *error) {
    run->supervisor = supervisor_create(&run->crew.job, run->study, &run->destination,
                                        &run->progress, run->start);
    Load load = {0};
    const bool ok = scheduler_lead(&run->crew.loop, &run->crew.job, run->study,
                                   &run->supervisor.observer, &load, error);
    progress_clear(&run->progress);
    if (!ok) {
        supervisor_salvage(&run->supervisor, error);
        destination_close(&run->destination);
        (void)report_error(error);
    }
    scheduler_dismiss(&run->crew.loop);
    run->provenance.timings.computing = load.computing;
    run->provenance.timings.waiting = load.waiting;
    run->provenance.timings.imbalance = load.imbalance;
    return ok;
}

static void agree_or_exit(Run *run, bool ok, Error *error) {
    if (world_agree(ok, error))
        return;
    crew_halt(&run->crew, error->code);
    destination_close(&run->destination);
    crew_exit(error->code);
}
static void compute_or_exit(Run *run) {
    Error error;
    bool ok = true;
    if (leads(run))
        ok = lead_tasks(run, &error);
    else
        scheduler_work(&run->crew.loop);
    agree_or_exit(run, ok, &error);
}

static bool write_results(Run *run, Error *error) {
    const Results *results = NULL;
    TRY(study_finish(run->study, &results, error));
    TRY(claim_check(run->destination.claim, error));
    Provenance *provenance = &run->provenance;
    provenance->identity = run->destination.results_identity.hex;
    provenance->mpi_library = run->crew.world.library;
    provenance->n_ranks = run->crew.world.n_ranks;
    provenance->timings.elapsed = clock_now() - run->start;
    MatrixSource *matrices = group_matrices(run->crew.group, results, study_matrices(run->study));
    return results_write(&run->crew.job, results, matrices, provenance, error);
}

static bool write_or_serve(void *context, Error *error) {
    Run *run = context;
    if (!leads(run))
        return group_serve(run->crew.group, error);
    const bool written = write_results(run, error);
    group_release(run->crew.group);
    return written;
}

/* Groups factor their models again for the posteriors, which can take long. So the write runs on
 * the compute thread, where a signal or the time limit can stop it. */
static bool write_or_exit(Run *run, Error *error) {
    if (run->crew.job.plan.n_groups == 0)
        return write_or_serve(run, error);
    runner_submit_function(run->crew.loop.runner, write_or_serve, run);
    Letter answer;
    bool ended = false, goes_on = true;
    while (leads(run) && goes_on && !ended) {
        ended = runner_collect(run->crew.loop.runner, WRITE_POLL_SECONDS, &answer);
        goes_on = ended || supervisor_check_stop(&run->supervisor, error);
    }
    if (!goes_on) {
        supervisor_salvage(&run->supervisor, error);
        (void)report_error(error);
    }
    agree_or_exit(run, goes_on, error);
    while (!ended)
        ended = runner_collect(run->crew.loop.runner, WRITE_POLL_SECONDS, &answer);
    *error = answer.error;
    return answer.kind == LETTER_OUTPUT;
}

static bool conclude(Run *run, Error *error) {
    supervisor_save_before_results(&run->supervisor);
    const double start = clock_now();
    if (!write_or_exit(run, error)) {
        supervisor_salvage(&run->supervisor, error);
        return false;
    }
    destination_drop_checkpoint(&run->destination);
    const double writing = clock_now() - start;
    TRY(summary_print(run->crew.job.config.output.file, error));
    const Timings *timings = &run->provenance.timings;
    progress_say(&run->progress, "Wrote %s after %.2f s.", run->crew.job.config.output.file,
                 timings->elapsed + writing);
    progress_say(&run->progress,
                 "Seconds: reading %.2f, computing %.2f, waiting %.2f, writing %.2f, checkpoints "
                 "%.3f. Load imbalance: %.0f%%.",
                 timings->reading, timings->computing, timings->waiting, writing,
                 run->supervisor.saving, 100 * timings->imbalance);
    return true;
}

static bool show_finished(Run *run, Error *error) {
    const char *path = run->crew.job.config.output.file;
    progress_warn(&run->progress,
                  "This job is already finished: %s holds its results. --overwrite runs it again.",
                  path);
    return summary_print(path, error);
}

static bool run_job(Run *run, Error *error) {
    signals_defer();
    int found[] = {run->destination.is_finished, run->destination.earlier_grouped_from};
    world_broadcast(found, sizeof found);
    if (found[0])
        return world_agree(!leads(run) || show_finished(run, error), error);
    run->crew.job.earlier_blockings = run->destination.earlier_blockings;
    TRY(crew_start(&run->crew, found[1], error));
    run->provenance.timings.reading += run->crew.sharing;
    TRY(world_agree(!leads(run) || resume(run, error), error));
    compute_or_exit(run);
    return world_agree(leads(run) ? conclude(run, error) : write_or_exit(run, error), error);
}

static void run_free(Run *run) {
    destination_close(&run->destination);
    study_free(run->study);
    crew_free(&run->crew);
    pool_release(&run->pool);
}
static bool run_targets(const World *world, double start, int argc, char **argv, Error *error) {
    TargetList targets = {0};
    bool ok = true;
    for (int count = 1; ok && targets.chosen < count; targets.chosen++) {
        Run run = {{.world = *world}, start, .targets = &targets};
        if (leads(&run) && targets.chosen > 0)
            (void)putchar('\n');
        ok = load_with_all_ranks(&run, argc, argv, error) && run_job(&run, error);
        if (!ok && leads(&run))
            (void)report_error(error);
        run_free(&run);
        count = targets.outputs.count;
        if (ok)
            world_broadcast(&count, sizeof count);
        pool_release(&targets.pool);
    }
    return ok;
}

static ExitCode run_main(int argc, char **argv) {
    Error error;
    const double start = clock_now();
    bool ok =
        signals_catch(&error) && reserve_blas_buffers(RANK_BLAS_THREADS, MPI_ADDRESS_BYTES, &error);
    World world = world_start();
    ok = world_check_launcher(&world, &error) && ok;
    ok = world_agree(ok, &error);
    if (!ok && world.rank == 0)
        (void)report_error(&error);
    ok = ok && run_targets(&world, start, argc, argv, &error);
    world_finish();
    return ok ? EXIT_DONE : error.code;
}

const Command run_command = {
    .name = "run",
    .summary = "rank a grid of models and write the results file",
    .help = "usage: [mpirun -n RANKS] marlik run CONFIG.yaml [OPTION]...\n"
            "       [mpirun -n RANKS] marlik run DATA --target NAME [OPTION]...\n\n"
            "Fits every model, writes the results file and prints the ranking.\n\n" JOB_REQUEST_HELP
            "  --overwrite        replace an existing results file\n"
            "  -q, --quiet        print the ranking and errors, but no progress\n\n"
            "USR1, TERM, INT and resources.time_limit save the finished tasks and exit with 75.\n"
            "After that, or after a kill, the same command resumes, on any number of ranks.\n",
    .main = run_main,
};
