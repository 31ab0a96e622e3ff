/* A placement is a threshold, from which models are grouped, and a group size. Groups cost the job
 * its bit-identity across rank counts, so they are used only for need or for a large gain. */
#include "plan/placement.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>

#include "infer/estimator/estimator.h"
#include "plan/designs.h"
#include "plan/footprint.h"
#include "plan/wall_time.h"
#include "stage/group_shape.h"
#include "stage/stage.h"

#define WORTHWHILE_SPEEDUP 2.0
#define WORTHWHILE_SECONDS 10.0
#define THRESHOLD_STEP 0.8 /* between the thresholds that are tried for speed */
enum { NO_GROUPS = INT_MAX, MIN_SHARED_BASIS = 1000, MAX_ASPECT = 8, MOST_RANKS = 1 << 16 };

typedef struct {
    int grouped_from, group_size;
    double seconds; /* infinite if it does not fit */
} Placement;

static const Placement NO_FIT = {NO_GROUPS, 1, INFINITY};

/* The largest model that a group could take with M below `end`, or NULL. */
static const Model *largest_below(const Job *job, double end) {
    const Model *largest = NULL;
    for (const Model *model = job->grid.models; model < job->grid.models + job->grid.n_models;
         model++)
        if (model->type->distributes && model->n_basis < end &&
            (!largest || model->n_basis > largest->n_basis))
            largest = model;
    return largest;
}

/* The least M in the grid from `threshold` up, which is how a plan states a threshold. */
static int first_grouped(const Job *job, int threshold) {
    int least = NO_GROUPS;
    for (int model = 0; model < job->grid.n_models; model++)
        if (job->grid.models[model].type->distributes &&
            job->grid.models[model].n_basis >= threshold)
            least = MIN(least, job->grid.models[model].n_basis);
    return least;
}

/* The name of a method that cannot run on a group, or NULL. */
static const char *serial_method(const Config *config) {
    for (int e = 0; e < config->n_estimators; e++) {
        const EstimatorType *type = estimator_type(config->estimators[e].method);
        if (!type->on_groups)
            return type->name;
    }
    return NULL;
}

static Footprint apply(Job *job, const Machine *machine, int threshold, int group_size) {
    Plan *plan = &job->plan;
    const int grouped_from = first_grouped(job, threshold);
    if (grouped_from != plan->grouped_from)
        plan_designs(job, grouped_from);
    int64_t n_group_tasks = 0;
    for (const Design *design = plan->designs; design < plan->designs + plan->n_designs; design++)
        for (Stage stage = 0; design->grouped && stage < STAGE_COUNT; stage++)
            n_group_tasks += stage_types[stage]->on_group ? design->stages[stage].n_tasks : 0;
    plan->n_ranks = machine->n_ranks;
    plan->group_size = n_group_tasks > 0 ? group_size : 1;
    plan->n_groups = (int)MIN(machine->n_ranks / group_size, n_group_tasks);
    return footprint_fill(job, machine);
}

static Placement try_placement(Job *job, const Machine *machine, int threshold, int group_size) {
    const Footprint need = apply(job, machine, threshold, group_size);
    if (!need.indexable || need.least > (double)machine->memory)
        return NO_FIT;
    return (Placement){job->plan.grouped_from, job->plan.group_size, wall_seconds(job, true)};
}

static Placement faster(Placement a, Placement b) {
    return b.seconds < a.seconds ? b : a;
}

/* The largest size up to `most` whose grid is not long and thin, as that of a large prime is. */
static int shapely_size(int most) {
    while (most > MAX_ASPECT * square(group_grid_rows(most)))
        most--;
    return most;
}

/* Tries the largest size for each number of groups. */
static Placement best_group_size(Job *job, const Machine *machine, int threshold) {
    const int n_ranks = machine->n_ranks;
    Placement best = NO_FIT;
    for (int most = n_ranks; most > 1; most = n_ranks / (n_ranks / most + 1)) {
        const Placement tried = try_placement(job, machine, threshold, shapely_size(most));
        if (isinf(tried.seconds))
            break;
        best = faster(best, tried);
    }
    return best;
}

