/* Which inputs get effects, and whether they depend on each other. */
#include <stdlib.h>

#include "base/status.h"
#include "infer/search.h"
#include "linalg/reduction.h"
#include "predict/effects/effects.h"

enum { RANK_DEGREE = 3, TESTED_LEVELS = 32 };
#define TIE 1e-8          /* so that rounding does not order copies of an input */
#define BEYOND_CHANCE 5.0 /* nats */
#define ALIKE 0.2         /* of one input's variance, that another explains */

marlik_status effects_choose(Surface *surface, ChosenInputs *chosen) {
    const int n_inputs = surface->sample.n_inputs;
    LOCAL_POOL pool = {0};
    double *importance = POOL_NEW(&pool, double, n_inputs);
    PASS(pool_status(&pool));
    surface_screen(surface, importance);
    for (chosen->count = 0; chosen->count < MAX_EFFECTS;) {
        int most = 0;
        for (int input = 1; input < n_inputs; input++)
            most =
                importance[input] > importance[most] + TIE * fabs(importance[most]) ? input : most;
        if (!(importance[most] >= 0))
            break;
        importance[most] = -1;
        chosen->inputs[chosen->count++] = most;
    }
    return MARLIK_OK;
}

/* By total share if there is one, and else by evidence. Rounding does not break a tie. */
static int most_important_first(const void *left, const void *right) {
    const Effect *a = left, *b = right;
    const bool by_share = fabs(a->total.value - b->total.value) > 1e-10;
    const double lead = by_share ? a->total.value - b->total.value : a->evidence - b->evidence;
    return by_share || fabs(lead) > 1e-6 ? (lead < 0) - (lead > 0) : a->column - b->column;
}

void effects_sort(Effects *effects) {
    qsort(effects->inputs, (size_t)effects->count, sizeof(Effect), most_important_first);
}

static int count_below(const double *sorted, int n, double value, bool or_equal) {
    int low = 0;
    for (int high = n; low < high;) {
        const int middle = (low + high) / 2;
        if (sorted[middle] < value || (or_equal && sorted[middle] == value))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static int count_columns(const InputSample *sample, int input) {
    const int levels = levels_of(sample, input);
    return levels > 0 ? MIN(levels, TESTED_LEVELS) : RANK_DEGREE;
}

/* A category's indicators, or Legendre polynomials of a number's rank. */
static void fill_columns(const InputSample *sample, int input, int n, double *columns) {
    const int n_sampled = sample->n_rows;
    const double *sorted = sorted_input(sample, input);
    for (int i = 0; i < n; i++) {
        const double x = sampled_input(sample, (int)((int64_t)i * n_sampled / n), input);
        if (levels_of(sample, input) > 0) {
            if (x < TESTED_LEVELS)
                columns[(int)x * n + i] = 2;
            continue;
        }
        const double v = (double)(count_below(sorted, n_sampled, x, false) +
                                  count_below(sorted, n_sampled, x, true)) /
                             n_sampled -
                         1;
        columns[i] = sqrt(3) * v;
        columns[n + i] = (3 * v * v - 1) / 2;
        columns[2 * n + i] = (5 * v * v - 3) * v / 2;
    }
}

typedef struct {
    int first[MAX_EFFECTS + 1]; /* of each input's columns, and then their number */
    RotatedRows rows;           /* a factor of them all */
    int *others;
    Factor whole, factor;
    FactorMaker maker;
    Reduction *reduction;
    double *work;
} DependenceTest;

static marlik_status start_test(Pool *pool, const InputSample *sample, const ChosenInputs *chosen,
                                DependenceTest *test) {
    const int n = MIN(sample->n_rows, TESTED_ROWS);
    test->first[0] = 0;
    for (int k = 0; k < chosen->count; k++)
        test->first[k + 1] = test->first[k] + count_columns(sample, chosen->inputs[k]);
    const int m = test->first[chosen->count], order = factor_order(m);
    double *columns = POOL_NEW(pool, double, (int64_t)n *m);
    test->others = POOL_NEW(pool, int, m);
    test->whole = factor_new(pool, order);
    test->factor = factor_new(pool, order);
    test->maker = factor_maker_new(pool, order);
    test->reduction = reduction_new(pool, m, n, ROUTE_BIDIAGONAL);
    test->work = spectrum_work_new(pool, m);
    PASS(pool_status(pool));
    for (int k = 0; k < chosen->count; k++)
        fill_columns(sample, chosen->inputs[k], n, columns + (int64_t)test->first[k] * n);
    PASS(
        factor_of_rows(&test->maker, columns, n, m, &(RowTargets){n, columns, NULL}, &test->whole));
    test->rows = rotated_from_factor(&test->whole, m);
    return MARLIK_OK;
}

typedef struct {
    double gain;  /* nats over a constant */
    double share; /* of the variance */
} Explained;

/* Regresses the first of one input's columns on those of the others. */
static marlik_status explain_input(DependenceTest *test, int own, Explained *explained) {
    RotatedRows rows = test->rows;
    int n_others = 0;
    for (int j = 0; j < rows.n_basis; j++)
        if (j < test->first[own] || j >= test->first[own + 1])
            test->others[n_others++] = j;
    rows.target = rows.columns + (int64_t)(test->first[own] + 1) * rows.ld;
    rows.rest = 0;
    PASS(factor_of_terms(&test->maker, &rows, test->others, n_others, NULL, &test->factor));
    marlik_evidence fits[2];
    for (int with = 0; with < 2; with++) {
        const Problem problem = problem_of(&test->factor, with * n_others, MARLIK_INTERCEPT_FLAT);
        Spectrum spectrum;
        PASS(reduction_compute(test->reduction, &problem, &spectrum));
        fits[with] = spectrum_maximise(&spectrum, &(marlik_prior){0}, test->work);
    }
    *explained =
        (Explained){fits[1].log_evidence - fits[0].log_evidence, 1 - fits[0].beta / fits[1].beta};
    return MARLIK_OK;
}

marlik_status effects_find_dependent(const InputSample *sample, const ChosenInputs *chosen,
                                     bool *is_dependent) {
    is_dependent[0] = false;
    if (chosen->count < 2)
        return MARLIK_OK;
    LOCAL_POOL pool = {0};
    DependenceTest test;
    PASS(start_test(&pool, sample, chosen, &test));
    for (int k = 0; k < chosen->count; k++) {
        Explained found;
        PASS(explain_input(&test, k, &found));
        is_dependent[k] = found.gain > BEYOND_CHANCE && found.share > 0.5;
    }
    return MARLIK_OK;
}

/* Either may explain the other, as x explains x^2. */
marlik_status effects_most_alike(const InputSample *sample, const ChosenInputs *among, int input,
                                 int *alike) {
    *alike = -1;
    double most = ALIKE;
    for (int k = 0; k < among->count; k++) {
        LOCAL_POOL pool = {0};
        DependenceTest test;
        PASS(start_test(&pool, sample, &(ChosenInputs){2, {input, among->inputs[k]}}, &test));
        for (int own = 0; own < 2; own++) {
            Explained found;
            PASS(explain_input(&test, own, &found));
            *alike = found.share > most ? k : *alike;
            most = fmax(most, found.share);
        }
    }
    return MARLIK_OK;
}
