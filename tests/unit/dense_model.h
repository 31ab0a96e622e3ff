/* A Gaussian model among its rows, straight from the definitions and in long double. */
#pragma once

#include "check.h"
#include "marlik/types.h"

enum { DENSE_ROWS = 48 };

/* Fill in all but `inverse`, then call dense_log_evidence before dense_predict. */
typedef struct {
    int n;
    marlik_prior prior;
    long double k[DENSE_ROWS][DENSE_ROWS], inverse[DENSE_ROWS][DENSE_ROWS];
    double t[DENSE_ROWS], c[DENSE_ROWS];
} DenseModel;

static inline long double dense_form(const DenseModel *model, const long double *left,
                                     const long double *right) {
    long double sum = 0;
    for (int i = 0; i < model->n; i++)
        for (int j = 0; j < model->n; j++)
            sum += (left ? left[i] : 1) * model->inverse[i][j] * (right ? right[j] : 1);
    return sum;
}

/* Gauss-Jordan in place. Returns the log determinant. */
static inline long double dense_invert(DenseModel *model) {
    long double(*a)[DENSE_ROWS] = model->inverse, log_det = 0;
    for (int p = 0; p < model->n; p++) {
        const long double pivot = a[p][p];
        log_det += logl(pivot);
        a[p][p] = 1;
        for (int j = 0; j < model->n; j++)
            a[p][j] /= pivot;
        for (int i = 0; i < model->n; i++) {
            const long double times = a[i][p];
            for (int j = 0; i != p && j < model->n; j++)
                a[i][j] = (j == p ? 0 : a[i][j]) - times * a[p][j];
        }
    }
    return log_det;
}

/* The targets less a flat w0, which is returned. */
static inline long double dense_centre(const DenseModel *model, long double *t) {
    for (int i = 0; i < model->n; i++)
        t[i] = model->t[i];
    if (model->prior.intercept != MARLIK_INTERCEPT_FLAT)
        return 0;
    const long double w0 = dense_form(model, NULL, t) / dense_form(model, NULL, NULL);
    for (int i = 0; i < model->n; i++)
        t[i] -= w0;
    return w0;
}

static inline double dense_log_evidence(DenseModel *model) {
    const marlik_prior *prior = &model->prior;
    const bool flat = prior->intercept == MARLIK_INTERCEPT_FLAT;
    for (int i = 0; i < model->n; i++)
        for (int j = 0; j < model->n; j++)
            model->inverse[i][j] =
                (model->k[i][j] + (prior->intercept == MARLIK_INTERCEPT_SHARED)) / prior->alpha +
                (i == j) / ((long double)prior->beta * model->c[i]);
    long double t[DENSE_ROWS], twice = dense_invert(model) + (model->n - flat) * log(2 * M_PI);
    dense_centre(model, t);
    twice += dense_form(model, t, t) + (flat ? logl(dense_form(model, NULL, NULL)) : 0);
    return (double)(-twice / 2);
}

typedef struct {
    double mean, variance; /* without the noise */
} DensePrediction;

static inline DensePrediction dense_predict(const DenseModel *model, const long double *cross,
                                            long double own) {
    const int shared = model->prior.intercept == MARLIK_INTERCEPT_SHARED;
    long double t[DENSE_ROWS], k[DENSE_ROWS];
    const long double w0 = dense_centre(model, t);
    for (int i = 0; i < model->n; i++)
        k[i] = (cross[i] + shared) / model->prior.alpha;
    long double variance = (own + shared) / model->prior.alpha - dense_form(model, k, k);
    if (model->prior.intercept == MARLIK_INTERCEPT_FLAT)
        variance += powl(1 - dense_form(model, NULL, k), 2) / dense_form(model, NULL, NULL);
    return (DensePrediction){(double)(w0 + dense_form(model, k, t)), (double)variance};
}

/* With K = Phi diag(scales^2) Phi' over the first model->n rows of phi. NULL scales are 1. */
static inline long double dense_product(const double *phi, int ld, int n_basis,
                                        const double *scales, int row, int other) {
    long double sum = 0;
    for (int j = 0; j < n_basis; j++)
        sum += (scales ? (long double)scales[j] * scales[j] : 1) * phi[j * ld + row] *
               phi[j * ld + other];
    return sum;
}

static inline void dense_set_basis(DenseModel *model, const double *phi, int ld, int n_basis,
                                   const double *scales) {
    for (int i = 0; i < model->n; i++)
        for (int j = 0; j < model->n; j++)
            model->k[i][j] = dense_product(phi, ld, n_basis, scales, i, j);
}

static inline DensePrediction dense_predict_row(const DenseModel *model, const double *phi, int ld,
                                                int n_basis, const double *scales, int row) {
    long double cross[DENSE_ROWS];
    for (int i = 0; i < model->n; i++)
        cross[i] = dense_product(phi, ld, n_basis, scales, i, row);
    return dense_predict(model, cross, dense_product(phi, ld, n_basis, scales, row, row));
}
