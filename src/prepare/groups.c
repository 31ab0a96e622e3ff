#include "prepare/groups.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include <xxhash.h>

#include "prepare/joins.h"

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

int32_t groups_level_on(const RawGroups *groups, int64_t line) {
    return groups->count > 0 ? *level_at(groups, line) : -1;
}

bool groups_number(const LoadedRows *rows, int32_t *groups, int64_t *n_groups, Error *error) {
    const RawGroups *raw = &rows->groups;
    LOCAL_POOL pool = {0};
    int32_t *numbers = POOL_NEW(&pool, int32_t, raw->n_levels); /* 0, or one more than the group */
    TRY(succeeded(pool_status(&pool), error));
    *n_groups = 0;
    for (int64_t row = 0, at = 0, line = 0; row < rows->source->n_rows; row++) {
        TRY(rows->store->line_of(rows, row, &line, error));
        while (at < raw->count - 1 && raw->lines[at] < line)
            at++;
        int32_t alone = 0, *number = raw->levels[at] < 0 ? &alone : &numbers[raw->levels[at]];
        if (*number == 0)
            *number = (int32_t)++ * n_groups;
        groups[row] = *number - 1;
    }
    return true;
}

/* Sets varies[d] if input d has two values in some group. Judges by the first rows, and by those
 * of the first groups. */
static bool find_varying(LoadedRows *train, const Dataset *dataset, bool *varies, Error *error) {
    enum { MOST_ROWS = 1 << 16, MOST_VALUES = 1 << 20 };
    const int64_t n_inputs = dataset->n_inputs;
    const int64_t most_groups = MIN(dataset->n_groups, MOST_VALUES / n_inputs);
    LOCAL_POOL pool = {0};
    double *firsts = POOL_NEW(&pool, double, most_groups *n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    RowBlock *block = &train->survey.block;
    int64_t n_met = 0, n_compared = 0;
    FOR_PARTS (span, ((Span){0, MIN(train->source->n_rows, MOST_ROWS)}), block->capacity) {
        TRY(train->source->read(train->source, span, block, error));
        for (int64_t i = 0; i < span.count; i++) {
            const int64_t group = dataset->groups[span.first + i];
            for (int64_t d = 0; group < most_groups && d < n_inputs; d++) {
                if (group == n_met)
                    firsts[group * n_inputs + d] = block->x[d * block->capacity + i];
                varies[d] |= firsts[group * n_inputs + d] != block->x[d * block->capacity + i];
            }
            n_compared += group < MIN(n_met, most_groups);
            n_met += group == n_met;
        }
    }
    for (int64_t d = 0; d < n_inputs; d++) /* then nothing is known of them */
        varies[d] |= n_compared == 0 || n_met < FEWEST_GROUPS;
    return true;
}

/* Such an input can take the credit for whatever else sets the groups apart. */
static bool caution_of_constant_inputs(LoadedRows *train, Dataset *dataset, Error *error) {
    LOCAL_POOL pool = {0};
    bool *varies = POOL_NEW(&pool, bool, dataset->n_inputs);
    TRY(succeeded(pool_status(&pool), error) && find_varying(train, dataset, varies, error));
    const char *first = NULL;
    int count = 0;
    for (int d = dataset->n_inputs - 1; d >= 0; d--)
        if (!varies[d] && strcmp(dataset->inputs[d].name, train->groups.name) != 0) {
            first = dataset->inputs[d].name;
            count++;
        }
    char others[48] = "is";
    if (count > 1)
        (void)snprintf(others, sizeof others, "and %d more input%s are", count - 1,
                       count > 2 ? "s" : "");
    return count == 0 ||
           ADD_NOTE(dataset, error,
                    "'%s' %s constant within each group of '%s'. The evidence for such an input "
                    "counts rows, not groups, so it is too sure unless the models have a random "
                    "intercept (data.random_intercept, for up to %d groups).",
                    first, others, train->groups.name, MAX_CATEGORY_LEVELS);
}

static bool take_named_groups(const Config *config, LoadedRows *train, Dataset *dataset,
                              Error *error) {
    const char *name = config->data.group_by;
    dataset->groups = POOL_NEW(&dataset->pool, int32_t, train->source->n_rows);
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(groups_number(train, dataset->groups, &dataset->n_groups, error));
    if (dataset->n_groups < FEWEST_GROUPS)
        return BAD_INPUT(error, "group_by needs %d levels or more, but '%s' has %" PRId64,
                         FEWEST_GROUPS, name, dataset->n_groups);
    TRY(ADD_NOTE(dataset, error,
                 "Replicates and folds take the %" PRId64
                 " groups of '%s' whole, so their errors are those for a new group.",
                 dataset->n_groups, name));
    return config->data.random_intercept
               ? ADD_NOTE(dataset, error,
                          "Each group of '%s' has its own level, as a random intercept.", name)
               : caution_of_constant_inputs(train, dataset, error);
}

static bool add_joins(LoadedRows *train, Dataset *dataset, Error *error) {
    const int64_t n_rows = train->source->n_rows;
    const int64_t n_before = dataset->groups ? dataset->n_groups : n_rows;
    LOCAL_POOL pool = {0};
    int32_t *groups = POOL_NEW(&pool, int32_t, n_rows);
    TRY(succeeded(pool_status(&pool), error));
    for (int32_t row = 0; row < n_rows; row++)
        groups[row] = dataset->groups ? dataset->groups[row] : row;
    int64_t n_groups = n_before;
    TRY(joins_unite(train, FEWEST_GROUPS, groups, &n_groups, error));
    if (n_groups == n_before)
        return true;
    if (!dataset->groups)
        dataset->groups = POOL_NEW(&dataset->pool, int32_t, n_rows);
    TRY(succeeded(pool_status(&dataset->pool), error));
    memcpy(dataset->groups, groups, n_rows * sizeof *groups);
    dataset->n_groups = n_groups;
    return ADD_NOTE(dataset, error,
                    "Many rows share their target and at least half of their inputs, as after a "
                    "join. Replicates and folds keep such rows together, in %" PRId64 " groups.",
                    n_groups);
}

bool groups_assign(const Config *config, LoadedRows *train, Dataset *dataset, Error *error) {
    TRY(!config->data.group_by || take_named_groups(config, train, dataset, error));
    TRY(!config->check || !joins_are_sought(train->source) || add_joins(train, dataset, error));
    if (!dataset->groups)
        return true;
    const int64_t bytes = train->source->n_rows * (int64_t)sizeof(int32_t);
    dataset->reader_bytes += bytes;
    dataset->hash = XXH3_64bits_withSeed(dataset->groups, bytes, dataset->hash);
    return true;
}
