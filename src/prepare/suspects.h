/* Suspects are the few rows that stand apart at one end of a column, or in the held-out residuals.
 */
#pragma once

#include "prepare/trial.h"

enum { BY_RESIDUAL = -1 };

typedef struct {
    RowList list; /* may be empty */
    int column;   /* an input, then the target; or BY_RESIDUAL */
    double gap;   /* in a column: the nearest one's distance over that of the next row */
} Suspects;

/* The rows that lie farthest out, in order. */
typedef struct {
    int column;
    double centre, unit; /* of the distances; a unit of 0 ranks no row */
    double distances[MAX_OUTLIERS + 1];
    int64_t rows[MAX_OUTLIERS + 1];
} Ranks;

void ranks_add(Ranks *ranks, double value, int64_t row);

/* The lower and upper end of each input, and then of the target, over the whole table. */
bool rank_columns(const Trial *trial, Ranks *ends, Error *error);

Ranks rank_residuals(const Trial *trial, const TrialFit *fit);

/* The most rows, up to `most`, that stand apart and are not known outliers. */
Suspects suspects_among(const Ranks *ranks, const RowList *known, int most);

/* The sample holds one of each set of copies, so this adds the others. If that makes more than
 * `most`, it empties the list. */
bool suspects_add_copies(const Trial *trial, int most, RowList *list, Error *error);

void sort_descending(double *values, int count);
