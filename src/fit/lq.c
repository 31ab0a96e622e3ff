/* The minimum of (1/2) |b - A w|^2 + (lambda/2) sum |w|^q, for q > 1, is where the correlations
 * g = A'(b - A w) lie on the curve g = (lambda q / 2) sign(w) |w|^(q-1).
 *
 * An iterate (w, g) keeps the first equation. A step replaces each weight's curve by its chord
 * between the point with that w and the point with that g, and solves the resulting ridge problem.
 * Near the end this is Newton's method. Unlike a tangent, the chord is never flat or vertical, and
 * does not creep down a high power. The step is a descent direction both for the objective, which
 * is smooth for q >= 2, and for its dual, which is smooth for q <= 2; a line search on the smooth
 * one makes it converge. The duality gap says when it has. */
#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "fit/solvers.h"
#include "fit/trapezoid.h"

enum { MAX_STEPS = 500, MAX_TRIALS = 200 };
#define MAX_POWER 1e9    /* a steeper curve is a right angle, as far as a double can tell */
#define FIRST_POWER 16.0 /* a higher power is approached in stages... */
#define POWER_RATIO 8.0  /* ...this far apart, */
#define STAGE_GAP 1e-2   /* each solved to this gap over its power, relative to w'g */
#define FINAL_GAP 1e-22  /* the gap goes as the square of the error */
#define HUGE_VALUE 1e150

typedef struct {
    Trapezoid r, augmented;
    bool dual;          /* q < 2 */
    double gain, power; /* the curve is g = gain w^power, or if dual w = (g / gain)^power */
    double *w, *g, *next_w, *next_g;
    double *anchor_w, *anchor_g, *slope; /* the chords */
    double *spike;
} Lq;

static double signed_power(double value, double power) {
    return copysign(pow(fabs(value), power), value);
}

static double clamp(double value, double least, double most) {
    return fmax(least, fmin(value, most));
}

static double g_on_curve(const Lq *lq, double w) {
    return clamp(lq->gain * signed_power(w, lq->dual ? 1 / lq->power : lq->power), -HUGE_VALUE,
                 HUGE_VALUE);
}

static double w_on_curve(const Lq *lq, double g) {
    return clamp(signed_power(g / lq->gain, lq->dual ? lq->power : 1 / lq->power), -HUGE_VALUE,
                 HUGE_VALUE);
}

/* Returns a bound on the duality gap: the areas of the boxes that the chords cross. */
static double draw_chords(Lq *lq) {
    const double exponent = lq->dual ? 1 / lq->power : lq->power;
    double gap = 0;
    for (int j = 0; j < lq->r.cols; j++) {
        const double w = lq->w[j], g = lq->g[j];
        const double other_g = g_on_curve(lq, w), other_w = w_on_curve(lq, g);
        const double rise = other_g - g, run = w - other_w;
        gap += fabs(rise * run);
        const bool distinct = fabs(rise) > 1e-13 * fabs(g) && fabs(run) > 1e-13 * fabs(w);
        const double slope = distinct ? rise / run : exponent * g / w;
        lq->slope[j] = slope >= 0 ? clamp(slope, 1e-250, 1e250) : 1;
        /* The end nearer the origin, as the other can be vast. */
        const bool own_w = lq->dual ? fabs(w) < fabs(other_w) : fabs(other_g) < fabs(g);
        lq->anchor_w[j] = own_w ? w : other_w;
        lq->anchor_g[j] = own_w ? other_g : g;
    }
    return gap;
}

/* Where the chords meet g = A'(b - A w), as a least-squares problem in w - anchor_w. Rotations,
 * unlike reflections, stay accurate when the slopes differ by hundreds of orders. */
static void solve_on_chords(Lq *lq) {
    const int cols = lq->r.cols;
    for (int i = 0; i < cols; i++) {
        double *row = trapezoid_row(&lq->augmented, i);
        if (i < lq->r.rows) {
            memcpy(row + i, trapezoid_row(&lq->r, i) + i, (size_t)(cols + 1 - i) * sizeof(double));
            row[cols] -= cblas_ddot(cols - i, row + i, 1, lq->anchor_w + i, 1);
        } else {
            memset(row + i, 0, (size_t)(cols + 1 - i) * sizeof(double));
        }
    }
    memset(lq->spike, 0, (size_t)cols * sizeof(double));
    for (int j = 0; j < cols; j++) {
        lq->spike[j] = sqrt(lq->slope[j]);
        lq->spike[cols] = -lq->anchor_g[j] / lq->spike[j];
        for (int i = j; i < cols; i++)
            rotate_rows(trapezoid_row(&lq->augmented, i) + i, lq->spike + i, cols + 1 - i);
    }
    double *change = lq->next_w;
    for (int j = 0; j < cols; j++)
        change[j] = trapezoid_row(&lq->augmented, j)[cols];
    trapezoid_solve(&lq->augmented, cols, false, change);
    for (int j = 0; j < cols; j++) {
        lq->next_g[j] = lq->anchor_g[j] + lq->slope[j] * change[j];
        lq->next_w[j] = lq->anchor_w[j] + change[j];
    }
}

