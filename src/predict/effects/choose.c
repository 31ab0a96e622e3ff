/* Which inputs get effects, and whether they depend on each other. */
#include <stdlib.h>

#include "base/status.h"
#include "infer/search.h"
#include "linalg/reduction.h"
#include "predict/effects/effects.h"

enum { TESTED_ROWS = 512, RANK_DEGREE = 3, TESTED_LEVELS = 32 };
#define TIE 1e-8          /* so that rounding does not order copies of an input */
#define BEYOND_CHANCE 5.0 /* nats */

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

static int count_columns(const Surface *surface, int input) {
    const int levels = levels_of(surface, input);
    return levels > 0 ? MIN(levels, TESTED_LEVELS) : RANK_DEGREE;
}

/* A category's indicators, or Legendre polynomials of a number's rank. */
static void fill_columns(const Surface *surface, int input, int n, double *columns) {
    const int n_sampled = surface->sample.n_rows;
    const double *sorted = sorted_input(surface, input);
    for (int i = 0; i < n; i++) {
        const double x = sampled_input(surface, (int)((int64_t)i * n_sampled / n), input);
        if (levels_of(surface, input) > 0) {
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
    RotatedRows rows; /* a factor of every input's columns */
    int *others;
    Factor factor;
    FactorMaker maker;
    Reduction *reduction;
    double *work;
} DependenceTest;

/* Regresses the first of an input's columns on those of the other inputs. */
static marlik_status is_predictable(DependenceTest *test, Span own, bool *predictable) {
    RotatedRows rows = test->rows;
    int n_others = 0;
    for (int j = 0; j < rows.n_basis; j++)
        if (j < own.first || j >= own.first + own.count)
            test->others[n_others++] = j;
    rows.target = rows.columns + (own.first + 1) * rows.ld;
    rows.rest = 0;
    PASS(factor_of_terms(&test->maker, &rows, test->others, n_others, NULL, &test->factor));
    marlik_evidence fits[2];
    for (int with = 0; with < 2; with++) {
        const Problem problem = problem_of(&test->factor, with * n_others, MARLIK_INTERCEPT_FLAT);
        Spectrum spectrum;
        PASS(reduction_compute(test->reduction, &problem, &spectrum));
        fits[with] = spectrum_maximise(&spectrum, &(marlik_prior){0}, test->work);
    }
    *predictable = fits[1].log_evidence > fits[0].log_evidence + BEYOND_CHANCE &&
                   fits[1].beta > 2 * fits[0].beta;
    return MARLIK_OK;
}

static marlik_status find_dependent(Pool *pool, const Surface *surface, const ChosenInputs *chosen,
                                    int *dependent) {
    const int n = MIN(surface->sample.n_rows, TESTED_ROWS);
    int first[MAX_EFFECTS + 1] = {0};
    for (int k = 0; k < chosen->count; k++)
        first[k + 1] = first[k] + count_columns(surface, chosen->inputs[k]);
    const int m = first[chosen->count];
    double *columns = POOL_NEW(pool, double, (int64_t)n *m);
    Factor whole = factor_new(pool, factor_order(m));
    DependenceTest test = {.others = POOL_NEW(pool, int, m),
                           .factor = factor_new(pool, whole.order),
                           .maker = factor_maker_new(pool, whole.order),
                           .reduction = reduction_new(pool, m, n, ROUTE_BIDIAGONAL),
                           .work = spectrum_work_new(pool, m)};
    PASS(pool_status(pool));
    for (int k = 0; k < chosen->count; k++)
        fill_columns(surface, chosen->inputs[k], n, columns + (int64_t)first[k] * n);
    PASS(factor_of_rows(&test.maker, columns, n, m, &(RowTargets){n, columns, NULL}, &whole));
    test.rows = rotated_from_factor(&whole, m);
    for (int k = 0; k < chosen->count && *dependent < 0; k++) {
        bool predictable = false;
        PASS(is_predictable(&test, (Span){first[k], first[k + 1] - first[k]}, &predictable));
        *dependent = predictable ? chosen->inputs[k] : -1;
    }
    return MARLIK_OK;
}

marlik_status effects_find_dependent(const Surface *surface, const ChosenInputs *chosen,
                                     int *dependent) {
    *dependent = -1;
    Pool pool = {0};
    const marlik_status status =
        chosen->count > 1 ? find_dependent(&pool, surface, chosen, dependent) : MARLIK_OK;
    pool_release(&pool);
    return status;
}
