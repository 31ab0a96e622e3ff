/* The random order of the rows. A row's key is a mixture of the bits of its number that can be
 * undone, so the order takes no memory. Rows with smaller keys are earlier. */
#pragma once

#include <stdint.h>

#define ALL_KEYS ((uint64_t)1 << 32)

static inline uint32_t key_of_row(int row) {
    uint32_t bits = (uint32_t)row;
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 16) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

/* The factors are the inverses of those above, modulo 2^32. */
static inline int row_of_key(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x7ed1b41dU;
    bits = (bits ^ bits >> 16) * 0xa5cb9243U;
    return (int)(bits ^ bits >> 16);
}
