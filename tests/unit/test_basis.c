#include "check.h"

#include <float.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "basis/family.h"

static const marlik_scale unit = {.min = 0, .max = 1, .mean = 0.5, .sd = 0.25};
static const marlik_scale units[] = {{0, 1, 0.5, 0.25, .log = false},
                                     {0, 1, 0.5, 0.25, .log = false},
                                     {0, 1, 0.5, 0.25, .log = false}};

static marlik_basis *create(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                            int n_inputs) {
    marlik_basis *basis = NULL;
    assert_int_equal(marlik_basis_create(parts, n_parts, scales, n_inputs, &basis), MARLIK_OK);
    return basis;
}

static void assert_names(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                         int n_inputs, const char *expected) {
    static const char *const inputs[] = {"a", "b", "c"};
    marlik_basis *basis = create(parts, n_parts, scales, n_inputs);
    char all[512] = "";
    size_t length = 0;
    for (int term = 0; term < marlik_basis_size(basis); term++) {
        if (term > 0)
            all[length++] = ' ';
        length += marlik_basis_term_name(basis, term, inputs, all + length, sizeof all - length);
    }
    assert_string_equal(all, expected);
    marlik_basis_free(basis);
}

static void terms_are_ordered_and_named(UNUSED_STATE) {
    assert_names(&(marlik_part){.family = MARLIK_POLYNOMIAL, .size = 3, .raw = true}, 1, units, 2,
                 "a b a^2 a*b b^2 a^3 a^2*b a*b^2 b^3");
    assert_names(&(marlik_part){.family = MARLIK_POLYNOMIAL, .size = 2}, 1, units, 1,
                 "v(a) v(a)^2");
    assert_names(&(marlik_part){.family = MARLIK_LEGENDRE, .size = 2, .interactions = 1}, 1, units,
                 2, "P1(a) P1(b) P2(a) P2(b)");
    assert_names(&(marlik_part){.family = MARLIK_LEGENDRE}, 1, units, 2, "");
    assert_names(&(marlik_part){.family = MARLIK_GAUSSIAN, .size = 2, .width = 1, .tensor = true},
                 1, units, 2, "G1(a)*G1(b) G1(a)*G2(b) G2(a)*G1(b) G2(a)*G2(b)");
    assert_names(&(marlik_part){.family = MARLIK_FOURIER, .size = 2}, 1, units, 2,
                 "sin1(a) cos1(a) sin1(b) cos1(b) sin2(a) cos2(a) sin2(b) cos2(b)");
    const marlik_part sum[] = {
        {.family = MARLIK_LINEAR, .size = 1},
        {.family = MARLIK_SIGMOID, .size = 2, .width = 1, .n_inputs = 1, .inputs = (int[]){1}}};
    assert_names(sum, 2, (marlik_scale[]){unit, {.max = 1, .log = true}}, 2,
                 "1:z(a) 2:S1(ln(b)) 2:S2(ln(b))");
}

static void a_long_name_is_cut_like_snprintf(UNUSED_STATE) {
    marlik_basis *basis = create(&(marlik_part){.family = MARLIK_LEGENDRE, .size = 2}, 1, units, 2);
    char name[5];
    assert_int_equal(marlik_basis_term_name(basis, 3, NULL, NULL, 0), strlen("P1(x1)*P1(x2)"));
    assert_int_equal(marlik_basis_term_name(basis, 3, NULL, name, sizeof name), 13);
    assert_string_equal(name, "P1(x");
    marlik_basis_free(basis);
}

static void sizes_are_counted_without_overflow(UNUSED_STATE) {
    marlik_part part = {.family = MARLIK_LEGENDRE, .size = 8};
    assert_int_equal(marlik_part_size(&part, 6), 3002);
    part.size = 33;
    assert_int_equal(marlik_part_size(&part, 33), 7219428434016265739); /* C(66, 33) - 1 */
    part.size = INT_MAX;
    assert_int_equal(marlik_part_size(&part, 1), INT_MAX);
    assert_int_equal(marlik_part_size(&part, INT_MAX), INT64_MAX);
    part = (marlik_part){.family = MARLIK_GAUSSIAN, .size = 2000, .width = 1, .tensor = true};
    assert_int_equal(marlik_part_size(&part, 1000), INT64_MAX);
    marlik_basis *basis = NULL;
    assert_int_equal(marlik_basis_create(&part, 1, units, 3, &basis), MARLIK_TOO_LARGE);

    for (int interactions = 0; interactions <= 4; interactions++) {
        part = (marlik_part){.family = MARLIK_POLYNOMIAL, .size = 7, .interactions = interactions};
        basis = create(&part, 1, units, 3);
        assert_int_equal(marlik_basis_size(basis), marlik_part_size(&part, 3));
        marlik_basis_free(basis);
    }
}

