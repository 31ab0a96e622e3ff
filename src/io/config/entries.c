/* The lists of maps: models, the parts of a sum, and estimators. */
#include "io/config/keys.h"

#include "infer/estimator/estimator.h"

static bool read_item(const ConfigReader *reader, Given given, const Node *item,
                      const Section *section, const char *example, void *form) {
    if (item->kind != NODE_MAP)
        return refuse_value(reader, (Given){given.key, item, given.name},
                            "a list of maps such as %s", example);
    return section_read(reader, section, item, "", form);
}

#define MODEL_EXAMPLE "{family: legendre, degree: 0..9}"

static bool read_parts(const ConfigReader *reader, Given given, void *field) {
    Parts *parts = field;
    const int count = count_items(given.node);
    if (count < 1 || count > MAX_PARTS)
        return BAD_NODE(given.node, reader->error, "a sum must have 1 to %d parts, not %d",
                        MAX_PARTS, count);
    TRY((parts->items = reader_take(reader, count, sizeof *parts->items)));
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item)) {
        for (const Key *key = part_section.keys + part_section.n_keys;
             key < model_section.keys + model_section.n_keys; key++)
            if (node_find(item, key->name))
                return BAD_NODE(node_find(item, key->name), reader->error,
                                "%s holds for a whole model; put it beside sum", key->name);
        ModelForm form = {0};
        TRY(read_item(reader, given, item, &part_section, MODEL_EXAMPLE, &form));
        parts->items[parts->count++] = form.part;
    }
    return true;
}

static void write_parts(YamlWriter *writer, Held held) {
    const Parts *parts = held.field;
    writer_open(writer, NODE_LIST, true);
    for (int p = 0; p < parts->count; p++)
        section_write(writer, &part_section, &(ModelForm){.part = parts->items[p]}, held.view,
                      true);
    writer_close(writer, NODE_LIST);
}

const KeyType type_parts = {read_parts, write_parts, FIELD(Parts, count)};

static bool read_entry(const ConfigReader *reader, Given given, const Node *item,
                       ModelEntry *entry) {
    ModelForm form = {0};
    TRY(read_item(reader, given, item, &model_section, MODEL_EXAMPLE, &form));
    if (form.sum.count == 0) {
        TRY((form.sum.items = reader_take(reader, 1, sizeof form.part)));
        form.sum.items[form.sum.count++] = form.part;
    }
    Pool *pool = &reader->config->pool;
    *entry = (ModelEntry){form.sum.items, form.sum.count, form.log, node_where(item, pool),
                          form.shrinkages};
    return succeeded(pool_status(pool), reader->error);
}

static bool read_models(const ConfigReader *reader, Given given, void *field) {
    Config *config = field;
    TRY((config->entries = reader_take(reader, count_items(given.node), sizeof(ModelEntry))));
    int n_models = 0;
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item)) {
        ModelEntry *entry = &config->entries[config->n_entries++];
        TRY(read_entry(reader, given, item, entry));
        n_models += entry_count_models(entry);
        if (n_models > MAX_MODELS)
            return BAD_NODE(item, reader->error, "the grid is past the limit of %d models",
                            MAX_MODELS);
    }
    return true;
}

static void write_models(YamlWriter *writer, Held held) {
    const Config *config = held.field;
    writer_open(writer, NODE_LIST, false);
    for (int e = 0; e < config->n_entries; e++) {
        const ModelEntry *entry = &config->entries[e];
        ModelForm form = {
            .part = entry->parts[0], .log = entry->log, .shrinkages = entry->shrinkages};
        if (entry->n_parts > 1)
            form.sum = (Parts){entry->parts, entry->n_parts};
        section_write(writer, &model_section, &form, held.view, true);
    }
    writer_close(writer, NODE_LIST);
}

const KeyType type_models = {read_models, write_models, FIELD(Config, n_entries)};

static bool read_sweep(const ConfigReader *reader, Given given, void *field) {
    if (given.node->kind != NODE_MAP)
        return type_numbers.read(reader, given, field);
    Sweep sweep = {0};
    TRY(section_read(reader, &sweep_section, given.node, given.name, &sweep));
    if (sweep.count == 1 && sweep.from != sweep.to)
        return BAD_NODE(given.node, reader->error, "%s needs a count of 2 or more to reach %g",
                        given.name, sweep.to);
    double *values = reader_take(reader, sweep.count, sizeof *values);
    TRY(values);
    const int last = sweep.count - 1;
    for (int i = 0; i < last; i++)
        values[i] = sweep.from + (sweep.to - sweep.from) * i / last;
    values[last] = sweep.to;
    *(Numbers *)field = (Numbers){values, sweep.count};
    return true;
}

const KeyType type_sweep = {read_sweep, write_numbers, .size = 0};

static bool read_estimators(const ConfigReader *reader, Given given, void *field) {
    Config *config = field;
    TRY((config->estimators = reader_take(reader, MAX_ESTIMATORS, sizeof(marlik_estimator))));
    for (const Node *item = first_item(given.node); item; item = next_item(given.node, item)) {
        EstimatorForm form = {.ln_lambdas = {0}};
        TRY(read_item(reader, given, item, &estimator_section, "{method: ridge, ln_lambda: 0}",
                      &form));
        for (int i = 0; i == 0 || i < form.ln_lambdas.count; i++) {
            if (config->n_estimators == MAX_ESTIMATORS)
                return BAD_NODE(item, reader->error, "the list is past the limit of %d estimators",
                                MAX_ESTIMATORS);
            if (form.ln_lambdas.count > 0)
                form.estimator.ln_lambda = form.ln_lambdas.items[i];
            config->estimators[config->n_estimators++] = form.estimator;
        }
    }
    return true;
}

static bool continues_sweep(const marlik_estimator *first, const marlik_estimator *next) {
    return first->method == next->method && first->q == next->q &&
           estimator_type(first->method)->reads & READS_LAMBDA;
}

static void write_estimators(YamlWriter *writer, Held held) {
    const Config *config = held.field;
    const marlik_estimator *next = config->estimators, *end = next + config->n_estimators;
    double values[MAX_ESTIMATORS];
    writer_open(writer, NODE_LIST, false);
    while (next < end) {
        EstimatorForm form = {*next, {values, 0}};
        do
            values[form.ln_lambdas.count++] = next++->ln_lambda;
        while (next < end && continues_sweep(&form.estimator, next));
        section_write(writer, &estimator_section, &form, held.view, true);
    }
    writer_close(writer, NODE_LIST);
}

const KeyType type_estimators = {read_estimators, write_estimators, FIELD(Config, n_estimators)};
