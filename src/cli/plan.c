/* `marlik plan`: what `run` would do, found with no MPI and none of the job's matrices. */
#include <inttypes.h>
#include <math.h>
#include <sched.h>
#include <stdio.h>

#include "base/clock.h"
#include "cli/commands.h"
#include "cli/terminal.h"
#include "cluster/memory.h"
#include "cluster/threads.h"
#include "io/checkpoint/origin.h"
#include "io/curve_job.h"
#include "io/job.h"
#include "plan/disk.h"
#include "plan/footprint.h"
#include "plan/wall_time.h"
#include "stage/group_shape.h"
#include "stage/held_out.h"

#define MEBIBYTE 1048576.0
#define MEMORY_MARGIN 1.1 /* for the launcher, which shares the allocation */
#define TIME_MARGIN 3.0   /* for a slower CPU */
#define CURVE_BYTES 64.0  /* of a target, for each component and each input */
enum { MAX_RANKS = 1 << 20, LEAST_MINUTES = 10, MEMORY_STEP = 50 };

typedef struct {
    CurveJob curve; /* with data.together, `job` is its first component */
    Job job;
    Machine machine;
    MemoryLimit limit;
    double reading; /* seconds */
    Pool pool;
} Forecast;

static int cores_here(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

static bool forecast_job(Forecast *self, TargetList *targets, int argc, char **argv, Error *error) {
    const char *ranks_text = NULL;
    const Option options[] = {{"ranks", 'n', .value = &ranks_text}, {0}};
    JobRequest request;
    int64_t n_ranks = 0;
    TRY(reserve_blas_buffers(RANK_BLAS_THREADS, MPI_ADDRESS_BYTES, error));
    TRY(parse_job_request(argc, argv, options, &self->pool, &request, error));
    TRY(parse_integer("--ranks", ranks_text, 1, MAX_RANKS, &n_ranks, error));
    request.targets = targets;
    const double start = clock_now();
    TRY(config_load(&request, &self->job.config, error));
    TRY(job_load_resuming(&request, NULL, &self->job, error));
    if (self->job.config.data.together)
        TRY(curve_job_load(&self->curve, &self->job, request.memory, NULL, error) &&
            curve_job_next(&self->curve, NULL, &self->job, error));
    self->reading = clock_now() - start;

    /* More ranks than cores would run on more nodes, taken to be like this one. */
    const Resources *resources = &self->job.config.resources;
    const int cores = cores_here();
    n_ranks = n_ranks > 0 ? n_ranks : MAX(cores, resources->group_size);
    self->limit = memory_of_rank(resources, (int)MIN(n_ranks, cores), self->job.dataset.held_bytes);
    if (self->limit.is_own)
        self->limit.bytes = MAX(self->limit.bytes - MPI_ADDRESS_BYTES, 1);
    self->machine = (Machine){.n_ranks = (int)n_ranks,
                              .memory = self->limit.bytes,
                              .memory_source = self->limit.is_own ? self->limit.source : NULL,
                              .huge_pages = memory_has_huge_pages(""),
                              .earlier_grouped_from = -1};
    return plan_create(&self->job, &self->machine, error);
}

static void print_notes(const Dataset *dataset) {
    for (int i = 0; i < dataset->notes.count; i++) {
        char note[1024];
        (void)snprintf(note, sizeof note, "%s", dataset->notes.items[i]);
        terminal_disarm(note);
        fprintf(stderr, "%s\n", note);
    }
}

/* Any model may be examined and calibrated. The other stages are for the best alone. */
static int64_t most_later_tasks(const Plan *plan) {
    const StageSet for_each = HELD_OUT_STAGES | STAGE_BIT(STAGE_CALIBRATE);
    int64_t of_all = 0, of_best = 0;
    for (const Design *design = plan->designs; design < plan->designs + plan->n_designs; design++) {
        int64_t count = 0;
        for (int s = 0; s < STAGE_COUNT; s++)
            if (for_each & STAGE_BIT(s))
                of_all += design->n_models * design->stages[s].n_tasks;
            else if (stage_types[s]->after_ranking)
                count += design->stages[s].n_tasks;
        of_best = MAX(of_best, count);
    }
    return of_all + of_best;
}

static bool awaits_race(const Job *job) {
    return !job->config.lists_models && job->dataset.verdicts.race_hash == 0;
}

static void print_work(const Job *job) {
    int smallest = job->grid.models[0].n_basis, largest = smallest;
    for (int model = 1; model < job->grid.n_models; model++) {
        smallest = MIN(smallest, job->grid.models[model].n_basis);
        largest = MAX(largest, job->grid.models[model].n_basis);
    }
    printf("rows        %" PRId64 "\n", job->dataset.train->n_rows);
    printf("inputs      %d\n", job->dataset.n_inputs);
    if (smallest == largest)
        printf("models      %d, with M = %d\n", job->grid.n_models, largest);
    else
        printf("models      %d, with M from %d to %d\n", job->grid.n_models, smallest, largest);
    printf("replicates  %" PRId64 "\n", job->config.replicates);
    if (job->config.n_estimators > 0)
        printf("estimators  %d\n", job->config.n_estimators);
    const int64_t later = most_later_tasks(&job->plan);
    printf("tasks       %" PRId64, job->plan.n_tasks);
    printf(later > 0 ? ", and up to %" PRId64 " after the ranking\n" : "\n", later);
    printf("ranks       %d\n", job->plan.n_ranks);
    printf("useful      up to %d ranks; more would gain little\n", most_useful_ranks(job));
}

static void print_groups(const Plan *plan) {
    int n_grouped = 0;
    for (int d = 0; d < plan->n_designs; d++)
        n_grouped += plan->designs[d].grouped;
    const int grid_rows = group_grid_rows(plan->group_size);
    if (n_grouped == 0)
        printf("groups      none\n");
    else
        printf("groups      %d of %d ranks (%d x %d), for %d model%s with M of %d or more\n",
               plan->n_groups, plan->group_size, grid_rows, plan->group_size / grid_rows, n_grouped,
               n_grouped == 1 ? "" : "s", plan->grouped_from);
}

/* The components share both files, and the results also hold a loading of each for each target. */
static void print_disk(const Job *job, const Components *components) {
    const double n_jobs = MAX(components->count, 1);
    const double results = n_jobs * results_bytes(job) +
                           CURVE_BYTES * (n_jobs + job->dataset.n_inputs) * components->n_targets;
    printf("disk        at most %s, of which %s is the results, and the rest a checkpoint\n",
           bytes_text(results + n_jobs * checkpoint_bytes(job)).text, bytes_text(results).text);
}

static void print_duration(double seconds) {
    if (seconds < 90)
        printf("%.0f s", ceil(seconds));
    else if (seconds < 90 * 60)
        printf("%.0f min", seconds / 60);
    else
        printf("%.1f h", seconds / 3600);
}

static void print_time(const Forecast *self, double seconds) {
    const Job *job = &self->job;
    printf("time        about ");
    if (awaits_race(job) || job->config.component > 0) {
        print_duration(self->reading + wall_seconds(job, !awaits_race(job)));
        printf(" to ");
    }
    print_duration(seconds);
    printf(job->config.component > 0 ? ", as the components decide\n"
           : awaits_race(job)        ? ", as the race decides\n"
                                     : "\n");
}

static void print_sbatch(const Plan *plan, double seconds) {
    const double mebibytes = MEMORY_MARGIN * (double)plan->peak_bytes / MEBIBYTE;
    const int64_t minutes = LEAST_MINUTES + (int64_t)(TIME_MARGIN * seconds / 60);
    printf("\n#SBATCH --ntasks=%d\n", plan->n_ranks);
    printf("#SBATCH --mem-per-cpu=%" PRId64 "M\n", round_up((int64_t)ceil(mebibytes), MEMORY_STEP));
    printf("#SBATCH --time=%02" PRId64 ":%02" PRId64 ":00\n", minutes / 60, minutes % 60);
}

static bool print_forecast(const Forecast *self, Error *error) {
    const Job *job = &self->job;
    const Components *components = &self->curve.principal.components;
    const double seconds = self->reading + MAX(components->count, 1) * wall_seconds(job, true);
    print_notes(&job->dataset);
    if (components->count > 0)
        printf("targets     %d, as 1 to %d components; each is a job like this one\n",
               components->n_targets, components->count);
    print_work(job);
    print_groups(&job->plan);
    printf("memory      %s a rank, of %s allowed by %s\n",
           bytes_text((double)job->plan.peak_bytes).text,
           bytes_text((double)self->limit.bytes).text, self->limit.source);
    print_disk(job, components);
    print_time(self, seconds);
    print_sbatch(&job->plan, seconds);
    return finish_output(error);
}

static ExitCode plan_main(int argc, char **argv) {
    Error error;
    TargetList targets = {0};
    bool ok = true;
    do {
        Forecast forecast = {0};
        if (targets.chosen > 0)
            (void)putchar('\n');
        ok = forecast_job(&forecast, &targets, argc, argv, &error) &&
             print_forecast(&forecast, &error);
        plan_free(&forecast.job.plan);
        job_free(&forecast.job);
        curve_job_free(&forecast.curve);
        pool_release(&forecast.pool);
        pool_release(&targets.pool);
    } while (ok && ++targets.chosen < targets.outputs.count);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command plan_command = {
    .name = "plan",
    .summary = "check a job, and print its tasks, memory, disk, rough time and #SBATCH lines",
    .help =
        "usage: marlik plan CONFIG.yaml [OPTION]...\n"
        "       marlik plan DATA --target NAME [OPTION]...\n\n"
        "Checks the config and the data, and says what `run` would need. It starts no MPI, and\n"
        "fits nothing.\n\n"
        "  -n, --ranks P      the number of ranks (default: the cores here)\n" JOB_REQUEST_HELP
        "\nTo plan for another machine, give its memory a rank: --set resources.memory=4G.\n",
    .main = plan_main,
};
