#include "vector/random.h"

#include <math.h>
#include <string.h>

Random random_stream(uint64_t seed, RandomPurpose purpose, int64_t replicate, uint64_t index) {
    return (Random){
        .key = {(uint32_t)seed, (uint32_t)(seed >> 32)},
        .counter = {0, (uint32_t)replicate, (uint32_t)index,
                    (uint32_t)(index >> 32) << 8 | (uint32_t)purpose},
    };
}

void random_run(Random *random, uint32_t words[4][PHILOX_RUN]) {
    LANES_PICK(philox_run)(random->key, random->counter, words);
    random->counter[0] += PHILOX_RUN;
}

double random_uniform(Random *random) {
    if (random->n_left == 0) {
        PhiloxBlock block;
        memcpy(block.words, random->counter, sizeof block.words);
        block = philox_block(random->key[0], random->key[1], block);
        memcpy(random->words, block.words, sizeof block.words);
        random->counter[0]++;
        random->n_left = 4;
    }
    random->n_left -= 2;
    const uint32_t *words = random->words + random->n_left;
    return ((double)(((uint64_t)words[0] << 32 | words[1]) >> 12) + 0.5) * 0x1p-52;
}

double random_normal(Random *random) {
    const double radius = sqrt(-2 * log(random_uniform(random)));
    return radius * cos(2 * M_PI * random_uniform(random));
}

void random_signs(Random *random, int count, double *signs) {
    enum { BITS = 48 }; /* of each uniform variate */
    uint64_t bits = 0;
    for (int i = 0; i < count; i++, bits >>= 1) {
        if (i % BITS == 0)
            bits = (uint64_t)ldexp(random_uniform(random), BITS);
        signs[i] = bits & 1 ? 1 : -1;
    }
}

/* Walks up the distribution function: quick when few successes are expected. */
static int64_t binomial_by_inversion(Random *random, int64_t trials, double p) {
    double mass = exp((double)trials * log1p(-p)), left = random_uniform(random);
    int64_t k = 0;
    for (; left > mass && mass > 0 && k < trials; k++) {
        left -= mass;
        mass *= (double)(trials - k) / (double)(k + 1) * p / (1 - p);
    }
    return k;
}

static double log_factorial(double k) {
    int sign = 0;
    return lgamma_r(k + 1, &sign);
}

/* Transformed rejection, BTRS in Hormann, "The generation of binomial random variates" (1993). */
static int64_t binomial_by_rejection(Random *random, int64_t trials, double p) {
    const double n = (double)trials, sd = sqrt(n * p * (1 - p)), mode = floor((n + 1) * p);
    const double b = 1.15 + 2.53 * sd, a = -0.0873 + 0.0248 * b + 0.01 * p;
    for (;;) {
        const double u = random_uniform(random) - 0.5, v = random_uniform(random);
        const double margin = 0.5 - fabs(u), k = floor((2 * a / margin + b) * u + n * p + 0.5);
        if (k < 0 || k > n)
            continue;
        if (margin >= 0.07 && v <= 0.92 - 4.2 / b)
            return (int64_t)k;
        const double hat = (2.83 + 5.1 / b) * sd / (a / (margin * margin) + b);
        if (log(v * hat) <= log_factorial(mode) + log_factorial(n - mode) - log_factorial(k) -
                                log_factorial(n - k) + (k - mode) * log(p / (1 - p)))
            return (int64_t)k;
    }
}

int64_t random_binomial(Random *random, int64_t trials, double probability) {
    const double p = fmin(probability, 1 - probability);
    const int64_t k = (double)trials * p < 10 ? binomial_by_inversion(random, trials, p)
                                              : binomial_by_rejection(random, trials, p);
    return probability > 0.5 ? trials - k : k;
}
