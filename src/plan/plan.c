#include "plan/plan.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <xxhash.h>

#include "plan/designs.h"
#include "plan/placement.h"

/* A task of a job that takes T seconds on one core lasts about TASK_SCALE sqrt(T): larger jobs get
 * both more tasks, to fill more ranks, and longer ones, to spare rank 0. */
#define TASK_SCALE 0.012
#define MIN_TASK_SECONDS 0.005
#define MAX_TASK_SECONDS 10.0

enum { MAX_MEMO_BYTES = 128 << 20, MEMO_DESIGNS_PER_RANK = 3 };

static int by_series_and_size(const void *left, const void *right, void *grid) {
    const int i = *(const int *)left, j = *(const int *)right;
    const Model *a = &((const Grid *)grid)->models[i], *b = &((const Grid *)grid)->models[j];
    if (a->series != b->series)
        return a->series - b->series;
    return a->n_basis != b->n_basis ? a->n_basis - b->n_basis : i - j;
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
