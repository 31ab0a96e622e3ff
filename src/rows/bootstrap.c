#include "rows/bootstrap.h"

#include <string.h>

#include "vector/random.h"

/* A run of rows and the number of draws that fall in it. */
typedef struct {
    Span rows;
    int64_t draws;
    uint64_t number; /* its place in the binary tree of runs, from 1 at the root */
} RowRun;

/* One random byte is one draw. In a short last block, bytes past its end are thrown away. */
static void draw_block(Random *random, RowRun block, uint8_t counts[BOOTSTRAP_BLOCK]) {
    unsigned mask = BOOTSTRAP_BLOCK - 1;
    while (mask / 2 + 1 >= block.rows.count && mask > 0)
        mask /= 2;
    memset(counts, 0, BOOTSTRAP_BLOCK);
    for (int64_t left = block.draws; left > 0;) {
        uint32_t words[4][PHILOX_RUN];
        random_run(random, words);
        const uint8_t *bytes = (const uint8_t *)words;
        if (block.rows.count == BOOTSTRAP_BLOCK) {
            const int64_t n_bytes = MIN(left, (int64_t)sizeof words);
            for (int64_t i = 0; i < n_bytes; i++)
                counts[bytes[i]]++;
            left -= n_bytes;
        } else {
            for (size_t i = 0; i < sizeof words && left > 0; i++) {
                const unsigned row = bytes[i] & mask;
                counts[row]++;
                left -= row < block.rows.count;
            }
        }
    }
}

void bootstrap_counts(uint64_t seed, int64_t replicate, int64_t n_rows, Span rows,
                      uint8_t *counts) {
    RowRun pending[64] = {{{0, n_rows}, n_rows, 1}};
    for (int n_pending = 1; n_pending > 0;) {
        const RowRun node = pending[--n_pending];
        const int64_t first = MAX(node.rows.first, rows.first);
        const int64_t end = MIN(node.rows.first + node.rows.count, rows.first + rows.count);
        if (first >= end)
            continue;
        if (node.rows.count <= BOOTSTRAP_BLOCK) {
            uint8_t block[BOOTSTRAP_BLOCK];
            Random random = random_stream(seed, RANDOM_DRAWS, replicate, node.number);
            draw_block(&random, node, block);
            memcpy(counts + (first - rows.first), block + (first - node.rows.first),
                   (size_t)(end - first));
            continue;
        }
        Random random = random_stream(seed, RANDOM_SPLIT, replicate, node.number);
        const int64_t half = divide_up(node.rows.count, BOOTSTRAP_BLOCK) / 2 * BOOTSTRAP_BLOCK;
        const int64_t draws =
            random_binomial(&random, node.draws, (double)half / (double)node.rows.count);
        pending[n_pending++] = (RowRun){{node.rows.first + half, node.rows.count - half},
                                        node.draws - draws,
                                        2 * node.number + 1};
        pending[n_pending++] = (RowRun){{node.rows.first, half}, draws, 2 * node.number};
    }
}
