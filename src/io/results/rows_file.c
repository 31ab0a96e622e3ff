#include "io/results/rows_file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/permissions.h"
#include "io/results/parts.h"
#include "io/whole_file.h"
#include "model/dual/process.h"

static bool ends_with(const char *text, const char *end) {
    return strlen(text) > strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

const char *rows_file_path(const char *results_path, Pool *pool) {
    if (!ends_with(results_path, ".h5"))
        return pool_printf(pool, "%s.rows", results_path);
    return pool_printf(pool, "%.*s.rows.h5", (int)strlen(results_path) - 3, results_path);
}

bool rows_file_check_results_name(const char *path, Error *error) {
    return !(ends_with(path, ".rows") || ends_with(path, ".rows.h5")) ||
           BAD_INPUT(error, "%s has the name of another job's rows file; name other results", path);
}

/* The text of a root attribute, or NULL if there is no such file or attribute. */
static const char *attribute_of(const char *path, const char *name, Pool *pool) {
    Error ignored;
    Store store;
    const char *text = NULL;
    store_open(&store, path, pool, &ignored);
    store_get_attribute(&store.root, name, VALUES(&text));
    return store_close(&store) ? text : NULL;
}

static const char *identity_of(const char *path, Pool *pool) {
    return attribute_of(path, "rows_of", pool) ? attribute_of(path, "identity", pool) : NULL;
}

static bool has_identity(const char *path, const char *identity, Pool *pool) {
    const char *found = path && identity ? identity_of(path, pool) : NULL;
    return found && strcmp(found, identity) == 0;
}

/* Where the rows of results that are being overwritten wait until those are gone. */
static const char *replaced_path(const char *rows_path, Pool *pool) {
    return rows_path ? pool_printf(pool, "%s.replaced", rows_path) : NULL;
}

/* Release 0.2.0 gave the results NAME the rows file of NAME.h5. */
static bool serves_older_results(const char *path, const char *identity, Pool *pool) {
    if (!ends_with(path, ".rows.h5"))
        return false;
    const char *older = pool_printf(pool, "%.*s", (int)(strlen(path) - strlen(".rows.h5")), path);
    const char *needed = older ? attribute_of(older, "rows_identity", pool) : NULL;
    return needed && strcmp(needed, identity) == 0 &&
           !has_identity(rows_file_path(older, pool), identity, pool);
}

bool rows_file_check(const char *results_path, const char *identity, bool overwrite, Error *error) {
    LOCAL_POOL pool = {0};
    const char *path = rows_file_path(results_path, &pool);
    TRY(succeeded(pool_status(&pool), error));
    if (access(path, F_OK) != 0)
        return true;
    const char *found = identity_of(path, &pool);
    if (!found || serves_older_results(path, found, &pool))
        return BAD_INPUT(
            error, "%s is in the way of the rows that a gp needs%s; %sname other results", path,
            found ? ", and other results need it" : "", found ? "" : "move it, or ");
    if (overwrite || (identity && strcmp(found, identity) == 0))
        return true;
    return BAD_INPUT(error,
                     "%s is a leftover: it holds the rows of an earlier %s, which was deleted or "
                     "moved; delete it or use --overwrite, or move it along with those results",
                     path, results_path);
}

void rows_file_settle(const char *results_path) {
    LOCAL_POOL pool = {0};
    const char *path = rows_file_path(results_path, &pool), *replaced = replaced_path(path, &pool);
    if (!replaced || access(replaced, F_OK) != 0 || !attribute_of(results_path, "config", &pool))
        return;
    if (has_identity(replaced, attribute_of(results_path, "rows_identity", &pool), &pool))
        (void)rename(replaced, path); /* if they stay, they are still found */
    else if (!pool.exhausted && identity_of(replaced, &pool))
        (void)unlink(replaced);
}

/* ---- Writing ---- */

static const char *base_name(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

static void start_writing(RowsFile *file, Store *results) {
    file->is_open = true;
    if (file->is_inside) {
        file->group = store_enter(&results->root, "rows");
        return;
    }
    const char *path = rows_file_path(results->path, results->pool);
    file->temporary = path ? pool_printf(results->pool, "%s.tmp", path) : NULL;
    if (!have_memory(results, results->pool) || !path) {
        file->is_open = false;
        return;
    }
    const char *names[] = {base_name(path), base_name(results->path)};
    store_put_attribute(&results->root, "rows_file", VALUES(&names[0]));
    store_put_attribute(&results->root, "rows_identity", VALUES(&file->identity));
    permissions_create(file->temporary, file->permissions);
    store_create(&file->store, file->temporary, path, results->pool, results->error);
    store_put_attribute(&file->store.root, "rows_of", VALUES(&names[1]));
    store_put_attribute(&file->store.root, "identity", VALUES(&file->identity));
}

/* The group of a model's rows is LABEL, or K_LABEL for component K. */
static StoreGroup enter_model(RowsFile *file, const Fitted *fitted) {
    StoreGroup *root = file->is_inside ? &file->group : &file->store.root;
    const char *name = fitted->model.label;
    if (file->component > 0)
        name = pool_printf(root->store->pool, "%d_%s", file->component, name);
    have_memory(root->store, root->store->pool);
    return store_enter(root, name);
}

enum { PIECE_ROWS = 1 << 17 };
enum { TARGETS = -1, WEIGHTS = -2 };

/* An input, or one of those two. It goes in pieces, since the rows may be many. */
static void put_column(Stream *stream, const RowView *view, int column, int *rows, double *values) {
    FOR_PARTS (piece, ((Span){0, view->n_rows}), PIECE_ROWS) {
        for (int i = 0; i < piece.count; i++) {
            rows[i] = (int)piece.first + i;
            if (column < 0)
                values[i] = (column == TARGETS ? row_view_target : row_view_weight)(view, rows[i]);
        }
        if (column >= 0)
            row_view_gather(view, column, rows, (int)piece.count, values);
        stream_put(stream, MAX(column, -1), piece);
    }
}

bool put_process_rows(RowsFile *file, Store *results, Fitted *fitted) {
    if (!file->is_open && !results->failed)
        start_writing(file, results);
    const RowView view = fitted_rows(fitted);
    LOCAL_POOL pool = {0};
    int *rows = POOL_NEW(&pool, int, PIECE_ROWS);
    double *values = POOL_NEW(&pool, double, PIECE_ROWS);
    TRY(have_memory(results, &pool));
    StoreGroup group = enter_model(file, fitted);
    store_dimension(&group, "input", view.n_inputs, NO_VALUES, "input of the model");
    store_dimension(&group, "row", view.n_rows, NO_VALUES, "row or centre");
    Stream stream = store_begin(
        &group, (Variable){"u", VALUES(values), "input row", "inputs, mapped onto their ranges"});
    for (int input = 0; input < view.n_inputs; input++)
        put_column(&stream, &view, input, rows, values);
    stream_end(&stream);
    const Variable others[] = {{"t", VALUES(values), "row", "target"},
                               {"weight", VALUES(values), "row", "row weight"}};
    for (int i = 0; view.targets && i < (view.weights ? 2 : 1); i++) {
        stream = store_begin(&group, others[i]);
        put_column(&stream, &view, i == 0 ? TARGETS : WEIGHTS, rows, values);
        stream_end(&stream);
    }
    store_leave(&group);
    return store_note(results, !group.store->failed);
}

bool rows_file_close(RowsFile *file) {
    if (file->is_open && file->is_inside)
        store_leave(&file->group);
    return !file->is_open || file->is_inside || store_close(&file->store);
}

static bool publish_rows(const RowsFile *file, const char *rows_path, const char *temporary,
                         const char *path, Error *error) {
    struct stat results;
    const bool has_mode = stat(path, &results) == 0 || stat(temporary, &results) == 0;
    const mode_t mode = has_mode ? (results.st_mode & file->permissions) | S_IRUSR : 0;
    if (has_mode) /* not every file system has modes */
        (void)chmod(file->temporary, mode);
    TRY(publish_within(file->temporary, rows_path, file->permissions, error));
    if (has_mode)
        (void)chmod(rows_path, mode);
    return true;
}

/* The rows go first, so whichever results bear the name after a kill can find theirs. */
bool publish_with_rows(const RowsFile *file, const char *temporary, const char *path, Pool *pool,
                       Error *error) {
    const char *rows_path = rows_file_path(path, pool), *replaced = replaced_path(rows_path, pool);
    TRY(succeeded(pool_status(pool), error));
    rows_file_settle(path);
    TRY(!file->temporary || rows_file_check(path, file->identity, true, error));
    const bool is_in_use = access(rows_path, F_OK) == 0 &&
                           has_identity(rows_path, attribute_of(path, "rows_identity", pool), pool);
    if (is_in_use && rename(rows_path, replaced) != 0)
        return FAILED(error, "cannot replace %s: %s", rows_path, strerror(errno));
    TRY(!file->temporary || publish_rows(file, rows_path, temporary, path, error));
    TRY(publish_within(temporary, path, file->permissions, error));
    (void)unlink(replaced);
    return true;
}

/* ---- Reading ---- */

static bool start_reading(RowsFile *file, Store *results, const char *label) {
    file->is_inside = !store_has_attribute(&results->root, "rows_identity");
    if (file->is_inside) {
        file->group = store_enter(&results->root, "rows");
        return file->is_open = true;
    }
    const char *path = results->path;
    store_get_attribute(&results->root, "rows_identity", VALUES(&file->identity));
    TRY(!results->failed && follow_links(&path, results->pool, results->error));
    const char *as_before = pool_printf(results->pool, "%s.rows.h5", path); /* in 0.2.0 */
    path = rows_file_path(path, results->pool);
    const char *others[] = {as_before, replaced_path(path, results->pool)};
    TRY(have_memory(results, results->pool));
    for (size_t i = 0; i < COUNT_OF(others); i++)
        if (has_identity(others[i], file->identity, results->pool))
            path = others[i];
    if (access(path, F_OK) != 0)
        return BAD_INPUT(results->error,
                         "%s needs the rows in %s, which is missing; keep the two files together",
                         label, path);
    file->is_open = true;
    const char *found = NULL;
    store_open(&file->store, path, results->pool, results->error);
    store_get_attribute(&file->store.root, "identity", VALUES(&found));
    TRY(!file->store.failed);
    return strcmp(found, file->identity) == 0 ||
           BAD_INPUT(results->error, "%s holds the rows of another job than %s", path,
                     results->path);
}

static void get_rows(StoreGroup *group, int max_rows, ProcessRows *rows) {
    Store *store = group->store;
    const int n_inputs = rows->inputs.n_inputs;
    const int64_t count = store_count(group, "u", (int64_t)max_rows * n_inputs);
    const int n = (int)(count / n_inputs);
    double *u = POOL_NEW(store->pool, double, count), *t = POOL_NEW(store->pool, double, n);
    rows->inputs = points_new(store->pool, n, n_inputs);
    store_get(group, "u", VALUES(u), (int64_t)n * n_inputs);
    if (!have_memory(store, store->pool) || !store_check(store, are_finite(u, count), "u"))
        return;
    points_append(&rows->inputs, &(Points){n, n_inputs, n, .u = u}, NULL, n);
    if (!store_has(group, "t"))
        return;
    store_get(group, "t", VALUES(t), n);
    store_check(store, are_finite(t, n), "t");
    rows->targets = t;
    double *weights = store_has(group, "weight") ? POOL_NEW(store->pool, double, n) : NULL;
    if (weights)
        store_get(group, "weight", VALUES(weights), n);
    for (int i = 0; weights && i < n; i++)
        store_check(store, is_positive(weights[i]), "weight");
    rows->weights = weights;
}

bool get_process_rows(RowsFile *file, Store *results, Fitted *fitted) {
    TRY(!results->failed);
    TRY(file->is_open || store_note(results, start_reading(file, results, fitted->model.label)));
    StoreGroup group = enter_model(file, fitted);
    get_rows(&group, MAX(fitted->model.type->max_rows, MAX_PROCESS_ROWS), &fitted->rows);
    store_leave(&group);
    return store_note(results, !group.store->failed) && have_memory(results, results->pool);
}
