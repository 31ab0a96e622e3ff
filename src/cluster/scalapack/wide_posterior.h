/* The root and the covariance of a grouped model's posterior, a few columns at a time. */
#pragma once

#include "cluster/scalapack/wide_factor.h"
#include "study/results.h"

typedef struct {
    int model;
    PosteriorMatrix matrix;
    Span span;
    marlik_evidence fit;
} ColumnRequest;

/* The last matrix that was asked for. Starts as {0}. */
typedef struct {
    bool ready;
    PosteriorMatrix matrix;
    WideFactor factor;
    double *buffer;
    Pool pool;
} WidePosterior;

/* Collective. The first rank gets the columns as MatrixSource gives them; the others pass NULL. */
bool wide_posterior_read(WidePosterior *posterior, const Mesh *mesh, const Job *job,
                         const ColumnRequest *request, double *columns, Error *error);
void wide_posterior_free(WidePosterior *posterior);
