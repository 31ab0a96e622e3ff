#include "prepare/default_inputs.h"

#include <math.h>
#include <string.h>

#include "basis/scale.h"
#include "rows/survey.h"

enum { RUN_ROWS = 64, MAX_RUNS = 1024 };
#define MIN_SKEWNESS 1.0
#define MIN_KURTOSIS 6.0 /* twice the Gaussian's */
#define HIGH_CORRELATION 0.9

/* Sums over the rows read, in standard deviations from the mean. */
typedef struct {
    double cubes, fourths;
} Shape;

typedef struct {
    double *values; /* sorted */
    int n_values;
    Shape shape, log_shape;
    double products[MAX_PROBES]; /* sums as those are, times each probe */
} InputTally;

static void add_distinct(InputTally *tally, double value) {
    int low = 0, high = tally->n_values;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (tally->values[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < tally->n_values && tally->values[low] == value)
        return;
    double *place = tally->values + low;
    memmove(place + 1, place, (size_t)(tally->n_values++ - low) * sizeof *place);
    *place = value;
}

static double standardised(double value, const marlik_scale *scale) {
    return scale->sd > 0 ? (value - scale->mean) / scale->sd : 0;
}

static void add_to_shape(Shape *shape, double x, const marlik_scale *scale) {
    const double z = standardised(scale_forward(scale, x), scale);
    shape->cubes += z * z * z;
    shape->fourths += square(square(z));
}

static void add_products(const Dataset *dataset, const RowBlock *block, int64_t count,
                         InputTally *tallies) {
    const Column *inputs = dataset->inputs;
    const int n_probes = MIN(dataset->n_inputs, MAX_PROBES);
    double probes[RUN_ROWS][MAX_PROBES] = {{0}};
    int probed[MAX_PROBES];
    for (int k = 0; k < n_probes; k++) {
        const int d = probed[k] = (int)((int64_t)k * dataset->n_inputs / n_probes);
        for (int64_t row = 0; row < count && inputs[d].kind != COLUMN_CATEGORY; row++)
            probes[row][k] = standardised(block->x[d * block->capacity + row], &inputs[d].scale);
    }
    for (int d = 0; d < dataset->n_inputs; d++)
        for (int64_t row = 0; row < count && inputs[d].kind != COLUMN_CATEGORY; row++) {
            const double z = standardised(block->x[d * block->capacity + row], &inputs[d].scale);
            for (int k = 0; k < MAX_PROBES; k++)
                tallies[d].products[k] += z * probes[row][k];
        }
    for (int k = 0; k < n_probes; k++)
        tallies[probed[k]].products[k] = 0;
}

static int count_collinear(const InputTally *tallies, int n_inputs, int64_t n_read) {
    int count = 0;
    for (int k = 0; k < MAX_PROBES; k++) {
        double most = 0;
        for (int d = 0; d < n_inputs; d++)
            most = fmax(most, fabs(tallies[d].products[k]));
        count += most > HIGH_CORRELATION * (double)n_read;
    }
    return count;
}

static void add_values(InputTally *tally, const double *x, int64_t count, const marlik_scale *scale,
                       const marlik_scale *log_scale) {
    for (int64_t row = 0; row < count; row++) {
        if (tally->n_values < MAX_VALUES)
            add_distinct(tally, x[row]);
        add_to_shape(&tally->shape, x[row], scale);
        if (log_scale->log)
            add_to_shape(&tally->log_shape, x[row], log_scale);
    }
}

static bool tally_rows(const Dataset *dataset, InputTally *tallies, Pool *scratch, int64_t *n_read,
                       Error *error) {
    RowSource *rows = dataset->train;
    for (int d = 0; d < dataset->n_inputs; d++)
        tallies[d].values = POOL_NEW(scratch, double, MIN(rows->n_rows, MAX_VALUES));
    RowBlock block = row_block_create(scratch, RUN_ROWS, dataset->n_inputs);
    TRY(succeeded(pool_status(scratch), error));
    const int64_t stride = MAX(RUN_ROWS, divide_up(rows->n_rows, MAX_RUNS));
    for (int64_t first = 0; first < rows->n_rows; first += stride) {
        const Span run = {first, MIN(RUN_ROWS, rows->n_rows - first)};
        TRY(rows->read(rows, run, &block, error));
        for (int d = 0; d < dataset->n_inputs; d++)
            add_values(&tallies[d], block.x + d * block.capacity, run.count,
                       &dataset->inputs[d].scale, &dataset->inputs[d].log_scale);
        add_products(dataset, &block, run.count, tallies);
        *n_read += run.count;
    }
    return true;
}

static void add_name(Names *names, const char *name) {
    names->items[names->count++] = name;
}

static bool has_long_tail(const InputTally *tally, bool logged, int64_t n_read) {
    const Shape shape = logged ? tally->log_shape : tally->shape;
    return tally->n_values > COARSE_VALUES && (fabs(shape.cubes) > MIN_SKEWNESS * (double)n_read ||
                                               shape.fourths > MIN_KURTOSIS * (double)n_read);
}

/* ln x shortens only an upper tail, and asinh either. */
static bool is_skewed(const Column *column, const InputTally *tally, int64_t n_read) {
    const Shape plain = tally->shape, logged = tally->log_shape;
    if (scale_needs_positive(&column->log_scale))
        return tally->n_values > 2 && plain.cubes > MIN_SKEWNESS * (double)n_read &&
               fabs(logged.cubes) < plain.cubes;
    return column->log_scale.log && has_long_tail(tally, false, n_read) &&
           logged.fourths < plain.fourths;
}

static bool summarise(const Dataset *dataset, const InputTally *tallies, int64_t n_read, Pool *pool,
                      InputProfile *profile, Error *error) {
    *profile = (InputProfile){.fewest_values = MAX_VALUES,
                              .fewest_fine = MAX_VALUES,
                              .n_collinear = count_collinear(tallies, dataset->n_inputs, n_read),
                              .coarse.items = POOL_NEW(pool, const char *, dataset->n_inputs),
                              .others.items = POOL_NEW(pool, const char *, dataset->n_inputs),
                              .skewed.items = POOL_NEW(pool, const char *, dataset->n_inputs)};
    bool some_are_fine = false;
    for (int d = 0; d < dataset->n_inputs; d++)
        some_are_fine |=
            dataset->inputs[d].kind != COLUMN_CATEGORY && tallies[d].n_values > COARSE_VALUES;
    for (int d = 0; d < dataset->n_inputs && !pool->exhausted; d++) {
        const Column *column = &dataset->inputs[d];
        const char *name = pool_printf(pool, "%s", column->name);
        if (column->kind == COLUMN_CATEGORY) {
            if (!profile->kinds)
                profile->kinds = POOL_NEW(pool, marlik_scale, dataset->n_inputs);
            if (profile->kinds)
                profile->kinds[d - profile->n_numbers].n_levels = column->levels.count;
            profile->n_indicators += column->levels.count;
            add_name(&profile->others, name);
            continue;
        }
        const int n_values = MAX(tallies[d].n_values, 2); /* a rare value may not have been read */
        const bool coarse = some_are_fine && n_values <= COARSE_VALUES;
        profile->n_numbers++;
        profile->has_date |= column->kind == COLUMN_DATE;
        profile->fewest_values = MIN(profile->fewest_values, n_values);
        profile->fewest_fine = MIN(profile->fewest_fine, coarse ? MAX_VALUES : n_values);
        add_name(coarse ? &profile->coarse : &profile->others, name);
        const bool skewed = is_skewed(column, &tallies[d], n_read);
        if (skewed)
            add_name(&profile->skewed, name);
        /* A pile of zeros can leave asinh its tail. */
        if (!skewed || !scale_needs_positive(&column->log_scale))
            profile->keeps_tail |= has_long_tail(&tallies[d], skewed, n_read);
    }
    return succeeded(pool_status(pool), error);
}

bool profile_inputs(const Dataset *dataset, Pool *pool, InputProfile *profile, Error *error) {
    LOCAL_POOL scratch = {0};
    InputTally *tallies = POOL_NEW(&scratch, InputTally, dataset->n_inputs);
    int64_t n_read = 0;
    return succeeded(pool_status(&scratch), error) &&
           tally_rows(dataset, tallies, &scratch, &n_read, error) &&
           summarise(dataset, tallies, n_read, pool, profile, error);
}
