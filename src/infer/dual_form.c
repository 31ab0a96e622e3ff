/* Here B = K + lambda diag(1 / c) = L L', which is lambda times the B of tuner.h. Under a flat
 * intercept P = L^-T (I - u u') L^-1, with u the unit vector along L^-1 1; otherwise u = 0. */
#include "infer/dual_form.h"

#include <cblas.h>
#include <float.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "linalg/dense.h"
#include "vector/random.h"

enum { MAX_FACTOR_ATTEMPTS = 12 };

/* k probes cost 2 k N^2 flops, where the inverse costs 2 N^3 / 3. */
enum { FEWEST_PROBES = 24, MOST_PROBES = 256, ROWS_PER_PROBE = 5 };

struct DualForm {
    Tuner *tuner;
    CovarianceProvider covariance;
    marlik_intercept intercept;
    int n;
    const double *targets;
    double *c, sum_c;
    double typical_c; /* the geometric mean */
    double origin;    /* the mean target under a flat intercept, else 0 */
    double signal, lambda, alpha, beta;
    double *root;     /* K, then L */
    double *inverse;  /* P, or an estimate */
    double *diagonal; /* of that */
    bool inverted;    /* `diagonal` is exact, and of the last `value` */
    double *probes;
    double *unit, ones_norm; /* u, and |L^-1 1| */
    double *mean_weights;    /* B^-1 1 / 1'B^-1 1, which give w0 from the targets; or 0 */
    double *dual, w0;
    double *products; /* [n x (dim theta + 1)] */
    double *work;     /* [max(n, dim theta + 1)] */
};

DualForm *dual_form_new(Pool *pool, int max_rows, int max_theta) {
    const int64_t n = max_rows;
    const DualForm parts = {
        .tuner = tuner_new(pool, max_theta),
        .c = POOL_NEW(pool, double, n),
        .root = POOL_NEW(pool, double, n *n),
        .inverse = POOL_NEW(pool, double, n *n),
        .diagonal = POOL_NEW(pool, double, n),
        .probes = POOL_NEW(pool, double, n *MIN(n / ROWS_PER_PROBE, MOST_PROBES)),
        .unit = POOL_NEW(pool, double, n),
        .mean_weights = POOL_NEW(pool, double, n),
        .dual = POOL_NEW(pool, double, n),
        .products = POOL_NEW(pool, double, n *(max_theta + 1)),
        .work = POOL_NEW(pool, double, MAX(n, max_theta + 1)),
    };
    return POOL_COPY(pool, parts);
}

Tuner *dual_form_tuner(const DualForm *self) {
    return self->tuner;
}

static bool is_flat(const DualForm *self) {
    return self->intercept == MARLIK_INTERCEPT_FLAT;
}

static double shared_variance(const DualForm *self) {
    return self->intercept == MARLIK_INTERCEPT_SHARED;
}

static Dense upper_root(const DualForm *self) {
    return dense_transposed(dense_lower(self->root, self->n, self->n));
}

static void solve(const DualForm *self, enum CBLAS_TRANSPOSE transpose, double *columns,
                  int count) {
    const int n = self->n;
    if (count == 1)
        cblas_dtrsv(CblasColMajor, CblasLower, transpose, CblasNonUnit, n, self->root, n, columns,
                    1);
    else if (transpose == CblasNoTrans)
        dense_divide(dense_transposed(dense_of(columns, n, count, n)), upper_root(self));
    else
        cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, transpose, CblasNonUnit, n, count, 1,
                    self->root, n, columns, n);
}

/* Takes u out of a vector, and returns how much of it there was. */
static double project(const DualForm *self, double *vector) {
    const double along = cblas_ddot(self->n, self->unit, 1, vector, 1);
    cblas_daxpy(self->n, -along, self->unit, 1, vector, 1);
    return along;
}

static PriorScale prepare(void *context, const double *theta) {
    DualForm *self = context;
    const int n = self->n;
    double *k = self->root, trace = 0, signal = 0;
    self->covariance.fill(self->covariance.context, theta, k);
    for (int64_t j = 0; j < n; j++) {
        for (int64_t i = j; self->intercept == MARLIK_INTERCEPT_SHARED && i < n; i++)
            k[j * n + i] += 1;
        trace += k[j * (n + 1)];
        signal += self->c[j] * k[j * (n + 1)];
    }
    if (is_flat(self)) {
        cblas_dsymv(CblasColMajor, CblasLower, n, 1, k, n, self->c, 1, 0, self->work, 1);
        signal -= cblas_ddot(n, self->c, 1, self->work, 1) / self->sum_c;
    }
    self->signal = fmax(signal, 0) / (n - is_flat(self));
    return (PriorScale){self->signal, fmax(8 * DBL_EPSILON * trace * self->typical_c, 0x1p-900)};
}

