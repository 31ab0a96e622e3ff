#include "predict/prediction.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "predict/mixture.h"
#include "predict/restraint.h"
#include "predict/unseen.h"

/* One function: weights on the features of one model. */
typedef struct Draw {
    double *weights;
    int column, ordinal; /* among all draws, and among those of its model */
    struct Draw *next;   /* of the same model */
} Draw;

struct Predictor {
    const FittedSet *set;
    uint64_t seed;
    Student interval, quartile;
    Draw **draws;              /* [n_models] */
    double *features;          /* a block as wide as the widest model */
    double *means, *leverages; /* blocks of n_models columns */
    double *nearest;           /* a block of inputs */
    double *remainders;        /* a block of n_draws columns */
    Component *components;     /* [n_models] */
    double *model_shares;      /* of each one's variance, the part that is not noise */
};

static bool is_complete(const double *x, int n_inputs, int row) {
    for (int input = 0; input < n_inputs; input++)
        TRY(!isnan(x[input * NEW_ROWS + row]));
    return true;
}

/* ---- Draws ---- */

static int pick_model(const FittedSet *set, double uniform) {
    int picked = 0;
    for (int m = 0; m < set->n_models && uniform > 0; m++) {
        if (set->models[m].probability > 0)
            picked = m;
        uniform -= set->models[m].probability;
    }
    return picked;
}

static void add_draw(Predictor *predictor, Pool *pool, uint64_t seed, Draw *draw, int column) {
    Random random = random_stream(seed, RANDOM_POSTERIOR, column, 0);
    const int model = pick_model(predictor->set, random_uniform(&random));
    const Fitted *fitted = &predictor->set->models[model];
    double *weights = POOL_NEW(pool, double, fitted_width(fitted));
    if (weights)
        fitted_draw(fitted, &random, weights);
    Draw *last = predictor->draws[model];
    *draw = (Draw){weights, column, last ? last->ordinal + 1 : 0, last};
    predictor->draws[model] = draw;
}

/* ---- The mixture ---- */

Predictor *predictor_new(Pool *pool, const FittedSet *set, int n_draws, uint64_t seed) {
    Predictor *predictor = POOL_NEW(pool, Predictor, 1);
    if (!predictor)
        return NULL;
    const int64_t n_models = set->n_models;
    predictor->set = set;
    predictor->seed = seed;
    predictor->draws = pool_take(pool, n_models, sizeof(Draw *));
    predictor->features = fitted_set_block(pool, set);
    predictor->means = POOL_NEW(pool, double, NEW_ROWS *n_models);
    predictor->leverages = POOL_NEW(pool, double, NEW_ROWS *n_models);
    predictor->nearest = POOL_NEW(pool, double, (int64_t)NEW_ROWS * set->n_inputs);
    predictor->components = POOL_NEW(pool, Component, n_models);
    predictor->model_shares = POOL_NEW(pool, double, n_models);
    const double degrees =
        calibration_degrees(&set->calibration, set->models[0].degrees_of_freedom);
    student_tabulate(&predictor->interval, degrees, 0.975);
    student_tabulate(&predictor->quartile, degrees, 0.75);
    Draw *draws = POOL_NEW(pool, Draw, n_draws);
    for (int k = 0; k < n_draws && !pool->exhausted; k++)
        add_draw(predictor, pool, seed, &draws[k], k);
    predictor->remainders = POOL_NEW(pool, double, (int64_t)n_draws *NEW_ROWS);
    for (int m = 0; m < n_models && !pool->exhausted; m++)
        if (predictor->draws[m] && model_is_process(&set->models[m].model))
            pool->exhausted =
                fitted_start_remainders(&set->models[m], predictor->draws[m]->ordinal + 1,
                                        seed + m) != MARLIK_OK;
    return pool->exhausted ? NULL : predictor;
}

static double log_density(const Predictor *predictor, int count, double t) {
    const Transform transform = predictor->set->transform;
    const TransformType *g = &transform_types[transform];
    if (isnan(t) || !transform_takes(transform, t))
        return isnan(t) ? NAN : -INFINITY;
    if (transform == TRANSFORM_SQRT && t == 0)
        return mixture_log_mass_below(&predictor->interval, predictor->components, count, 0);
    return g->log_slope(t) +
           mixture_log_density(&predictor->interval, predictor->components, count, g->forward(t));
}

