/* The exact leave-one-out errors of one model's evidence fit. A row's is
 *
 *     residual / slack,    slack = 1 - leverage.
 *
 * Under MIN_SLACK both have lost too many digits to subtraction, and the row is "hard". It then
 * gets an indicator column e in the penalised least-squares problem. With e' and t' what QR leaves
 * of e and t after the other columns, slack = |e'|^2 and sqrt(c) residual = e'.t'. */
#pragma once

#include "infer/posterior.h"
#include "stage/costs.h"
#include "stage/residuals.h"

#define MIN_SLACK 1e-6

/* How many hard rows are factored together. Their factor is then under twice the model's own. */
static inline int64_t hard_rows_at_once(int n_basis) {
    return MAX(n_basis * 2 / 5, 256);
}

typedef struct {
    const Job *job;
    Posterior shape; /* without its arrays */
    double lambda;
    const double *scales; /* of the functions, under a tuned prior; or NULL */
    ResidualSums *sums;
    int n_hard;
    int64_t *hard_rows;
    double *hard_residuals, *hard_slacks;
} LeaveOneOut;

/* Check the pool afterwards. */
LeaveOneOut leave_one_out_new(Pool *pool, const Job *job, const Fit *fit, ResidualSums *sums);

/* Turns rows of [1 Phi] into those that the posterior is of. */
void leave_one_out_scale(const LeaveOneOut *self, double *matrix, int n_rows, int64_t ld);

/* Adds row i of the block, which is row `row` of the data, or puts it off if it is hard. */
void leave_one_out_add(LeaveOneOut *self, const RowBlock *block, int64_t i, int64_t row,
                       double residual, double slack);

/* Finds hard_slacks, and hard_residuals times sqrt(c), for some of the hard rows. */
typedef bool HardRowSolver(LeaveOneOut *self, Span hard, void *context, Error *error);

/* That in one process, by a pass over all rows. The context is the model's RowStream. */
HardRowSolver solve_hard_rows;

/* Adds the rows that were put off. It reads into `block` only after the solver's last call. */
bool leave_one_out_finish(LeaveOneOut *self, HardRowSolver *solve, void *context, RowBlock *block,
                          Error *error);

/* Takes from a counting pool the most that it needs, among so many rows. */
void hard_rows_reserve(Pool *counter, int order, int64_t n_rows);