/* Sets u and mean_weights, and returns what a flat intercept adds to D. */
static double solve_for_ones(DualForm *self) {
    const int n = self->n;
    for (int i = 0; i < n; i++)
        self->unit[i] = 1;
    solve(self, CblasNoTrans, self->unit, 1);
    self->ones_norm = cblas_dnrm2(n, self->unit, 1);
    for (int i = 0; i < n; i++) {
        self->unit[i] /= self->ones_norm;
        self->mean_weights[i] = self->unit[i] / self->ones_norm;
    }
    solve(self, CblasTrans, self->mean_weights, 1);
    return log(self->lambda * square(self->ones_norm) / self->sum_c);
}

static TunerValue value(void *context, double lambda) {
    DualForm *self = context;
    const int n = self->n;
    self->lambda = lambda;
    self->inverted = false;
    for (int64_t i = 0; i < n; i++)
        self->root[i * (n + 1)] += lambda / self->c[i];
    if (!dense_cholesky(upper_root(self)))
        return (TunerValue){NAN, NAN};
    double log_det = is_flat(self) ? solve_for_ones(self) : 0;
    for (int64_t i = 0; i < n; i++) {
        log_det += log(square(self->root[i * (n + 1)]) * self->c[i] / lambda);
        self->dual[i] = self->targets[i] - self->origin;
    }
    solve(self, CblasNoTrans, self->dual, 1);
    self->w0 = is_flat(self) ? self->origin + project(self, self->dual) / self->ones_norm : 0;
    const double misfit = lambda * cblas_ddot(n, self->dual, 1, self->dual, 1);
    solve(self, CblasTrans, self->dual, 1);
    for (int i = 0; self->intercept == MARLIK_INTERCEPT_SHARED && i < n; i++)
        self->w0 += self->dual[i];
    return (TunerValue){misfit, log_det};
}

static void invert(DualForm *self) {
    const int n = self->n;
    dense_invert(dense_upper(self->inverse, n, n), upper_root(self));
    dense_square_in_place(self->inverse, n, n, 1);
    if (is_flat(self))
        cblas_dsyr(CblasColMajor, CblasLower, n, -square(self->ones_norm), self->mean_weights, 1,
                   self->inverse, n);
    cblas_dcopy(n, self->inverse, n + 1, self->diagonal, 1);
    self->inverted = true;
}

/* Hutchinson's estimate: P is the mean of y y', for y = L^-T (I - u u') z and random signs z. From
 * k of those, the optimum loses 1 / 2k nats for each parameter. */
static void probe_inverse(DualForm *self, int count) {
    const int n = self->n;
    Random random = random_stream(0, RANDOM_PROBES, -1, 0);
    for (int64_t j = 0; j < count; j++) {
        random_signs(&random, n, self->probes + j * n);
        project(self, self->probes + j * n);
    }
    solve(self, CblasTrans, self->probes, count);
    dense_square(dense_lower(self->inverse, n, n), DENSE_SET, 1.0 / count,
                 dense_of(self->probes, n, count, n));
    cblas_dcopy(n, self->inverse, n + 1, self->diagonal, 1);
}

/* 0 if the inverse itself is cheaper. */
static int count_probes(int n_rows, int n_theta, double leeway) {
    const double needed = fmax(ceil((n_theta + 1) / (2 * leeway)), FEWEST_PROBES);
    return needed <= MIN(n_rows / ROWS_PER_PROBE, MOST_PROBES) ? (int)needed : 0;
}

/* The signal is linear in K, so the slope of ln(lambda + signal) is tr(W dK) for some W. Adding W
 * to P lets one pass find it with the slope of D, which is tr(P dK). */
static void add_noise_share(DualForm *self) {
    const int n = self->n;
    const double scale = 1 / ((n - is_flat(self)) * (self->lambda + self->signal));
    cblas_daxpy(n, scale, self->c, 1, self->inverse, n + 1);
    if (is_flat(self))
        cblas_dsyr(CblasColMajor, CblasLower, n, -scale / self->sum_c, self->c, 1, self->inverse,
                   n);
}

