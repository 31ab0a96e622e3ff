/* The distributed twin of linalg/factor.h and linalg/problem.h: the triangular factor R of a
 * WideRows's rows, and the penalised problem that it stands for. All calls are collective. */
#pragma once

#include "cluster/scalapack/feed.h"
#include "linalg/problem.h"

typedef struct {
    WideRows source;
    Matrix r;       /* order x order, zero below the diagonal and from row `height` on */
    int height;     /* min(N, order), until it is penalised */
    int first;      /* the first penalised column: 1 under a flat intercept, else 0 */
    int64_t n_rows; /* N: those present in the replicate */
    double rest;    /* the squared error in R's corner, which no w can remove */
    Totals totals;
} WideFactor;

/* All of a model's columns, or with `signal` false only those that an infinite alpha leaves. */
WideRows wide_rows_of(const Mesh *mesh, const Job *job, int model, int64_t replicate, bool signal);

/* The matrix comes from the pool. */
bool wide_factor_create(Pool *pool, const WideRows *source, WideFactor *factor, Error *error);

/* A and b of the Problem are these rows of R. A has at least as many columns, from `first` on. */
static inline Span wide_factor_rows(const WideFactor *factor) {
    const int end = MIN(factor->height, columns_weighted(factor->source.columns));
    return (Span){factor->first, end - factor->first};
}

static inline int wide_factor_cols(const WideFactor *factor) {
    return columns_weighted(factor->source.columns) - factor->first;
}

/* Where the weight of R's first column stands in (w0, w). */
static inline double *wide_factor_weights(const WideFactor *factor, double *weights) {
    return weights + !factor->source.columns.constant;
}

/* Adds the rows sqrt(lambda) I under the penalised columns. The leading block of R is then the root
 * of the posterior. */
marlik_status wide_factor_penalise(WideFactor *factor, double lambda);

/* (w0, w) of a penalised factor, on every rank. It overwrites the last column. */
void wide_factor_solve(WideFactor *factor, double *weights);

/* Given the penalised weights in (w0, w), sets w0 as the intercept requires. */
void wide_factor_set_intercept(const WideFactor *factor, double *weights);
