/* One pass over rows for their ranges, moments, distinct inputs and hash. Rows are regrouped into
 * blocks of a fixed size, so every result depends on the rows and their order alone. */
#pragma once

#include "rows/dataset.h"

typedef struct {
    double min, max, mean;
    double squares; /* of the deviations from the mean */
    bool has_fractions;
} Moments;

typedef struct {
    int n_inputs;
    int64_t n_rows;
    Moments *columns;   /* [n_inputs + 2]: the inputs, the target and the weights; unweighted */
    int64_t n_distinct; /* input rows, counted up to DISTINCT_LIMIT */
    bool has_repeats;   /* two of those counted share their inputs but differ in target */
    uint64_t hash;

    RowBlock block;
    int64_t n_waiting; /* rows in it */
    uint64_t *row_hashes;
    struct SeenRow *seen;
    Pool pool;
} Survey;

/* A quick hash of one more value, in which -0 is 0. */
uint64_t hash_value(uint64_t hash, double value);

/* Starts afresh on a zeroed or used survey. The results are whole after survey_end. */
bool survey_begin(Survey *survey, int n_inputs, Error *error);
void survey_add(Survey *survey, const RowBlock *rows, int64_t n_rows);
void survey_end(Survey *survey);
void survey_free(Survey *survey);

/* Of the rows so far, also before survey_end. */
RowBatch survey_batch(const Survey *survey);

/* All three steps, over a source. */
bool survey_source(Survey *survey, RowSource *source, Error *error);

/* Fills in the dataset's figures from the surveys of its training rows and, unless NULL, its test
 * rows. The log_scales are only outlined. */
void survey_describe(const Survey *train, const Survey *test, Dataset *dataset);

/* What the column's range tells of its log_scale. The rest is NaN. */
void survey_outline_logarithm(Column *column);

/* Completes the log_scales in further passes, unless they are known. An input that is not always
 * positive gets asinh(x / c). If it keeps to one side of 0, c is its least size beside 0. If it
 * crosses 0, its least size is chance, so c is the lesser geometric mean of the two sides. */
bool survey_logarithms(Dataset *dataset, Error *error);
