/* /inputs: each input's name, kind, range and levels. */
#include <string.h>

#include "io/results/parts.h"
#include "io/table/format.h"

static const char *const kind_names[] = {
    [COLUMN_NUMBER] = "number", [COLUMN_CATEGORY] = "category", [COLUMN_DATE] = "date"};

static void put_levels(StoreGroup *group, const JobFacts *facts, int64_t total) {
    const char **levels = POOL_NEW(group->store->pool, const char *, total), **next = levels;
    if (!have_memory(group->store, group->store->pool))
        return;
    for (const Names *own = facts->input_levels; own < facts->input_levels + facts->n_inputs; own++)
        for (int i = 0; i < own->count; i++)
            *next++ = own->items[i];
    store_dimension(group, "level", total, NO_VALUES, "level number");
    store_put(
        group,
        (Variable[]){{"levels", VALUES(levels), "level", "levels of each category in turn"}, {0}});
}

void put_inputs(StoreGroup *root, const JobFacts *facts) {
    const char **kinds = POOL_NEW(root->store->pool, const char *, facts->n_inputs);
    if (!have_memory(root->store, root->store->pool))
        return;
    int64_t n_levels = 0;
    for (int input = 0; input < facts->n_inputs; input++) {
        kinds[input] = kind_names[facts->input_kinds[input]];
        n_levels += facts->input_levels[input].count;
    }
    StoreGroup group = store_enter(root, "inputs");
    store_dimension(&group, "input", facts->n_inputs, VALUES(facts->input_names), "input column");
    const Variable variables[] = {
        {"min", VALUES(facts->input_min), "input", "lower end of the training range"},
        {"max", VALUES(facts->input_max), "input", "upper end of the training range"},
        {"whole", VALUES(facts->input_is_whole), "input", "1 if every value is a whole number"},
        {"kind", VALUES(kinds), "input", "number, category, or date in days since 1970"},
        {"n_levels", FIELD(facts->input_levels, count), "input", "number of levels of a category"},
        {0},
    };
    store_put(&group, variables);
    if (n_levels > 0)
        put_levels(&group, facts, n_levels);
    if (facts->grouping != GROUP_NONE) {
        const int is_hidden = facts->grouping == GROUP_HIDDEN;
        store_put_attribute(&group, "group_input", FIELD(facts, group_input));
        store_put_attribute(&group, "group_is_hidden", VALUES(&is_hidden));
    }
    store_leave(&group);
}

static bool get_kinds(StoreGroup *group, JobFacts *facts) {
    Store *store = group->store;
    const char **kinds = POOL_NEW(store->pool, const char *, facts->n_inputs);
    TRY(have_memory(store, store->pool));
    store_get(group, "kind", VALUES(kinds), facts->n_inputs);
    store_get(group, "n_levels", FIELD(facts->input_levels, count), facts->n_inputs);
    int64_t total = 0;
    for (int input = 0; input < facts->n_inputs && !store->failed; input++) {
        ColumnKind kind = COLUMN_DATE;
        while (kind > COLUMN_NUMBER && strcmp(kinds[input], kind_names[kind]) != 0)
            kind--;
        const int count = facts->input_levels[input].count;
        store_check(store, strcmp(kinds[input], kind_names[kind]) == 0, "kind");
        store_check(
            store, kind == COLUMN_CATEGORY ? count > 0 && count <= MAX_CATEGORY_LEVELS : count == 0,
            "n_levels");
        facts->input_kinds[input] = kind;
        total += count;
    }
    if (store->failed || total == 0)
        return !store->failed;
    const char **levels = POOL_NEW(store->pool, const char *, total);
    TRY(have_memory(store, store->pool));
    store_get(group, "levels", VALUES(levels), total);
    for (int input = 0; input < facts->n_inputs; levels += facts->input_levels[input++].count)
        facts->input_levels[input].items = levels;
    return true;
}

static void get_grouping(StoreGroup *group, JobFacts *facts) {
    int is_hidden = 0;
    store_get_attribute(group, "group_input", FIELD(facts, group_input));
    store_get_attribute(group, "group_is_hidden", VALUES(&is_hidden));
    const int input = facts->group_input, last = facts->n_inputs - 1;
    const bool is_sound = input >= 0 && input <= last &&
                          facts->input_kinds[input] == COLUMN_CATEGORY &&
                          (!is_hidden || (input == last && input > 0));
    if (store_check(group->store, is_sound, "group_input"))
        facts->grouping = is_hidden ? GROUP_HIDDEN : GROUP_INPUT;
}

void get_inputs(StoreGroup *root, JobFacts *facts) {
    Store *store = root->store;
    StoreGroup group = store_enter(root, "inputs");
    const int count = facts->n_inputs = (int)store_count(&group, "input", TABLE_MAX_COLUMNS);
    facts->input_names = POOL_NEW(store->pool, const char *, count);
    facts->input_kinds = POOL_NEW(store->pool, ColumnKind, count);
    facts->input_levels = POOL_NEW(store->pool, Names, count);
    facts->input_min = POOL_NEW(store->pool, double, count);
    facts->input_max = POOL_NEW(store->pool, double, count);
    facts->input_is_whole = POOL_NEW(store->pool, bool, count);
    store_get(&group, "input", VALUES(facts->input_names), count);
    store_get(&group, "min", VALUES(facts->input_min), count);
    store_get(&group, "max", VALUES(facts->input_max), count);
    if (store_has(&group, "whole"))
        store_get(&group, "whole", VALUES(facts->input_is_whole), count);
    if (have_memory(store, store->pool) && store_has(&group, "kind") && get_kinds(&group, facts) &&
        store_has_attribute(&group, "group_input"))
        get_grouping(&group, facts);
    store_leave(&group);
}
