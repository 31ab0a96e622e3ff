#include "model/neighbours/posterior.h"

#include <string.h>

#include "base/status.h"
#include "model/dual/process_model.h"
#include "model/dual/process_posterior.h"
#include "model/neighbours/draws.h"

enum {
    WAVE_SETS = 4,
    SWEPT_DRAW_NEIGHBOURS = 32, /* which set only how a sweep's draws are correlated */
    MOST_JOINT_ROWS = 1024,
};

typedef struct {
    NearProcess process;
    LocalFit local;
    Points block;
    LocalDraws draws;
    Fitted kernel;      /* the exact process on the neighbours of the kernel's point */
    int *kernel_rows;   /* those */
    ProcessTable added; /* the rows and those that wait for finish_rows, once there are any */
} NeighbourPosterior;

/* Only allocates. */
static void take_room(Pool *pool, NeighbourPosterior *own, int n_rows, int n_inputs, int count) {
    own->process = near_process_new(pool, n_rows, n_inputs, count);
    own->local = local_fit_new(pool, &own->process, n_inputs, count);
    own->block = points_new(pool, NEW_ROWS, n_inputs);
}

static marlik_status take_rows(Fitted *self) {
    NeighbourPosterior *own = self->posterior;
    NearProcess *process = &own->process;
    const RowView rows = fitted_rows(self);
    take_room(&self->pool, own, rows.n_rows, rows.n_inputs, neighbours_in_use(self->context));
    PASS(pool_status(&self->pool));
    PASS(
        process_tuned_covariance(&self->model, fitted_hyperparameters(self), &process->covariance));
    near_process_take_rows(process, rows);
    process->emphasis = (int)fitted_hyperparameters(self)->emphasis;
    near_process_set_noise(process, self->fit.alpha / self->fit.beta,
                           self->settings.prior.intercept);
    return MARLIK_OK;
}

static void pool_and_plant(NeighbourPosterior *own) {
    near_process_pool(&own->process);
    (void)near_process_plant(&own->process, ALL_KEYS);
}

static marlik_status prepare(Fitted *self) {
    self->posterior = POOL_NEW(&self->pool, NeighbourPosterior, 1);
    self->work_width = neighbours_in_use(self->context) + 2; /* as the kernel's process needs */
    PASS(pool_status(&self->pool));
    PASS(take_rows(self));
    pool_and_plant(self->posterior);
    return MARLIK_OK;
}

static NeighbourPosterior *map_block(Fitted *self, InputBlock rows) {
    NeighbourPosterior *own = self->posterior;
    process_set_points(&self->model, rows.x, NEW_ROWS, rows.n, &own->block);
    return own;
}

static LocalPrediction predict_row(NeighbourPosterior *own, int row, int count) {
    const Points point = points_view(&own->block, row, 1);
    return local_predict(&own->local, &point, ANY_ROW, count);
}

/* ---- Predictions and draws ---- */

static marlik_status start_draws(Fitted *self, const DrawRequest *request) {
    NeighbourPosterior *own = self->posterior;
    own->draws = local_draws_new(&self->pool, own->block.n_inputs, neighbours_in_use(self->context),
                                 request->count, request->for_sweeps ? 1 : WAVE_SETS);
    PASS(pool_status(&self->pool));
    local_draws_start(&own->draws, &own->process.covariance, request->own_seed);
    return MARLIK_OK;
}

/* Into one row of a block, with the correlations of the last local fit. */
static void draw_about(const Fitted *self, LocalPrediction at, double *draws) {
    NeighbourPosterior *own = self->posterior;
    const double sd = sqrt(at.leverage / self->fit.beta);
    if (!isnan(at.mean))
        local_draw(&own->draws, &own->local, draws, NEW_ROWS);
    for (int64_t k = 0; k < own->draws.count; k++)
        draws[k * NEW_ROWS] = at.mean + sd * draws[k * NEW_ROWS];
}

static void predict(Fitted *self, InputBlock rows, Predicted out) {
    NeighbourPosterior *own = map_block(self, rows);
    for (int row = 0; row < rows.n; row++) {
        const LocalPrediction at = predict_row(own, row, neighbours_in_use(self->context));
        out.means[row] = at.mean;
        out.leverages[row] = at.leverage;
        if (out.draws)
            draw_about(self, at, out.draws + row);
    }
}

static void sweep(Fitted *self, InputBlock rows, bool with_draws, double *values) {
    NeighbourPosterior *own = map_block(self, rows);
    const int count = MIN(neighbours_in_use(self->context), FEWEST_NEIGHBOURS);
    for (int row = 0; row < rows.n; row++) {
        const LocalPrediction at = predict_row(own, row, count);
        values[row] = at.mean;
        if (!with_draws)
            continue;
        (void)predict_row(own, row, MIN(count, SWEPT_DRAW_NEIGHBOURS));
        draw_about(self, at, values + NEW_ROWS + row);
    }
}

