#include "plan/wall_time.h"

#include <math.h>

#include "stage/cost.h"
#include "stage/design_state.h"
#include "stage/group_shape.h"

#define START_SECONDS 0.3
#define LATENCY 3e-6          /* seconds for one step of a collective call */
#define CALLS_PER_COLUMN 40   /* collective calls in a fit, mostly in pdgebrd */
#define VALUE_SECONDS 4e-9    /* to move a value between ranks, or to the results file */
#define GROUP_EFFICIENCY 0.75 /* of ScaLAPACK's local arithmetic, against LAPACK's */

/* On a group, for work that takes `seconds` on one core and passes over the rows n_fits times. */
static double group_seconds(const Job *job, const Design *design, double seconds, double n_fits) {
    const double size = job->plan.group_size, order = design->n_basis + 2;
    const double rows = (double)job->dataset.train->n_rows;
    const double calls = order * (CALLS_PER_COLUMN + 4 * rows / GROUP_PANEL);
    const double values = order * (rows + 4 * order) / group_grid_rows(job->plan.group_size);
    return seconds / (GROUP_EFFICIENCY * size) +
           n_fits * (calls * LATENCY * log2(size) + values * VALUE_SECONDS);
}

static bool is_on_group(const Design *design, Stage stage) {
    return design->grouped && (stage == STAGE_FIT || stage == STAGE_REFIT);
}

/* With as many ranks as the stage can use. */
static double stage_span(const Job *job, const Design *design, Stage stage) {
    double parts = (double)design->n_tasks[stage];
    if (parts > 0 && job->plan.window_halvings > 0)
        parts = fmin(parts, (double)stage_window(job, design, stage));
    if (stage == STAGE_FIT) {
        parts = 0;
        for (int i = 0; i < design->n_models; i++)
            parts +=
                pow((job->grid.models[design->models[i]].n_basis + 2.0) / (design->n_basis + 2), 3);
    }
    return parts > 0 ? design->seconds[stage] / parts : 0;
}

double design_span(const Job *job, const Design *design) {
    double seconds = 0;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        if (!is_on_group(design, stage) && !(stage == STAGE_FACTOR && design->try_gram))
            seconds += stage_span(job, design, stage);
    return seconds;
}

/* Graham's bound for handing out tasks as workers come free. */
static double makespan(double work, double span, int n_workers) {
    return span + fmax(work - span, 0) / n_workers;
}

/* One posterior is written, taken to be the widest. A group has to factor its rows again. */
static double writing_seconds(const Job *job, const Design *design) {
    const Costs costs = design_costs(job, design);
    const double file = 2 * square(design->n_basis) * VALUE_SECONDS;
    if (!design->grouped)
        return file + costs.merge;
    return file + group_seconds(job, design, costs.factor + 2 * costs.merge, 1);
}

double wall_seconds(const Job *job) {
    const Plan *plan = &job->plan;
    const Design *widest = plan->designs;
    double work = plan->seconds, span = 0, group_work = 0, group_span = 0;
    for (const Design *design = plan->designs; design < plan->designs + plan->n_designs; design++) {
        widest = design->n_basis > widest->n_basis ? design : widest;
        span = fmax(span, design_span(job, design));
        for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
            if (!is_on_group(design, stage) || design->n_tasks[stage] == 0)
                continue;
            const double n_fits = stage == STAGE_FIT ? 1 : (double)job->config.replicates;
            const double seconds = group_seconds(job, design, design->seconds[stage], n_fits);
            work -= design->seconds[stage];
            group_work += seconds;
            group_span = fmax(group_span, seconds / (double)design->n_tasks[stage]);
        }
    }
    /* The groups come first, and their ranks then join the others. */
    return START_SECONDS + makespan(group_work, group_span, MAX(plan->n_groups, 1)) +
           makespan(work, span, plan->n_ranks) + writing_seconds(job, widest);
}
