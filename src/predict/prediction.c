#include "predict/prediction.h"

#include <math.h>
#include <string.h>

#include "base/error.h"
#include "base/numbers.h"
#include "base/status.h"
#include "predict/gaps.h"
#include "predict/mixture.h"
#include "predict/restraint.h"

/* The draws that fell to one model. */
typedef struct {
    int count;
    int *columns; /* [count] among all draws */
} ModelDraws;

struct Predictor {
    const FittedSet *set;
    const Student **students; /* [n_models] */
    ModelDraws *draws;        /* [n_models] */
    double *work;
    double *means, *leverages; /* blocks of n_models columns */
    double *nearest;           /* a block of inputs */
    double *own_draws;         /* a block of one model's draws */
    Component *components;     /* [n_models] */
    double *model_shares;      /* of each one's variance, the part that is not noise */
    double least_probability;  /* a model takes part if it has more */
};

static const Prediction NO_PREDICTION = {NAN, NAN, NAN, NAN, NAN, NAN, NAN, false};

static bool takes_part(const Predictor *predictor, int model) {
    return predictor->set->models[model].probability > predictor->least_probability;
}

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

/* Draw k takes its model, and then its function, from random stream k. */
static void start_draws(Predictor *predictor, Pool *pool, int n_draws, uint64_t seed) {
    const FittedSet *set = predictor->set;
    int *picked = POOL_NEW(pool, int, n_draws), *columns = POOL_NEW(pool, int, n_draws);
    Random *streams = POOL_NEW(pool, Random, n_draws), *own = POOL_NEW(pool, Random, n_draws);
    for (int k = 0; k < n_draws && !pool->exhausted; k++) {
        streams[k] = random_stream(seed, RANDOM_POSTERIOR, k, 0);
        picked[k] = pick_model(set, random_uniform(&streams[k]));
        predictor->draws[picked[k]].count++;
    }
    for (int m = 0; m < set->n_models && !pool->exhausted; m++) {
        ModelDraws *draws = &predictor->draws[m];
        if (draws->count == 0)
            continue;
        draws->columns = columns;
        for (int k = 0; k < n_draws; k++)
            if (picked[k] == m) {
                own[columns - draws->columns] = streams[k];
                *columns++ = k;
            }
        const DrawRequest request = {draws->count, own, draws->columns, seed, .own_seed = seed + m};
        Fitted *fitted = &set->models[m];
        pool->exhausted = posterior_type(fitted)->start_draws(fitted, &request) != MARLIK_OK;
    }
}

/* ---- The mixture ---- */

/* Models with the same degrees of freedom share a table. Those differ where stated errors suffice
 * for some models and not for others. */
static const Student **tabulate_students(Pool *pool, const FittedSet *set) {
    const Student **students = POOL_NEW(pool, const Student *, set->n_models);
    for (int m = 0; m < set->n_models && !pool->exhausted; m++) {
        const double degrees =
            calibration_degrees(&set->calibration, set->models[m].degrees_of_freedom);
        for (int earlier = m - 1; earlier >= 0 && !students[m]; earlier--)
            students[m] = students[earlier]->degrees == degrees ? students[earlier] : NULL;
        if (students[m])
            continue;
        Student *own = POOL_NEW(pool, Student, 1);
        if (!own)
            break;
        student_tabulate(own, degrees);
        students[m] = own;
    }
    return students;
}

Predictor *predictor_new(Pool *pool, const FittedSet *set, int n_draws, uint64_t seed) {
    Predictor *predictor = POOL_NEW(pool, Predictor, 1);
    if (!predictor)
        return NULL;
    const int64_t n_models = set->n_models;
    predictor->set = set;
    predictor->draws = POOL_NEW(pool, ModelDraws, n_models);
    predictor->work = fitted_set_work(pool, set);
    predictor->means = POOL_NEW(pool, double, NEW_ROWS *n_models);
    predictor->leverages = POOL_NEW(pool, double, NEW_ROWS *n_models);
    predictor->nearest = POOL_NEW(pool, double, (int64_t)NEW_ROWS * set->n_inputs);
    predictor->components = POOL_NEW(pool, Component, n_models);
    predictor->model_shares = POOL_NEW(pool, double, n_models);
    predictor->students = tabulate_students(pool, set);
    predictor->own_draws = POOL_NEW(pool, double, (int64_t)n_draws *NEW_ROWS);
    start_draws(predictor, pool, n_draws, seed);
    return pool->exhausted ? NULL : predictor;
}

