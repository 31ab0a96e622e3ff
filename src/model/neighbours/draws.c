/* With e the neighbours' weights, a prior function f and their noise n, the deviate is
 * f(x) - sum e_j (f(x_j) + n_j). Its sd under the waves in use is known, and is divided out. */
#include "model/neighbours/draws.h"

#include <cblas.h>

#include "vector/random.h"

enum { POINTS_AT_ONCE = 16 };

LocalDraws local_draws_new(Pool *pool, int n_inputs, int max_neighbours, int count, int n_sets) {
    return (LocalDraws){
        .count = count,
        .n_sets = MIN(n_sets, count),
        .sets = POOL_NEW(pool, Waves, n_sets),
        .frequencies = POOL_NEW(pool, double, (int64_t)n_sets *N_WAVES *(n_inputs + 2)),
        .level_normals = POOL_NEW(pool, double, LEVEL_OFFSETS + N_WAVES),
        .coefficients = POOL_NEW(pool, double, (int64_t)N_WAVES *count),
        .weights = POOL_NEW(pool, double, max_neighbours + 1),
        .values = POOL_NEW(pool, double, MAX(N_WAVES * POINTS_AT_ONCE, n_inputs + 2)),
    };
}

void local_draws_start(LocalDraws *draws, const Covariance *covariance, uint64_t seed) {
    draws->seed = seed;
    waves_make_sets(draws->sets, draws->n_sets, covariance, seed, draws->frequencies,
                    draws->level_normals, draws->values);
    for (int64_t k = 0; k < draws->count; k++)
        waves_coefficients(seed, (int)k, N_WAVES, draws->coefficients + k * N_WAVES);
}

/* Returns its variance. Each row's noise has a stream of its own, with one normal for each draw. */
static double draw_noise(const LocalDraws *draws, const LocalFit *fit, double *out, int64_t ld) {
    double variance = 0;
    for (int k = 0; k < draws->count; k++)
        out[k * ld] = 0;
    for (int j = 0; j < fit->count; j++) {
        Random random =
            random_stream(draws->seed, RANDOM_PROCESS, FULL_DATA, 1 + (uint64_t)fit->rows[j]);
        const double sd = draws->weights[j] * sqrt(fit->noise[j]);
        variance += square(sd);
        for (int k = 0; k < draws->count; k++)
            out[k * ld] += sd * random_normal(&random);
    }
    return variance;
}

void local_draw(LocalDraws *draws, const LocalFit *fit, double *deviates, int64_t ld) {
    local_weights(fit, draws->weights);
    draws->weights[fit->count] = -1;
    const double noise = draw_noise(draws, fit, deviates, ld);
    for (int set = 0; set < draws->n_sets; set++) {
        double misses[N_WAVES] = {0}; /* of each wave, when the neighbours predict it */
        FOR_PARTS (part, ((Span){0, fit->points.n}), POINTS_AT_ONCE) {
            const Points points = points_view(&fit->points, (int)part.first, (int)part.count);
            waves_evaluate(&draws->sets[set], &fit->process->covariance, draws->level_normals,
                           &points, draws->values);
            cblas_dgemv(CblasColMajor, CblasNoTrans, N_WAVES, points.n, 1, draws->values, N_WAVES,
                        draws->weights + part.first, 1, 1, misses, 1);
        }
        const double sd = sqrt(noise + cblas_ddot(N_WAVES, misses, 1, misses, 1));
        for (int64_t k = set; k < draws->count; k += draws->n_sets) {
            const double miss =
                cblas_ddot(N_WAVES, misses, 1, draws->coefficients + k * N_WAVES, 1);
            deviates[k * ld] = sd > 0 ? (deviates[k * ld] + miss) / sd : 0;
        }
    }
}
