#include "io/data/groups.h"

#include <inttypes.h>

#include <xxhash.h>

#include "io/data/notes.h"

enum { FEWEST_GROUPS = 3 };

bool groups_read(FileRows *rows, int selected, RawGroups *groups, Error *error) {
    if (rows->n_raw > INT32_MAX)
        return BAD_INPUT(error, "%s: group_by takes at most %d rows", rows->table->path, INT32_MAX);
    TRY(file_rows_check_memory(rows, rows->table->path, held_bytes(&rows->held) + 16 * rows->n_raw,
                               error));
    groups->lines = POOL_NEW(&groups->pool, int64_t, rows->n_raw);
    groups->levels = POOL_NEW(&groups->pool, int32_t, rows->n_raw);
    TRY(succeeded(pool_status(&groups->pool), error));
    for (int64_t index = 0; index < rows->n_slabs; index++) {
        int64_t n_rows = 0;
        TRY(file_rows_read_raw(rows, index, &n_rows, error));
        for (int64_t i = 0; i < n_rows; i++, groups->count++) {
            const double code = rows->slab.x[selected * rows->slab.capacity + i];
            groups->lines[groups->count] = rows->lines[i];
            groups->levels[groups->count] = isnan(code) ? -1 : (int32_t)code;
            groups->n_levels = MAX(groups->n_levels, groups->levels[groups->count] + 1);
        }
    }
    return true;
}

static int32_t *level_at(const RawGroups *groups, int64_t line) {
    int64_t low = 0;
    for (int64_t high = groups->count - 1; low < high;) {
        const int64_t middle = (low + high) / 2;
        if (groups->lines[middle] < line)
            low = middle + 1;
        else
            high = middle;
    }
    return &groups->levels[low];
}

void groups_merge_rows(RawGroups *groups, int64_t first, int64_t copy) {
    if (groups->count > 0 && *level_at(groups, first) != *level_at(groups, copy))
        *level_at(groups, first) = -1;
}

/* `numbers` has, for each level, 0 or one more than its group. */
static bool number_groups(const RawGroups *groups, FileRows *rows, int32_t *numbers,
                          Dataset *dataset, Error *error) {
    for (int64_t row = 0, raw = 0; row < rows->source.n_rows; row++) {
        int64_t line = 0;
        TRY(file_rows_line(rows, row, &line, error));
        while (raw < groups->count - 1 && groups->lines[raw] < line)
            raw++;
        int32_t alone = 0,
                *number = groups->levels[raw] < 0 ? &alone : &numbers[groups->levels[raw]];
        if (*number == 0)
            *number = (int32_t)++dataset->n_groups;
        dataset->groups[row] = *number - 1;
    }
    return true;
}

bool groups_assign(const RawGroups *groups, FileRows *rows, const char *name, Dataset *dataset,
                   Error *error) {
    const int64_t bytes = rows->source.n_rows * (int64_t)sizeof(int32_t);
    dataset->groups = POOL_NEW(&dataset->pool, int32_t, rows->source.n_rows);
    int32_t *numbers = POOL_NEW(&dataset->pool, int32_t, groups->n_levels);
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(number_groups(groups, rows, numbers, dataset, error));
    if (dataset->n_groups < FEWEST_GROUPS)
        return BAD_INPUT(error, "group_by needs %d levels or more, but '%s' has %" PRId64,
                         FEWEST_GROUPS, name, dataset->n_groups);
    dataset->reader_bytes += bytes;
    dataset->hash = XXH3_64bits_withSeed(dataset->groups, bytes, dataset->hash);
    return notes_add(
        dataset,
        pool_printf(&dataset->pool,
                    "Replicates and folds take the %" PRId64
                    " groups of '%s' whole, so their errors are those for a new group.",
                    dataset->n_groups, name),
        error);
}
