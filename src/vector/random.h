/* Philox streams. A stream is named by the seed, a purpose and two indices, so any rank can draw
 * any part of any replicate by itself. */
#pragma once

#include "vector/philox.h"

typedef enum {
    RANDOM_SPLIT,      /* how many bootstrap draws fall in each half of a range of rows */
    RANDOM_DRAWS,      /* which rows of a block they hit */
    RANDOM_ROWS,       /* generated data */
    RANDOM_EVALUATION, /* evaluation points */
    RANDOM_POSTERIOR,  /* functions drawn from a posterior */
    RANDOM_PROCESS,    /* samples of rows and drawn functions of a Gaussian process */
    RANDOM_FOLDS,      /* which fold holds a row out */
    RANDOM_SAMPLE,     /* the fixed samples of long data */
    RANDOM_WAVES,      /* what the drawn functions of a Gaussian process are made of */
    RANDOM_UNSEEN,     /* drawn effects of levels that training never saw */
    RANDOM_PROBES,     /* signs that estimate a trace */
} RandomPurpose;

typedef struct {
    uint32_t key[2], counter[4], words[4];
    int n_left;
} Random;

/* `replicate` is from -1 and `index` below 2^56. A stream holds 2^32 blocks. */
Random random_stream(uint64_t seed, RandomPurpose purpose, int64_t replicate, uint64_t index);

void random_run(Random *random, uint32_t words[4][PHILOX_RUN]);
double random_uniform(Random *random); /* in (0, 1) */
double random_normal(Random *random);
void random_signs(Random *random, int count, double *signs); /* each 1 or -1 */
int64_t random_binomial(Random *random, int64_t trials, double probability);
