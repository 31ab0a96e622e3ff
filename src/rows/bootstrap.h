/* Bootstrap counts: how often each of N rows is drawn in N draws with replacement. They depend on
 * the seed, the replicate and N alone, and any rows' counts can be had without the others. */
#pragma once

#include "base/numbers.h"

/* Draws are split binomially down to blocks of this many rows. Spans aligned to it cost least. */
enum { BOOTSTRAP_BLOCK = 256 };

void bootstrap_counts(uint64_t seed, int64_t replicate, int64_t n_rows, Span rows,
                      uint8_t *counts /* [rows.count] */);
