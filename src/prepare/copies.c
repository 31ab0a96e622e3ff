#include "prepare/copies.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include <xxhash.h>

#include "prepare/checks.h"
#include "prepare/groups.h"

enum { BLOCK_ROWS = 64, MOST_JUDGED_ROWS = 1 << 20 };

/* ---- Copies, or chance? ---- */

typedef struct {
    double target;
    uint64_t inputs; /* their hash */
} RowKey;

static int by_target_then_inputs(const void *left, const void *right) {
    const RowKey *a = left, *b = right;
    return a->target != b->target ? (a->target > b->target) - (a->target < b->target)
                                  : (a->inputs > b->inputs) - (a->inputs < b->inputs);
}

static bool read_keys(RowSource *source, RowBlock *block, RowKey *keys, Error *error) {
    FOR_PARTS (span, ((Span){0, source->n_rows}), block->capacity) {
        TRY(source->read(source, span, block, error));
        for (int64_t i = 0; i < span.count; i++) {
            RowKey *key = &keys[span.first + i];
            *key = (RowKey){block->t[i], 0};
            for (int d = 0; d < source->n_inputs; d++)
                key->inputs = hash_value(key->inputs, block->x[d * block->capacity + i]);
        }
    }
    return true;
}

/* Counts of distinct rows. */
typedef struct {
    int64_t n_rows;
    int64_t n_copied;    /* that occur more than once */
    int64_t n_near;      /* whose inputs also occur with the next lower value of the target */
    double target_pairs; /* of them that share their target */
} Census;

/* Closes the sorted keys up over the copies. */
static Census take_census(RowKey *keys, int64_t count) {
    Census census = {0};
    Span lower = {0}, own = {0}; /* the distinct rows with the last two values of the target */
    for (int64_t first = 0, end = 0; first < count; first = end) {
        const RowKey key = keys[first];
        while (end < count && by_target_then_inputs(&key, &keys[end]) == 0)
            end++;
        if (key.target != keys[own.first].target) {
            lower = own;
            own = (Span){census.n_rows, 0};
        }
        const RowKey near = {keys[lower.first].target, key.inputs};
        census.n_near += bsearch(&near, keys + lower.first, lower.count, sizeof *keys,
                                 by_target_then_inputs) != NULL;
        census.n_copied += end - first > 1;
        census.target_pairs += (double)own.count++;
        keys[census.n_rows++] = key;
    }
    return census;
}

/* Repeated measurements tie by chance in two ways. Where the target is rounded, they miss by one
 * value about as often as they tie. And any two rows tie at some odds, which are high if one value
 * is common. Copies must far outnumber both, and a few prove nothing beside as many repeats. */
static bool is_beyond_chance(Census census, int64_t n_distinct_inputs) {
    enum { PER_NEAR_MISS = 10, PER_CHANCE_TIE = 3, FEW = 5 };
    const double n_repeats = (double)(census.n_rows - n_distinct_inputs);
    const double pairs = (double)census.n_rows * (double)(census.n_rows - 1) / 2;
    const double odds = census.target_pairs / fmax(pairs - census.target_pairs, 1);
    return (double)census.n_copied > PER_NEAR_MISS * (double)census.n_near +
                                         PER_CHANCE_TIE * odds * (n_repeats + 1) +
                                         fmin(n_repeats, FEW);
}

static bool find_copies(LoadedRows *rows, bool *found, Error *error) {
    Survey *survey = &rows->survey;
    const bool may_have = survey->n_distinct < MIN(survey->n_rows, DISTINCT_LIMIT);
    *found = may_have && !survey->has_repeats;
    if (!may_have || survey->n_rows > MOST_JUDGED_ROWS)
        return true;
    LOCAL_POOL pool = {0};
    RowKey *keys = POOL_NEW(&pool, RowKey, survey->n_rows);
    TRY(succeeded(pool_status(&pool), error) &&
        read_keys(rows->source, &survey->block, keys, error));
    qsort(keys, survey->n_rows, sizeof *keys, by_target_then_inputs);
    *found = is_beyond_chance(take_census(keys, survey->n_rows), survey->n_distinct);
    return true;
}

/* ---- Merging ---- */

typedef struct {
    bool adds_weights;
    HeldRows merged;
    int64_t *slots, n_slots; /* a hash table of merged rows, each plus 1 */
    RowBlock block;
    double *row; /* the inputs, the target and the weight */
} Merger;

