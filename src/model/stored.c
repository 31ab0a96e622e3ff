/* The fields that every model has, written and read through the same tables. */
#include "model/stored.h"

#include <math.h>
#include <string.h>

#include "model/types.h"

enum { MAX_LISTED_INPUTS = 1 << 24 };

static void transfer_one(Archive *archive, StoredField field) {
    archive->walk(archive, (StoredField[]){field, {0}});
}

/* An enum is stored by name. Reading leaves a name that is not known as a failure. */
static void transfer_choice(Archive *archive, const char *attribute, const char *(*name)(int),
                            int *value, bool optional) {
    const char *text = name(*value);
    transfer_one(archive, (StoredField)ATTRIBUTE(attribute, VALUES(&text), .optional = optional));
    if (archive->writing || !archive_is_sound(archive))
        return;
    for (*value = 0; name(*value) && strcmp(name(*value), text) != 0;)
        ++*value;
    archive->check(archive, name(*value) != NULL, attribute);
}

/* Each setting is one attribute, with a value for each of `count` records, or for 0 a scalar. */
static void transfer_settings(Archive *archive, const Setting *settings, const void *records,
                              size_t size, int count) {
    static const StoredType types[] = {
        [SETTING_INT] = AS_INT, [SETTING_DOUBLE] = AS_DOUBLE, [SETTING_FLAG] = AS_BOOL};
    for (const Setting *each = settings; each->attribute; each++) {
        void *field = (char *)records + each->offset;
        if (each->choice)
            transfer_choice(archive, each->attribute, each->choice, field, false);
        else
            transfer_one(archive, (StoredField){STORED_ATTRIBUTE,
                                                each->attribute,
                                                {types[each->type], field, size},
                                                .count = count,
                                                .optional = each->is_recent});
    }
}

static void transfer_model(Archive *archive, Fitted *self) {
    const marlik_scale *scales = self->model.scales;
    const int n_inputs = self->model.n_inputs;
    const StoredField fields[] = {
        ATTRIBUTE("family", FIELD(self, model.family)),
        ATTRIBUTE("size", FIELD(self, model.size)),
        ATTRIBUTE("width", FIELD(self, model.width)),
        ATTRIBUTE("series", FIELD(self, model.series)),
        ATTRIBUTE("log_evidence", FIELD(self, fit.log_evidence)),
        ATTRIBUTE("probability", FIELD(self, probability)),
        ATTRIBUTE("passed_over", FIELD(self, model.passed_over), .optional = true),
        ATTRIBUTE("alpha", FIELD(self, fit.alpha)),
        ATTRIBUTE("beta", FIELD(self, fit.beta)),
        ATTRIBUTE("n", FIELD(self, n)),
        ATTRIBUTE("degrees_of_freedom", FIELD(self, degrees_of_freedom)),
        ATTRIBUTE("scale_min", FIELD(scales, min), .count = n_inputs),
        ATTRIBUTE("scale_max", FIELD(scales, max), .count = n_inputs),
        ATTRIBUTE("scale_mean", FIELD(scales, mean), .count = n_inputs),
        ATTRIBUTE("scale_sd", FIELD(scales, sd), .count = n_inputs),
        ATTRIBUTE("scale_log", FIELD(scales, log), .count = n_inputs),
        ATTRIBUTE("scale_log_unit", FIELD(scales, log_unit), .count = n_inputs, .optional = true),
        ATTRIBUTE("scale_levels", FIELD(scales, n_levels), .count = n_inputs, .optional = true),
        {0},
    };
    archive->walk(archive, fields);
    transfer_choice(archive, "intercept", intercept_name, (int *)&self->settings.prior.intercept,
                    false);
    transfer_choice(archive, "shrinkage", shrinkage_name, (int *)&self->model.spec.shrinkage, true);
}

/* `families` is [n_parts], and `inputs` has the parts' lists end to end. */
static void transfer_parts(Archive *archive, const ModelSpec *spec, const char **families,
                           Sizes inputs) {
    const StoredField fields[] = {
        ATTRIBUTE("part_family", VALUES(families), .count = spec->n_parts),
        ATTRIBUTE("part_n_inputs", FIELD(spec->parts, n_inputs), .count = spec->n_parts),
        ATTRIBUTE("part_inputs", inputs.count ? VALUES(inputs.items) : NO_VALUES,
                  .count = inputs.count),
        {0},
    };
    archive->walk(archive, fields);
    transfer_settings(archive, part_settings, spec->parts, sizeof *spec->parts, spec->n_parts);
}

/* The terms of custom part p, as attributes whose names end in its number. */
static void transfer_terms(Archive *archive, int p, const marlik_part *part) {
    StoredField fields[] = {
        ATTRIBUTE("formula", FIELD(part->terms, formula), .count = part->size),
        ATTRIBUTE("name", FIELD(part->terms, name), .count = part->size),
        ATTRIBUTE("mean", FIELD(part->terms, mean), .count = part->size),
        ATTRIBUTE("sd", FIELD(part->terms, sd), .count = part->size),
        {0},
    };
    for (StoredField *each = fields; each->name; each++)
        each->name = pool_printf(archive->pool, "term_%s_%d", each->name, p + 1);
    if (archive_is_sound(archive))
        archive->walk(archive, fields);
}

