#include "cluster/scalapack/feed.h"

#include <math.h>
#include <string.h>

#include "rows/bootstrap.h"

RowBlock feed_block_new(Pool *pool, const Job *job) {
    return (RowBlock){.capacity = GROUP_READ,
                      .x = POOL_NEW(pool, double, (int64_t)GROUP_READ * job->dataset.n_inputs),
                      .t = POOL_NEW(pool, double, GROUP_READ),
                      .weights = POOL_NEW(pool, double, GROUP_READ)};
}

bool feed_open(Feed *feed, const Subject *subject, Error *error) {
    const Job *job = subject->job;
    const Axis cols = subject->mesh->cols;
    const Columns columns = subject->columns;
    *feed = (Feed){.subject = *subject};
    if (job->dataset.generated)
        feed->generated =
            generated_rows(&job->config.data.generate, job->config.seed, subject->replicate);

    const int first = axis_count(cols, columns.constant);
    feed->n_my_terms = axis_count(cols, columns_weighted(columns)) - first;
    feed->my_terms = POOL_NEW(&feed->pool, int, feed->n_my_terms);
    feed->block = feed_block_new(&feed->pool, job);
    marlik_status status = pool_status(&feed->pool);
    if (status == MARLIK_OK) {
        for (int j = 0; j < feed->n_my_terms; j++)
            feed->my_terms[j] = axis_global(cols, first + j) - columns.constant;
        status = model_basis(&job->grid.models[subject->model], &job->dataset, &feed->basis);
    }
    return succeeded(mesh_agree(subject->mesh, status), error);
}

void feed_close(Feed *feed) {
    marlik_basis_free(feed->basis);
    pool_release(&feed->pool);
}

bool feed_is_done(const Feed *feed) {
    return feed->next_row == feed->subject.job->dataset.train->n_rows;
}

/* Reads the next rows into the block, with their bootstrap counts in their weights. */
static bool read_rows(Feed *feed, Span rows, Error *error) {
    const Job *job = feed->subject.job;
    RowSource *source = job->dataset.generated ? &feed->generated.source : job->dataset.train;
    TRY(source->read(source, rows, &feed->block, error));
    feed->next_row += rows.count;
    if (job->dataset.generated || feed->subject.replicate == FULL_DATA)
        return true;
    uint8_t counts[GROUP_READ];
    bootstrap_counts(job->config.seed, feed->subject.replicate, source->n_rows, rows, counts);
    for (int i = 0; i < rows.count; i++)
        feed->block.weights[i] *= counts[i];
    return true;
}

/* Gives each row that is present the next matrix row, and moves those of this rank to the front of
 * the block. Returns the matrix row after the last. */
static int keep_my_rows(Feed *feed, int n_read, int matrix_row) {
    RowBlock *block = &feed->block;
    for (int i = 0, kept = 0; i < n_read; i++) {
        const double weight = block->weights[i];
        if (weight == 0)
            continue;
        feed->n_rows++;
        feed->sum_weights += weight;
        feed->sum_log_weights += log(weight);
        feed->sum_squares += weight * square(block->t[i]);
        if (!axis_owns(feed->subject.mesh->rows, matrix_row++))
            continue;
        for (int64_t d = 0; d < feed->subject.job->dataset.n_inputs; d++)
            block->x[d * GROUP_READ + kept] = block->x[d * GROUP_READ + i];
        block->t[kept] = block->t[i];
        block->weights[kept++] = weight;
    }
    return matrix_row;
}

/* Writes the first `count` rows of the block to the local rows from `first` on, with E as zeros. */
static void evaluate(Feed *feed, Matrix *matrix, int first, int count) {
    const Axis cols = matrix->mesh->cols;
    const Columns columns = feed->subject.columns;
    const RowBlock *block = &feed->block;
    if (count > 0 && feed->n_my_terms > 0)
        marlik_basis_evaluate_terms(
            feed->basis, feed->my_terms, feed->n_my_terms, count, block->x, GROUP_READ,
            matrix_column(matrix, axis_count(cols, columns.constant)) + first, matrix->ld);

    double roots[GROUP_READ];
    for (int i = 0; i < count; i++)
        roots[i] = sqrt(block->weights[i]);
    for (int j = 0; j < matrix->my_cols; j++) {
        const int col = axis_global(cols, j);
        double *column = matrix_column(matrix, j) + first;
        const double *values = col == matrix->cols - 1 ? block->t : column;
        if (col < columns.constant)
            memcpy(column, roots, (size_t)count * sizeof *column);
        else if (col < columns_weighted(columns) || col == matrix->cols - 1)
            for (int i = 0; i < count; i++)
                column[i] = values[i] * roots[i];
        else
            memset(column, 0, (size_t)count * sizeof *column);
    }
}

/* `rows` of the full data stand in the matrix from first_row on. */
static void mark_rows(Columns columns, Span rows, Matrix *matrix, int first_row) {
    for (int k = 0; k < columns.n_marked; k++) {
        const int64_t at = columns.marked[k] - rows.first;
        if (at < 0 || at >= rows.count)
            continue;
        double *entry = matrix_entry(matrix, first_row + (int)at, columns_weighted(columns) + k);
        if (entry)
            *entry = 1;
    }
}

static bool fill_my_part(Feed *feed, Matrix *matrix, int *row, Error *error) {
    const Axis axis = matrix->mesh->rows;
    while (*row < matrix->rows && !feed_is_done(feed)) {
        const int64_t left = feed->subject.job->dataset.train->n_rows - feed->next_row;
        const int room = MIN(matrix->rows - *row, GROUP_READ);
        const Span rows = {feed->next_row, MIN(left, room)};
        TRY(read_rows(feed, rows, error));
        const int end = keep_my_rows(feed, (int)rows.count, *row);
        const int first = axis_count(axis, *row);
        evaluate(feed, matrix, first, axis_count(axis, end) - first);
        mark_rows(feed->subject.columns, rows, matrix, *row);
        *row = end;
    }
    return true;
}

bool feed_fill(Feed *feed, Matrix *matrix, int first_row, int *n_filled, Error *error) {
    int row = first_row;
    const bool filled = fill_my_part(feed, matrix, &row, error);
    *n_filled = row - first_row;
    return message_agree(filled, matrix->mesh->comm, error);
}
