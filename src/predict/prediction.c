#include "predict/prediction.h"

#include <cblas.h>
#include <math.h>

#include "predict/mixture.h"
#include "vector/random.h"

/* One function: weights on the basis of one model. */
typedef struct Draw {
    double *weights;
    int column;
    struct Draw *next; /* of the same model */
} Draw;

struct Predictor {
    const StoredModels *stored;
    Student student;
    Draw **draws;              /* [n_models] */
    double *phi;               /* a block as wide as the widest model */
    double *means, *leverages; /* blocks of n_models columns */
    Component *components;     /* [n_models] */
};

/* values = keep * values + phi weights */
static void combine(const Posterior *posterior, const double *phi, int n_rows,
                    const double *weights, double keep, double *values) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, posterior->n_weights, 1, phi, NEW_ROWS,
                weights, 1, keep, values, 1);
}

/* Solves with T or its transpose, on the free part of (w0, w). */
static void solve_root(const Posterior *posterior, enum CBLAS_TRANSPOSE transpose,
                       double *weights) {
    if (posterior->n_free > 0)
        cblas_dtrsv(CblasColMajor, CblasUpper, transpose, CblasNonUnit, posterior->n_free,
                    posterior->root, posterior->n_free, weights + posterior->first_free, 1);
}

static bool is_complete(const double *x, int n_inputs, int row) {
    for (int input = 0; input < n_inputs; input++)
        TRY(!isnan(x[input * NEW_ROWS + row]));
    return true;
}

/* ---- Draws ---- */

static int pick_model(const StoredModels *stored, double uniform) {
    int picked = 0;
    for (int m = 0; m < stored->n_models && uniform > 0; m++) {
        if (stored->models[m].probability > 0)
            picked = m;
        uniform -= stored->models[m].probability;
    }
    return picked;
}

/* With z standard normal, m + T^-1 z / sqrt(beta) has the posterior's covariance. */
static void add_draw(Predictor *predictor, Pool *pool, uint64_t seed, Draw *draw, int column) {
    Random random = random_stream(seed, RANDOM_POSTERIOR, column, 0);
    const int model = pick_model(predictor->stored, random_uniform(&random));
    const Posterior *posterior = &predictor->stored->models[model].posterior;
    double *weights = POOL_NEW(pool, double, posterior->n_weights);
    if (!weights)
        return;
    for (int j = 0; j < posterior->n_free; j++)
        weights[posterior->first_free + j] = random_normal(&random) / sqrt(posterior->beta);
    solve_root(posterior, CblasNoTrans, weights);
    cblas_daxpy(posterior->n_weights, 1, posterior->weights, 1, weights, 1);
    *draw = (Draw){weights, column, predictor->draws[model]};
    predictor->draws[model] = draw;
}

/* ---- The mixture ---- */

Predictor *predictor_new(Pool *pool, const StoredModels *stored, int n_draws, uint64_t seed) {
    Predictor *predictor = POOL_NEW(pool, Predictor, 1);
    if (!predictor)
        return NULL;
    const int64_t n_models = stored->n_models;
    predictor->stored = stored;
    predictor->draws = pool_take(pool, n_models, sizeof(Draw *));
    predictor->phi = POOL_NEW(pool, double, (int64_t)stored_models_width(stored) * NEW_ROWS);
    predictor->means = POOL_NEW(pool, double, NEW_ROWS *n_models);
    predictor->leverages = POOL_NEW(pool, double, NEW_ROWS *n_models);
    predictor->components = POOL_NEW(pool, Component, n_models);
    student_tabulate(&predictor->student, stored->models[0].degrees_of_freedom, 0.975);
    Draw *draws = POOL_NEW(pool, Draw, n_draws);
    for (int k = 0; k < n_draws && !pool->exhausted; k++)
        add_draw(predictor, pool, seed, &draws[k], k);
    return pool->exhausted ? NULL : predictor;
}

