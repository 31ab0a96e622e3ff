#include "predict/curve_prediction.h"

#include "base/status.h"
#include "predict/slopes.h"

enum { ERROR_FREEDOM = 20 }; /* the smoothed mean and loadings have about so many degrees */

/* Along the targets, a smooth error that is standard normal at each. */
typedef struct {
    double size, rate, phase;
} Wave;

struct CurvePredictor {
    const Components *components;
    const FittedSet *sets;
    double weights[NEW_ROWS];
    Predictor *predictors[MAX_COMPONENTS];
    Prediction *scores[MAX_COMPONENTS]; /* [NEW_ROWS] */
    double *draws[MAX_COMPONENTS];      /* a block of n_draws columns */
    Wave *waves; /* [n_draws][count + 1] for the loadings, and then the mean */
    Slopes *finders[MAX_COMPONENTS];
    double *slopes[MAX_COMPONENTS], *sds[MAX_COMPONENTS]; /* blocks with a column for each input */
};

CurvePredictor *curve_predictor_new(Pool *pool, const Components *components, const FittedSet *sets,
                                    int n_draws, uint64_t seed) {
    CurvePredictor self = {components, .sets = sets};
    for (int k = 0; k < components->count; k++) {
        /* Far apart, so that no two components of any two small seeds share their draws. */
        const uint64_t own_seed = seed + (uint64_t)k * 0x9e3779b97f4a7c15U;
        self.predictors[k] = predictor_new(pool, &sets[k], n_draws, own_seed);
        self.scores[k] = POOL_NEW(pool, Prediction, NEW_ROWS);
        self.draws[k] = POOL_NEW(pool, double, (int64_t)n_draws *NEW_ROWS);
    }
    const int64_t n_waves = (int64_t)n_draws * (components->count + 1);
    const double fastest = M_PI * fmin((double)ERROR_FREEDOM / components->n_targets, 1);
    Random random = random_stream(seed, RANDOM_EVALUATION, -1, 0);
    self.waves = POOL_NEW(pool, Wave, n_waves);
    for (int64_t i = 0; self.waves && i < n_waves; i++) {
        const double a = random_normal(&random), b = random_normal(&random);
        self.waves[i] = (Wave){hypot(a, b), fastest * random_uniform(&random), atan2(a, b)};
    }
    return POOL_COPY(pool, self);
}

void curve_predictor_run(CurvePredictor *self, const double *x, const double *weights, int n_rows) {
    for (int row = 0; row < n_rows; row++)
        self->weights[row] = weights && weights[row] > 0 ? weights[row] : self->sets->median_weight;
    for (int k = 0; k < self->components->count; k++)
        predictor_run(self->predictors[k], x, NULL, weights, n_rows, self->scores[k],
                      self->draws[k]);
}

Prediction curve_prediction(const CurvePredictor *self, int row, int target, double t) {
    const Components *components = self->components;
    double leverage = 1 / components->weight;
    for (int k = 0; k < components->count; k++)
        leverage += square(self->scores[k][row].mean) / components->squares[k];
    double mean = components->means[target], uncertainty = components->noise[target] * leverage;
    double variance = components->rest[target] / self->weights[row] + uncertainty;
    double reach = square(NORMAL_95) * variance; /* squared, until the end */
    bool partial = false;
    for (int k = 0; k < components->count; k++) {
        const double loading = components_loadings(components, k)[target];
        const Prediction *score = &self->scores[k][row];
        mean += loading * score->mean;
        variance += square(loading * score->sd);
        uncertainty += square(loading * score->sd_model);
        reach += square(loading * (score->upper - score->lower) / 2);
        partial |= score->partial;
    }
    reach = sqrt(reach);
    const double log_density =
        variance > 0 ? -(log(2 * M_PI * variance) + square(t - mean) / variance) / 2 : NAN;
    return (Prediction){mean,         sqrt(variance), sqrt(uncertainty), mean - reach,
                        mean + reach, mean,           log_density,       partial};
}

marlik_status curve_slopes_run(CurvePredictor *self, Pool *pool, const double *x, int n_rows) {
    const int64_t size = (int64_t)self->sets->n_inputs * NEW_ROWS;
    for (int k = 0; k < self->components->count; k++) {
        if (!self->finders[k]) {
            self->finders[k] = slopes_new(pool, &self->sets[k]);
            self->slopes[k] = POOL_NEW(pool, double, size);
            self->sds[k] = POOL_NEW(pool, double, size);
        }
        PASS(pool_status(pool));
        PASS(slopes_run(self->finders[k], x, self->weights, n_rows, self->scores[k],
                        self->slopes[k], self->sds[k]));
    }
    return MARLIK_OK;
}

void curve_slope(const CurvePredictor *self, int row, int target, int input, double *slope,
                 double *sd) {
    const int64_t at = (int64_t)input * NEW_ROWS + row;
    double variance = 0;
    *slope = 0;
    for (int k = 0; k < self->components->count; k++) {
        const double loading = components_loadings(self->components, k)[target];
        *slope += loading * self->slopes[k][at];
        variance += square(loading * self->sds[k][at]) + self->components->noise[target] *
                                                             square(self->slopes[k][at]) /
                                                             self->components->squares[k];
    }
    *sd = sqrt(variance);
}

static double wave_at(Wave wave, int target) {
    return wave.size * sin(wave.rate * target + wave.phase);
}

double curve_draw(const CurvePredictor *self, int row, int target, int draw) {
    const Components *components = self->components;
    const Wave *waves = self->waves + (int64_t)draw * (components->count + 1);
    double value = components->means[target];
    double error = wave_at(waves[components->count], target) / sqrt(components->weight);
    for (int k = 0; k < components->count; k++) {
        value += components_loadings(components, k)[target] * self->draws[k][draw * NEW_ROWS + row];
        error +=
            wave_at(waves[k], target) * self->scores[k][row].mean / sqrt(components->squares[k]);
    }
    return value + sqrt(components->noise[target]) * error;
}