static Prediction summarise(const Predictor *predictor, int count, double t) {
    const TransformType *g = &transform_types[predictor->set->transform];
    const Student *student = &predictor->interval;
    const Component *components = predictor->components;
    const Centre centre = mixture_centre(&predictor->quartile, components, count);
    const double tails = calibration_tail_factor(&predictor->set->calibration);
    double variance = 0, uncertainty = 0;
    for (int c = 0; c < count; c++) {
        const double part =
            components[c].share * square(tails * MIN(components[c].scale, centre.widest));
        variance += part;
        uncertainty += part * predictor->model_shares[c];
    }
    uncertainty += centre.spread;
    variance += centre.spread;
    const double most = square(predictor->set->restraint_sd);
    /* Under a logarithm the mean is exp(m + s^2 / 2), so a large s alone would ruin it. */
    if (most > 0 && uncertainty > most && predictor->set->transform != TRANSFORM_NONE) {
        variance = fmax(variance - uncertainty, 0) + most;
        uncertainty = most;
    }
    const MeanAndSd whole = g->moments((MeanAndSd){centre.mean, sqrt(variance)});
    return (Prediction){
        .mean = whole.mean,
        .sd = whole.sd,
        .sd_model = g->moments((MeanAndSd){centre.mean, sqrt(uncertainty)}).sd,
        .lower = g->back(mixture_quantile(student, components, count, -1)),
        .upper = g->back(mixture_quantile(student, components, count, 1)),
        .median = g->back(mixture_median(student, components, count)),
        .log_density = log_density(predictor, count, t),
    };
}

/* `scale` is the calibration's at this row. */
static Prediction mix(Predictor *predictor, const double *x, int row, double t, double weight,
                      double scale) {
    const FittedSet *set = predictor->set;
    Component *components = predictor->components;
    Prediction mixed = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, false};
    int count = 0;
    double total = 0, reach = 0;
    for (int m = 0; m < set->n_models; m++) {
        const Fitted *model = &set->models[m];
        if (model->probability == 0)
            continue;
        const bool lacks_term = isnan(predictor->means[m * NEW_ROWS + row]) && model->basis &&
                                basis_undefined_term(model->basis, x + row, NEW_ROWS);
        if (lacks_term || fitted_obstacle(model, x, row) >= 0) {
            mixed.partial = true;
            continue;
        }
        const double share = model->probability, beta = model->fit.beta;
        const double own_noise = 1 / (beta * (weight > 0 ? weight : set->median_weight));
        const double own_uncertainty = predictor->leverages[m * NEW_ROWS + row] / beta;
        const double own_mean = predictor->means[m * NEW_ROWS + row];
        predictor->model_shares[count] = own_uncertainty / (own_noise + own_uncertainty);
        components[count++] =
            (Component){share, own_mean, scale * sqrt(own_noise + own_uncertainty)};
        total += share;
        reach += fabs(own_mean) + own_noise + own_uncertainty;
    }
    if (count == 0 || !isfinite(reach))
        return mixed;
    for (int c = 0; c < count; c++)
        components[c].share /= total;
    const bool partial = mixed.partial;
    mixed = summarise(predictor, count, t);
    mixed.partial = partial;
    return mixed;
}

static void add_remainders(Predictor *predictor, int model, int n_rows, double *draws) {
    const Draw *last = predictor->draws[model];
    fitted_remainders(&predictor->set->models[model], predictor->remainders);
    for (const Draw *draw = last; draw; draw = draw->next)
        for (int row = 0; row < n_rows; row++)
            draws[draw->column * NEW_ROWS + row] +=
                predictor->remainders[draw->ordinal * NEW_ROWS + row];
}

/* Its draws are shifted and scaled to its new mean and sd. */
static void restrain_model(Predictor *predictor, int model, const double *x, int n_rows,
                           double *draws) {
    const FittedSet *set = predictor->set;
    double *means = predictor->means + model * NEW_ROWS,
           *leverages = predictor->leverages + model * NEW_ROWS;
    double free_means[NEW_ROWS], free_leverages[NEW_ROWS];
    memcpy(free_means, means, sizeof(double) * n_rows);
    memcpy(free_leverages, leverages, sizeof(double) * n_rows);
    if (!restrain(set, &set->models[model], x, n_rows, means, leverages, predictor->nearest,
                  predictor->features))
        return;
    for (const Draw *draw = predictor->draws[model]; draw; draw = draw->next)
        for (int row = 0; row < n_rows; row++) {
            double *value = &draws[draw->column * NEW_ROWS + row];
            if (means[row] != free_means[row])
                *value = means[row] +
                         (*value - free_means[row]) * sqrt(leverages[row] / free_leverages[row]);
        }
}

