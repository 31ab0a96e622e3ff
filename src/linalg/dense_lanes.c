/* Goto and van de Geijn's scheme ("Anatomy of high-performance matrix multiplication", 2008). A
 * block of A is copied to strips that stay in the second cache, B' is copied a strip at a time, and
 * a tile of their product is summed in registers. */
#include "linalg/dense.h"

#include "base/numbers.h"
#include "vector/lanes.h"

enum {
    TILE_VECTORS = 3,
    TILE_COLS = LANES == 2 ? 6 : LANES,
    STRIP = TILE_VECTORS * LANES,
    BLOCK_STRIPS = 11,
    DEPTH = 192, /* whole strips */
};

typedef Lanes TileColumn[TILE_VECTORS];

// NOLINTBEGIN(bugprone-macro-parentheses): `j` and `v` are names
#define FOR_TILE(j, v)                                                                             \
    _Pragma("GCC unroll 8") for (int j = 0; j < TILE_COLS; j++)                                    \
        _Pragma("GCC unroll 3") for (int v = 0; v < TILE_VECTORS; v++)
// NOLINTEND(bugprone-macro-parentheses)

typedef struct {
    int from, to;
} Stretch;

/* Of the strip that starts at row `first`, the rows that column j has. */
LANES_INLINE Stretch rows_held(const Dense *a, int first, int j) {
    const int end = j >= a->cols ? 0 : a->shape == DENSE_UPPER ? MIN(j + 1, a->rows) : a->rows;
    return (Stretch){a->shape == DENSE_LOWER ? MAX(j - first, 0) : 0, MIN(end - first, STRIP)};
}

/* The columns in which any of these rows has an entry. */
LANES_INLINE Stretch columns_held(const Dense *a, int first, int count) {
    return (Stretch){a->shape == DENSE_UPPER ? first : 0,
                     a->shape == DENSE_LOWER ? MIN(first + count, a->cols) : a->cols};
}

LANES_INLINE Stretch overlap(Stretch a, Stretch b) {
    return (Stretch){MAX(a.from, b.from), MIN(a.to, b.to)};
}

LANES_INLINE bool holds_whole_strip(const Dense *a, int first, int j) {
    const Stretch rows = rows_held(a, first, j);
    return rows.to - rows.from == STRIP;
}

/* Copies a strip of a matrix whose columns are contiguous. */
LANES_INLINE void load_columns(const Dense *a, int first, Stretch columns, TileColumn *to) {
    for (int j = columns.from; j < columns.to; j++, to++) {
        const Stretch rows = rows_held(a, first, j);
        const int64_t at = first + j * a->across;
        if (rows.to - rows.from == STRIP) {
            memcpy(to, a->values + at, sizeof *to);
            continue;
        }
        memset(to, 0, sizeof *to);
        for (int i = rows.from; i < rows.to; i++)
            ((double *)to)[i] = a->values[at + i];
    }
}

/* The same if its rows are contiguous. Two rows at a time halve the stores. */
LANES_INLINE void load_rows(const Dense *a, int first, Stretch columns, TileColumn *to) {
    const bool whole =
        holds_whole_strip(a, first, columns.from) && holds_whole_strip(a, first, columns.to - 1);
    if (!whole)
        memset(to, 0, sizeof *to * (size_t)(columns.to - columns.from));
    for (int i = 0; i < MIN(STRIP, a->rows - first); i += 1 + whole) {
        const Stretch held = overlap(columns_held(a, first + i, 1), columns);
        const double *row = a->values + (first + i) * a->down;
        for (int j = held.from; j < held.to; j++) {
            double *entry = (double *)to[j - columns.from] + i;
            if (whole)
                memcpy(entry, (double[]){row[j], row[a->down + j]}, 2 * sizeof *entry);
            else
                *entry = row[j];
        }
    }
}

