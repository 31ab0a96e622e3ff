/* With eta = G [b_0 b] and q_i = (e_i / s_i)^2 exp(-eta_i), a candidate (nu, tau) scores
 *
 *     max over b of [ sum_i ln Student(q_i) - eta_i / 2 - b'b / 2 tau^2 ] - ln|tau^2 H| / 2
 *
 * H is the expected information, G'G nu / (2 nu + 6) + I / tau^2. It does not depend on b, so one
 * Gram matrix serves every candidate, and also preconditions the conjugate gradients that find b.
 * A step then costs O(N D), and the objective is concave. */
#include "predict/calibration.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "basis/scale.h"

#define CHARGE 3.0         /* nats for each departure from the plain predictive */
#define LEAST_SQUARE 1e-12 /* of e / s: exact zeros would make the likelihood unbounded */
#define MOST_SQUARE 1e30

enum { CENTRES = CALIBRATION_CENTRES, MAX_ORDER = 1 + CALIBRATION_MAX_INPUTS * CENTRES };

struct CalibrationWork {
    int n_rows, order; /* of G, whose first column is the constant */
    double worth;      /* of a row, as a factor on its log likelihood */
    int *usable;       /* [n_rows] their places among the caller's rows */
    double *g, *gram, *root;
    double *squares;                          /* (e / s)^2 */
    double *eta, *change, *slope, *curvature; /* [n_rows] */
    double *strength;                         /* [input] of its effect on the spread */
};

typedef struct {
    double nu, tau;
    bool has_offset;
    double score;
    double b[MAX_ORDER];
} Candidate;

static int max_order(int n_inputs) {
    return 1 + MIN(n_inputs, CALIBRATION_MAX_INPUTS) * CENTRES;
}

CalibrationWork *calibration_work_new(Pool *pool, int n_rows, int n_inputs) {
    const int64_t order = max_order(n_inputs);
    const CalibrationWork parts = {
        .usable = POOL_NEW(pool, int, n_rows),
        .g = POOL_NEW(pool, double, n_rows *order),
        .gram = POOL_NEW(pool, double, order *order),
        .root = POOL_NEW(pool, double, order *order),
        .squares = POOL_NEW(pool, double, n_rows),
        .eta = POOL_NEW(pool, double, n_rows),
        .change = POOL_NEW(pool, double, n_rows),
        .slope = POOL_NEW(pool, double, n_rows),
        .curvature = POOL_NEW(pool, double, n_rows),
        .strength = POOL_NEW(pool, double, n_inputs),
    };
    CalibrationWork *work = POOL_NEW(pool, CalibrationWork, 1);
    if (work)
        *work = parts;
    return work;
}

double calibration_seconds(int n_rows, int n_inputs) {
    return n_rows * (3e-6 + 5e-8 * max_order(n_inputs) + 5e-9 * n_inputs);
}

/* ---- The features ---- */

/* In [0, 1], also for a value that has no logarithm and for a constant input. */
static double position(const marlik_scale *scale, double x) {
    const double u = scale_position(scale, x);
    return u > 0 ? MIN(u, 1) : 0;
}

static double gaussian(double u, int centre) {
    return exp(-square(u * (CENTRES - 1) - centre) / 2);
}

/* Chi-squared for the means of sqrt|e / s| in six bins of an input. The root tames heavy tails. */
static double strength_of(const CalibrationWork *work, const HeldOutRows *rows, int input) {
    double counts[CENTRES] = {0}, sums[CENTRES] = {0}, total = 0, squares = 0, between = 0;
    for (int i = 0; i < work->n_rows; i++) {
        const double u =
            position(&rows->scales[input], rows->x[input * rows->ldx + work->usable[i]]);
        const int bin = MIN((int)(u * CENTRES), CENTRES - 1);
        const double size = sqrt(sqrt(work->squares[i]));
        counts[bin]++;
        sums[bin] += size;
        total += size;
        squares += square(size);
    }
    const double mean = total / work->n_rows, variance = squares / work->n_rows - square(mean);
    for (int bin = 0; bin < CENTRES; bin++)
        between += counts[bin] > 0 ? square(sums[bin] - counts[bin] * mean) / counts[bin] : 0;
    return variance > 0 ? between / variance : 0;
}

