/* Philox4x32-10, from Salmon, Moraes, Dror and Shaw, "Parallel random numbers: as easy as 1, 2, 3"
 * (2011): a keyed bijection from a counter to a block of four random words. */
#pragma once

#include <stdint.h>

#include "vector/dispatch.h"

enum { PHILOX_ROUNDS = 10, PHILOX_RUN = 32 };

typedef struct {
    uint32_t words[4];
} PhiloxBlock;

static inline PhiloxBlock philox_block(uint32_t key_low, uint32_t key_high, PhiloxBlock block) {
#pragma GCC unroll 10
    for (int round = 0; round < PHILOX_ROUNDS; round++) {
        const uint64_t first = UINT64_C(0xD2511F53) * block.words[0];
        const uint64_t second = UINT64_C(0xCD9E8D57) * block.words[2];
        block =
            (PhiloxBlock){{(uint32_t)(second >> 32) ^ block.words[1] ^ key_low, (uint32_t)second,
                           (uint32_t)(first >> 32) ^ block.words[3] ^ key_high, (uint32_t)first}};
        key_low += 0x9E3779B9;  /* 2^32 (golden ratio - 1) */
        key_high += 0xBB67AE85; /* 2^32 (sqrt(3) - 1) */
    }
    return block;
}

/* The blocks from `counter` on, its first word counting, in a loop that the compiler vectorises.
 * Word w of block b is at [w][b]. */
LANES_DECLARE(void, philox_run,
              (const uint32_t key[2], const uint32_t counter[4], uint32_t words[4][PHILOX_RUN]));
