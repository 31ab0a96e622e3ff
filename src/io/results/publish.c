/* The last steps of any results file: its findings, and its name. */
#include "io/results/publish.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/permissions.h"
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

struct WholeFile {
    const char *temporary; /* NULL once it has its name */
    bool is_open;
    Store store;
    RowsFile rows;
    StoreGroup components;
    Pool pool;
};

void whole_file_discard(const WholeFile *file) {
    if (file && file->temporary && file->rows.temporary)
        discard(file->rows.temporary);
    if (file && file->temporary)
        discard(file->temporary);
}

static bool close_stores(WholeFile *file) {
    if (file->rows.component > 0)
        store_leave(&file->components);
    store_note(&file->store, rows_file_close(&file->rows));
    file->is_open = false;
    return store_close(&file->store);
}

/* Each call brings its own Error, perhaps on another thread. */
static void report_to(WholeFile *file, Error *error) {
    file->store.error = file->rows.store.error = error;
}

void whole_file_free(WholeFile *file) {
    if (!file)
        return;
    Error ignored;
    report_to(file, &ignored);
    if (file->is_open)
        (void)close_stores(file);
    pool_release(&file->pool);
    free(file);
}

static bool begin(const char *path, RowsFile rows, WholeFile **begun, Error *error) {
    WholeFile *file = *begun = calloc(1, sizeof *file);
    if (!file)
        return succeeded(MARLIK_NO_MEMORY, error);
    file->rows = rows;
    file->rows.identity = pool_printf(&file->pool, "%s", rows.identity);
    path = pool_printf(&file->pool, "%s", path);
    const char *temporary = path ? pool_printf(&file->pool, "%s.tmp", path) : NULL;
    TRY(succeeded(pool_status(&file->pool), error) && temporary);
    permissions_create(file->temporary = temporary, rows.permissions);
    store_create(&file->store, temporary, path, &file->pool, error);
    file->is_open = true;
    return !file->store.failed;
}

static bool add_component(WholeFile *file, Contents *contents, const void *context, Error *error) {
    report_to(file, error);
    if (file->rows.component++ == 0)
        file->components = store_enter(&file->store.root, "component");
    char name[16];
    (void)snprintf(name, sizeof name, "%d", file->rows.component);
    StoreGroup group = store_enter(&file->components, name);
    contents(&group, &file->rows, context);
    put_findings(&group);
    store_leave(&group);
    return !file->store.failed;
}

bool whole_file_finish(WholeFile *file, Contents *contents, const void *context, Error *error) {
    report_to(file, error);
    contents(&file->store.root, &file->rows, context);
    if (file->rows.component == 0)
        put_findings(&file->store.root);
    TRY(close_stores(file));
    TRY(publish_with_rows(&file->rows, file->temporary, file->store.path, &file->pool, error));
    file->temporary = NULL;
    return true;
}

bool write_results_file(const char *path, WholeFile **curve, RowsFile rows, Contents *contents,
                        const void *context, Error *error) {
    if (curve)
        return (*curve || begin(path, rows, curve, error)) &&
               add_component(*curve, contents, context, error);
    WholeFile *file = NULL;
    const bool written =
        begin(path, rows, &file, error) && whole_file_finish(file, contents, context, error);
    whole_file_discard(file);
    whole_file_free(file);
    return written;
}
