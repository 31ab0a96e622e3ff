#include "prepare/copies.h"

#include <inttypes.h>
#include <string.h>

#include <xxhash.h>

#include "prepare/groups.h"

enum { BLOCK_ROWS = 64 };

bool copies_matter(Duplicates rule, const Survey *survey, const Grid *grid) {
    if (rule == DUPLICATES_KEEP || survey->n_distinct == survey->n_rows)
        return false;
    int64_t largest = 0;
    for (int m = 0; m < grid->n_models; m++)
        largest = MAX(largest, grid->models[m].n_basis);
    return rule == DUPLICATES_MERGE || (2 * largest >= survey->n_distinct && !survey->has_repeats &&
                                        survey->n_distinct < DISTINCT_LIMIT);
}

typedef struct {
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
            earlier[weight] += merger->row[weight];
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

bool copies_merge(LoadedRows *rows, Dataset *dataset, Error *error) {
    const Survey *survey = &rows->survey;
    const int n_inputs = survey->n_inputs, width = n_inputs + 2;
    const bool counted = survey->n_distinct < DISTINCT_LIMIT && !survey->has_repeats;
    const int64_t most_rows = counted ? survey->n_distinct : survey->n_rows;
    TRY(rows->store->reserve(rows, most_rows * (width + 2) * (int64_t)sizeof(double), error));
    LOCAL_POOL pool = {0};
    Merger merger = {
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
    return rows->store->replace(rows, merger.merged, error) &&
           ADD_NOTE(dataset, error,
                    "Merged %" PRId64 " copied row%s into the identical row before, as extra "
                    "weight, since copies look like measurements with no noise "
                    "(data.duplicates: keep turns this off).",
                    dataset->n_merged, dataset->n_merged == 1 ? "" : "s");
}
