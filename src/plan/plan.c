#include "plan/plan.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "infer/estimator/estimator.h"
#include "plan/placement.h"
#include "stage/stage.h"

/* A task of a job that takes T seconds on one core lasts about TASK_SCALE sqrt(T): larger jobs get
 * both more tasks, to fill more ranks, and longer ones, to spare rank 0. */
#define TASK_SCALE 0.012
#define MIN_TASK_SECONDS 0.005
#define MAX_TASK_SECONDS 10.0

enum { MAX_UNSPANNED_BASIS = 2000 }; /* up to here, results hold the whole covariance */
enum { MAX_MEMO_BYTES = 128 << 20, MEMO_DESIGNS_PER_RANK = 3 };
enum { WAITING_VALUES = 2 << 20 }; /* that may wait at rank 0, beside an output from each rank */

static int by_series_and_size(const void *left, const void *right, void *grid) {
    const int i = *(const int *)left, j = *(const int *)right;
    const Model *a = &((const Grid *)grid)->models[i], *b = &((const Grid *)grid)->models[j];
    if (a->series != b->series)
        return a->series - b->series;
    return a->n_basis != b->n_basis ? a->n_basis - b->n_basis : i - j;
}

double design_seconds(const Design *design) {
    double seconds = 0;
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        seconds += design->stages[stage].fallback ? 0 : design->stages[stage].seconds;
    return seconds;
}

static int by_decreasing_cost(const void *left, const void *right) {
    const double a = design_seconds(left), b = design_seconds(right);
    return a != b ? (a < b) - (a > b)
                  : ((const Design *)left)->lead - ((const Design *)right)->lead;
}

/* A span serves only estimates that look the same in any orthonormal frame, and one set of rows. */
static bool can_span(const Job *job, const Model *model) {
    const Config *config = &job->config;
    const int64_t n_rows = job->dataset.train->n_rows;
    return model->n_basis > MAX(n_rows, MAX_UNSPANNED_BASIS) && n_rows <= MAX_SAMPLE_ROWS &&
           !(job->dataset.generated && config->replicates > 0) &&
           !estimators_use(config->estimators, config->n_estimators, FROM_FACTOR) &&
           !estimators_use(config->estimators, config->n_estimators, FROM_ROWS);
}

static DesignKind kind_of(const Job *job, const Model *model, bool grouped) {
    if (model_is_process(model))
        return model->spec.process.exact ? DESIGN_PROCESS : DESIGN_CENTRES;
    if (model_is_tuned(model))
        return shrinkage_shape(model->outline, job->dataset.train->n_rows).is_dual
                   ? DESIGN_AMONG_ROWS
                   : DESIGN_SHRUNK;
    return !grouped && can_span(job, model) ? DESIGN_SPANNED : DESIGN_PLAIN;
}

static void make_designs(Job *job, int grouped_from) {
    Plan *plan = &job->plan;
    plan->n_designs = 0;
    plan->grouped_from = grouped_from;
    for (int i = 0; i < job->grid.n_models; i++) {
        const Model *model = &job->grid.models[plan->sorted_models[i]];
        const bool grouped = model->n_basis >= grouped_from && !model_is_tuned(model);
        const DesignKind kind = kind_of(job, model, grouped);
        if (i == 0 || grouped || kind != DESIGN_PLAIN || !model_is_nested(model) ||
            model->series != job->grid.models[plan->sorted_models[i - 1]].series)
            plan->designs[plan->n_designs++] =
                (Design){.models = &plan->sorted_models[i], .kind = kind, .grouped = grouped};
        Design *design = &plan->designs[plan->n_designs - 1];
        design->n_models++;
        design->lead = plan->sorted_models[i];
        design->order =
            factor_order(kind == DESIGN_SPANNED ? (int)job->dataset.train->n_rows : model->n_basis);
        design->n_theta = model_is_tuned(model) ? learner_type(model)->most_theta(job, model) : 0;
        plan->design_of[design->lead] = plan->n_designs - 1;
    }
}

static int by_lead(const void *left, const void *right) {
    const int64_t a = ((const Blocking *)left)->lead, b = ((const Blocking *)right)->lead;
    return (a > b) - (a < b);
}

/* Takes a checkpoint's blocking if it has one for this design. */
static bool adopt_blocking(const Job *job, Blocking *own) {
    const Blockings *earlier = &job->earlier_blockings;
    const Blocking *found =
        earlier->count ? bsearch(own, earlier->items, (size_t)earlier->count, sizeof *own, by_lead)
                       : NULL;
    TRY(found && found->n_models == own->n_models && found->grouped == own->grouped);
    *own = *found;
    own->holdout_rows = MIN(own->holdout_rows, job->dataset.test ? job->dataset.test->n_rows : 0);
    return true;
}

