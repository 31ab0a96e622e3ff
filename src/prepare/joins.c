#include "prepare/joins.h"

#include <stdlib.h>

enum {
    REACH = 32,      /* a row is compared with so many before it that have its target */
    FEW_HOLDERS = 10 /* so many rows never make a target common */
};
#define COMMON_SHARE 0.05
#define LEAST_JOINED_SHARE 0.1 /* groups cost every kept model its folds */

typedef struct {
    double target;
    int64_t row;
} SortedRow;

typedef struct {
    int n_inputs;
    int64_t n_rows;
    const int32_t *groups;
    SortedRow *sorted; /* by target, then in file order */
    uint32_t *cells;   /* [row][input] hashes */
    int32_t *parents;  /* [group] a forest of the groups that are united */
    /* Rows that are joined to one of another group; and that would be, by chance, if they had the
     * next lower target. */
    int64_t n_joined, n_by_chance;
} Joiner;

static int by_target_then_row(const void *left, const void *right) {
    const SortedRow *a = left, *b = right;
    return a->target != b->target ? (a->target > b->target) - (a->target < b->target)
                                  : (a->row > b->row) - (a->row < b->row);
}

static bool read_rows(Joiner *self, RowSource *source, RowBlock *block, Error *error) {
    FOR_PARTS (span, ((Span){0, source->n_rows}), block->capacity) {
        TRY(source->read(source, span, block, error));
        for (int64_t i = 0, row = span.first; i < span.count; i++, row++) {
            self->sorted[row] = (SortedRow){block->t[i], row};
            for (int d = 0; d < self->n_inputs; d++)
                self->cells[row * self->n_inputs + d] =
                    (uint32_t)hash_value(1, block->x[d * block->capacity + i]);
        }
    }
    qsort(self->sorted, self->n_rows, sizeof *self->sorted, by_target_then_row);
    return true;
}

static int count_shared(const Joiner *self, int64_t row, int64_t other) {
    const uint32_t *a = self->cells + row * self->n_inputs,
                   *b = self->cells + other * self->n_inputs;
    int count = 0;
    for (int d = 0; d < self->n_inputs; d++)
        count += a[d] == b[d];
    return count;
}

/* Among some sorted rows, the one that shares most inputs with `row`. Returns its group, if they
 * share at least half and that is not the row's own, and otherwise -1. Taking only the closest
 * keeps chance from chaining rows together. */
static int32_t find_partner(const Joiner *self, int64_t row, Span among) {
    int32_t partner = -1;
    int most = (self->n_inputs + 1) / 2;
    for (int64_t at = among.first; at < among.first + among.count; at++) {
        const int64_t other = self->sorted[at].row;
        const int shared = count_shared(self, row, other);
        if (shared >= most) {
            most = shared;
            partner = self->groups[other];
        }
    }
    return partner == self->groups[row] ? -1 : partner;
}

static int32_t root_of(int32_t *parents, int32_t group) {
    while (parents[group] != group)
        group = parents[group] = parents[parents[group]];
    return group;
}

/* `own` has the rows of one target, and `lower` those of the one before. The comparison by chance
 * is with as many rows, from as far through the file, which may be sorted by its inputs. */
static void join_target(Joiner *self, Span own, Span lower) {
    for (int64_t i = 1; i < own.count; i++) {
        const int64_t row = self->sorted[own.first + i].row, count = MIN(i, REACH);
        const int64_t end = lower.first + divide_up(lower.count * i, own.count);
        const Span control = {MAX(0, end - count), MIN(end, count)};
        self->n_by_chance += find_partner(self, row, control) >= 0;
        const int32_t partner = find_partner(self, row, (Span){own.first + i - count, count});
        if (partner < 0)
            continue;
        self->n_joined++;
        const int32_t a = root_of(self->parents, partner),
                      b = root_of(self->parents, self->groups[row]);
        self->parents[MAX(a, b)] = MIN(a, b);
    }
}

static void join_rows(Joiner *self) {
    const double most_holders = fmax(FEW_HOLDERS, COMMON_SHARE * (double)self->n_rows);
    Span lower = {0};
    for (int64_t first = 0, end = 0; first < self->n_rows; first = end) {
        while (end < self->n_rows && self->sorted[end].target == self->sorted[first].target)
            end++;
        const Span own = {first, end - first};
        if ((double)own.count <= most_holders)
            join_target(self, own, lower);
        lower = own;
    }
}

/* Joins must be twice as many as chance gives, and 3 sds of a count beyond it. A table that is too
 * short for that needs a third of its rows joined, and none by chance. */
static bool is_clear(const Joiner *self) {
    const double joined = (double)self->n_joined, chance = (double)self->n_by_chance;
    if (self->n_by_chance == 0 && 3 * self->n_joined >= self->n_rows)
        return true;
    return joined - chance > fmax(chance, 3 * sqrt(joined + chance)) &&
           joined - chance >= LEAST_JOINED_SHARE * (double)self->n_rows;
}

/* Replaces each parent, which is never a later group, with the number of its tree. */
static int32_t number_trees(int32_t *parents, int64_t n_groups) {
    int32_t count = 0;
    for (int32_t group = 0; group < n_groups; group++)
        parents[group] = parents[group] == group ? count++ : parents[parents[group]];
    return count;
}

bool joins_unite(LoadedRows *rows, int64_t fewest, int32_t *groups, int64_t *n_groups,
                 Error *error) {
    RowSource *source = rows->source;
    LOCAL_POOL pool = {0};
    Joiner self = {
        source->n_inputs,
        source->n_rows,
        groups,
        .sorted = POOL_NEW(&pool, SortedRow, source->n_rows),
        .cells = POOL_NEW(&pool, uint32_t, source->n_rows * source->n_inputs),
        .parents = POOL_NEW(&pool, int32_t, *n_groups),
    };
    TRY(succeeded(pool_status(&pool), error) &&
        read_rows(&self, source, &rows->survey.block, error));
    for (int32_t group = 0; group < *n_groups; group++)
        self.parents[group] = group;
    join_rows(&self);
    const int32_t count = number_trees(self.parents, *n_groups);
    if (!is_clear(&self) || count < fewest)
        return true;
    for (int64_t row = 0; row < self.n_rows; row++)
        groups[row] = self.parents[groups[row]];
    *n_groups = count;
    return true;
}
