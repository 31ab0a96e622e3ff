/* An active-set method for (1/2) |b - A w|^2 + tau |w|_1, with tau = lambda / 2. With the nonzero
 * weights and their signs given, the minimum is two triangular solves. The column that most
 * violates |a'(b - A w)| <= tau then enters, and a weight that reaches 0 leaves. Every step lowers
 * the objective, and unlike coordinate descent the number of steps does not grow with the condition
 * number. A'A is never formed: rotations keep the active columns' triangle in front. */
#include <cblas.h>
#include <math.h>
#include <string.h>

#include "infer/estimator/estimator.h"
#include "linalg/rates.h"
#include "linalg/trapezoid.h"

enum { STEPS_PER_COLUMN = 100, NONE = -1 };

/* The columns are held in the order of `column`, the active ones first. Every vector but `sizes` is
 * in that order. All of it lives in the scratch. */
typedef struct {
    Trapezoid r;
    int n_active;
    int *column;
    double *sizes, noise;
    double *w, *signs; /* of the active columns */
    double *pull;      /* R^-T signs; times lambda / 2, the residual within the active columns */
    double *residual, *correlation, *direction;
} Lasso;

static Lasso lasso_start(const Problem *problem, Scratch *scratch) {
    double **vectors = scratch->vectors;
    Lasso lasso = {.r = trapezoid_of(problem, scratch->matrix),
                   .column = scratch->order,
                   .sizes = vectors[0],
                   .noise = column_noise(problem->factor->n_rows, problem->cols) / 8,
                   .w = vectors[1],
                   .signs = vectors[2],
                   .pull = vectors[3],
                   .residual = vectors[4],
                   .correlation = vectors[5],
                   .direction = vectors[6]};
    column_sizes(problem, lasso.sizes);
    for (int j = 0; j < problem->cols; j++)
        lasso.column[j] = j;
    return lasso;
}

static void move_column(Lasso *lasso, int from, int to) {
    trapezoid_move(&lasso->r, from, to);
    const int column = lasso->column[from], step = from < to ? 1 : -1;
    for (int k = from; k != to; k += step)
        lasso->column[k] = lasso->column[k + step];
    lasso->column[to] = column;
}

static void deactivate(Lasso *lasso, int position) {
    const int last = --lasso->n_active;
    move_column(lasso, position, last);
    for (int k = position; k < last; k++) {
        lasso->w[k] = lasso->w[k + 1];
        lasso->signs[k] = lasso->signs[k + 1];
    }
}

/* The first active weight to reach 0 along the direction, if one does within *length, which is
 * then shortened to that point. */
static int first_to_vanish(const Lasso *lasso, double *length) {
    int first = NONE;
    for (int k = 0; k < lasso->n_active; k++) {
        const double speed = -lasso->signs[k] * lasso->direction[k];
        const double distance = MAX(0, lasso->signs[k] * lasso->w[k]);
        if (speed > 0 && distance <= *length * speed) {
            *length = distance / speed;
            first = k;
        }
    }
    return first;
}

/* Goes to the minimum over the active columns, dropping those whose signs it would change. */
static void settle(Lasso *lasso, double tau) {
    double *target = lasso->residual;
    while (lasso->n_active > 0) {
        const int n = lasso->n_active;
        memcpy(lasso->pull, lasso->signs, (size_t)n * sizeof(double));
        trapezoid_solve(&lasso->r, n, true, lasso->pull);
        for (int k = 0; k < n; k++)
            target[k] = trapezoid_row(&lasso->r, k)[lasso->r.cols] - tau * lasso->pull[k];
        trapezoid_solve(&lasso->r, n, false, target);
        for (int k = 0; k < n; k++)
            lasso->direction[k] = target[k] - lasso->w[k];
        double length = 1;
        const int leaving = first_to_vanish(lasso, &length);
        if (leaving == NONE) {
            memcpy(lasso->w, target, (size_t)n * sizeof(double));
            return;
        }
        cblas_daxpy(n, length, lasso->direction, 1, lasso->w, 1);
        deactivate(lasso, leaving);
    }
}

/* The inactive column whose correlation with the residual is furthest past tau and past rounding.
 * In the rotated rows the residual is known without a subtraction, however large w is. */
