/* A step of the curve is the mean change in f across an interval, over rows that lie in it. So the
 * function is only asked about places near the data, however the inputs depend on each other. */
#include "predict/effects/effects.h"

#include "basis/scale.h"

enum { PAIRS_AT_ONCE = NEW_ROWS / 2, LEAST_PAIRS = 4, LEAST_SHARING = 3 };

typedef struct {
    Surface *surface;
    int input, n_pending;
    int steps[PAIRS_AT_ONCE];
    double shares[PAIRS_AT_ONCE];
    int *rows;      /* [the sample's] */
    double *values; /* a block of every function */
    double *curves; /* [points][SURFACE_FUNCTIONS] */
} Tracer;

/* The values of an input that has few, or 0. Nodes are stored, so none may tell of a single row:
 * but for the ends of the range, each value must be shared. */
static int list_values(const Surface *surface, int input, double low, double high, double *x) {
    const int n = surface->sample.n_rows;
    const double *sorted = sorted_input(&surface->sample, input), rounding = 1e-12 * (high - low);
    int count = 0;
    for (int first = 0, end = 0; first < n; first = end) {
        while (end < n && sorted[end] == sorted[first])
            end++;
        const bool is_end = sorted[first] <= low + rounding || sorted[first] >= high - rounding;
        if (count == CURVE_NODES || (end - first < LEAST_SHARING && !is_end))
            return 0;
        x[count++] = sorted[first];
    }
    return count;
}

/* Otherwise each node is halfway between an even grid and a quantile that is rounded to that grid,
 * which resolves both the bulk and the tails. */
static int place_nodes(const Surface *surface, int input, double *x) {
    const marlik_scale *scale = &surface->fitted->model.scales[input];
    const double low = scale_back(scale, scale->min), high = scale_back(scale, scale->max);
    const int last = CURVE_NODES - 1, count = list_values(surface, input, low, high, x);
    for (int k = 0; count == 0 && k <= last; k++) {
        const double value =
            sorted_input(&surface->sample, input)[(surface->sample.n_rows - 1) * k / last];
        const double quantile =
            k == 0 || k == last ? k : round((value - low) / (high - low) * last);
        x[k] = low + (high - low) * (k + quantile) / (2 * last);
    }
    return count > 0 ? count : CURVE_NODES;
}

static void flush(Tracer *self) {
    if (self->n_pending > 0)
        surface_evaluate(self->surface, 2 * self->n_pending, SURFACE_FUNCTIONS, self->values);
    for (int i = 0; i < self->n_pending; i++) {
        for (int f = 0; f < SURFACE_FUNCTIONS; f++) {
            const double *pair = self->values + f * NEW_ROWS + 2 * i;
            self->curves[self->steps[i] * SURFACE_FUNCTIONS + f] +=
                self->shares[i] * (pair[1] - pair[0]);
        }
    }
    self->n_pending = 0;
}

/* Lists the rows with the input in [low, high], or else the nearest one. */
static int find_rows(Tracer *self, double low, double high) {
    int count = 0, nearest = 0;
    double least = INFINITY;
    for (int row = 0; row < self->surface->sample.n_rows; row++) {
        const double x = sampled_input(&self->surface->sample, row, self->input);
        const double distance = MAX(low - x, x - high);
        if (distance <= 0)
            self->rows[count++] = row;
        nearest = distance < least ? row : nearest;
        least = MIN(least, distance);
    }
    if (count == 0)
        self->rows[count++] = nearest;
    return count;
}

static void add_step(Tracer *self, int step, double from, double to, int n_pairs) {
    Surface *surface = self->surface;
    const int count = find_rows(self, levels_of(&surface->sample, self->input) > 0 ? to : from, to);
    const int taken = MIN(count, n_pairs);
    for (int64_t i = 0; i < taken; i++) {
        const int row = self->rows[(2 * i + 1) * count / (2 * taken)];
        double *pair = surface->x + 2 * self->n_pending;
        for (int input = 0; input < surface->sample.n_inputs; input++)
            pair[input * NEW_ROWS] = pair[input * NEW_ROWS + 1] =
                sampled_input(&surface->sample, row, input);
        pair[self->input * NEW_ROWS] = from;
        pair[self->input * NEW_ROWS + 1] = to;
        self->steps[self->n_pending] = step;
        self->shares[self->n_pending++] = 1.0 / taken;
        if (self->n_pending == PAIRS_AT_ONCE)
            flush(self);
    }
}

/* Sums the steps, and takes off the mean of the interpolated curve over the sample. */
static void accumulate(Tracer *self, const double *x, int n_points) {
    const int n = self->surface->sample.n_rows;
    const double *sorted = sorted_input(&self->surface->sample, self->input);
    double mass[CURVE_NODES] = {0};
    for (int i = 0, k = 1; n_points > 1 && i < n; i++) {
        while (k + 1 < n_points && sorted[i] > x[k])
            k++;
        const double along = x[k] > x[k - 1] ? (sorted[i] - x[k - 1]) / (x[k] - x[k - 1]) : 0;
        mass[k - 1] += (1 - along) / n;
        mass[k] += along / n;
    }
    for (int f = 0; f < SURFACE_FUNCTIONS; f++) {
        double *curve = self->curves + f, mean = 0;
        for (int k = 1; k < n_points; k++) {
            curve[k * SURFACE_FUNCTIONS] += curve[(k - 1) * SURFACE_FUNCTIONS];
            mean += mass[k] * curve[k * SURFACE_FUNCTIONS];
        }
        for (int k = 0; k < n_points; k++)
            curve[k * SURFACE_FUNCTIONS] -= mean;
    }
}

static void trace(Tracer *self, int n_pairs, const double *x, int n_points, Estimate95 *y) {
    const bool is_category = levels_of(&self->surface->sample, self->input) > 0;
    const bool is_alone = self->surface->sample.n_inputs == 1;
    for (int k = 1; k < n_points; k++)
        add_step(self, k, x[is_category ? 0 : k - 1], x[k],
                 is_alone ? 1 : MAX(n_pairs / (n_points - 1), LEAST_PAIRS));
    flush(self);
    if (!is_category)
        accumulate(self, x, n_points);
    for (int k = 0; k < n_points; k++) {
        const double *functions = self->curves + k * SURFACE_FUNCTIONS;
        double variance = 0;
        for (int f = 1; f < SURFACE_FUNCTIONS; f++)
            variance += square(functions[f] - functions[0]) / SURFACE_DRAWS;
        const double reach = HALF_INTERVAL * sqrt(variance);
        y[k] = (Estimate95){functions[0], functions[0] - reach, functions[0] + reach};
    }
}

int effects_curve(Surface *surface, int input, int n_pairs, double *x, Estimate95 *y) {
    const int n_levels = levels_of(&surface->sample, input);
    const int n_points =
        n_levels > 0 ? curve_most_points(n_levels) : place_nodes(surface, input, x);
    for (int k = 0; n_levels > 0 && k < n_points; k++)
        x[k] = k;
    Pool pool = {0};
    Tracer tracer = {surface, input, .rows = POOL_NEW(&pool, int, surface->sample.n_rows),
                     .values = POOL_NEW(&pool, double, NEW_ROWS *SURFACE_FUNCTIONS),
                     .curves = POOL_NEW(&pool, double, n_points *SURFACE_FUNCTIONS)};
    const bool has_memory = !pool.exhausted;
    if (has_memory)
        trace(&tracer, n_pairs, x, n_points, y);
    pool_release(&pool);
    return has_memory ? n_points : -1;
}
