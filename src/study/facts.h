/* What every results file says of its job, whether `run` or `update` wrote it. */
#pragma once

#include "base/error.h"
#include "predict/calibration.h"
#include "predict/transform.h"
#include "rows/column.h"

typedef struct {
    int format_version; /* of the file that they were read from */
    int best_model;
    const char *config;
    const char *target;
    const char *weights;   /* the column of row weights, or NULL */
    const char *sigma;     /* or that of their standard errors, or NULL */
    const char *data_file; /* NULL for generated data */
    const char *notes;     /* one sentence a line, or NULL */
    const char *intercept;
    int64_t n_rows;
    int64_t n_rows_added;              /* those of n_rows that `update` added */
    double mean_weight, median_weight; /* `update` holds the median */
    int n_inputs;
    const char **input_names;
    ColumnKind *input_kinds;       /* [n_inputs] */
    Names *input_levels;           /* [n_inputs] */
    double *input_min, *input_max; /* [n_inputs] the training range */
    Transform transform;
    double transform_gain; /* nats over no transform, in the pilot */
    Calibration calibration;
} JobFacts;