static int worst_violator(Lasso *lasso, double tau) {
    const Trapezoid *r = &lasso->r;
    const int n = lasso->n_active, rows = r->rows;
    double *residual = lasso->residual, *correlation = lasso->correlation, squares = 0;
    for (int i = 0; i < rows; i++) {
        residual[i] = i < n ? tau * lasso->pull[i] : trapezoid_row(r, i)[r->cols];
        squares += square(residual[i]);
    }
    /* By strips of rows, to pass over most of the zeros. */
    enum { STRIP = 64 };
    memset(correlation, 0, (size_t)r->cols * sizeof(double));
    for (int i = 0; i < rows; i += STRIP) {
        const int first = MAX(i, n);
        cblas_dgemv(CblasRowMajor, CblasTrans, MIN(STRIP, rows - i), r->cols - first, 1,
                    trapezoid_row(r, i) + first, r->ld, residual + i, 1, 1, correlation + first, 1);
    }
    int worst = NONE;
    double most = lasso->noise * sqrt(squares);
    for (int k = n; k < r->cols; k++) {
        const double excess = fabs(correlation[k]) - tau, size = lasso->sizes[lasso->column[k]];
        if (excess > most * size) {
            most = excess / size;
            worst = k;
        }
    }
    return worst;
}

/* Raises an inactive weight while the active ones follow. If its column depends on theirs the fit
 * stays as it is, and the step ends when it has displaced one. False if nothing ends the step. */
static bool activate(Lasso *lasso, int position, double tau) {
    const int n = lasso->n_active;
    const double sign = copysign(1, lasso->correlation[position]);
    const double excess = fabs(lasso->correlation[position]) - tau;
    move_column(lasso, position, n);
    const double pivot = n < lasso->r.rows ? trapezoid_row(&lasso->r, n)[n] : 0;
    for (int k = 0; k < n; k++)
        lasso->direction[k] = -sign * trapezoid_row(&lasso->r, k)[n];
    trapezoid_solve(&lasso->r, n, false, lasso->direction);

    double length = excess / pivot / pivot;
    const int leaving = first_to_vanish(lasso, &length);
    if (!isfinite(length))
        return false;
    cblas_daxpy(n, length, lasso->direction, 1, lasso->w, 1);
    lasso->w[n] = sign * length;
    lasso->signs[n] = sign;
    lasso->n_active++;
    if (leaving == NONE) {
        lasso->pull[n] = sign * (1 + cblas_ddot(n, lasso->direction, 1, lasso->signs, 1)) / pivot;
    } else {
        deactivate(lasso, leaving);
        settle(lasso, tau);
    }
    return true;
}

static marlik_fit_status lasso_solve(Lasso *lasso, double lambda, double *w) {
    const double tau = lambda / 2;
    settle(lasso, tau);
    int64_t steps_left = STEPS_PER_COLUMN * ((int64_t)lasso->r.cols + 1);
    int entering = worst_violator(lasso, tau);
    while (entering != NONE && steps_left-- > 0 && activate(lasso, entering, tau))
        entering = worst_violator(lasso, tau);

    for (int k = 0; k < lasso->n_active; k++)
        w[lasso->column[k]] = lasso->w[k];
    return entering == NONE ? MARLIK_FIT_OK : MARLIK_FIT_NOT_CONVERGED;
}

/* Each lambda starts from the solution before it, and the first from w = 0. */
static marlik_status solve(const Problem *problem, Scratch *scratch, Estimate *list, int count) {
    Lasso lasso = lasso_start(problem, scratch);
    for (Estimate *each = list; each < list + count; each++)
        each->status = lasso_solve(&lasso, exp(each->estimator->ln_lambda), each->w);
    return MARLIK_OK;
}

static double seconds(const marlik_estimator *estimator, double rows, double order, bool first) {
    (void)estimator;
    return first ? 2e-5 + 4 * reduction_seconds(rows, order) : 0;
}

const EstimatorType lasso_estimator = {"lasso",
                                       READS_LAMBDA,
                                       .q = 1,
                                       .source = FROM_FACTOR,
                                       .solve = solve,
                                       .fills_square = true,
                                       .seconds = seconds};