/* The highest threshold at which the job fits, with one group of all ranks, or -1. Grouping a small
 * model may cost memory, so the thresholds are tried from the top. */
static int needed_threshold(Job *job, const Machine *machine) {
    const int size = shapely_size(machine->n_ranks);
    for (const Model *model = largest_below(job, INFINITY); model && size > 1;
         model = largest_below(job, floor(THRESHOLD_STEP * model->n_basis))) {
        if (isfinite(try_placement(job, machine, model->n_basis, size).seconds))
            return model->n_basis;
        if (job_design(job, (int)(model - job->grid.models))->task_bytes > machine->memory)
            return -1; /* no lower threshold makes its own task any smaller */
    }
    return size > 1 && isfinite(try_placement(job, machine, 0, size).seconds) ? 0 : -1;
}

/* Groups more models than `needed` does, where that repays it. */
static Placement share_for_speed(Job *job, const Machine *machine, Placement needed) {
    Placement best = needed;
    for (const Model *model = largest_below(job, needed.grouped_from);
         model && model->n_basis >= MIN_SHARED_BASIS && needed.seconds > WORTHWHILE_SECONDS;
         model = largest_below(job, THRESHOLD_STEP * model->n_basis))
        best = faster(best, best_group_size(job, machine, model->n_basis));
    const bool worthwhile = needed.seconds > WORTHWHILE_SPEEDUP * best.seconds &&
                            needed.seconds > WORTHWHILE_SECONDS + best.seconds;
    return worthwhile || needed.grouped_from != NO_GROUPS ? best : needed;
}

static Placement choose(Job *job, const Machine *machine) {
    const int forced = MIN(job->config.resources.group_size, machine->n_ranks);
    if (forced > 1)
        return try_placement(job, machine, 0, forced);
    Placement placement = try_placement(job, machine, NO_GROUPS, 1);
    if (forced == 1 || serial_method(&job->config))
        return placement;

    /* Saved tasks are of use only under the threshold that they were made with. */
    const int earlier = machine->earlier_grouped_from;
    if (earlier >= 0) {
        const Placement same =
            earlier == NO_GROUPS ? placement : best_group_size(job, machine, earlier);
        if (isfinite(same.seconds))
            return same;
    }
    if (isinf(placement.seconds)) {
        const int threshold = needed_threshold(job, machine);
        if (threshold < 0)
            return NO_FIT;
        placement = best_group_size(job, machine, threshold);
    }
    return share_for_speed(job, machine, placement);
}

/* A number of ranks, each with the same memory, on which groups would make the job fit, or 0. */
static int ranks_that_fit(Job *job, Machine machine) {
    while (machine.n_ranks < MOST_RANKS) {
        machine.n_ranks = shapely_size(machine.n_ranks + MAX(1, machine.n_ranks / 2));
        if (needed_threshold(job, &machine) >= 0)
            return machine.n_ranks;
    }
    return 0;
}

/* The least memory with which the job would fit on these ranks. */
static Footprint least_footprint(Job *job, const Machine *machine) {
    const int forced = MIN(job->config.resources.group_size, machine->n_ranks);
    if (forced > 1)
        return apply(job, machine, 0, forced);
    const Footprint alone = apply(job, machine, NO_GROUPS, 1);
    if (forced == 1 || serial_method(&job->config) || machine->n_ranks <= 1)
        return alone;
    const Footprint grouped = apply(job, machine, 0, shapely_size(machine->n_ranks));
    return grouped.least < alone.least ? grouped : alone;
}

/* The model to blame, under the placement that was applied last. */
static const Model *neediest(const Job *job) {
    const Design *most = job->plan.designs;
    for (const Design *design = most; design < job->plan.designs + job->plan.n_designs; design++)
        most = design->task_bytes > most->task_bytes ? design : most;
    const Model *model = &job->grid.models[most->lead];
    return model->type->is_tuned ? model : largest_below(job, INFINITY);
}

/* The rank has `share` of the memory that the model needs. That need grows as M for a model that
 * holds Phi. For any other it has parts in M and in M^2, and M^1.5 errs on the safe side. */