/* Returns the nats that the choice costs. */
static double choose_inputs(CalibrationWork *work, const HeldOutRows *rows, Calibration *result) {
    const bool takes_all = rows->n_inputs <= CALIBRATION_MAX_INPUTS;
    const double charge = takes_all ? 0 : log(rows->n_inputs);
    for (int input = 0; input < rows->n_inputs; input++)
        work->strength[input] = takes_all ? INFINITY : strength_of(work, rows, input);
    if (rows->group_input)
        work->strength[*rows->group_input] = 0;
    while (result->n_inputs < MIN(rows->n_inputs, CALIBRATION_MAX_INPUTS)) {
        int strongest = 0;
        for (int input = 1; input < rows->n_inputs; input++)
            strongest = work->strength[input] > work->strength[strongest] ? input : strongest;
        if (work->strength[strongest] / 2 < charge + CENTRES)
            break;
        work->strength[strongest] = 0;
        result->inputs[result->n_inputs].column = strongest;
        result->inputs[result->n_inputs++].scale = rows->scales[strongest];
    }
    return charge * result->n_inputs;
}

static void fill_features(CalibrationWork *work, const HeldOutRows *rows,
                          const Calibration *result) {
    const int64_t n = work->n_rows;
    work->order = max_order(result->n_inputs);
    for (int i = 0; i < n; i++)
        work->g[i] = 1;
    for (int k = 0; k < result->n_inputs; k++) {
        const double *x = rows->x + result->inputs[k].column * rows->ldx;
        for (int i = 0; i < n; i++) {
            const double u = position(&result->inputs[k].scale, x[work->usable[i]]);
            for (int centre = 0; centre < CENTRES; centre++)
                work->g[(1 + k * CENTRES + centre) * n + i] = gaussian(u, centre);
        }
    }
    cblas_dsyrk(CblasColMajor, CblasUpper, CblasTrans, work->order, work->n_rows, 1, work->g,
                work->n_rows, 0, work->gram, work->order);
}

/* ---- One candidate ---- */

/* The entries of b that it fits. The others are 0. */
static Span free_entries(const CalibrationWork *work, const Candidate *candidate) {
    const int first = !candidate->has_offset, end = candidate->tau > 0 ? work->order : 1;
    return (Span){first, end - first};
}

static double prior_precision(const Candidate *candidate, int64_t entry) {
    return entry == 0 ? 0 : 1 / square(candidate->tau);
}

/* At eta + step * change, less constants that all candidates share. Also sets each row's first
 * derivative in eta, and minus its second. */
static double log_likelihood(CalibrationWork *work, double nu, double step) {
    const double inverse = 1 / nu;
    int sign = 0;
    double sum = isinf(nu) ? 0
                           : work->n_rows * (lgamma_r((nu + 1) / 2, &sign) -
                                             lgamma_r(nu / 2, &sign) - log(nu / 2) / 2);
    for (int i = 0; i < work->n_rows; i++) {
        const double eta = work->eta[i] + step * work->change[i];
        const double q = work->squares[i] * exp(-eta), damping = 1 / (1 + q * inverse);
        sum -= (eta + (isinf(nu) ? q : (nu + 1) * log1p(q * inverse))) / 2;
        work->slope[i] = work->worth * ((1 + inverse) * q * damping - 1) / 2;
        work->curvature[i] = work->worth * (1 + inverse) * q * square(damping) / 2;
    }
    return work->worth * sum;
}

