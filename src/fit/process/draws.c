/* Matheron's rule. With E the equivalent kernel, f a function from the prior and e a draw of the
 * rows' noise, f(x) - E(x) (f(rows) + e) has the posterior's covariance. Every correlation of
 * covariance.h is a mixture of Gaussians, so f is a sum of waves whose frequencies are normal at a
 * random scale. Dividing by the sd that those waves give makes each point's variance exact. */
#include "fit/process/draws.h"

#include <math.h>
#include <string.h>

#include <cblas.h>

#include "vector/random.h"

/* The streams under one seed. */
enum { STREAM_WAVE = 1, STREAM_NORMALS, STREAM_LEVELS };

/* A frequency at which the phases of a category's levels are unrelated. */
#define UNRELATED 1e3

ProcessDraws process_draws_new(Pool *pool, int max_rows, int n_inputs) {
    return (ProcessDraws){
        .frequencies = POOL_NEW(pool, double, (int64_t)DRAW_WAVES *(n_inputs + 2)),
        .phases = POOL_NEW(pool, double, DRAW_WAVES),
        .amplitudes = POOL_NEW(pool, double, DRAW_WAVES),
        .at_rows = POOL_NEW(pool, double, (int64_t)DRAW_WAVES *max_rows),
        .loadings = POOL_NEW(pool, double, (int64_t)PROCESS_BLOCK *(DRAW_WAVES + max_rows)),
        .normals = POOL_NEW(pool, double, DRAW_WAVES + max_rows),
    };
}

/* For a Matern of smoothness nu, the scale is sqrt(2 nu / g), with g chi-squared on 2 nu degrees.
 */
static double wave_scale(Smoothness smoothness, Random *random) {
    if (smoothness == SMOOTHNESS_INFINITE)
        return 1;
    const int degrees = smoothness == SMOOTHNESS_3_2 ? 3 : 5;
    double g = 0;
    for (int i = 0; i < degrees; i++)
        g += square(random_normal(random));
    return sqrt(degrees / g);
}

/* The rare short waves are all that is left between close rows. So take g = 30 U^4, which has many
 * of them, and multiply the wave's power by the ratio of the two densities. */
static double wide_wave_scale(Smoothness smoothness, Random *random, double *power) {
    if (smoothness == SMOOTHNESS_INFINITE)
        return 1;
    const double nu = smoothness == SMOOTHNESS_3_2 ? 1.5 : 2.5;
    const double u = random_uniform(random), g = 30 * square(square(u));
    *power *= 4 / u * pow(g / 2, nu) * exp(-g / 2) / tgamma(nu);
    return sqrt(2 * nu / g);
}

/* A category's frequency is the sd of its levels' phases; levels are 1 apart. */
static double frequency_at(const Covariance *covariance, int input, double sd, Random *random) {
    return sd * (covariance->is_category[input] ? M_SQRT1_2 : random_normal(random));
}

/* Standard normal frequencies of z = R y become those of the inputs. */
static void slant_wave(const Covariance *covariance, double scale, double *frequencies) {
    double of_z[MAX_COVARIANCE_THETA];
    memcpy(of_z, frequencies, sizeof(double) * covariance->n_inputs);
    for (int i = covariance->n_inputs; covariance_has_slant(covariance, i); i++) {
        const int d = covariance->parameters[i].input, e = covariance->parameters[i].other;
        frequencies[d] += covariance->values[i] * of_z[e];
        frequencies[e] += covariance->values[i] * of_z[d];
    }
    for (int d = 0; d < covariance->n_inputs; d++)
        frequencies[d] *= scale * covariance->values[d];
}

/* Sets the frequencies of a wave of this term, which start as zeros, and returns its power. */
static double make_wave(const Covariance *covariance, const CovarianceTerm *term, Random *random,
                        double *frequencies) {
    const int n = covariance->n_inputs;
    const double *values = covariance->values + term->first;
    double power = covariance_weight(covariance, term);
    if (term->kind == TERM_RADIAL) {
        const double scale = wide_wave_scale(term->smoothness, random, &power);
        for (int d = 0; d < n; d++)
            frequencies[d] = frequency_at(covariance, d, scale * values[d], random);
    } else if (term->kind == TERM_OBLIQUE) {
        for (int d = 0; d < n; d++)
            frequencies[d] = frequency_at(covariance, d, 1, random);
        slant_wave(covariance, wide_wave_scale(term->smoothness, random, &power), frequencies);
    } else if (term->kind == TERM_PRODUCT) {
        const int wide = (int)(random_uniform(random) * n);
        for (int d = 0; d < n; d++) {
            if (random_uniform(random) > values[n + d])
                continue;
            const double scale = d == wide ? wide_wave_scale(term->smoothness, random, &power)
                                           : wave_scale(term->smoothness, random);
            frequencies[d] = frequency_at(covariance, d, scale * values[d], random);
        }
    } else if (term->kind == TERM_INTERCEPT) {
        frequencies[term->input] = UNRELATED;
    } else {
        frequencies[n] = values[0] * random_normal(random);
        frequencies[n + 1] = values[0] * random_normal(random);
        frequencies[term->input] = values[1] * random_normal(random);
    }
    return power;
}