double neighbours_sweep_bytes(const Model *model, Pool counter) {
    const int n_inputs = model->spec.process.n_inputs;
    NeighbourPosterior own;
    take_room(&counter, &own, (int)model->n_rows, n_inputs, model->n_basis);
    return BYTES_OF(counter, local_draws_new, n_inputs, model->n_basis, MAX_SWEPT_DRAWS, 1);
}

ModelSeconds neighbours_sweep_seconds(const Model *model, const Covariance *covariance) {
    const double waves = SWEPT_DRAW_NEIGHBOURS * N_WAVES * (2e-9 + 0.1e-9 * covariance->n_inputs);
    return (ModelSeconds){.mean = local_seconds(covariance, MIN(model->n_basis, FEWEST_NEIGHBOURS)),
                          .variance = local_seconds(covariance, SWEPT_DRAW_NEIGHBOURS) + waves,
                          .draw = SWEPT_DRAW_NEIGHBOURS * 25e-9};
}

/* How far the input moves the neighbours. */
static void weigh_inputs(Fitted *self, InputBlock rows, double *importance) {
    (void)rows;
    const NearProcess *process = &((NeighbourPosterior *)self->posterior)->process;
    for (int d = 0; d < process->rows.n_inputs; d++)
        importance[process_column(&self->model.spec.process, d)] = process->stretch[d];
}

/* ---- Through an exact process on some of the rows ---- */

/* It allocates from `pool`, which it keeps until the caller takes it back. */
static marlik_status open_exact(const Fitted *self, const int *rows, int count, Pool pool,
                                Fitted *exact) {
    const RowView *view = &((NeighbourPosterior *)self->posterior)->process.rows;
    *exact = (Fitted){process_on_rows(&self->model, count),
                      self->settings,
                      .context = self->context,
                      .fit = self->fit,
                      .probability = self->probability,
                      .pool = pool};
    ProcessTable table = process_table_new(&exact->pool, &exact->model, count);
    PASS(pool_status(&exact->pool));
    row_view_points(view, rows, count, &table.inputs);
    for (int i = 0; i < count; i++) {
        table.targets[i] = row_view_target(view, rows[i]);
        table.weights[i] = row_view_weight(view, rows[i]);
    }
    exact->rows = process_table_rows(&table);
    return fitted_prepare(exact);
}

static bool is_listed(const int *rows, int count, int row) {
    for (int i = 0; i < count; i++)
        if (rows[i] == row)
            return true;
    return false;
}

/* Lists the `each` nearest rows of every point. Returns their number, or -1 if they pass `room`. */
static int pool_neighbours(NeighbourPosterior *own, int each, int room, int *rows) {
    int count = 0, *found = own->local.rows;
    for (int at = 0; at < own->block.n; at++) {
        const Points point = points_view(&own->block, at, 1);
        const int n = tree_find(own->process.tree, &point, ANY_ROW, each, found);
        for (int i = 0; i < n; i++) {
            if (is_listed(rows, count, found[i]))
                continue;
            if (count == room)
                return -1;
            rows[count++] = found[i];
        }
    }
    return count;
}

/* Gives each row the mean and the variance of its own prediction, and keeps the correlations. */
static void rescale(Fitted *self, InputBlock rows, double *means, double *covariance) {
    const int n = rows.n;
    double gains[NEW_ROWS];
    predict(self, rows, (Predicted){means, gains, NULL});
    for (int a = 0; a < n; a++) {
        const double variance = covariance[a * (n + 1)];
        gains[a] = variance <= 0 ? 0 : sqrt(gains[a] / self->fit.beta / variance);
    }
    for (int b = 0; b < n; b++)
        for (int a = 0; a < n; a++)
            covariance[b * n + a] *= gains[a] * gains[b];
}

/* From one set of rows, to which every point brings its neighbours. Points that lie far apart can
 * each bring only their nearest few. */