static Prediction mix(Predictor *predictor, const double *x, int row, double weight) {
    const StoredModels *stored = predictor->stored;
    Component *components = predictor->components;
    Prediction mixed = {NAN, NAN, NAN, NAN, NAN, false};
    int count = 0;
    double total = 0, mean = 0, noise = 0, uncertainty = 0;
    for (int m = 0; m < stored->n_models; m++) {
        const StoredModel *model = &stored->models[m];
        if (model->probability == 0)
            continue;
        if (stored_model_obstacle(model, stored->n_inputs, x, row) >= 0) {
            mixed.partial = true;
            continue;
        }
        const double share = model->probability, beta = model->fit.beta;
        const double own_noise = 1 / (beta * (weight > 0 ? weight : model->mean_weight));
        const double own_uncertainty = predictor->leverages[m * NEW_ROWS + row] / beta;
        const double own_mean = predictor->means[m * NEW_ROWS + row];
        components[count++] = (Component){share, own_mean, sqrt(own_noise + own_uncertainty)};
        total += share;
        mean += share * own_mean;
        noise += share * own_noise;
        uncertainty += share * own_uncertainty;
    }
    mean /= total;
    for (int c = 0; c < count; c++) {
        uncertainty += components[c].share * square(components[c].mean - mean);
        components[c].share /= total;
    }
    if (!isfinite(mean + noise + uncertainty))
        return mixed;
    return (Prediction){mean,
                        sqrt((noise + uncertainty) / total),
                        sqrt(uncertainty / total),
                        mixture_quantile(&predictor->student, components, count, -1),
                        mixture_quantile(&predictor->student, components, count, 1),
                        mixed.partial};
}

void predictor_run(Predictor *predictor, const double *x, const double *weights, int n_rows,
                   Prediction *predictions, double *draws) {
    const StoredModels *stored = predictor->stored;
    double *phi = predictor->phi;
    for (int m = 0; m < stored->n_models; m++) {
        const Posterior *posterior = &stored->models[m].posterior;
        if (stored->models[m].probability == 0)
            continue;
        stored_model_evaluate(&stored->models[m], x, n_rows, phi);
        for (int row = 0; row < n_rows; row++)
            if (!is_complete(x, stored->n_inputs, row))
                phi[row] = NAN; /* also for a model that does not use that input */
        combine(posterior, phi, n_rows, posterior->weights, 0, predictor->means + m * NEW_ROWS);
        for (const Draw *draw = predictor->draws[m]; draw; draw = draw->next)
            combine(posterior, phi, n_rows, draw->weights, 0, draws + draw->column * NEW_ROWS);
        posterior_leverages(posterior, phi, n_rows, NEW_ROWS, predictor->leverages + m * NEW_ROWS);
    }
    for (int row = 0; row < n_rows; row++)
        predictions[row] = mix(predictor, x, row, weights ? weights[row] : 0);
}

/* ---- The kernel ---- */

struct Kernel {
    const StoredModels *stored;
    double **weights; /* for each model, its probability times beta S phi(point) */
    double *phi;
};

Kernel *kernel_new(Pool *pool, const StoredModels *stored, const double *point) {
    Kernel *kernel = POOL_NEW(pool, Kernel, 1);
    if (!kernel)
        return NULL;
    *kernel = (Kernel){stored, POOL_NEW(pool, double *, stored->n_models),
                       POOL_NEW(pool, double, (int64_t)stored_models_width(stored) * NEW_ROWS)};
    for (int m = 0; m < stored->n_models && !pool->exhausted; m++) {
        const StoredModel *model = &stored->models[m];
        const Posterior *posterior = &model->posterior;
        double *weights = kernel->weights[m] = POOL_NEW(pool, double, posterior->n_weights);
        if (!weights)
            break;
        stored_model_evaluate(model, point, 1, kernel->phi);
        for (int j = posterior->first_free; j < posterior->first_free + posterior->n_free; j++)
            weights[j] = model->probability * kernel->phi[(int64_t)j * NEW_ROWS];
        solve_root(posterior, CblasTrans, weights);
        solve_root(posterior, CblasNoTrans, weights);
    }
    return pool->exhausted ? NULL : kernel;
}

void kernel_run(Kernel *kernel, const double *x, int n_rows, double *values) {
    const StoredModels *stored = kernel->stored;
    for (int row = 0; row < n_rows; row++)
        values[row] = is_complete(x, stored->n_inputs, row) ? 0 : NAN;
    for (int m = 0; m < stored->n_models; m++) {
        if (stored->models[m].probability == 0)
            continue;
        stored_model_evaluate(&stored->models[m], x, n_rows, kernel->phi);
        combine(&stored->models[m].posterior, kernel->phi, n_rows, kernel->weights[m], 1, values);
    }
}
