#include "rows/survey.h"

#include <math.h>
#include <string.h>

#include <xxhash.h>

#include "basis/scale.h"

enum {
    BLOCK_VALUES = 1 << 15,
    CHAINS = 8, /* independent running sums, for the compiler to put in vectors */
    SEEN_SLOTS = 2 * DISTINCT_LIMIT,
};

typedef struct SeenRow {
    uint64_t hash; /* of its inputs; 0 in a free slot */
    double target;
} SeenRow;

static RowBlock standard_block(Pool *pool, int n_inputs) {
    return row_block_create(pool, MAX(16, MIN(1024, BLOCK_VALUES / (n_inputs + 2))), n_inputs);
}

/* Sums are taken about the first value, so that a far origin costs no digits. */
static Moments moments_of(const double *values, int64_t count) {
    const double origin = values[0];
    double low[CHAINS], high[CHAINS], sums[CHAINS] = {0}, squares[CHAINS] = {0};
    for (int k = 0; k < CHAINS; k++)
        low[k] = high[k] = origin;
    for (int64_t first = 0; first < count; first += CHAINS) {
        double last[CHAINS]; /* filled up with the origin, which changes nothing */
        const double *group = first + CHAINS <= count ? values + first : last;
        for (int k = 0; group == last && k < CHAINS; k++)
            last[k] = first + k < count ? values[first + k] : origin;
#pragma GCC unroll 1 /* unrolled, it would stay scalar */
        for (int k = 0; k < CHAINS; k++) {
            low[k] = MIN(low[k], group[k]);
            high[k] = MAX(high[k], group[k]);
            sums[k] += group[k] - origin;
            squares[k] += square(group[k] - origin);
        }
    }
    for (int k = 1; k < CHAINS; k++) {
        low[0] = MIN(low[0], low[k]);
        high[0] = MAX(high[0], high[k]);
        sums[0] += sums[k];
        squares[0] += squares[k];
    }
    const double shift = sums[0] / (double)count;
    int64_t n_whole = 0;
    while (n_whole < count && values[n_whole] == floor(values[n_whole]))
        n_whole++;
    return (Moments){low[0], high[0], origin + shift, fmax(0, squares[0] - shift * sums[0]),
                     n_whole < count};
}

/* The pairwise update of Chan, Golub and LeVeque (1979). */
static void moments_merge(Moments *total, int64_t n_total, Moments part, int64_t n_part) {
    if (n_total == 0) {
        *total = part;
        return;
    }
    const double share = (double)n_part / (double)(n_total + n_part), gap = part.mean - total->mean;
    total->min = fmin(total->min, part.min);
    total->max = fmax(total->max, part.max);
    total->has_fractions |= part.has_fractions;
    total->mean += gap * share;
    total->squares += part.squares + square(gap) * share * (double)n_total;
}

uint64_t hash_value(uint64_t hash, double value) {
    uint64_t bits = 0;
    value += 0.0; /* -0 is 0 */
    memcpy(&bits, &value, sizeof bits);
    hash = (hash ^ bits) * 0x9e3779b97f4a7c15U;
    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    return hash ^ hash >> 32;
}

static void count_distinct(Survey *survey) {
    const RowBlock *block = &survey->block;
    for (int d = 0; d < survey->n_inputs; d++)
        for (int64_t i = 0; i < survey->n_waiting; i++)
            survey->row_hashes[i] =
                hash_value(d ? survey->row_hashes[i] : 1, block->x[d * block->capacity + i]);
    for (int64_t i = 0; i < survey->n_waiting && survey->n_distinct < DISTINCT_LIMIT; i++) {
        const uint64_t hash = MAX(survey->row_hashes[i], 1);
        uint64_t slot = hash % SEEN_SLOTS;
        while (survey->seen[slot].hash != 0 && survey->seen[slot].hash != hash)
            slot = (slot + 1) % SEEN_SLOTS;
        if (survey->seen[slot].hash == 0) {
            survey->seen[slot] = (SeenRow){hash, block->t[i]};
            survey->n_distinct++;
        }
        survey->has_repeats |= survey->seen[slot].target != block->t[i];
    }
}

