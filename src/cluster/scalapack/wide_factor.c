#include "cluster/scalapack/wide_factor.h"

#include <cblas.h>
#include <math.h>

WideRows wide_rows_of(const Mesh *mesh, const Job *job, int model, int64_t replicate, bool signal) {
    const marlik_intercept intercept = job->config.prior.intercept;
    const WideColumns columns = {
        .constant =
            signal ? intercept != MARLIK_INTERCEPT_NONE : intercept == MARLIK_INTERCEPT_FLAT,
        .n_terms = signal ? job->grid.models[model].n_basis : 0,
    };
    return (WideRows){mesh, job, model, replicate, columns};
}

/* Room for new rows, under GROUP_BLOCK rows that add_panel needs for itself. */
static Matrix panel_new(Pool *pool, const Matrix *r, int64_t n_rows) {
    return matrix_new(pool, r->mesh, GROUP_BLOCK + (int)MIN(n_rows, GROUP_PANEL), r->cols);
}

/* Does the work of dtpqrt, which ScaLAPACK lacks. The reflectors of one block of columns touch only
 * the panel and one block of R's rows, so each such block is copied to the top of the panel in
 * turn. The panel is zero before first_col. */
static marlik_status add_panel(Matrix *r, Matrix *panel, int n_rows, int first_col) {
    const int height = GROUP_BLOCK + n_rows;
    for (int col = first_col; col < r->cols; col += GROUP_BLOCK) {
        const int width = MIN(GROUP_BLOCK, r->cols - col);
        if (width < GROUP_BLOCK)
            matrix_clear_rows(panel, GROUP_BLOCK);
        matrix_copy_rows(r, col, panel, 0, width, col);
        PASS(matrix_qr(panel, height, col, width));
        matrix_reflect_rest(panel, height, col, width);
        matrix_copy_rows(panel, 0, r, col, width, col);
    }
    return MARLIK_OK;
}

static bool add_later_rows(Feed *feed, Matrix *r, Error *error) {
    LOCAL_POOL pool = {0};
    Matrix panel = panel_new(&pool, r, feed->source.job->dataset.train->n_rows - feed->next_row);
    TRY(succeeded(mesh_agree(r->mesh, pool_status(&pool)), error));
    while (!feed_is_done(feed)) {
        int n_rows = 0;
        TRY(feed_fill(feed, &panel, GROUP_BLOCK, &n_rows, error));
        TRY(succeeded(add_panel(r, &panel, n_rows, 0), error));
    }
    return true;
}

/* The first rows are factored where they stand. That is cheaper than a panel, and leaves exact
 * zeros below row N. */
static bool add_rows(Feed *feed, WideFactor *factor, Error *error) {
    Matrix *r = &factor->r;
    TRY(feed_fill(feed, r, 0, &factor->height, error));
    TRY(succeeded(matrix_qr(r, factor->height, 0, r->cols), error));
    matrix_clear_below_diagonal(r);
    return feed_is_done(feed) || add_later_rows(feed, r, error);
}

/* What the evidence needs from the rows of R above and below A. */
static void read_edges(WideFactor *factor) {
    const Matrix *r = &factor->r;
    double *row = r->work;
    matrix_get_row(r, r->rows - 1, row);
    factor->rest = square(row[r->cols - 1]);
    if (factor->first == 0)
        return;
    matrix_get_row(r, 0, row);
    factor->totals.centring = cblas_ddot(wide_factor_cols(factor), row + 1, 1, row + 1, 1);
}

bool wide_factor_create(Pool *pool, const WideRows *source, WideFactor *factor, Error *error) {
    const Job *job = source->job;
    const marlik_intercept intercept = job->config.prior.intercept;
    const int order = columns_order(source->columns);
    *factor = (WideFactor){.source = *source,
                           .r = matrix_new(pool, source->mesh, order, order),
                           .first = intercept == MARLIK_INTERCEPT_FLAT};
    TRY(succeeded(mesh_agree(source->mesh, pool_status(pool)), error));

    Feed feed;
    const bool added = feed_open(&feed, source, error) && add_rows(&feed, factor, error);
    factor->n_rows = feed.n_rows;
    factor->totals =
        totals_of(intercept, feed.n_rows, feed.sum_weights, feed.sum_log_weights, feed.sum_squares);
    feed_close(&feed);
    if (added)
        read_edges(factor);
    return added;
}

marlik_status wide_factor_penalise(WideFactor *factor, double lambda) {
    if (wide_factor_cols(factor) == 0)
        return MARLIK_OK;
    LOCAL_POOL pool = {0};
    const int end = columns_weighted(factor->source.columns);
    Matrix panel = panel_new(&pool, &factor->r, end);
    PASS_ALLOCATED(panel.mesh, &pool);
    for (int first = 0; first < end; first += GROUP_PANEL) {
        const int n_rows = MIN(GROUP_PANEL, end - first);
        matrix_clear_rows(&panel, panel.rows);
        for (int col = MAX(first, factor->first); col < first + n_rows; col++)
            matrix_put(&panel, GROUP_BLOCK + col - first, col, sqrt(lambda));
        PASS(add_panel(&factor->r, &panel, n_rows, first));
    }
    factor->height = factor->r.rows;
    return MARLIK_OK;
}

void wide_factor_solve(WideFactor *factor, double *weights) {
    const int n_weights = columns_weighted(factor->source.columns), last = factor->r.cols - 1;
    matrix_solve(&factor->r, "N", n_weights, &factor->r, (Span){last, 1});
    matrix_get_columns(&factor->r, (Span){0, n_weights}, &last, 1,
                       wide_factor_weights(factor, weights));
}

void wide_factor_set_intercept(const WideFactor *factor, double *weights) {
    if (factor->first == 0)
        return;
    double *row = factor->r.work;
    matrix_get_row(&factor->r, 0, row);
    const double explained = cblas_ddot(wide_factor_cols(factor), row + 1, 1, weights + 1, 1);
    weights[0] = (row[factor->r.cols - 1] - explained) / row[0];
}
