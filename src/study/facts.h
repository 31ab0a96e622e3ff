/* What every results file says of its job, whether `run` or `update` wrote it. */
#pragma once

#include "base/error.h"
#include "predict/own_units.h"
#include "rows/column.h"
#include "rows/missing.h"
#include "rows/swept.h"

typedef struct {
    int format_version; /* of the file that they were read from */
    int best_model;
    const char *config;
    const char *target;
    const char *weights;   /* the column of row weights, or NULL */
    const char *sigma;     /* or that of their standard errors, or NULL */
    const char *data_file; /* NULL for generated data */
    const char *notes;     /* one sentence a line, or NULL */
    const char *batches;   /* as in rows/batches.h */
    const char *intercept;
    int64_t n_rows;
    int64_t n_rows_added;              /* those of n_rows that `update` added */
    double mean_weight, median_weight; /* `update` holds the median */
    double restraint_sd;               /* as in FittedSet; `update` holds it */
    int n_inputs;
    const char **input_names;
    ColumnKind *input_kinds;       /* [n_inputs] */
    Names *input_levels;           /* [n_inputs] */
    double *input_min, *input_max; /* [n_inputs] the training range */
    bool *input_is_whole;          /* [n_inputs] as in Column */
    Grouping grouping;             /* whether the groups have a random intercept */
    int group_input;               /* and if so, which input that is */
    MissingCodes missing;
    double target_missing_limit; /* as in rows/missing.h; the inputs' follow from their ranges */
    Transform transform;
    double transform_gain;       /* nats over no transform, in the race */
    int64_t transform_gain_rows; /* on which that was measured, or 0 */
    Bounds bounds;
    bool is_two_valued;
    Calibration calibration; /* of the best model of the first job */
    SweptInputs swept;       /* `update` holds them */
} JobFacts;

/* The code of the new level that stands for a missing group. No table has so many levels. */
enum { NO_GROUP = 1 << 24 };

static inline bool facts_is_group(const JobFacts *facts, int input) {
    return facts->grouping != GROUP_NONE && input == facts->group_input;
}

static inline double facts_missing_limit(const JobFacts *facts, int input) {
    return missing_limit(facts->input_min[input], facts->input_max[input]);
}

/* The first inputs, which are those of data.inputs: all but a hidden group. */
static inline int facts_named_inputs(const JobFacts *facts) {
    return facts->n_inputs - (facts->grouping == GROUP_HIDDEN);
}

/* Makes NaN of the codes for a missing value, among the named inputs that are numbers. */
static inline void facts_blank_codes(const JobFacts *facts, double *x, int64_t stride, int n_rows) {
    for (int input = 0; input < facts_named_inputs(facts); input++)
        if (facts->input_kinds[input] == COLUMN_NUMBER)
            missing_blank(&facts->missing, facts_missing_limit(facts, input), x + input * stride,
                          n_rows);
}

/* Of a row whose inputs lie `stride` apart: 1 if it is outside the training range, 0 if not, and
 * NaN if an input is missing. */
static inline double facts_extrapolated(const JobFacts *facts, const double *x, int64_t stride) {
    bool outside = false;
    for (int input = 0; input < facts_named_inputs(facts); input++, x += stride) {
        if (isnan(*x))
            return NAN;
        outside |= *x < facts->input_min[input] || *x > facts->input_max[input];
    }
    return outside;
}
