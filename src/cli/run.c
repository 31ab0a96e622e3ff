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
#include "cli/curve_summary.h"
#include "cli/heats.h"
#include "cli/summary.h"
#include "cli/supervisor.h"
#include "cli/terminal.h"
#include "cluster/signals.h"
#include "cluster/threads.h"
#include "cluster/world.h"
#include "io/checkpoint/origin.h"
#include "io/curve_job.h"
#include "io/job.h"
#include "io/results/file.h"
#include "io/whole_file.h"

#define WRITE_POLL_SECONDS 0.1

/* What rank 0 keeps from one job to the next: of several targets, or of a curve's components. */
typedef struct {
    TargetList targets;
    CurveJob curve;
    Destination destination; /* of one target, or of the whole curve */
} Series;

typedef struct {
    Crew crew;
    double start; /* a clock_now() */

    /* Rank 0 only. */
    Series *series;
    ProgressMeter progress;
    Destination *destination; /* the series' */
    Study *study;
    Supervisor supervisor;
    Provenance provenance;
    Pool pool;
} Run;

static bool leads(const Run *run) {
    return crew_leads(&run->crew);
}

static bool is_curve(const Run *run) {
    return run->series->curve.whole.config.data.together;
}

/* The job that the files are named for. */
static Job *owner(Run *run) {
    return is_curve(run) ? &run->series->curve.whole : &run->crew.job;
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
static bool open_destination(Run *run, bool overwrite, Error *error) {
    const Names outputs = run->series->targets.outputs;
    for (int later = run->series->targets.chosen + 1; overwrite && later < outputs.count; later++) {
        const char *checkpoint = pool_printf(&run->pool, "%s.checkpoint", outputs.items[later]);
        if (!checkpoint || access(checkpoint, F_OK) != 0)
            continue;
        if (destination_open(run->destination, owner(run), false, error))
            return true;
        destination_close(run->destination);
        break;
    }
    return destination_open(run->destination, owner(run), overwrite, error);
}

static bool load_and_claim(Run *run, JobRequest request, Referee *referee, bool overwrite,
                           Error *error) {
    Job *job = &run->crew.job;
    TRY(config_load(&request, &job->config, error));
    TRY(destination_check(&job->config, request.path, error));
    TRY(job_load_resuming(&request, referee, job, error));
    if (job->config.data.together)
        TRY(curve_job_load(&run->series->curve, job, request.memory, referee, error));
    Config *config = &owner(run)->config;
    TRY(follow_links(&config->output.file, &config->pool, error));
    TRY(run->series->targets.chosen > 0 || check_later_targets(request, error));
    TRY(open_destination(run, overwrite, error));
    if (run->destination->set_aside)
        progress_warn(&run->progress,
                      "The checkpoint that was here is not this job's; it is now %s.",
                      run->destination->set_aside);
    return true;
}

static void suggest_together(Run *run) {
    enum { MANY_TARGETS = 10 };
    const TargetList *targets = &run->series->targets;
    if (targets->chosen == 0 && targets->outputs.count >= MANY_TARGETS)
        progress_say(&run->progress,
                     "This is %d jobs, one for each target. If they form a curve, --together fits "
                     "them as one.",
                     targets->outputs.count);
}

static bool load(Run *run, Referee *referee, int argc, char **argv, Error *error) {
    run->provenance.command = quote_command(argc, argv, &run->pool);
    bool overwrite = false, quiet = false;
    const Option options[] = {
        {"overwrite", .flag = &overwrite}, {"quiet", 'q', .flag = &quiet}, {0}};
    JobRequest request;
    TRY(parse_job_request(argc, argv, options, &run->pool, &request, error));
    request.targets = &run->series->targets;
    run->progress = progress_create(quiet);
    const double start = clock_now();
    TRY(is_curve(run) || load_and_claim(run, request, referee, overwrite, error));
    suggest_together(run);
    if (is_curve(run) && !run->destination->is_finished)
        TRY(curve_job_next(&run->series->curve, referee, &run->crew.job, error) &&
            destination_turn_to(run->destination, run->crew.job.config.component, error));
    run->provenance.timings.reading = clock_now() - start;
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
    for (int i = 0; i < job->dataset.notes.count && job->config.component < 2; i++)
        progress_say(&run->progress, "%s", job->dataset.notes.items[i]);
    const int64_t n_rows = job->dataset.train->n_rows;
    progress_say(&run->progress,
                 "Fitting %d model%s to %s%s%" PRId64 " row%s, with %" PRId64
                 " replicate%s, on %d rank%s.",
                 job->grid.n_models, plural(job->grid.n_models),
                 is_curve(run) ? job->dataset.target.name : "", is_curve(run) ? " of " : "", n_rows,
                 plural(n_rows), job->config.replicates, plural(job->config.replicates),
                 run->crew.world.n_ranks, plural(run->crew.world.n_ranks));
    if (job->plan.n_groups > 0)
        progress_say(&run->progress, "Models with M of %d or more go to %d group%s of %d ranks.",
                     job->plan.grouped_from, job->plan.n_groups, plural(job->plan.n_groups),
                     job->plan.group_size);
}

static bool resume(Run *run, Error *error) {
    announce(run);
    Resumption found;
    TRY(study_create(&run->crew.job, &run->study, error));
    TRY(destination_resume(run->destination, &run->crew.job, run->study, &found, error));
    if (found.n_used > 0)
        progress_say(&run->progress, "Resuming from %s: %" PRId64 " task%s found, %d%% done.",
                     run->destination->checkpoint_path, found.n_used, plural(found.n_used),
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

static void close_destination(Series *series) {
    Error ignored;
    const Claim *claim = series->destination.claim;
    if (series->curve.file && claim && claim_check(claim, &ignored))
        whole_file_discard(series->curve.file);
    destination_close(&series->destination);
}

/* Saves and reports a failure before it turns to the other ranks, which may be dead. */
static bool lead_tasks(Run *run, Error *error) {
    run->supervisor =
        supervisor_create(&run->crew.job, run->study, run->destination, &run->progress, run->start);
    Load load = {0};
    const bool ok = scheduler_lead(&run->crew.loop, &run->crew.job, run->study,
                                   &run->supervisor.observer, &load, error);
    progress_clear(&run->progress);
    if (!ok) {
        supervisor_salvage(&run->supervisor, error);
        close_destination(run->series);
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
    close_destination(run->series);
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
    TRY(claim_check(run->destination->claim, error));
    Provenance *provenance = &run->provenance;
    provenance->identity = run->destination->results_identity.hex;
    provenance->mpi_library = run->crew.world.library;
    provenance->n_ranks = run->crew.world.n_ranks;
    provenance->timings.elapsed = clock_now() - run->start;
    MatrixSource *matrices = group_matrices(run->crew.group, results, study_matrices(run->study));
    const Job *job = &run->crew.job;
    return is_curve(run)
               ? curve_job_write(&run->series->curve, job, results, matrices, provenance, error)
               : results_write(job, results, matrices, provenance, NULL, error);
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

static bool component_follows(const Run *run) {
    return is_curve(run) && !run->destination->is_finished && !run->series->curve.study.is_done;
}

static bool conclude(Run *run, Error *error) {
    supervisor_save_before_results(&run->supervisor);
    const double start = clock_now();
    if (!write_or_exit(run, error)) {
        supervisor_salvage(&run->supervisor, error);
        return false;
    }
    if (component_follows(run))
        return true;
    destination_drop_checkpoint(run->destination);
    const double writing = clock_now() - start;
    TRY(summary_print(run->crew.job.config.output.file, 0, error));
    const Timings *timings = &run->provenance.timings;
    progress_say(&run->progress, "Wrote %s after %.2f s.", run->crew.job.config.output.file,
                 timings->elapsed + writing);
    if (!is_curve(run)) /* whose components each store their own */
        progress_say(
            &run->progress,
            "Seconds: reading %.2f, computing %.2f, waiting %.2f, writing %.2f, checkpoints "
            "%.3f. Load imbalance: %.0f%%.",
            timings->reading, timings->computing, timings->waiting, writing, run->supervisor.saving,
            100 * timings->imbalance);
    return true;
}

static bool show_finished(Run *run, Error *error) {
    const char *path = owner(run)->config.output.file;
    progress_warn(&run->progress,
                  "This job is already finished: %s holds its results. --overwrite runs it again.",
                  path);
    return summary_print(path, 0, error);
}

static bool run_job(Run *run, Error *error) {
    signals_defer();
    int found[] = {run->destination->is_finished, run->destination->earlier_grouped_from};
    world_broadcast(found, sizeof found);
    if (found[0])
        return world_agree(!leads(run) || show_finished(run, error), error);
    run->crew.job.earlier_blockings = run->destination->earlier_blockings;
    TRY(crew_start(&run->crew, found[1], error));
    run->provenance.timings.reading += run->crew.sharing;
    TRY(world_agree(!leads(run) || resume(run, error), error));
    compute_or_exit(run);
    return world_agree(leads(run) ? conclude(run, error) : write_or_exit(run, error), error);
}

static void run_free(Run *run) {
    study_free(run->study);
    crew_free(&run->crew);
    pool_release(&run->pool);
}

/* Rank 0, after each job. The last of several targets is followed by a line for each. */
static bool advance(Run *run, int *goes_on, Error *error) {
    TargetList *targets = &run->series->targets;
    *goes_on = component_follows(run);
    if (is_curve(run) || targets->outputs.count == 0)
        return true;
    (void)putchar('\n');
    *goes_on = ++targets->chosen < targets->outputs.count;
    return *goes_on || target_lines_print(targets->outputs, error);
}

static bool run_series(const World *world, double start, int argc, char **argv, Error *error) {
    Series series = {0};
    bool ok = true;
    for (int goes_on = true; ok && goes_on;) {
        Run run = {{.world = *world}, start, &series, .destination = &series.destination};
        ok = load_with_all_ranks(&run, argc, argv, error) && run_job(&run, error) &&
             world_agree(!leads(&run) || advance(&run, &goes_on, error), error);
        if (ok)
            world_broadcast(&goes_on, sizeof goes_on);
        else if (leads(&run))
            (void)report_error(error);
        if (!ok || !component_follows(&run))
            close_destination(&series);
        run_free(&run);
        pool_release(&series.targets.pool);
    }
    curve_job_free(&series.curve);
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
    ok = ok && run_series(&world, start, argc, argv, &error);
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
