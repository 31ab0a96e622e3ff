#include "prepare/sweeps.h"

#include <string.h>

enum {
    FEWEST_ROWS = 4,    /* on each value */
    MOST_IMBALANCE = 4, /* the mean rows on a value, over the fewest */
    MOST_FITS = 20,     /* for all inputs together */
    MOST_ROWS_FOR_COUNTERS = 2000,
};

typedef struct {
    int n_values; /* past MAX_SWEPT_VALUES once the input is ruled out */
    double values[MAX_SWEPT_VALUES];
    int64_t counts[MAX_SWEPT_VALUES];
} ValueTally;

enum { RULED_OUT = MAX_SWEPT_VALUES + 1 };

static void add_value(ValueTally *tally, double value) {
    int at = 0;
    while (at < tally->n_values && tally->values[at] < value)
        at++;
    if (at < tally->n_values && tally->values[at] == value) {
        tally->counts[at]++;
        return;
    }
    const size_t n_later = (size_t)(tally->n_values++ - at);
    if (tally->n_values == RULED_OUT)
        return;
    memmove(tally->values + at + 1, tally->values + at, n_later * sizeof(double));
    memmove(tally->counts + at + 1, tally->counts + at, n_later * sizeof(int64_t));
    tally->values[at] = value;
    tally->counts[at] = 1;
}

/* Stops as soon as every input is ruled out. */
static bool tally_values(LoadedRows *train, ValueTally *tallies, Error *error) {
    RowSource *source = train->source;
    RowBlock *block = &train->survey.block;
    FOR_PARTS (span, ((Span){0, source->n_rows}), block->capacity) {
        TRY(source->read(source, span, block, error));
        bool any_left = false;
        for (int d = 0; d < source->n_inputs; d++) {
            for (int64_t i = 0; i < span.count && tallies[d].n_values < RULED_OUT; i++)
                add_value(&tallies[d], block->x[d * block->capacity + i]);
            any_left |= tallies[d].n_values < RULED_OUT;
        }
        if (!any_left)
            break;
    }
    return true;
}

/* Consecutive whole numbers, such as months, seldom have anything between them. So they are not
 * worth the fits on a long table. */
static bool is_swept(const ValueTally *tally, int64_t n_rows) {
    const int64_t n_values = tally->n_values;
    if (n_values < 3 || n_values == RULED_OUT)
        return false;
    int64_t fewest = n_rows;
    bool is_counter = true;
    for (int k = 0; k < n_values; k++) {
        fewest = MIN(fewest, tally->counts[k]);
        is_counter &= tally->values[k] == floor(tally->values[0]) + k;
    }
    return fewest >= MAX(FEWEST_ROWS, n_values / 2) &&
           MOST_IMBALANCE * fewest * n_values >= n_rows &&
           !(is_counter && n_rows > MOST_ROWS_FOR_COUNTERS);
}

/* Those with the fewest values have the widest gaps, so they come first. */
static void choose_inputs(const ValueTally *tallies, const char *group, Dataset *dataset) {
    SweptInputs *swept = &dataset->swept;
    int n_fits = 0;
    for (int n_values = 3; n_values <= MAX_SWEPT_VALUES; n_values++)
        for (int d = 0; d < dataset->n_inputs; d++) {
            if (tallies[d].n_values != n_values || !is_swept(&tallies[d], dataset->train->n_rows))
                continue;
            SweptInput input = {.column = d,
                                .n_values = n_values,
                                .is_group = group && strcmp(group, dataset->inputs[d].name) == 0};
            n_fits += swept_count_held(&input);
            if (n_fits > MOST_FITS || swept->count == MAX_SWEPT_INPUTS)
                return;
            memcpy(input.values, tallies[d].values, sizeof input.values);
            swept->inputs[swept->count++] = input;
        }
}

bool sweeps_find(LoadedRows *train, Dataset *dataset, Error *error) {
    LOCAL_POOL pool = {0};
    ValueTally *tallies = POOL_NEW(&pool, ValueTally, dataset->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    for (int d = 0; d < dataset->n_inputs; d++)
        if (dataset->inputs[d].kind == COLUMN_CATEGORY)
            tallies[d].n_values = RULED_OUT;
    TRY(tally_values(train, tallies, error));
    choose_inputs(tallies, train->groups.name, dataset);
    return true;
}
