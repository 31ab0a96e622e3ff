#include "stage/task_bytes.h"

#include <limits.h>
#include <math.h>

#include "stage/group_shape.h"
#include "stage/refit.h"
#include "stage/resampler.h"
#include "stage/score.h"

#define VALUE 8.0 /* bytes */
enum {
    PAGE = 4096,
    PANEL_VALUES =
        448,          /* for each column: the panels of LAPACK's blocked routines, and the basis */
    GROUP_PANELS = 6, /* of GROUP_BLOCK columns, in ScaLAPACK's workspace and its messages */
};

static double order_of(const Design *design) {
    return design->n_basis + 2;
}

static double square_bytes(double order) {
    return VALUE * order * order;
}

static double packed_bytes(const Design *design) {
    return VALUE * (double)factor_packed_size(design->n_basis + 2);
}

/* A square array of which only the upper triangle is written. Pages that are never touched cost
 * nothing, unless they are huge ones. */
static double upper_bytes(const Machine *machine, double order) {
    const double whole = square_bytes(order);
    return machine->huge_pages ? whole : fmin(whole, whole / 2 + PAGE * order);
}

static bool uses(const Job *job, marlik_method method) {
    for (int e = 0; e < job->config.n_estimators; e++)
        if (job->config.estimators[e].method == method)
            return true;
    return false;
}

/* Rows of a block that are ever filled. */
static double block_rows(const Job *job, double capacity) {
    const RowSource *train = job->dataset.train, *test = job->dataset.test;
    const double most = (double)MAX(train->n_rows, test ? test->n_rows : 0);
    return fmin(capacity, most + PAGE / VALUE);
}

static double stream_rows(const Job *job, const Design *design) {
    return block_rows(job, row_stream_capacity(design->n_basis + 2));
}

static double stream_bytes(const Job *job, const Design *design) {
    return VALUE * stream_rows(job, design) * (order_of(design) + job->dataset.n_inputs);
}

/* A stream, its rows transposed, and each replicate's weights. */
static double lms_bytes(const Job *job, const Design *design, Stage stage) {
    if (!uses(job, MARLIK_LMS))
        return 0;
    return 2 * stream_bytes(job, design) + stage_output_bytes(job, design, stage);
}

static double fitter_bytes(const Job *job, const Design *design, double n_rows) {
    const double order = order_of(design), whole = square_bytes(order);
    const double reduction = VALUE * order * fmin(order, n_rows + 1);
    const double trapezoid = VALUE * order * fmin(order, n_rows);
    if (uses(job, MARLIK_LQ))
        return reduction + 2 * whole;
    if (uses(job, MARLIK_LEAST_SQUARES)) /* the second matrix is for dependent columns */
        return reduction + (uses(job, MARLIK_LASSO) ? whole : trapezoid) + trapezoid * 2 / 3;
    return reduction + (uses(job, MARLIK_LASSO) ? whole : 0);
}

static double resampler_bytes(const Job *job, const Machine *machine, const Design *design,
                              int64_t n_grams) {
    const int order = design->n_basis + 2;
    const double stride = gram_stride(order);
    const double rows = n_grams > 0 ? resampler_chunk_rows(order, job->dataset.train->n_rows) : 0;
    return upper_bytes(machine, order) + square_bytes(order) +
           (double)n_grams * square_bytes(stride) + VALUE * rows * (stride + 4);
}

static double refit_bytes(const Job *job, const Machine *machine, const Design *design) {
    const double batch = (double)MIN(refit_batch_size(design), design->replicates.size);
    double bytes = stream_bytes(job, design) + batch * square_bytes(order_of(design)) +
                   lms_bytes(job, design, STAGE_REFIT);
    if (design->shortcut) {
        const bool summed = design->n_tasks[STAGE_RESAMPLE] > 0;
        bytes += resampler_bytes(job, machine, design, summed ? 0 : refit_grams_held(job, design));
    }
    return bytes + fitter_bytes(job, design, (double)job->dataset.train->n_rows);
}

/* The factor, and in turn its packed form, the fitter, and the posterior with its scratch. */
static double fit_bytes(const Job *job, const Machine *machine, const Design *design) {
    const double order = order_of(design), factor = upper_bytes(machine, order);
    const double output = stage_output_bytes(job, design, STAGE_FIT);
    const double fitting = fitter_bytes(job, design, (double)job->dataset.train->n_rows);
    const double posterior = square_bytes(order) + fmax(factor, output);
    return fmax(factor + fmax(fitting, posterior), output + lms_bytes(job, design, STAGE_FIT));
}

static double score_bytes(const Job *job, const Machine *machine, const Design *design,
                          Stage stage) {
    const double n_replicates = (double)scored_replicates(job, stage);
    double bytes = (design->score_models.size > 1 ? 2 : 1) * stream_bytes(job, design);
    if (stage == STAGE_HOLDOUT)
        return bytes;
    bytes += n_replicates * (double)score_count_rows(design->n_basis + 2, (int64_t)n_replicates,
                                                     design->score_rows.size);
    if (design->grouped)
        return bytes;
    const int64_t hard = MIN(hard_rows_at_once(design->n_basis), design->score_rows.size);
    const double augmented = order_of(design) + (double)hard;
    const double roots = (double)design->score_models.size * upper_bytes(machine, order_of(design));
    const double leaving =
        upper_bytes(machine, augmented) + VALUE * stream_rows(job, design) * augmented;
    return bytes + fmax(roots, leaving - stage_input_bytes(job, design, stage)); /* freed by then */
}

