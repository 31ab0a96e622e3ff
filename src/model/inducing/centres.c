/* Randomly pivoted Cholesky: each centre is drawn from a batch of the sample, with a chance that
 * goes as the square of its lack. An even draw would spend centres beside each other, and always
 * taking the largest lack would spend them on outlying rows. */
#include "model/inducing/centres.h"

#include <cblas.h>
#include <lapacke.h>
#include <string.h>

#include "base/status.h"
#include "linalg/dense.h"
#include "vector/random.h"

enum { BATCH = 256, CANDIDATES_PER_CENTRE = 8, LACK_BATCHES = 4 };

/* As shares of k(x, x): what keeps k(Z, Z) positive, and the least lack that earns a centre. */
#define JITTER 1e-12
#define LEAST_LACK 1e-11

Centres centres_new(Pool *pool, int max_centres, int n_inputs) {
    return (Centres){.max_centres = max_centres,
                     .points = points_new(pool, max_centres, n_inputs),
                     .root = POOL_NEW(pool, double, (int64_t)max_centres *max_centres)};
}

CentreChoice centre_choice_new(Pool *pool, int max_sample, int max_centres, int n_inputs) {
    return (CentreChoice){
        .candidates = points_new(pool, BATCH, n_inputs),
        .order = POOL_NEW(pool, int, max_sample),
        .pivots = POOL_NEW(pool, int, BATCH),
        .features = POOL_NEW(pool, double, BATCH *max_centres),
        .residual = POOL_NEW(pool, double, BATCH *BATCH),
        .work = POOL_NEW(pool, double, 2 * BATCH),
    };
}

void centres_features(const Centres *centres, const Points *points, double *features, int ld,
                      double *lack) {
    const int n = points->n, m = centres->points.n;
    covariance_between(&centres->covariance, points, &centres->points, features, ld);
    dense_divide(dense_of(features, n, m, ld),
                 dense_transposed(dense_lower(centres->root, m, centres->max_centres)));
    if (!lack)
        return;
    const double own = covariance_at_zero(&centres->covariance);
    memset(lack, 0, sizeof(double) * n);
    for (int64_t j = 0; j < m; j++)
        for (int i = 0; i < n; i++)
            lack[i] += square(features[j * ld + i]);
    for (int i = 0; i < n; i++)
        lack[i] = lack[i] > own ? 0 : own - lack[i];
}

/* The points' features, and the lower triangle of what those leave of k(points, points). */
static void explain(const Centres *centres, const Points *points, double *features,
                    double *residual, int ld) {
    centres_features(centres, points, features, ld, NULL);
    covariance_among(&centres->covariance, points, residual, ld);
    dense_square(dense_lower(residual, points->n, ld), DENSE_ADD, -1,
                 dense_of(features, points->n, centres->points.n, ld));
}

/* The new rows of L are their features, then the Cholesky factor of what those leave. */
static marlik_status add_centres(Centres *centres, const Points *from, const int *rows, int count) {
    const int old = centres->points.n, ld = centres->max_centres;
    double *beside = centres->root + old, *corner = beside + (int64_t)old * ld;
    Points all = centres->points;
    points_append(&all, from, rows, count);
    const Points added = points_view(&all, old, count);
    explain(centres, &added, beside, corner, ld);
    const double jitter = JITTER * covariance_at_zero(&centres->covariance);
    for (int64_t i = 0; i < count; i++)
        corner[i * (ld + 1)] += jitter;
    if (!dense_cholesky(dense_transposed(dense_lower(corner, count, ld))))
        return MARLIK_LAPACK_FAILED;
    centres->points = all;
    return MARLIK_OK;
}

marlik_status centres_set(Centres *centres, const Covariance *covariance, const Points *points) {
    const int count = points->n;
    if (count > centres->max_centres)
        return MARLIK_TOO_LARGE;
    centres->covariance = *covariance;
    centres->points.n = 0;
    return add_centres(centres, points, NULL, count);
}

