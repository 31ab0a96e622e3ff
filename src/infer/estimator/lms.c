/* Sweep 0 measures the rows, and the passes follow. An update multiplies its row's error by
 * 1 - rate c |phi|^2, so only a rate past 2 / max c |phi|^2 can diverge. If there is one, a last
 * sweep measures the error of the final weights. */
#include "infer/estimator/lms.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "infer/estimator/estimator.h"

/* An unstable run has diverged if its squared error is this many times that of w = 0. */
#define BLOWN_UP 10.0

enum { NOT_STARTED = -1 };

typedef struct {
    double most_gain;   /* max c |phi|^2 */
    double first_error; /* sum c t^2 */
} RowMeasures;

struct Lms {
    const marlik_estimator *estimators;
    int *chosen; /* [n_chosen] which of the estimators are LMS */
    int n_chosen, n_basis, most_passes;
    int64_t n_sets, sweep;
    double constant;
    LmsBlock block;
    double *squared_norms; /* [max_rows] */
    RowMeasures *measures; /* [n_sets] */
    double *last_errors;   /* [n_sets][n_chosen] */
    double *weights;       /* [n_sets][n_chosen][block.width] */
};

Lms *lms_new(Pool *pool, int n_basis, marlik_intercept intercept,
             const marlik_estimator *estimators, int n_estimators, int64_t n_sets, int max_rows) {
    Lms lms = {.estimators = estimators,
               .chosen = POOL_NEW(pool, int, n_estimators),
               .n_basis = n_basis,
               .n_sets = n_sets,
               .sweep = NOT_STARTED,
               .constant = intercept != MARLIK_INTERCEPT_NONE};
    for (int e = 0; e < n_estimators; e++)
        if (estimators[e].method == MARLIK_LMS) {
            if (lms.chosen)
                lms.chosen[lms.n_chosen] = e;
            lms.n_chosen++;
            lms.most_passes = MAX(lms.most_passes, estimators[e].passes);
        }
    const int64_t width = round_up(n_basis + 1, MAX_LANES);
    lms.block = (LmsBlock){.width = (int)width,
                           .rows = POOL_NEW(pool, double, width *max_rows),
                           .t = POOL_NEW(pool, double, max_rows)};
    lms.squared_norms = POOL_NEW(pool, double, max_rows);
    lms.measures = POOL_NEW(pool, RowMeasures, n_sets);
    lms.last_errors = POOL_NEW(pool, double, n_sets *lms.n_chosen);
    lms.weights = POOL_NEW(pool, double, n_sets *lms.n_chosen *width);
    return POOL_COPY(pool, lms);
}

static bool is_unstable(const Lms *lms, int64_t set, int k) {
    return lms->estimators[lms->chosen[k]].rate * lms->measures[set].most_gain > 2;
}

static bool any_unstable(const Lms *lms) {
    for (int64_t set = 0; set < lms->n_sets; set++)
        for (int k = 0; k < lms->n_chosen; k++)
            if (is_unstable(lms, set, k))
                return true;
    return false;
}

bool lms_next_sweep(Lms *lms) {
    if (lms->sweep == NOT_STARTED) {
        const size_t n_runs = (size_t)lms->n_sets * (size_t)lms->n_chosen;
        memset(lms->measures, 0, (size_t)lms->n_sets * sizeof(RowMeasures));
        memset(lms->last_errors, 0, n_runs * sizeof(double));
        memset(lms->weights, 0, n_runs * (size_t)lms->block.width * sizeof(double));
    }
    if (lms->sweep < lms->most_passes || (lms->sweep == lms->most_passes && any_unstable(lms)))
        lms->sweep++;
    else
        lms->sweep = NOT_STARTED;
    return lms->sweep != NOT_STARTED;
}

void lms_load(Lms *lms, int n_rows, const double *phi, int64_t ldphi, const double *t) {
    LmsBlock *block = &lms->block;
    block->n_rows = n_rows;
    memcpy(block->t, t, (size_t)n_rows * sizeof(double));
    for (int64_t i = 0; i < n_rows; i++) {
        double *row = block->rows + i * block->width;
        row[0] = lms->constant;
        for (int j = 0; j < lms->n_basis; j++)
            row[1 + j] = phi[i + j * ldphi];
        if (lms->sweep == 0)
            lms->squared_norms[i] = cblas_ddot(block->width, row, 1, row, 1);
    }
}

void lms_apply(Lms *lms, int64_t set, const double *row_weights) {
    RowMeasures *measures = &lms->measures[set];
    if (lms->sweep == 0) {
        for (int i = 0; i < lms->block.n_rows; i++)
            if (row_weights[i] > 0) {
                measures->most_gain =
                    MAX(measures->most_gain, row_weights[i] * lms->squared_norms[i]);
                measures->first_error += row_weights[i] * square(lms->block.t[i]);
            }
        return;
    }
    const double auto_rate = measures->most_gain > 0 ? 1 / measures->most_gain : 0;
    for (int k = 0; k < lms->n_chosen; k++) {
        const marlik_estimator *estimator = &lms->estimators[lms->chosen[k]];
        const int64_t run = set * lms->n_chosen + k;
        double *w = lms->weights + run * lms->block.width;
        const double rate = estimator->rate > 0 ? estimator->rate : auto_rate;
        if (lms->sweep <= estimator->passes)
            LANES_PICK(lms_pass)(&lms->block, row_weights, rate, w);
        else if (lms->sweep > lms->most_passes)
            lms->last_errors[run] += LANES_PICK(lms_pass)(&lms->block, row_weights, 0, w);
    }
}

void lms_results(const Lms *lms, int64_t set, Fit *fit, int64_t fit_set) {
    for (int k = 0; k < lms->n_chosen; k++) {
        const int64_t run = set * lms->n_chosen + k;
        const double *w = lms->weights + run * lms->block.width;
        bool diverged = is_unstable(lms, set, k) &&
                        !(lms->last_errors[run] <= BLOWN_UP * lms->measures[set].first_error);
        for (int j = 0; j <= lms->n_basis; j++)
            diverged |= !isfinite(w[j]);
        for (int j = 0; j <= lms->n_basis; j++)
            fit_weights(fit, 1 + lms->chosen[k], fit_set)[j] = diverged ? NAN : w[j];
        fit_note_status(fit, 1 + lms->chosen[k], diverged ? MARLIK_FIT_DIVERGED : MARLIK_FIT_OK);
    }
}

static double seconds(const marlik_estimator *estimator, double rows, double order, bool first) {
    (void)first;
    return estimator->passes * rows * (1e-8 + 1e-9 * order);
}

const EstimatorType lms_estimator = {"lms",
                                     READS_RATE | READS_PASSES,
                                     .q = NAN,
                                     .source = FROM_ROWS,
                                     .on_groups = true,
                                     .seconds = seconds};