static bool merge_row(Merger *merger, LoadedRows *rows, int64_t row, Error *error) {
    HeldRows *merged = &merger->merged;
    const int weight = merged->width - 1;
    const size_t key_bytes = weight * sizeof(double);
    int64_t line = 0;
    TRY(rows->store->line_of(rows, row, &line, error));
    uint64_t slot = XXH3_64bits(merger->row, key_bytes) % merger->n_slots;
    for (; merger->slots[slot]; slot = (slot + 1) % merger->n_slots) {
        double *earlier = merged->values + (merger->slots[slot] - 1) * merged->width;
        if (memcmp(earlier, merger->row, key_bytes) == 0) {
            earlier[weight] = merger->adds_weights ? earlier[weight] + merger->row[weight]
                                                   : fmax(earlier[weight], merger->row[weight]);
            groups_merge_rows(&rows->groups, held_line(merged, merger->slots[slot] - 1), line);
            return true;
        }
    }
    merger->slots[slot] = merged->n_rows + 1;
    return held_append(merged, merger->row, 1, &line, 1, error);
}

static bool merge_rows(Merger *merger, LoadedRows *rows, Error *error) {
    RowSource *source = rows->source;
    FOR_PARTS (span, ((Span){0, source->n_rows}), BLOCK_ROWS) {
        TRY(source->read(source, span, &merger->block, error));
        for (int64_t i = 0; i < span.count; i++) {
            for (int c = 0; c < merger->merged.width; c++)
                merger->row[c] = merger->block.x[c * BLOCK_ROWS + i] + 0.0; /* -0 is 0 */
            TRY(merge_row(merger, rows, span.first + i, error));
        }
    }
    return true;
}

static bool merge(const Config *config, LoadedRows *rows, Dataset *dataset, Error *error) {
    const Survey *survey = &rows->survey;
    const int n_inputs = survey->n_inputs, width = n_inputs + 2;
    const bool counted = survey->n_distinct < DISTINCT_LIMIT && !survey->has_repeats;
    const int64_t most_rows = counted ? survey->n_distinct : survey->n_rows;
    TRY(rows->store->reserve(rows, most_rows * (width + 2) * (int64_t)sizeof(double), error));
    LOCAL_POOL pool = {0};
    Merger merger = {
        .adds_weights = config->data.duplicates != DUPLICATES_DROP,
        .merged = {.width = width},
        .slots = POOL_NEW(&pool, int64_t, 2 * most_rows),
        .n_slots = 2 * most_rows,
        .block = row_block_create(&pool, BLOCK_ROWS, n_inputs),
        .row = POOL_NEW(&pool, double, width),
    };
    const bool ok = succeeded(pool_status(&pool), error) && merge_rows(&merger, rows, error);
    dataset->n_merged = survey->n_rows - merger.merged.n_rows;
    if (!ok || dataset->n_merged == 0) {
        held_free(&merger.merged);
        return ok;
    }
    dataset->weighted = true;
    TRY(rows->store->replace(rows, merger.merged, error));
    TRY(check_row_count(config, rows->path, survey->n_rows, dataset->n_merged, "are copies",
                        error));
    return ADD_NOTE(dataset, error,
                    "Merged %" PRId64 " copied row%s into the identical row before, %s, since "
                    "copies look like measurements with no noise (data.duplicates: keep turns "
                    "this off).",
                    dataset->n_merged, dataset->n_merged == 1 ? "" : "s",
                    merger.adds_weights ? "as extra weight" : "which counts once");
}

bool copies_drop(Config *config, LoadedRows *rows, Dataset *dataset, Error *error) {
    bool found = false;
    if (config->data.duplicates == DUPLICATES_AUTO && config->n_entries == 0)
        TRY(find_copies(rows, &found, error));
    if (found)
        config->data.duplicates = DUPLICATES_DROP;
    return config->data.duplicates != DUPLICATES_DROP ||
           rows->survey.n_distinct == rows->survey.n_rows || merge(config, rows, dataset, error);
}

bool copies_merge(const Config *config, const Grid *grid, LoadedRows *rows, Dataset *dataset,
                  Error *error) {
    const Duplicates rule = config->data.duplicates;
    int64_t largest = 0;
    for (int m = 0; m < grid->n_models; m++)
        largest = MAX(largest, grid->models[m].n_basis);
    bool found = rule == DUPLICATES_MERGE && rows->survey.n_distinct < rows->survey.n_rows;
    if (rule == DUPLICATES_AUTO && 2 * largest >= rows->survey.n_distinct)
        TRY(find_copies(rows, &found, error));
    return !found || merge(config, rows, dataset, error);
}
