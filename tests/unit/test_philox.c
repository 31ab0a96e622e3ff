/* The generator against its authors' own library, where that is installed. */
#include "builds.h"
#include "check.h"
#include "vector/random.h"

#if __has_include(<Random123/philox.h>)
#include <Random123/philox.h>

static void every_build_gives_the_blocks_of_random123(UNUSED_STATE) {
    philox4x32_ctr_t counter = {{UINT32_MAX - 3}}; /* the first run wraps around */
    philox4x32_key_t key = {{0}};
    for (int trial = 0; trial < 3000; trial++) {
        uint32_t words[4][PHILOX_RUN];
        BUILD_OF(philox_run, trial % N_BUILDS)(key.v, counter.v, words);
        philox4x32_ctr_t expected;
        for (int block = 0; block < PHILOX_RUN; block++, counter.v[0]++) {
            expected = philox4x32(counter, key);
            for (int word = 0; word < 4; word++)
                assert_int_equal(words[word][block], expected.v[word]);
        }
        counter = philox4x32(expected, key);
        key = (philox4x32_key_t){{expected.v[0], expected.v[1]}};
    }
}
#else
static void every_build_gives_the_blocks_of_random123(UNUSED_STATE) {
    skip();
}
#endif

static void uniform_draws_take_the_words_of_a_run(UNUSED_STATE) {
    Random single = random_stream(0x123456789abcdef, RANDOM_ROWS, 7, INT64_C(1) << 40);
    Random whole = single;
    uint32_t words[4][PHILOX_RUN];
    random_run(&whole, words);
    for (int block = 0; block < PHILOX_RUN; block++)
        for (int word = 2; word >= 0; word -= 2)
            assert_int_equal((uint64_t)(random_uniform(&single) * 0x1p52),
                             (uint64_t)words[word][block] << 20 | words[word + 1][block] >> 12);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_build_gives_the_blocks_of_random123),
        cmocka_unit_test(uniform_draws_take_the_words_of_a_run),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
