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
#include "base/status.h"
#include "infer/estimator/estimator.h"
#include "linalg/rates.h"
#include "linalg/trapezoid.h"

/* Most solutions take a few dozen steps, but at q in the thousands some gain only 1% in each. */
enum { MAX_STEPS = 5000, PATIENCE = 50, MAX_TRIALS = 200 };
#define MAX_POWER 1e9    /* a steeper curve is a right angle, as far as a double can tell */
#define FIRST_POWER 16.0 /* a higher power is approached in stages... */
#define POWER_RATIO 2.0  /* ...this far apart, */
#define STAGE_GAP 1e-2   /* each solved to this gap over its power, relative to w'g */
#define FINAL_GAP 1e-22  /* the gap goes as the square of the error */
#define HUGE_VALUE 1e150
#define MAX_SLOPE 1e250

typedef struct {
    Trapezoid r, augmented;
    bool is_dual;       /* q < 2 */
    double gain, power; /* the curve is g = gain w^power, or if dual w = (g / gain)^power */
    double radius;      /* the unit of w in that curve: 1, but see adjust_radius */
    double signal;      /* |b| */
    double negligible;  /* a penalty far below the rounding of the fit */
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
    return clamp(lq->gain * signed_power(w / lq->radius, lq->is_dual ? 1 / lq->power : lq->power),
                 -HUGE_VALUE, HUGE_VALUE);
}

static double w_on_curve(const Lq *lq, double g) {
    return clamp(lq->radius * signed_power(g / lq->gain, lq->is_dual ? lq->power : 1 / lq->power),
                 -HUGE_VALUE, HUGE_VALUE);
}

/* Returns a bound on the duality gap: the areas of the boxes that the chords cross. Just after the
 * power has risen, a weight on the steep side is still near its place, and a tangent keeps it so.
 */
static double draw_chords(Lq *lq, bool tangents) {
    const double exponent = lq->is_dual ? 1 / lq->power : lq->power;
    double gap = 0;
    for (int j = 0; j < lq->r.cols; j++) {
        const double w = lq->w[j], g = lq->g[j];
        const double other_g = g_on_curve(lq, w), other_w = w_on_curve(lq, g);
        const double rise = other_g - g, run = w - other_w;
        gap += fabs(rise * run);
        const bool distinct = fabs(rise) > 1e-13 * fabs(g) && fabs(run) > 1e-13 * fabs(w);

        /* Anchor the chord at its end nearer the origin, as the other can be vast. */
        const bool own_w = lq->is_dual ? fabs(w) < fabs(other_w) : fabs(other_g) < fabs(g);
        lq->anchor_w[j] = own_w ? w : other_w;
        lq->anchor_g[j] = own_w ? other_g : g;
        const bool steep = own_w == lq->is_dual;
        const double slope = distinct && !(tangents && steep)
                                 ? rise / run
                                 : exponent * lq->anchor_g[j] / lq->anchor_w[j];
        const double slope_at_origin = lq->is_dual ? INFINITY : 0;
        lq->slope[j] = clamp(isnan(slope) ? slope_at_origin : slope, 1 / MAX_SLOPE, MAX_SLOPE);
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
        sum += lq->is_dual ? (lq->next_g[j] - lq->g[j]) * (w_on_curve(lq, g) - w)
                           : (lq->next_w[j] - lq->w[j]) * (g_on_curve(lq, w) - g);
    }
    return sum;
}

static double step_length(const Lq *lq) {
    const double start = derivative(lq, 0);
    if (start >= 0 || derivative(lq, 1) <= -0.1 * start)
        return 1; /* start >= 0 can only be rounding, which no search would mend */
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

/* A high power of weights below 1 underflows, yet it alone chooses among solutions that fit equally
 * well. The choice is the same for any penalty too weak to affect the fit, so a smaller radius
 * raises it to the least that is safe. Returns the largest weight. */
static double adjust_radius(Lq *lq) {
    const double largest = fabs(lq->w[cblas_idamax(lq->r.cols, lq->w, 1)]);
    if (!lq->is_dual && largest > 0)
        lq->radius = fmin(1, largest * pow(lq->gain * largest / lq->negligible, 1 / lq->power));
    return largest;
}

/* A ridge solution whose largest weight is not on the steep side of the curve. */
static void start(Lq *lq) {
    double ridge = lq->gain;
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
        for (int j = 0; j < lq->r.cols; j++) {
            lq->anchor_w[j] = lq->anchor_g[j] = 0;
            lq->slope[j] = clamp(ridge, 1 / MAX_SLOPE, MAX_SLOPE);
        }
        solve_on_chords(lq);
        advance(lq, 1);
        const double largest = adjust_radius(lq), g = ridge * largest;
        if (largest == 0 ||
            (lq->is_dual ? g <= g_on_curve(lq, largest) : g >= g_on_curve(lq, largest)))
            return;
        ridge = lq->is_dual ? g_on_curve(lq, largest) / largest / 4 : 4 * g / w_on_curve(lq, g);
    }
}