RowBatch survey_batch(const Survey *survey) {
    const RowBlock *block = &survey->block;
    const int64_t count = survey->n_waiting;
    uint64_t hash = survey->hash;
    for (int c = 0; c < survey->n_inputs + 2 && count > 0; c++)
        hash = XXH3_64bits_withSeed(block->x + c * block->capacity, count * sizeof(double), hash);
    return (RowBatch){survey->n_rows + count, hash};
}

void survey_end(Survey *survey) {
    const int64_t count = survey->n_waiting;
    if (count == 0)
        return;
    for (int c = 0; c < survey->n_inputs + 2; c++) {
        const double *values = survey->block.x + c * survey->block.capacity;
        moments_merge(&survey->columns[c], survey->n_rows, moments_of(values, count), count);
    }
    survey->hash = survey_batch(survey).hash;
    if (survey->n_distinct < DISTINCT_LIMIT)
        count_distinct(survey);
    survey->n_rows += count;
    survey->n_waiting = 0;
}

bool survey_begin(Survey *survey, int n_inputs, Error *error) {
    survey_free(survey);
    survey->n_inputs = n_inputs;
    survey->columns = POOL_NEW(&survey->pool, Moments, n_inputs + 2);
    survey->block = standard_block(&survey->pool, n_inputs);
    survey->row_hashes = POOL_NEW(&survey->pool, uint64_t, survey->block.capacity);
    survey->seen = POOL_NEW(&survey->pool, SeenRow, SEEN_SLOTS);
    return succeeded(pool_status(&survey->pool), error);
}

void survey_add(Survey *survey, const RowBlock *rows, int64_t n_rows) {
    const RowBlock *block = &survey->block;
    for (int64_t done = 0; done < n_rows;) {
        const int64_t count = MIN(n_rows - done, block->capacity - survey->n_waiting);
        row_block_copy(rows, (Span){done, count}, survey->n_inputs, block, survey->n_waiting);
        done += count;
        survey->n_waiting += count;
        if (survey->n_waiting == block->capacity)
            survey_end(survey);
    }
}

void survey_free(Survey *survey) {
    pool_release(&survey->pool);
    *survey = (Survey){0};
}

bool survey_source(Survey *survey, RowSource *source, Error *error) {
    TRY(survey_begin(survey, source->n_inputs, error));
    while (survey->n_rows < source->n_rows) {
        survey->n_waiting = MIN(survey->block.capacity, source->n_rows - survey->n_rows);
        TRY(source->read(source, (Span){survey->n_rows, survey->n_waiting}, &survey->block, error));
        survey_end(survey);
    }
    return true;
}

static void map_range(Column *column) {
    column->log_scale.min = scale_forward(&column->log_scale, column->scale.min);
    column->log_scale.max = scale_forward(&column->log_scale, column->scale.max);
}

void survey_outline_logarithm(Column *column) {
    column->log_scale = (marlik_scale){.mean = NAN,
                                       .sd = NAN,
                                       .log = column->kind == COLUMN_NUMBER,
                                       .log_unit = column->scale.min > 0 ? 0 : NAN};
    map_range(column);
}

static void describe_column(Moments x, int64_t n_rows, Column *column) {
    column->scale = (marlik_scale){x.min, x.max, x.mean, sqrt(x.squares / (double)n_rows),
                                   .n_levels = column->levels.count};
    column->is_whole = !x.has_fractions;
    survey_outline_logarithm(column);
}

/* The mean is rounded to about one sd, so that the last bits of the rows do not move it. */
static double choose_origin(marlik_scale t) {
    if (t.min == t.max)
        return t.min;
    if (!(t.sd > 0 && fabs(t.mean) > 1000 * t.sd))
        return 0;
    const double step = exp2(logb(t.sd));
    return round(t.mean / step) * step;
}

void survey_describe(const Survey *train, const Survey *test, Dataset *dataset) {
    const int n_inputs = train->n_inputs;
    for (int c = 0; c <= n_inputs; c++)
        describe_column(train->columns[c], train->n_rows,
                        c < n_inputs ? &dataset->inputs[c] : &dataset->target);
    dataset->target_origin = choose_origin(dataset->target.scale);
    dataset->mean_weight = train->columns[n_inputs + 1].mean;
    dataset->n_distinct = train->n_distinct;
    dataset->hash =
        test ? XXH3_64bits_withSeed(&test->hash, sizeof test->hash, train->hash) : train->hash;
}

