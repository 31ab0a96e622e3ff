#include "plan/footprint.h"

#include <math.h>
#include <stdio.h>

#include "plan/wall_time.h"
#include "stage/design_state.h"
#include "stage/task_bytes.h"
#include "study/ensemble.h"
#include "study/results.h"

#define VALUE 8.0 /* bytes */
#define MEGABYTE 1e6

/* Measured with Open MPI, OpenBLAS and HDF5. */
#define PROGRAM_BYTES (40 * MEGABYTE) /* code, libraries and fixed buffers */
#define PEER_BYTES 50e3               /* MPI's buffers for each other rank */
#define MODEL_BYTES 4e3               /* the grid, the plan and the ranking, for each model */
#define COLUMN_BYTES 4e3              /* the BLAS's packed copies, for each column of a matrix */
#define MAX_PACKED_BYTES (128 * MEGABYTE) /* the size of its buffer */
#define LOADER_BYTES (40 * MEGABYTE)      /* the surveys, and a piece of the rows as it is shared */
#define WRITER_BYTES (12 * MEGABYTE)
#define STORED_BYTES 40e3 /* HDF5's cache, for each posterior */
#define MAX_CACHE_BYTES (100 * MEGABYTE)
#define MAX_UNRETURNED (48 * MEGABYTE) /* what malloc may keep of freed blocks */

/* Designs that hold this little between them may always be open together. */
#define SPARE_OPEN_BYTES (32 * MEGABYTE)

/* Open designs should offer each rank this much parallel work, or stages end with ranks idle. */
enum { WIDTH_PER_RANK = 16 };

static double factor_bytes(const Design *design) {
    return design->grouped ? 0 : VALUE * (double)factor_packed_size(design->n_basis + 2);
}

/* Rank 0's merged outputs of a design during a stage, but for its factor, which outlives it. */
static double merged_bytes(const Job *job, const Design *design, Stage stage) {
    if (stage < STAGE_FIT)
        return 0;
    double values = 0;
    for (int i = 0; i < design->n_models; i++) {
        const int model = design->models[i];
        values += (double)fit_output_size(job, model, design->grouped) +
                  (double)fit_table_size(job, model, job->config.replicates);
        if (stage >= STAGE_SCORE)
            values +=
                (double)(score_sums_size(job, STAGE_SCORE) + score_sums_size(job, STAGE_HOLDOUT));
    }
    const bool has_sums = design->n_tasks[STAGE_RESAMPLE] > 0 && stage < STAGE_SCORE;
    return VALUE * values + (has_sums ? (double)job->config.replicates * factor_bytes(design) : 0);
}

/* Outputs that have come ahead of their turn. */
static double waiting_bytes(const Job *job, const Design *design, Stage stage) {
    if (!stage_is_ordered(stage) || job->plan.n_ranks == 1)
        return 0;
    const int64_t count = MIN(stage_window(job, design, stage), design->n_tasks[stage]) - 1;
    return (double)count * stage_output_bytes(job, design, stage);
}

/* The payloads of up to `count` other tasks, as they pass through rank 0. */
static double passing_bytes(const Job *job, const Design *design, Stage stage, int64_t count) {
    const double input = stage_input_bytes(job, design, stage);
    const double output = stage_output_bytes(job, design, stage);
    const bool is_waiting = stage_is_ordered(stage) && job->plan.n_ranks > 1;
    const double each = is_waiting ? input : fmax(input, output);
    const bool is_short =
        design->seconds[stage] < SHORT_TASK_SECONDS * (double)design->n_tasks[stage];
    count = MIN(count, (is_short ? 2 : 1) * (int64_t)job->plan.n_ranks - 1);
    return fmin((double)count * each, each + 2.0 * TRANSIT_BYTES + (is_waiting ? 0 : input));
}

typedef struct {
    double held;    /* while it is open */
    double task;    /* for one of its tasks */
    double passing; /* for the payloads of other ranks' tasks, when designs overlap */
    double alone;   /* all that it needs when no other is open */
} Needs;

static Needs design_needs(const Job *job, const Machine *machine, const Design *design) {
    Needs needs = {0};
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (design->n_tasks[stage] == 0)
            continue;
        const double held = merged_bytes(job, design, stage) + waiting_bytes(job, design, stage);
        double task = stage_task_bytes(job, machine, design, stage);
        if (stage == STAGE_FACTOR && design->n_tasks[stage] > 1)
            task += merge_bytes(machine, design);
        /* Its own output is not held yet. */
        const double own = stage == STAGE_FIT ? stage_output_bytes(job, design, stage) : 0;
        const bool beside_refit = stage >= STAGE_FIT && stage <= STAGE_REFIT;
        const int64_t others =
            design->n_tasks[stage] - 1 + (beside_refit && job->config.replicates > 0);
        needs.held = fmax(needs.held, held);
        needs.task = fmax(needs.task, task - own);
        needs.passing = fmax(needs.passing, passing_bytes(job, design, stage, INT64_MAX));
        needs.alone =
            fmax(needs.alone, held + task - own + passing_bytes(job, design, stage, others));
    }
    return needs;
}

/* What stays with rank 0 from every design to the end. */
static double results_bytes(const Job *job) {
    const Config *config = &job->config;
    const double n_fits = 1 + config->n_estimators, replicates = (double)config->replicates;
    const double curves = job->dataset.generated ? fmin(replicates, ENSEMBLE_CURVES) + 1 : 0;
    double bytes = VALUE * n_fits * curves * EVALUATION_POINTS;
    for (int model = 0; model < job->grid.n_models; model++) {
        const double n_weights = job->grid.models[model].n_basis + 1;
        bytes += MODEL_BYTES + VALUE * (3 * replicates + n_fits * (8 + n_weights) +
                                        (double)ensemble_weights_size(job, model));
    }
    for (int d = 0; d < job->plan.n_designs; d++)
        bytes += factor_bytes(&job->plan.designs[d]);
    return bytes;
}