static marlik_status slopes(void *context, TunerSlopes *out) {
    DualForm *self = context;
    const int n = self->n, last = self->covariance.prior.size, size = last + 1;
    const double lambda = self->lambda;
    const int n_probes = count_probes(n, last, out->leeway);
    if (n_probes > 0)
        probe_inverse(self, n_probes);
    else
        invert(self);
    add_noise_share(self);
    self->covariance.differentiate(self->covariance.context, self->inverse, self->dual,
                                   out->penalty, self->products);
    /* Raising ln lambda scales K down, so its dK is -K; and K a = t - w0 - lambda a / c. */
    double *product = self->products + (int64_t)last * n, gamma = n - is_flat(self);
    for (int i = 0; i < n; i++) {
        const double noise = lambda / self->c[i];
        product[i] = noise * self->dual[i] - (self->targets[i] - (is_flat(self) ? self->w0 : 0));
        gamma -= noise * self->diagonal[i];
    }
    out->gamma = fmax(gamma, 0);
    out->penalty[last] = -out->gamma - self->signal / (lambda + self->signal);
    cblas_dgemv(CblasColMajor, CblasTrans, n, size, -lambda, self->products, n, self->dual, 1, 0,
                out->misfit, 1);
    solve(self, CblasNoTrans, self->products, size);
    for (int64_t j = 0; j < size; j++)
        project(self, self->products + j * n);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, size, n, lambda, self->products, n, 0,
                out->information, size);
    return MARLIK_OK;
}

TunerObjective dual_form_objective(DualForm *self, const CovarianceProvider *covariance,
                                   const RowTargets *rows, marlik_intercept intercept) {
    const int n = self->n = rows->count;
    const double *t = self->targets = rows->targets;
    self->covariance = *covariance;
    self->intercept = intercept;
    double sum_c = 0, sum_log_c = 0, sum_offsets = 0, sum_squares = 0, total = 0;
    for (int i = 0; i < n; i++) {
        const double c = self->c[i] = weight_of_row(rows, i);
        sum_c += c;
        sum_log_c += log(c);
        sum_offsets += c * (t[i] - t[0]);
        sum_squares += c * square(t[i]);
        self->unit[i] = self->mean_weights[i] = 0;
    }
    self->sum_c = sum_c;
    self->typical_c = exp(sum_log_c / n);
    self->origin = is_flat(self) ? t[0] + sum_offsets / sum_c : 0;
    for (int i = 0; i < n; i++)
        total += self->c[i] * square(t[i] - self->origin);
    const Totals totals = totals_of(intercept, n, sum_c, sum_log_c, sum_squares);
    return (TunerObjective){self, totals, total, prepare, value, slopes};
}

static void set_precisions(DualForm *self, double alpha, double beta) {
    self->alpha = alpha;
    self->beta = beta;
    if (!isinf(alpha))
        return;
    self->w0 = self->origin;
    for (int i = 0; i < self->n; i++) {
        self->dual[i] = 0;
        self->mean_weights[i] = is_flat(self) ? self->c[i] / self->sum_c : 0;
    }
}

marlik_status dual_form_tune(DualForm *self, const CovarianceProvider *covariance,
                             const RowTargets *rows, const marlik_prior *prior,
                             const ThetaStart *start, ThetaOptimum *tuned) {
    const TunerObjective objective = dual_form_objective(self, covariance, rows, prior->intercept);
    PASS(tuner_maximise(self->tuner, &objective, &covariance->prior, prior, start, tuned));
    set_precisions(self, tuned->evidence.alpha, tuned->evidence.beta);
    return MARLIK_OK;
}

/* More rows can leave a tuned lambda below rounding; it is then raised until B can be factored. */
marlik_status dual_form_fit(DualForm *self, const CovarianceProvider *covariance,
                            const RowTargets *rows, const marlik_prior *prior, const double *theta,
                            double *log_evidence) {
    const TunerObjective objective = dual_form_objective(self, covariance, rows, prior->intercept);
    TunerValue at = {objective.total, isinf(prior->alpha) ? 0 : NAN};
    double lambda = prior->alpha / prior->beta;
    for (int attempt = 0; !isfinite(at.log_det); attempt++) {
        if (attempt == MAX_FACTOR_ATTEMPTS)
            return MARLIK_NOT_FINITE;
        const PriorScale scale = prepare(self, theta);
        at = value(self, lambda);
        lambda = fmax(10 * lambda, scale.least_lambda);
    }
    set_precisions(self, prior->alpha, prior->beta);
    if (log_evidence)
        *log_evidence = tuner_log_likelihood(&objective.totals, at, prior->beta);
    return MARLIK_OK;
}

DualWeights dual_form_weights(const DualForm *self) {
    return (DualWeights){self->w0, self->dual};
}

