#include "linalg/rank.h"

#include <cblas.h>
#include <float.h>
#include <lapacke.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

enum { LAPACK_BLOCK = 64 };

Scratch scratch_new(Pool *pool, int size, double matrix_share, double spare_share) {
    Scratch scratch = {.size = size, .n_lapack = (size + 1) * (LAPACK_BLOCK + 2)};
    scratch.matrix = pool_front(pool, (int64_t)size * size, matrix_share);
    scratch.spare = pool_front(pool, spare_share > 0 ? (int64_t)size * size : 0, spare_share);
    for (int v = 0; v < SCRATCH_VECTORS; v++)
        scratch.vectors[v] = POOL_NEW(pool, double, size);
    scratch.order = POOL_NEW(pool, int, size);
    scratch.lapack = POOL_NEW(pool, double, scratch.n_lapack);
    return scratch;
}

void column_sizes(const Problem *problem, double *sizes) {
    const Factor *factor = problem->factor;
    for (int j = 0; j < problem->cols; j++) {
        const int column = problem->first + j;
        sizes[j] = cblas_dnrm2(column + 1, factor->r + (int64_t)column * factor->order, 1);
    }
}

static int by_decreasing_norm(const void *left, const void *right) {
    const ColumnNorm *a = left, *b = right;
    return a->norm != b->norm ? (a->norm < b->norm) - (a->norm > b->norm) : a->index - b->index;
}

void sort_by_norm(ColumnNorm *columns, int count) {
    qsort(columns, (size_t)count, sizeof *columns, by_decreasing_norm);
}

double column_noise(int64_t n_rows, int cols) {
    return 32 * DBL_EPSILON * sqrt((double)n_rows + cols);
}

static System scaled_system(const Problem *problem, Scratch *scratch) {
    const System system = {.rows = problem->rows,
                           .cols = problem->cols,
                           .ld = problem->rows,
                           .a = scratch->matrix,
                           .b = scratch->vectors[0],
                           .column = scratch->order,
                           .sizes = scratch->vectors[1],
                           .noise = column_noise(problem->factor->n_rows, problem->cols)};
    column_sizes(problem, system.sizes);
    memcpy(system.b, problem->b, (size_t)system.rows * sizeof(double));
    for (int j = 0; j < system.cols; j++) {
        const int height = j + 1 + (problem->intercept == MARLIK_INTERCEPT_NONE);
        const double *from = problem->a + (int64_t)j * problem->lda, size = system.sizes[j];
        double *to = column_at(&system, j);
        for (int i = 0; i < system.rows; i++)
            to[i] = i < height && size > 0 ? from[i] / size : 0;
    }
    return system;
}

/* Whether A is a triangle whose least singular value is well above the noise. That spares pivoted
 * QR, and a job of least squares on 60 to 90 inputs and 260 rows, with 2,000 replicates, gains 1.7
 * times. */
static bool has_clear_full_rank(const System *system, const Problem *problem, Scratch *scratch) {
    double reciprocal = 0;
    return problem->intercept != MARLIK_INTERCEPT_NONE && system->rows >= system->cols &&
           LAPACKE_dtrcon_work(LAPACK_COL_MAJOR, '1', 'U', 'N', system->cols, system->a, system->ld,
                               &reciprocal, scratch->lapack, scratch->order) == 0 &&
           reciprocal * fabs(system->a[0]) > 10 * sqrt(system->cols) * system->noise;
}

