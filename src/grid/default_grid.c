/* Every suitable family climbs a ladder of sizes, with and without logarithms of the skewed inputs.
 * They draw on one budget of arithmetic: the series that would have used the least of its share
 * takes the next step. The target is never looked at, so the choice cannot flatter the evidence. */
#include "grid/default_grid.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "grid/default_inputs.h"

static const int ladder[] = {1,  2,  3,  4,  5,  6,  7,  8,   9,   10,  12,  14, 16,
                             20, 24, 32, 40, 48, 64, 96, 128, 192, 256, 384, 512};

typedef struct {
    marlik_family family;
    int interactions; /* 1: additive; 0: no limit, which for a local family means a tensor */
    int smallest, largest;
    int min_inputs, max_inputs; /* with fewer, it would repeat another kind */
    double share;               /* of the budget; few series can use all of theirs */
} LadderKind;

/* Products of inputs cost the most for each step, and most often win. High degrees suit Legendre's
 * prior better than that of plain powers. Degree 1 is left to `linear`, as every family has much
 * the same model there. */
static const LadderKind kinds[] = {
    {MARLIK_POLYNOMIAL, 0, 2, 16, 1, INT_MAX, 0.3},  {MARLIK_LEGENDRE, 0, 2, 64, 1, INT_MAX, 0.6},
    {MARLIK_POLYNOMIAL, 2, 3, 16, 3, INT_MAX, 0.1},  {MARLIK_LEGENDRE, 2, 3, 16, 3, INT_MAX, 0.1},
    {MARLIK_POLYNOMIAL, 1, 2, 12, 2, INT_MAX, 0.02}, {MARLIK_GAUSSIAN, 1, 3, 512, 1, INT_MAX, 0.02},
    {MARLIK_SIGMOID, 1, 3, 512, 1, INT_MAX, 0.02},   {MARLIK_BSPLINE, 1, 4, 512, 1, INT_MAX, 0.02},
    {MARLIK_GAUSSIAN, 0, 3, 64, 2, INT_MAX, 0.6},    {MARLIK_FOURIER, 1, 1, 128, 1, 1, 0.02},
};

typedef struct {
    const LadderKind *kind;
    bool logged;
    int largest; /* that the inputs can tell from the one before */
    int rung;    /* of the ladder: the next to try */
    int sizes[COUNT_OF(ladder) + 2], n_sizes;
    double allowance, spent;
} Series;

typedef struct {
    Config *config;
    const Dataset *dataset;
    InputProfile inputs;
    int64_t max_basis;
} Chooser;

/* The work of one replicate: a Gram matrix, and its reduction, which runs at a lower rate. */
static double cost_of(const Chooser *chooser, int64_t n_basis) {
    const double order = (double)n_basis + 2;
    return square(order) * ((double)chooser->dataset->train->n_rows + 8 * order);
}

/* About half a minute on two cores for 200 replicates. A very long table gets more. */
static double budget_of(int64_t n_rows) {
    return fmax(1.4e10, 2e4 * (double)n_rows);
}

/* Under three quarters of the distinct rows. The intercept and the noise need a row each as well,
 * unless repeated rows measure the noise. */
static int64_t max_basis_of(const Dataset *dataset) {
    const int64_t n_distinct = dataset->n_distinct;
    const bool repeated = dataset->train->n_rows > 2 * n_distinct;
    return MAX(0, MIN((3 * n_distinct - 1) / 4, n_distinct - (repeated ? 1 : 2)));
}

static int largest_size(const LadderKind *kind, const InputProfile *inputs) {
    int useful = inputs->most_levels;
    if (marlik_family_describe(kind->family)->has_interactions)
        useful = kind->interactions ? kind->interactions * (inputs->most_levels - 1)
                                    : inputs->total_degree;
    else if (kind->family == MARLIK_FOURIER)
        useful = (inputs->most_levels - 2) / 2;
    else if (kind->interactions == 0)
        useful = inputs->fewest_levels;
    return MIN(kind->largest, useful);
}

/* An additive model needs one function, not `size`, for an input with two values. */
static bool sets_binaries_apart(const LadderKind *kind, const InputProfile *inputs) {
    return kind->interactions == 1 && inputs->binary.count > 0;
}

static PartEntry part_of(const LadderKind *kind) {
    const marlik_family_info *family = marlik_family_describe(kind->family);
    const bool tensor = family->has_tensor && kind->interactions == 0;
    return (PartEntry){.family = kind->family,
                       .interactions = family->has_interactions ? kind->interactions : 0,
                       .layout = tensor ? LAYOUT_TENSOR : LAYOUT_ADDITIVE};
}

/* Of the series' next model, or infinity if it has none. */
static double next_cost(const Chooser *chooser, const Series *series) {
    if (series->rung >= (int)COUNT_OF(ladder) || ladder[series->rung] > series->largest)
        return INFINITY;
    const PartEntry entry = part_of(series->kind);
    const marlik_part part = {.family = entry.family,
                              .size = ladder[series->rung],
                              .interactions = entry.interactions,
                              .tensor = entry.layout == LAYOUT_TENSOR};
    const int n_apart =
        sets_binaries_apart(series->kind, &chooser->inputs) ? chooser->inputs.binary.count : 0;
    const int64_t n_basis = marlik_part_size(&part, chooser->dataset->n_inputs - n_apart);
    return n_basis > chooser->max_basis - n_apart ? INFINITY : cost_of(chooser, n_basis + n_apart);
}