static void transfer_process(Archive *archive, const Model *model, const Hyperparameters *found) {
    const ProcessSpec *spec = &model->spec.process;
    transfer_settings(archive, process_settings, spec, sizeof *spec, 0);
    const StoredField fields[] = {
        ATTRIBUTE("exact", FIELD(model, is_dual)),
        ATTRIBUTE("part_inputs", VALUES(spec->inputs), .count = spec->n_inputs),
        ATTRIBUTE("season_input", FIELD(spec, season_input)),
        ATTRIBUTE("season_period", FIELD(found, period)),
        ATTRIBUTE(spec->neighbours ? "emphasis" : "usual_lack", FIELD(found, lack)),
        {0},
    };
    archive->walk(archive, fields);
}

/* ---- Writing ---- */

static void put_parts(Archive *archive, const ModelSpec *spec) {
    const char *families[MAX_PARTS];
    int64_t n_listed = 0;
    for (int p = 0; p < spec->n_parts; p++)
        n_listed += spec->parts[p].n_inputs;
    Sizes inputs = {POOL_NEW(archive->pool, int, n_listed), 0};
    for (int p = 0; p < spec->n_parts && inputs.items; p++) {
        families[p] = spec_piece(spec, p).family;
        for (int i = 0; i < spec->parts[p].n_inputs; i++)
            inputs.items[inputs.count++] = spec->parts[p].inputs[i];
    }
    if (inputs.items)
        transfer_parts(archive, spec, families, inputs);
    for (int p = 0; p < spec->n_parts; p++)
        if (spec->parts[p].terms)
            transfer_terms(archive, p, &spec->parts[p]);
}

/* The season is also given in its input's own units, for people. */
static void put_process(Archive *archive, const Model *model, const Hyperparameters *found) {
    transfer_process(archive, model, found);
    if (found->period == 0)
        return;
    int column = 0;
    const double length = process_season(model, found, &column);
    const StoredField fields[] = {
        ATTRIBUTE("season_column", VALUES(&column)),
        ATTRIBUTE("season_length", VALUES(&length)),
        {0},
    };
    archive->walk(archive, fields);
}

void archive_put_theta(Archive *archive, const Fitted *self, const char **names) {
    const Hyperparameters *found = fitted_hyperparameters(self);
    const StoredField fields[] = {
        ATTRIBUTE("laplace_term", FIELD(found, laplace)),
        {STORED_DIMENSION, "parameter", VALUES(names), (int64_t)found->n_theta,
         .long_name = "parameter of the prior"},
        VARIABLE("theta", found->theta, "parameter", "its tuned value"),
        {0},
    };
    if (archive_is_sound(archive))
        archive->walk(archive, fields);
}

void fitted_save(Fitted *self, Archive *archive) {
    transfer_model(archive, self);
    if (self->model.spec.is_process)
        put_process(archive, &self->model, fitted_hyperparameters(self));
    else
        put_parts(archive, &self->model.spec);
    if (archive_is_sound(archive))
        posterior_type(self)->save(self, archive);
    if (archive_is_sound(archive) && self->model.type->keeps_rows)
        archive->rows(archive, self);
}

/* ---- Reading ---- */

double *archive_numbers(Archive *archive, const char *name, int64_t count) {
    const int64_t found = archive->count(archive, STORED_VARIABLE, name, INT64_MAX);
    if (!archive->check(archive, found == count, name))
        return NULL;
    double *values = POOL_NEW(archive->pool, double, count);
    transfer_one(archive, (StoredField){STORED_VARIABLE, name, VALUES(values), .count = count});
    return archive_is_sound(archive) && archive->check(archive, are_finite(values, count), name)
               ? values
               : NULL;
}

static Sizes new_input_list(Archive *archive) {
    const int64_t count =
        archive->count(archive, STORED_ATTRIBUTE, "part_inputs", MAX_LISTED_INPUTS);
    return (Sizes){POOL_NEW(archive->pool, int, count), (int)count};
}