/* Iterates until the gap is at most tolerance x w'g, where w'g is q times the penalty. If rounding
 * prevents that, a gap that is negligible beside |b|^2 will do. */
static bool iterate(Lq *lq, double tolerance) {
    for (int step = 0; step < MAX_STEPS; step++) {
        const double gap = draw_chords(lq, step == 0 && lq->power > FIRST_POWER),
                     penalty = cblas_ddot(lq->r.cols, lq->w, 1, lq->g, 1);
        if (gap <= tolerance * penalty + (lq->is_dual ? lq->negligible : 0) ||
            (step >= PATIENCE && gap <= FINAL_GAP * square(lq->signal)))
            return isfinite(gap);
        solve_on_chords(lq);
        advance(lq, step_length(lq));
    }
    return false;
}

/* Iterates at one power. If the weights outgrow the radius, its penalty is no longer negligible,
 * so the radius is raised and the iteration repeated. */
static bool solve_stage(Lq *lq, double tolerance) {
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
        const bool converged = iterate(lq, tolerance);
        if (!converged || lq->radius == 1 ||
            cblas_ddot(lq->r.cols, lq->w, 1, lq->g, 1) < 1e30 * lq->negligible)
            return converged;
        adjust_radius(lq);
    }
    return false;
}

static bool minimise(Lq *lq, double power) {
    lq->power = fmin(power, FIRST_POWER);
    start(lq);
    while (lq->power < power) {
        solve_stage(lq, STAGE_GAP / lq->power);
        lq->power = fmin(power, lq->power * POWER_RATIO);
        adjust_radius(lq);
    }
    return solve_stage(lq, FINAL_GAP + 1e4 * power * square(DBL_EPSILON));
}

static marlik_status solve_one(const Problem *problem, Scratch *scratch, Estimate *estimate) {
    const double lambda = exp(estimate->estimator->ln_lambda), q = estimate->estimator->q;
    /* Where the penalty is weak, rows of rounding noise would be fitted as if they were data. */
    System system;
    PASS(system_of(problem, scratch, &system));
    const int cols = system.cols;
    const Problem regular = {
        .rows = system.rows, .cols = cols, .a = system.a, .lda = system.ld, .b = system.b};
    const double signal = cblas_dnrm2(system.rows, system.b, 1);
    double **vectors = scratch->vectors + 2;
    Lq lq = {.r = trapezoid_of(&regular, scratch->spare),
             .augmented = {cols, cols, cols + 1, scratch->matrix},
             .is_dual = q < 2,
             .gain = clamp(lambda * q / 2, 1e-300, 1e300),
             .radius = 1,
             .signal = signal,
             .negligible = 1e-80 * square(signal),
             .w = vectors[0],
             .g = vectors[1],
             .next_w = vectors[2],
             .next_g = vectors[3],
             .anchor_w = vectors[4],
             .anchor_g = vectors[5],
             .slope = vectors[6],
             .spike = vectors[7]};
    const bool converged = minimise(&lq, fmin(lq.is_dual ? 1 / (q - 1) : q - 1, MAX_POWER));
    estimate->status = converged ? MARLIK_FIT_OK : MARLIK_FIT_NOT_CONVERGED;
    for (int j = 0; j < cols; j++) {
        /* A weight too small to affect the fit is known far better from its correlation. */
        const int column = system.column[j];
        const double from_g = w_on_curve(&lq, lq.g[j]);
        const bool tiny =
            lq.is_dual && system.sizes[column] * fabs(from_g - lq.w[j]) <= 1e-13 * signal;
        estimate->w[column] = tiny ? from_g : lq.w[j];
    }
    return MARLIK_OK;
}

static marlik_status solve(const Problem *problem, Scratch *scratch, Estimate *list, int count) {
    for (int k = 0; k < count; k++)
        PASS(solve_one(problem, scratch, &list[k]));
    return MARLIK_OK;
}

static double seconds(const marlik_estimator *estimator, double rows, double order, bool first) {
    (void)estimator, (void)first;
    return 1e-4 + 8 * reduction_seconds(rows, order);
}

const EstimatorType lq_estimator = {
    "lq",       READS_LAMBDA | READS_Q, .source = FROM_FACTOR, .solve = solve, .fills_square = true,
    .spare = 1, .seconds = seconds};
