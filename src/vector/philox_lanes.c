#include "vector/philox.h"

#include <Random123/philox.h>

#include "vector/lanes.h"

void LANES_NAME(philox_run)(const uint32_t key[2], const uint32_t counter[4],
                            uint32_t words[4][PHILOX_RUN]) {
    const philox4x32_key_t own_key = {{key[0], key[1]}};
    const philox4x32_ctr_t first = {{counter[0], counter[1], counter[2], counter[3]}};
    for (uint32_t block = 0; block < PHILOX_RUN; block++) {
        philox4x32_ctr_t next = first;
        next.v[0] += block;
        const philox4x32_ctr_t result = philox4x32(next, own_key);
        for (int word = 0; word < 4; word++)
            words[word][block] = result.v[word];
    }
}
