#include "prepare/principal.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "prepare/smooth.h"
#include "rows/column.h"

enum { FEW_TARGETS = 10, FEWEST_SMOOTHED_TARGETS = 20, FEWEST_SMOOTHED_ROWS = 10 };
#define NEGLIGIBLE 1e-13 /* of the first component's squares, near the Gram matrix's rounding */
#define UNIT_STEP 10.0   /* a ratio of spreads that a curve seldom makes from point to point */
#define LEVEL_STEP 2.0

/* A = sqrt(w) (Y - mean). Its rows are those of the table, so to BLAS it is T x N. */
typedef struct {
    double *values;
    int n_rows, n_targets;
} Centred;

/* A constant target keeps its very value, and becomes a column of zeros. */
static bool centre(const double **curves, const double *weights, Centred a, Principal *found,
                   Error *error) {
    const int64_t n_targets = a.n_targets;
    const double *first = curves[0];
    double *means = found->components.means, total = 0;
    LOCAL_POOL pool = {0};
    double *low = pool_copy(&pool, first, sizeof *first * n_targets);
    double *high = pool_copy(&pool, first, sizeof *first * n_targets);
    TRY(succeeded(pool_status(&pool), error));
    for (int64_t i = 0; i < a.n_rows; i++) {
        total += weights[i];
        for (int64_t j = 0; j < n_targets; j++) {
            const double value = curves[i][j];
            means[j] += weights[i] * (value - first[j]);
            low[j] = MIN(low[j], value);
            high[j] = MAX(high[j], value);
        }
    }
    found->components.weight = total;
    for (int64_t j = 0; j < n_targets; j++)
        means[j] = first[j] + means[j] / total;
    for (int64_t i = 0; i < a.n_rows; i++)
        for (int64_t j = 0, at = i * n_targets; j < n_targets; j++, at++) {
            if (!is_constant_range(low[j], high[j]))
                a.values[at] = sqrt(weights[i]) * (curves[i][j] - means[j]);
            found->squares[j] += square(a.values[at]);
        }
    return true;
}

static void multiply(Centred a, bool to_rows, const double *vector, double *product) {
    cblas_dgemv(CblasColMajor, to_rows ? CblasTrans : CblasNoTrans, a.n_targets, a.n_rows, 1,
                a.values, a.n_targets, vector, 1, 0, product, 1);
}

/* The leading eigenvectors of the smaller of A A' and A'A, from the least up. */
static bool solve_gram(Centred a, int count, double *vectors, Error *error) {
    const int order = MIN(a.n_rows, a.n_targets);
    LOCAL_POOL pool = {0};
    double *gram = POOL_NEW(&pool, double, (int64_t)order *order);
    double *values = POOL_NEW(&pool, double, order);
    lapack_int *support = POOL_NEW(&pool, lapack_int, 2 * (int64_t)order), n_found = 0;
    TRY(succeeded(pool_status(&pool), error));
    cblas_dsyrk(CblasColMajor, CblasLower, order == a.n_rows ? CblasTrans : CblasNoTrans, order,
                MAX(a.n_rows, a.n_targets), 1, a.values, a.n_targets, 0, gram, order);
    const lapack_int info =
        LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'L', order, gram, order, 0, 0, order - count + 1,
                       order, 0, &n_found, values, vectors, order, support);
    return (info == 0 && n_found == count) ||
           FAILED(error, "cannot find the principal components of the targets (LAPACK code %d)",
                  (int)info);
}

/* Makes component k's loadings orthonormal to the earlier ones, with their largest positive. False
 * if nothing is left of them. */
static bool orthonormalise(const Components *components, int k) {
    const int n = components->n_targets;
    double *loadings = components_loadings(components, k);
    for (int pass = 0; pass < 2 * k; pass++) {
        const double *earlier = components_loadings(components, pass % k);
        cblas_daxpy(n, -cblas_ddot(n, earlier, 1, loadings, 1), earlier, 1, loadings, 1);
    }
    const double length = cblas_dnrm2(n, loadings, 1);
    TRY(is_positive(1 / length));
    cblas_dscal(n, copysign(1 / length, loadings[cblas_idamax(n, loadings, 1)]), loadings, 1);
    return true;
}

