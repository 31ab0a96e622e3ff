/* The last steps of any results file: its findings, and its name. */
#include <string.h>
#include <unistd.h>

#include "io/results/parts.h"

/* Reads the figures back, so that findings are derived in one way for new files and old. */
static void put_findings(StoreGroup *root) {
    Summary summary = {0};
    root->store->writing = false;
    get_summary(root, &summary);
    root->store->writing = true;
    const Finding *findings = summary.findings;
    double numbers[MAX_FINDINGS][FINDING_NUMBERS];
    for (int i = 0; i < summary.n_findings; i++)
        memcpy(numbers[i], findings[i].numbers, sizeof numbers[i]);
    store_dimension(root, "finding", summary.n_findings, NO_VALUES, "line of the summary");
    store_dimension(root, "finding_number", FINDING_NUMBERS, NO_VALUES, "number of a finding");
    const Variable variables[] = {
        {"finding_topic", FIELD(findings, topic), "finding", "paragraph of the summary"},
        {"finding_code", FIELD(findings, code), "finding", "kind of finding"},
        {"finding_numbers", VALUES(numbers[0]), "finding finding_number", "its figures, or NaN"},
        {"finding_text", FIELD(findings, text), "finding", "the finding in words"},
        {0},
    };
    store_put(root, variables);
    pool_release(&summary.pool);
}

/* HDF5 may still have it open, and the checkpoint needs its room. */
static void discard(const char *temporary) {
    (void)!truncate(temporary, 0);
    (void)unlink(temporary);
}

bool write_whole_file(const char *path, RowsFile rows, Contents *contents, const void *context,
                      Error *error) {
    LOCAL_POOL pool = {0};
    const char *temporary = pool_printf(&pool, "%s.tmp", path);
    TRY(succeeded(pool_status(&pool), error));
    /* A leftover of that name might be a link to some other file. */
    (void)unlink(temporary);
    Store store;
    store_create(&store, temporary, path, &pool, error);
    contents(&store.root, &rows, context);
    store_note(&store, rows_file_close(&rows));
    put_findings(&store.root);
    const bool written =
        store_close(&store) && publish_with_rows(&rows, temporary, path, &pool, error);
    if (!written && rows.temporary)
        discard(rows.temporary);
    if (!written)
        discard(temporary);
    return written;
}
