#include "check.h"

#include <string.h>

#include "base/numbers.h"
#include "basis/anatomy.h"

enum { N_COLUMNS = 6, MOST_TERMS = 2000 };

static const marlik_scale scales[N_COLUMNS] = {
    {.n_levels = 2}, {0, 1, 0.5, 0.3, .log = false}, {.n_levels = 5},
    {.n_levels = 3}, {0, 1, 0.5, 0.3, .log = false}, {.n_levels = 4}};

static marlik_basis *create(const marlik_part *parts, int n_parts) {
    marlik_basis *basis = NULL;
    assert_int_equal(marlik_basis_create(parts, n_parts, scales, N_COLUMNS, &basis), MARLIK_OK);
    assert_int_equal(marlik_basis_size(basis),
                     basis_outline(parts, n_parts, scales, N_COLUMNS).n_terms);
    return basis;
}

static void assert_terms(const marlik_part *parts, int n_parts, const char *expected) {
    marlik_basis *basis = create(parts, n_parts);
    const char *inputs[] = {"a", "x", "b", "c", "y", "d"};
    const Names levels[N_COLUMNS] = {{(const char *[]){"no", "yes"}, 2}};
    char all[512] = "";
    for (int term = 0; term < marlik_basis_size(basis); term++)
        basis_term_name(basis, term, inputs, levels, stpcpy(strchr(all, '\0'), " "), 32);
    assert_string_equal(all + 1, expected);
    marlik_basis_free(basis);
}

static void indicators_come_once_and_multiply_in_polynomials(UNUSED_STATE) {
    const int inputs[] = {1, 0};
    marlik_part parts[] = {{MARLIK_LEGENDRE, 2, .n_inputs = 2, .inputs = inputs},
                           {MARLIK_GAUSSIAN, 2, .width = 1, .n_inputs = 2, .inputs = inputs}};
    assert_terms(parts, 1, "a=no a=yes P1(x) P2(x) a=no*P1(x) a=yes*P1(x)");
    parts[0].interactions = 1;
    assert_terms(parts, 2, "1:a=no 1:a=yes 1:P1(x) 1:P2(x) 2:G1(x) 2:G2(x)");
    assert_terms(&(marlik_part){MARLIK_LINEAR, 2, .n_inputs = 2, .inputs = inputs}, 1,
                 "z(x) a=no a=yes");
}

/* Over every subset of the columns, with sizes as counted. */
static void smaller_models_are_the_first_columns(UNUSED_STATE) {
    const double x[N_COLUMNS] = {1, 0.3, 4, 0, 0.8, 2};
    for (int choice = 0; choice < 4 * 4 << N_COLUMNS; choice++) {
        const marlik_family families[] = {MARLIK_LEGENDRE, MARLIK_FOURIER, MARLIK_LINEAR,
                                          MARLIK_SIGMOID};
        int inputs[N_COLUMNS];
        marlik_part part = {families[choice >> N_COLUMNS & 3], .width = 1, .tensor = true,
                            .interactions = choice >> (N_COLUMNS + 2), .inputs = inputs};
        for (int c = 0; c < N_COLUMNS; c++)
            if (choice >> c & 1)
                inputs[part.n_inputs++] = c;
        const marlik_family_info *info = marlik_family_describe(part.family);
        part.tensor = !info->nested;
        double phi[2][MOST_TERMS] = {0};
        int last = 0;
        for (part.size = info->min_size;
             part.size <= (part.family == MARLIK_LINEAR ? part.n_inputs : 4); part.size++) {
            marlik_basis *basis = create(&part, 1);
            marlik_basis_evaluate(basis, 1, x, 1, phi[part.size % 2], 1);
            assert_memory_equal(phi[0], phi[1], last * sizeof(double));
            last = info->nested ? marlik_basis_size(basis) : 0;
            marlik_basis_free(basis);
        }
    }
}

/* With unit priors, a new level's effect less the mean of L others has variance 1 + 1/L. */
static void an_unseen_level_has_the_variance_of_a_new_one(UNUSED_STATE) {
    const double x[N_COLUMNS] = {[2] = 5};
    double phi[5], variance = 0;
    marlik_basis *basis =
        create(&(marlik_part){MARLIK_LINEAR, 1, .n_inputs = 1, .inputs = (int[]){2}}, 1);
    marlik_basis_evaluate(basis, 1, x, 1, phi, 1);
    assert_memory_equal(phi, (double[5]){0}, sizeof phi);
    basis_unseen_values(basis, x, 1, phi);
    for (int term = 0; term < 5; term++)
        variance += square(phi[term]) * basis_unseen_factor(basis, term, x, 1);
    assert_close(variance, 1.2, 1e-15);
    marlik_basis_free(basis);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(indicators_come_once_and_multiply_in_polynomials),
        cmocka_unit_test(smaller_models_are_the_first_columns),
        cmocka_unit_test(an_unseen_level_has_the_variance_of_a_new_one),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
