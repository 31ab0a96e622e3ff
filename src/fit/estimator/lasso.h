/* The lasso at one lambda after another, each starting from the last solution. */
#pragma once

#include "fit/solvers.h"
#include "linalg/trapezoid.h"

/* The columns are held in the order of `column`, the active ones first. Vectors follow that order,
 * but for `sizes`. All of it lives in the scratch. */
typedef struct {
    Trapezoid r;
    int n_active;
    int *column;
    double *sizes, noise;
    double *w, *signs; /* of the active columns */
    double *pull;      /* R^-T signs; times lambda / 2, the residual within the active columns */
    double *residual, *correlation, *direction;
} Lasso;

/* Starts from w = 0, so falling values of lambda cost least. */
Lasso lasso_start(const Problem *problem, Scratch *scratch);
marlik_fit_status lasso_solve(Lasso *lasso, double lambda, double *w);
