#include "grid/columns.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"

typedef struct {
    uint64_t hash; /* of its name in any case */
    int column;
} NamedColumn;

struct ColumnIndex {
    const Dataset *dataset;
    NamedColumn *sorted; /* by hash, then by column */
    locale_t locale;
    int *last_list; /* [n_inputs] the number of the last list that named each */
    int n_lists;
    PartInputs all; /* with no logarithms */
    Pool scratch;
};

uint64_t hash_combine(uint64_t hash, double value) {
    return XXH3_64bits_withSeed(&value, sizeof value, hash);
}

static int compare_named(const void *left, const void *right) {
    const NamedColumn *a = left, *b = right;
    return a->hash != b->hash ? (a->hash > b->hash ? 1 : -1) : a->column - b->column;
}

static PartInputs summarise(const Dataset *dataset, const int *columns, int count, const bool *log,
                            Pool *pool) {
    Prefix *prefixes = POOL_NEW(pool, Prefix, count + 1);
    Prefix prefix = {.constant = -1};
    for (int i = 0; prefixes; i++) {
        prefixes[i] = prefix;
        if (i == count)
            break;
        const int column = columns ? columns[i] : i;
        const bool logged = log && log[column];
        const Column *input = &dataset->inputs[column];
        const marlik_scale *scale = logged ? &input->log_scale : &input->scale;
        prefix.set += hash_combine(logged, column);
        prefix.sequence = hash_combine(prefix.sequence + logged, column);
        if (is_constant_range(input->scale.min, input->scale.max) || scale->sd == 0)
            prefix.constant = column;
        const double reach = fmax(fabs(scale->min), fabs(scale->max));
        if (reach > prefix.reach) {
            prefix.reach = reach;
            prefix.largest = column;
        }
        prefix.range = fmax(prefix.range, scale->max - scale->min);
    }
    return (PartInputs){columns, count, NULL, prefixes};
}

ColumnIndex *column_index_new(const Dataset *dataset, Pool *pool) {
    const int n_inputs = dataset->n_inputs;
    ColumnIndex *index = POOL_NEW(pool, ColumnIndex, 1);
    NamedColumn *sorted = POOL_NEW(pool, NamedColumn, n_inputs);
    int *last_list = POOL_NEW(pool, int, n_inputs);
    const PartInputs all = summarise(dataset, NULL, n_inputs, NULL, pool);
    if (!index || !sorted || pool->exhausted)
        return NULL;
    const locale_t locale = text_locale();
    for (int column = 0; column < n_inputs; column++)
        sorted[column] =
            (NamedColumn){text_folded_hash(dataset->inputs[column].name, locale), column};
    qsort(sorted, n_inputs, sizeof *sorted, compare_named);
    *index = (ColumnIndex){dataset, sorted, locale, last_list, .all = all};
    return index;
}

void column_index_free(ColumnIndex *index) {
    if (!index)
        return;
    if (index->locale)
        freelocale(index->locale);
    pool_release(&index->scratch);
}

static bool refuse_name(const Dataset *dataset, const char *where, const char *key,
                        const char *name, Error *error) {
    enum { SHOWN = 12 };
    char list[SHOWN * 48] = "";
    for (int i = 0; i < MIN(dataset->n_inputs, SHOWN); i++) {
        const size_t used = strlen(list);
        (void)snprintf(list + used, sizeof list - used, "%s%.40s", i ? ", " : "",
                       dataset->inputs[i].name);
    }
    return BAD_INPUT(error, "%s: %s names '%.80s', which is not among the job's inputs: %s%s",
                     where, key, name, list, dataset->n_inputs > SHOWN ? ", ..." : "");
}

/* The first sorted column whose hash is not below this one. */
static const NamedColumn *lower_bound(const ColumnIndex *index, uint64_t hash) {
    int low = 0, high = index->dataset->n_inputs;
    while (low < high) {
        const int middle = low + (high - low) / 2;
        if (index->sorted[middle].hash < hash)
            low = middle + 1;
        else
            high = middle;
    }
    return index->sorted + low;
}

