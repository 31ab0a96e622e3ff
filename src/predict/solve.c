/* A true prediction costs far more than a mean, and far less in a block than alone. So each row's
 * range is scanned with means alone, true predictions settle only the nodes that decide something,
 * and all rows take each step together. */
#include "predict/solve.h"

#include "base/status.h"
#include "predict/prediction.h"

/* A scan has as many nodes as give SCAN_WORK values of the models' functions, within limits. */
enum { LEAST_NODES = 64, MOST_NODES = 1024, SCAN_WORK = 1 << 15 };
enum { MAX_SECANT_STEPS = 50 };

#define LEAST_SCANNED 0.01 /* the probability of a model that takes part in the scan */
#define AT_END 1e-6        /* of the median's rise: a miss so small at an end is a solution */

/* As shares of the range, for a solution and for its interval. The error left is far smaller. */
#define LAST_STEP 1e-7
#define LAST_STEP_OF_END 1e-5

typedef enum { LOWER, MEDIAN, UPPER, N_CURVES } Curve;

/* A point of the scan. Until it is settled it has only the median, for which the mean stands in. */
typedef struct {
    double curves[N_CURVES]; /* on the modelled scale */
    bool is_asked, is_settled;
} Node;

/* A row's target on the modelled scale, or NaN if no median equals it. */
typedef struct {
    double y;
    bool is_least, is_greatest; /* on a bound, which the far end of an interval always reaches */
    double slack;               /* at an end of the range, a median this near counts as equal */
} Goal;

/* Closes in on where a curve meets the goal, between positions a and b of the range. */
typedef struct {
    int row;
    Curve curve;
    double a, b, miss_a, miss_b;
    double next;
    Node found;     /* there */
    double *answer; /* NULL once it is there */
} Search;

struct Solver {
    const FittedSet *set;
    int input, n_nodes;
    marlik_scale axis;
    Predictor *predictor;
    double *work;

    /* The rows of this run. */
    const double *rows, *row_weights;
    Goal goals[NEW_ROWS];
    Node *nodes[NEW_ROWS]; /* [n_nodes] each; a row that repeats the last one's inputs shares its */
    Node *store;           /* [NEW_ROWS][n_nodes] */
    bool has_lone_scan;    /* the first of the store serves every row, and has been made */

    /* A block of points that wait for their predictions, and the nodes that get them. */
    int n_waiting;
    double *x, weights[NEW_ROWS];
    Node *waiting[NEW_ROWS];
    int64_t n_asked;
};

static bool is_scanned(const FittedSet *set, const Fitted *fitted) {
    return fitted->probability >= LEAST_SCANNED || fitted == fitted_set_best(set);
}

/* With one input, all rows can share one scan. */
static int count_nodes(const FittedSet *set) {
    int64_t width = 1;
    for (const Fitted *each = set->models; each < set->models + set->n_models; each++)
        if (is_scanned(set, each)) /* a local model is fitted anew at each node */
            width += posterior_type(each)->is_local ? SCAN_WORK : each->work_width;
    return set->n_inputs == 1 ? MOST_NODES
                              : (int)MAX(LEAST_NODES, MIN(SCAN_WORK / width, MOST_NODES));
}

Solver *solver_new(Pool *pool, const FittedSet *set, int input) {
    Solver self = {set,
                   input,
                   count_nodes(set),
                   fitted_set_axis(set, input),
                   predictor_on_modelled_scale(pool, set),
                   fitted_set_work(pool, set),
                   .x = POOL_NEW(pool, double, (int64_t)set->n_inputs *NEW_ROWS)};
    self.store = POOL_NEW(pool, Node, NEW_ROWS * self.n_nodes);
    const DrawRequest none = {.for_sweeps = true};
    for (Fitted *each = set->models; each < set->models + set->n_models && !pool->exhausted; each++)
        if (is_scanned(set, each))
            pool->exhausted = posterior_type(each)->start_draws(each, &none) != MARLIK_OK;
    return POOL_COPY(pool, self);
}

static double position_of(const Solver *self, int node) {
    return (double)node / (self->n_nodes - 1);
}

static double value_at(const Solver *self, double position) {
    return fitted_set_value_at(self->set, self->input, &self->axis, position);
}

/* ---- The goal ---- */

/* The mean of a two-valued target rises with y, so this bisects. */
static double y_of_chance(const FittedSet *set, double t) {
    enum { HALVINGS = 100, FAR = 1000 };
    const OwnUnits *units = &set->units;
    double (*g)(double) = transform_types[units->transform].forward;
    const double reach = FAR * (g(units->bounds.high) - g(units->bounds.low));
    double low = g(units->bounds.low) - reach, high = g(units->bounds.high) + reach;
    if (!(own_value(units, &set->calibration, low) < t &&
          t < own_value(units, &set->calibration, high)))
        return NAN;
    for (int step = 0; step < HALVINGS; step++) {
        const double middle = (low + high) / 2;
        *(own_value(units, &set->calibration, middle) < t ? &low : &high) = middle;
    }
    return low;
}