static void a_thousand_inputs_are_no_trouble(UNUSED_STATE) {
    enum { INPUTS = 1000, TERMS = 501500 };
    marlik_scale scales[INPUTS];
    double x[INPUTS], phi[2];
    for (int i = 0; i < INPUTS; i++) {
        scales[i] = unit;
        x[i] = i + 1;
    }
    marlik_basis *basis = create(
        &(marlik_part){.family = MARLIK_POLYNOMIAL, .size = 2, .raw = true}, 1, scales, INPUTS);
    assert_int_equal(marlik_basis_size(basis), TERMS);
    marlik_basis_evaluate_terms(basis, (int[]){TERMS - 2, INPUTS + 4}, 2, 1, x, 1, phi, 1);
    assert_true(phi[0] == 999000 && phi[1] == 5);
    marlik_basis_free(basis);
}

static void bad_parts_are_refused(UNUSED_STATE) {
    const marlik_part parts[] = {
        {.family = MARLIK_FAMILY_COUNT, .size = 2},
        {.family = MARLIK_BSPLINE, .size = 3},
        {.family = MARLIK_GAUSSIAN, .size = 3},
        {.family = MARLIK_SIGMOID, .size = 3, .width = NAN},
        {.family = MARLIK_FOURIER, .size = 1, .period = -1},
        {.family = MARLIK_LINEAR, .size = 3},
        {.family = MARLIK_LEGENDRE, .size = 1, .interactions = -1},
        {.family = MARLIK_LEGENDRE, .size = 1, .n_inputs = 1},
        {.family = MARLIK_LEGENDRE, .size = 1, .n_inputs = 1, .inputs = (int[]){2}},
    };
    marlik_basis *basis = NULL;
    for (size_t p = 0; p < sizeof parts / sizeof *parts; p++)
        assert_int_equal(marlik_basis_create(parts + p, 1, units, 2, &basis), MARLIK_BAD_ARGUMENT);
    const marlik_scale constant = {.min = 2, .max = 2, .mean = 2};
    marlik_part line = {.family = MARLIK_LINEAR, .size = 1};
    assert_int_equal(marlik_basis_create(&line, 1, &constant, 1, &basis), MARLIK_BAD_ARGUMENT);
    line.raw = true;
    marlik_basis_free(create(&line, 1, &constant, 1));
}

static void a_row_does_not_depend_on_its_block(UNUSED_STATE) {
    enum { ROWS = 301 };
    uint64_t seed = 1;
    double x[2 * ROWS];
    for (int i = 0; i < 2 * ROWS; i++)
        x[i] = 0.01 + 1.2 * test_uniform(&seed);
    marlik_part parts[MARLIK_CUSTOM];
    for (marlik_family family = 0; family < MARLIK_CUSTOM; family++)
        parts[family] = (marlik_part){.family = family,
                                      .size = family == MARLIK_LINEAR ? 2 : 4,
                                      .width = 1,
                                      .tensor = family == MARLIK_GAUSSIAN};
    marlik_basis *basis =
        create(parts, MARLIK_CUSTOM, (marlik_scale[]){unit, {-4, 0, -1, 1, .log = true}}, 2);
    const int size = marlik_basis_size(basis);
    double *all = calloc((size_t)size * (ROWS + 1), sizeof(double)), *one = all + size * ROWS;
    marlik_basis_evaluate(basis, ROWS, x, ROWS, all, ROWS);
    for (int i = 0; i < ROWS; i++) {
        marlik_basis_evaluate(basis, 1, x + i, ROWS, one, 1);
        for (int j = 0; j < size; j++)
            assert_true(one[j] == all[i + j * ROWS]);
    }
    /* A missing input and a logarithm of 0 must not pass for numbers. */
    marlik_basis_evaluate(basis, 1, (double[]){NAN, 0}, 1, one, 1);
    for (int j = 0; j < size; j++)
        assert_true(isnan(one[j]));
    free(all);
    marlik_basis_free(basis);
}

