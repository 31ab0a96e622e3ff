/* The mean and the equivalent kernel are weights on the features [1, k(X, x), k(point, x)], where X
 * is the rows and the point is the kernel's. */
#include "model/dual/process_posterior.h"

#include <cblas.h>
#include <float.h>
#include <string.h>

#include "base/status.h"
#include "model/weight_space.h"

typedef struct {
    Covariance covariance;
    Process process;
    double *weights; /* of the mean: w0, the dual weights, and 0 */
    Points block, point;
    ProcessDraws draws;
    double *deviates;
    double *kernel_weights;
    double *kernel_at_rows; /* for a weight of 1 */
    ProcessTable added;     /* the rows and those that wait for finish_rows, once there are any */
} ProcessPosterior;

static int count_features(const ProcessPosterior *own) {
    return own->process.inputs.n + 2;
}

static marlik_status solve(Fitted *self) {
    ProcessPosterior *own = self->posterior;
    const int n = self->rows.inputs.n;
    own->process = process_new(&self->pool, n, self->rows.inputs.n_inputs, own->covariance.n_theta);
    own->weights = POOL_NEW(&self->pool, double, n + 2);
    PASS(pool_status(&self->pool));
    const marlik_prior prior = {self->settings.prior.intercept, self->fit.alpha,
                                .beta = self->fit.beta};
    PASS(process_fit(&own->process, &own->covariance, &self->rows, &prior));
    const DualWeights dual = dual_form_weights(own->process.model);
    own->weights[0] = dual.w0;
    memcpy(own->weights + 1, dual.dual, sizeof(double) * n);
    return MARLIK_OK;
}

static marlik_status prepare(Fitted *self) {
    ProcessPosterior *own = self->posterior = POOL_NEW(&self->pool, ProcessPosterior, 1);
    PASS(pool_status(&self->pool));
    PASS(process_tuned_covariance(&self->model, fitted_hyperparameters(self), &own->covariance));
    own->block = points_new(&self->pool, NEW_ROWS, own->covariance.n_inputs);
    own->point = points_new(&self->pool, 1, own->covariance.n_inputs);
    self->work_width = self->rows.inputs.n + 2;
    return solve(self);
}

static void map_block(Fitted *self, InputBlock rows) {
    ProcessPosterior *own = self->posterior;
    process_set_points(&self->model, rows.x, NEW_ROWS, rows.n, &own->block);
}

static void fill_features(Fitted *self, InputBlock rows) {
    ProcessPosterior *own = self->posterior;
    double *last = rows.work + (int64_t)(count_features(own) - 1) * NEW_ROWS;
    map_block(self, rows);
    for (int row = 0; row < rows.n; row++) {
        rows.work[row] = 1;
        last[row] = 0;
    }
    covariance_between(&own->covariance, &own->block, &own->process.inputs, rows.work + NEW_ROWS,
                       NEW_ROWS);
    covariance_between(&own->covariance, &own->block, &own->point, last, NEW_ROWS);
}

static marlik_status start_draws(Fitted *self, const DrawRequest *request) {
    ProcessPosterior *own = self->posterior;
    own->draws = process_draws_new(&self->pool, own->process.inputs.n, own->covariance.n_inputs,
                                   request->count, request->for_sweeps);
    own->deviates = POOL_NEW(&self->pool, double, (int64_t)request->count *NEW_ROWS);
    PASS(pool_status(&self->pool));
    process_draws_start(&own->draws, &own->process, request->own_seed);
    return MARLIK_OK;
}

void process_add_deviates(ProcessDraws *draws, const Points *points, double *own,
                          const double *variances, double *work, double *values) {
    process_draw(draws, points, own, work, NEW_ROWS);
    for (int row = 0; row < points->n; row++)
        cblas_dscal(draws->count, sqrt(variances[row]), work + row, NEW_ROWS);
    for (int64_t k = 0; k < draws->count; k++)
        cblas_daxpy(points->n, 1, work + k * NEW_ROWS, 1, values + k * NEW_ROWS, 1);
}

