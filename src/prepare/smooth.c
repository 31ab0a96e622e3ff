#include "prepare/smooth.h"

#include <lapacke.h>
#include <string.h>

#include "base/numbers.h"
#include "base/pool.h"

enum { BAND = 3, LEAST_STEP = -4, LAST_STEP = 20 }; /* lambda = 10^(step / 2) */

/* I + lambda D'D, as LAPACK stores the lower half of a band. */
static void fill_band(double *band, int count, double lambda) {
    static const double difference[BAND] = {1, -2, 1};
    for (int64_t i = 0; i < (int64_t)BAND * count; i++)
        band[i] = i % BAND == 0;
    for (int64_t first = 0; first + BAND <= count; first++)
        for (int a = 0; a < BAND; a++)
            for (int b = a; b < BAND; b++)
                band[(first + a) * BAND + b - a] += lambda * difference[a] * difference[b];
}

/* The eigenvalues of D'D are near (2 sin(pi (i - 1/2) / 2n))^4, but for two zeros. */
static double degrees_of_freedom(int count, double lambda) {
    double sum = 2;
    for (int i = 2; i < count; i++)
        sum += 1 / (1 + lambda * square(square(2 * sin(M_PI * (i - 0.5) / (2.0 * count)))));
    return sum;
}

bool smooth_values(double *values, int count, double variance, Error *error) {
    const size_t bytes = sizeof *values * count;
    LOCAL_POOL pool = {0};
    const double *given = pool_copy(&pool, values, bytes);
    double *band = POOL_NEW(&pool, double, (int64_t)BAND *count);
    double *smoothed = POOL_NEW(&pool, double, count);
    TRY(succeeded(pool_status(&pool), error));
    double least = 2 * variance * count;
    for (int step = LEAST_STEP; step <= LAST_STEP; step++) {
        const double lambda = pow(10, step / 2.0);
        fill_band(band, count, lambda);
        memcpy(smoothed, given, bytes);
        if (LAPACKE_dpbsv_work(LAPACK_COL_MAJOR, 'L', count, BAND - 1, 1, band, BAND, smoothed,
                               count) != 0)
            return succeeded(MARLIK_NOT_FINITE, error);
        double risk = 2 * variance * degrees_of_freedom(count, lambda);
        for (int i = 0; i < count; i++)
            risk += square(given[i] - smoothed[i]);
        if (risk < least) {
            least = risk;
            memcpy(values, smoothed, bytes);
        }
    }
    return true;
}
