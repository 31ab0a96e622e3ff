/* The columns that `predict --slopes` adds: slope_X and slope_X_sd for each numeric input X. */
#pragma once

#include "cli/new_rows.h"
#include "predict/curve_prediction.h"
#include "predict/slopes.h"

/* Starts as {0}, which has no columns. */
typedef struct {
    Slopes *finder;
    int count;
    int *inputs;          /* [count / 2] */
    const char **names;   /* [count] */
    double *slopes, *sds; /* blocks with a column for each of the job's inputs */
    RowTally unanswered;  /* rows with a prediction that lack a slope */
} SlopeColumns;

/* Its arrays are from the pool of rows->stored. */
bool slope_columns_open(SlopeColumns *self, NewRows *rows, Error *error);

bool slope_columns_have(const SlopeColumns *self, const char *name);
void slope_columns_put_names(const SlopeColumns *self, CsvOutput *output);

/* For the current block, and then for each of its rows. */
bool slope_columns_find(SlopeColumns *self, const NewRows *rows, const Prediction *predictions,
                        Error *error);
/* For a curve, in place of slope_columns_find: takes one row's from curve_slopes_run. */
void slope_columns_take(SlopeColumns *self, const CurvePredictor *curves, int row, int target);
void slope_columns_put_row(const SlopeColumns *self, CsvOutput *output, int row);