/* From the features in the work. `draws` may be NULL. */
static void find_spread(ProcessPosterior *own, InputBlock rows, double *variances, double *draws) {
    double means[NEW_ROWS];
    if (!draws) {
        process_predict(&own->process, &own->block, means, variances);
        return;
    }
    features_combine(rows, own->weights, count_features(own), means);
    for (int64_t k = 0; k < own->draws.count; k++)
        memcpy(draws + k * NEW_ROWS, means, sizeof(double) * rows.n);
    process_add_deviates(&own->draws, &own->block, variances, variances, own->deviates, draws);
}

static void predict(Fitted *self, InputBlock rows, Predicted out) {
    ProcessPosterior *own = self->posterior;
    fill_features(self, rows);
    features_combine(rows, own->weights, count_features(own) - 1, out.means);
    find_spread(own, rows, out.leverages, out.draws);
    cblas_dscal(rows.n, self->fit.beta, out.leverages, 1);
}

static void sweep(Fitted *self, InputBlock rows, bool with_draws, double *values) {
    ProcessPosterior *own = self->posterior;
    double variances[NEW_ROWS];
    fill_features(self, rows);
    features_combine(rows, own->weights, count_features(own), values);
    if (with_draws)
        find_spread(own, rows, variances, values + NEW_ROWS);
}

static marlik_status joint_covariance(Fitted *self, InputBlock rows, double *means,
                                      double *covariance) {
    ProcessPosterior *own = self->posterior;
    const Points *inputs = &own->process.inputs;
    map_block(self, rows);
    covariance_between(&own->covariance, inputs, &own->block, rows.work, inputs->n);
    for (int64_t row = 0; row < rows.n; row++)
        means[row] = own->weights[0] +
                     cblas_ddot(inputs->n, rows.work + row * inputs->n, 1, own->weights + 1, 1);
    covariance_between(&own->covariance, &own->block, &own->block, covariance, rows.n);
    dual_form_covariance(own->process.model, rows.work, rows.n, covariance);
    return MARLIK_OK;
}

static marlik_status kernel_sum(const Fitted *self, Pool *pool, double *w0, KernelSum *sum) {
    const ProcessPosterior *own = self->posterior;
    *w0 = own->weights[0];
    *sum = (KernelSum){&own->process.inputs, own->weights + 1};
    return pool_status(pool);
}

/* The mean is sum a_j k(x, x_j), and k falls about in proportion to itself. So when input d of a
 * row takes the value of the next row, the mean moves as sum a_j k(x, x_j) (the change in
 * Delta_d^2). */
static void weigh_by_changes(const Covariance *covariance, const Points *rows, KernelSum mean,
                             double *pulls, double *importance) {
    const Points *support = mean.points;
    for (int i = 0; i < rows->n; i++) {
        const Points row = points_view(rows, i, 1);
        covariance_between(covariance, support, &row, pulls, support->n);
        for (int j = 0; j < support->n; j++)
            pulls[j] *= mean.weights[j];
        for (int d = 0; d < rows->n_inputs; d++) {
            const bool is_category = input_is_category(covariance->kinds, d);
            const double *u = points_column(support, d), from = points_column(rows, d)[i];
            const double to = points_column(rows, d)[(i + 1) % rows->n];
            double change = 0, *sum = &importance[input_column(covariance->kinds, d)];
            for (int j = 0; j < support->n && to != from; j++)
                change += pulls[j] * (is_category ? (u[j] != to) - (u[j] != from)
                                                  : square(u[j] - to) - square(u[j] - from));
            *sum = fmax(*sum, 0) + square(change);
        }
    }
}

/* An input's inverse lengths, shares and weights, summed; unless it has none of its own. */
void process_weigh_inputs(const Covariance *covariance, const Points *rows, KernelSum mean,
                          double *work, double *importance) {
    if (covariance_is_isotropic(covariance)) {
        weigh_by_changes(covariance, rows, mean, work, importance);
        return;
    }
    for (int i = 0; i < covariance->n_theta; i++) {
        const int column = input_column(covariance->kinds, covariance->parameters[i].input);
        if (column >= 0)
            importance[column] = fmax(importance[column], 0) + covariance->values[i];
    }
}

