#include "model/inducing/inducing_posterior.h"

#include <cblas.h>

#include "base/status.h"
#include "model/dual/process_posterior.h"
#include "model/inducing/centres.h"

typedef struct {
    WeightSpace space;
    Centres centres;
    Points block;          /* the rows of the last features */
    double lack[NEW_ROWS]; /* at those */
    Process lacking;       /* whose posterior is what the features lack, for draws */
    ProcessDraws draws;
    double *deviates;
} InducingSpace;

static void features(Fitted *self, InputBlock rows) {
    InducingSpace *own = self->posterior;
    process_set_points(&self->model, rows.x, NEW_ROWS, rows.n, &own->block);
    centres_features(&own->centres, &own->block, rows.work + NEW_ROWS, NEW_ROWS, own->lack);
}

WeightSpace *inducing_space_new(Fitted *self) {
    return weight_space_new(self, sizeof(InducingSpace), features);
}

static marlik_status prepare(Fitted *self) {
    InducingSpace *own = self->posterior;
    const Points *points = &self->rows.inputs;
    Covariance covariance;
    PASS(process_tuned_covariance(&self->model, fitted_hyperparameters(self), &covariance));
    own->block = points_new(&self->pool, NEW_ROWS, points->n_inputs);
    own->centres = centres_new(&self->pool, points->n, points->n_inputs);
    self->work_width = points->n + 2;
    PASS(pool_status(&self->pool));
    return centres_set(&own->centres, &covariance, points);
}

/* At a row of the last features. */
static double added_variance(const Fitted *self, int row) {
    const InducingSpace *own = self->posterior;
    return fmax(own->lack[row] - fitted_hyperparameters(self)->lack, 0) / self->fit.alpha;
}

static void predict(Fitted *self, InputBlock rows, Predicted out) {
    InducingSpace *own = self->posterior;
    double variances[NEW_ROWS], lacking[NEW_ROWS];
    weight_space_predict(self, rows, out);
    for (int row = 0; row < rows.n; row++) {
        variances[row] = added_variance(self, row);
        out.leverages[row] += self->fit.beta * variances[row];
    }
    if (out.draws)
        process_add_deviates(&own->draws, &own->block, lacking, variances, own->deviates,
                             out.draws);
}

/* The added variance has the correlations of k(x, x') - psi(x)'psi(x'), as it has in a draw. */
static marlik_status joint_covariance(Fitted *self, InputBlock rows, double *means,
                                      double *covariance) {
    InducingSpace *own = self->posterior;
    const int n = rows.n;
    LOCAL_POOL pool = {0};
    double *lack = POOL_NEW(&pool, double, n *n), *psi = rows.work + NEW_ROWS, gains[NEW_ROWS];
    PASS(pool_status(&pool));
    features(self, rows);
    covariance_between(&own->centres.covariance, &own->block, &own->block, lack, n);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, own->centres.points.n, -1, psi,
                NEW_ROWS, psi, NEW_ROWS, 1, lack, n);
    PASS(weight_space_covariance(self, rows, means, covariance));
    for (int row = 0; row < n; row++)
        gains[row] = own->lack[row] > 0 ? sqrt(added_variance(self, row) / own->lack[row]) : 0;
    for (int b = 0; b < n; b++)
        for (int a = 0; a < n; a++)
            covariance[b * n + a] += gains[a] * gains[b] * lack[b * n + a];
    return MARLIK_OK;
}

/* Inside the data's range the features lack little, so sweeps leave that out. */
static marlik_status start_draws(Fitted *self, const DrawRequest *request) {
    InducingSpace *own = self->posterior;
    const Points *points = &own->centres.points;
    PASS(weight_space_start_draws(self, request));
    if (request->for_sweeps)
        return MARLIK_OK;
    own->lacking =
        process_new(&self->pool, points->n, points->n_inputs, own->centres.covariance.n_theta);
    own->draws = process_draws_new(&self->pool, points->n, points->n_inputs, request->count, false);
    own->deviates = POOL_NEW(&self->pool, double, (int64_t)request->count *NEW_ROWS);
    PASS(pool_status(&self->pool));
    PASS(centres_lacking_process(&own->centres, &own->lacking));
    process_draws_start(&own->draws, &own->lacking, request->own_seed);
    return MARLIK_OK;
}

/* The features are L^-1 k(Z, x), so the weights on k(Z, x) are L^-T w. */
static KernelSum sum_over_centres(const Fitted *self, double *weights) {
    const Centres *centres = &((const InducingSpace *)self->posterior)->centres;
    const int m = centres->points.n;
    cblas_dcopy(m, weight_space(self)->of.posterior.weights + 1, 1, weights, 1);
    cblas_dtrsv(CblasColMajor, CblasLower, CblasTrans, CblasNonUnit, m, centres->root,
                centres->max_centres, weights, 1);
    return (KernelSum){&centres->points, weights};
}

static marlik_status kernel_sum(const Fitted *self, Pool *pool, double *w0, KernelSum *sum) {
    double *weights = POOL_NEW(pool, double, self->rows.inputs.n);
    PASS(pool_status(pool));
    *w0 = weight_space(self)->of.posterior.weights[0];
    *sum = sum_over_centres(self, weights);
    return MARLIK_OK;
}

static void weigh_inputs(Fitted *self, InputBlock rows, double *importance) {
    InducingSpace *own = self->posterior;
    process_set_points(&self->model, rows.x, NEW_ROWS, rows.n, &own->block);
    process_weigh_inputs(&own->centres.covariance, &own->block, sum_over_centres(self, rows.work),
                         rows.work + own->centres.points.n, importance);
}

/* Its basis functions are its features, and have no names. */
static void save(const Fitted *self, Archive *archive) {
    const Posterior *posterior = &weight_space(self)->of.posterior;
    weight_space_put_mean(self, archive, posterior->n_weights, posterior->weights, NULL);
    weight_space_put_matrices(self, archive, posterior->n_weights, NULL);
    process_save_theta(self, archive);
}

static bool load(Fitted *self, Archive *archive) {
    inducing_space_new(self);
    return archive->succeeded(archive, pool_status(&self->pool)) &&
           weight_space_get(self, archive, self->rows.inputs.n, "weights", "precision_factor");
}

const PosteriorType inducing_posterior = {
    .save = save,
    .load = load,
    .prepare = prepare,
    .predict = predict,
    .covariance = joint_covariance,
    .kernel_sum = kernel_sum,
    .start_draws = start_draws,
    .sweep = weight_space_sweep,
    .weigh_inputs = weigh_inputs,
    .mark_inputs = process_mark_inputs,
    .start_kernel = weight_space_start_kernel,
    .add_kernel = weight_space_add_kernel,
    .add_rows = weight_space_add_rows,
};