static double level_phase(const ProcessDraws *draws, int wave, int input, double level) {
    const uint64_t code = isfinite(level) ? (uint32_t)(int64_t)level : UINT32_MAX;
    Random random = random_stream(draws->seed, RANDOM_PROCESS, wave,
                                  code << 16 | (uint64_t)(STREAM_LEVELS + input));
    return random_normal(&random);
}

static void evaluate_wave(const ProcessDraws *draws, int wave, const Points *points, double *out) {
    const Covariance *covariance = &draws->process->covariance;
    const CovarianceTerm *term = &covariance->terms[wave % covariance->n_terms];
    const int n = covariance->n_inputs;
    const double *frequencies = draws->frequencies + (int64_t)wave * (n + 2);
    for (int i = 0; i < points->n; i++) {
        double phase = draws->phases[wave];
        for (int d = 0; d < n; d++) {
            const double u = points_column(points, d)[i];
            if (frequencies[d] != 0)
                phase += frequencies[d] *
                         (covariance->is_category[d] ? level_phase(draws, wave, d, u) : u);
        }
        if (term->kind == TERM_SEASON) {
            const double angle =
                2 * M_PI * points_column(points, term->input)[i] / covariance->period;
            phase += frequencies[n] * cos(angle) + frequencies[n + 1] * sin(angle);
        }
        out[(int64_t)i * DRAW_WAVES + wave] = draws->amplitudes[wave] * cos(phase);
    }
}

void process_draws_start(ProcessDraws *draws, const Process *process, uint64_t seed) {
    const Covariance *covariance = &process->covariance;
    const int n_terms = covariance->n_terms, n_frequencies = covariance->n_inputs + 2;
    draws->process = process;
    draws->seed = seed;
    for (int wave = 0; wave < DRAW_WAVES; wave++) {
        Random random = random_stream(seed, RANDOM_PROCESS, wave, STREAM_WAVE);
        double *frequencies = draws->frequencies + (int64_t)wave * n_frequencies;
        for (int d = 0; d < n_frequencies; d++)
            frequencies[d] = 0;
        const double power =
            make_wave(covariance, &covariance->terms[wave % n_terms], &random, frequencies);
        draws->amplitudes[wave] = sqrt(2 * power * n_terms / DRAW_WAVES / process->prior.alpha);
        draws->phases[wave] = 2 * M_PI * random_uniform(&random);
        evaluate_wave(draws, wave, &process->inputs, draws->at_rows);
    }
}

/* A point's deviate is its loadings, of length 1, times the normals of the waves and the noise. */
static void make_loadings(const ProcessDraws *draws, const Points *points, double *on_waves,
                          double *on_noise) {
    const Process *process = draws->process;
    const int n = process->inputs.n;
    for (int wave = 0; wave < DRAW_WAVES; wave++)
        evaluate_wave(draws, wave, points, on_waves);
    process_equivalent_kernel(process, points, on_noise);
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasNoTrans, DRAW_WAVES, points->n, n, -1,
                draws->at_rows, DRAW_WAVES, on_noise, n, 1, on_waves, DRAW_WAVES);
    for (int j = 0; j < points->n; j++, on_waves += DRAW_WAVES, on_noise += n) {
        for (int i = 0; i < n; i++)
            on_noise[i] /= sqrt(process->prior.beta * process->weights[i]);
        const double length =
            hypot(cblas_dnrm2(DRAW_WAVES, on_waves, 1), cblas_dnrm2(n, on_noise, 1));
        if (length > 0) {
            cblas_dscal(DRAW_WAVES, 1 / length, on_waves, 1);
            cblas_dscal(n, 1 / length, on_noise, 1);
        }
    }
}

void process_draw(ProcessDraws *draws, const Points *points, Span which, double *deviates,
                  int64_t ld) {
    const int n = draws->process->inputs.n;
    double *on_waves = draws->loadings, *on_noise = on_waves + DRAW_WAVES * PROCESS_BLOCK;
    for (int first = 0; first < points->n; first += PROCESS_BLOCK) {
        const Points block = points_view(points, first, MIN(PROCESS_BLOCK, points->n - first));
        make_loadings(draws, &block, on_waves, on_noise);
        for (int64_t k = 0; k < which.count; k++) {
            Random random =
                random_stream(draws->seed, RANDOM_PROCESS, which.first + k, STREAM_NORMALS);
            for (int j = 0; j < DRAW_WAVES + n; j++)
                draws->normals[j] = random_normal(&random);
            double *out = deviates + k * ld + first;
            cblas_dgemv(CblasColMajor, CblasTrans, DRAW_WAVES, block.n, 1, on_waves, DRAW_WAVES,
                        draws->normals, 1, 0, out, 1);
            cblas_dgemv(CblasColMajor, CblasTrans, n, block.n, 1, on_noise, n,
                        draws->normals + DRAW_WAVES, 1, 1, out, 1);
        }
    }
}
