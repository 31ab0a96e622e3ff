/* One-sided block Jacobi. Every rank has a slice of every row, so no row ever moves: in each round
 * the blocks of rows pair off, the Gram matrices of the pairs are summed over the ranks, each rank
 * turns some of them into rotations, and all apply these to their slices. */
#include "cluster/scalapack/jacobi.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

enum { PAIR = JACOBI_PAIR, HALF = PAIR / 2, SQUARE = PAIR * PAIR, MAX_SWEEPS = 100 };

typedef struct {
    Matrix *matrix;
    int my_cols; /* of A */
    int n_blocks;
    int share;         /* pairs that each rank solves in a round */
    double scale;      /* by which Gram matrices are taken, to keep them in range */
    double tolerance;  /* the cosine below which two rows are orthogonal */
    double negligible; /* the scaled square of a row that is rounding error in every column */
    double *rows;      /* [PAIR x the matrix's my_cols] */
    double *squares;   /* [share * ranks][SQUARE] Gram matrices, and then rotations */
    double *mine;      /* [share][SQUARE] */
} Jacobi;

/* Where the first (side 0) or second block of a pair starts, in a round-robin tournament. */
static double *block_of(const Jacobi *jacobi, int round, int pair, int side) {
    const int circle = jacobi->n_blocks - 1;
    const int block = pair == 0 && side ? circle : (round + (side ? circle - pair : pair)) % circle;
    return jacobi->matrix->values + block * HALF;
}

static void load_pair(const Jacobi *jacobi, int round, int pair, double scale) {
    const Matrix *matrix = jacobi->matrix;
    for (int side = 0; side < 2; side++) {
        const double *block = block_of(jacobi, round, pair, side);
        for (int64_t j = 0; j < matrix->my_cols; j++)
            for (int i = 0; i < HALF; i++)
                jacobi->rows[j * PAIR + side * HALF + i] = scale * block[j * matrix->ld + i];
    }
}

/* Makes rows p and q orthogonal, in their Gram matrix and in the product of the rotations. */
static void rotate(double *gram, double *rotation, int p, int q) {
    const double pp = gram[p * PAIR + p], qq = gram[q * PAIR + q], pq = gram[q * PAIR + p];
    const double cotangent = (pp - qq) / (2 * pq);
    const double tangent = copysign(1, cotangent) / (fabs(cotangent) + hypot(1, cotangent));
    const double cosine = 1 / hypot(1, tangent), sine = cosine * tangent;
    cblas_drot(PAIR, rotation + p * PAIR, 1, rotation + q * PAIR, 1, cosine, sine);
    cblas_drot(PAIR, gram + p * PAIR, 1, gram + q * PAIR, 1, cosine, sine);
    for (int k = 0; k < PAIR; k++) {
        gram[k * PAIR + p] = gram[p * PAIR + k];
        gram[k * PAIR + q] = gram[q * PAIR + k];
    }
    gram[p * PAIR + p] = pp + tangent * pq;
    gram[q * PAIR + q] = qq - tangent * pq;
    gram[p * PAIR + q] = gram[q * PAIR + p] = 0;
}

/* One sweep over the lower triangle of a Gram matrix. Returns whether it rotated anything. */
static bool find_rotation(const Jacobi *jacobi, double *gram, double *rotation) {
    for (int j = 0; j < PAIR; j++)
        for (int i = 0; i < PAIR; i++) {
            gram[j * PAIR + i] = gram[MIN(i, j) * PAIR + MAX(i, j)];
            rotation[j * PAIR + i] = i == j;
        }
    bool rotated = false;
    for (int p = 0; p < PAIR; p++)
        for (int q = p + 1; q < PAIR; q++) {
            const double pp = gram[p * PAIR + p], qq = gram[q * PAIR + q];
            if (MIN(pp, qq) > jacobi->negligible &&
                fabs(gram[p * PAIR + q]) > jacobi->tolerance * sqrt(pp) * sqrt(qq)) {
                rotate(gram, rotation, p, q);
                rotated = true;
            }
        }
    return rotated;
}

