#include "model/neighbours/tree.h"

#include "vector/lanes.h"

typedef float Singles __attribute__((vector_size(8 * LANES)));
typedef uint32_t SingleBits __attribute__((vector_size(8 * LANES)));

enum { SINGLES = 2 * LANES, VECTORS = LEAF_ROWS / SINGLES, WORD_BITS = 32 };

// NOLINTNEXTLINE(bugprone-macro-parentheses): `v` is a name
#define FOR_VECTORS(v) _Pragma("GCC unroll 16") for (int v = 0; v < VECTORS; v++)

uint64_t LANES_NAME(leaf_distances)(const float *leaf, const float *point, const float *caps,
                                    int n_inputs, float radius, float *distances) {
    Singles sums[VECTORS] = {{0}};
    const Singles *column = (const Singles *)leaf;
    for (int d = 0; d < n_inputs; d++, column += VECTORS) {
        if (isinf(caps[d])) {
            FOR_VECTORS (v)
                sums[v] += (column[v] - point[d]) * (column[v] - point[d]);
        } else {
            const SingleBits cap = (SingleBits)(caps[d] - (Singles){0});
            FOR_VECTORS (v)
                sums[v] += (Singles)((SingleBits)(column[v] != point[d]) & cap);
        }
    }
    SingleBits bits, words[2] = {{0}};
    for (int lane = 0; lane < SINGLES; lane++)
        bits[lane] = 1U << lane;
    FOR_VECTORS (v) {
        memcpy(distances + v * SINGLES, &sums[v], sizeof(Singles));
        words[v * SINGLES / WORD_BITS] |=
            (SingleBits)(sums[v] < radius) & (bits << (v * SINGLES % WORD_BITS));
    }
    uint32_t low = 0, high = 0;
    for (int lane = 0; lane < SINGLES; lane++) {
        low |= words[0][lane];
        high |= words[1][lane];
    }
    return (uint64_t)high << WORD_BITS | low;
}
