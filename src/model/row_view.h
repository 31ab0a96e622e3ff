/* A process's rows, read where they lie: in the job's shared table, or in a posterior's own. */
#pragma once

#include "basis/scale.h"
#include "covariance/points.h"

/* Rows with the same inputs, taken as one. */
typedef struct {
    int row, count;        /* the first of them, and how many there are */
    double weight, target; /* sum c, and the weighted mean of t */
    double log_weights;    /* sum ln c */
    double scatter;        /* sum c (t - target)^2 */
} Site;

typedef struct {
    int n_rows, n_inputs;
    const double *inputs, *targets;
    const double *weights; /* or NULL for 1 */
    int64_t row_step, column_step;
    InputKinds unmapped; /* zeros if the inputs are in order, and already as in points.h */

    double origin;         /* is taken off every target */
    const uint8_t *counts; /* of each row in a replicate or a fold, or NULL for 1 */
    const Site *sites;     /* if not NULL, these are its rows */
} RowView;

static inline const double *row_view_column(const RowView *view, int input) {
    return view->inputs + input_column(view->unmapped, input) * view->column_step;
}

/* The scale that the input's values still need, or NULL. */
static inline const marlik_scale *row_view_scale(const RowView *view, int input) {
    const InputKinds kinds = view->unmapped;
    return kinds.scales && !input_is_category(kinds, input)
               ? &kinds.scales[input_column(kinds, input)]
               : NULL;
}

/* One input of the listed rows, as in points.h. */
static inline void row_view_gather(const RowView *view, int input, const int *rows, int count,
                                   double *u) {
    const double *column = row_view_column(view, input);
    const marlik_scale *given = row_view_scale(view, input);
    for (int i = 0; i < count; i++)
        u[i] = column[(view->sites ? view->sites[rows[i]].row : rows[i]) * view->row_step];
    if (!given)
        return;
    const marlik_scale scale = *given;
    for (int i = 0; i < count; i++)
        u[i] = scale_position(&scale, u[i]);
}

/* Replaces the points by the listed rows. */
static inline void row_view_points(const RowView *view, const int *rows, int count,
                                   Points *points) {
    for (int input = 0; input < view->n_inputs; input++)
        row_view_gather(view, input, rows, count, points_column(points, input));
    points->n = count;
}

static inline double row_view_target(const RowView *view, int row) {
    return view->sites ? view->sites[row].target
                       : view->targets[row * view->row_step] - view->origin;
}

static inline double row_view_weight(const RowView *view, int row) {
    if (view->sites)
        return view->sites[row].weight;
    return (view->weights ? view->weights[row * view->row_step] : 1) *
           (view->counts ? view->counts[row] : 1);
}

static inline Site row_view_site(const RowView *view, int row) {
    if (view->sites)
        return view->sites[row];
    const double weight = row_view_weight(view, row);
    return (Site){row, 1, weight, row_view_target(view, row), log(weight), 0};
}