/* Leaves every pair's rotation in `squares`, with NaN first where none is needed. */
static void share_rotations(const Jacobi *jacobi) {
    const Mesh *mesh = jacobi->matrix->mesh;
    const int count = jacobi->share * SQUARE;
    MPI_CHECK(MPI_Reduce_scatter_block(jacobi->squares, jacobi->mine, count, MPI_DOUBLE, MPI_SUM,
                                       mesh->comm));
    for (int k = 0; k < jacobi->share; k++) {
        double gram[SQUARE], *rotation = jacobi->mine + k * SQUARE;
        memcpy(gram, rotation, sizeof gram);
        if (!find_rotation(jacobi, gram, rotation))
            rotation[0] = NAN;
    }
    MPI_CHECK(MPI_Allgather(jacobi->mine, count, MPI_DOUBLE, jacobi->squares, count, MPI_DOUBLE,
                            mesh->comm));
}

static bool play_round(const Jacobi *jacobi, int round) {
    const Matrix *matrix = jacobi->matrix;
    const int n_pairs = jacobi->n_blocks / 2;
    memset(jacobi->squares, 0,
           (size_t)jacobi->share * matrix->mesh->size * SQUARE * sizeof(double));
    for (int pair = 0; pair < n_pairs; pair++) {
        load_pair(jacobi, round, pair, jacobi->scale);
        cblas_dsyrk(CblasColMajor, CblasLower, CblasNoTrans, PAIR, jacobi->my_cols, 1, jacobi->rows,
                    PAIR, 1, jacobi->squares + pair * SQUARE, PAIR);
    }
    share_rotations(jacobi);

    bool rotated = false;
    for (int pair = 0; pair < n_pairs; pair++) {
        const double *rotation = jacobi->squares + pair * SQUARE;
        if (isnan(rotation[0]))
            continue;
        rotated = true;
        load_pair(jacobi, round, pair, 1);
        for (int side = 0; side < 2; side++)
            cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, HALF, matrix->my_cols, PAIR, 1,
                        rotation + side * HALF * PAIR, PAIR, jacobi->rows, PAIR, 0,
                        block_of(jacobi, round, pair, side), matrix->ld);
    }
    return rotated;
}

static void choose_scale(Jacobi *jacobi, double *norms) {
    const Matrix *matrix = jacobi->matrix;
    matrix_column_norms(matrix, (Span){0, matrix->rows}, norms);
    double largest = DBL_MIN, smallest = DBL_MAX;
    for (int col = 0; col < matrix->cols - 1; col++)
        if (norms[col] > 0) {
            largest = MAX(largest, norms[col]);
            smallest = MIN(smallest, norms[col]);
        }
    jacobi->scale = 0x1p480 / MAX(largest, 1); /* squares then use the whole range of a double */
    jacobi->negligible = MAX(square(DBL_EPSILON * smallest * jacobi->scale), 0x1p-900);
}

static void row_norms(const Jacobi *jacobi, int n_rows, double *norms) {
    memset(norms, 0, (size_t)n_rows * sizeof *norms);
    for (int j = 0; j < jacobi->my_cols; j++)
        for (int i = 0; i < n_rows; i++)
            norms[i] += square(jacobi->scale * matrix_column(jacobi->matrix, j)[i]);
    mesh_sum(jacobi->matrix->mesh, norms, n_rows);
    for (int i = 0; i < n_rows; i++)
        norms[i] = norms[i] > jacobi->negligible ? sqrt(norms[i]) / jacobi->scale : 0;
}

marlik_status jacobi_orthogonalise(Pool *pool, Matrix *matrix, int n_rows, double *singular) {
    const Mesh *mesh = matrix->mesh;
    const int n_pairs = (int)divide_up(n_rows, PAIR), share = (int)divide_up(n_pairs, mesh->size);
    Jacobi jacobi = {
        .matrix = matrix,
        .my_cols = axis_count(mesh->cols, matrix->cols - 1),
        .n_blocks = 2 * n_pairs,
        .share = share,
        .tolerance = 8 * sqrt(matrix->cols) * DBL_EPSILON,
        .rows = POOL_NEW(pool, double, (int64_t)PAIR * matrix->my_cols),
        .squares = POOL_NEW(pool, double, (int64_t)share * mesh->size * SQUARE),
        .mine = POOL_NEW(pool, double, (int64_t)share *SQUARE),
    };
    double *norms = POOL_NEW(pool, double, matrix->cols);
    PASS_ALLOCATED(mesh, pool);
    choose_scale(&jacobi, norms);

    for (int sweep = 0; sweep < MAX_SWEEPS; sweep++) {
        bool rotated = false;
        for (int round = 0; round < jacobi.n_blocks - 1; round++)
            rotated |= play_round(&jacobi, round);
        if (!rotated) {
            row_norms(&jacobi, n_rows, singular);
            return MARLIK_OK;
        }
    }
    return MARLIK_LAPACK_FAILED;
}