/* ---- Logarithms ---- */

/* Of the values on one side of 0. */
typedef struct {
    int64_t count;
    double least, logs; /* the least |x|, and the sum of ln |x| */
} Side;

typedef struct {
    Side sides[2];
    Moments moments;
} LogTally;

/* A pass over the inputs whose log_scale still lacks something. `add` may overwrite x. */
typedef struct {
    bool (*lacks)(const marlik_scale *scale);
    void (*add)(LogTally *tally, const marlik_scale *scale, double *x, Span rows);
    void (*finish)(const LogTally *tally, int64_t n_rows, Column *column);
} LogPass;

static bool lacks_unit(const marlik_scale *scale) {
    return scale->log && isnan(scale->log_unit);
}

static void add_sizes(LogTally *tally, const marlik_scale *scale, double *x, Span rows) {
    (void)scale;
    for (int64_t i = 0; i < rows.count; i++) {
        if (x[i] == 0)
            continue;
        Side *side = &tally->sides[x[i] > 0];
        side->least = side->count++ > 0 ? MIN(side->least, fabs(x[i])) : fabs(x[i]);
        side->logs += log(fabs(x[i]));
    }
}

static void choose_unit(const LogTally *tally, int64_t n_rows, Column *column) {
    (void)n_rows;
    const Side below = tally->sides[0], above = tally->sides[1];
    double unit = MAX(below.least, above.least);
    if (below.count > 0 && above.count > 0)
        unit = exp(MIN(below.logs / (double)below.count, above.logs / (double)above.count));
    /* Less than this is 0 but for rounding, and x / c could overflow. */
    const double least = DBL_EPSILON * MAX(-column->scale.min, column->scale.max);
    column->log_scale.log_unit = unit > 0 ? MAX(unit, least) : 1;
    map_range(column);
}

static bool lacks_moments(const marlik_scale *scale) {
    return scale->log && isnan(scale->mean);
}

static void add_logarithms(LogTally *tally, const marlik_scale *scale, double *x, Span rows) {
    for (int64_t i = 0; i < rows.count; i++)
        x[i] = scale_forward(scale, x[i]);
    moments_merge(&tally->moments, rows.first, moments_of(x, rows.count), rows.count);
}

static void set_moments(const LogTally *tally, int64_t n_rows, Column *column) {
    column->log_scale.mean = tally->moments.mean;
    column->log_scale.sd = sqrt(tally->moments.squares / (double)n_rows);
}

static bool run_pass(Dataset *dataset, LogPass pass, Error *error) {
    Column *inputs = dataset->inputs;
    bool needed = false;
    for (int d = 0; d < dataset->n_inputs; d++)
        needed |= pass.lacks(&inputs[d].log_scale);
    if (!needed)
        return true;
    LOCAL_POOL pool = {0};
    RowSource *source = dataset->train;
    RowBlock block = standard_block(&pool, dataset->n_inputs);
    LogTally *tallies = POOL_NEW(&pool, LogTally, dataset->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    FOR_PARTS (rows, ((Span){0, source->n_rows}), block.capacity) {
        TRY(source->read(source, rows, &block, error));
        for (int d = 0; d < dataset->n_inputs; d++)
            if (pass.lacks(&inputs[d].log_scale))
                pass.add(&tallies[d], &inputs[d].log_scale, block.x + d * block.capacity, rows);
    }
    for (int d = 0; d < dataset->n_inputs; d++)
        if (pass.lacks(&inputs[d].log_scale))
            pass.finish(&tallies[d], source->n_rows, &inputs[d]);
    return true;
}

bool survey_logarithms(Dataset *dataset, Error *error) {
    return run_pass(dataset, (LogPass){lacks_unit, add_sizes, choose_unit}, error) &&
           run_pass(dataset, (LogPass){lacks_moments, add_logarithms, set_moments}, error);
}
