/* Reads and writes any map of the config from its table of keys. */
#include "io/config/keys.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

static bool applies(const Key *key, const void *record) {
    return !key->applies || key->applies(record, key);
}

static bool is_blank(const Node *node) {
    return node->kind == NODE_TEXT && !node->quoted && !node->text[0];
}

bool node_is_null(const Node *node) {
    return node->kind == NODE_TEXT && !node->quoted &&
           (strcasecmp(node->text, "null") == 0 || strcmp(node->text, "~") == 0);
}

/* Those that apply to the record, or all if it is NULL. */
static Words key_names(const Section *section, const void *record) {
    Words words = {0};
    for (int k = 0; k < section->n_keys; k++)
        if (!record || applies(&section->keys[k], record))
            words.items[words.count++] = section->keys[k].name;
    return words;
}

static const Key *find_key(const Section *section, const char *name) {
    for (int k = 0; k < section->n_keys; k++)
        if (strcmp(section->keys[k].name, name) == 0)
            return &section->keys[k];
    return NULL;
}

/* The top-level key under which `name` would have been known, or NULL. */
static const char *home_of(const char *name) {
    for (int k = 0; k < config_section.n_keys; k++) {
        const Key *key = &config_section.keys[k];
        if (key->section && find_key(key->section, name))
            return key->name;
    }
    return NULL;
}

static bool refuse_unknown(const Section *section, const Node *key, Error *error) {
    const Words known = key_names(section, NULL);
    const char *home = home_of(key->text), *nearest = words_nearest(&known, key->text);
    char list[HINT_SIZE];
    if (strchr(key->text, ':'))
        return BAD_NODE(key, error, "unknown key '%.60s'; put a space after the colon", key->text);
    if (find_key(&config_section, key->text))
        return BAD_NODE(key, error, "unknown key '%s' here; it belongs at the top level",
                        key->text);
    if (home && !nearest)
        return BAD_NODE(key, error, "unknown key '%s' here; it belongs under %s", key->text, home);
    if (nearest)
        return BAD_NODE(key, error, "unknown key '%.60s'; did you mean '%s'?", key->text, nearest);
    return BAD_NODE(key, error, "unknown key '%.60s'; the keys here are %s", key->text,
                    words_join(&known, " and ", list));
}

/* Stops at the first fault, so it never looks at more keys than the section has. */
static bool check_keys(const Section *section, const Node *map, Error *error) {
    for (const Node *value = map->first; value; value = value->next) {
        const Node *key = value->key, *first = node_find(map, key->text);
        if (!find_key(section, key->text))
            return refuse_unknown(section, key, error);
        if (first != value)
            return BAD_NODE(key, error, "the key '%s' is given twice", key->text);
    }
    return true;
}

static bool note_origin(const ConfigReader *reader, Given given) {
    Pool *pool = &reader->config->pool;
    Origin *origin = POOL_NEW(pool, Origin, 1);
    if (origin) {
        *origin = (Origin){pool_printf(pool, "%s", given.name), node_where(given.node->key, pool),
                           reader->config->origins};
        reader->config->origins = origin;
    }
    return succeeded(pool_status(pool), reader->error);
}

static bool read_key(const ConfigReader *reader, const Section *section, const Key *key,
                     const Node *map, const char *prefix, void *record) {
    char name[64], list[HINT_SIZE];
    (void)snprintf(name, sizeof name, "%s%s%s", prefix, prefix[0] ? "." : "", key->name);
    void *field = (char *)record + key->offset;
    const Node *node = node_find(map, key->name);
    const Given given = {key, node, name};

    /* A heading may be left with nothing under it, but a lost value must not become a default. */
    if (node && !node_is_null(node) && !(is_blank(node) && key->section)) {
        if (!applies(key, record)) {
            const Words taken = key_names(section, record);
            return BAD_NODE(node->key, reader->error, "%s does not take '%s'; it takes %s",
                            section->subject(record), key->name, words_join(&taken, " and ", list));
        }
        if (is_blank(node))
            return BAD_NODE(node->key, reader->error, "%s has no value", name);
        const bool in_list = !prefix[0] && section != &config_section;
        return (in_list || note_origin(reader, given)) && key->type->read(reader, given, field);
    }
    if (!applies(key, record))
        return true;
    const Node *heading = map->key ? map->key : map;
    if (key->required)
        return key->missing ? BAD_NODE(heading, reader->error, "%s", key->missing)
                            : BAD_NODE(heading, reader->error, "%s is missing", name);
    const bool is_newer = reader->is_resolved && key->older && !key->terse;
    Node fallback = {
        .text = is_newer ? key->older : key->fallback, .source = map->source, .line = map->line};
    if (key->type == &type_section)
        fallback.kind = NODE_MAP;
    else if (!key->fallback)
        return true;
    return key->type->read(reader, (Given){key, &fallback, name}, field);
}

bool section_read(const ConfigReader *reader, const Section *section, const Node *map,
                  const char *name, void *record) {
    TRY(check_keys(section, map, reader->error));
    for (int k = 0; k < section->n_keys; k++)
        TRY(read_key(reader, section, &section->keys[k], map, name, record));
    return !section->finish || section->finish(reader, map, record);
}

static bool is_written_as(Held held, const char *expected) {
    YamlWriter *writer = expected ? writer_new() : NULL;
    if (!writer)
        return false;
    Pool pool = {0};
    Error ignored;
    const char *text = NULL;
    held.key->type->write(writer, held);
    const bool same = writer_finish(writer, &pool, &text, &ignored) &&
                      strcspn(text, "\n") == strlen(expected) &&
                      strncmp(text, expected, strlen(expected)) == 0;
    pool_release(&pool);
    return same;
}

static bool is_left_out(Held held) {
    const Key *key = held.key;
    const char *count = (const char *)held.field + key->type->offset;
    return (key->type->size > 0 && memcmp(count, &(int64_t){0}, key->type->size) == 0) ||
           (key->terse && is_written_as(held, key->fallback)) ||
           (held.view == CONFIG_IDENTITY && (key->not_identity || is_written_as(held, key->older)));
}

void section_write(YamlWriter *writer, const Section *section, const void *record, ConfigView view,
                   bool one_line) {
    writer_open(writer, NODE_MAP, one_line);
    for (const Key *key = section->keys; key < section->keys + section->n_keys; key++) {
        const Held held = {key, (const char *)record + key->offset, view};
        if (!applies(key, record) || is_left_out(held))
            continue;
        writer_word(writer, "%s", key->name);
        key->type->write(writer, held);
    }
    writer_close(writer, NODE_MAP);
}

static bool read_section(const ConfigReader *reader, Given given, void *field) {
    const Section *section = given.key->section;
    if (given.node->kind == NODE_MAP)
        return section_read(reader, section, given.node, given.name, field);
    const Words keys = key_names(section, NULL);
    char list[HINT_SIZE];
    return refuse_value(reader, given, "a map with keys among %s",
                        words_join(&keys, " and ", list));
}

static void write_section(YamlWriter *writer, Held held) {
    section_write(writer, held.key->section, held.field, held.view, false);
}

const KeyType type_section = {read_section, write_section, .size = 0};
