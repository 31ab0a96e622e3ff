/* In a sweep, a numeric input takes a few values, each on many rows. Holding out single rows then
 * says nothing of the gaps between the values, so some inner values are held out whole. */
#pragma once

#include <math.h>

#include "base/numbers.h"

enum { MAX_SWEPT_INPUTS = 8, MAX_SWEPT_VALUES = 64, MAX_HELD_VALUES = 10 };

typedef struct {
    int column, n_values;
    double values[MAX_SWEPT_VALUES]; /* rising */
    bool is_group; /* the folds hold its values out already, so the noise stands for their error */

    /* What the best model's errors showed, on the modelled scale. */
    double gap_variances[MAX_SWEPT_VALUES]; /* of the function, midway to the next value */
    double value_error, row_error; /* RMS on the same rows, held out by value and as usual */
} SweptInput;

/* Holds no pointers. */
typedef struct {
    int count;
    SweptInput inputs[MAX_SWEPT_INPUTS];
} SweptInputs;

static inline int swept_count_held(const SweptInput *input) {
    return MIN(input->n_values - 2, MAX_HELD_VALUES);
}

/* The RMS error to expect anywhere between the values. 4u(1 - u) has a mean of 2/3. */
static inline double swept_error_between(const SweptInput *input) {
    double variance = 0;
    for (int gap = 0; gap + 1 < input->n_values; gap++)
        variance += input->gap_variances[gap] / (input->n_values - 1);
    return sqrt(square(input->row_error) + variance * 2 / 3);
}

/* The index of the k-th value that is held out. They are spread evenly over the inner ones. */
static inline int swept_held_value(const SweptInput *input, int k) {
    return 1 + (2 * k + 1) * (input->n_values - 2) / (2 * swept_count_held(input));
}