static void products_of_local_functions_are_never_subnormal(UNUSED_STATE) {
    static double phi[40 * 40 * 40];
    marlik_basis *basis =
        create(&(marlik_part){.family = MARLIK_GAUSSIAN, .size = 40, .width = 1, .tensor = true}, 1,
               units, 3);
    marlik_basis_evaluate(basis, 1, (double[]){0, 0.01, 1}, 1, phi, 1);
    for (size_t j = 0; j < sizeof phi / sizeof *phi; j++)
        assert_true(phi[j] == 0 || phi[j] > 1e-61);
    marlik_basis_free(basis);
}

enum { COUNT = 5 };

static long double legendre(int degree, long double v) {
    const long double p[] = {v, (3 * v * v - 1) / 2, (5 * powl(v, 3) - 3 * v) / 2,
                             (35 * powl(v, 4) - 30 * v * v + 3) / 8,
                             (63 * powl(v, 5) - 70 * powl(v, 3) + 15 * v) / 8};
    return sqrtl(2 * degree + 1) * p[degree - 1];
}

static long double spline(long double distance) {
    const long double d = fabsl(distance);
    return d < 1 ? 2.L / 3 - d * d + d * d * d / 2 : d < 2 ? powl(2 - d, 3) / 6 : 0;
}

static long double defined_value(marlik_family family, int k, long double u) {
    const long double z = (u * (COUNT - 1) - k) / 0.5L;
    const int harmonic = k / 2 + 1;
    const long double angle = 2 * acosl(-1) * harmonic * u;
    switch (family) {
    case MARLIK_POLYNOMIAL:
        return powl(2 * u - 1, k + 1);
    case MARLIK_LEGENDRE:
        return legendre(k + 1, 2 * u - 1);
    case MARLIK_GAUSSIAN:
        return expl(-z * z / 2);
    case MARLIK_SIGMOID:
        return 1 / (1 + expl(-z));
    case MARLIK_BSPLINE:
        return spline(u * (COUNT - 3) - (k - 1));
    case MARLIK_FOURIER:
        return k % 2 ? cosl(angle) : sinl(angle);
    default:
        return (u - 0.5L) * 4;
    }
}

/* The inputs are exact, far from the origin, so all the error is the evaluation's. */
static void check_build(FamilyPointer (*family_of)(marlik_family)) {
    enum { ROWS = 1024 };
    static double x[ROWS], atoms[ROWS * 2 * COUNT];
    const marlik_scale scale = {1e9, 1e9 + 0x1p20, 1e9 + 0x1p19, 0x1p18, .log = false};
    for (int i = 0; i < ROWS; i++)
        x[i] = 1e9 + 1025 * i;
    for (marlik_family family = 0; family < MARLIK_CUSTOM; family++) {
        const marlik_part part = {.family = family, .size = COUNT, .width = 0.5};
        family_of(family)->evaluate(&part, &scale, x, ROWS, atoms);
        for (int k = 0; k < (family == MARLIK_LINEAR ? 1 : COUNT); k++)
            for (int i = 0; i < ROWS; i++) {
                const double expected = (double)defined_value(family, k, 1025 * i * 0x1p-20L);
                const double size = family == MARLIK_GAUSSIAN   ? expected
                                    : family == MARLIK_SIGMOID  ? 2 * expected
                                    : family == MARLIK_LEGENDRE ? 32
                                                                : 4;
                assert_close(atoms[i + k * ROWS], expected, size * DBL_EPSILON);
            }
    }
}

static void every_build_matches_the_definitions(UNUSED_STATE) {
    check_build(family_of_portable);
#ifdef __x86_64__
    if (HAVE_AVX2)
        check_build(family_of_avx2);
    if (HAVE_AVX512)
        check_build(family_of_avx512);
#endif
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(terms_are_ordered_and_named),
        cmocka_unit_test(a_long_name_is_cut_like_snprintf),
        cmocka_unit_test(sizes_are_counted_without_overflow),
        cmocka_unit_test(a_thousand_inputs_are_no_trouble),
        cmocka_unit_test(bad_parts_are_refused),
        cmocka_unit_test(a_row_does_not_depend_on_its_block),
        cmocka_unit_test(products_of_local_functions_are_never_subnormal),
        cmocka_unit_test(every_build_matches_the_definitions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