static double between(double from, double to, double share) {
    return share == 1 ? to : from + share * (to - from);
}

/* The derivative of the smooth objective along the step. */
static double derivative(const Lq *lq, double share) {
    double sum = 0;
    for (int j = 0; j < lq->r.cols; j++) {
        const double w = between(lq->w[j], lq->next_w[j], share);
        const double g = between(lq->g[j], lq->next_g[j], share);
        sum += lq->dual ? (lq->next_g[j] - lq->g[j]) * (w_on_curve(lq, g) - w)
                        : (lq->next_w[j] - lq->w[j]) * (g_on_curve(lq, w) - g);
    }
    return sum;
}

static double step_length(const Lq *lq) {
    const double start = derivative(lq, 0);
    if (start >= 0 || derivative(lq, 1) <= -0.1 * start)
        return 1; /* in the first case the search would see only rounding */
    double low = 0, high = 1;
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
        const double share = (low + high) / 2, value = derivative(lq, share);
        if (!(value <= 0))
            high = share;
        else if (value < 0.5 * start && high - share > 0.1 * share)
            low = share;
        else
            return share;
    }
    return low;
}

static void advance(Lq *lq, double share) {
    for (int j = 0; j < lq->r.cols; j++) {
        lq->w[j] = between(lq->w[j], lq->next_w[j], share);
        lq->g[j] = between(lq->g[j], lq->next_g[j], share);
    }
}

/* A ridge solution whose largest weight is not on the steep side of the curve. */
static void start(Lq *lq, double ridge) {
    const int cols = lq->r.cols;
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
        for (int j = 0; j < cols; j++) {
            lq->anchor_w[j] = lq->anchor_g[j] = 0;
            lq->slope[j] = clamp(ridge, 1e-250, 1e250);
        }
        solve_on_chords(lq);
        advance(lq, 1);
        const double largest = fabs(lq->w[cblas_idamax(cols, lq->w, 1)]);
        if (largest == 0)
            return;
        if (lq->dual ? ridge * largest <= g_on_curve(lq, largest)
                     : largest <= w_on_curve(lq, ridge * largest))
            return;
        ridge = lq->dual ? g_on_curve(lq, largest) / largest / 4
                         : 4 * ridge * largest / w_on_curve(lq, ridge * largest);
    }
}

/* Returns the gap that it reached. */
static double iterate(Lq *lq, double tolerance, bool *converged) {
    for (int step = 0;; step++) {
        const double gap = draw_chords(lq);
        *converged = gap <= tolerance * cblas_ddot(lq->r.cols, lq->w, 1, lq->g, 1);
        if (*converged || step == MAX_STEPS || !isfinite(gap))
            return gap;
        solve_on_chords(lq);
        advance(lq, step_length(lq));
    }
}

marlik_fit_status lq_solve(const Problem *problem, double lambda, double q, Scratch *scratch,
                           double *w) {
    const int cols = problem->cols;
    double **vectors = scratch->vectors;
    const double power = fmin(q < 2 ? 1 / (q - 1) : q - 1, MAX_POWER);
    Lq lq = {.r = trapezoid_of(problem, scratch->matrix),
             .augmented = {cols, cols, cols + 1, scratch->spare},
             .dual = q < 2,
             .gain = clamp(lambda * q / 2, 1e-300, 1e300),
             .power = fmin(power, FIRST_POWER),
             .w = w,
             .g = vectors[0],
             .next_w = vectors[1],
             .next_g = vectors[2],
             .anchor_w = vectors[3],
             .anchor_g = vectors[4],
             .slope = vectors[5],
             .spike = vectors[6]};
    double *sizes = vectors[7];
    column_sizes(problem, sizes);
    const double signal = cblas_dnrm2(problem->rows, problem->b, 1);

    start(&lq, lq.gain);
    bool converged = false;
    while (lq.power < power) {
        iterate(&lq, STAGE_GAP / lq.power, &converged);
        lq.power = fmin(power, lq.power * POWER_RATIO);
    }
    const double gap = iterate(&lq, FINAL_GAP + 1e4 * power * square(DBL_EPSILON), &converged);

    /* A weight too small to affect the fit is known far better from its correlation. */
    for (int j = 0; j < cols && lq.dual; j++) {
        const double from_g = w_on_curve(&lq, lq.g[j]);
        if (sizes[j] * fabs(from_g - w[j]) <= 1e-13 * signal)
            w[j] = from_g;
    }
    return converged || gap <= FINAL_GAP * square(signal) ? MARLIK_FIT_OK
                                                          : MARLIK_FIT_NOT_CONVERGED;
}
