/* With A and B two independent rows, and A_i the row A with input i from B (Saltelli et al. 2010):
 *
 *     main = E[(f(B) - mean) (f(A_i) - f(A))] / V        total = E[(f(A_i) - f(A))^2] / 2 V
 *
 * An interval adds three variances: among posterior draws, among the rounds of this quadrature, and
 * from knowing the inputs' spread only through the sample. */
#include <float.h>
#include <string.h>

#include "base/status.h"
#include "predict/effects/effects.h"
#include "predict/effects/lattice.h"

enum { MAIN, TOTAL, KINDS };
enum { BINS = 16 };

/* One function at A, at B and at each A_i, over some points. */
typedef struct {
    const double *values;
    int64_t stride; /* between those rows */
    int n_points;
} Evaluations;

typedef struct {
    double mean, variance;
} MeanAndVariance;

typedef struct {
    Surface *surface;
    const ChosenInputs *chosen;
    uint64_t seed;
    double *b;     /* a block of the rows B */
    uint8_t *bins; /* [2 count][every point] which BINS-quantile of its input A and B have */
    double *means; /* [count + 2][every point] */
    double *draws; /* [count + 2][SURFACE_FUNCTIONS][NEW_ROWS] */
    double *terms; /* [every point] */
    int n_points;  /* in all rounds */
} Quadrature;

typedef struct {
    int n_points, round;
    int z[2 * MAX_EFFECTS];
} Round;

static double quantile(const Surface *surface, int input, double level) {
    const int n = surface->sample.n_rows;
    return sorted_input(&surface->sample, input)[MIN((int)(level * n), n - 1)];
}

/* A into the surface's block, and B. Inputs that were not chosen are drawn at random. */
static void fill_rows(Quadrature *self, const Round *round, Span points) {
    Surface *surface = self->surface;
    const int n_inputs = surface->sample.n_inputs, count = self->chosen->count;
    double *const blocks[] = {surface->x, self->b};
    Random shifts = random_stream(self->seed, RANDOM_EVALUATION, round->round, 0);
    Random random = random_stream(self->seed, RANDOM_EVALUATION, round->round, 1 + points.first);
    for (int input = 0; count < n_inputs && input < n_inputs; input++)
        for (int i = 0; i < 2 * points.count; i++)
            blocks[i % 2][input * NEW_ROWS + i / 2] =
                quantile(surface, input, random_uniform(&random));
    for (int64_t d = 0; d < 2 * count; d++) {
        const int input = self->chosen->inputs[d / 2];
        const double shift = random_uniform(&shifts);
        for (int i = 0; i < points.count; i++) {
            const int point = (int)points.first + i;
            const double u = lattice_coordinate(round->n_points, round->z[d], shift, point);
            blocks[d % 2][input * NEW_ROWS + i] = quantile(surface, input, u);
            if (round->n_points == SHARE_POINTS)
                self->bins[d * self->n_points + round->round * SHARE_POINTS + point] =
                    (uint8_t)MIN(u * BINS, BINS - 1);
        }
    }
}

/* Writes A, B and each A_i `stride` apart. The surface's block ends as B. */
static void evaluate(Quadrature *self, int n_rows, int n_functions, double *values,
                     int64_t stride) {
    Surface *surface = self->surface;
    const size_t size = sizeof(double) * n_rows;
    surface_evaluate(surface, n_rows, n_functions, values);
    for (int k = 0; k < self->chosen->count; k++) {
        const int64_t at = (int64_t)self->chosen->inputs[k] * NEW_ROWS;
        double kept[NEW_ROWS];
        memcpy(kept, surface->x + at, size);
        memcpy(surface->x + at, self->b + at, size);
        surface_evaluate(surface, n_rows, n_functions, values + (k + 2) * stride);
        memcpy(surface->x + at, kept, size);
    }
    memcpy(surface->x, self->b, sizeof(double) * NEW_ROWS * surface->sample.n_inputs);
    surface_evaluate(surface, n_rows, n_functions, values + stride);
}