static void plan_stages(const Job *job, Design *design) {
    design->blocking = (Blocking){design->lead, design->n_models, .grouped = design->grouped};
    const bool adopted = adopt_blocking(job, &design->blocking);
    for (int s = 0; s < STAGE_COUNT && !adopted; s++)
        if (stage_types[s]->choose)
            stage_types[s]->choose(job, design, job->plan.task_seconds);
    for (int s = 0; s < STAGE_COUNT; s++) {
        StagePlan stage = stage_types[s]->plan(job, design);
        stage.n_tasks = stage.outer.n_blocks * stage.inner.n_blocks;
        design->stages[s] = stage.n_tasks > 0 ? stage : (StagePlan){0};
    }
}

int64_t stage_window(const Job *job, const Design *design, Stage stage) {
    const StagePlan *plan = &design->stages[stage];
    if (!stage_types[stage]->ordered)
        return plan->n_tasks;
    const TaskSpans first = {block_span(plan->outer, 0), block_span(plan->inner, 0), stage};
    return (job->plan.n_ranks >> job->plan.window_halvings) +
           MAX(1, WAITING_VALUES / stage_types[stage]->output_size(job, design, first));
}

void plan_designs(Job *job, int grouped_from) {
    Plan *plan = &job->plan;
    make_designs(job, grouped_from);
    plan->seconds = 0;
    plan->n_tasks = 0;
    for (Design *design = plan->designs; design < plan->designs + plan->n_designs; design++) {
        plan_stages(job, design);
        plan->seconds += design_seconds(design);
        for (int stage = 0; stage < STAGE_COUNT; stage++)
            plan->n_tasks += design->stages[stage].fallback ? 0 : design->stages[stage].n_tasks;
    }
    qsort(plan->designs, (size_t)plan->n_designs, sizeof(Design), by_decreasing_cost);
    for (int d = 0; d < plan->n_designs; d++)
        for (int i = 0; i < plan->designs[d].n_models; i++)
            plan->design_of[plan->designs[d].models[i]] = d;
}

/* Worth its memory only where a rank meets the same counts in several designs. */
static bool add_count_memo(Job *job, const Machine *machine, Error *error) {
    Plan *plan = &job->plan;
    if (job->dataset.generated || plan->n_designs < MEMO_DESIGNS_PER_RANK * plan->n_ranks)
        return true;
    const double before = plan->pool.bytes;
    plan->count_memo =
        count_memo_new(&plan->pool, job->dataset.train->n_rows, job->config.replicates,
                       MIN(MAX_MEMO_BYTES, (machine->memory - plan->peak_bytes) / 2));
    plan->peak_bytes += (int64_t)(plan->pool.bytes - before);
    return succeeded(pool_status(&plan->pool), error);
}

bool plan_create(Job *job, const Machine *machine, Error *error) {
    Plan *plan = &job->plan;
    const int n_models = job->grid.n_models;
    *plan = (Plan){.n_ranks = machine->n_ranks, .group_size = 1, .task_seconds = INFINITY};
    plan->designs = POOL_NEW(&plan->pool, Design, n_models);
    plan->design_of = POOL_NEW(&plan->pool, int, n_models);
    plan->sorted_models = POOL_NEW(&plan->pool, int, n_models);
    TRY(succeeded(pool_status(&plan->pool), error));
    for (int model = 0; model < n_models; model++)
        plan->sorted_models[model] = model;
    qsort_r(plan->sorted_models, (size_t)n_models, sizeof(int), by_series_and_size, &job->grid);

    plan_designs(job, INT_MAX);
    plan->task_seconds =
        fmin(fmax(TASK_SCALE * sqrt(plan->seconds), MIN_TASK_SECONDS), MAX_TASK_SECONDS);
    plan_designs(job, INT_MAX);
    return place_models(job, machine, error) && add_count_memo(job, machine, error);
}

uint64_t plan_fingerprint(const Job *job) {
    const int64_t whole[] = {job->plan.n_tasks, job->plan.group_size, job->plan.n_groups};
    uint64_t hash = XXH3_64bits(whole, sizeof whole);
    for (int model = 0; model < job->grid.n_models; model++)
        hash = XXH3_64bits_withSeed(&job_design(job, model)->blocking, sizeof(Blocking), hash);
    return hash;
}

void plan_free(Plan *plan) {
    pool_release(&plan->pool);
    *plan = (Plan){0};
}
