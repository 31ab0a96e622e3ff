/* Rank 0's peak is the largest of
 *
 *     loading   program + the rows as they are read
 *     running   program + rows + results + what open designs hold + one task + payloads in transit
 *     writing   program + rows + results + one posterior + HDF5 */
#include "plan/footprint.h"

#include <math.h>
#include <stdio.h>

#include "plan/designs.h"
#include "plan/wall_time.h"
#include "predict/calibration.h"
#include "stage/group_shape.h"
#include "stage/held_out.h"
#include "stage/pass/ensemble.h"
#include "stage/task.h"

#define MEGABYTE 1e6

/* Measured with Open MPI, OpenBLAS and HDF5. */
#define PROGRAM_BYTES (40 * MEGABYTE) /* code, libraries and fixed buffers */
#define PEER_BYTES 50e3               /* MPI's buffers for each other rank */
#define MODEL_BYTES 4e3               /* the grid, the plan and the ranking, for each model */
#define COLUMN_BYTES 4e3              /* the BLAS's packed copies, for each column of a matrix */
#define FUNCTION_BYTES 400            /* a basis and its scratch, for each function */
#define MAX_PACKED_BYTES (128 * MEGABYTE) /* the size of its buffer */
#define LOADER_BYTES (40 * MEGABYTE)      /* the surveys, and a piece of the rows as it is shared */
#define WRITER_BYTES (12 * MEGABYTE)
#define STORED_BYTES 40e3 /* HDF5's cache, for each posterior */
#define MAX_CACHE_BYTES (100 * MEGABYTE)
#define MAX_UNRETURNED (32 * MEGABYTE) /* what malloc may keep of freed blocks under 8 MiB */

/* Designs that hold this little between them may always be open together. */
#define SPARE_OPEN_BYTES (32 * MEGABYTE)

/* Open designs should offer each rank this much parallel work, or stages end with ranks idle. */
enum { WIDTH_PER_RANK = 16 };

/* Its factor, its context, and what a local model leaves out. */
static double lasting_bytes(const Design *design) {
    return (design_fits_rows(design) ? 0 : packed_bytes(design)) +
           VALUE_BYTES * (double)design->model.context_size +
           (design->model.type->local ? 2 * VALUE_BYTES * design->order : 0);
}

typedef struct {
    double held;    /* while it is open */
    double task;    /* for one of its tasks */
    double passing; /* for the payloads of other ranks' tasks, when designs overlap */
    double alone;   /* all that it needs when no other is open */
    double fit;     /* its largest FIT output */
} DesignNeeds;

static bool precedes(const Design *design, Stage first, Stage second) {
    return stage_waits_for(design, second) & STAGE_BIT(first);
}

/* What rank 0 holds during a stage: merged outputs, and those that have come ahead of their turn.
 */
static double held_during(const Job *job, const Design *design, const StageBytes *bytes,
                          Stage stage) {
    double held = 0;
    for (Stage other = 0; other < STAGE_COUNT; other++) {
        const StageSet served = stage_types[other]->served;
        const bool freed = served && (stage_waits_for(design, stage) & served) == served;
        held += freed || precedes(design, stage, other) ? 0 : bytes[other].merged;
    }
    if (!stage_types[stage]->ordered || job->plan.n_ranks == 1)
        return held;
    const int64_t count = MIN(stage_window(job, design, stage), design->stages[stage].n_tasks) - 1;
    return held + (double)count * bytes[stage].output;
}

/* The payloads of up to `count` other tasks, as they pass through rank 0. */
static double passing_bytes(const Job *job, const Design *design, Stage stage, StageBytes bytes,
                            int64_t count) {
    const StagePlan *plan = &design->stages[stage];
    const bool is_waiting = stage_types[stage]->ordered && job->plan.n_ranks > 1;
    const double each = is_waiting ? bytes.input : fmax(bytes.input, bytes.output);
    const bool is_short = plan->seconds < SHORT_TASK_SECONDS * (double)plan->n_tasks;
    count = MIN(count, (is_short ? 2 : 1) * (int64_t)job->plan.n_ranks - 1);
    return fmin((double)count * each, each + 2.0 * TRANSIT_BYTES + (is_waiting ? 0 : bytes.input));
}

static bool runs_beside_another(const Design *design, Stage stage) {
    for (Stage other = 0; other < STAGE_COUNT; other++)
        if (other != stage && design->stages[other].n_tasks > 0 &&
            !precedes(design, stage, other) && !precedes(design, other, stage))
            return true;
    return false;
}

static DesignNeeds design_needs(const Job *job, const Machine *machine, const Design *design) {
    StageBytes bytes[STAGE_COUNT] = {0};
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        if (design->stages[stage].n_tasks > 0) {
            const double context = VALUE_BYTES * (double)stage_context_size(design, stage);
            bytes[stage] = stage_types[stage]->bytes(job, machine, design);
            bytes[stage].input += context;
            bytes[stage].task += 2 * context;
        }

    DesignNeeds needs = {.fit = bytes[STAGE_FIT].output};
    for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
        if (design->stages[stage].n_tasks == 0)
            continue;
        const StageBytes own = bytes[stage];
        const double held = held_during(job, design, bytes, stage);
        const int64_t others =
            design->stages[stage].n_tasks - 1 + runs_beside_another(design, stage);
        needs.held = fmax(needs.held, held);
        needs.task = fmax(needs.task, own.task);
        needs.passing = fmax(needs.passing, passing_bytes(job, design, stage, own, INT64_MAX));
        needs.alone =
            fmax(needs.alone, held + own.task + passing_bytes(job, design, stage, own, others));
    }
    return needs;
}