static Goal goal_of(const FittedSet *set, double t) {
    const OwnUnits *units = &set->units;
    const Bounds ends = bounds_ends(units->bounds);
    if (units->is_two_valued)
        return (Goal){.y = y_of_chance(set, t)};
    if (t < ends.low || t > ends.high || !transform_takes(units->transform, t))
        return (Goal){.y = NAN};
    return (Goal){transform_types[units->transform].forward(t),
                  t == ends.low || (units->transform == TRANSFORM_SQRT && t == 0), t == ends.high,
                  0};
}

/* ---- Predictions ---- */

static void place_point(Solver *self, int slot, int row, double position) {
    for (int64_t d = 0; d < self->set->n_inputs; d++)
        self->x[d * NEW_ROWS + slot] =
            d == self->input ? value_at(self, position) : self->rows[d * NEW_ROWS + row];
}

static void answer_waiting(Solver *self) {
    Prediction found[NEW_ROWS];
    if (self->n_waiting > 0)
        predictor_run(self->predictor, self->x, NULL, self->weights, self->n_waiting, found, NULL);
    const bool of_mean = self->set->units.is_two_valued;
    for (int i = 0; i < self->n_waiting; i++) {
        const Prediction *each = &found[i];
        const double reach = NORMAL_95 * each->sd_model;
        *self->waiting[i] =
            of_mean ? (Node){{each->mean - reach, each->mean, each->mean + reach}, true, true}
                    : (Node){{each->lower, each->median, each->upper}, true, true};
    }
    self->n_waiting = 0;
}

/* The node is settled by answer_waiting. */
static void ask(Solver *self, int row, double position, Node *node) {
    if (self->n_waiting == NEW_ROWS)
        answer_waiting(self);
    const int slot = self->n_waiting++;
    place_point(self, slot, row, position);
    self->weights[slot] = self->row_weights ? self->row_weights[row] : 0;
    self->waiting[slot] = node;
    node->is_asked = true;
    self->n_asked++;
}

static void settle(Solver *self, int row, int index) {
    Node *node = &self->nodes[row][index];
    if (!node->is_asked)
        ask(self, row, position_of(self, index), node);
}

/* ---- The scan ---- */

static void scan_part(Solver *self, int row, Span part) {
    const FittedSet *set = self->set;
    double means[NEW_ROWS], sums[NEW_ROWS] = {0}, totals[NEW_ROWS] = {0};
    const InputBlock block = {self->x, (int)part.count, self->work};
    for (int i = 0; i < block.n; i++)
        place_point(self, i, row, position_of(self, (int)part.first + i));
    for (Fitted *each = set->models; each < set->models + set->n_models; each++) {
        if (!is_scanned(set, each))
            continue;
        posterior_type(each)->sweep(each, block, false, means);
        for (int i = 0; i < block.n; i++)
            if (isfinite(means[i])) {
                sums[i] += each->probability * means[i];
                totals[i] += each->probability;
            }
    }
    for (int i = 0; i < block.n; i++)
        self->nodes[row][part.first + i] = (Node){.curves = {NAN, sums[i] / totals[i], NAN}};
}

/* Whether the scan turns at this inner node, or the models end beside it. */
static bool is_turn(const Node *node) {
    const double a = node[-1].curves[MEDIAN], b = node->curves[MEDIAN], c = node[1].curves[MEDIAN];
    return !isnan(b) && !((b - a) * (c - b) >= 0);
}

static bool repeats_inputs(const Solver *self, int row) {
    for (int64_t d = 0; d < self->set->n_inputs; d++)
        TRY(d == self->input ||
            self->rows[d * NEW_ROWS + row] == self->rows[d * NEW_ROWS + row - 1]);
    return !self->row_weights || self->row_weights[row] == self->row_weights[row - 1];
}

/* Asks for the ends and the turns, between which the median is taken to rise or fall steadily. */
static void outline(Solver *self, int row) {
    bool is_wanted[MOST_NODES] = {0};
    for (int i = 0; i < self->n_nodes; i++)
        is_wanted[i] = i == 0 || i == self->n_nodes - 1 || is_turn(&self->nodes[row][i]);
    for (int i = 0; i < self->n_nodes; i++)
        if (is_wanted[i])
            settle(self, row, i);
}

