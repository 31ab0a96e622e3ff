#include "plan/designs.h"

#include <stdlib.h>

#include "infer/estimator/estimator.h"
#include "model/types.h"
#include "stage/stage.h"

enum { MAX_UNSPANNED_BASIS = 2000 }; /* up to here, results hold the whole covariance */
enum { WAITING_VALUES = 2 << 20 };   /* that may wait at rank 0, beside an output from each rank */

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

/* Whether the smaller model's factor is the leading block of this one's. */
static bool extends(const Model *model, const Model *smaller) {
    return model->type->distributes && model->type == smaller->type &&
           model->series == smaller->series && spec_is_nested(&model->spec);
}

static void make_designs(Job *job, int grouped_from) {
    Plan *plan = &job->plan;
    plan->n_designs = 0;
    plan->grouped_from = grouped_from;
    for (int i = 0; i < job->grid.n_models; i++) {
        Model model = job->grid.models[plan->sorted_models[i]];
        const bool grouped = model.n_basis >= grouped_from && model.type->distributes;
        model.may_span = !grouped && can_span(job, &model);
        model_choose_type(&model);
        if (i == 0 || grouped || !extends(&model, &plan->designs[plan->n_designs - 1].model))
            plan->designs[plan->n_designs++] =
                (Design){.models = &plan->sorted_models[i], .grouped = grouped};
        Design *design = &plan->designs[plan->n_designs - 1];
        design->n_models++;
        design->lead = plan->sorted_models[i];
        design->model = model;
        design->seconds = model.type->seconds(&model);
        design->order =
            factor_order(model.type->columns ? model.n_columns : model_table_rows(&model));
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