static void weigh_inputs(Fitted *self, InputBlock rows, double *importance) {
    ProcessPosterior *own = self->posterior;
    map_block(self, rows);
    process_weigh_inputs(&own->covariance, &own->block,
                         (KernelSum){&own->process.inputs, own->weights + 1}, rows.work,
                         importance);
}

void process_mark_inputs(const Fitted *self, bool *needed) {
    const ProcessSpec *spec = &self->model.spec.process;
    for (int i = 0; i < spec->n_inputs; i++)
        needed[process_column(spec, i)] = true;
}

/* ---- The equivalent kernel ---- */

/* With e each target's weight in the mean at the point p, the kernel is beta times the posterior
 * covariance of f(p) and f(x), which is (k(x, p) - sum e_i k(x, x_i)) / lambda plus a constant. The
 * constant is what makes it e_i / c_i at the fitted rows; it is taken at the first. */
static marlik_status start_kernel(Fitted *self, InputBlock point) {
    ProcessPosterior *own = self->posterior;
    const Process *process = &own->process;
    const int n = process->inputs.n;
    const double gain = self->probability * self->fit.beta / self->fit.alpha;
    double *weights = own->kernel_weights = POOL_NEW(&self->pool, double, n + 2);
    own->kernel_at_rows = POOL_NEW(&self->pool, double, n);
    PASS(pool_status(&self->pool));
    process_set_points(&self->model, point.x, NEW_ROWS, 1, &own->point);
    process_equivalent_kernel(process, &own->point, weights + 1);
    for (int i = 0; i < n; i++)
        own->kernel_at_rows[i] = self->probability * weights[i + 1] / process->weights[i];
    cblas_dscal(n, -gain, weights + 1, 1);
    weights[n + 1] = gain;

    const Points first = points_view(&process->inputs, 0, 1);
    covariance_between(&own->covariance, &process->inputs, &first, process->cross, n);
    covariance_between(&own->covariance, &own->point, &first, process->cross + n, 1);
    weights[0] = own->kernel_at_rows[0] - cblas_ddot(n + 1, process->cross, 1, weights + 1, 1);
    return MARLIK_OK;
}

/* The fitted row that this row of the block equals, or -1. */
static int find_fitted_row(const ProcessPosterior *own, int row) {
    const Points *inputs = &own->process.inputs;
    for (int i = 0; i < inputs->n; i++) {
        int d = 0;
        while (d < inputs->n_inputs &&
               points_column(inputs, d)[i] == points_column(&own->block, d)[row])
            d++;
        if (d == inputs->n_inputs)
            return i;
    }
    return -1;
}

/* At a fitted row the kernel is known without cancellation. */
static void add_kernel(Fitted *self, InputBlock rows, double *values, double *errors) {
    const ProcessPosterior *own = self->posterior;
    double sums[NEW_ROWS], sizes[NEW_ROWS];
    fill_features(self, rows);
    features_combine_sized(rows, own->kernel_weights, count_features(own), sums, sizes);
    for (int row = 0; row < rows.n; row++) {
        const int fitted = find_fitted_row(own, row);
        values[row] += fitted >= 0 ? own->kernel_at_rows[fitted] : sums[row];
        errors[row] += fitted >= 0 ? 0 : DBL_EPSILON * sizes[row];
    }
}

/* ---- More rows ---- */

/* Copies the rows into a table with room for so many. */
static marlik_status copy_rows(Fitted *self, ProcessRows rows, int room, ProcessTable *copy) {
    *copy = process_table_new(&self->pool, &self->model, room);
    PASS(pool_status(&self->pool));
    points_append(&copy->inputs, &rows.inputs, NULL, rows.inputs.n);
    for (int i = 0; i < rows.inputs.n; i++) {
        copy->targets[i] = rows.targets[i];
        copy->weights[i] = rows.weights ? rows.weights[i] : 1;
    }
    return MARLIK_OK;
}

