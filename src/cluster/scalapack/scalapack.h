/* The routines used from BLACS, PBLAS and ScaLAPACK, which ship no C header. Indices start at 1.
 * Those written in Fortran take the lengths of their strings last. */
#pragma once

#include <mpi.h>
#include <stddef.h>

int Csys2blacs_handle(MPI_Comm comm);
void Cfree_blacs_system_handle(int handle);
void Cblacs_gridinit(int *context, const char *order, int rows, int cols);
void Cblacs_gridinfo(int context, int *rows, int *cols, int *my_row, int *my_col);
void Cblacs_gridexit(int context);
void Cblacs_exit(int keep_mpi);

/* A submatrix: the local values, its first row and column, and the descriptor. */
#define SUBMATRIX(name) double *name, const int *i##name, const int *j##name, const int *desc##name
#define WORKSPACE double *work, const int *n_work, int *info

void descinit_(int *descriptor, const int *m, const int *n, const int *block_rows,
               const int *block_cols, const int *first_row, const int *first_col,
               const int *context, const int *ld, int *info);
void pdgeadd_(const char *transpose, const int *m, const int *n, const double *alpha, SUBMATRIX(a),
              const double *beta, SUBMATRIX(c));
void pdtrsm_(const char *side, const char *half, const char *transpose, const char *diagonal,
             const int *m, const int *n, const double *alpha, SUBMATRIX(a), SUBMATRIX(b));
void pdsyrk_(const char *half, const char *transpose, const int *n, const int *k,
             const double *alpha, SUBMATRIX(a), const double *beta, SUBMATRIX(c));
void pdgeqrf_(const int *m, const int *n, SUBMATRIX(a), double *tau, WORKSPACE);
void pdlarft_(const char *direction, const char *storage, const int *n, const int *k, SUBMATRIX(v),
              const double *tau, double *t, double *work, size_t, size_t);
void pdlarfb_(const char *side, const char *transpose, const char *direction, const char *storage,
              const int *m, const int *n, const int *k, SUBMATRIX(v), const double *t, SUBMATRIX(c),
              double *work, size_t, size_t, size_t, size_t);
void pdgebrd_(const int *m, const int *n, SUBMATRIX(a), double *d, double *e, double *tau_q,
              double *tau_p, WORKSPACE);
void pdormbr_(const char *which, const char *side, const char *transpose, const int *m,
              const int *n, const int *k, SUBMATRIX(a), const double *tau, SUBMATRIX(c), WORKSPACE,
              size_t, size_t, size_t);
void pdpotrf_(const char *half, const int *n, SUBMATRIX(a), int *info, size_t);
void pdpotri_(const char *half, const int *n, SUBMATRIX(a), int *info, size_t);
