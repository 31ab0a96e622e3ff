#include "grid/default_inputs.h"

#include <math.h>
#include <string.h>

#include "rows/survey.h"

enum { RUN_ROWS = 64, MAX_RUNS = 1024 };
#define MIN_SKEWNESS 1.0

typedef struct {
    double *levels; /* sorted */
    int n_levels;
    double cubes, log_cubes; /* sums over the rows read, in standard deviations from the mean */
} InputTally;

static void add_level(InputTally *tally, double value) {
    int low = 0, high = tally->n_levels;
    while (low < high) {
        const int middle = (low + high) / 2;
        if (tally->levels[middle] < value)
            low = middle + 1;
        else
            high = middle;
    }
    if (low < tally->n_levels && tally->levels[low] == value)
        return;
    double *place = tally->levels + low;
    memmove(place + 1, place, (size_t)(tally->n_levels++ - low) * sizeof *place);
    *place = value;
}

static double standard_cube(double value, const marlik_scale *scale) {
    const double z = scale->sd > 0 ? (value - scale->mean) / scale->sd : 0;
    return z * z * z;
}

static void add_values(InputTally *tally, const double *x, int64_t count, const Column *input) {
    for (int64_t row = 0; row < count; row++) {
        if (tally->n_levels < MAX_LEVELS)
            add_level(tally, x[row]);
        if (input->log_scale.log) {
            tally->cubes += standard_cube(x[row], &input->scale);
            tally->log_cubes += standard_cube(log(x[row]), &input->log_scale);
        }
    }
}

static bool tally_rows(const Dataset *dataset, InputTally *tallies, Pool *scratch, int64_t *n_read,
                       Error *error) {
    RowSource *rows = dataset->train;
    for (int d = 0; d < dataset->n_inputs; d++)
        tallies[d].levels = POOL_NEW(scratch, double, MIN(rows->n_rows, MAX_LEVELS));
    RowBlock block = row_block_create(scratch, RUN_ROWS, dataset->n_inputs);
    TRY(succeeded(pool_status(scratch), error));
    const int64_t stride = MAX(RUN_ROWS, divide_up(rows->n_rows, MAX_RUNS));
    for (int64_t first = 0; first < rows->n_rows; first += stride) {
        const Span run = {first, MIN(RUN_ROWS, rows->n_rows - first)};
        TRY(rows->read(rows, run, &block, error));
        for (int d = 0; d < dataset->n_inputs; d++)
            add_values(&tallies[d], block.x + d * block.capacity, run.count, &dataset->inputs[d]);
        *n_read += run.count;
    }
    return true;
}

static void add_name(Names *names, const char *name) {
    names->items[names->count++] = name;
}

static bool summarise(const Dataset *dataset, const InputTally *tallies, int64_t n_read, Pool *pool,
                      InputProfile *profile, Error *error) {
    *profile = (InputProfile){.fewest_levels = MAX_LEVELS,
                              .binary.items = POOL_NEW(pool, const char *, dataset->n_inputs),
                              .graded.items = POOL_NEW(pool, const char *, dataset->n_inputs),
                              .skewed.items = POOL_NEW(pool, const char *, dataset->n_inputs)};
    for (int d = 0; d < dataset->n_inputs && !pool->exhausted; d++) {
        const InputTally *tally = &tallies[d];
        const char *name = pool_printf(pool, "%s", dataset->inputs[d].name);
        const int n_levels = MAX(tally->n_levels, 2); /* a rare value may not have been read */
        profile->fewest_levels = MIN(profile->fewest_levels, n_levels);
        profile->most_levels = MAX(profile->most_levels, n_levels);
        profile->total_degree += n_levels - 1;
        add_name(n_levels == 2 ? &profile->binary : &profile->graded, name);
        if (n_levels > 2 && tally->cubes > MIN_SKEWNESS * (double)n_read &&
            fabs(tally->log_cubes) < tally->cubes)
            add_name(&profile->skewed, name);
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