static marlik_status joint_covariance(Fitted *self, InputBlock rows, double *means,
                                      double *covariance) {
    NeighbourPosterior *own = map_block(self, rows);
    const int most = neighbours_in_use(self->context), room = MAX(MOST_JOINT_ROWS, 2 * most);
    LOCAL_POOL pool = {0};
    int *listed = POOL_NEW(&pool, int, room);
    rows.work = POOL_NEW(&pool, double, (int64_t)room *rows.n);
    PASS(pool_status(&pool));
    int each = most, count = 0;
    while ((count = pool_neighbours(own, each, room, listed)) < 0)
        each /= 2;
    Fitted exact;
    marlik_status status = open_exact(self, listed, MAX(count, 1), (Pool){0}, &exact);
    if (status == MARLIK_OK)
        status = posterior_type(&exact)->covariance(&exact, rows, means, covariance);
    fitted_close(&exact);
    if (status == MARLIK_OK && each < most)
        rescale(self, rows, means, covariance);
    return status;
}

static marlik_status start_kernel(Fitted *self, InputBlock point) {
    NeighbourPosterior *own = map_block(self, point);
    const int most = neighbours_in_use(self->context);
    own->kernel_rows = POOL_NEW(&self->pool, int, most);
    PASS(pool_status(&self->pool));
    const int count = tree_find(own->process.tree, &own->block, ANY_ROW, most, own->kernel_rows);
    marlik_status status = open_exact(self, own->kernel_rows, count, self->pool, &own->kernel);
    if (status == MARLIK_OK)
        status = posterior_type(&own->kernel)->start_kernel(&own->kernel, point);
    self->pool = own->kernel.pool;
    return status;
}

/* The kernel is 0 wherever the nearest row is not among the point's neighbours. */
static void add_kernel(Fitted *self, InputBlock rows, double *values, double *errors) {
    NeighbourPosterior *own = map_block(self, rows);
    double own_values[NEW_ROWS] = {0}, own_errors[NEW_ROWS] = {0};
    posterior_type(&own->kernel)->add_kernel(&own->kernel, rows, own_values, own_errors);
    for (int row = 0; row < rows.n; row++) {
        const Points point = points_view(&own->block, row, 1);
        int nearest = -1;
        if (tree_find(own->process.tree, &point, ANY_ROW, 1, &nearest) == 0 ||
            is_listed(own->kernel_rows, own->kernel.rows.inputs.n, nearest)) {
            values[row] += own_values[row];
            errors[row] += own_errors[row];
        }
    }
}

/* ---- More rows ---- */

static marlik_status add_rows(Fitted *self, InputBlock rows, const double *t,
                              const double *weights) {
    NeighbourPosterior *own = self->posterior;
    return process_collect_rows(self, &own->added, rows, t, weights);
}

/* Each new row adds the density of its target given its nearest among the rows before it. */
static marlik_status finish_rows(Fitted *self) {
    NeighbourPosterior *own = self->posterior;
    if (!own->added.targets)
        return MARLIK_OK;
    Eligible earlier = ANY_ROW;
    earlier.end = self->rows.inputs.n;
    self->rows = process_table_rows(&own->added);
    PASS(take_rows(self));
    (void)near_process_plant(&own->process, ALL_KEYS);
    for (const RowView *view = &own->process.rows; earlier.end < view->n_rows; earlier.end++) {
        const LocalPrediction at =
            local_predict_row(&own->local, earlier.end, earlier, neighbours_in_use(self->context));
        const double precision =
            self->fit.beta / (at.leverage + 1 / row_view_weight(view, earlier.end));
        const double misfit = precision * square(row_view_target(view, earlier.end) - at.mean);
        self->chi2 += misfit;
        self->fit.log_evidence += (log(precision / (2 * M_PI)) - misfit) / 2;
    }
    pool_and_plant(own);
    return MARLIK_OK;
}

/* ---- In the results ---- */

static void transfer_count(Archive *archive, int *count) {
    archive->walk(archive, (StoredField[]){ATTRIBUTE("neighbours_used", VALUES(count)), {0}});
}

static void save(const Fitted *self, Archive *archive) {
    int count = neighbours_in_use(self->context);
    transfer_count(archive, &count);
    process_save_theta(self, archive);
}

static bool load(Fitted *self, Archive *archive) {
    int count = 0;
    transfer_count(archive, &count);
    ((Hyperparameters *)self->context)->n_centres = count;
    return archive->check(archive, count > 0 && count <= MAX_PROCESS_ROWS, "neighbours_used") &&
           archive->check(archive, self->rows.targets != NULL, "t");
}

const PosteriorType neighbours_posterior = {
    .is_local = true,
    .save = save,
    .load = load,
    .prepare = prepare,
    .predict = predict,
    .covariance = joint_covariance,
    .start_draws = start_draws,
    .sweep = sweep,
    .weigh_inputs = weigh_inputs,
    .mark_inputs = process_mark_inputs,
    .start_kernel = start_kernel,
    .add_kernel = add_kernel,
    .add_rows = add_rows,
    .finish_rows = finish_rows,
};