Predictor *predictor_on_modelled_scale(Pool *pool, const FittedSet *set) {
    FittedSet *view = POOL_COPY(pool, *set);
    if (!view)
        return NULL;
    view->units = (OwnUnits){0};
    return predictor_new(pool, view, 0, 0);
}

/* A target on a bound has a mass of its own, which is all that lies beyond. */
static double log_density(const OwnUnits *units, Mixture mixture, double t) {
    const TransformType *g = &transform_types[units->transform];
    const Bounds ends = bounds_ends(units->bounds);
    if (isnan(t) || !transform_takes(units->transform, t) || t < ends.low || t > ends.high)
        return isnan(t) ? NAN : -INFINITY;
    if (t == ends.low || t == ends.high || (units->transform == TRANSFORM_SQRT && t == 0))
        return mixture_log_mass(mixture, t == ends.high ? -1 : 1, g->forward(t));
    return g->log_slope(t) + mixture_log_density(mixture, g->forward(t));
}

/* On the modelled scale. */
static MeanAndSpreads mixture_moments(const Predictor *predictor, Mixture mixture) {
    const Centre centre = mixture_centre(mixture);
    const double tails = calibration_tail_factor(&predictor->set->calibration);
    double variance = 0, uncertainty = 0;
    for (int c = 0; c < mixture.count; c++) {
        const Component *each = &mixture.components[c];
        const double part = each->share * square(tails * MIN(each->scale, centre.widest));
        variance += part;
        uncertainty += part * predictor->model_shares[c];
    }
    return (MeanAndSpreads){centre.mean, sqrt(variance + centre.spread),
                            sqrt(uncertainty + centre.spread)};
}

static void set_two_values(Prediction *prediction, Bounds values, Chances chances, double t) {
    const double tail = 0.025;
    const double chance = t == values.low ? chances.low : t == values.high ? chances.high : 0;
    prediction->lower = chances.low < tail ? values.high : values.low;
    prediction->upper = chances.high < tail ? values.low : values.high;
    prediction->median = chances.high > chances.low ? values.high : values.low;
    prediction->log_density = isnan(t) ? NAN : log(chance);
}

static Prediction summarise(const Predictor *predictor, Mixture mixture, double t) {
    const OwnUnits *units = &predictor->set->units;
    const Calibration *calibration = &predictor->set->calibration;
    const MeanAndSpreads modelled = mixture_moments(predictor, mixture);
    const MeanAndSpreads own = own_moments(units, calibration, modelled);
    Prediction prediction = {.mean = own.mean, .sd = own.sd, .sd_model = own.sd_model};
    if (units->is_two_valued) {
        set_two_values(&prediction, units->bounds, own_chances(units, calibration, modelled.mean),
                       t);
        return prediction;
    }
    prediction.lower = own_value(units, calibration, mixture_quantile(mixture, LEVEL_INTERVAL, -1));
    prediction.upper = own_value(units, calibration, mixture_quantile(mixture, LEVEL_INTERVAL, 1));
    prediction.median = own_value(units, calibration, mixture_quantile(mixture, LEVEL_MEDIAN, 1));
    prediction.log_density = log_density(units, mixture, t);
    return prediction;
}

/* A stated error is in the target's own units, and goes to the modelled scale at the prediction. */
static double modelled_weight(const Predictor *predictor, int row, double weight) {
    const FittedSet *set = predictor->set;
    if (!(weight > 0) || set->of_sigma == TRANSFORM_NONE)
        return weight > 0 ? weight : set->median_weight;
    double sum = 0, total = 0;
    for (int m = 0; m < set->n_models; m++) {
        const double mean = predictor->means[m * NEW_ROWS + row];
        if (!takes_part(predictor, m) || !isfinite(mean))
            continue;
        sum += set->models[m].probability * mean;
        total += set->models[m].probability;
    }
    const TransformType *g = &transform_types[set->of_sigma];
    return g->reweigh(g->back(sum / total), weight);
}

