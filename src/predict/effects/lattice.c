/* The construction of Sloan and Reztsov (2002), which minimises the sum over the points of
 * prod_d (1 + weight_d 2 pi^2 B_2(u_d)), the worst error on smooth periodic functions. */
#include "predict/effects/lattice.h"

#include "base/numbers.h"

enum { CANDIDATES = 48 };

void lattice_choose(int n_points, int n_dimensions, int *z) {
    double kernel[MAX_LATTICE_POINTS], product[MAX_LATTICE_POINTS];
    for (int i = 0; i < n_points; i++) {
        const double u = (double)i / n_points;
        kernel[i] = 2 * M_PI * M_PI * (u * (u - 1) + 1. / 6);
        product[i] = 1;
    }
    uint32_t state = 1;
    for (int d = 0; d < n_dimensions; d++) {
        double least = INFINITY;
        z[d] = 1;
        for (int trial = 0; trial < CANDIDATES; trial++) {
            state = state * 1664525U + 1013904223U;
            const int candidate = 1 + (int)((state >> 8) % (uint32_t)MAX(n_points - 1, 1));
            double error = 0;
            for (int i = 0, at = 0; i < n_points; i++) {
                error += product[i] * kernel[at];
                at += candidate - (at + candidate >= n_points ? n_points : 0);
            }
            if (error < least) {
                least = error;
                z[d] = candidate;
            }
        }
        for (int i = 0; i < n_points; i++)
            product[i] *= 1 + kernel[i * z[d] % n_points] / (4 + d);
    }
}