static bool get_parts(Archive *archive, Model *model) {
    ModelSpec *spec = &model->spec;
    const char *families[MAX_PARTS];
    spec->n_parts = (int)archive->count(archive, STORED_ATTRIBUTE, "part_family", MAX_PARTS);
    marlik_part *parts = POOL_NEW(archive->pool, marlik_part, spec->n_parts);
    spec->parts = parts;
    const Sizes inputs = new_input_list(archive);
    TRY(archive->check(archive, spec->n_parts > 0, "part_family"));
    transfer_parts(archive, spec, families, inputs);
    TRY(archive_is_sound(archive));
    int64_t used = 0;
    for (int p = 0; p < spec->n_parts; p++) {
        marlik_part *part = &parts[p];
        while (part->family < MARLIK_FAMILY_COUNT &&
               strcmp(marlik_family_describe(part->family)->name, families[p]) != 0)
            part->family++;
        TRY(archive->check(archive, part->family < MARLIK_FAMILY_COUNT, "part_family"));
        TRY(archive->check(archive, part->n_inputs >= 0 && part->n_inputs <= inputs.count - used,
                           "part_n_inputs"));
        part->inputs = inputs.items + used;
        used += part->n_inputs;
        if (part->family != MARLIK_CUSTOM)
            continue;
        TRY(archive->check(archive, part->size > 0 && part->size <= MAX_BASIS, "part_size"));
        part->terms = POOL_NEW(archive->pool, marlik_term, part->size);
        TRY(archive_is_sound(archive));
        transfer_terms(archive, p, part);
        TRY(archive_is_sound(archive));
    }
    TRY(archive->check(
        archive, basis_check(parts, spec->n_parts, model->scales, model->n_inputs) == MARLIK_OK,
        "the basis"));
    model->outline = basis_outline(parts, spec->n_parts, model->scales, model->n_inputs);
    model->n_basis = (int)MIN(model->outline.n_terms, MAX_BASIS + 1);
    model->is_dual = archive->count(archive, STORED_VARIABLE, "span", INT64_MAX) > 0;
    return true;
}

static bool get_process(Archive *archive, Model *model, Hyperparameters *found) {
    ProcessSpec *spec = &model->spec.process;
    const Sizes inputs = new_input_list(archive);
    spec->inputs = inputs.count ? inputs.items : NULL;
    spec->n_inputs = inputs.count ? inputs.count : model->n_inputs;
    TRY(archive_is_sound(archive));
    transfer_process(archive, model, found);
    for (int i = 0; i < inputs.count; i++)
        archive->check(archive, inputs.items[i] >= 0 && inputs.items[i] < model->n_inputs,
                       "part_inputs");
    archive->check(archive,
                   found->period == 0 || (is_positive(found->period) && spec->season_input >= 0 &&
                                          spec->season_input < spec->n_inputs),
                   "the season");
    model->n_basis = model->size;
    return archive->check(archive, found->lack >= 0, "usual_lack") &&
           archive->check(archive, !spec->neighbours || found->emphasis <= ALL_EMPHASES,
                          "emphasis");
}

/* Of no parameters, if the file has none. NULL after a failure. */
static Hyperparameters *get_theta(Archive *archive) {
    const int64_t count = archive->count(archive, STORED_VARIABLE, "theta", MAX_THETA);
    Hyperparameters *found =
        pool_take(archive->pool, DOUBLES_IN(Hyperparameters) + count, sizeof(double));
    const double *theta = count > 0 ? archive_numbers(archive, "theta", count) : NULL;
    if (found && theta) {
        found->n_theta = (double)count;
        memcpy(found->theta, theta, sizeof(double) * count);
        transfer_one(archive, (StoredField)ATTRIBUTE("laplace_term", FIELD(found, laplace)));
    }
    return archive_is_sound(archive) ? found : NULL;
}

bool fitted_load(Fitted *self, Archive *archive) {
    Model *model = &self->model;
    model->scales = POOL_NEW(archive->pool, marlik_scale, model->n_inputs);
    TRY(archive_is_sound(archive));
    transfer_model(archive, self);
    for (const marlik_scale *each = model->scales; each < model->scales + model->n_inputs; each++)
        archive->check(archive, each->log_unit == 0 || is_positive(each->log_unit),
                       "scale_log_unit");
    archive->check(archive, self->fit.alpha > 0, "alpha");
    archive->check(archive, is_positive(self->fit.beta), "beta");
    archive->check(archive, isfinite(self->fit.log_evidence), "log_evidence");
    archive->check(archive, self->probability >= 0 && self->probability <= 1, "probability");
    archive->check(archive, self->degrees_of_freedom >= 1, "degrees_of_freedom");
    Hyperparameters *found = get_theta(archive);
    TRY(found);
    self->context = (const double *)found;
    model->spec.is_process = archive->count(archive, STORED_ATTRIBUTE, "form", 1) > 0;
    TRY(model->spec.is_process ? get_process(archive, model, found) : get_parts(archive, model));
    model_find_type(model);
    self->rows.inputs.n_inputs = model->spec.process.n_inputs;
    TRY(!model->type->keeps_rows || archive->rows(archive, self));
    TRY(posterior_type(self)->load(self, archive));
    marlik_status status = model->spec.n_parts > 0 ? model_basis(model, &self->basis) : MARLIK_OK;
    status = status == MARLIK_OK ? fitted_prepare(self) : status;
    const bool is_damaged = status == MARLIK_BAD_ARGUMENT || status == MARLIK_TOO_LARGE;
    return archive->check(archive, !is_damaged, "the basis") && archive->succeeded(archive, status);
}
