/* A config file becomes a tree, the command line's options are grafted onto it, and the table of
 * keys reads the result. So an option is checked exactly as the same key in a file. */
#include "io/config/config.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/stat.h>
#include <unistd.h>
#include <xxhash.h>

#include "io/config/keys.h"

typedef struct {
    Node *root;
    const char *working_folder;
    Pool *pool;
    Error *error;
} Draft;

static bool allocated(const Draft *draft) {
    return succeeded(pool_status(draft->pool), draft->error);
}

static const YamlSource *new_source(const Draft *draft, YamlSource source) {
    YamlSource *copy = POOL_NEW(draft->pool, YamlSource, 1);
    if (copy)
        *copy = source;
    return allocated(draft) ? copy : NULL;
}

static const YamlSource *option_source(const Draft *draft, const char *option) {
    return new_source(draft, (YamlSource){option, draft->working_folder, false});
}

/* Replaces the map's value for the key, or adds it. */
static void put(Node *map, const Node *key, Node *value) {
    Node **link = &map->first;
    while (*link && strcmp((*link)->key->text, key->text) != 0)
        link = &(*link)->next;
    value->key = key;
    value->next = *link ? (*link)->next : NULL;
    map->count += !*link;
    *link = value;
}

/* Sets the key at a path such as "data.generate.rows", making the maps on the way to it. */
static bool graft(const Draft *draft, const char *path, Node *value) {
    Node *map = draft->root;
    for (;;) {
        const size_t length = strcspn(path, ".");
        const Node *key = node_new(draft->pool, NODE_TEXT, path, length, value->source);
        Node *fresh = node_new(draft->pool, NODE_MAP, "", 0, value->source);
        TRY(allocated(draft));
        if (!path[length]) {
            put(map, key, value);
            return true;
        }
        Node *inner = node_find(map, key->text);
        if (inner && inner->kind == NODE_LIST)
            return BAD_NODE(value, draft->error, "%s is a list; set all of it, as in %s=[...]",
                            key->text, key->text);
        if (!inner || inner->kind == NODE_TEXT)
            put(map, key, inner = fresh);
        map = inner;
        path += length + 1;
    }
}

static bool apply_setting(const Draft *draft, const char *setting) {
    const char *equals = strchr(setting, '=');
    if (!equals || equals == setting)
        return BAD_INPUT(draft->error, "--set needs KEY=VALUE, such as replicates=0, not '%.60s'",
                         setting);
    const char *path = pool_printf(draft->pool, "%.*s", (int)(equals - setting), setting);
    TRY(allocated(draft));
    const YamlSource *source = option_source(draft, pool_printf(draft->pool, "--set %.60s", path));
    Node *value = NULL;
    return source &&
           document_parse(equals + 1, strlen(equals + 1), source, draft->pool, &value,
                          draft->error) &&
           graft(draft, path, value);
}

/* The text is taken as it is, not as YAML. */
static bool apply_text(const Draft *draft, const char *option, const char *path, const char *text) {
    if (!text)
        return true;
    Node *value =
        node_new(draft->pool, NODE_TEXT, text, strlen(text), option_source(draft, option));
    TRY(allocated(draft));
    value->quoted = true;
    return graft(draft, path, value);
}

/* The text is a YAML list, with or without its brackets. */
static bool apply_list(const Draft *draft, const char *option, const char *path, const char *text) {
    if (!text)
        return true;
    const char *list = *text == '[' ? text : pool_printf(draft->pool, "[%s]", text);
    const YamlSource *source = option_source(draft, option);
    Node *value = NULL;
    return source &&
           document_parse(list, strlen(list), source, draft->pool, &value, draft->error) &&
           graft(draft, path, value);
}

/* The next comma outside brackets and double quotes, or the end. */
static const char *end_of_name(const char *text) {
    bool quoted = false;
    for (int depth = 0; *text && (*text != ',' || depth > 0 || quoted); text++) {
        quoted ^= *text == '"';
        depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
    }
    return text;
}

static bool apply_names(const Draft *draft, const char *option, const char *path,
                        const char *names) {
    if (!names)
        return true;
    Node *list = node_new(draft->pool, NODE_LIST, "", 0, option_source(draft, option));
    TRY(allocated(draft));
    for (Node **link = &list->first;; link = &(*link)->next) {
        names += strspn(names, " ");
        const char *end = end_of_name(names);
        size_t length = end - names;
        while (length > 0 && names[length - 1] == ' ')
            length--;
        if (length == 0)
            return BAD_NODE(list, draft->error, "a name is empty; write the columns as a,b,c");
        const size_t quoted = length > 2 && names[0] == '"' && names[length - 1] == '"';
        *link = node_new(draft->pool, NODE_TEXT, names + quoted, length - 2 * quoted, list->source);
        TRY(allocated(draft));
        list->count++;
        if (!*end)
            return graft(draft, path, list);
        names = end + 1;
    }
}