static void shuffle_sample(CentreChoice *choice, const Points *sample) {
    for (int i = 0; i < sample->n; i++)
        choice->order[i] = i;
    shuffle_rows(choice->order, sample->n);
}

static void take_batch(CentreChoice *choice, const Points *sample, int first) {
    choice->candidates.n = 0;
    points_append(&choice->candidates, sample, choice->order + first,
                  MIN(BATCH, sample->n - first));
}

/* Scales each lack by 1 / sqrt(an exponential variate), so that its chance of being the largest
 * goes as its square. Those below `least` become 0. */
static void randomise_pivots(double *residual, int n, double least, int stream) {
    Random random = random_stream(0, RANDOM_PROCESS, -1, 1 + stream);
    for (int j = 0; j < n; j++) {
        const double scale =
            pow(-log(random_uniform(&random)), -0.25) * (residual[j * (n + 1)] > least);
        cblas_dscal(j + 1, scale, residual + j, n);
        cblas_dscal(n - j, scale, residual + j * (n + 1), 1);
    }
}

static marlik_status keep_some(Centres *centres, CentreChoice *choice, int wanted) {
    const int n = choice->candidates.n;
    const double least = LEAST_LACK * covariance_at_zero(&centres->covariance);
    explain(centres, &choice->candidates, choice->features, choice->residual, n);
    randomise_pivots(choice->residual, n, least, centres->points.n);
    int rank = 0;
    if (LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'L', n, choice->residual, n, choice->pivots, &rank,
                            least, choice->work) < 0)
        return MARLIK_LAPACK_FAILED;
    for (int i = 0; i < rank; i++)
        choice->pivots[i]--;
    return add_centres(centres, &choice->candidates, choice->pivots, MIN(rank, wanted));
}

marlik_status centres_choose(Centres *centres, const Covariance *covariance, const Points *sample,
                             CentreChoice *choice) {
    const int most = centres->max_centres;
    const int n_candidates = MIN(sample->n, MAX(CANDIDATES_PER_CENTRE * most, 8 * BATCH));
    centres->covariance = *covariance;
    centres->points.n = 0;
    shuffle_sample(choice, sample);
    for (int first = 0; first < sample->n && centres->points.n < most; first += BATCH) {
        const int room = most - centres->points.n;
        take_batch(choice, sample, first);
        PASS(keep_some(centres, choice, divide_up(room * BATCH, MAX(n_candidates - first, BATCH))));
    }
    return centres_set(centres, covariance, &centres->points);
}

double centres_usual_lack(const Centres *centres, const Points *sample, CentreChoice *choice) {
    const int n = MIN(sample->n, LACK_BATCHES * BATCH);
    double sum = 0;
    shuffle_sample(choice, sample);
    /* From the end of the shuffle, which the choice of centres reaches last. */
    for (int first = sample->n - n; first < sample->n; first += BATCH) {
        take_batch(choice, sample, first);
        centres_features(centres, &choice->candidates, choice->features, BATCH, choice->work);
        sum += cblas_dasum(choice->candidates.n, choice->work, 1);
    }
    return sum / n;
}

marlik_status centres_lacking_process(const Centres *centres, Process *process) {
    if (centres->points.n > process->max_rows)
        return MARLIK_TOO_LARGE;
    const double jitter = JITTER * covariance_at_zero(&centres->covariance);
    memset(process->cross, 0, sizeof(double) * centres->points.n);
    const ProcessRows zeros = {.inputs = centres->points, .targets = process->cross};
    return process_fit(process, &centres->covariance, &zeros,
                       &(marlik_prior){MARLIK_INTERCEPT_NONE, 1, .beta = 1 / jitter});
}

double centres_features_seconds(const Covariance *covariance, int n_centres) {
    return process_predict_seconds(covariance, n_centres);
}

double centres_choose_seconds(const Covariance *covariance, int n_centres) {
    const double n_points = (CANDIDATES_PER_CENTRE + 2) * n_centres / 3.0 + LACK_BATCHES * BATCH;
    return n_points * centres_features_seconds(covariance, n_centres);
}
