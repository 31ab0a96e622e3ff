#include "plan/wall_time.h"

#include <limits.h>
#include <math.h>

#include "plan/designs.h"
#include "plan/disk.h"
#include "stage/factor.h"
#include "stage/group_shape.h"
#include "vector/dispatch.h"

#define START_SECONDS 0.3
#define AVX512_SHARE 0.7     /* of the stages' seconds, which are those of a core without it */
#define LATENCY 3e-6         /* seconds for one step of a collective call */
#define CALLS_PER_COLUMN 40  /* collective calls in a fit, mostly in pdgebrd */
#define VALUE_SECONDS 4e-9   /* to move a value between ranks, or to the results file */
#define INTAKE_SECONDS 10e-9 /* of rank 0, to take in a value, save it and pass it on */
#define USEFUL_GAIN 1.25
#define GROUP_EFFICIENCY 0.75 /* of ScaLAPACK's local arithmetic, against LAPACK's */

static double core_share(void) {
    return HAVE_AVX512 ? AVX512_SHARE : 1;
}

/* On a group, for work that takes `seconds` on one core and passes over the rows n_sets times. */
static double group_seconds(const Job *job, const Design *design, double seconds, double n_sets) {
    const double size = job->plan.group_size, order = design->order;
    const double rows = (double)job->dataset.train->n_rows;
    const double calls = order * (CALLS_PER_COLUMN + 4 * rows / GROUP_PANEL);
    const double values = order * (rows + 4 * order) / group_grid_rows(job->plan.group_size);
    return core_share() * seconds / (GROUP_EFFICIENCY * size) +
           n_sets * (calls * LATENCY * log2(size) + values * VALUE_SECONDS);
}

static bool is_on_group(const Design *design, Stage stage) {
    return design->grouped && stage_types[stage]->on_group;
}

/* With as many ranks as the stage can use. */
static double stage_span(const Job *job, const Design *design, Stage stage) {
    const StagePlan *plan = &design->stages[stage];
    if (plan->n_tasks == 0)
        return 0;
    double width = plan->width > 0 ? plan->width : (double)plan->n_tasks;
    if (job->plan.window_halvings > 0)
        width = fmin(width, (double)stage_window(job, design, stage));
    return plan->seconds / width;
}

double design_span(const Job *job, const Design *design) {
    double seconds = 0;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        if (!is_on_group(design, stage) && !design->stages[stage].fallback)
            seconds += stage_span(job, design, stage);
    return seconds;
}

/* Graham's bound for handing out tasks as workers come free. */
static double makespan(double work, double span, int n_workers) {
    return span + fmax(work - span, 0) / n_workers;
}

/* One posterior is written, taken to be the widest. A group has to factor its rows again. */
static double writing_seconds(const Job *job, const Design *design) {
    const double root = design->seconds.restore;
    const double file =
        model_reads_rows(&design->model) ? 0 : 2 * square(design->order) * VALUE_SECONDS;
    if (!design->grouped)
        return file + core_share() * root;
    return file + group_seconds(job, design, factor_seconds(job, design) + 2 * root, 1);
}

/* Every output passes through rank 0, however many ranks make them. */
static double intake_seconds(const Job *job, const Design *design) {
    double values = 0;
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        values += design->stages[stage].fallback ? 0 : stage_output_values(job, design, stage);
    return values * INTAKE_SECONDS;
}

static double seconds_on(const Job *job, bool with_tuned, int n_ranks) {
    const Plan *plan = &job->plan;
    const Design *widest = plan->designs + plan->n_designs - 1;
    double work = plan->seconds, span = 0, group_work = 0, group_span = 0, intake = 0;
    for (const Design *design = plan->designs; design < plan->designs + plan->n_designs; design++) {
        if (design->model.type->is_tuned && !with_tuned) {
            work -= design_seconds(design);
            continue;
        }
        widest = design->order >= widest->order ? design : widest;
        span = fmax(span, design_span(job, design));
        intake += intake_seconds(job, design);
        for (Stage stage = 0; stage < STAGE_COUNT; stage++) {
            const StagePlan *tasks = &design->stages[stage];
            if (!is_on_group(design, stage) || tasks->n_tasks == 0)
                continue;
            const double seconds =
                group_seconds(job, design, tasks->seconds, (double)tasks->inner.total);
            work -= tasks->seconds;
            group_work += seconds;
            group_span = fmax(group_span, seconds / (double)tasks->n_tasks);
        }
    }
    /* Which models are kept is not known yet, so the costliest stands for them. */
    double after = 0;
    for (const Design *design = plan->designs; design < plan->designs + plan->n_designs; design++) {
        double seconds = 0;
        for (Stage stage = 0; stage < STAGE_COUNT; stage++)
            if (stage_types[stage]->after_ranking && (with_tuned || !design->model.type->is_tuned))
                seconds += makespan(design->stages[stage].seconds, stage_span(job, design, stage),
                                    n_ranks);
        after = job->config.output.keep_models == KEEP_ALL ? after + seconds : fmax(after, seconds);
    }
    /* The groups come first, and their ranks then join the others. */
    const double share = core_share();
    return START_SECONDS + makespan(group_work, group_span, MAX(plan->n_groups, 1)) +
           share * after + fmax(share * makespan(work, span, n_ranks), intake) +
           writing_seconds(job, widest);
}

double wall_seconds(const Job *job, bool with_tuned) {
    return seconds_on(job, with_tuned, job->plan.n_ranks);
}

int most_useful_ranks(const Job *job) {
    const double least = seconds_on(job, true, INT_MAX);
    int n_ranks = job->plan.group_size;
    while (n_ranks < INT_MAX / 2 && seconds_on(job, true, n_ranks) > USEFUL_GAIN * least)
        n_ranks *= 2;
    return n_ranks;
}