/* The most that one of n_owners gets of so many rows or columns. */
static double share(double count, int n_owners) {
    return fmin(count, GROUP_BLOCK * ceil(count / GROUP_BLOCK / n_owners));
}

static double grid_bytes(const Job *job, double rows, double cols) {
    const int size = job->plan.group_size, grid_rows = group_grid_rows(size);
    return VALUE * share(rows, grid_rows) * share(cols, size / grid_rows);
}

/* A distributed factor, and what it takes to add rows to it. */
static double wide_factor_bytes(const Job *job, double order) {
    return grid_bytes(job, order, order) + grid_bytes(job, GROUP_BLOCK + GROUP_PANEL, order) +
           VALUE * GROUP_BLOCK * GROUP_PANELS * order / sqrt(job->plan.group_size) +
           2 * VALUE * GROUP_READ * job->dataset.n_inputs;
}

static double widest_order(const Job *job, const Design *design) {
    const int64_t hard = MIN(hard_rows_at_once(design->n_basis), job->dataset.train->n_rows);
    return order_of(design) + (double)hard;
}

/* R and a copy of its rows, on the grid or on the line, or the one wider factor that leave-one-out
 * may need. Raw columns may take a copy of all of R. */
static double group_bytes(const Job *job, const Design *design, Stage stage) {
    const double order = order_of(design);
    const bool raw = model_is_raw(&job->grid.models[design->lead]);
    const double rows = raw ? order : fmin(order, (double)job->dataset.train->n_rows);
    const double on_line = VALUE * (rows + GROUP_BLOCK) * share(order, job->plan.group_size);
    const double fitting = wide_factor_bytes(job, order) + 3 * VALUE * GROUP_BLOCK * order +
                           fmax(grid_bytes(job, rows, order), on_line);
    const double leaving =
        stage == STAGE_FIT ? wide_factor_bytes(job, widest_order(job, design)) : 0;
    return stage_output_bytes(job, design, stage) +
           fmax(fmax(fitting, leaving), lms_bytes(job, design, stage));
}

double stage_input_bytes(const Job *job, const Design *design, Stage stage) {
    if (stage == STAGE_SCORE || stage == STAGE_HOLDOUT)
        return VALUE * (double)design->score_models.size *
               (double)score_input_size(job, design->lead, design->grouped, stage);
    if (design->grouped || stage == STAGE_GRAM || stage == STAGE_FACTOR)
        return 0;
    if (stage != STAGE_REFIT)
        return packed_bytes(design);
    const int64_t n_sums = design->n_tasks[STAGE_RESAMPLE] > 0 ? design->replicates.size : 0;
    return design->shortcut ? (double)(1 + n_sums) * packed_bytes(design) : 0;
}

double stage_output_bytes(const Job *job, const Design *design, Stage stage) {
    const int64_t largest = stage == STAGE_FIT ? design->n_models - 1 : 0;
    const Task task = {design->lead, design->grouped, (int16_t)stage, largest};
    return VALUE * (double)task_output_size(job, task);
}

static double work_bytes(const Job *job, const Machine *machine, const Design *design,
                         Stage stage) {
    const double factor = upper_bytes(machine, order_of(design));
    switch (stage) {
    case STAGE_GRAM:
    case STAGE_FACTOR:
        return stream_bytes(job, design) + factor;
    case STAGE_RESAMPLE:
        return stream_bytes(job, design) + factor +
               resampler_bytes(job, machine, design, design->resample_replicates.size);
    case STAGE_REFIT:
        return refit_bytes(job, machine, design);
    default:
        return score_bytes(job, machine, design, stage);
    }
}

double stage_task_bytes(const Job *job, const Machine *machine, const Design *design, Stage stage) {
    if (task_needs_group((Task){.grouped = design->grouped, .stage = (int16_t)stage}))
        return group_bytes(job, design, stage);
    const double panels = VALUE * PANEL_VALUES * order_of(design);
    /* These two free their input first. */
    if (stage == STAGE_ROOT)
        return panels + upper_bytes(machine, order_of(design)) + packed_bytes(design);
    if (stage == STAGE_FIT)
        return panels + fit_bytes(job, machine, design);
    return panels + stage_input_bytes(job, design, stage) + stage_output_bytes(job, design, stage) +
           work_bytes(job, machine, design, stage);
}

/* The output that is merged is freed before the second triangle is filled. */
double merge_bytes(const Machine *machine, const Design *design) {
    return 2 * upper_bytes(machine, order_of(design)) - packed_bytes(design);
}

/* The root, and first the factor and scratch that it is made from, then the covariance. */
double posterior_bytes(const Job *job, const Machine *machine, const Design *design) {
    const double order = order_of(design);
    if (design->grouped)
        return wide_factor_bytes(job, order) + 2 * VALUE * GROUP_BLOCK * order;
    return VALUE * PANEL_VALUES * order + square_bytes(order) + 2 * upper_bytes(machine, order);
}

bool design_is_indexable(const Job *job, const Design *design) {
    const double order = order_of(design), wider = widest_order(job, design);
    if (!design->grouped)
        return square(order) <= INT_MAX;
    return grid_bytes(job, wider, wider) / VALUE <= INT_MAX &&
           (order + GROUP_BLOCK) * share(order, job->plan.group_size) <= INT_MAX;
}
