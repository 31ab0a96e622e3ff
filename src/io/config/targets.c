#include "io/config/targets.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>

bool targets_choose(Node *root, int chosen, Pool *pool, Names *names, Error *error) {
    Node *data = node_find(root, "data"), *list = data ? node_find(data, "target") : NULL;
    if (!list || list->kind != NODE_LIST || list->count == 0)
        return true;
    if (list->count > MAX_TARGETS || chosen >= list->count)
        return BAD_NODE(list, error, "data.target must name 1 to %d columns", MAX_TARGETS);
    *names = (Names){POOL_NEW(pool, const char *, list->count), 0};
    TRY(succeeded(pool_status(pool), error));
    for (const Node *item = list->first; item; item = item->next) {
        if (item->kind != NODE_TEXT)
            return BAD_NODE(item, error, "data.target must be a name or a list of names");
        for (int i = 0; i < names->count; i++)
            if (strcmp(names->items[i], item->text) == 0)
                return BAD_NODE(item, error, "data.target names '%.80s' twice", item->text);
        names->items[names->count++] = pool_printf(pool, "%s", item->text);
        TRY(succeeded(pool_status(pool), error));
    }
    *list = (Node){NODE_TEXT, names->items[chosen], true,      list->key, NULL, list->next,
                   0,         list->source,         list->line};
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

static bool check_rereadable(const char *path, Error *error) {
    struct stat status;
    return !path || stat(path, &status) != 0 || S_ISREG(status.st_mode) ||
           S_ISDIR(status.st_mode) ||
           BAD_INPUT(error, "%s is read once for each target, so it must be a file, not a pipe",
                     path);
}

bool targets_apply(Config *config, Names names, TargetList *list, Error *error) {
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
    config->output.file = pool_printf(&config->pool, "%s", outputs.items[list ? list->chosen : 0]);
    if (list)
        list->outputs = outputs;
    return succeeded(pool_status(&config->pool), error);
}
