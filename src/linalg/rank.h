/* A Problem cut down to its numerical rank. That is judged by pivoted QR of the scaled columns, so
 * it does not depend on their units. */
#pragma once

#include "fit/solvers.h"

/* A w = b, with A an unscaled upper trapezoid of full row rank and its columns in the order of
 * `column`. It takes the scratch's matrix, order and first two vectors. What no w can reach
 * follows in b, up to the problem's own number of rows. */
typedef struct {
    int rows, cols, ld;
    double *a, *b;
    int *column;
    double *sizes; /* in the problem's order */
    double noise;
} System;

static inline double *column_at(const System *system, int position) {
    return system->a + (int64_t)position * system->ld;
}

marlik_status system_of(const Problem *problem, Scratch *scratch, System *system);