static MeanAndVariance moments_of(const double *values, int count) {
    MeanAndVariance moments = {0};
    for (int i = 0; i < count; i++)
        moments.mean += (values[i] - values[0]) / count;
    moments.mean += values[0];
    for (int i = 0; i < count; i++)
        moments.variance += square(values[i] - moments.mean) / count;
    return moments;
}

/* Unless NULL, terms [n_points] gets each point's influence on the share. */
static double share_of(Evaluations f, int k, int kind, double *terms) {
    const double *a = f.values, *b = a + f.stride, *mixed = a + (k + 2) * f.stride;
    const MeanAndVariance of_a = moments_of(a, f.n_points), of_b = moments_of(b, f.n_points);
    const double mean = (of_a.mean + of_b.mean) / 2, variance = (of_a.variance + of_b.variance) / 2;
    if (!(variance > square(64 * DBL_EPSILON * mean)))
        return NAN;
    double share = 0;
    for (int i = 0; i < f.n_points; i++) {
        const double change = mixed[i] - a[i];
        const double term = change * (kind == MAIN ? b[i] - mean : change / 2) / variance;
        share += term / f.n_points;
        if (terms)
            terms[i] = term;
    }
    for (int i = 0; terms && i < f.n_points; i++)
        terms[i] -= share * (square(a[i] - mean) + square(b[i] - mean)) / (2 * variance);
    return share;
}

/* A Latin hypercube or a grid covers an input's range far too evenly to be a random sample. */
static bool is_designed(const Surface *surface, int input) {
    const int n = surface->sample.n_rows;
    const double *sorted = sorted_input(&surface->sample, input);
    double counts[BINS] = {0}, chi2 = 0;
    for (int i = 0; i < n && sorted[n - 1] > sorted[0]; i++)
        counts[MIN((int)((sorted[i] - sorted[0]) / (sorted[n - 1] - sorted[0]) * BINS),
                   BINS - 1)]++;
    for (int bin = 0; bin < BINS; bin++)
        chi2 += square(counts[bin] - (double)n / BINS) * BINS / n;
    return chi2 < 0.2 * (BINS - 1);
}

/* A sampled value's influence is the mean of the terms of the points that take it, as A or as B. */
static double sampling_variance(const Quadrature *self, const bool *designed) {
    double sum = 0;
    for (int64_t k = 0; k < self->chosen->count; k++) {
        double influence[BINS] = {0};
        const uint8_t *a = self->bins + 2 * k * self->n_points, *b = a + self->n_points;
        for (int i = 0; !designed[k] && i < self->n_points; i++) {
            influence[a[i]] += self->terms[i];
            influence[b[i]] += self->terms[i];
        }
        sum += moments_of(influence, BINS).variance * square((double)BINS / self->n_points);
    }
    return sum / self->surface->sample.n_rows;
}

static Estimate95 estimate(const Quadrature *self, int k, int kind, const bool *designed) {
    const int n_rounds = self->n_points / SHARE_POINTS;
    const double share =
        share_of((Evaluations){self->means, self->n_points, self->n_points}, k, kind, self->terms);
    if (isnan(share))
        return (Estimate95){NAN, NAN, NAN};
    double shares[SURFACE_FUNCTIONS] = {0};
    for (int round = 0; round < n_rounds; round++)
        shares[round] = share_of(
            (Evaluations){self->means + round * SHARE_POINTS, self->n_points, SHARE_POINTS}, k,
            kind, NULL);
    const double among_rounds = moments_of(shares, n_rounds).variance / (n_rounds - 1);
    for (int f = 0; f < SURFACE_FUNCTIONS; f++)
        shares[f] = share_of((Evaluations){self->draws + f * NEW_ROWS,
                                           (int64_t)SURFACE_FUNCTIONS * NEW_ROWS, DRAWN_POINTS},
                             k, kind, NULL);
    /* Draws are rougher than their mean, so their shares lie to one side of its. */
    const MeanAndVariance drawn = moments_of(shares + 1, SURFACE_DRAWS);
    const double shift = drawn.mean - shares[0];
    const double reach =
        HALF_INTERVAL * sqrt(drawn.variance + among_rounds + sampling_variance(self, designed));
    const double value = fmin(fmax(share, 0), 1);
    return (Estimate95){value, fmax(value + fmin(shift, 0) - reach, 0),
                        fmin(value + fmax(shift, 0) + reach, 1)};
}