static void scan_rows(Solver *self, int n_rows) {
    const bool is_lone = self->set->n_inputs == 1 && !self->row_weights;
    bool is_new[NEW_ROWS];
    for (int row = 0; row < n_rows; row++) {
        is_new[row] = row == 0 ? !(is_lone && self->has_lone_scan) : !repeats_inputs(self, row);
        self->nodes[row] =
            row == 0 || is_new[row] ? self->store + row * self->n_nodes : self->nodes[row - 1];
        if (is_new[row])
            FOR_PARTS (part, ((Span){0, self->n_nodes}), NEW_ROWS)
                scan_part(self, row, part);
    }
    for (int row = 0; row < n_rows; row++)
        if (is_new[row])
            outline(self, row);
    answer_waiting(self);
    self->has_lone_scan = is_lone && n_rows > 0;
}

static void measure_outline(Solver *self, int row, RowSolutions *found) {
    const FittedSet *set = self->set;
    double least = NAN, greatest = NAN;
    for (const Node *node = self->nodes[row]; node < self->nodes[row] + self->n_nodes; node++)
        if (node->is_settled) {
            least = fmin(least, node->curves[MEDIAN]);
            greatest = fmax(greatest, node->curves[MEDIAN]);
        }
    *found = (RowSolutions){.least = own_value(&set->units, &set->calibration, least),
                            .greatest = own_value(&set->units, &set->calibration, greatest)};
    self->goals[row].slack = AT_END * (greatest - least);
}

/* A curve less the goal. Rounding must not lose a solution that lies on an end of the range. */
static double miss_at(const Solver *self, int row, int node, Curve curve) {
    const double miss = self->nodes[row][node].curves[curve] - self->goals[row].y;
    const bool is_end = node == 0 || node == self->n_nodes - 1;
    return is_end && curve == MEDIAN && fabs(miss) <= self->goals[row].slack ? 0 : miss;
}

/* The first node from `from` on such that the median meets the goal between it and the next; or -1.
 * A node that is a solution itself counts once, and so does a run of them. */
static int next_crossing(const Solver *self, int row, int from) {
    double a = miss_at(self, row, from, MEDIAN);
    for (int cell = from; cell + 1 < self->n_nodes; cell++) {
        const double b = miss_at(self, row, cell + 1, MEDIAN);
        if ((a < 0 && b >= 0) || (a > 0 && b <= 0) || (cell == 0 && a == 0))
            return cell;
        a = b;
    }
    return -1;
}

// NOLINTBEGIN(bugprone-macro-parentheses): `cell` is a name
#define FOR_CROSSINGS(cell, self, row)                                                             \
    for (int cell = next_crossing(self, row, 0); cell >= 0;                                        \
         cell = next_crossing(self, row, cell + 1))
// NOLINTEND(bugprone-macro-parentheses)

/* The end of an interval that has passed the goal, or MEDIAN if neither has. */
static Curve curve_past(Goal goal, double lower, double upper) {
    return !(lower <= goal.y) && !goal.is_greatest ? LOWER
           : !(upper >= goal.y) && !goal.is_least  ? UPPER
                                                   : MEDIAN;
}

/* From a settled node, the first in this direction whose interval does not hold the goal; or -1. A
 * node that is not settled is given the interval of the last that was, about its own median. */
static int first_outside(const Solver *self, int row, int from, int direction) {
    const Node *nodes = self->nodes[row], *known = &nodes[from];
    for (int i = from; i >= 0 && i < self->n_nodes; i += direction) {
        known = nodes[i].is_settled ? &nodes[i] : known;
        const double shift = nodes[i].curves[MEDIAN] - known->curves[MEDIAN];
        if (curve_past(self->goals[row], known->curves[LOWER] + shift,
                       known->curves[UPPER] + shift) != MEDIAN)
            return i;
    }
    return -1;
}

/* Asks for the nodes on both sides of a row's solutions, or of their intervals' ends. */
static void settle_solutions(Solver *self, int row) {
    FOR_CROSSINGS (cell, self, row) {
        settle(self, row, cell);
        settle(self, row, cell + 1);
    }
}

static void settle_intervals(Solver *self, int row) {
    FOR_CROSSINGS (cell, self, row)
        for (int side = 0; side < 2; side++) {
            const int direction = side == 0 ? -1 : 1;
            const int outside = first_outside(self, row, cell + side, direction);
            if (outside >= 0) {
                settle(self, row, outside);
                settle(self, row, outside - direction);
            }
        }
}

/* One round of either. True if it asked for anything, since the answers may move what it sought. */
static bool settle_all(Solver *self, int n_rows, void (*settle_row)(Solver *, int)) {
    self->n_asked = 0;
    for (int row = 0; row < n_rows; row++)
        settle_row(self, row);
    answer_waiting(self);
    return self->n_asked > 0;
}

