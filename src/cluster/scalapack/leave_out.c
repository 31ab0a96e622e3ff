/* With T the root of the posterior, the leverage of a weighted row a is |a T^-1|^2. Where that is
 * too near 1 to subtract, the row gets an indicator column e in the penalised least-squares
 * problem. What the other columns leave of e has the squared norm 1 - leverage, and its product
 * with what they leave of t is the residual; QR finds both with no subtraction. */
#include "cluster/scalapack/leave_out.h"

#include <math.h>
#include <string.h>

#include "cluster/scalapack/scalapack.h"

typedef struct {
    Subject subject;
    double lambda, beta;
    ResidualSums *sums;
    RowBlock block;
    int64_t *hard; /* rows whose slack is under MIN_SLACK */
    int n_hard, max_hard;
} LeaveOut;

/* Rank 0 adds those of the rows whose slack is not NaN. Residuals come weighted by sqrt(c). */
static bool add_rows(LeaveOut *leave, Span rows, const double *residuals, const double *slacks,
                     Error *error) {
    const Dataset *dataset = &leave->subject.job->dataset;
    for (int64_t at = 0; leave->subject.mesh->rank == 0 && at < rows.count; at += GROUP_READ) {
        const Span part = {rows.first + at, MIN(GROUP_READ, rows.count - at)};
        TRY(dataset->train->read(dataset->train, part, &leave->block, error));
        for (int64_t i = 0; i < part.count; i++)
            if (!isnan(slacks[at + i]))
                residuals_add(leave->sums, dataset, &leave->block, i, part.first + i,
                              residuals[at + i] / sqrt(leave->block.weights[i]), slacks[at + i],
                              leave->beta);
    }
    return true;
}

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

static bool add_easy_rows(Pool *pool, LeaveOut *leave, Feed *feed, const WideFactor *root,
                          const double *weights, Error *error) {
    const Mesh *mesh = leave->subject.mesh;
    const int64_t n_all = leave->subject.job->dataset.train->n_rows;
    const int n_weights = columns_weighted(leave->subject.columns);
    Matrix panel = matrix_new(pool, mesh, (int)MIN(n_all, GROUP_PANEL), n_weights + 1);
    double *coefficients = POOL_NEW(pool, double, n_weights + 1);
    TRY(succeeded(mesh_agree(mesh, pool_status(pool)), error));
    for (int col = 0; col < n_weights; col++)
        coefficients[col] = -weights[!leave->subject.columns.constant + col];
    coefficients[n_weights] = 1;

    while (!feed_is_done(feed)) {
        const int64_t first = feed->next_row;
        int n_rows = 0;
        double residuals[GROUP_PANEL], slacks[GROUP_PANEL];
        TRY(feed_fill(feed, &panel, 0, &n_rows, error));
        sum_rows(&panel, n_rows, n_weights + 1, coefficients, residuals);
        pdtrsm_("R", "U", "N", "N", &n_rows, &n_weights, &(double){1}, AT(&root->r, 0, 0),
                AT(&panel, 0, 0));
        sum_rows(&panel, n_rows, n_weights, NULL, slacks);
        for (int i = 0; i < n_rows; i++) {
            slacks[i] = fmax(1 - slacks[i], MIN_SLACK);
            if (slacks[i] == MIN_SLACK && leave->n_hard < leave->max_hard) {
                leave->hard[leave->n_hard++] = first + i;
                slacks[i] = NAN;
            }
        }
        TRY(message_agree(add_rows(leave, (Span){first, n_rows}, residuals, slacks, error),
                          mesh->comm, error));
    }
    return true;
}

/* Reads the marked rows' figures from the trailing block of their penalised factor. */
static bool add_marked_rows(Pool *pool, LeaveOut *leave, Columns columns, Error *error) {
    Subject subject = leave->subject;
    subject.columns = columns;
    const Span trailing = {columns_weighted(columns), columns.n_marked};
    double *target = POOL_NEW(pool, double, trailing.count);
    double *indicator = POOL_NEW(pool, double, trailing.count);
    WideFactor factor;
    TRY(wide_factor_create(pool, &subject, &factor, error));
    TRY(succeeded(wide_factor_penalise(&factor, leave->lambda), error));

    matrix_get_columns(&factor.r, trailing, &(int){factor.r.cols - 1}, 1, target);
    bool added = true;
    for (int k = 0; k < columns.n_marked; k++) {
        matrix_get_columns(&factor.r, trailing, &(int){(int)trailing.first + k}, 1, indicator);
        double residual = 0, slack = 0;
        for (int i = 0; i <= k; i++) {
            residual += indicator[i] * target[i];
            slack += square(indicator[i]);
        }
        added = added && add_rows(leave, (Span){columns.marked[k], 1}, &residual, &slack, error);
    }
    return message_agree(added, subject.mesh->comm, error);
}

static bool add_hard_rows(Pool *pool, LeaveOut *leave, Error *error) {
    Columns columns = leave->subject.columns;
    for (int first = 0; first < leave->n_hard; first += columns.n_marked) {
        pool_release(pool);
        columns.marked = leave->hard + first;
        columns.n_marked = (int)MIN(hard_rows_at_once(columns.n_terms), leave->n_hard - first);
        TRY(add_marked_rows(pool, leave, columns, error));
    }
    return true;
}

bool leave_out_rows(Pool *pool, WideFactor *factor, const marlik_evidence *fit,
                    const double *weights, ResidualSums *sums, Error *error) {
    const Subject full = factor->subject;
    if (isinf(fit->alpha)) {
        pool_release(pool);
        const Subject bare = subject_of(full.mesh, full.job, full.model, FULL_DATA, false);
        TRY(wide_factor_create(pool, &bare, factor, error));
    }
    Pool own = {0};
    LeaveOut leave = {.subject = factor->subject,
                      .lambda = wide_factor_lambda(factor, fit),
                      .beta = fit->beta,
                      .sums = sums,
                      .block = feed_block_new(&own, full.job),
                      /* But for rounding, the leverages sum to at most the weights' count. */
                      .max_hard = 2 * factor->r.cols};
    leave.hard = POOL_NEW(&own, int64_t, leave.max_hard);
    Feed feed = {0};
    const bool done = succeeded(mesh_agree(full.mesh, pool_status(&own)), error) &&
                      succeeded(wide_factor_penalise(factor, leave.lambda), error) &&
                      feed_open(&feed, &leave.subject, error) &&
                      add_easy_rows(pool, &leave, &feed, factor, weights, error) &&
                      add_hard_rows(pool, &leave, error);
    feed_close(&feed);
    pool_release(&own);
    return done;
}
