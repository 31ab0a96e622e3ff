#include "model/weight_space.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <string.h>

#include "base/status.h"

WeightSpace *weight_space_new(Fitted *self, size_t size, FeatureMap *features) {
    WeightSpace *space = self->posterior = pool_take(&self->pool, 1, size);
    if (space)
        *space = (WeightSpace){.of.alpha = self->fit.alpha, .features = features};
    return space;
}

marlik_status weight_space_solve(Fitted *self, const RotatedRows *rows) {
    BasisPosterior *of = &weight_space(self)->of;
    const ScaledPrior prior = {self->settings.prior.intercept,
                               model_column_scales(&self->model, self->context), self->fit};
    PASS(basis_posterior_create(&self->pool, rows, &prior, of));
    of->posterior.weights[0] += self->train.origin;
    return MARLIK_OK;
}

static void fill_features(Fitted *self, InputBlock rows) {
    for (int row = 0; row < rows.n; row++)
        rows.work[row] = 1;
    weight_space(self)->features(self, rows);
}

/* The features that lie outside a span follow those of the posterior. */
static const double *outside_features(const WeightSpace *space, InputBlock rows) {
    return rows.work + (int64_t)space->of.posterior.n_weights * NEW_ROWS;
}

void features_combine(InputBlock rows, const double *weights, int n_weights, double *values) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, rows.n, n_weights, 1, rows.work, NEW_ROWS, weights, 1,
                0, values, 1);
}

void features_combine_sized(InputBlock rows, const double *weights, int n_weights, double *values,
                            double *sizes) {
    features_combine(rows, weights, n_weights, values);
    memset(sizes, 0, sizeof(double) * rows.n);
    for (int64_t j = 0; j < n_weights; j++)
        for (int row = 0; row < rows.n; row++)
            sizes[row] += fabs(rows.work[j * NEW_ROWS + row] * weights[j]);
}

void weight_space_predict(Fitted *self, InputBlock rows, Predicted out) {
    const WeightSpace *space = weight_space(self);
    const Posterior *posterior = &space->of.posterior;
    fill_features(self, rows);
    features_combine(rows, posterior->weights, posterior->n_weights, out.means);
    for (int64_t k = 0; out.draws && k < space->n_draws; k++)
        features_combine(rows, space->drawn + (1 + k) * space->n_drawn_weights,
                         space->n_drawn_weights, out.draws + k * NEW_ROWS);
    posterior_leverages(posterior, rows.work, rows.n, NEW_ROWS, out.leverages);
    const double *outside = outside_features(space, rows);
    const double ratio = self->fit.beta / self->fit.alpha;
    for (int64_t j = 0; j < space->of.span.n_basis; j++)
        for (int row = 0; row < rows.n; row++)
            out.leverages[row] += ratio * square(outside[j * NEW_ROWS + row]);
}

/* phi' S phi [3.63], where finding the leverages leaves phi' T^-1 in place of phi'. */
marlik_status weight_space_covariance(Fitted *self, InputBlock rows, double *means,
                                      double *covariance) {
    const WeightSpace *space = weight_space(self);
    const Posterior *posterior = &space->of.posterior;
    double leverages[NEW_ROWS];
    fill_features(self, rows);
    features_combine(rows, posterior->weights, posterior->n_weights, means);
    posterior_leverages(posterior, rows.work, rows.n, NEW_ROWS, leverages);
    const double *whitened = rows.work + (int64_t)posterior->first_free * NEW_ROWS;
    const double *outside = outside_features(space, rows);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, rows.n, rows.n, posterior->n_free,
                1 / posterior->beta, whitened, NEW_ROWS, whitened, NEW_ROWS, 0, covariance, rows.n);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, rows.n, rows.n, space->of.span.n_basis,
                1 / self->fit.alpha, outside, NEW_ROWS, outside, NEW_ROWS, 1, covariance, rows.n);
    return MARLIK_OK;
}

/* ---- Draws ---- */

/* Solves with T or its transpose, on the free part of (w0, w). */
static void solve_root(const Posterior *posterior, enum CBLAS_TRANSPOSE transpose,
                       double *weights) {
    if (posterior->n_free > 0)
        cblas_dtrsv(CblasColMajor, CblasUpper, transpose, CblasNonUnit, posterior->n_free,
                    posterior->root, posterior->n_free, weights + posterior->first_free, 1);
}

/* m + T^-1 z / sqrt(beta), with z standard normal and T's diagonal made positive, as the signs
 * of its rows depend on the route. */
static void draw_weights(const BasisPosterior *of, Random *random, double *weights) {
    const Posterior *posterior = &of->posterior;
    for (int64_t j = 0; j < posterior->n_free; j++)
        weights[posterior->first_free + j] =
            random_normal(random) /
            copysign(sqrt(posterior->beta), posterior->root[j * (posterior->n_free + 1)]);
    solve_root(posterior, CblasNoTrans, weights);
    cblas_daxpy(posterior->n_weights, 1, posterior->weights, 1, weights, 1);
    for (int j = 0; j < of->span.n_basis; j++)
        weights[posterior->n_weights + j] = random_normal(random) / sqrt(of->alpha);
}