static double posterior_bytes(const Job *job, const Design *design) {
    return design->grouped ? group_posterior_bytes(job, design) : design->bytes.save;
}

/* What stays with rank 0 from every design to the end. */
static double results_bytes(const Job *job) {
    const Config *config = &job->config;
    const double n_estimates = 1 + config->n_estimators, replicates = (double)config->replicates;
    const double curves = job->dataset.generated ? fmin(replicates, ENSEMBLE_CURVES) + 1 : 0;
    double bytes = VALUE_BYTES * n_estimates * curves * EVALUATION_POINTS;
    for (int model = 0; model < job->grid.n_models; model++) {
        const double n_values = job_fit_shape(job, model, 1).n_values;
        bytes += MODEL_BYTES + VALUE_BYTES * (3 * replicates + n_estimates * (8 + n_values) +
                                              (double)ensemble_weights_size(job, model));
    }
    /* The check holds the errors of the models that it examines, and others pass through. */
    const double n_passing =
        fmin(4.0 * job->plan.n_ranks, (1.0 + config->folds) * job->grid.n_models);
    const double n_held = (config->check ? job->grid.n_models : 2) + n_passing;
    bytes += VALUE_BYTES * (n_held * (double)held_out_size(job) + (double)baseline_size(job)) +
             (config->calibrate ? (double)sizeof(Calibration) * job->grid.n_models : 0);
    for (int d = 0; d < job->plan.n_designs; d++)
        bytes += lasting_bytes(&job->plan.designs[d]);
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
    DesignNeeds most;
    double grouped_held;
    double likeliest; /* the FIT output of the best model so far */
    double posterior, columns;
    bool indexable;
} GridNeeds;

static int64_t whole_bytes(double bytes) {
    return (int64_t)fmin(ceil(bytes), 0x1p62 / MAX_MODELS);
}

static GridNeeds grid_needs(Job *job, const Machine *machine) {
    GridNeeds all = {.indexable = true};
    for (int d = 0; d < job->plan.n_designs; d++) {
        Design *design = &job->plan.designs[d];
        design->bytes = job_model_bytes(job, machine, design->lead);
        const DesignNeeds needs = design_needs(job, machine, design);
        design->held_bytes = whole_bytes(needs.held);
        design->task_bytes = whole_bytes(needs.task);
        all.grouped_held += design->grouped ? (double)design->held_bytes : 0;
        all.most.held = fmax(all.most.held, ungrouped_held(design));
        all.most.task = fmax(all.most.task, needs.task);
        all.most.passing = fmax(all.most.passing, needs.passing);
        all.most.alone = fmax(all.most.alone, needs.alone - (design->grouped ? needs.held : 0));
        all.likeliest = fmax(all.likeliest, needs.fit);
        all.posterior = fmax(all.posterior, posterior_bytes(job, design));
        all.columns = fmax(
            all.columns, MAX(design->model.type->local ? 0 : design->order, design->model.n_basis));
        all.indexable &= design_is_indexable(job, design);
    }
    return all;
}

static Footprint fill(Job *job, const Machine *machine, int window_halvings) {
    Plan *plan = &job->plan;
    plan->window_halvings = window_halvings;
    const GridNeeds all = grid_needs(job, machine);
    const double rows = (double)(job->dataset.held_bytes + job->dataset.reader_bytes);
    const double results = results_bytes(job);
    const double program = PROGRAM_BYTES + PEER_BYTES * plan->n_ranks;
    const double always = program + fmin(COLUMN_BYTES * all.columns, MAX_PACKED_BYTES) +
                          FUNCTION_BYTES * all.columns + rows + results +
                          fmin(all.most.alone / 2, MAX_UNRETURNED);
    const double loading = program + LOADER_BYTES + fmax(rows, (double)job->dataset.loading_bytes);
    const double writing = always + all.likeliest + all.posterior + writer_bytes(job);
    const double running = always + all.grouped_held + (plan->n_designs > 1 ? all.likeliest : 0);
    /* Under `auto` the loader has the whole node, and has already fitted in it. */
    const double least = fmax(fmax(job->config.resources.memory > 0 ? loading : 0, writing),
                              running + all.most.alone);

    /* Further designs open only as far as they are of use and there is room. */
    const double beside_open = running + all.most.task + all.most.passing;
    const double open = fmin(useful_open_bytes(job), (double)machine->memory - beside_open);
    const bool overlap = plan->n_designs > 1 && (open > 0 || plan->n_groups > 0);
    plan->open_bytes = whole_bytes(all.grouped_held + fmax(open, 0));
    plan->peak_bytes = whole_bytes(fmax(fmax(loading, least), overlap ? beside_open + open : 0));
    return (Footprint){least, rows, rows + PROGRAM_BYTES,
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
