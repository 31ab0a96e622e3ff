#include "vector/philox.h"

#include "vector/lanes.h"

void LANES_NAME(philox_run)(const uint32_t key[2], const uint32_t counter[4],
                            uint32_t words[4][PHILOX_RUN]) {
    const uint32_t key_low = key[0], key_high = key[1];
    const PhiloxBlock first = {{counter[0], counter[1], counter[2], counter[3]}};
    for (uint32_t block = 0; block < PHILOX_RUN; block++) {
        PhiloxBlock next = first;
        next.words[0] += block;
        const PhiloxBlock result = philox_block(key_low, key_high, next);
        for (int word = 0; word < 4; word++)
            words[word][block] = result.words[word];
    }
}
