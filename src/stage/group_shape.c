#include "stage/group_shape.h"

#include <limits.h>

#include "stage/pass/leave_one_out.h"

enum { GROUP_PANELS = 6 }; /* of GROUP_BLOCK columns, in ScaLAPACK's workspace and messages */

/* The most that one of n_owners gets of so many rows or columns. */
static double share(double count, int n_owners) {
    return fmin(count, GROUP_BLOCK * ceil(count / GROUP_BLOCK / n_owners));
}

static double grid_bytes(const Job *job, double rows, double cols) {
    const int size = job->plan.group_size, grid_rows = group_grid_rows(size);
    return VALUE_BYTES * share(rows, grid_rows) * share(cols, size / grid_rows);
}

/* A distributed factor, and what it takes to add rows to it. */
static double wide_factor_bytes(const Job *job, double order) {
    return grid_bytes(job, order, order) + grid_bytes(job, GROUP_BLOCK + GROUP_PANEL, order) +
           VALUE_BYTES * GROUP_BLOCK * GROUP_PANELS * order / sqrt(job->plan.group_size) +
           2 * VALUE_BYTES * GROUP_READ * job->dataset.n_inputs;
}

static double widest_order(const Job *job, const Design *design) {
    return design->order +
           (double)MIN(hard_rows_at_once(factor_basis(design->order)), job->dataset.train->n_rows);
}

/* R and a copy of its rows, on the grid or on the line, or else the wider factor of the hard rows.
 * Raw columns may take a copy of all of R. */
double group_fit_bytes(const Job *job, const Design *design, bool leaves_out) {
    const double order = design->order;
    const bool raw = spec_is_raw(&design->model.spec);
    const double rows = raw ? order : fmin(order, (double)job->dataset.train->n_rows);
    const double on_line = VALUE_BYTES * (rows + GROUP_BLOCK) * share(order, job->plan.group_size);
    const double fitting = wide_factor_bytes(job, order) + 3 * VALUE_BYTES * GROUP_BLOCK * order +
                           fmax(grid_bytes(job, rows, order), on_line);
    return fmax(fitting, leaves_out ? wide_factor_bytes(job, widest_order(job, design)) : 0);
}

double group_posterior_bytes(const Job *job, const Design *design) {
    return wide_factor_bytes(job, design->order) + 2 * VALUE_BYTES * GROUP_BLOCK * design->order;
}

bool design_is_indexable(const Job *job, const Design *design) {
    const double order = design->order, wider = widest_order(job, design);
    if (design->model.type->holds_phi)
        return (double)design->model.n_rows * design->model.n_basis <= INT_MAX;
    if (!design->grouped)
        return square(wider) <= INT_MAX;
    return grid_bytes(job, wider, wider) / VALUE_BYTES <= INT_MAX &&
           (order + GROUP_BLOCK) * share(order, job->plan.group_size) <= INT_MAX;
}