static void advise_on_tuned(const Model *model, double share, char *text, size_t size) {
    const double fitting = model->n_basis * (model->type->holds_phi ? share : pow(share, 1 / 1.5));
    (void)snprintf(text, size,
                   "a tuned model cannot be shared among ranks, but one of about %.0f %s would fit",
                   floor(0.9 * fitting), model->type->size_noun);
}

static void advise(Job *job, const Machine *machine, Footprint need, char *text, size_t size) {
    const char *method = serial_method(&job->config);
    const double memory = (double)machine->memory;
    if (need.rows > memory / 2 && need.rows > need.least / 2) {
        (void)snprintf(text, size, "the rows take %s, and long HDF5 data would be read in slabs",
                       bytes_text(need.rows).text);
    } else if (need.results > need.least / (need.results > memory ? 4 : 2)) {
        (void)snprintf(text, size,
                       "%s of that is results, so use fewer models, replicates or estimators",
                       bytes_text(need.results).text);
    } else if (neediest(job)->type->local) {
        (void)snprintf(text, size,
                       "a gp on neighbours indexes every row, and one on centres does not");
    } else if (neediest(job)->type->is_tuned) {
        const double share = fmax(memory - need.fixed, 0) / (need.least - need.fixed);
        advise_on_tuned(neediest(job), share, text, size);
    } else if (method) {
        (void)snprintf(text, size, "%s cannot share a model among ranks", method);
    } else if (job->config.resources.group_size > 0) {
        (void)snprintf(text, size, "a larger resources.group_size, or auto, may need less");
    } else {
        const int n_ranks = ranks_that_fit(job, *machine);
        if (n_ranks > 0)
            (void)snprintf(text, size, "it would fit on %d ranks with %s each", n_ranks,
                           bytes_text(memory).text);
        else
            (void)snprintf(text, size, "no number of ranks would make it fit");
    }
}

static bool refuse(Job *job, const Machine *machine, Error *error) {
    const Footprint need = least_footprint(job, machine);
    const Model *largest = neediest(job);
    char advice[128];
    advise(job, machine, need, advice, sizeof advice);
    if (!need.indexable && need.least <= (double)machine->memory)
        return BAD_INPUT(error,
                         "%s: %s (M = %d) gives a rank a matrix of more than 2^31 entries, "
                         "which LAPACK cannot index; %s",
                         largest->where, largest->label, largest->n_basis, advice);
    return BAD_INPUT(error,
                     "%s: with models up to %s (M = %d), the job needs %s of memory a rank on %d "
                     "rank%s, but %s is %s; %s",
                     largest->where, largest->label, largest->n_basis, bytes_text(need.least).text,
                     machine->n_ranks, machine->n_ranks == 1 ? "" : "s",
                     job->config.resources.memory > 0 ? "resources.memory"
                     : machine->memory_source         ? machine->memory_source
                                                      : "a rank's share of its node",
                     bytes_text((double)machine->memory).text, advice);
}

/* A job that resumes may do so on fewer ranks than it began with. */
static bool check_group_size(const Config *config, const Machine *machine, Error *error) {
    const int size = config->resources.group_size;
    const char *method = serial_method(config);
    if (size > 1 && method)
        return BAD_INPUT(error,
                         "%s: %s cannot run on a group of ranks; leave it out, or set "
                         "resources.group_size to auto",
                         config_where(config, "resources.group_size"), method);
    if (size > machine->n_ranks && machine->earlier_grouped_from < 0)
        return BAD_INPUT(error, "%s: resources.group_size is %d, but the job has only %d rank%s",
                         config_where(config, "resources.group_size"), size, machine->n_ranks,
                         machine->n_ranks == 1 ? "" : "s");
    return true;
}

bool place_models(Job *job, const Machine *machine, Error *error) {
    TRY(check_group_size(&job->config, machine, error));
    const Placement placement = choose(job, machine);
    if (isinf(placement.seconds))
        return refuse(job, machine, error);
    (void)apply(job, machine, placement.grouped_from, placement.group_size);
    return true;
}
