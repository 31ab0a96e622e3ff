#include "rows/batches.h"

#include <inttypes.h>
#include <stdlib.h>

const char *batches_append(const char *list, RowBatch batch, Pool *pool) {
    return pool_printf(pool, "%s%s%" PRId64 ":%016" PRIx64, list ? list : "", list ? " " : "",
                       batch.n_rows, batch.hash);
}

/* Reads a batch, and moves past it. False at the end. */
static bool read_batch(const char **list, RowBatch *batch) {
    char *end = NULL;
    if (!*list)
        return false;
    batch->n_rows = strtoll(*list, &end, 10);
    if (*end != ':')
        return false;
    batch->hash = strtoull(end + 1, &end, 16);
    *list = end;
    return true;
}

bool batch_watch_begin(BatchWatch *watch, const char *list, int n_inputs, Error *error) {
    *watch = (BatchWatch){.list = list};
    return survey_begin(&watch->survey, n_inputs, error);
}

bool batch_watch_add(BatchWatch *watch, const RowBlock *row) {
    survey_add(&watch->survey, row, 1);
    if (watch->survey.n_rows + watch->survey.n_waiting < watch->next_size)
        return false;
    const RowBatch seen = survey_batch(&watch->survey);
    bool is_listed = false;
    watch->next_size = INT64_MAX;
    RowBatch each;
    for (const char *rest = watch->list; read_batch(&rest, &each);) {
        is_listed |= each.n_rows == seen.n_rows && each.hash == seen.hash;
        if (each.n_rows > seen.n_rows)
            watch->next_size = MIN(watch->next_size, each.n_rows);
    }
    return is_listed;
}
