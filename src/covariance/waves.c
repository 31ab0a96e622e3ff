/* Every correlation of covariance.h is a mixture of Gaussians, so a wave's frequencies are normal
 * at a random scale. The terms of the covariance take the waves in turn. */
#include "covariance/waves.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "vector/random.h"

#define UNRELATED 1e3 /* a frequency that leaves the phases of levels unrelated */
#define WIDER 2.5
#define WIDE_RANGE 10.0

/* The rare short waves are all that is left between close rows. So each random choice comes, with
 * the chance `wide`, from a wider distribution, and the wave's power makes up for that. */
typedef struct {
    Random random;
    double power;
} WaveMaker;

/* `ratio` is the wider density over the true one, at the value that was drawn. */
static void reweigh(WaveMaker *maker, double wide, double ratio) {
    maker->power /= 1 - wide + wide * ratio;
}

static double wave_normal(WaveMaker *maker, double wide) {
    const double z =
        random_normal(&maker->random) * (random_uniform(&maker->random) < wide ? WIDER : 1);
    reweigh(maker, wide, exp(square(z) * (1 - 1 / square(WIDER)) / 2) / WIDER);
    return z;
}

/* For a Matern of smoothness nu it is sqrt(2 nu / g), with g chi-squared on 2 nu degrees. The wider
 * g is WIDE_RANGE U^4. */
static double wave_scale(WaveMaker *maker, Smoothness smoothness, double wide) {
    if (smoothness == SMOOTHNESS_INFINITE)
        return 1;
    const double nu = smoothness == SMOOTHNESS_3_2 ? 1.5 : 2.5;
    double g = 0;
    for (int i = 0; i < 2 * nu; i++)
        g += square(random_normal(&maker->random));
    if (random_uniform(&maker->random) < wide)
        g = WIDE_RANGE * pow(random_uniform(&maker->random), 4);
    const double usual = pow(g / 2, nu) * exp(-g / 2) / tgamma(nu); /* densities of ln g */
    reweigh(maker, wide, g < WIDE_RANGE ? pow(g / WIDE_RANGE, 0.25) / 4 / usual : 0);
    return sqrt(2 * nu / g);
}

/* Whether a wave of a product varies with an input of this share. */
static bool wave_varies(WaveMaker *maker, double share, double wide) {
    const bool varies = random_uniform(&maker->random) < wide + (1 - wide) * share;
    reweigh(maker, wide, varies ? 1 / share : 0);
    return varies;
}

/* At a length of 1. That of a category is the sd of its levels' phases, as levels are 1 apart. */
static double unit_frequency(WaveMaker *maker, const Covariance *covariance, int input,
                             double wide) {
    return covariance->is_category[input] ? M_SQRT1_2 : wave_normal(maker, wide);
}

/* Frequencies of R y become those of the inputs. R is the identity unless there are slants. */
static void scale_wave(const Covariance *covariance, const CovarianceTerm *term, double scale,
                       double *frequencies) {
    double before[MAX_COVARIANCE_THETA];
    memcpy(before, frequencies, sizeof(double) * covariance->n_inputs);
    for (int i = term->first + covariance->n_inputs; covariance_has_slant(covariance, i); i++) {
        const int d = covariance->parameters[i].input, e = covariance->parameters[i].other;
        frequencies[d] += covariance->values[i] * before[e];
        frequencies[e] += covariance->values[i] * before[d];
    }
    for (int d = 0; d < covariance->n_inputs; d++)
        frequencies[d] *= scale * covariance->values[term->first + d];
}