/* The root of H, and ln|tau^2 H| / 2 with b_0 eliminated. */
static marlik_status factor_information(CalibrationWork *work, const Candidate *candidate,
                                        double *occam) {
    const Span fitted = free_entries(work, candidate);
    const int n = (int)fitted.count;
    const double *gram = work->gram + fitted.first * (work->order + 1);
    for (int j = 0; j < n; j++) {
        for (int i = 0; i <= j; i++)
            work->root[j * n + i] =
                work->worth * gram[j * work->order + i] / (2 + 6 / candidate->nu);
        work->root[j * n + j] += prior_precision(candidate, fitted.first + j);
    }
    PASS_LAPACK(LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', n, work->root, MAX(n, 1)));
    *occam = 0;
    for (int j = candidate->has_offset; j < n; j++)
        *occam += log(candidate->tau * work->root[j * n + j]);
    return MARLIK_OK;
}

/* product = G values, where `values` holds the free entries. */
static void multiply(const CalibrationWork *work, Span fitted, const double *values,
                     double *product) {
    memset(product, 0, sizeof *product * (size_t)work->n_rows);
    cblas_dgemv(CblasColMajor, CblasNoTrans, work->n_rows, (int)fitted.count, 1,
                work->g + fitted.first * work->n_rows, work->n_rows, values, 1, 1, product, 1);
}

/* Newton's step along `direction`, halved until the score rises. False if none does. */
static bool climb(CalibrationWork *work, Candidate *candidate, const double *direction,
                  double slope) {
    enum { MAX_HALVINGS = 20, MAX_CHANGE = 4 };
    const Span fitted = free_entries(work, candidate);
    double *b = candidate->b + fitted.first, curvature = 0, largest = 0;
    multiply(work, fitted, direction, work->change);
    for (int i = 0; i < work->n_rows; i++) {
        curvature += work->curvature[i] * square(work->change[i]);
        largest = MAX(largest, fabs(work->change[i]));
    }
    for (int j = 0; j < fitted.count; j++)
        curvature += prior_precision(candidate, fitted.first + j) * square(direction[j]);
    const double whole = fmin(slope / curvature, MAX_CHANGE / largest);
    for (int halvings = 0; halvings < MAX_HALVINGS; halvings++) {
        const double step = ldexp(whole, -halvings);
        double score = log_likelihood(work, candidate->nu, step);
        for (int j = 0; j < fitted.count; j++)
            score -= prior_precision(candidate, fitted.first + j) *
                     square(b[j] + step * direction[j]) / 2;
        if (score > candidate->score) {
            candidate->score = score;
            cblas_daxpy((int)fitted.count, step, direction, 1, b, 1);
            cblas_daxpy(work->n_rows, step, work->change, 1, work->eta, 1);
            return true;
        }
    }
    return false;
}

/* Polak and Ribiere's conjugate gradients, from the candidate's b. */
static void maximise(CalibrationWork *work, Candidate *candidate) {
    enum { MAX_STEPS = 100 };
    const Span fitted = free_entries(work, candidate);
    const int n = (int)fitted.count;
    const double *b = candidate->b + fitted.first;
    double gradient[MAX_ORDER], scaled[MAX_ORDER] = {0}, direction[MAX_ORDER] = {0};
    double last_norm = INFINITY;
    for (int step = 0; n > 0 && step < MAX_STEPS; step++) {
        for (int j = 0; j < n; j++)
            gradient[j] = -prior_precision(candidate, fitted.first + j) * b[j];
        cblas_dgemv(CblasColMajor, CblasTrans, work->n_rows, n, 1,
                    work->g + fitted.first * work->n_rows, work->n_rows, work->slope, 1, 1,
                    gradient, 1);
        const double overlap = cblas_ddot(n, gradient, 1, scaled, 1);
        cblas_dcopy(n, gradient, 1, scaled, 1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasTrans, CblasNonUnit, n, work->root, n, scaled,
                    1);
        cblas_dtrsv(CblasColMajor, CblasUpper, CblasNoTrans, CblasNonUnit, n, work->root, n, scaled,
                    1);
        const double norm = cblas_ddot(n, gradient, 1, scaled, 1); /* twice the nats left to gain */
        const double keep =
            cblas_ddot(n, gradient, 1, direction, 1) * (norm - overlap) / last_norm > -norm
                ? fmax((norm - overlap) / last_norm, 0)
                : 0;
        for (int j = 0; j < n; j++)
            direction[j] = scaled[j] + keep * direction[j];
        if (norm < 2e-3 ||
            !climb(work, candidate, direction, cblas_ddot(n, gradient, 1, direction, 1)))
            return;
        last_norm = norm;
    }
}

static marlik_status score_candidate(CalibrationWork *work, Candidate *candidate) {
    const Span fitted = free_entries(work, candidate);
    double occam = 0;
    PASS(factor_information(work, candidate, &occam));
    multiply(work, fitted, candidate->b + fitted.first, work->eta);
    candidate->score = log_likelihood(work, candidate->nu, 0);
    for (int64_t j = fitted.first; j < fitted.first + fitted.count; j++)
        candidate->score -= prior_precision(candidate, j) * square(candidate->b[j]) / 2;
    maximise(work, candidate);
    candidate->score -= occam;
    return MARLIK_OK;
}

/* ---- The choice ---- */

/* Raises tau from 0, each fit starting from the last, until the score has clearly fallen. */
static marlik_status search_tau(CalibrationWork *work, double nu, double charge,
                                double inputs_charge, Candidate *best) {
    static const double taus[] = {0, 0.125, 0.25, 0.5, 1, 2, 4};
    Candidate full = {.nu = nu, .has_offset = true};
    double highest = -INFINITY;
    for (size_t t = 0; t < (work->order > 1 ? COUNT_OF(taus) : 1); t++) {
        full.tau = taus[t];
        PASS(score_candidate(work, &full));
        if (full.score < highest - CHARGE)
            break;
        highest = MAX(highest, full.score);
        const double cost = charge + (t > 0 ? CHARGE + inputs_charge : 0);
        if (!(full.score - cost > best->score)) /* nor can it win with b_0 = 0 */
            continue;
        Candidate variants[] = {full, full};
        variants[0].has_offset = false;
        variants[0].b[0] = 0;
        PASS(score_candidate(work, &variants[0]));
        for (int v = 0; v < 2; v++) {
            variants[v].score -= cost + CHARGE * v;
            if (variants[v].score > best->score)
                *best = variants[v];
        }
    }
    return MARLIK_OK;
}

static void describe(CalibrationWork *work, const Candidate *best, Calibration *result) {
    double mean = best->b[0];
    for (int k = 0; k < result->n_inputs; k++) {
        const Span entries = {1 + k * CENTRES, CENTRES};
        memcpy(result->inputs[k].weights, best->b + entries.first, sizeof(double) * CENTRES);
        multiply(work, entries, best->b + entries.first, work->eta);
        double least = INFINITY, greatest = -INFINITY;
        for (int i = 0; i < work->n_rows; i++) {
            least = MIN(least, work->eta[i]);
            greatest = MAX(greatest, work->eta[i]);
            mean += work->eta[i] / work->n_rows;
        }
        result->inputs[k].ratio = exp((greatest - least) / 2);
    }
    result->typical_scale = exp(mean / 2);
    calibration_find_leader(result);
}

void calibration_find_leader(Calibration *calibration) {
    for (int k = 0; k < calibration->n_inputs; k++)
        if (calibration->inputs[k].ratio > calibration->held_out.spread_ratio) {
            calibration->held_out.spread_ratio = calibration->inputs[k].ratio;
            calibration->held_out.spread_input = calibration->inputs[k].column;
        }
}

static void take_rows(CalibrationWork *work, const HeldOutRows *rows) {
    work->n_rows = 0;
    work->worth = 1 - rows->redundancy;
    for (int i = 0; i < rows->n_rows; i++) {
        if (!isfinite(rows->residuals[i]) || !isfinite(rows->variances[i]) ||
            rows->variances[i] <= 0)
            continue;
        const double value = square(rows->residuals[i] / sqrt(rows->variances[i]));
        work->usable[work->n_rows] = i;
        work->squares[work->n_rows++] = fmin(fmax(value, LEAST_SQUARE), MOST_SQUARE);
    }
}

marlik_status calibration_fit(CalibrationWork *work, const HeldOutRows *rows, Calibration *result) {
    static const double nus[] = {3, 4, 6, 10, 20};
    enum { MIN_ROWS = 5, AS_GOOD_AS_INFINITE = 1000000 };
    *result = (Calibration){0};
    take_rows(work, rows);
    if (work->n_rows < MIN_ROWS)
        return MARLIK_OK;
    Calibration found = {.adopted = true};
    const double inputs_charge = choose_inputs(work, rows, &found);
    fill_features(work, rows, &found);

    const double own =
        rows->degrees_of_freedom < AS_GOOD_AS_INFINITE ? rows->degrees_of_freedom : INFINITY;
    Candidate best = {.nu = own};
    PASS(score_candidate(work, &best));
    const double plain = best.score;
    PASS(search_tau(work, own, 0, inputs_charge, &best));
    for (size_t i = 0; i < COUNT_OF(nus) && nus[i] < own; i++)
        PASS(search_tau(work, nus[i], CHARGE, inputs_charge, &best));
    if (!(best.score > plain))
        return MARLIK_OK;

    found.gain = best.score - plain;
    found.nu = best.nu < own ? best.nu : INFINITY;
    found.tau = best.tau;
    found.offset = best.b[0];
    found.n_inputs = best.tau > 0 ? found.n_inputs : 0;
    describe(work, &best, &found);
    *result = found;
    return MARLIK_OK;
}

/* ---- New rows ---- */

double calibration_scale(const Calibration *calibration, const double *x, int64_t ldx) {
    double eta = calibration->offset;
    for (int k = 0; k < calibration->n_inputs; k++) {
        const double u =
            position(&calibration->inputs[k].scale, x[calibration->inputs[k].column * ldx]);
        for (int centre = 0; centre < CENTRES; centre++)
            eta += calibration->inputs[k].weights[centre] * gaussian(u, centre);
    }
    return exp(eta / 2);
}

double calibration_degrees(const Calibration *calibration, double degrees_of_freedom) {
    return calibration->adopted ? fmin(calibration->nu, degrees_of_freedom) : degrees_of_freedom;
}

double calibration_tail_factor(const Calibration *calibration) {
    return calibration->adopted ? 1 / sqrt(1 - 2 / calibration->nu) : 1;
}