/* `scale` is the calibration's at this row. */
static Prediction mix(Predictor *predictor, const double *x, int row, double t, double weight,
                      double scale) {
    const FittedSet *set = predictor->set;
    Component *components = predictor->components;
    Prediction mixed = NO_PREDICTION;
    int count = 0;
    double total = 0, reach = 0;
    for (int m = 0; m < set->n_models; m++) {
        const Fitted *model = &set->models[m];
        if (!takes_part(predictor, m))
            continue;
        const bool lacks_term =
            isnan(predictor->means[m * NEW_ROWS + row]) && fitted_undefined_term(model, x, row);
        if (lacks_term || fitted_obstacle(model, x, row) >= 0) {
            mixed.partial = true;
            continue;
        }
        const double share = model->probability, beta = model->fit.beta;
        const double own_noise = 1 / (beta * weight);
        const double own_uncertainty = predictor->leverages[m * NEW_ROWS + row] / beta;
        const double own_mean = predictor->means[m * NEW_ROWS + row];
        predictor->model_shares[count] = own_uncertainty / (own_noise + own_uncertainty);
        components[count++] = (Component){
            share, own_mean, scale * sqrt(own_noise + own_uncertainty), predictor->students[m]};
        total += share;
        reach += fabs(own_mean) + own_noise + own_uncertainty;
    }
    if (count == 0 || !isfinite(reach))
        return mixed;
    for (int c = 0; c < count; c++)
        components[c].share /= total;
    const bool partial = mixed.partial;
    mixed = summarise(predictor, (Mixture){components, count}, t);
    mixed.partial = partial;
    return mixed;
}

/* Widens each draw about its model's mean, and maps it back. */
static void finish_draws(const Predictor *predictor, int row, double scale, double *draws) {
    const FittedSet *set = predictor->set;
    const double growth = scale * calibration_tail_factor(&set->calibration) - 1;
    for (int m = 0; m < set->n_models; m++)
        for (int k = 0; k < predictor->draws[m].count; k++) {
            double *value = &draws[predictor->draws[m].columns[k] * NEW_ROWS + row];
            *value += growth * (*value - predictor->means[m * NEW_ROWS + row]);
            *value = own_value(&set->units, &set->calibration, *value);
        }
}

/* What the average changes in a model's own answers. */
static void adjust(Predictor *predictor, Fitted *fitted, InputBlock rows, Predicted out,
                   int n_draws) {
    restrain(predictor->set, fitted, rows, out, n_draws, predictor->nearest);
    gaps_widen(predictor->set, fitted, rows, out, n_draws);
}

static void predict_model(Predictor *predictor, int model, InputBlock rows, double *draws) {
    const FittedSet *set = predictor->set;
    const ModelDraws *own = &predictor->draws[model];
    Fitted *fitted = &set->models[model];
    const Predicted out = {predictor->means + model * NEW_ROWS,
                           predictor->leverages + model * NEW_ROWS,
                           own->count > 0 ? predictor->own_draws : NULL};
    posterior_type(fitted)->predict(fitted, rows, out);
    adjust(predictor, fitted, rows, out, own->count);
    for (int k = 0; k < own->count; k++)
        memcpy(draws + own->columns[k] * NEW_ROWS, out.draws + k * NEW_ROWS,
               sizeof(double) * rows.n);
}

static void mix_rows(Predictor *predictor, const double *x, const double *t, const double *weights,
                     int n_rows, Prediction *predictions, double *draws) {
    const FittedSet *set = predictor->set;
    for (int row = 0; row < n_rows; row++) {
        const double scale = calibration_scale(&set->calibration, x + row, NEW_ROWS);
        const double weight = modelled_weight(predictor, row, weights ? weights[row] : 0);
        /* There is no answer even from a model that does not use the missing input. */
        predictions[row] = is_complete(x, set->n_inputs, row)
                               ? mix(predictor, x, row, t ? t[row] : NAN, weight, scale)
                               : NO_PREDICTION;
        if (draws)
            finish_draws(predictor, row, scale, draws);
    }
}

void predictor_run(Predictor *predictor, const double *x, const double *t, const double *weights,
                   int n_rows, Prediction *predictions, double *draws) {
    const FittedSet *set = predictor->set;
    for (int m = 0; m < set->n_models; m++)
        if (takes_part(predictor, m))
            predict_model(predictor, m, (InputBlock){x, n_rows, predictor->work}, draws);
    mix_rows(predictor, x, t, weights, n_rows, predictions, draws);
}

/* ---- Several rows jointly ---- */

/* Less probable models need not be stored, so they must not gain by tempering. */
#define LEAST_TEMPERED 1e-3

struct JointPredictor {
    Predictor *predictor;
    double *own, *mixed, *tempered; /* covariances: one model's, and those of JointPrediction */
    double tempered_total;
};

static double tempered_weight(double probability) {
    return probability < LEAST_TEMPERED ? probability : cbrt(probability);
}

