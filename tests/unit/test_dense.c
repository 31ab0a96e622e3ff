/* linalg/dense.h against its definitions, summed in long double. Every entry that a view does not
 * hold is NaN, so a stray read spoils the result and a stray write is seen. */
#include "builds.h"
#include "check.h"

#include "base/numbers.h"
#include "base/pool.h"
#include "linalg/dense.h"

/* Around the edges of tiles, panels and blocks. */
static const int sizes[] = {0, 1, 7, 24, 25, 50, 193, 290};

static int any_of(int count, uint64_t *seed) {
    return (int)(test_uniform(seed) * count);
}

static bool holds(Dense a, int i, int j) {
    return i < a.rows && j < a.cols &&
           (a.shape == DENSE_WHOLE || i == j || (i > j) == (a.shape == DENSE_LOWER));
}

static double *place(Dense a, int i, int j) {
    return a.values + i * a.down + j * a.across;
}

static long double entry(Dense a, int i, int j) {
    return holds(a, i, j) ? *place(a, i, j) : 0;
}

static long double product_entry(Dense a, Dense b, int i, int j) {
    long double sum = 0;
    for (int k = 0; k < a.cols; k++)
        sum += entry(a, i, k) * entry(b, k, j);
    return sum;
}

/* Stored either way round, with a spare row and column. */
static Dense random_view(Pool *pool, int rows, int cols, DenseShape shape, uint64_t *seed) {
    double *values = POOL_NEW(pool, double, (int64_t)(rows + 1) * (cols + 1));
    assert_non_null(values);
    Dense a = any_of(2, seed) ? dense_of(values, rows, cols, rows + 1)
                              : dense_transposed(dense_of(values, cols, rows, cols + 1));
    a.shape = shape;
    for (int j = 0; j <= cols; j++)
        for (int i = 0; i <= rows; i++)
            *place(a, i, j) = holds(a, i, j) ? 2 * test_uniform(seed) - 1 : NAN;
    return a;
}

static Dense copy_of(Pool *pool, Dense a, uint64_t *seed) {
    const Dense copy = random_view(pool, a.rows, a.cols, a.shape, seed);
    dense_copy(copy, a);
    return copy;
}

static Dense well_conditioned_upper(Pool *pool, int order, uint64_t *seed) {
    const Dense u = random_view(pool, order, order, DENSE_UPPER, seed);
    for (int i = 0; i < order; i++)
        *place(u, i, i) += 2 + sqrt(order);
    return u;
}

static void assert_untouched_outside(Dense a) {
    for (int j = 0; j <= a.cols; j++)
        for (int i = 0; i <= a.rows; i++)
            assert_true(holds(a, i, j) || isnan(*place(a, i, j)));
}

/* C = kept x `before` + scale A B, where C has entries. */
static void assert_product(Dense c, int kept, Dense before, double scale, Dense a, Dense b) {
    for (int j = 0; j < c.cols; j++)
        for (int i = 0; i < c.rows; i++)
            if (holds(c, i, j))
                assert_close(
                    *place(c, i, j),
                    (double)(kept * entry(before, i, j) + scale * product_entry(a, b, i, j)),
                    1e-12);
}

static void products_of_any_shapes_are_right(UNUSED_STATE) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 90; trial++) {
        LOCAL_POOL pool = {0};
        int size[3];
        for (int i = 0; i < 3; i++)
            size[i] =
                i > 0 && any_of(3, &seed) ? size[i - 1] : sizes[any_of(COUNT_OF(sizes), &seed)];
        Dense views[3]; /* A, B and C */
        for (int i = 0; i < 3; i++) {
            const int rows = size[i % 2], cols = size[MIN(i + 1, 2)];
            views[i] = random_view(&pool, rows, cols, rows == cols ? any_of(3, &seed) : 0, &seed);
        }
        const Dense before = copy_of(&pool, views[2], &seed);
        const DenseStore store = any_of(2, &seed);
        BUILD_OF(dense_product, trial % N_BUILDS)(views[2], store, -0.5, views[0], views[1]);
        assert_product(views[2], store == DENSE_ADD, before, -0.5, views[0], views[1]);
        assert_untouched_outside(views[2]);
    }
}

static void a_quotient_times_the_divisor_is_the_dividend(UNUSED_STATE) {
    uint64_t seed = 2;
    for (int trial = 0; trial < 48; trial++) {
        LOCAL_POOL pool = {0};
        const int order = sizes[trial % COUNT_OF(sizes)], upper = any_of(2, &seed);
        const Dense x = random_view(&pool, upper ? order : sizes[any_of(COUNT_OF(sizes), &seed)],
                                    order, upper ? DENSE_UPPER : DENSE_WHOLE, &seed);
        const Dense u = well_conditioned_upper(&pool, order, &seed),
                    before = copy_of(&pool, x, &seed);
        BUILD_OF(dense_quotient, trial % N_BUILDS)(x, u);
        assert_product(before, 0, before, 1, x, u);
        assert_untouched_outside(x);
    }
}

static void cholesky_finds_the_factor_that_made_the_matrix(UNUSED_STATE) {
    uint64_t seed = 3;
    for (size_t trial = 0; trial < 2 * COUNT_OF(sizes); trial++) {
        LOCAL_POOL pool = {0};
        const int order = sizes[trial / 2];
        const Dense u = well_conditioned_upper(&pool, order, &seed), a = copy_of(&pool, u, &seed);
        dense_square(a, DENSE_SET, 1, dense_transposed(u));
        const Dense indefinite = copy_of(&pool, a, &seed);
        assert_true(dense_cholesky(a));
        assert_product(a, 1, u, 0, u, u);
        assert_untouched_outside(a);
        if (order == 0)
            continue;
        *place(indefinite, order - 1, order - 1) -= 1.001 * square(*place(u, order - 1, order - 1));
        assert_false(dense_cholesky(indefinite));
    }
}

static void an_inverse_is_squared_in_place(UNUSED_STATE) {
    uint64_t seed = 4;
    for (size_t trial = 0; trial < COUNT_OF(sizes); trial++) {
        LOCAL_POOL pool = {0};
        const int order = sizes[trial];
        double *values = POOL_NEW(&pool, double, (int64_t)order *order);
        const Dense u = well_conditioned_upper(&pool, order, &seed);
        const Dense x = dense_upper(values, order, order);
        dense_invert(x, u);
        for (int j = 0; j < order; j++)
            for (int i = 0; i <= j; i++)
                assert_close((double)product_entry(x, u, i, j), i == j, 1e-14);
        const Dense kept = copy_of(&pool, x, &seed);
        dense_square_in_place(values, order, order, 3);
        assert_product(dense_lower(values, order, order), 0, kept, 3, kept, dense_transposed(kept));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(products_of_any_shapes_are_right),
        cmocka_unit_test(a_quotient_times_the_divisor_is_the_dividend),
        cmocka_unit_test(cholesky_finds_the_factor_that_made_the_matrix),
        cmocka_unit_test(an_inverse_is_squared_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
