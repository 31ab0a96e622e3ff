/* Random123's Philox for a run of counters, in a loop that the compiler vectorises. */
#pragma once

#include <stdint.h>

#include "vector/dispatch.h"

enum { PHILOX_RUN = 32 };

/* The blocks from `counter` on, its first word counting. Word w of block b is at [w][b]. */
LANES_DECLARE(void, philox_run,
              (const uint32_t key[2], const uint32_t counter[4], uint32_t words[4][PHILOX_RUN]));