JointPredictor *joint_predictor_new(Pool *pool, const FittedSet *set, double least_share) {
    enum { SIZE = NEW_ROWS * NEW_ROWS };
    JointPredictor self = {predictor_on_modelled_scale(pool, set), POOL_NEW(pool, double, SIZE),
                           POOL_NEW(pool, double, SIZE), .tempered = POOL_NEW(pool, double, SIZE)};
    for (int m = 0; m < set->n_models; m++)
        self.tempered_total += tempered_weight(set->models[m].probability);
    if (self.predictor)
        self.predictor->least_probability = least_share * fitted_set_best(set)->probability;
    return POOL_COPY(pool, self);
}

/* Adds self->own for this model. It adds nothing at a row where it has no answer. */
static void add_own(JointPredictor *self, int model, int n_rows) {
    const double probability = self->predictor->set->models[model].probability;
    const double share = tempered_weight(probability) / self->tempered_total;
    for (int i = 0; i < n_rows * n_rows; i++) {
        const double value = isfinite(self->own[i]) ? self->own[i] : 0;
        self->mixed[i] += probability * value;
        self->tempered[i] += share * value;
    }
}

static marlik_status add_own_covariance(JointPredictor *self, int model, InputBlock rows) {
    Predictor *predictor = self->predictor;
    Fitted *fitted = &predictor->set->models[model];
    const Predicted out = {predictor->means + model * NEW_ROWS,
                           predictor->leverages + model * NEW_ROWS, NULL};
    PASS(posterior_type(fitted)->covariance(fitted, rows, out.means, self->own));
    for (int row = 0; row < rows.n; row++) {
        const double variance = self->own[row * (rows.n + 1)];
        out.leverages[row] = variance < 0 ? 0 : fitted->fit.beta * variance;
    }
    adjust(predictor, fitted, rows, out, 0);
    add_own(self, model, rows.n);
    return MARLIK_OK;
}

/* What comes of the models' disagreeing. */
static void add_spread_of_means(JointPredictor *self, int model, const JointPrediction *joint) {
    const double *means = self->predictor->means + model * NEW_ROWS;
    const int n = joint->n_rows;
    for (int b = 0; b < n; b++)
        for (int a = 0; a < n; a++)
            self->own[b * n + a] =
                (means[a] - joint->rows[a].mean) * (means[b] - joint->rows[b].mean);
    add_own(self, model, n);
}

marlik_status joint_predictor_run(JointPredictor *self, const double *x, const double *weights,
                                  int n_rows, JointPrediction *joint) {
    const FittedSet *set = self->predictor->set;
    joint->n_rows = n_rows;
    joint->covariance = memset(self->mixed, 0, sizeof(double) * n_rows * n_rows);
    joint->tempered = memset(self->tempered, 0, sizeof(double) * n_rows * n_rows);
    for (int m = 0; m < set->n_models; m++)
        if (takes_part(self->predictor, m))
            PASS(add_own_covariance(self, m, (InputBlock){x, n_rows, self->predictor->work}));
    mix_rows(self->predictor, x, NULL, weights, n_rows, joint->rows, NULL);
    for (int m = 0; m < set->n_models; m++)
        if (takes_part(self->predictor, m))
            add_spread_of_means(self, m, joint);
    return MARLIK_OK;
}

/* ---- The equivalent kernel ---- */

struct EquivalentKernel {
    const FittedSet *set;
    double *work;
};

EquivalentKernel *equivalent_kernel_new(Pool *pool, const FittedSet *set, const double *point) {
    const EquivalentKernel kernel = {set, fitted_set_work(pool, set)};
    for (Fitted *each = set->models; each < set->models + set->n_models && !pool->exhausted; each++)
        pool->exhausted = posterior_type(each)->start_kernel(
                              each, (InputBlock){point, 1, kernel.work}) != MARLIK_OK;
    return POOL_COPY(pool, kernel);
}

void equivalent_kernel_run(EquivalentKernel *kernel, const double *x, int n_rows, double *values) {
    const FittedSet *set = kernel->set;
    double errors[NEW_ROWS] = {0};
    for (int row = 0; row < n_rows; row++)
        values[row] = is_complete(x, set->n_inputs, row) ? 0 : NAN;
    for (Fitted *each = set->models; each < set->models + set->n_models; each++)
        if (each->probability > 0)
            posterior_type(each)->add_kernel(each, (InputBlock){x, n_rows, kernel->work}, values,
                                             errors);
    for (int row = 0; row < n_rows; row++)
        if (errors[row] > 1e-5 * fmax(fabs(values[row]), 1 / set->median_weight))
            values[row] = NAN;
}
