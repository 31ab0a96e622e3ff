#include "cluster/scalapack/feed.h"

#include <math.h>
#include <string.h>

#include "rows/survey.h"

bool feed_open(Feed *feed, const WideRows *source, Error *error) {
    const Job *job = source->job;
    const MeshAxis cols = source->mesh->cols;
    const WideColumns columns = source->columns;
    *feed = (Feed){*source, .set = job_rows(job, source->replicate)};

    const int first = axis_count(cols, columns.constant);
    feed->n_my_terms = axis_count(cols, columns_weighted(columns)) - first;
    feed->my_terms = POOL_NEW(&feed->pool, int, feed->n_my_terms);
    feed->block = row_block_create(&feed->pool, GROUP_READ, job->dataset.n_inputs);
    marlik_status status = pool_status(&feed->pool);
    if (status == MARLIK_OK) {
        for (int j = 0; j < feed->n_my_terms; j++)
            feed->my_terms[j] = axis_global(cols, first + j) - columns.constant;
        status = model_basis(&job->grid.models[source->model], &feed->basis);
    }
    return succeeded(mesh_agree(source->mesh, status), error);
}

void feed_close(Feed *feed) {
    marlik_basis_free(feed->basis);
    pool_release(&feed->pool);
}

bool feed_is_done(const Feed *feed) {
    return feed->next_row == feed->source.job->dataset.train->n_rows;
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
        if (!axis_owns(feed->source.mesh->rows, matrix_row++))
            continue;
        for (int64_t d = 0; d < feed->source.job->dataset.n_inputs; d++)
            block->x[d * GROUP_READ + kept] = block->x[d * GROUP_READ + i];
        block->t[kept] = block->t[i];
        block->weights[kept++] = weight;
    }
    return matrix_row;
}

/* Writes the first `count` rows of the block to the local rows from `first` on, with E as zeros. */
static void evaluate(Feed *feed, Matrix *matrix, int first, int count) {
    const MeshAxis cols = matrix->mesh->cols;
    const WideColumns columns = feed->source.columns;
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
static void mark_rows(WideColumns columns, Span rows, Matrix *matrix, int first_row) {
    for (int k = 0; k < columns.n_marked; k++) {
        const int64_t at = columns.marked[k] - rows.first;
        if (at >= 0 && at < rows.count)
            matrix_put(matrix, first_row + (int)at, columns_weighted(columns) + k, 1);
    }
}

static bool fill_my_part(Feed *feed, Matrix *matrix, int *row, Error *error) {
    const MeshAxis axis = matrix->mesh->rows;
    while (*row < matrix->rows && !feed_is_done(feed)) {
        const int64_t left = feed->source.job->dataset.train->n_rows - feed->next_row;
        const int room = MIN(matrix->rows - *row, GROUP_READ);
        const Span rows = {feed->next_row, MIN(left, room)};
        TRY(row_set_read(&feed->set, rows, &feed->block, error));
        feed->next_row += rows.count;
        const int end = keep_my_rows(feed, (int)rows.count, *row);
        const int first = axis_count(axis, *row);
        evaluate(feed, matrix, first, axis_count(axis, end) - first);
        mark_rows(feed->source.columns, rows, matrix, *row);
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