marlik_status weight_space_start_draws(Fitted *self, const DrawRequest *request) {
    WeightSpace *space = weight_space(self);
    const int64_t width = space->n_drawn_weights = weight_space_width(space);
    space->n_draws = request->count;
    space->drawn = POOL_NEW(&self->pool, double, (1 + request->count) * width);
    PASS(pool_status(&self->pool));
    memcpy(space->drawn, space->of.posterior.weights,
           sizeof(double) * space->of.posterior.n_weights);
    for (int k = 0; k < request->count; k++)
        draw_weights(&space->of, &request->streams[k], space->drawn + (1 + k) * width);
    return MARLIK_OK;
}

void weight_space_combine(const WeightSpace *space, InputBlock rows, bool with_draws,
                          double *values) {
    const int width = space->n_drawn_weights;
    if (with_draws)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, rows.n, 1 + space->n_draws, width, 1,
                    rows.work, NEW_ROWS, space->drawn, width, 0, values, NEW_ROWS);
    else
        features_combine(rows, space->drawn, width, values);
}

void weight_space_sweep(Fitted *self, InputBlock rows, bool with_draws, double *values) {
    fill_features(self, rows);
    weight_space_combine(weight_space(self), rows, with_draws, values);
}

/* ---- The equivalent kernel ---- */

/* beta S phi = T^-1 T'^-1 phi, without what an exact fit's boost adds at the fitted rows. */
marlik_status weight_space_start_kernel(Fitted *self, InputBlock point) {
    WeightSpace *space = weight_space(self);
    const Posterior *posterior = &space->of.posterior;
    double *weights = space->kernel = POOL_NEW(&self->pool, double, weight_space_width(space));
    PASS(pool_status(&self->pool));
    fill_features(self, point);
    for (int j = posterior->first_free; j < posterior->first_free + posterior->n_free; j++)
        weights[j] = self->probability / posterior->boost * point.work[(int64_t)j * NEW_ROWS];
    solve_root(posterior, CblasTrans, weights);
    solve_root(posterior, CblasNoTrans, weights);
    cblas_daxpy(space->of.span.n_basis, self->probability * self->fit.beta / self->fit.alpha,
                outside_features(space, point), NEW_ROWS, weights + posterior->n_weights, 1);
    return MARLIK_OK;
}

void weight_space_add_kernel(Fitted *self, InputBlock rows, double *values, double *errors) {
    const WeightSpace *space = weight_space(self);
    double own[NEW_ROWS], sizes[NEW_ROWS];
    fill_features(self, rows);
    features_combine_sized(rows, space->kernel, weight_space_width(space), own, sizes);
    /* A span's features are themselves sums, each as uncertain as the largest. */
    const int rank = space->of.span.rank;
    const double length = cblas_dnrm2(rank, space->kernel + 1, 1);
    for (int row = 0; row < rows.n; row++) {
        sizes[row] += length * cblas_dnrm2(rank, rows.work + NEW_ROWS + row, NEW_ROWS);
        errors[row] += DBL_EPSILON * sizes[row];
        values[row] += own[row];
    }
}

/* ---- More rows ---- */

static double log_det_root(const Posterior *posterior) {
    double sum = 0;
    for (int64_t j = 0; j < posterior->n_free; j++)
        sum += log(fabs(posterior->root[j * (posterior->n_free + 1)]));
    return sum;
}

static bool has_unseen_level(const Model *model, InputBlock rows) {
    for (int64_t input = 0; input < model->n_inputs; input++)
        for (int row = 0; model->scales[input].n_levels > 0 && row < rows.n; row++)
            if (rows.x[input * NEW_ROWS + row] >= model->scales[input].n_levels)
                return true;
    return false;
}

static void fill_features_and_targets(Fitted *self, InputBlock rows, const double *t) {
    const int64_t n_weights = weight_space(self)->of.posterior.n_weights;
    fill_features(self, rows);
    memcpy(rows.work + n_weights * NEW_ROWS, t, sizeof(double) * rows.n);
}

/* These two leave [features t] in the work, with noise that is independent and of precision beta.
 */
static void weigh_rows(Fitted *self, InputBlock rows, const double *t, const double *weights,
                       double *sum_log_weights) {
    double roots[NEW_ROWS];
    for (int row = 0; row < rows.n; row++) {
        roots[row] = sqrt(weights[row]);
        *sum_log_weights += log(weights[row]);
    }
    fill_features_and_targets(self, rows, t);
    for (int64_t j = 0; j <= weight_space(self)->of.posterior.n_weights; j++)
        for (int row = 0; row < rows.n; row++)
            rows.work[j * NEW_ROWS + row] *= roots[row];
}

/* An unseen level has no weight, so its effect counts as noise that its rows share. That has the
 * covariance of the function, less the part from the weights. */