/* ---- Between two nodes ---- */

static double secant(const Search *search) {
    return search->b - search->miss_b * (search->b - search->a) / (search->miss_b - search->miss_a);
}

/* Where the models end between the two nodes, the answer is the node that has a prediction. */
static Search search_between(const Solver *self, int row, Curve curve, int a, int b,
                             double *answer) {
    Search search = {row,
                     curve,
                     position_of(self, a),
                     position_of(self, b),
                     miss_at(self, row, a, curve),
                     miss_at(self, row, b, curve),
                     .answer = answer};
    search.next = secant(&search);
    if (!(search.miss_a < 0 && search.miss_b > 0) && !(search.miss_a > 0 && search.miss_b < 0)) {
        *answer = value_at(self, fabs(search.miss_b) < fabs(search.miss_a) ? search.b : search.a);
        search.answer = NULL;
    }
    return search;
}

/* One step of Anderson and Bjorck's (1973) secant method, which keeps the root between a and b. */
static void advance(const Solver *self, Search *search, bool is_last) {
    const double miss = search->found.curves[search->curve] - self->goals[search->row].y;
    if ((miss < 0) != (search->miss_b < 0)) {
        search->a = search->b;
        search->miss_a = search->miss_b;
    } else {
        const double fall = 1 - miss / search->miss_b;
        search->miss_a *= fall > 0 ? fall : 0.5;
    }
    search->b = search->next;
    search->miss_b = miss;
    search->next = isfinite(miss) ? secant(search) : search->b;
    if (is_last || fabs(search->next - search->b) <=
                       (search->curve == MEDIAN ? LAST_STEP : LAST_STEP_OF_END)) {
        *search->answer = value_at(self, search->next);
        search->answer = NULL;
    }
}

static void run_searches(Solver *self, Search *searches, const Search *end) {
    for (int step = 1; step <= MAX_SECANT_STEPS; step++) {
        for (Search *each = searches; each < end; each++)
            if (each->answer)
                ask(self, each->row, each->next, &each->found);
        answer_waiting(self);
        for (Search *each = searches; each < end; each++)
            if (each->answer)
                advance(self, each, step == MAX_SECANT_STEPS);
    }
}

/* Appends up to N_CURVES searches, and returns the new end. */
static Search *start_searches(const Solver *self, int row, int cell, Solution *solution,
                              Search *end) {
    *end++ = search_between(self, row, MEDIAN, cell, cell + 1, &solution->value);
    for (int side = 0; side < 2; side++) {
        const int direction = side == 0 ? -1 : 1;
        const int outside = first_outside(self, row, cell + side, direction);
        double *answer = side == 0 ? &solution->lower : &solution->upper;
        if (outside < 0) {
            *answer = value_at(self, side);
            solution->is_cut = true;
            continue;
        }
        const double *curves = self->nodes[row][outside].curves;
        const Curve curve = curve_past(self->goals[row], curves[LOWER], curves[UPPER]);
        *end++ = search_between(self, row, curve, outside - direction, outside, answer);
    }
    return end;
}

static marlik_status find_solutions(Solver *self, Pool *pool, int n_rows, RowSolutions *found) {
    int64_t total = 0;
    for (int row = 0; row < n_rows; row++)
        FOR_CROSSINGS (cell, self, row)
            total++;
    Solution *solutions = POOL_NEW(pool, Solution, total), *next = solutions;
    Search *searches = POOL_NEW(pool, Search, N_CURVES * total), *end = searches;
    PASS(pool_status(pool));
    for (int row = 0; row < n_rows; row++) {
        found[row].items = next;
        FOR_CROSSINGS (cell, self, row)
            end = start_searches(self, row, cell, next++, end);
        found[row].count = (int)(next - found[row].items);
    }
    run_searches(self, searches, end);
    for (Solution *each = solutions; each < next; each++) { /* an exact fit leaves only rounding */
        each->lower = fmin(each->lower, each->value);
        each->upper = fmax(each->upper, each->value);
    }
    return MARLIK_OK;
}

marlik_status solver_run(Solver *self, Pool *pool, const double *x, const double *t,
                         const double *weights, int n_rows, RowSolutions *found) {
    self->rows = x;
    self->row_weights = weights;
    scan_rows(self, n_rows);
    for (int row = 0; row < n_rows; row++) {
        self->goals[row] = goal_of(self->set, t[row]);
        measure_outline(self, row, &found[row]);
    }
    for (bool is_moving = true; is_moving;)
        is_moving = settle_all(self, n_rows, settle_solutions) ||
                    settle_all(self, n_rows, settle_intervals);
    return find_solutions(self, pool, n_rows, found);
}