/* Unlike the other options, this adds to the config's list, so excluded columns stay excluded. */
static bool apply_exclude(const Draft *draft, const char *names) {
    const Node *data = node_find(draft->root, "data");
    Node *earlier = data && names ? node_find(data, "exclude") : NULL;
    TRY(apply_names(draft, "--exclude", "data.exclude", names));
    if (!earlier || node_is_null(earlier))
        return true;
    Node *list = node_find(data, "exclude"), *last = list->first;
    while (last->next)
        last = last->next;
    earlier->next = NULL;
    last->next = earlier->kind == NODE_LIST ? earlier->first : earlier;
    list->count += count_items(earlier);
    return true;
}

static bool is_named_as_config(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot && (strcasecmp(dot, ".yaml") == 0 || strcasecmp(dot, ".yml") == 0 ||
                   strcasecmp(dot, ".json") == 0);
}

/* The folder of a config file; for one that is piped in, the working directory. */
static const char *folder_of(const Draft *draft, const char *path) {
    const char *slash = strrchr(path, '/');
    struct stat status;
    if (!slash || strcmp(path, "/dev/stdin") == 0 || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return draft->working_folder;
    if (path[0] == '/')
        return pool_printf(draft->pool, "%.*s", (int)(slash - path), path);
    return pool_printf(draft->pool, "%s/%.*s", draft->working_folder, (int)(slash - path), path);
}

/* Reads at most one byte past the limit. */
static bool read_file(const Draft *draft, const char *path, char **text, size_t *length) {
    *text = POOL_NEW(draft->pool, char, DOCUMENT_MAX_BYTES + 1);
    TRY(allocated(draft));
    FILE *file = fopen(path, "rb");
    if (file)
        *length = fread(*text, 1, DOCUMENT_MAX_BYTES + 1, file);
    const bool failed = !file || ferror(file);
    const int cause = errno;
    if (file)
        (void)fclose(file);
    return !failed || BAD_INPUT(draft->error, "cannot read %s: %s", path, strerror(cause));
}

static bool parse_root(Draft *draft, const char *text, size_t length, const YamlSource *source) {
    TRY(document_parse(text, length, source, draft->pool, &draft->root, draft->error));
    if (draft->root->kind == NODE_TEXT && !draft->root->text[0])
        draft->root->kind = NODE_MAP;
    return draft->root->kind == NODE_MAP ||
           BAD_NODE(draft->root, draft->error,
                    "a config is a map with keys such as data and models");
}

static bool has_known_key(const Node *root) {
    for (int k = 0; k < config_section.n_keys; k++)
        if (node_find(root, config_section.keys[k].name))
            return true;
    return false;
}

static bool load_file(Draft *draft, const char *path) {
    char *text = NULL;
    size_t length = 0;
    TRY(read_file(draft, path, &text, &length));
    const YamlSource *source = new_source(draft, (YamlSource){path, folder_of(draft, path), true});
    TRY(source);
    const bool parsed = length <= DOCUMENT_MAX_BYTES
                            ? parse_root(draft, text, length, source)
                            : BAD_INPUT(draft->error, "%s: the config is past the limit of %d MiB",
                                        path, DOCUMENT_MAX_BYTES >> 20);
    if (is_named_as_config(path) || (draft->root && has_known_key(draft->root)))
        return parsed;
    return BAD_INPUT(draft->error,
                     "%s is not a config; if it is a data file, add --target NAME to say which "
                     "column to predict",
                     path);
}

static bool draft_request(Draft *draft, const JobRequest *request) {
    char *folder = getcwd(NULL, 0);
    if (!folder)
        return BAD_INPUT(draft->error, "cannot find the working directory: %s", strerror(errno));
    draft->working_folder = pool_printf(draft->pool, "%s", folder);
    free(folder);
    if (request->target && !is_named_as_config(request->path)) {
        draft->root = node_new(draft->pool, NODE_MAP, "", 0, option_source(draft, request->path));
        TRY(allocated(draft) && apply_text(draft, "the command line", "data.file", request->path));
    } else {
        TRY(allocated(draft) && load_file(draft, request->path));
    }
    for (int i = 0; i < request->settings.count; i++)
        TRY(apply_setting(draft, request->settings.items[i]));
    return apply_names(draft, "--target", "data.target", request->target) &&
           (!request->together || apply_setting(draft, "data.together=true")) &&
           apply_names(draft, "--inputs", "data.inputs", request->inputs) &&
           apply_exclude(draft, request->exclude) &&
           apply_names(draft, "--categories", "data.categories", request->categories) &&
           apply_text(draft, "--group-by", "data.group_by", request->group_by) &&
           apply_text(draft, "--sigma", "data.sigma", request->sigma) &&
           apply_list(draft, "--missing", "data.missing", request->missing) &&
           apply_text(draft, "--lines", "data.lines", request->lines) &&
           apply_text(draft, "--transform", "data.transform", request->transform) &&
           apply_text(draft, "--output", "output.file", request->output);
}

/* The order of a map's keys does not count. */
// NOLINTNEXTLINE(misc-no-recursion): to DOCUMENT_MAX_DEPTH
static uint64_t hash_request(const Node *node, uint64_t seed) {
    static const char *const local[] = {"file", "test", "resources", "output"};
    const char *key = node->key ? node->key->text : "";
    for (size_t i = 0; i < COUNT_OF(local); i++)
        if (strcmp(key, local[i]) == 0)
            return 0;
    seed = XXH3_64bits_withSeed(key, strlen(key), seed);
    uint64_t hash = XXH3_64bits_withSeed(node->text, strlen(node->text), seed);
    for (const Node *child = node->first; child; child = child->next)
        hash += hash_request(child, node->kind == NODE_LIST ? hash : seed);
    return hash;
}

static bool read_draft(const Draft *draft, const char *name, bool is_resolved, Config *config) {
    config->name = pool_printf(&config->pool, "%s", name);
    const ConfigReader reader = {config, draft->error, is_resolved};
    return section_read(&reader, &config_section, draft->root, "", config) &&
           succeeded(pool_status(&config->pool), draft->error);
}

/* The last step of both loading and parsing. */
static bool conclude(bool ok, Pool *scratch, Config *config) {
    pool_release(scratch);
    if (!ok)
        config_free(config);
    return ok;
}

bool config_load(const JobRequest *request, Config *config, Error *error) {
    *config = (Config){0};
    Pool scratch = {0};
    Draft draft = {.pool = &scratch, .error = error};
    const int chosen = request->targets ? request->targets->chosen : 0;
    Names targets = {0};
    const bool ok = draft_request(&draft, request) &&
                    targets_choose(draft.root, chosen, &config->pool, &targets, error) &&
                    read_draft(&draft, request->path, false, config) &&
                    targets_apply(config, targets, request->targets, error);
    config->lists_models = config->n_entries > 0;
    config->request_hash = ok ? hash_request(draft.root, 0) : 0;
    for (int i = 0; ok && targets.count > 1 && i < targets.count; i++)
        config->request_hash += XXH3_64bits(targets.items[i], strlen(targets.items[i]));
    return conclude(ok, &scratch, config);
}

static bool parse(const char *text, const char *name, bool is_resolved, Config *config,
                  Error *error) {
    *config = (Config){0};
    Pool scratch = {0};
    Draft draft = {.pool = &scratch, .error = error};
    const YamlSource source = {name, NULL, true};
    const bool ok = parse_root(&draft, text, strlen(text), &source) &&
                    read_draft(&draft, name, is_resolved, config);
    return conclude(ok, &scratch, config);
}

bool config_parse(const char *text, const char *name, Config *config, Error *error) {
    return parse(text, name, false, config, error);
}

bool config_adopt(Config *config, const char *text, Error *error) {
    Config adopted;
    TRY(parse(text, config->name, true, &adopted, error));
    adopted.data.file = config->data.file;
    adopted.data.test = config->data.test;
    adopted.output = config->output;
    adopted.resources = config->resources;
    adopted.lists_models = config->lists_models;
    adopted.component = config->component;
    adopted.request_hash = config->request_hash;
    const char **paths[] = {&adopted.data.file, &adopted.data.test, &adopted.output.file};
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        *paths[i] = *paths[i] ? pool_printf(&adopted.pool, "%s", *paths[i]) : NULL;
    config_free(config);
    *config = adopted;
    return succeeded(pool_status(&config->pool), error);
}

bool config_is_in_file(const char *path) {
    Pool scratch = {0};
    Error ignored;
    Draft draft = {.working_folder = "", .pool = &scratch, .error = &ignored};
    (void)load_file(&draft, path);
    const bool found = draft.root && draft.root->kind == NODE_MAP && has_known_key(draft.root);
    pool_release(&scratch);
    return found;
}

bool config_format(const Config *config, ConfigView view, Pool *pool, const char **text,
                   Error *error) {
    YamlWriter *writer = writer_new();
    if (!writer)
        return succeeded(MARLIK_NO_MEMORY, error);
    section_write(writer, &config_section, config, view, false);
    TRY(writer_finish(writer, pool, text, error));
    return strlen(*text) <= DOCUMENT_MAX_BYTES ||
           BAD_INPUT(error, "%s: written out in full, the config is past the limit of %d MiB",
                     config->name, DOCUMENT_MAX_BYTES >> 20);
}

void config_free(Config *config) {
    pool_release(&config->pool);
    *config = (Config){0};
}
