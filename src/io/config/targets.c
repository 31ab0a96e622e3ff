#include "io/config/targets.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#include "io/config/keys.h"
#include "io/config/patterns.h"

/* ---- The keys ---- */

static bool read_targets(const ConfigReader *reader, Given given, void *record) {
    return type_name.read(reader, given, &((DataConfig *)record)->target);
}

static void write_targets(YamlWriter *writer, Held held) {
    const DataConfig *data = held.field;
    held.field = data->together ? (const void *)&data->targets : &data->target;
    (data->together ? &type_names : &type_name)->write(writer, held);
}

const KeyType type_targets = {read_targets, write_targets, .size = 0};

static bool is_asked(const Node *map, const char *key) {
    const Node *node = node_find(map, key);
    return node && !node_is_null(node) && strcmp(node->text, "auto") != 0;
}

/* Scores have no logarithm and no bounds. */
bool targets_finish_curve(const ConfigReader *reader, const Node *map, Config *config) {
    DataConfig *data = &config->data;
    const Node *keys = node_find(map, "data");
    const bool has_bounds =
        isfinite(bounds_ends(data->bounds).low) || isfinite(bounds_ends(data->bounds).high);
    const char *refused = is_asked(keys, "transform") && data->transform != TRANSFORM_NONE
                              ? "transform"
                          : is_asked(keys, "bounds") && has_bounds ? "bounds"
                          : data->test                             ? "test"
                                                                   : NULL;
    if (refused)
        return BAD_NODE(node_find(keys, refused), reader->error,
                        "targets that are fitted together do not take '%s'", refused);
    data->transform = TRANSFORM_NONE;
    data->bounds = (Bounds){0, 0};
    config->replicates = is_asked(map, "replicates") ? config->replicates : 0;
    return true;
}

/* ---- One job for each ---- */

bool targets_choose(Node *root, int chosen, Pool *pool, Names *names, Error *error) {
    Node *data = node_find(root, "data"), *list = data ? node_find(data, "target") : NULL;
    if (!list || list->kind == NODE_MAP || count_items(list) == 0)
        return true;
    *names = (Names){POOL_NEW(pool, const char *, count_items(list)), 0};
    TRY(succeeded(pool_status(pool), error));
    for (const Node *item = first_item(list); item; item = next_item(list, item)) {
        if (item->kind != NODE_TEXT)
            return BAD_NODE(item, error, "data.target must be a name or a list of names");
        names->items[names->count++] = pool_printf(pool, "%s", item->text);
        TRY(succeeded(pool_status(pool), error));
    }
    if (list->kind == NODE_LIST)
        *list = (Node){NODE_TEXT, names->items[MIN(chosen, names->count - 1)],
                       true,      list->key,
                       NULL,      list->next,
                       0,         list->source,
                       list->line};
    return true;
}

/* NAME.TARGET.h5, with "_" for punctuation in the target. The target's number is added if an
 * earlier target would get the same name, ignoring letter case. */
static const char *output_of(const char *output, const char *target, Names earlier, Pool *pool) {
    const size_t length = strlen(output);
    const int stem = (int)length - (length > 3 && strcmp(output + length - 3, ".h5") == 0 ? 3 : 0);
    char plain[101] = "";
    size_t count = strnlen(target, sizeof plain - 1);
    while ((target[count] & 0xc0) == 0x80 && count > 0) /* not inside a UTF-8 letter */
        count--;
    for (size_t i = 0; i < count; i++)
        plain[i] = isalnum((unsigned char)target[i]) || target[i] == '-' || target[i] & 0x80
                       ? target[i]
                       : '_';
    if (strcasecmp(plain, "rows") == 0) /* NAME.rows.h5 is the rows file of NAME.h5 */
        plain[count] = '_';
    const char *path = pool_printf(pool, "%.*s.%s.h5", stem, output, plain);
    for (int i = 0; path && i < earlier.count; i++)
        if (strcasecmp(earlier.items[i], path) == 0)
            return pool_printf(pool, "%.*s.%s.%d.h5", stem, output, plain, earlier.count + 1);
    return path;
}

static bool is_among(const char *name, Names names) {
    for (int i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0)
            return true;
    return false;
}

static bool leave_out_others(Config *config, Names names, Error *error) {
    DataConfig *data = &config->data;
    const bool names_inputs = data->inputs.count > 0;
    const Names old = names_inputs ? data->inputs : data->exclude;
    Names kept = {POOL_NEW(&config->pool, const char *, old.count + names.count), 0};
    TRY(succeeded(pool_status(&config->pool), error));
    for (int i = 0; i < old.count; i++)
        if (!is_among(old.items[i], names))
            kept.items[kept.count++] = old.items[i];
    for (int i = 0; !names_inputs && i < names.count; i++)
        if (strcmp(names.items[i], data->target) != 0)
            kept.items[kept.count++] = names.items[i];
    *(names_inputs ? &data->inputs : &data->exclude) = kept;
    return kept.count > 0 ||
           BAD_INPUT(error, "%s: every input is a target", config_where(config, "data.inputs"));
}

bool check_rereadable(const char *path, Error *error) {
    struct stat status;
    return !path || stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           S_ISDIR(status.st_mode) ||
           BAD_INPUT(error, "%s is read more than once, so it must be a file, not a pipe", path);
}

static bool check_separate(const Config *config, Names names, int chosen, Error *error) {
    const char *where = config_where(config, "data.target");
    if (names.count > MAX_TARGETS || chosen >= names.count)
        return BAD_INPUT(error,
                         "%s: data.target must name 1 to %d columns, unless they are fitted "
                         "--together",
                         where, MAX_TARGETS);
    for (int i = 1; i < names.count; i++)
        if (is_among(names.items[i], (Names){names.items, i}))
            return BAD_INPUT(error, "%s: data.target names '%.80s' twice", where, names.items[i]);
    return true;
}

bool targets_apply(Config *config, Names names, TargetList *list, Error *error) {
    DataConfig *data = &config->data;
    const int chosen = list ? list->chosen : 0;
    if (!data->file)
        return true;
    TRY(patterns_expand(config, &names, error));
    TRY(data->together || check_separate(config, names, chosen, error));
    data->target = names.items[chosen];
    if (data->together) {
        data->targets = names;
        return check_rereadable(data->file, error) &&
               (names.count < 2 || leave_out_others(config, names, error));
    }
    if (names.count < 2)
        return true;
    TRY(check_rereadable(config->name, error) && check_rereadable(config->data.file, error) &&
        check_rereadable(config->data.test, error));
    TRY(leave_out_others(config, names, error));
    Pool *pool = list ? &list->pool : &config->pool;
    Names outputs = {POOL_NEW(pool, const char *, names.count), 0};
    for (; outputs.count < names.count && !pool->exhausted; outputs.count++)
        outputs.items[outputs.count] =
            output_of(config->output.file, names.items[outputs.count], outputs, pool);
    TRY(succeeded(pool_status(pool), error));
    config->output.file = pool_printf(&config->pool, "%s", outputs.items[chosen]);
    if (list)
        list->outputs = outputs;
    return succeeded(pool_status(&config->pool), error);
}
