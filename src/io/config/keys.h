/* The table of keys that reading, --set and the resolved config all work from. To add a key, add a
 * field in grid/config.h and a row in keys.c. */
#pragma once

#include "grid/config.h"
#include "io/config/document.h"
#include "io/config/view.h"

#define FIELD(Record, member)                                                                      \
    .offset = offsetof(Record, member), .size = sizeof(((Record *)NULL)->member)

typedef struct Key Key;

typedef struct {
    Config *config; /* its pool takes the values */
    Error *error;
    bool is_resolved; /* config_format wrote it, so it lacks only keys that came later */
} ConfigReader;

/* NULL, with the error set, on failure. */
static inline void *reader_take(const ConfigReader *reader, int count, size_t size) {
    void *items = pool_take(&reader->config->pool, count, size);
    return succeeded(items ? MARLIK_OK : MARLIK_NO_MEMORY, reader->error) ? items : NULL;
}

/* A value to read: `name` is the key as messages give it, such as "data.generate.rows". */
typedef struct {
    const Key *key;
    const Node *node;
    const char *name;
} Given;

/* A value to write. */
typedef struct {
    const Key *key;
    const void *field;
    ConfigView view;
} Held;

/* How a field is read and written. One that holds nothing is left out of the resolved config. */
typedef struct {
    bool (*read)(const ConfigReader *reader, Given given, void *field);
    void (*write)(YamlWriter *writer, Held held);
    size_t offset, size; /* of the count or pointer in it that is then 0; size 0 if there is none */
} KeyType;

/* The keys of one map, which is read into one record in their order. */
typedef struct {
    const Key *keys;
    int n_keys;
    /* What decides which keys apply, for "gaussian does not take 'degree'". */
    const char *(*subject)(const void *record);
    /* Checks that involve several keys, or NULL. */
    bool (*finish)(const ConfigReader *reader, const Node *map, void *record);
} Section;

struct Key {
    const char *name;
    const KeyType *type;
    size_t offset, size;  /* of its field in the record */
    const char *fallback; /* the default, as a user would type it; NULL leaves the field 0 */
    const char *missing;  /* what to say of a required key, in place of "NAME is missing" */
    bool required;
    bool not_identity; /* it does not change the computed numbers */
    bool terse;        /* it is not written while it holds its fallback */
    /* For a key that an older release lacked: the value, as text, that behaves as that did. At that
     * value the key stays out of the identity, so that older checkpoints still match. */
    const char *older;
    /* Whether the key applies, given those before it. NULL if it always does. */
    bool (*applies)(const void *record, const Key *key);
    unsigned bit; /* for `applies` to test */

    double min, max;                  /* of a number, or of each number in a list */
    const char *why;                  /* the reason for `min`, if it needs one */
    const char *zero_word;            /* such as "auto", held as 0 */
    bool takes_auto;                  /* "auto" is held as AUTO */
    const char *(*choice)(int value); /* the names of an enum, and NULL past the last */
    const Section *section;
};

typedef struct {
    PartEntry *items;
    int count;
} Parts;

/* The records of list items, as they are typed. */
typedef struct {
    PartEntry part; /* unless it is a sum */
    Parts sum;
    Names log;
    Sizes shrinkages;
} ModelForm;

typedef struct {
    marlik_estimator estimator;
    Numbers ln_lambdas;
} EstimatorForm;

typedef struct {
    double from, to;
    int count;
} Sweep;

/* keys.c */
extern const Section config_section, model_section, part_section, estimator_section, sweep_section;

/* entries.c */
extern const KeyType type_models, type_parts, type_estimators, type_sweep;

/* targets.c. The type is handed the whole DataConfig. */
extern const KeyType type_targets;
bool targets_finish_curve(const ConfigReader *reader, const Node *map, Config *config);

/* section.c */
extern const KeyType type_section;
bool node_is_null(const Node *node); /* it asks for the default */
bool section_read(const ConfigReader *reader, const Section *section, const Node *map,
                  const char *name, void *record);
void section_write(YamlWriter *writer, const Section *section, const void *record, ConfigView view,
                   bool one_line);

/* values.c. Wherever a list is taken, one value stands for a list of one. */
extern const KeyType type_flag, type_choice, type_integer, type_seed, type_number, type_bytes,
    type_seconds, type_name, type_input_path, type_output_path;
void write_double(YamlWriter *writer, Held held);
bool read_number(const ConfigReader *reader, Given given, double *value);

/* Always false: "NAME must be EXPECTED, not 'VALUE'". */
bool refuse_value(const ConfigReader *reader, Given given, const char *expected, ...)
    __attribute__((format(printf, 3, 4)));

/* lists.c */
extern const KeyType type_names, type_numbers, type_interval, type_bounds, type_missing, type_lines,
    type_sizes, type_choices;
void write_numbers(YamlWriter *writer, Held held);

static inline int count_items(const Node *node) {
    return node->kind == NODE_LIST ? node->count : 1;
}

static inline const Node *first_item(const Node *node) {
    return node->kind == NODE_LIST ? node->first : node;
}

static inline const Node *next_item(const Node *node, const Node *item) {
    return node->kind == NODE_LIST ? item->next : NULL;
}

/* hints.c */
typedef struct {
    const char *items[32];
    int count;
} Words;
enum { HINT_SIZE = 256 };
const char *words_join(const Words *words, const char *last_joint, char text[HINT_SIZE]);

/* The word that `typed` is likely a slip for, or NULL. */
const char *words_nearest(const Words *words, const char *typed);
