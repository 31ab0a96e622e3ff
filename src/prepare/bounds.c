#include "prepare/bounds.h"

#include <xxhash.h>

enum {
    MIN_PILE = 5,        /* rows with different inputs */
    NEIGHBOURS = 8,      /* values beside an end, which show how often values are tied */
    MIN_TWO_VALUED = 20, /* rows; fewer may have two values by rounding, unless those are 0 and 1 */
    PILE_OVER_NEXT = 3,
};
#define MIN_PILE_SHARE 0.05
#define PILE_BY_CHANCE 1e-3

typedef struct {
    double depth; /* the value, or at the upper end its negative */
    int64_t count;
} Tie;

/* One end of the target's range. */
typedef struct {
    double value;
    int64_t count;
    uint64_t inputs[MIN_PILE]; /* hashes of the first different ones among its rows */
    int n_inputs;
    Tie neighbours[NEIGHBOURS + 1]; /* from the end inwards; the last is spare */
    int n_neighbours;
} End;

typedef struct {
    End ends[2];
    int64_t n_rows;
    bool are_whole;
} Tally;

static void note_inputs(End *end, const RowBlock *block, int n_inputs, int64_t i) {
    uint64_t hash = 0;
    for (int64_t d = 0; d < n_inputs; d++)
        hash = XXH3_64bits_withSeed(&block->x[d * block->capacity + i], sizeof(double), hash);
    for (int k = 0; k < end->n_inputs; k++)
        if (end->inputs[k] == hash)
            return;
    end->inputs[end->n_inputs++] = hash;
}

static void note_neighbour(End *end, double depth) {
    int at = end->n_neighbours;
    while (at > 0 && end->neighbours[at - 1].depth >= depth)
        at--;
    if (at < end->n_neighbours && end->neighbours[at].depth == depth) {
        end->neighbours[at].count++;
        return;
    }
    for (int k = end->n_neighbours; k > at; k--)
        end->neighbours[k] = end->neighbours[k - 1];
    end->neighbours[at] = (Tie){depth, 1};
    end->n_neighbours = MIN(end->n_neighbours + 1, NEIGHBOURS);
}

static void tally_row(Tally *tally, const RowBlock *block, int n_inputs, int64_t i) {
    const double t = block->t[i];
    End *ends = tally->ends;
    tally->are_whole &= t == floor(t);
    if (t != ends[0].value && t != ends[1].value) {
        note_neighbour(&ends[0], t);
        note_neighbour(&ends[1], -t);
        return;
    }
    End *end = &ends[t == ends[1].value];
    end->count++;
    if (end->n_inputs < MIN_PILE)
        note_inputs(end, block, n_inputs, i);
}

static bool tally_rows(LoadedRows *rows, Bounds range, Tally *tally, Error *error) {
    RowSource *source = rows->source;
    RowBlock *block = &rows->survey.block;
    *tally = (Tally){{{.value = range.low}, {.value = range.high}}, source->n_rows, true};
    FOR_PARTS (span, ((Span){0, source->n_rows}), block->capacity) {
        TRY(source->read(source, span, block, error));
        for (int64_t i = 0; i < span.count; i++)
            tally_row(tally, block, source->n_inputs, i);
    }
    return true;
}

/* Whether so many rows would hardly share a value by rounding. The rows beyond the first on a value
 * are taken as Poisson, at the rate of its neighbours, and Chernoff's bound gives the tail. */
static bool is_past_chance(const End *end) {
    double ties = 2.0 / end->n_neighbours; /* a few neighbours say little, so they start with two */
    for (int k = 0; k < end->n_neighbours; k++)
        ties += (double)(end->neighbours[k].count - 1) / end->n_neighbours;
    const double rate = fmax(ties, (double)end->neighbours[0].count - 1);
    const double found = (double)end->count - 1;
    return found > rate && found - rate - found * log(found / rate) < log(PILE_BY_CHANCE);
}

static bool is_pile(const End *end, int64_t n_rows) {
    return end->n_inputs == MIN_PILE && end->n_neighbours > 0 &&
           (double)end->count >= MIN_PILE_SHARE * (double)n_rows &&
           end->count >= PILE_OVER_NEXT * end->neighbours[0].count && is_past_chance(end);
}

static bool has_two_values(const Tally *tally) {
    return tally->ends[0].n_neighbours == 0;
}

static Bounds find_bounds(const Tally *tally) {
    const End *low = &tally->ends[0], *high = &tally->ends[1];
    const bool both_are_common =
        tally->n_rows >= MIN_TWO_VALUED && MIN(low->count, high->count) >= MIN_PILE;
    if (has_two_values(tally) && (both_are_common || (low->value == 0 && high->value == 1)))
        return (Bounds){low->value, high->value};
    const bool ends_at_zero = low->value == 0 && (tally->are_whole || low->n_inputs == MIN_PILE);
    const bool is_share =
        low->value >= 0 && (high->value == 1 || high->value == 100) && high->n_inputs == MIN_PILE;
    return bounds_between(ends_at_zero || is_pile(low, tally->n_rows) ? low->value : -INFINITY,
                          is_share || is_pile(high, tally->n_rows) ? high->value : INFINITY);
}

static bool check_inside(LoadedRows *rows, Bounds bounds, double t, const char *target,
                         Error *error) {
    const double nearest = bounds_clip(bounds, t);
    int64_t row = 0;
    if (nearest == t)
        return true;
    TRY(loaded_rows_find(rows, rows->survey.n_inputs, t, &row, error));
    return loaded_rows_refuse(rows, row, error, "'%s' is %.15g, but data.bounds %s at %.15g",
                              target, t, t < nearest ? "starts" : "ends", nearest);
}

bool bounds_resolve(LoadedRows *train, Config *config, Dataset *dataset, Error *error) {
    Bounds *bounds = &config->data.bounds;
    const Bounds range = {dataset->target.scale.min, dataset->target.scale.max};
    TRY(check_inside(train, *bounds, range.low, dataset->target.name, error) &&
        check_inside(train, *bounds, range.high, dataset->target.name, error));
    const bool is_auto = bounds_are_auto(*bounds);
    if (is_auto)
        *bounds = (Bounds){0, 0};
    const bool reaches_both = bounds->low == range.low && bounds->high == range.high;
    if (range.low == range.high || !(is_auto || reaches_both))
        return true;
    Tally tally;
    TRY(tally_rows(train, range, &tally, error));
    if (is_auto)
        *bounds = find_bounds(&tally);
    dataset->is_two_valued =
        has_two_values(&tally) && bounds->low == range.low && bounds->high == range.high;
    return true;
}
