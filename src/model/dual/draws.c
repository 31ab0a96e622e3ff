/* Matheron's rule. With E the equivalent kernel, f a function from the prior and e a draw of the
 * rows' noise, f(x) - E(x) (f(rows) + e) has the posterior's covariance. */
#include "model/dual/draws.h"

#include <cblas.h>
#include <math.h>

#include "vector/random.h"

ProcessDraws process_draws_new(Pool *pool, int max_rows, int n_inputs, int count, bool for_sweeps) {
    const int n_sets = MIN(MIN(count, for_sweeps ? SWEPT_WAVE_SETS : MAX_WAVE_SETS),
                           MAX(MAX_SETS_BY_INPUTS / n_inputs, 1));
    return (ProcessDraws){
        .count = count,
        .n_sets = n_sets,
        .sets = POOL_NEW(pool, Waves, n_sets),
        .frequencies = POOL_NEW(pool, double, (int64_t)n_sets *N_WAVES *(n_inputs + 2)),
        .level_normals = POOL_NEW(pool, double, LEVEL_OFFSETS + N_WAVES),
        .at_rows = POOL_NEW(pool, double, (int64_t)max_rows *count),
        .offsets = POOL_NEW(pool, double, count),
        .values = POOL_NEW(pool, double, MAX(N_WAVES * PROCESS_BLOCK, n_inputs + 2)),
    };
}

/* f for a block of points, into out (points x draws). A shared w0 is part of it. */
static void draw_prior(const ProcessDraws *draws, const Points *block, double *out, int64_t ld) {
    const Process *process = draws->process;
    const double sd = 1 / sqrt(process->prior.alpha);
    const bool shared = process->prior.intercept == MARLIK_INTERCEPT_SHARED;
    for (int set = 0; set < draws->n_sets; set++) {
        waves_evaluate(&draws->sets[set], &process->covariance, draws->level_normals, block,
                       draws->values);
        for (int k = set; k < draws->count; k += draws->n_sets) {
            double normals[N_WAVES + 1];
            waves_coefficients(draws->seed, k, N_WAVES + 1, normals);
            for (int i = 0; i < block->n; i++)
                out[k * ld + i] = shared ? normals[N_WAVES] : 0;
            cblas_dgemv(CblasColMajor, CblasTrans, N_WAVES, block->n, sd, draws->values, N_WAVES,
                        normals, 1, sd, out + k * ld, 1);
        }
    }
}

void process_draws_start(ProcessDraws *draws, Process *process, uint64_t seed) {
    const int64_t n = process->inputs.n;
    draws->process = process;
    draws->seed = seed;
    waves_make_sets(draws->sets, draws->n_sets, &process->covariance, seed, draws->frequencies,
                    draws->level_normals, draws->values);
    for (int first = 0; first < n; first += PROCESS_BLOCK) {
        const Points block = points_view(&process->inputs, first, MIN(PROCESS_BLOCK, n - first));
        draw_prior(draws, &block, draws->at_rows + first, n);
    }
    for (int k = 0; k < draws->count; k++) {
        Random random = random_stream(seed, RANDOM_PROCESS, k, STREAM_NOISE);
        for (int i = 0; i < n; i++)
            draws->at_rows[k * n + i] +=
                random_normal(&random) / sqrt(process->prior.beta * process->weights[i]);
    }
    dual_form_whiten_targets(process->model, draws->at_rows, draws->count, draws->offsets);
}

void process_draw(ProcessDraws *draws, const Points *points, double *variances, double *deviates,
                  int ld) {
    Process *process = draws->process;
    const int n = process->inputs.n;
    for (int first = 0; first < points->n; first += PROCESS_BLOCK) {
        const Points block = points_view(points, first, MIN(PROCESS_BLOCK, points->n - first));
        double means[PROCESS_BLOCK], *own = variances + first, *out = deviates + first;
        process_predict(process, &block, means, own);
        draw_prior(draws, &block, out, ld);
        cblas_dgemm(CblasColMajor, CblasTrans, CblasNoTrans, block.n, draws->count, n, -1,
                    process->cross, n, draws->at_rows, n, 1, out, ld);
        for (int i = 0; i < block.n; i++) {
            cblas_daxpy(draws->count, -1, draws->offsets, 1, out + i, ld);
            cblas_dscal(draws->count, own[i] > 0 ? 1 / sqrt(own[i]) : 0, out + i, ld);
        }
    }
}
