/* A cell is a run of leaves, and is split at its middle one, whose number names the split. */
#include "model/neighbours/tree.h"

#include <float.h>
#include <string.h>

enum {
    CACHE_BYTES = 32 << 20,  /* of leaves' coordinates; when that is full, they are all forgotten */
    SPREAD_SAMPLE = 32,      /* rows that choose the input on which a cell is split */
    LEAVES_PER_NEIGHBOUR = 2 /* that a search may scan */
};

#define FARTHEST 1e15 /* keeps a squared distance finite in single precision */

/* A number to order by, above a row's key. No two are equal. */
typedef uint64_t Entry;

typedef struct {
    int input; /* plus 1, or 0 until it is made */
    /* In that input, the first half lies from `low` to `below`, and the second from `above` to
     * `high`. */
    float low, below, above, high;
} Split;

typedef struct {
    int first, end; /* its leaves */
    float bound;    /* the least squared distance from the point */
} Cell;

struct RowTree {
    RowView rows;
    int n_rows, n_leaves;
    double *stretch;
    float *caps, *point; /* [n_inputs] */
    Entry *entries;      /* [n_rows] */
    Split *splits;       /* [n_leaves] */
    int *slots;          /* [n_leaves] in the cache, plus 1; or 0 */
    float *cache;
    int n_slots, n_used;
    Cell *queue; /* a heap */
    int n_queued;
    Entry *found;
};

RowTree *tree_new(Pool *pool, int max_rows, int n_inputs, int max_count) {
    const int64_t n_leaves = divide_up(max_rows, LEAF_ROWS), leaf = (int64_t)LEAF_ROWS * n_inputs;
    const int64_t n_slots = MIN(n_leaves, divide_up(CACHE_BYTES, leaf * (int64_t)sizeof(float)));
    const RowTree parts = {.stretch = POOL_NEW(pool, double, n_inputs),
                           .caps = POOL_NEW(pool, float, n_inputs),
                           .point = POOL_NEW(pool, float, n_inputs),
                           .entries = POOL_NEW(pool, Entry, max_rows + 1),
                           .splits = POOL_NEW(pool, Split, n_leaves),
                           .slots = POOL_NEW(pool, int, n_leaves),
                           .cache = POOL_NEW(pool, float, n_slots *leaf),
                           .n_slots = (int)n_slots,
                           .queue = POOL_NEW(pool, Cell, n_leaves + 1),
                           .found = POOL_NEW(pool, Entry, 2 * max_count + LEAF_ROWS)};
    return POOL_COPY(pool, parts);
}

static void forget_leaves(RowTree *self) {
    memset(self->slots, 0, sizeof(int) * self->n_leaves);
    self->n_used = 0;
}

int tree_plant(RowTree *self, const RowView *rows, InputKinds kinds, const double *stretch,
               uint64_t end) {
    self->rows = *rows;
    for (int d = 0; d < rows->n_inputs; d++) {
        self->stretch[d] = stretch[d];
        self->caps[d] = input_is_category(kinds, d) ? (float)square(stretch[d]) : INFINITY;
    }
    int n = 0;
    for (int row = 0; row < rows->n_rows; row++) {
        self->entries[n] = key_of_row(row);
        n += self->entries[n] < end && (!rows->counts || rows->counts[row] > 0);
    }
    self->n_rows = n;
    self->n_leaves = (int)divide_up(n, LEAF_ROWS);
    memset(self->splits, 0, sizeof(Split) * self->n_leaves);
    forget_leaves(self);
    return n;
}

/* ---- Entries ---- */

/* With its sign bit flipped, or all its bits if it is negative, a float sorts as an integer. */
static Entry entry_of(float value, uint32_t key) {
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return (Entry)(bits ^ (-(bits >> 31) | 1U << 31)) << 32 | key;
}

