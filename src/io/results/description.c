/* The attributes of /posterior/LABEL, written and read through the same tables. */
#include <math.h>
#include <string.h>

#include "io/results/parts.h"

enum { MAX_LISTED_INPUTS = 1 << 24 };

typedef void AttributeMove(StoreGroup *group, const Attribute *attributes);

/* An enum is stored by name. Reading leaves a name that is not known as a failure. */
static void transfer_choice(StoreGroup *group, const char *attribute, const char *(*name)(int),
                            int *value, bool optional) {
    Store *store = group->store;
    const char *text = name(*value);
    (store->writing ? store_put_attributes : store_get_attributes)(
        group, (Attribute[]){{attribute, VALUES(&text), .optional = optional}, {0}});
    if (store->writing || store->failed)
        return;
    for (*value = 0; name(*value) && strcmp(name(*value), text) != 0;)
        ++*value;
    store_check(store, name(*value) != NULL, attribute);
}

/* Each setting is one attribute, with a value for each of `count` records, or for 0 a scalar. */
static void transfer_settings(StoreGroup *group, const Setting *settings, const void *records,
                              size_t size, int count, AttributeMove *move) {
    static const StoredType types[] = {
        [SETTING_INT] = AS_INT, [SETTING_DOUBLE] = AS_DOUBLE, [SETTING_FLAG] = AS_BOOL};
    for (const Setting *each = settings; each->attribute; each++) {
        void *field = (char *)records + each->offset;
        if (each->choice)
            transfer_choice(group, each->attribute, each->choice, field, false);
        else
            move(group,
                 (Attribute[]){{each->attribute, {types[each->type], field, size}, .count = count},
                               {0}});
    }
}

static void transfer_model(StoreGroup *group, const Fitted *fitted, AttributeMove *move) {
    const marlik_scale *scales = fitted->scales;
    const int n_inputs = fitted->n_inputs;
    const Attribute attributes[] = {
        {"family", .values = FIELD(fitted, model.family)},
        {"size", .values = FIELD(fitted, model.size)},
        {"width", .values = FIELD(fitted, model.width)},
        {"series", .values = FIELD(fitted, model.series)},
        {"log_evidence", .values = FIELD(fitted, fit.log_evidence)},
        {"probability", .values = FIELD(fitted, probability)},
        {"alpha", .values = FIELD(fitted, fit.alpha)},
        {"beta", .values = FIELD(fitted, fit.beta)},
        {"n", .values = FIELD(fitted, n)},
        {"degrees_of_freedom", .values = FIELD(fitted, degrees_of_freedom)},
        {"scale_min", FIELD(scales, min), .count = n_inputs},
        {"scale_max", FIELD(scales, max), .count = n_inputs},
        {"scale_mean", FIELD(scales, mean), .count = n_inputs},
        {"scale_sd", FIELD(scales, sd), .count = n_inputs},
        {"scale_log", FIELD(scales, log), .count = n_inputs},
        {"scale_levels", FIELD(scales, n_levels), .count = n_inputs, .optional = true},
        {0},
    };
    move(group, attributes);
    transfer_choice(group, "intercept", intercept_name, (int *)&fitted->intercept, false);
    transfer_choice(group, "shrinkage", shrinkage_name, (int *)&fitted->model.spec.shrinkage, true);
}

/* `families` is [n_parts], and `inputs` has the parts' lists end to end. */
static void transfer_parts(StoreGroup *group, const ModelSpec *spec, const char **families,
                           Sizes inputs, AttributeMove *move) {
    const Attribute attributes[] = {
        {"part_family", VALUES(families), .count = spec->n_parts},
        {"part_n_inputs", FIELD(spec->parts, n_inputs), .count = spec->n_parts},
        {"part_inputs", inputs.count ? VALUES(inputs.items) : NO_VALUES, .count = inputs.count},
        {0},
    };
    move(group, attributes);
    transfer_settings(group, part_settings, spec->parts, sizeof *spec->parts, spec->n_parts, move);
}

/* The terms of custom part p, as attributes whose names open with its number. */
static void transfer_terms(StoreGroup *group, int p, const marlik_part *part, AttributeMove *move) {
    Attribute attributes[] = {
        {"formula", FIELD(part->terms, formula), .count = part->size},
        {"name", FIELD(part->terms, name), .count = part->size},
        {"mean", FIELD(part->terms, mean), .count = part->size},
        {"sd", FIELD(part->terms, sd), .count = part->size},
        {0},
    };
    for (Attribute *each = attributes; each->name; each++)
        each->name = pool_printf(group->store->pool, "term_%s_%d", each->name, p + 1);
    if (have_memory(group->store, group->store->pool))
        move(group, attributes);
}

static void transfer_process(StoreGroup *group, const Fitted *fitted, AttributeMove *move) {
    const ProcessSpec *spec = &fitted->model.spec.process;
    const Attribute attributes[] = {
        {"exact", .values = FIELD(spec, exact)},
        {"part_inputs", VALUES(spec->inputs), .count = spec->n_inputs},
        {"season_input", .values = FIELD(spec, season_input)},
        {"season_period", .values = FIELD(fitted, process.period)},
        {"usual_lack", .values = FIELD(fitted, process.usual_lack)},
        {0},
    };
    move(group, attributes);
    transfer_settings(group, process_settings, spec, sizeof *spec, 0, move);
}

