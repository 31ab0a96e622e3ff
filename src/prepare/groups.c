#include "prepare/groups.h"

#include <inttypes.h>

#include <xxhash.h>

enum { FEWEST_GROUPS = 3 };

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
static bool number_groups(const LoadedRows *train, int32_t *numbers, Dataset *dataset,
                          Error *error) {
    const RawGroups *groups = &train->groups;
    for (int64_t row = 0, raw = 0; row < train->source->n_rows; row++) {
        int64_t line = 0;
        TRY(train->store->line_of(train, row, &line, error));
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

bool groups_assign(const LoadedRows *train, const char *name, Dataset *dataset, Error *error) {
    const int64_t bytes = train->source->n_rows * (int64_t)sizeof(int32_t);
    dataset->groups = POOL_NEW(&dataset->pool, int32_t, train->source->n_rows);
    int32_t *numbers = POOL_NEW(&dataset->pool, int32_t, train->groups.n_levels);
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(number_groups(train, numbers, dataset, error));
    if (dataset->n_groups < FEWEST_GROUPS)
        return BAD_INPUT(error, "group_by needs %d levels or more, but '%s' has %" PRId64,
                         FEWEST_GROUPS, name, dataset->n_groups);
    dataset->reader_bytes += bytes;
    dataset->hash = XXH3_64bits_withSeed(dataset->groups, bytes, dataset->hash);
    return ADD_NOTE(dataset, error,
                    "Replicates and folds take the %" PRId64
                    " groups of '%s' whole, so their errors are those for a new group.",
                    dataset->n_groups, name);
}