int column_index_count(const ColumnIndex *index, const char *name, int *column) {
    const NamedColumn *end = index->sorted + index->dataset->n_inputs;
    const uint64_t hash = text_folded_hash(name, index->locale);
    int n_matches = 0;
    for (const NamedColumn *at = lower_bound(index, hash); at < end && at->hash == hash;
         at++, n_matches++) {
        *column = at->column;
        if (strcmp(index->dataset->inputs[at->column].name, name) == 0)
            return 1;
    }
    return n_matches;
}

bool column_index_find(const ColumnIndex *index, const char *name, const char *where,
                       const char *key, int *column, Error *error) {
    int n_matches = column_index_count(index, name, column);
    if (n_matches == 0 && name[0] == '/') /* the HDF5 dataset /x is the input x */
        n_matches = column_index_count(index, name + 1, column);
    if (n_matches == 0)
        return refuse_name(index->dataset, where, key, name, error);
    return n_matches == 1 ||
           BAD_INPUT(error, "%s: '%.80s' matches several inputs; type its case exactly", where,
                     name);
}

static bool find_columns(ColumnIndex *index, Names names, const char *where, const char *key,
                         int *columns, Error *error) {
    index->n_lists++;
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i];
        TRY(column_index_find(index, name, where, key, &columns[i], error));
        if (index->last_list[columns[i]] == index->n_lists)
            return BAD_INPUT(error, "%s: %s names '%.80s' twice", where, key, name);
        index->last_list[columns[i]] = index->n_lists;
    }
    return true;
}

static bool resolve_log(ColumnIndex *index, const ModelEntry *entry, int *logged, Pool *kept,
                        const bool **flags, Error *error) {
    const Dataset *dataset = index->dataset;
    bool *log = POOL_NEW(kept, bool, dataset->n_inputs);
    TRY(succeeded(pool_status(kept), error));
    TRY(find_columns(index, entry->log, entry->where, "log", logged, error));
    for (int i = 0; i < entry->log.count; i++) {
        const int column = logged[i];
        if (dataset->inputs[column].kind != COLUMN_NUMBER)
            return BAD_INPUT(error, "%s: log needs numbers, but '%.80s' is a category or a date",
                             entry->where, dataset->inputs[column].name);
        log[column] = true;
    }
    *flags = log;
    return true;
}

bool column_index_resolve(ColumnIndex *index, const ModelEntry *entry, Pool *kept,
                          EntryColumns *columns, Error *error) {
    const Dataset *dataset = index->dataset;
    Pool *scratch = &index->scratch;
    pool_release(scratch);
    int *logged = POOL_NEW(scratch, int, entry->log.count);
    TRY(succeeded(pool_status(scratch), error));
    columns->log = NULL;
    TRY(entry->log.count == 0 || resolve_log(index, entry, logged, kept, &columns->log, error));

    const int lists_before = index->n_lists;
    bool uses_all = false;
    for (int p = 0; p < entry->n_parts; p++) {
        const Names names = entry->parts[p].inputs;
        if (names.count == 0 && entry->parts[p].family != MARLIK_CUSTOM) {
            uses_all = true;
            columns->parts[p] =
                columns->log ? summarise(dataset, NULL, dataset->n_inputs, columns->log, scratch)
                             : index->all;
            continue;
        }
        int *named = POOL_NEW(kept, int, names.count);
        TRY(succeeded(pool_status(kept), error));
        TRY(find_columns(index, names, entry->where, "inputs", named, error));
        columns->parts[p] = summarise(dataset, named, names.count, columns->log, scratch);
    }
    for (int i = 0; i < entry->log.count && !uses_all; i++)
        if (index->last_list[logged[i]] <= lists_before)
            return BAD_INPUT(error, "%s: log names '%.80s', which this model does not use",
                             entry->where, entry->log.items[i]);
    return succeeded(pool_status(scratch), error);
}