/* Sets the frequencies of a wave of this term, which start as zeros. */
static void make_wave(WaveMaker *maker, const Covariance *covariance, const CovarianceTerm *term,
                      double *frequencies) {
    const int n = covariance->n_inputs;
    const double *values = covariance->values + term->first;
    const double wide = 1.5 / (n + 1),
                 wide_normals = term->smoothness == SMOOTHNESS_INFINITE ? wide : 0;
    if (term->kind == TERM_PRODUCT) {
        for (int d = 0; d < n; d++) {
            if (!wave_varies(maker, values[n + d], wide / 2))
                continue;
            frequencies[d] = values[d] * wave_scale(maker, term->smoothness, wide);
            frequencies[d] *= unit_frequency(maker, covariance, d, wide_normals);
        }
    } else if (term->kind == TERM_INTERCEPT) {
        frequencies[term->input] = UNRELATED;
    } else if (term->kind == TERM_SEASON) {
        frequencies[n] = values[0] * wave_normal(maker, 0.3);
        frequencies[n + 1] = values[0] * wave_normal(maker, 0.3);
        frequencies[term->input] = values[1] * wave_normal(maker, 0.3);
    } else {
        for (int d = 0; d < n; d++)
            frequencies[d] = unit_frequency(maker, covariance, d, wide_normals);
        scale_wave(covariance, term, wave_scale(maker, term->smoothness, 0.9), frequencies);
    }
}

void waves_make(Waves *waves, const Covariance *covariance, uint64_t seed, int number) {
    const int n_terms = covariance->n_terms, n_frequencies = covariance->n_inputs + 2;
    WaveMaker maker = {.random = random_stream(seed, RANDOM_WAVES, number, 0)};
    waves->seed = seed;
    waves->number = number;
    for (int wave = 0; wave < N_WAVES; wave++) {
        const CovarianceTerm *term = &covariance->terms[wave % n_terms];
        const int n_of_term = (int)divide_up(N_WAVES - wave % n_terms, n_terms);
        double frequencies[MAX_COVARIANCE_THETA + 2];
        memset(frequencies, 0, sizeof(double) * n_frequencies);
        maker.power = covariance_weight(covariance, term) / n_of_term;
        make_wave(&maker, covariance, term, frequencies);
        for (int d = 0; d < n_frequencies; d++)
            waves->frequencies[d * N_WAVES + wave] = frequencies[d] / (2 * M_PI);
        waves->amplitudes[wave] = sqrt(2 * maker.power);
        waves->phases[wave] = random_uniform(&maker.random);
    }
}

static int level_offset(const Waves *waves, int input, double level) {
    const uint64_t code = isfinite(level) ? (uint32_t)(int64_t)level : UINT32_MAX;
    Random random =
        random_stream(waves->seed, RANDOM_WAVES, waves->number, code << 16 | (uint64_t)(1 + input));
    return (int)(random_uniform(&random) * LEVEL_OFFSETS);
}

void waves_evaluate(const Waves *waves, const Covariance *covariance, const double *level_normals,
                    const Points *points, double *values) {
    const int n = covariance->n_inputs, time = covariance->terms[covariance->n_terms - 1].input;
    for (int i = 0; i < points->n; i++, values += N_WAVES) {
        double position[MAX_COVARIANCE_THETA + 2];
        memcpy(values, waves->phases, sizeof waves->phases);
        for (int d = 0; d < n; d++) {
            position[d] = points_column(points, d)[i];
            if (!covariance->is_category[d])
                continue;
            const double *normals = level_normals + level_offset(waves, d, position[d]);
            for (int wave = 0; wave < N_WAVES; wave++)
                values[wave] += waves->frequencies[d * N_WAVES + wave] * normals[wave];
            position[d] = 0;
        }
        const double angle = covariance->period > 0
                                 ? 2 * M_PI * points_column(points, time)[i] / covariance->period
                                 : 0;
        position[n] = cos(angle);
        position[n + 1] = sin(angle);
        cblas_dgemv(CblasColMajor, CblasNoTrans, N_WAVES, n + 2, 1, waves->frequencies, N_WAVES,
                    position, 1, 1, values, 1);
        LANES_PICK(waves_cosine)(waves->amplitudes, values);
    }
}