static float value_of(Entry entry) {
    const uint32_t flipped = (uint32_t)(entry >> 32);
    const uint32_t bits = flipped ^ (((flipped >> 31) - 1) | 1U << 31);
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void swap(Entry *a, Entry *b) {
    const Entry kept = *a;
    *a = *b;
    *b = kept;
}

static Entry *middle_one(Entry *a, Entry *b, Entry *c) {
    return (*a < *b) == (*b < *c) ? b : (*b < *a) == (*a < *c) ? a : c;
}

/* Quickselect: puts the entry of this rank in its place, with the smaller ones before it. */
static void select_rank(Entry *entries, int count, int rank) {
    for (int round = 1; count > 1; round++) {
        const int64_t third = count / 3, start = (key_of_row(round) * (uint64_t)third) >> 32;
        Entry *first = entries + start, *last = entries + count - 1;
        swap(middle_one(first, first + third, first + 2 * third), last);
        const Entry pivot = *last;
        int n_smaller = 0;
        for (Entry *each = entries; each < last; each++) {
            const bool is_smaller = *each < pivot;
            swap(each, entries + n_smaller);
            n_smaller += is_smaller;
        }
        swap(last, entries + n_smaller);
        if (rank == n_smaller)
            return;
        const int skipped = rank > n_smaller ? n_smaller + 1 : 0;
        count = skipped ? count - skipped : n_smaller;
        entries += skipped;
        rank -= skipped;
    }
}

/* ---- Growing ---- */

static float coordinate(const RowTree *self, int input, double u) {
    const double stretched = u * self->stretch[input];
    return (float)MAX(-FARTHEST, MIN(stretched, FARTHEST));
}

static void list_rows(const Entry *entries, int64_t step, int count, int *rows) {
    for (int64_t i = 0; i < count; i++)
        rows[i] = row_of_key((uint32_t)entries[i * step]);
}

/* Of up to LEAF_ROWS rows. */
static void read_coordinates(const RowTree *self, int input, const int *rows, int count,
                             float *values) {
    double u[LEAF_ROWS];
    row_view_gather(&self->rows, input, rows, count, u);
    for (int i = 0; i < count; i++)
        values[i] = coordinate(self, input, u[i]);
}

static float capped_square(const RowTree *self, int input, float difference) {
    return MIN(difference * difference, self->caps[input]);
}

static int widest_input(const RowTree *self, const Entry *entries, int count) {
    int rows[SPREAD_SAMPLE], widest = 0;
    float values[SPREAD_SAMPLE], most = 0;
    list_rows(entries, count / SPREAD_SAMPLE, SPREAD_SAMPLE, rows);
    for (int d = 0; d < self->rows.n_inputs; d++) {
        read_coordinates(self, d, rows, SPREAD_SAMPLE, values);
        float spread = 0;
        for (int i = 0; i < SPREAD_SAMPLE / 2; i++)
            spread += capped_square(self, d, values[i] - values[i + SPREAD_SAMPLE / 2]);
        widest = spread > most ? d : widest;
        most = MAX(spread, most);
    }
    return widest;
}

static int middle_of(Cell cell) {
    return (cell.first + cell.end) / 2;
}

static Cell half_of(Cell cell, bool second) {
    *(second ? &cell.first : &cell.end) = middle_of(cell);
    return cell;
}

static Cell whole_tree(const RowTree *self) {
    return (Cell){0, self->n_leaves, 0};
}

/* From the splits above it. */
static void find_limits(const RowTree *self, Cell cell, Split *split) {
    split->low = -FLT_MAX;
    split->high = FLT_MAX;
    for (Cell outer = whole_tree(self); middle_of(outer) != middle_of(cell);) {
        const Split *earlier = &self->splits[middle_of(outer)];
        const bool second = cell.first >= middle_of(outer);
        if (earlier->input == split->input)
            *(second ? &split->low : &split->high) = second ? earlier->above : earlier->below;
        outer = half_of(outer, second);
    }
}

static void make_split(RowTree *self, Cell cell, Split *split) {
    Entry *entries = self->entries + (int64_t)cell.first * LEAF_ROWS;
    const int count = MIN(cell.end * LEAF_ROWS, self->n_rows) - cell.first * LEAF_ROWS;
    const int n_first = (middle_of(cell) - cell.first) * LEAF_ROWS;
    const int input = widest_input(self, entries, count);
    FOR_PARTS (part, ((Span){0, count}), LEAF_ROWS) {
        int rows[LEAF_ROWS];
        float values[LEAF_ROWS];
        Entry *own = entries + part.first;
        list_rows(own, 1, (int)part.count, rows);
        read_coordinates(self, input, rows, (int)part.count, values);
        for (int i = 0; i < part.count; i++)
            own[i] = entry_of(values[i], (uint32_t)own[i]);
    }
    select_rank(entries, count, n_first);
    Entry greatest = 0;
    for (int i = 0; i < n_first; i++)
        greatest = MAX(greatest, entries[i]);
    *split = (Split){input + 1, .below = value_of(greatest), .above = value_of(entries[n_first])};
    find_limits(self, cell, split);
}

static const Split *split_of(RowTree *self, Cell cell) {
    Split *split = &self->splits[middle_of(cell)];
    if (split->input == 0)
        make_split(self, cell, split);
    return split;
}

static const float *leaf_of(RowTree *self, int leaf) {
    const int64_t size = (int64_t)LEAF_ROWS * self->rows.n_inputs;
    if (self->slots[leaf] > 0)
        return self->cache + (self->slots[leaf] - 1) * size;
    if (self->n_used == self->n_slots)
        forget_leaves(self);
    float *values = self->cache + self->n_used * size;
    self->slots[leaf] = ++self->n_used;
    int rows[LEAF_ROWS];
    const int count = MIN(LEAF_ROWS, self->n_rows - leaf * LEAF_ROWS);
    list_rows(self->entries + (int64_t)leaf * LEAF_ROWS, 1, count, rows);
    for (int64_t d = 0; d < self->rows.n_inputs; d++)
        read_coordinates(self, (int)d, rows, count, values + d * LEAF_ROWS);
    return values;
}

int tree_row(RowTree *self, int position) {
    const int leaf = position / LEAF_ROWS;
    for (Cell cell = whole_tree(self); self->slots[leaf] == 0 && cell.end - cell.first > 1;
         cell = half_of(cell, leaf >= middle_of(cell)))
        (void)split_of(self, cell);
    return row_of_key((uint32_t)self->entries[position]);
}

/* ---- Searching ---- */

static void enqueue(RowTree *self, Cell cell) {
    int at = self->n_queued++;
    for (; at > 0 && self->queue[(at - 1) / 2].bound > cell.bound; at = (at - 1) / 2)
        self->queue[at] = self->queue[(at - 1) / 2];
    self->queue[at] = cell;
}

static Cell dequeue(RowTree *self) {
    Cell *queue = self->queue;
    const Cell nearest = queue[0], last = queue[--self->n_queued];
    int at = 0;
    for (int child = 1; child < self->n_queued; at = child, child = 2 * child + 1) {
        child += queue[child + 1].bound < queue[child].bound;
        if (last.bound <= queue[child].bound)
            break;
        queue[at] = queue[child];
    }
    queue[at] = last;
    return nearest;
}

/* What an input adds to the squared distance from the point to a cell with these limits. */
static float gap_to(const RowTree *self, int input, float low, float high) {
    const float u = self->point[input], outside = MAX(low - u, u - high);
    return capped_square(self, input, MAX(outside, 0));
}

/* To the nearest leaf of a cell. The halves that it passes are queued, if within the radius. */
static Cell descend(RowTree *self, Cell cell, float radius) {
    while (cell.end - cell.first > 1 && cell.bound < radius) {
        const Split *split = split_of(self, cell);
        const int input = split->input - 1;
        const float rest = cell.bound - gap_to(self, input, split->low, split->high);
        const float first = gap_to(self, input, split->low, split->below);
        const float second = gap_to(self, input, split->above, split->high);
        Cell farther = half_of(cell, second >= first);
        farther.bound = rest + MAX(first, second);
        if (farther.bound < radius)
            enqueue(self, farther);
        cell = half_of(cell, second < first);
        cell.bound = rest + MIN(first, second);
    }
    return cell;
}

/* Appends the leaf's eligible rows within the radius to the n that are found. Returns the new n. */
static int scan(RowTree *self, int leaf, Eligible eligible, float radius, int n) {
    float distances[LEAF_ROWS];
    const Entry *entries = self->entries + (int64_t)leaf * LEAF_ROWS;
    const int n_absent = MAX((leaf + 1) * LEAF_ROWS - self->n_rows, 0);
    uint64_t near = LANES_PICK(leaf_distances)(leaf_of(self, leaf), self->point, self->caps,
                                               self->rows.n_inputs, radius, distances);
    for (near &= UINT64_MAX >> n_absent; near; near &= near - 1) {
        const int i = __builtin_ctzll(near);
        const uint32_t key = (uint32_t)entries[i];
        const int row = row_of_key(key);
        self->found[n] = entry_of(distances[i], key);
        n += (key < eligible.before) & (row < eligible.end) & (row != eligible.except);
    }
    return n;
}

int tree_find(RowTree *self, const Points *point, Eligible eligible, int count, int *rows) {
    for (int d = 0; d < self->rows.n_inputs; d++) {
        if (!isfinite(*points_column(point, d)))
            return 0;
        self->point[d] = coordinate(self, d, *points_column(point, d));
    }
    float radius = INFINITY;
    int n = 0, leaves_left = LEAVES_PER_NEIGHBOUR * MAX(count, SPREAD_SAMPLE);
    self->n_queued = 0;
    if (self->n_rows > 0)
        enqueue(self, whole_tree(self));
    while (self->n_queued > 0 && self->queue[0].bound < radius && (leaves_left > 0 || n < count)) {
        const Cell leaf = descend(self, dequeue(self), radius);
        if (!(leaf.bound < radius))
            continue;
        n = scan(self, leaf.first, eligible, radius, n);
        leaves_left--;
        /* The radius is brought up to date only once that repays the selection. */
        if (n >= (isinf(radius) ? count : count + (count + 1) / 2)) {
            select_rank(self->found, n, count - 1);
            n = count;
            radius = value_of(self->found[n - 1]);
        }
    }
    if (n > count)
        select_rank(self->found, n, count - 1);
    list_rows(self->found, 1, MIN(n, count), rows);
    return MIN(n, count);
}

double tree_find_seconds(int n_inputs, int count) {
    const double leaves = fmin(pow(1.6, n_inputs) * (1 + (double)count / LEAF_ROWS),
                               LEAVES_PER_NEIGHBOUR * MAX(count, SPREAD_SAMPLE));
    return 50e-9 * count + leaves * (100e-9 + 4e-9 * n_inputs);
}

double tree_plant_seconds(double n_rows) {
    return 30e-9 * n_rows;
}
