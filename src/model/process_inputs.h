/* From a model's spec and the data's columns to what a Gaussian process works with. */
#pragma once

#include "model/model.h"
#include "model/row_view.h"

/* Rows of weight 0 are left out, and a process numbers the others in their order. */
typedef struct {
    Points inputs;
    const double *targets;
    const double *weights; /* or NULL for 1 */
} ProcessRows;

RowView process_view(const ProcessRows *rows);
RowView process_view_of_held(const Model *model, const HeldRows *held);

/* The spec's period as a share of its input's range: 0 for none, and also for AUTO. */
double process_given_period(const Model *model);

/* The period of the season that was found, in the units of that input, whose column it also gives;
 * or 0. */
double process_season(const Model *model, const Hyperparameters *found, int *column);

/* dim theta, with a season if the spec may have one; also past the limit. */
int64_t process_count_theta(const Model *model);

/* At the prior mean of theta. `period` is a share of the range, or 0 for no season. */
marlik_status process_covariance(const Model *model, double period, Covariance *covariance);

/* At the theta and the period that were found. */
marlik_status process_tuned_covariance(const Model *model, const Hyperparameters *found,
                                       Covariance *covariance);

/* Appends the rows of x (n_rows x every column). A missing value or logarithm gives NaN. */
void process_add_points(const Model *model, const double *x, int64_t ld, int n_rows,
                        Points *points);

/* The same, in place of the points that there were. */
static inline void process_set_points(const Model *model, const double *x, int64_t ld, int n_rows,
                                      Points *points) {
    points->n = 0;
    process_add_points(model, x, ld, n_rows, points);
}

/* Room for a set of rows as a process sees them. */
typedef struct {
    Points inputs;
    double *targets, *weights;
    int max_rows;
    int64_t n_present;
} ProcessTable;

ProcessTable process_table_new(Pool *pool, const Model *model, int max_rows);
bool process_table_read(ProcessTable *table, const Model *model, const RowSet *set, Error *error);

static inline ProcessRows process_table_rows(const ProcessTable *table) {
    return (ProcessRows){table->inputs, table->targets, table->weights};
}