static void load_strip(const Dense *shared, int first, Stretch panel, TileColumn *strip) {
    const Dense a = *shared;
    Stretch columns = overlap(columns_held(&a, first, STRIP), panel);
    columns.to = (int)round_up(columns.to, TILE_COLS);
    if (columns.from >= columns.to)
        return;
    if (a.down == 1)
        load_columns(&a, first, columns, strip + columns.from - panel.from);
    else
        load_rows(&a, first, columns, strip + columns.from - panel.from);
}

static void store_edge(const Dense *shared, int first, int first_column, bool adds,
                       TileColumn *tile) {
    const Dense c = *shared;
    for (int j = 0; j < TILE_COLS; j++) {
        const Stretch rows = rows_held(&c, first, first_column + j);
        const int64_t at = first * c.down + (first_column + j) * c.across;
        for (int i = rows.from; i < rows.to; i++) {
            double *entry = c.values + at + i * c.down;
            *entry = (adds ? *entry : 0) + ((double *)tile[j])[i];
        }
    }
}

LANES_INLINE void store_tile(const Dense *c, int first, int first_column, bool adds,
                             TileColumn *tile) {
    if (c->down != 1 || !holds_whole_strip(c, first, first_column) ||
        !holds_whole_strip(c, first, first_column + TILE_COLS - 1)) {
        TileColumn spilled[TILE_COLS];
        FOR_TILE (j, v)
            spilled[j][v] = tile[j][v];
        store_edge(c, first, first_column, adds, spilled);
        return;
    }
    double *corner = c->values + first + first_column * c->across;
    const int64_t ld = c->across;
    FOR_TILE (j, v) {
        double *at = corner + j * ld + v * LANES;
        lanes_store(at, adds ? lanes_load(at) + tile[j][v] : tile[j][v]);
    }
}

/* `b` points at the tile's first row in the strip of B'. */
LANES_INLINE void sum_tile(TileColumn *a, const double *b, int64_t from, int64_t to,
                           TileColumn *sum) {
    FOR_TILE (j, v)
        sum[j][v] = lanes_of(0);
    for (int64_t k = from; k < to; k++)
        FOR_TILE (j, v)
            sum[j][v] += a[k][v] * b[k * STRIP + j];
}

/* Some rows of C = scale A B, over a panel of A's columns. */
typedef struct {
    Dense c, a, bt;
    bool adds;
    double scale;
    Stretch rows, panel;
    int64_t depth;                /* columns that a strip has room for */
    TileColumn *block, *bt_strip; /* strips of A, and one of B' */
} Product;

LANES_INLINE Stretch columns_summed(const Product *self, int i, int j) {
    return overlap(columns_held(&self->a, i, STRIP), columns_held(&self->bt, j, TILE_COLS));
}

static void multiply_tile(Product *self, TileColumn *strip, int i, int j) {
    const Stretch all = columns_summed(self, i, j), here = overlap(all, self->panel);
    const int k = self->panel.from, start = MAX(MIN(all.from, self->a.cols - 1), 0);
    const bool starts = !self->adds && start / DEPTH == k / DEPTH;
    if (here.from >= here.to && !starts)
        return;
    if (self->c.down == 1 && j + TILE_COLS <= self->c.cols && i + STRIP <= self->c.rows)
        FOR_TILE (c, v)
            __builtin_prefetch(self->c.values + (j + c) * self->c.across + i + v * LANES, 1);
    TileColumn sum[TILE_COLS];
    sum_tile(strip, (double *)self->bt_strip + j % STRIP, here.from - k, here.to - k, sum);
    FOR_TILE (c, v)
        sum[c][v] *= self->scale;
    store_tile(&self->c, i, j, !starts, sum);
}

