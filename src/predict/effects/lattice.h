/* Points that fill a cube far more evenly than random ones: point i has the coordinates
 * i z / n + shift, modulo 1 and folded about 1/2, for a prime n. */
#pragma once

#include <math.h>
#include <stdint.h>

enum { MAX_LATTICE_POINTS = 1021 };

/* Chooses z [n_dimensions], each entry the best of a few given the ones before it, so the most
 * important dimensions should come first. */
void lattice_choose(int n_points, int n_dimensions, int *z);

/* In [0, 1]. */
static inline double lattice_coordinate(int n_points, int z, double shift, int point) {
    const double u = (double)(point * z % n_points) / n_points + shift;
    return 1 - fabs(2 * (u - floor(u)) - 1);
}
