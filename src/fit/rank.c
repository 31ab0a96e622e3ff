#include "fit/rank.h"

#include <lapacke.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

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

/* Whether A is a triangle whose least singular value is well above the noise. */
static bool is_plainly_regular(const System *system, const Problem *problem, Scratch *scratch) {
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

marlik_status system_of(const Problem *problem, Scratch *scratch, System *system) {
    *system = scaled_system(problem, scratch);
    if (!is_plainly_regular(system, problem, scratch))
        return keep_significant_rows(system, scratch);
    system->rows = system->cols;
    for (int j = 0; j < system->cols; j++) {
        system->column[j] = j;
        memcpy(column_at(system, j), problem->a + (int64_t)j * problem->lda,
               (size_t)(j + 1) * sizeof(double));
    }
    return MARLIK_OK;
}