/* Where products of inputs are out of reach, the others may pass their shares to use a quarter. */
static void spend(const Chooser *chooser, Series *all, int n_series, double budget) {
    for (double spent = 0;;) {
        Series *next = NULL;
        double least = INFINITY;
        for (Series *series = all; series < all + n_series; series++) {
            const double cost = next_cost(chooser, series);
            const double used = (series->spent + cost) / series->allowance;
            if (spent + cost <= (used < 1 ? budget : budget / 4) && used < least) {
                least = used;
                next = series;
            }
        }
        if (!next)
            return;
        const double cost = next_cost(chooser, next);
        spent += cost;
        next->spent += cost;
        next->sizes[next->n_sizes++] = ladder[next->rung];
        /* Over several inputs, an additive model gains more from reach than from fine steps. */
        next->rung += next->kind->interactions == 1 && chooser->dataset->n_inputs > 1 ? 2 : 1;
    }
}

static Sizes copy_sizes(Pool *pool, const int *sizes, int count) {
    Sizes copy = {POOL_NEW(pool, int, count), count};
    if (copy.items)
        memcpy(copy.items, sizes, (size_t)count * sizeof *sizes);
    return copy;
}

static void add_entry(const Chooser *chooser, PartEntry part, bool binaries_apart, bool logged) {
    Config *config = chooser->config;
    PartEntry *parts = POOL_NEW(&config->pool, PartEntry, 2);
    if (!parts)
        return;
    parts[0] = part;
    if (binaries_apart) {
        parts[0].inputs = chooser->inputs.graded;
        parts[1] = (PartEntry){.family = MARLIK_POLYNOMIAL,
                               .sizes = copy_sizes(&config->pool, ladder, 1),
                               .inputs = chooser->inputs.binary};
    }
    config->entries[config->n_entries++] =
        (ModelEntry){parts, binaries_apart ? 2 : 1, logged ? chooser->inputs.skewed : (Names){0},
                     .where = config_where(config, "models")};
}

static Series start_series(const Chooser *chooser, const LadderKind *kind, bool logged) {
    Series series = {kind, logged, .largest = largest_size(kind, &chooser->inputs)};
    /* Where there are skewed inputs, their logarithms usually do better. */
    const bool second_choice = !logged && chooser->inputs.skewed.count > 0;
    series.allowance =
        budget_of(chooser->dataset->train->n_rows) * kind->share / (second_choice ? 4 : 1);
    while (ladder[series.rung] < kind->smallest)
        series.rung++;
    if (kind == kinds && !logged)
        series.sizes[series.n_sizes++] = 0;
    /* With one input, the straight line is simply the next polynomial. */
    if (kind == kinds && chooser->dataset->n_inputs == 1 && chooser->max_basis > 0)
        series.sizes[series.n_sizes++] = 1;
    return series;
}

/* With too few rows for all of the inputs, only the first ones can be tried. */
static const char *add_first_inputs(const Chooser *chooser) {
    int sizes[COUNT_OF(ladder) + 1], count = 0;
    for (; count < (int)COUNT_OF(ladder) && ladder[count] < chooser->max_basis; count++)
        sizes[count] = ladder[count];
    sizes[count++] = (int)chooser->max_basis;
    const Sizes counts = copy_sizes(&chooser->config->pool, sizes, count);
    add_entry(chooser, (PartEntry){.family = MARLIK_LINEAR, .sizes = counts}, false, false);
    return pool_printf(&chooser->config->pool,
                       "There are too few rows for %d inputs, so only the first %d are tried. Pick "
                       "others with --inputs, or try all with --set 'models={family: linear}'.",
                       chooser->dataset->n_inputs, (int)chooser->max_basis);
}

bool default_grid_choose(Config *config, const Dataset *dataset, const char **note, Error *error) {
    *note = NULL;
    if (config->replicates == AUTO)
        config->replicates = USUAL_REPLICATES;
    Chooser chooser = {config, dataset, .max_basis = max_basis_of(dataset)};
    TRY(profile_inputs(dataset, &config->pool, &chooser.inputs, error));
    const int n_inputs = dataset->n_inputs;
    const bool all_fit = n_inputs <= chooser.max_basis;
    const int n_variants = all_fit && chooser.inputs.skewed.count > 0 ? 2 : 1;

    Series all[2 * COUNT_OF(kinds)];
    int n_series = 0;
    for (int logged = 0; logged < n_variants; logged++)
        for (const LadderKind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
            if (n_inputs >= kind->min_inputs && n_inputs <= kind->max_inputs)
                all[n_series++] = start_series(&chooser, kind, logged);
    spend(&chooser, all, n_series,
          budget_of(dataset->train->n_rows) - n_variants * cost_of(&chooser, n_inputs));

    config->entries = POOL_NEW(&config->pool, ModelEntry, n_series + n_variants);
    config->n_entries = 0;
    TRY(succeeded(pool_status(&config->pool), error));
    for (const Series *series = all; series < all + n_series; series++) {
        PartEntry part = part_of(series->kind);
        part.sizes = copy_sizes(&config->pool, series->sizes, series->n_sizes);
        if (series->n_sizes > 0)
            add_entry(&chooser, part, sets_binaries_apart(series->kind, &chooser.inputs),
                      series->logged);
    }
    for (int logged = 0; logged < n_variants && all_fit && n_inputs > 1; logged++)
        add_entry(&chooser, (PartEntry){.family = MARLIK_LINEAR}, false, logged);
    if (!all_fit && chooser.max_basis > 0)
        *note = add_first_inputs(&chooser);
    return succeeded(pool_status(&config->pool), error);
}
