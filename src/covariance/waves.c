/* The terms of the covariance take the waves in
 * turn, and each draws their frequencies with the helpers here. */
#include "covariance/waves.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "covariance/terms/term.h"

#define WIDER 2.5       /* the sd of the wider normal */
#define WIDE_RANGE 10.0 /* see wave_scale */

/* `ratio` is the wider density over the true one, at the value that was drawn. */
static void reweigh(WaveMaker *maker, double wide, double ratio) {
    maker->power /= 1 - wide + wide * ratio;
}

double wave_normal(WaveMaker *maker, double wide) {
    const double z =
        random_normal(&maker->random) * (random_uniform(&maker->random) < wide ? WIDER : 1);
    reweigh(maker, wide, exp(square(z) * (1 - 1 / square(WIDER)) / 2) / WIDER);
    return z;
}

/* For a Matern of smoothness nu it is sqrt(2 nu / g), with g chi-squared on 2 nu degrees. The wider
 * g is WIDE_RANGE U^4, with U uniform. */
double wave_scale(WaveMaker *maker, double wide) {
    if (maker->term->smoothness == SMOOTHNESS_INFINITE)
        return 1;
    const double nu = matern_nu(maker->term->smoothness);
    double g = 0;
    for (int i = 0; i < 2 * nu; i++)
        g += square(random_normal(&maker->random));
    if (random_uniform(&maker->random) < wide)
        g = WIDE_RANGE * pow(random_uniform(&maker->random), 4);
    const double usual = pow(g / 2, nu) * exp(-g / 2) / tgamma(nu); /* densities of ln g */
    reweigh(maker, wide, g < WIDE_RANGE ? pow(g / WIDE_RANGE, 0.25) / 4 / usual : 0);
    return sqrt(2 * nu / g);
}

bool wave_bernoulli(WaveMaker *maker, double probability, double wide) {
    const bool drawn = random_uniform(&maker->random) < wide + (1 - wide) * probability;
    reweigh(maker, wide, drawn ? 1 / probability : 0);
    return drawn;
}

/* A category's "frequency" is the sd of its levels' phases, which puts any two levels 1 apart. A
 * Matern gets its short waves from wave_scale, so only a Gaussian correlation widens the normal. */
double wave_unit_frequency(WaveMaker *maker, int input) {
    if (input_is_category(maker->covariance->kinds, input))
        return M_SQRT1_2;
    const bool is_gaussian = maker->term->smoothness == SMOOTHNESS_INFINITE;
    return wave_normal(maker, is_gaussian ? wave_wide_per_input(maker) : 0);
}

double wave_isotropic(WaveMaker *maker, double *frequencies) {
    for (int d = 0; d < maker->covariance->n_inputs; d++)
        frequencies[d] = wave_unit_frequency(maker, d);
    return wave_scale(maker, 0.9);
}

static void waves_make(Waves *waves, const Covariance *covariance, uint64_t seed, int number,
                       double *frequencies) {
    const int n_terms = covariance->n_terms, n_frequencies = covariance->n_inputs + 2;
    WaveMaker maker = {covariance, .random = random_stream(seed, RANDOM_WAVES, number, 0)};
    waves->seed = seed;
    waves->number = number;
    for (int wave = 0; wave < N_WAVES; wave++) {
        const CovarianceTerm *term = maker.term = &covariance->terms[wave % n_terms];
        const int n_of_term = (int)divide_up(N_WAVES - wave % n_terms, n_terms);
        memset(frequencies, 0, sizeof(double) * n_frequencies);
        maker.power = covariance_weight(covariance, term) / n_of_term;
        term_type(term->kind)->draw_wave(&maker, frequencies);
        for (int d = 0; d < n_frequencies; d++)
            waves->frequencies[d * N_WAVES + wave] = frequencies[d] / (2 * M_PI);
        waves->amplitudes[wave] = sqrt(2 * maker.power);
        waves->phases[wave] = random_uniform(&maker.random);
    }
}

static void fill_normals(Random random, int count, double *normals) {
    for (int i = 0; i < count; i++)
        normals[i] = random_normal(&random);
}

void waves_make_sets(Waves *sets, int n_sets, const Covariance *covariance, uint64_t seed,
                     double *frequencies, double *level_normals, double *work) {
    fill_normals(random_stream(seed, RANDOM_PROCESS, 0, STREAM_LEVELS), LEVEL_OFFSETS + N_WAVES,
                 level_normals);
    for (int64_t set = 0; set < n_sets; set++) {
        sets[set].frequencies = frequencies + set * N_WAVES * (covariance->n_inputs + 2);
        waves_make(&sets[set], covariance, seed, (int)set, work);
    }
}

void waves_coefficients(uint64_t seed, int draw, int count, double *normals) {
    fill_normals(random_stream(seed, RANDOM_PROCESS, draw, STREAM_COEFFICIENTS), count, normals);
}

/* Where this level of a category starts in level_normals. */
static int level_offset(const Waves *waves, int input, double level) {
    const uint64_t code = isfinite(level) ? (uint32_t)(int64_t)level : UINT32_MAX;
    Random random =
        random_stream(waves->seed, RANDOM_WAVES, waves->number, code << 16 | (uint64_t)(1 + input));
    return (int)(random_uniform(&random) * LEVEL_OFFSETS);
}

/* Adds the phases of numbers that lie side by side among the inputs. */
static void add_numbers(const Waves *waves, const Points *points, int first, int end,
                        double *values) {
    if (end > first)
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, N_WAVES, points->n, end - first, 1,
                    waves->frequencies + (int64_t)first * N_WAVES, N_WAVES,
                    points_column(points, first), (int)points->ld, 1, values, N_WAVES);
}

static void add_category(const Waves *waves, const double *level_normals, const Points *points,
                         int input, double *values) {
    const double *frequencies = waves->frequencies + (int64_t)input * N_WAVES;
    for (int i = 0; i < points->n; i++, values += N_WAVES) {
        const double *normals =
            level_normals + level_offset(waves, input, points_column(points, input)[i]);
        for (int wave = 0; wave < N_WAVES; wave++)
            values[wave] += frequencies[wave] * normals[wave];
    }
}

void waves_evaluate(const Waves *waves, const Covariance *covariance, const double *level_normals,
                    const Points *points, double *values) {
    const int n = covariance->n_inputs, time = covariance->terms[covariance->n_terms - 1].input;
    for (int64_t i = 0; i < points->n; i++)
        memcpy(values + i * N_WAVES, waves->phases, sizeof waves->phases);
    int first_number = 0;
    for (int d = 0; d < n; d++)
        if (input_is_category(covariance->kinds, d)) {
            add_numbers(waves, points, first_number, d, values);
            add_category(waves, level_normals, points, d, values);
            first_number = d + 1;
        }
    add_numbers(waves, points, first_number, n, values);
    const double *of_season = waves->frequencies + (int64_t)n * N_WAVES;
    for (int i = 0; i < points->n; i++, values += N_WAVES) {
        if (covariance->period > 0) {
            const double angle = 2 * M_PI * points_column(points, time)[i] / covariance->period;
            cblas_daxpy(N_WAVES, cos(angle), of_season, 1, values, 1);
            cblas_daxpy(N_WAVES, sin(angle), of_season + N_WAVES, 1, values, 1);
        }
        LANES_PICK(waves_cosine)(waves->amplitudes, values);
    }
}