/* Leaves the weighted scores of component k in `u`. */
static void capture(Centred a, int k, double *u, Principal *found) {
    multiply(a, true, components_loadings(&found->components, k), u);
    found->components.squares[k] = cblas_ddot(a.n_rows, u, 1, u, 1);
}

/* Takes A'u as the next loadings, and overwrites `u`. False if they capture only rounding. */
static bool add_component(Centred a, double *u, Principal *found) {
    const int k = found->components.count;
    multiply(a, false, u, components_loadings(&found->components, k));
    TRY(orthonormalise(&found->components, k));
    capture(a, k, u, found);
    TRY(found->components.squares[k] > NEGLIGIBLE * found->components.squares[0]);
    found->components.count++;
    return true;
}

/* Of a cell of weight 1, from what the leading components leave. Those also take the largest part
 * of the noise, so it errs low. */
static double noise_variance(Centred a, const Principal *found) {
    const int count = MIN(found->components.count, MIN(a.n_rows - 1, a.n_targets) / 2);
    double left = 0;
    for (int j = 0; j < a.n_targets; j++)
        left += found->squares[j];
    for (int k = 0; k < count; k++)
        left -= found->components.squares[k];
    return left / ((double)(a.n_rows - 1 - count) * (a.n_targets - count));
}

/* A constant target has no noise and is no part of the curve, so it stays as it is. */
static bool smooth_varying(double *values, const Principal *found, double variance, Error *error) {
    const int n_targets = found->components.n_targets;
    LOCAL_POOL pool = {0};
    double *varying = POOL_NEW(&pool, double, n_targets);
    TRY(succeeded(pool_status(&pool), error));
    int count = 0;
    for (int j = 0; j < n_targets; j++)
        if (found->squares[j] > 0)
            varying[count++] = values[j];
    TRY(count < 3 || smooth_values(varying, count, variance, error));
    for (int j = n_targets - 1; j >= 0; j--)
        if (found->squares[j] > 0)
            values[j] = varying[--count];
    return true;
}

/* A is centred again, on the new mean. */
static bool smooth(Centred a, const double *weights, Principal *found, Error *error) {
    Components *components = &found->components;
    const double noise = noise_variance(a, found);
    double *means = components->means;
    LOCAL_POOL pool = {0};
    const double *raw = pool_copy(&pool, means, sizeof *means * a.n_targets);
    TRY(succeeded(pool_status(&pool), error));
    TRY(smooth_varying(means, found, noise / components->weight, error));
    for (int64_t i = 0; i < a.n_rows; i++)
        for (int j = 0; j < a.n_targets; j++)
            a.values[i * a.n_targets + j] += sqrt(weights[i]) * (raw[j] - means[j]);
    for (int k = 0; k < components->count; k++) {
        double *loadings = components_loadings(components, k);
        TRY(smooth_varying(loadings, found, noise / found->components.squares[k], error));
        if (!orthonormalise(components, k))
            components->count = k;
    }
    return true;
}

/* Takes each component out of A in turn. */
static void deflate(Centred a, double *u, Principal *found) {
    for (int k = 0; k < found->components.count; k++) {
        const double *loadings = components_loadings(&found->components, k);
        double *left = found->left + (int64_t)k * a.n_targets, *row = a.values;
        capture(a, k, u, found);
        for (int i = 0; i < a.n_rows; i++, row += a.n_targets)
            for (int j = 0; j < a.n_targets; j++) {
                row[j] -= u[i] * loadings[j];
                left[j] += square(row[j]);
            }
    }
}