static marlik_status keep_significant_rows(System *system, Scratch *scratch) {
    double *reflectors = scratch->vectors[2];
    memset(system->column, 0, (size_t)system->cols * sizeof(int));
    PASS_LAPACK(LAPACKE_dgeqp3_work(LAPACK_COL_MAJOR, system->rows, system->cols, system->a,
                                    system->ld, system->column, reflectors, scratch->lapack,
                                    scratch->n_lapack));
    int rank = 0;
    while (rank < MIN(system->rows, system->cols) &&
           fabs(column_at(system, rank)[rank]) > system->noise)
        rank++;
    /* A workspace of one value selects the unblocked code, which is quicker for one column. */
    PASS_LAPACK(LAPACKE_dormqr_work(LAPACK_COL_MAJOR, 'L', 'T', system->rows, 1, rank, system->a,
                                    system->ld, reflectors, system->b, system->rows,
                                    scratch->lapack, 1));
    system->rows = rank;
    for (int j = 0; j < system->cols; j++) {
        const double size = system->sizes[--system->column[j]];
        double *column = column_at(system, j);
        for (int i = 0; i < rank; i++)
            column[i] = i <= j ? column[i] * size : 0;
    }
    return MARLIK_OK;
}

/* Past this ratio of sizes, noise in a large column could pass for a small column. */
#define MAX_SIZE_RATIO 100.0

bool sizes_differ(const double *sizes, int cols) {
    double least = INFINITY, most = 0;
    for (int j = 0; j < cols; j++) {
        least = sizes[j] > 0 ? MIN(least, sizes[j]) : least;
        most = MAX(most, sizes[j]);
    }
    return most > MAX_SIZE_RATIO * least;
}

/* The column with the largest norm from row k down, or -1 if all are 0. A column that holds only
 * rounding noise there is first set to 0. */
static int largest_remainder(System *system, int k) {
    int largest = -1;
    double most = 0;
    for (int j = k; j < system->cols; j++) {
        double *rest = column_at(system, j) + k;
        const double norm = cblas_dnrm2(system->rows - k, rest, 1);
        if (norm <= system->noise * system->sizes[system->column[j]]) {
            memset(rest, 0, (size_t)(system->rows - k) * sizeof(double));
        } else if (norm > most) {
            most = norm;
            largest = j;
        }
    }
    return largest;
}

/* Pivoted QR again, now by true size, so that a dependent column is made of larger ones only. */
static marlik_status put_largest_first(System *system, Scratch *scratch) {
    for (int k = 0; k < system->rows; k++) {
        const int largest = largest_remainder(system, k), height = system->rows - k;
        if (largest < 0) {
            system->rows = k;
            break;
        }
        cblas_dswap(system->rows, column_at(system, k), 1, column_at(system, largest), 1);
        const int column = system->column[largest];
        system->column[largest] = system->column[k];
        system->column[k] = column;

        double *v = column_at(system, k) + k, diagonal = v[0], tau = 0;
        PASS_LAPACK(LAPACKE_dlarfg_work(height, &diagonal, v + 1, 1, &tau));
        v[0] = 1;
        PASS_LAPACK(LAPACKE_dlarfx_work(LAPACK_COL_MAJOR, 'L', height, system->cols - k - 1, v, tau,
                                        v + system->ld, system->ld, scratch->lapack));
        cblas_daxpy(height, -tau * cblas_ddot(height, v, 1, system->b + k, 1), v, 1, system->b + k,
                    1);
        v[0] = diagonal;
        memset(v + 1, 0, (size_t)(height - 1) * sizeof *v);
    }
    return MARLIK_OK;
}

marlik_status system_of(const Problem *problem, Scratch *scratch, System *system) {
    *system = scaled_system(problem, scratch);
    if (!has_clear_full_rank(system, problem, scratch)) {
        PASS(keep_significant_rows(system, scratch));
        const bool graded = sizes_differ(system->sizes, system->cols);
        return graded && system->rows < system->cols ? put_largest_first(system, scratch)
                                                     : MARLIK_OK;
    }
    system->rows = system->cols;
    for (int j = 0; j < system->cols; j++) {
        system->column[j] = j;
        memcpy(column_at(system, j), problem->a + (int64_t)j * problem->lda,
               (size_t)(j + 1) * sizeof(double));
    }
    return MARLIK_OK;
}