/* Widens each draw about its model's mean, and maps it back. */
static void finish_draws(const Predictor *predictor, int row, double scale, double *draws) {
    const FittedSet *set = predictor->set;
    const double growth = scale * calibration_tail_factor(&set->calibration) - 1;
    for (int m = 0; m < set->n_models; m++)
        for (const Draw *draw = predictor->draws[m]; draw; draw = draw->next) {
            double *value = &draws[draw->column * NEW_ROWS + row];
            *value += growth * (*value - predictor->means[m * NEW_ROWS + row]);
            *value = transform_types[set->transform].back(*value);
        }
}

void predictor_run(Predictor *predictor, const double *x, const double *t, const double *weights,
                   int n_rows, Prediction *predictions, double *draws) {
    const FittedSet *set = predictor->set;
    double *features = predictor->features, constant[NEW_ROWS];
    for (int row = 0; row < n_rows; row++) /* NaN also for a model that does not use the input */
        constant[row] = is_complete(x, set->n_inputs, row) ? 1 : NAN;
    for (int m = 0; m < set->n_models; m++) {
        const Fitted *fitted = &set->models[m];
        if (fitted->probability == 0)
            continue;
        fitted_features(fitted, x, n_rows, features);
        memcpy(features, constant, sizeof(double) * n_rows);
        features_combine(features, n_rows, fitted->posterior.weights, fitted->posterior.n_weights,
                         0, predictor->means + m * NEW_ROWS);
        for (const Draw *draw = predictor->draws[m]; draw; draw = draw->next) {
            double *values = draws + draw->column * NEW_ROWS;
            features_combine(features, n_rows, draw->weights, fitted_width(fitted), 0, values);
            unseen_add_draw(fitted, x, n_rows, predictor->seed, draw->column, values);
        }
        fitted_leverages(fitted, features, n_rows, predictor->leverages + m * NEW_ROWS);
        unseen_add_leverages(fitted, x, n_rows, predictor->leverages + m * NEW_ROWS);
        if (predictor->draws[m] && model_is_process(&fitted->model))
            add_remainders(predictor, m, n_rows, draws);
        if (set->restraint_sd > 0)
            restrain_model(predictor, m, x, n_rows, draws);
    }
    for (int row = 0; row < n_rows; row++) {
        const double scale = calibration_scale(&set->calibration, x + row, NEW_ROWS);
        predictions[row] =
            mix(predictor, x, row, t ? t[row] : NAN, weights ? weights[row] : 0, scale);
        finish_draws(predictor, row, scale, draws);
    }
}

/* ---- The equivalent kernel ---- */

struct EquivalentKernel {
    const FittedSet *set;
    double **weights; /* for each model, its probability times beta S phi(point) */
    double *features;
};

EquivalentKernel *equivalent_kernel_new(Pool *pool, const FittedSet *set, const double *point) {
    EquivalentKernel *kernel = POOL_NEW(pool, EquivalentKernel, 1);
    if (!kernel)
        return NULL;
    *kernel = (EquivalentKernel){set, POOL_NEW(pool, double *, set->n_models),
                                 fitted_set_block(pool, set)};
    for (int m = 0; m < set->n_models && !pool->exhausted; m++) {
        const Fitted *model = &set->models[m];
        kernel->weights[m] = POOL_NEW(pool, double, fitted_width(model));
        fitted_features(model, point, 1, kernel->features);
        if (kernel->weights[m])
            fitted_equivalent_kernel(model, kernel->features, kernel->weights[m]);
    }
    return pool->exhausted ? NULL : kernel;
}

void equivalent_kernel_run(EquivalentKernel *kernel, const double *x, int n_rows, double *values) {
    const FittedSet *set = kernel->set;
    double errors[NEW_ROWS] = {0};
    for (int row = 0; row < n_rows; row++)
        values[row] = is_complete(x, set->n_inputs, row) ? 0 : NAN;
    for (int m = 0; m < set->n_models; m++) {
        if (set->models[m].probability == 0)
            continue;
        fitted_features(&set->models[m], x, n_rows, kernel->features);
        fitted_add_kernel(&set->models[m], kernel->features, n_rows, kernel->weights[m], values,
                          errors);
    }
    for (int row = 0; row < n_rows; row++)
        if (errors[row] > 1e-5 * fmax(fabs(values[row]), 1 / set->median_weight))
            values[row] = NAN;
}