static void take_means(Quadrature *self) {
    Round round = {.n_points = SHARE_POINTS};
    const Span all = {0, SHARE_POINTS};
    lattice_choose(SHARE_POINTS, 2 * self->chosen->count, round.z);
    for (; round.round < self->n_points / SHARE_POINTS; round.round++) {
        FOR_PARTS (points, all, NEW_ROWS) {
            fill_rows(self, &round, points);
            evaluate(self, (int)points.count, 1,
                     self->means + round.round * SHARE_POINTS + points.first, self->n_points);
        }
    }
}

static void run_quadrature(Quadrature *self, Estimate95 *main, Estimate95 *total) {
    const int count = self->chosen->count;
    take_means(self);
    Round round = {DRAWN_POINTS, .round = self->n_points / SHARE_POINTS};
    lattice_choose(DRAWN_POINTS, 2 * count, round.z);
    fill_rows(self, &round, (Span){0, DRAWN_POINTS});
    evaluate(self, DRAWN_POINTS, SURFACE_FUNCTIONS, self->draws,
             (int64_t)SURFACE_FUNCTIONS * NEW_ROWS);

    bool designed[MAX_EFFECTS];
    for (int k = 0; k < count; k++)
        designed[k] = is_designed(self->surface, self->chosen->inputs[k]);
    for (int k = 0; k < count; k++) {
        total[k] = estimate(self, k, TOTAL, designed);
        main[k] = estimate(self, k, MAIN, designed);
        if (main[k].value > total[k].value)
            main[k] = total[k];
        main[k].upper = fmin(main[k].upper, total[k].upper);
    }
}

/* It lacks `means`, `draws` and `terms`. */
static Quadrature quadrature_new(Pool *pool, Surface *surface, const ChosenInputs *chosen,
                                 int n_rounds, uint64_t seed) {
    const int64_t n_points = (int64_t)n_rounds * SHARE_POINTS;
    return (Quadrature){surface,
                        chosen,
                        seed,
                        POOL_NEW(pool, double, (int64_t)NEW_ROWS * surface->sample.n_inputs),
                        POOL_NEW(pool, uint8_t, 2 * n_points * chosen->count),
                        .n_points = (int)n_points};
}

marlik_status effects_means(Surface *surface, const ChosenInputs *chosen, int n_rounds,
                            uint64_t seed, double *values) {
    LOCAL_POOL pool = {0};
    Quadrature self = quadrature_new(&pool, surface, chosen, n_rounds, seed);
    PASS(pool_status(&pool));
    self.means = values;
    take_means(&self);
    return MARLIK_OK;
}

marlik_status effects_shares(Surface *surface, const ChosenInputs *chosen, int n_rounds,
                             uint64_t seed, Estimate95 *main, Estimate95 *total) {
    if (chosen->count == 1) {
        const double share = isinf(surface->fitted->fit.alpha) ? NAN : 1;
        *main = *total = (Estimate95){share, share, share};
        return MARLIK_OK;
    }
    Pool pool = {0};
    const int64_t n_rows = chosen->count + 2;
    Quadrature self = quadrature_new(&pool, surface, chosen, n_rounds, seed);
    self.means = POOL_NEW(&pool, double, n_rows *self.n_points);
    self.draws = POOL_NEW(&pool, double, n_rows *SURFACE_FUNCTIONS *NEW_ROWS);
    self.terms = POOL_NEW(&pool, double, self.n_points);
    const marlik_status status = pool_status(&pool);
    if (status == MARLIK_OK && chosen->count > 0)
        run_quadrature(&self, main, total);
    pool_release(&pool);
    return status;
}