static void put_parts(StoreGroup *group, const ModelSpec *spec) {
    Pool pool = {0};
    const char *families[MAX_PARTS];
    int64_t n_listed = 0;
    for (int p = 0; p < spec->n_parts; p++)
        n_listed += spec->parts[p].n_inputs;
    Sizes inputs = {POOL_NEW(&pool, int, n_listed), 0};
    for (int p = 0; p < spec->n_parts && inputs.items; p++) {
        families[p] = marlik_family_describe(spec->parts[p].family)->name;
        for (int i = 0; i < spec->parts[p].n_inputs; i++)
            inputs.items[inputs.count++] = spec->parts[p].inputs[i];
    }
    if (have_memory(group->store, &pool))
        transfer_parts(group, spec, families, inputs, store_put_attributes);
    for (int p = 0; p < spec->n_parts; p++)
        if (spec->parts[p].terms)
            transfer_terms(group, p, &spec->parts[p], store_put_attributes);
    pool_release(&pool);
}

/* The season again, for people. */
static void put_season(StoreGroup *group, const Fitted *fitted) {
    const ProcessSpec *spec = &fitted->model.spec.process;
    const int column = process_column(spec, spec->season_input);
    const double length =
        fitted->process.period * (fitted->scales[column].max - fitted->scales[column].min);
    store_put_attribute(group, "season_column", VALUES(&column));
    store_put_attribute(group, "season_length", VALUES(&length));
}

void put_description(StoreGroup *group, const Fitted *fitted) {
    if (model_is_process(&fitted->model) && fitted->process.period > 0)
        put_season(group, fitted);
    transfer_model(group, fitted, store_put_attributes);
    if (model_is_process(&fitted->model))
        transfer_process(group, fitted, store_put_attributes);
    else
        put_parts(group, &fitted->model.spec);
}

/* ---- Reading ---- */

static Sizes new_input_list(StoreGroup *group) {
    const int count = store_has_attribute(group, "part_inputs")
                          ? (int)store_attribute_count(group, "part_inputs", MAX_LISTED_INPUTS)
                          : 0;
    return (Sizes){POOL_NEW(group->store->pool, int, count), count};
}

static bool get_parts(StoreGroup *group, Fitted *fitted) {
    Store *store = group->store;
    ModelSpec *spec = &fitted->model.spec;
    const char *families[MAX_PARTS];
    spec->n_parts = (int)store_attribute_count(group, "part_family", MAX_PARTS);
    marlik_part *parts = POOL_NEW(store->pool, marlik_part, spec->n_parts);
    spec->parts = parts;
    const Sizes inputs = new_input_list(group);
    TRY(have_memory(store, store->pool));
    transfer_parts(group, spec, families, inputs, store_get_attributes);
    TRY(!store->failed);
    int64_t used = 0;
    for (int p = 0; p < spec->n_parts; p++) {
        marlik_part *part = &parts[p];
        while (part->family < MARLIK_FAMILY_COUNT &&
               strcmp(marlik_family_describe(part->family)->name, families[p]) != 0)
            part->family++;
        TRY(store_check(store, part->family < MARLIK_FAMILY_COUNT, "part_family"));
        TRY(store_check(store, part->n_inputs >= 0 && part->n_inputs <= inputs.count - used,
                        "part_n_inputs"));
        part->inputs = inputs.items + used;
        used += part->n_inputs;
        if (part->family != MARLIK_CUSTOM)
            continue;
        TRY(store_check(store, part->size > 0 && part->size <= MAX_BASIS, "part_size"));
        part->terms = POOL_NEW(store->pool, marlik_term, part->size);
        TRY(have_memory(store, store->pool));
        transfer_terms(group, p, part, store_get_attributes);
        TRY(!store->failed);
    }
    TRY(store_check(
        store, basis_check(parts, spec->n_parts, fitted->scales, fitted->n_inputs) == MARLIK_OK,
        "the basis"));
    fitted->model.outline = basis_outline(parts, spec->n_parts, fitted->scales, fitted->n_inputs);
    fitted->model.n_basis = (int)MIN(fitted->model.outline.n_terms, MAX_BASIS + 1);
    return true;
}

static bool get_process(StoreGroup *group, Fitted *fitted) {
    Store *store = group->store;
    ProcessSpec *spec = &fitted->model.spec.process;
    const Sizes inputs = new_input_list(group);
    spec->inputs = inputs.count ? inputs.items : NULL;
    spec->n_inputs = inputs.count ? inputs.count : fitted->n_inputs;
    TRY(have_memory(store, store->pool));
    transfer_process(group, fitted, store_get_attributes);
    for (int i = 0; i < inputs.count; i++)
        store_check(store, inputs.items[i] >= 0 && inputs.items[i] < fitted->n_inputs,
                    "part_inputs");
    const double period = fitted->process.period;
    store_check(store,
                period == 0 || (is_positive(period) && spec->season_input >= 0 &&
                                spec->season_input < spec->n_inputs),
                "the season");
    fitted->model.n_basis = fitted->model.size;
    return store_check(store, fitted->process.usual_lack >= 0, "usual_lack");
}

bool get_description(StoreGroup *group, Fitted *fitted) {
    Store *store = group->store;
    fitted->scales = POOL_NEW(store->pool, marlik_scale, fitted->n_inputs);
    TRY(have_memory(store, store->pool));
    transfer_model(group, fitted, store_get_attributes);
    store_check(store, fitted->fit.alpha > 0, "alpha");
    store_check(store, is_positive(fitted->fit.beta), "beta");
    store_check(store, isfinite(fitted->fit.log_evidence), "log_evidence");
    store_check(store, fitted->probability >= 0 && fitted->probability <= 1, "probability");
    TRY(store_check(store, fitted->degrees_of_freedom >= 1, "degrees_of_freedom"));
    return store_has_attribute(group, "form") ? get_process(group, fitted)
                                              : get_parts(group, fitted);
}