/* Each column k becomes L^-1 k, or under a shared w0, L^-1 (k + 1). */
static void whiten(const DualForm *self, double *cross, int n_new) {
    for (int64_t i = 0; shared_variance(self) > 0 && i < (int64_t)self->n * n_new; i++)
        cross[i] += 1;
    solve(self, CblasNoTrans, cross, n_new);
}

void dual_form_predict(const DualForm *self, double *cross, int n_new, const double *own,
                       double *means, double *variances) {
    const int n = self->n;
    for (int64_t j = 0; j < n_new; j++)
        means[j] = self->w0 + cblas_ddot(n, cross + j * n, 1, self->dual, 1);
    if (!variances)
        return;
    if (isinf(self->alpha)) {
        for (int j = 0; j < n_new; j++)
            variances[j] = is_flat(self) / (self->beta * self->sum_c);
        return;
    }
    whiten(self, cross, n_new);
    for (int64_t j = 0; j < n_new; j++) {
        const double *k = cross + j * n;
        double left = own[j] + shared_variance(self) - cblas_ddot(n, k, 1, k, 1);
        if (is_flat(self))
            left += square(1 / self->ones_norm - cblas_ddot(n, self->unit, 1, k, 1));
        variances[j] = fmax(left, 0) / self->alpha;
    }
}

void dual_form_whiten_targets(const DualForm *self, double *targets, int count, double *offsets) {
    const int n = self->n;
    cblas_dgemv(CblasColMajor, CblasTrans, n, count, 1, targets, n, self->mean_weights, 1, 0,
                offsets, 1);
    if (isinf(self->alpha)) {
        memset(targets, 0, sizeof(double) * n * count);
        return;
    }
    solve(self, CblasNoTrans, targets, count);
    for (int64_t j = 0; j < count; j++)
        project(self, targets + j * n);
}

/* With k whitened, a flat intercept adds the product of what it leaves open at the two rows. */
void dual_form_covariance(const DualForm *self, double *cross, int n_new, double *covariance) {
    const int n = self->n;
    const int64_t size = (int64_t)n_new * n_new;
    if (isinf(self->alpha)) {
        for (int64_t i = 0; i < size; i++)
            covariance[i] = is_flat(self) / (self->beta * self->sum_c);
        return;
    }
    whiten(self, cross, n_new);
    cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, n_new, n_new, n, -1, cross, n, cross, n, 1,
                covariance, n_new);
    for (int64_t j = 0; is_flat(self) && j < n_new; j++)
        cross[j * n] = 1 / self->ones_norm - cblas_ddot(n, self->unit, 1, cross + j * n, 1);
    if (is_flat(self))
        cblas_dger(CblasColMajor, n_new, n_new, 1, cross, n, cross, n, covariance, n_new);
    for (int64_t i = 0; i < size; i++)
        covariance[i] = (covariance[i] + shared_variance(self)) / self->alpha;
}

void dual_form_kernel(const DualForm *self, double *cross, int n_new) {
    const int n = self->n;
    if (isinf(self->alpha)) {
        memset(cross, 0, sizeof(double) * n * n_new);
    } else {
        whiten(self, cross, n_new);
        for (int64_t j = 0; j < n_new; j++)
            project(self, cross + j * n);
        solve(self, CblasTrans, cross, n_new);
    }
    for (int64_t j = 0; j < n_new; j++)
        cblas_daxpy(n, 1, self->mean_weights, 1, cross + j * n, 1);
}

void dual_form_leave_one_out(DualForm *self, double *residuals, double *variances) {
    const bool constant = isinf(self->alpha);
    if (!constant && !self->inverted)
        invert(self);
    for (int i = 0; i < self->n; i++) {
        const double left = 1 - self->mean_weights[i];
        residuals[i] =
            constant ? (self->targets[i] - self->w0) / left : self->dual[i] / self->diagonal[i];
        if (variances)
            variances[i] = constant ? 1 / (self->beta * self->c[i] * left)
                                    : 1 / (self->alpha * self->diagonal[i]);
    }
}

double dual_form_seconds(int n_rows, int n_theta) {
    const double n = n_rows, size = n_theta + 1;
    const int n_probes = count_probes(n_rows, n_theta, USUAL_LEEWAY / 2);
    const double inverting = n_probes > 0 ? 2.0 * n_probes : 2 * n / 3;
    return n * (n * (n / 3 + inverting + size + 300) + size * size) / PEAK_RATE +
           tuner_step_seconds(n_theta);
}