bool principal_find(const HeldRows *targets, const double *row_weights, Pool *pool,
                    Principal *found, Error *error) {
    if (targets->n_rows > INT32_MAX)
        return succeeded(MARLIK_TOO_LARGE, error);
    LOCAL_POOL scratch = {0};
    const double **curves = POOL_NEW(&scratch, const double *, targets->n_rows);
    double *weights = POOL_NEW(&scratch, double, targets->n_rows);
    TRY(succeeded(pool_status(&scratch), error));
    const int n_targets = targets->width;
    int n_rows = 0;
    for (int64_t i = 0; i < targets->n_rows; i++) {
        curves[n_rows] = targets->values + i * n_targets;
        weights[n_rows] = row_weights[i];
        n_rows += row_weights[i] > 0;
    }
    /* The mean takes one row, and the rest needs another. */
    const int most = MIN(MIN(MAX(n_rows - 2, 1), n_targets), MAX_COMPONENTS);
    const int64_t order = MIN(n_rows, n_targets);
    *found = (Principal){{n_targets, .means = POOL_NEW(pool, double, n_targets),
                          .loadings = POOL_NEW(pool, double, (int64_t)most *n_targets)},
                         n_rows,
                         .squares = POOL_NEW(pool, double, n_targets),
                         .left = POOL_NEW(pool, double, (int64_t)most *n_targets)};
    const Centred a = {POOL_NEW(&scratch, double, (int64_t)n_rows *n_targets), n_rows, n_targets};
    double *vectors = POOL_NEW(&scratch, double, order *most);
    double *u = POOL_NEW(&scratch, double, n_rows);
    TRY(succeeded(pool_status(pool), error) && succeeded(pool_status(&scratch), error));
    TRY(centre(curves, weights, a, found, error) && solve_gram(a, most, vectors, error));
    for (int64_t k = most - 1; k >= 0; k--) {
        if (order == n_rows)
            memcpy(u, vectors + k * order, sizeof *u * n_rows);
        else
            multiply(a, true, vectors + k * order, u);
        if (!add_component(a, u, found))
            break;
    }
    if (n_targets >= FEWEST_SMOOTHED_TARGETS && n_rows >= FEWEST_SMOOTHED_ROWS)
        TRY(smooth(a, weights, found, error));
    deflate(a, u, found);
    return true;
}

/* The mean and each component were fitted to these rows, and so cost a degree of freedom. */
double principal_rest(const Principal *self, int count, double *rest) {
    const double degrees = (double)MAX(self->n_rows - 1 - count, 1);
    const int64_t n_targets = self->components.n_targets;
    double sum = 0;
    for (int64_t j = 0; j < n_targets; j++)
        sum += rest[j] = self->left[(count - 1) * n_targets + j] / degrees;
    return sum;
}

/* Whether a target one or two places away has about its spread. */
static bool is_level(const Principal *self, int target) {
    const int last = MIN(target + 2, self->components.n_targets - 1);
    for (int j = MAX(target - 2, 0); j <= last; j++)
        if (j != target &&
            fabs(log(self->squares[j] / self->squares[target])) < 2 * log(LEVEL_STEP))
            return true;
    return false;
}

/* A curve may rise steeply from nothing, but then the narrower target is not level with others. */
bool principal_find_mixed_units(const Principal *self, int pair[2]) {
    const double *squares = self->squares;
    const int n_targets = self->components.n_targets;
    double greatest = square(UNIT_STEP);
    for (int j = 1; j < n_targets; j++) {
        const int wide = squares[j] > squares[j - 1] ? j : j - 1, narrow = 2 * j - 1 - wide;
        if (squares[narrow] > 0 && squares[wide] > greatest * squares[narrow] &&
            (n_targets <= FEW_TARGETS || is_level(self, narrow))) {
            greatest = squares[wide] / squares[narrow];
            pair[0] = wide;
            pair[1] = narrow;
        }
    }
    return greatest > square(UNIT_STEP);
}