/* For columns of X within the panel: takes off the earlier ones, and substitutes forward. */
static void divide_tile(Product *self, TileColumn *strip, int i, int j) {
    const int k = j - self->panel.from;
    const double *u = (double *)self->bt_strip + j % STRIP;
    TileColumn x[TILE_COLS];
    sum_tile(strip, u, MAX(columns_summed(self, i, j).from - self->panel.from, 0), k, x);
    u += (int64_t)k * STRIP;
    FOR_TILE (c, v) {
        x[c][v] = strip[k + c][v] - x[c][v];
#pragma GCC unroll 8
        for (int earlier = 0; earlier < c; earlier++)
            x[c][v] -= x[earlier][v] * u[earlier * STRIP + c];
        x[c][v] *= 1 / u[c * STRIP + c];
    }
    FOR_TILE (c, v)
        strip[k + c][v] = x[c][v];
    store_tile(&self->c, i, j, false, x);
}

/* Prefetches one of the STRIP equal parts of a strip, a cache line at a time. */
LANES_INLINE void prefetch_part(const Dense *a, int first, Stretch panel, int part) {
    enum { LINE = 8, PART_COLS = DEPTH / STRIP };
    if (part >= STRIP || first + STRIP > a->rows || panel.to - panel.from < DEPTH)
        return;
    const double *corner = a->values + first * a->down + panel.from * a->across;
    if (a->down == 1)
        for (int64_t j = (int64_t)part * PART_COLS; j < (int64_t)(part + 1) * PART_COLS; j++)
            for (int i = 0; i < STRIP; i += LINE)
                __builtin_prefetch(corner + j * a->across + i, 0, 2);
    else
        for (int j = 0; j < DEPTH; j += LINE)
            __builtin_prefetch(corner + part * a->down + j, 0, 2);
}

static void visit_block(Product *self, bool divides) {
    const Stretch rows = self->rows, panel = self->panel;
    for (int i = rows.from; i < rows.to; i += STRIP)
        load_strip(&self->a, i, panel, self->block + (i - rows.from) / STRIP * self->depth);
    const Stretch columns = columns_held(&self->c, rows.from, rows.to - rows.from);
    int n_visited = 0; /* tiles of this strip of B', each of which fetches some of the next */
    for (int j = MAX(columns.from, divides ? panel.from : 0); j < columns.to; j += TILE_COLS) {
        if (j % STRIP == 0) {
            load_strip(&self->bt, j, panel, self->bt_strip);
            n_visited = 0;
        }
        TileColumn *strip = self->block;
        for (int i = rows.from; i < rows.to; i += STRIP, strip += self->depth) {
            const Stretch held = columns_held(&self->c, i, STRIP);
            prefetch_part(&self->bt, j - j % STRIP + STRIP, panel, n_visited++);
            if (held.from <= j && j < held.to)
                (divides && j < panel.to ? divide_tile : multiply_tile)(self, strip, i, j);
        }
    }
}

static void visit(Dense c, bool adds, double scale, Dense a, Dense b, bool divides) {
    const int64_t n_strips = MAX(divide_up(c.rows, STRIP), 1);
    const int height = STRIP * (int)divide_up(n_strips, divide_up(n_strips, BLOCK_STRIPS));
    const int64_t depth = MIN(round_up(a.cols + 1, TILE_COLS), DEPTH);
    TileColumn strips[(1 + height / STRIP) * depth];
    Product self = {c, a, dense_transposed(b), adds, scale, .depth = depth, strips + depth, strips};
    for (int k = 0; k < MAX(a.cols, 1); k += DEPTH)
        for (int i = 0; i < (a.shape == DENSE_UPPER ? MIN(k + DEPTH, c.rows) : c.rows);
             i += height) {
            self.panel = (Stretch){k, MIN(k + DEPTH, a.cols)};
            self.rows = (Stretch){i, MIN(i + height, c.rows)};
            visit_block(&self, divides);
        }
}

void LANES_NAME(dense_product)(Dense c, DenseStore store, double scale, Dense a, Dense b) {
    visit(c, store == DENSE_ADD, scale, a, b, false);
}

/* Each panel of X is solved for, and then taken off the columns after it. */
void LANES_NAME(dense_quotient)(Dense x, Dense u) {
    visit(x, true, -1, x, u, true);
}