/* Every model may turn out plausible, and be stored. */
static double writer_bytes(const Job *job) {
    return WRITER_BYTES + fmin(STORED_BYTES * job->grid.n_models, MAX_CACHE_BYTES);
}

static double ungrouped_held(const Design *design) {
    return design->grouped ? 0 : (double)design->held_bytes;
}

static double ungrouped_width(const Job *job, const Design *design) {
    return design->grouped ? 0 : design_seconds(design) / design_span(job, design);
}

/* What the ungrouped designs that keep the ranks busy hold, at the worst point of their order. */
static double useful_open_bytes(const Job *job) {
    const Plan *plan = &job->plan;
    double held = 0, width = 0, most = 0, all = 0;
    for (int first = 0, end = 0; first < plan->n_designs; first++) {
        for (; end < plan->n_designs && end - first < plan->n_ranks &&
               width < WIDTH_PER_RANK * (double)plan->n_ranks;
             end++) {
            held += ungrouped_held(&plan->designs[end]);
            width += ungrouped_width(job, &plan->designs[end]);
        }
        most = fmax(most, held);
        all += ungrouped_held(&plan->designs[first]);
        held -= ungrouped_held(&plan->designs[first]);
        width -= ungrouped_width(job, &plan->designs[first]);
    }
    return fmin(all, most + SPARE_OPEN_BYTES);
}

/* Over the designs: the largest of each need, and the sum that grouped ones hold. */
typedef struct {
    Needs most;
    double grouped_held;
    double spared; /* the FIT output of the best model so far */
    double posterior, columns;
    bool indexable;
} Survey;

static int64_t whole_bytes(double bytes) {
    return (int64_t)fmin(ceil(bytes), 0x1p62 / MAX_MODELS);
}

static Survey survey_designs(Job *job, const Machine *machine) {
    Survey all = {.indexable = true};
    for (int d = 0; d < job->plan.n_designs; d++) {
        Design *design = &job->plan.designs[d];
        const Needs needs = design_needs(job, machine, design);
        design->held_bytes = whole_bytes(needs.held);
        design->task_bytes = whole_bytes(needs.task);
        all.grouped_held += design->grouped ? (double)design->held_bytes : 0;
        all.most.held = fmax(all.most.held, ungrouped_held(design));
        all.most.task = fmax(all.most.task, needs.task);
        all.most.passing = fmax(all.most.passing, needs.passing);
        all.most.alone = fmax(all.most.alone, needs.alone - (design->grouped ? needs.held : 0));
        all.spared = fmax(all.spared, stage_output_bytes(job, design, STAGE_FIT));
        all.posterior = fmax(all.posterior, posterior_bytes(job, machine, design));
        all.columns = fmax(all.columns, design->n_basis);
        all.indexable &= design_is_indexable(job, design);
    }
    return all;
}

static Footprint fill(Job *job, const Machine *machine, int window_halvings) {
    Plan *plan = &job->plan;
    plan->window_halvings = window_halvings;
    const Survey all = survey_designs(job, machine);
    const double rows = (double)(job->dataset.held_bytes + job->dataset.reader_bytes);
    const double results = results_bytes(job);
    const double program = PROGRAM_BYTES + PEER_BYTES * plan->n_ranks;
    const double always = program + fmin(COLUMN_BYTES * all.columns, MAX_PACKED_BYTES) + rows +
                          results + fmin(all.most.alone / 2, MAX_UNRETURNED);
    const double loading = program + LOADER_BYTES + fmax(rows, (double)job->dataset.loading_bytes);
    const double writing = always + all.spared + all.posterior + writer_bytes(job);
    const double running = always + all.grouped_held + (plan->n_designs > 1 ? all.spared : 0);
    /* Under `auto` the loader has the whole node, and has already fitted in it. */
    const double least = fmax(fmax(job->config.resources.memory > 0 ? loading : 0, writing),
                              running + all.most.alone);

    /* Further designs open only as far as they are of use and there is room. */
    const double beside_open = running + all.most.task + all.most.passing;
    const double open = fmin(useful_open_bytes(job), (double)machine->memory - beside_open);
    const bool overlap = plan->n_designs > 1 && (open > 0 || plan->n_groups > 0);
    plan->open_bytes = whole_bytes(all.grouped_held + fmax(open, 0));
    plan->peak_bytes = whole_bytes(fmax(fmax(loading, least), overlap ? beside_open + open : 0));
    return (Footprint){least, rows,
                       results + all.grouped_held + (job->config.replicates > 0) * all.most.held,
                       all.indexable};
}

Footprint footprint_fill(Job *job, const Machine *machine) {
    const double memory = (double)machine->memory;
    const Footprint least = fill(job, machine, ilogb(job->plan.n_ranks));
    if (least.least > memory)
        return least;
    for (int halvings = 0;; halvings++) {
        const Footprint need = fill(job, machine, halvings);
        if (need.least <= memory)
            return need;
    }
}

BytesText bytes_text(double bytes) {
    static const char *const units[] = {"kB", "MB", "GB", "TB", "PB"};
    size_t unit = 0;
    for (bytes /= 1000; bytes > 999 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    const int decimals = bytes > 99.9 ? 0 : bytes > 9.99 ? 1 : 2;
    const double scale = pow(10, decimals);
    BytesText result;
    (void)snprintf(result.text, sizeof result.text, "%.*f %s", decimals,
                   ceil(bytes * scale - 1e-9) / scale, units[unit]);
    return result;
}
