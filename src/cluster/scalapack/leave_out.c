/* With T the root of the posterior, the leverage of a weighted row a is |a T^-1|^2. Every rank gets
 * every row's figures, and keeps the same sums. */
#include "cluster/scalapack/leave_out.h"

#include <math.h>
#include <string.h>

#include "cluster/scalapack/scalapack.h"
#include "stage/pass/leave_one_out.h"

/* Every rank gets the panel times `coefficients`, or if that is NULL the squared norms of the rows
 * over the first n_cols columns. */
static void sum_rows(const Matrix *panel, int n_rows, int n_cols, const double *coefficients,
                     double *sums) {
    const Mesh *mesh = panel->mesh;
    const int my_rows = axis_count(mesh->rows, n_rows);
    double mine[GROUP_PANEL] = {0};
    for (int j = 0; j < axis_count(mesh->cols, n_cols); j++) {
        const double *column = matrix_column(panel, j);
        const int col = axis_global(mesh->cols, j);
        for (int i = 0; i < my_rows; i++)
            mine[i] += column[i] * (coefficients ? coefficients[col] : column[i]);
    }
    memset(sums, 0, (size_t)n_rows * sizeof *sums);
    for (int i = 0; i < my_rows; i++)
        sums[axis_global(mesh->rows, i)] = mine[i];
    mesh_sum(mesh, sums, n_rows);
    mesh_follow(mesh, sums, (size_t)n_rows * sizeof *sums);
}

/* Residuals come times sqrt(c). */
static bool add_rows(LeaveOneOut *leave, Feed *feed, Span rows, const double *residuals,
                     const double *leverages, Error *error) {
    FOR_PARTS (part, rows, GROUP_READ) {
        TRY(row_set_read(&feed->set, part, &feed->block, error));
        for (int64_t i = 0, at = part.first - rows.first; i < part.count; i++, at++)
            leave_one_out_add(leave, &feed->block, i, part.first + i,
                              residuals[at] / sqrt(feed->block.weights[i]), 1 - leverages[at]);
    }
    return true;
}

static bool add_all_rows(Pool *pool, LeaveOneOut *leave, Feed *feed, const WideFactor *root,
                         const double *weights, Error *error) {
    const Mesh *mesh = root->source.mesh;
    const int n_weights = columns_weighted(root->source.columns);
    Matrix panel = matrix_new(pool, mesh, (int)MIN(root->n_rows, GROUP_PANEL), n_weights + 1);
    double *coefficients = POOL_NEW(pool, double, n_weights + 1);
    TRY(succeeded(mesh_agree(mesh, pool_status(pool)), error));
    for (int col = 0; col < n_weights; col++)
        coefficients[col] = -weights[!root->source.columns.constant + col];
    coefficients[n_weights] = 1;

    while (!feed_is_done(feed)) {
        const int64_t first = feed->next_row;
        int n_rows = 0;
        double residuals[GROUP_PANEL], leverages[GROUP_PANEL];
        TRY(feed_fill(feed, &panel, 0, &n_rows, error));
        sum_rows(&panel, n_rows, n_weights + 1, coefficients, residuals);
        pdtrsm_("R", "U", "N", "N", &n_rows, &n_weights, &(double){1}, AT(&root->r, 0, 0),
                AT(&panel, 0, 0));
        sum_rows(&panel, n_rows, n_weights, NULL, leverages);
        TRY(message_agree(add_rows(leave, feed, (Span){first, n_rows}, residuals, leverages, error),
                          mesh->comm, error));
    }
    return true;
}

typedef struct {
    Pool *pool; /* holds one factor at a time */
    WideRows source;
} HardRows;

static bool solve_on_group(LeaveOneOut *leave, Span hard, void *context, Error *error) {
    HardRows *self = context;
    pool_release(self->pool);
    self->source.columns.marked = leave->hard_rows + hard.first;
    self->source.columns.n_marked = (int)hard.count;
    const Span trailing = {columns_weighted(self->source.columns), hard.count};
    double *target = POOL_NEW(self->pool, double, hard.count);
    double *indicator = POOL_NEW(self->pool, double, hard.count);
    WideFactor factor;
    TRY(wide_factor_create(self->pool, &self->source, &factor, error));
    TRY(succeeded(wide_factor_penalise(&factor, leave->lambda), error));

    matrix_get_columns(&factor.r, trailing, &(int){factor.r.cols - 1}, 1, target);
    for (int k = 0; k < hard.count; k++) {
        matrix_get_columns(&factor.r, trailing, &(int){(int)trailing.first + k}, 1, indicator);
        for (int i = 0; i <= k; i++) {
            leave->hard_residuals[hard.first + k] += indicator[i] * target[i];
            leave->hard_slacks[hard.first + k] += square(indicator[i]);
        }
    }
    return true;
}

bool leave_out_rows(Pool *pool, WideFactor *factor, const Fit *fit, ResidualSums *sums,
                    Error *error) {
    HardRows hard = {pool, factor->source};
    const Mesh *mesh = hard.source.mesh;
    if (isinf(*fit->alpha)) {
        pool_release(pool);
        hard.source = wide_rows_of(mesh, hard.source.job, hard.source.model, FULL_DATA, false);
        TRY(wide_factor_create(pool, &hard.source, factor, error));
    }
    LOCAL_POOL own = {0};
    LeaveOneOut leave = leave_one_out_new(&own, hard.source.job, fit, sums);
    Feed feed = {0};
    const bool done =
        succeeded(mesh_agree(mesh, pool_status(&own)), error) &&
        succeeded(wide_factor_penalise(factor, leave.lambda), error) &&
        feed_open(&feed, &hard.source, error) &&
        add_all_rows(pool, &leave, &feed, factor, fit->values, error) &&
        message_agree(leave_one_out_finish(&leave, solve_on_group, &hard, &feed.block, error),
                      mesh->comm, error);
    feed_close(&feed);
    return done;
}