marlik_status process_collect_rows(Fitted *self, ProcessTable *all, InputBlock rows,
                                   const double *t, const double *weights) {
    const ProcessRows earlier = all->targets ? process_table_rows(all) : self->rows;
    const int needed = earlier.inputs.n + rows.n;
    if (needed > self->model.type->max_rows)
        return MARLIK_TOO_LARGE;
    if (!all->targets || needed > all->max_rows)
        PASS(copy_rows(self, earlier, needed + (all->targets ? needed : needed / 8), all));
    memcpy(all->targets + all->inputs.n, t, sizeof(double) * rows.n);
    memcpy(all->weights + all->inputs.n, weights, sizeof(double) * rows.n);
    process_add_points(&self->model, rows.x, NEW_ROWS, rows.n, &all->inputs);
    return MARLIK_OK;
}

static marlik_status add_rows(Fitted *self, InputBlock rows, const double *t,
                              const double *weights) {
    return process_collect_rows(self, &((ProcessPosterior *)self->posterior)->added, rows, t,
                                weights);
}

/* t'Pt, where Pt is alpha times the dual weights, and beta c (t - w0) if alpha is infinite. */
static double misfit_of(const Fitted *self) {
    const ProcessPosterior *own = self->posterior;
    const Process *process = &own->process;
    const bool is_flat = self->settings.prior.intercept == MARLIK_INTERCEPT_FLAT;
    double sum = 0;
    for (int i = 0; i < process->inputs.n; i++) {
        const double t = process->targets[i] - (is_flat ? own->weights[0] : 0);
        sum += t * (isinf(self->fit.alpha) ? self->fit.beta * process->weights[i] * t
                                           : self->fit.alpha * own->weights[i + 1]);
    }
    return sum;
}

static marlik_status finish_rows(Fitted *self) {
    const ProcessPosterior *own = self->posterior;
    if (!own->added.targets)
        return MARLIK_OK;
    const double misfit = misfit_of(self), log_evidence = own->process.log_evidence;
    self->rows = process_table_rows(&own->added);
    PASS(solve(self));
    self->chi2 += misfit_of(self) - misfit;
    self->fit.log_evidence += own->process.log_evidence - log_evidence;
    self->model.size = self->model.n_basis = self->rows.inputs.n;
    self->work_width = count_features(own);
    return MARLIK_OK;
}

/* ---- In the results ---- */

void process_save_theta(const Fitted *self, Archive *archive) {
    const ProcessSpec *spec = &self->model.spec.process;
    const char **used = POOL_NEW(archive->pool, const char *, spec->n_inputs);
    const char *names[MAX_COVARIANCE_THETA];
    Covariance covariance;
    if (!archive->succeeded(archive, pool_status(archive->pool)) ||
        !archive->succeeded(archive, process_tuned_covariance(
                                         &self->model, fitted_hyperparameters(self), &covariance)))
        return;
    for (int i = 0; i < spec->n_inputs; i++)
        used[i] = archive->input_names[process_column(spec, i)];
    for (int i = 0; i < covariance.n_theta; i++) {
        const size_t size = 1 + (size_t)covariance_theta_name(&covariance, i, used, NULL, 0);
        char *name = POOL_NEW(archive->pool, char, (int64_t)size);
        if (name)
            covariance_theta_name(&covariance, i, used, name, size);
        names[i] = name;
    }
    archive_put_theta(archive, self, names);
}

static bool load(Fitted *self, Archive *archive) {
    return archive->check(archive, self->rows.targets != NULL, "t");
}

const PosteriorType process_posterior = {
    .save = process_save_theta,
    .load = load,
    .prepare = prepare,
    .predict = predict,
    .covariance = joint_covariance,
    .kernel_sum = kernel_sum,
    .start_draws = start_draws,
    .sweep = sweep,
    .weigh_inputs = weigh_inputs,
    .mark_inputs = process_mark_inputs,
    .start_kernel = start_kernel,
    .add_kernel = add_kernel,
    .add_rows = add_rows,
    .finish_rows = finish_rows,
};