static marlik_status whiten_rows(Fitted *self, InputBlock rows, const double *t,
                                 const double *weights, double *sum_log_weights) {
    const int n = rows.n;
    LOCAL_POOL pool = {0};
    double *noise = POOL_NEW(&pool, double, n *n), *of_weights = POOL_NEW(&pool, double, n *n);
    PASS(pool_status(&pool));
    double means[NEW_ROWS];
    PASS(posterior_type(self)->covariance(self, rows, means, noise));
    PASS(weight_space_covariance(self, rows, means, of_weights));
    for (int i = 0; i < n * n; i++)
        noise[i] = self->fit.beta * (noise[i] - of_weights[i]);
    for (int row = 0; row < n; row++) { /* rounding must not hide the rows' own noise */
        double *diagonal = &noise[row * n + row];
        *diagonal += fmax(1 / weights[row],
                          1e-10 * (*diagonal + self->fit.beta * of_weights[row * n + row]));
    }
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'L', n, noise, n) != 0)
        return MARLIK_NOT_FINITE;
    for (int row = 0; row < n; row++)
        *sum_log_weights -= 2 * log(noise[row * n + row]);
    fill_features_and_targets(self, rows, t);
    cblas_dtrsm(CblasColMajor, CblasLeft, CblasLower, CblasNoTrans, CblasNonUnit, n,
                weight_space(self)->of.posterior.n_weights + 1, 1, noise, n, rows.work, NEW_ROWS);
    return MARLIK_OK;
}

/* The evidence gains (n/2) ln(beta / 2 pi) + (1/2) sum ln c - chi2 / 2 - the rise in ln |T|. */
marlik_status weight_space_add_rows(Fitted *self, InputBlock rows, const double *t,
                                    const double *weights) {
    Posterior *posterior = &weight_space(self)->of.posterior;
    posterior->boost = 1; /* the new rows enter at their own weights */
    double sum_log_weights = 0;
    if (has_unseen_level(&self->model, rows))
        PASS(whiten_rows(self, rows, t, weights, &sum_log_weights));
    else
        weigh_rows(self, rows, t, weights, &sum_log_weights);
    const double before = log_det_root(posterior);
    double gain = 0;
    PASS(posterior_add_rows(posterior, rows.work, rows.n, NEW_ROWS, &gain));
    self->chi2 +=
        rows.n * log(self->fit.beta / (2 * M_PI)) - 2 * (gain + log_det_root(posterior) - before);
    self->fit.log_evidence += gain;
    self->fit.log_evidence += sum_log_weights / 2;
    return MARLIK_OK;
}

/* ---- In the results ---- */

void weight_space_put_mean(const Fitted *self, Archive *archive, int order, const double *weights,
                           const char **names) {
    const Posterior *posterior = &weight_space(self)->of.posterior;
    const StoredField fields[] = {
        DIMENSION("weight", order, "weight number"),
        ATTRIBUTE("boost", posterior->boost > 1 ? FIELD(posterior, boost) : NO_VALUES),
        VARIABLE("term", names, "weight", "basis function"),
        VARIABLE("weights", weights, "weight", "posterior mean, w0 first",
                 .labels = names ? "term" : NULL),
        {0},
    };
    archive->walk(archive, fields);
}

void weight_space_put_matrices(const Fitted *self, Archive *archive, int order, const int *places) {
    enum { MOST_WITH_COVARIANCE = 501 }; /* for centres, whose weights mean nothing to people */
    const Posterior *posterior = &weight_space(self)->of.posterior;
    const bool is_lean = self->model.type->approximates && order > MOST_WITH_COVARIANCE;
    const StoredField fields[] = {
        DIMENSION("weight_2", order, "weight number"),
        {STORED_ROOT, "precision_factor", NO_VALUES, order, "weight weight_2",
         "lower triangular L; the posterior precision is beta L L'", .posterior = posterior,
         .places = places},
        {is_lean ? STORED_END : STORED_COVARIANCE, "covariance", NO_VALUES, order,
         "weight weight_2", "posterior covariance", .posterior = posterior, .places = places},
        {0},
    };
    archive->walk(archive, fields);
}

bool weight_space_get(Fitted *self, Archive *archive, int n_features, const char *weights,
                      const char *root) {
    Posterior *posterior = &weight_space(self)->of.posterior;
    *posterior = posterior_shape(n_features, self->settings.prior.intercept, &self->fit);
    archive->walk(archive, (StoredField[]){
                               ATTRIBUTE("boost", FIELD(posterior, boost), .optional = true), {0}});
    TRY(archive->check(archive, posterior->boost >= 1, "boost"));
    const int64_t order = posterior->n_weights, first = posterior->first_free;
    const int64_t n_free = posterior->n_free;
    posterior->weights = archive_numbers(archive, weights, order);
    posterior->root = archive_numbers(archive, root, order * order);
    TRY(posterior->root);
    for (int64_t j = 0; j < n_free; j++) {
        double *column = posterior->root + j * n_free;
        memmove(column, posterior->root + (first + j) * order + first, sizeof(double) * n_free);
        TRY(archive->check(archive, column[j] != 0, root));
    }
    return true;
}
