#include "grid/grid.h"

#include <math.h>
#include <stdlib.h>

#include "grid/columns.h"
#include "grid/labels.h"
#include "grid/likeness.h"
#include "grid/terms.h"
#include "infer/tuner.h"
#include "model/neighbours/posterior.h"
#include "model/types.h"

#define MAX_RAW_VALUE 1e140 /* whose square can still be summed over any number of rows */
#define MAX_CYCLES 1e12     /* beyond which rounding leaves few digits of a phase */

typedef struct {
    const Dataset *dataset;
    bool has_category;
    Grid *grid;
    Fingerprint *prints;
    Pool pool;
} Expansion;

static double pick(Numbers numbers, int *rest, double fallback) {
    if (numbers.count == 0)
        return fallback;
    const double value = numbers.items[*rest % numbers.count];
    *rest /= numbers.count;
    return value;
}

static int pick_size(Sizes sizes, int *rest, int fallback) {
    if (sizes.count == 0)
        return fallback;
    const int value = sizes.items[*rest % sizes.count];
    *rest /= sizes.count;
    return value;
}

/* Takes this part's digits off *rest, the number of a model within its entry. */
static marlik_part pick_part(const PartEntry *entry, const PartInputs *selection, int *rest) {
    marlik_part part = {.family = entry->family,
                        .interactions = entry->interactions,
                        .raw = entry->raw,
                        .tensor = entry->layout == LAYOUT_TENSOR,
                        .n_inputs = selection->columns ? selection->count : 0,
                        .inputs = selection->columns,
                        .terms = selection->terms};
    part.width = pick(entry->widths, rest, 1);
    part.period = pick(entry->periods, rest, 0);
    part.size = pick_size(entry->sizes, rest, part.terms ? entry->terms.count : selection->count);
    return part;
}

static ProcessSpec pick_process(const PartEntry *entry, const PartInputs *selection, int *rest) {
    ProcessSpec process = {.n_inputs = selection->count, .inputs = selection->columns};
    process.period = pick(entry->periods, rest, 0);
    process.centres = pick_size(entry->sizes, rest, 0);
    process.neighbours = pick_size(entry->neighbours, rest, 0);
    process.smoothness = pick_size(entry->smoothnesses, rest, SMOOTHNESS_5_2);
    process.form = pick_size(entry->forms, rest, FORM_RADIAL);
    return process;
}

static bool check_part(const marlik_part *part, const PartInputs *selection, const Dataset *dataset,
                       const char *where, Error *error) {
    const marlik_family_info *family = marlik_family_describe(part->family);
    const int n_used = part_inputs_used(part, selection);
    if (n_used > selection->count)
        return BAD_INPUT(error, "%s: linear has a count of %d, but only %d input%s", where, n_used,
                         selection->count, selection->count == 1 ? "" : "s");
    const Prefix *used = &selection->prefixes[n_used];
    /* Generated rows, even a single one, are mapped by their interval. */
    const bool needs_spread = !dataset->generated || part->family == MARLIK_LINEAR;
    if (!part->raw && needs_spread && used->constant >= 0)
        return BAD_INPUT(error, "%s: the input '%.80s' is constant; leave it out%s", where,
                         dataset->inputs[used->constant].name,
                         family->has_raw ? ", or use raw: true" : "");
    if (part->raw && part->family == MARLIK_POLYNOMIAL &&
        pow(used->reach, part->size) > MAX_RAW_VALUE)
        return BAD_INPUT(error,
                         "%s: '%.80s' reaches %g, so its raw power %d is past the limit of %g; "
                         "lower the degree or leave out raw",
                         where, dataset->inputs[used->largest].name, used->reach, part->size,
                         MAX_RAW_VALUE);
    if (part->period > 0 && used->range / part->period * part->size > MAX_CYCLES)
        return BAD_INPUT(error,
                         "%s: a period of %g is too short for an input that spans %g; the limit "
                         "is %g cycles",
                         where, part->period, used->range, MAX_CYCLES);
    return true;
}

static bool set_parts(Expansion *expansion, const ModelEntry *entry, const EntryColumns *columns,
                      int *rest, Model *model, double *n_basis, Error *error) {
    Grid *grid = expansion->grid;
    marlik_part *parts = POOL_NEW(&grid->pool, marlik_part, entry->n_parts);
    TRY(succeeded(pool_status(&grid->pool), error));
    for (int p = entry->n_parts - 1; p >= 0; p--) {
        parts[p] = pick_part(&entry->parts[p], &columns->parts[p], rest);
        TRY(check_part(&parts[p], &columns->parts[p], expansion->dataset, entry->where, error));
        if (marlik_family_describe(parts[p].family)->has_width)
            model->width = parts[p].width;
    }
    model->outline = basis_outline(parts, entry->n_parts,
                                   expansion->has_category ? model->scales : NULL, model->n_inputs);
    *n_basis = (double)model->outline.n_terms;
    model->spec.parts = parts;
    model->spec.n_parts = entry->n_parts;
    model->n_basis = (int)fmin(*n_basis, MAX_BASIS);
    model->size = entry->n_parts > 1 ? model->n_basis : parts[0].size;
    return true;
}

/* The first date among its inputs, or else the first number, or -1. */
static int find_time(const ProcessSpec *process, const Dataset *dataset) {
    int found = -1;
    for (int i = process->n_inputs - 1, best = COLUMN_CATEGORY; i >= 0; i--) {
        const ColumnKind kind = dataset->inputs[process_column(process, i)].kind;
        if (kind == COLUMN_DATE || (kind == COLUMN_NUMBER && best != COLUMN_DATE)) {
            found = i;
            best = (int)kind;
        }
    }
    return found;
}

/* Its inputs and period must pass what those of a Fourier series must. */
static bool set_process(const Dataset *dataset, const PartEntry *entry, const PartInputs *selection,
                        int *rest, Model *model, Error *error) {
    ProcessSpec *process = &model->spec.process;
    *process = pick_process(entry, selection, rest);
    process->season_input = find_time(process, dataset);
    model->spec.is_process = true;
    const int size = process->neighbours == AUTO ? MOST_NEIGHBOURS
                     : process->neighbours > 0   ? process->neighbours
                     : process->centres > 0      ? process->centres
                                                 : USUAL_CENTRES;
    model->size = model->n_basis = (int)MIN(model->n_rows, size);
    const marlik_part like = {MARLIK_FOURIER, 1, .period = process->period};
    TRY(check_part(&like, selection, dataset, model->where, error));
    return process->period == 0 || process->season_input >= 0 ||
           BAD_INPUT(error, "%s: a period needs an input that is a number or a date", model->where);
}

static bool add_model(Expansion *expansion, const ModelEntry *entry, const EntryColumns *columns,
                      const marlik_scale *scales, int number, Error *error) {
    Grid *grid = expansion->grid;
    const Dataset *dataset = expansion->dataset;
    const bool is_process = entry->parts[0].family == FAMILY_PROCESS;
    Model *model = &grid->models[grid->n_models];
    *model = (Model){.spec.log = columns->log,
                     .n_rows = dataset->train->n_rows,
                     dataset->n_inputs,
                     scales,
                     .is_generated = dataset->generated,
                     .width = NAN,
                     .where = entry->where};
    double n_basis = 0;
    TRY(is_process ? set_process(dataset, entry->parts, columns->parts, &number, model, error)
                   : set_parts(expansion, entry, columns, &number, model, &n_basis, error));
    model->spec.shrinkage = pick_size(entry->shrinkages, &number, SHRINKAGE_UNIFORM);
    model_choose_type(model);
    model_name(model, entry, &grid->pool);
    TRY(succeeded(pool_status(&grid->pool), error));
    if (n_basis > MAX_BASIS)
        return BAD_INPUT(error,
                         "%s: %s has %s%.0f basis functions, past the limit of %d; no memory would "
                         "hold its matrices",
                         entry->where, entry->n_parts > 1 ? "the sum" : model->label,
                         n_basis > 1e15 ? "over " : "", fmin(n_basis, 1e15), MAX_BASIS);
    if (model->n_theta > model->type->max_theta)
        return BAD_INPUT(
            error, "%s: %s is past the limit of %d parameters to tune; give it fewer inputs%s",
            model->where, model->label, model->type->max_theta,
            is_process ? ", or 'form: isotropic'" : " or a lower degree, or another shrinkage");
    if (model->type->max_rows > 0 && model->n_rows > model->type->max_rows)
        return BAD_INPUT(error, "%s: %s is past the limit of %d rows; a gp on centres has none",
                         model->where, model->label, model->type->max_rows);
    expansion->prints[grid->n_models++] =
        is_process ? process_fingerprint(model, columns)
                   : basis_fingerprint(model, columns, dataset->n_distinct);
    return true;
}

static void fill_scales(const bool *log, const Dataset *dataset, marlik_scale *scales) {
    for (int d = 0; d < dataset->n_inputs; d++)
        scales[d] = log && log[d] ? dataset->inputs[d].log_scale : dataset->inputs[d].scale;
}

static const marlik_scale *scales_new(Pool *pool, const bool *log, const Dataset *dataset) {
    marlik_scale *scales = POOL_NEW(pool, marlik_scale, dataset->n_inputs);
    if (scales)
        fill_scales(log, dataset, scales);
    return scales;
}

static bool add_terms(Expansion *expansion, const ColumnIndex *index, const ModelEntry *entry,
                      EntryColumns *columns, Error *error) {
    Grid *grid = expansion->grid;
    for (int p = 0; p < entry->n_parts; p++) {
        const Names texts = entry->parts[p].terms;
        if (texts.count == 0)
            continue;
        if (texts.count > MAX_TERMS - grid->n_terms)
            return BAD_INPUT(error, "%s: the grid is past the limit of %d custom terms",
                             entry->where, MAX_TERMS);
        if (!grid->terms) {
            grid->terms = POOL_NEW(&grid->pool, marlik_term, MAX_TERMS);
            grid->term_uses = POOL_NEW(&grid->pool, TermUse, MAX_TERMS);
            TRY(succeeded(pool_status(&grid->pool), error));
        }
        marlik_term *terms = grid->terms + grid->n_terms;
        columns->parts[p].terms = terms;
        TRY(terms_translate(index, expansion->dataset, texts, entry->where, &grid->pool, terms,
                            error));
        for (int i = 0; i < texts.count; i++)
            grid->term_uses[grid->n_terms++] = (TermUse){entry->where, entry->parts[p].raw};
    }
    return true;
}

void grid_update_scales(Grid *grid, const Dataset *dataset) {
    for (int i = 0; i < dataset->n_terms; i++) {
        grid->terms[i].mean = dataset->term_scales[i].mean;
        grid->terms[i].sd = dataset->term_scales[i].sd;
    }
}

static bool expand(Expansion *expansion, const Config *config, ColumnIndex *index, Error *error) {
    Grid *grid = expansion->grid;
    int64_t n_models = 0;
    for (int e = 0; e < config->n_entries; e++)
        n_models += entry_count_models(&config->entries[e]);
    if (n_models == 0 || n_models > MAX_MODELS)
        return BAD_INPUT(error, "%s: a grid must have 1 to %d models",
                         config_where(config, "models"), MAX_MODELS);
    grid->models = POOL_NEW(&grid->pool, Model, n_models);
    expansion->prints = POOL_NEW(&expansion->pool, Fingerprint, n_models);
    const Dataset *dataset = expansion->dataset;
    const marlik_scale *unlogged = scales_new(&grid->pool, NULL, dataset);
    for (int d = 0; d < dataset->n_inputs; d++)
        expansion->has_category |= dataset->inputs[d].kind == COLUMN_CATEGORY;
    TRY(succeeded(pool_status(&grid->pool), error) &&
        succeeded(pool_status(&expansion->pool), error));

    for (int e = 0; e < config->n_entries; e++) {
        const ModelEntry *entry = &config->entries[e];
        EntryColumns columns;
        TRY(column_index_resolve(index, entry, &grid->pool, &columns, error));
        TRY(add_terms(expansion, index, entry, &columns, error));
        const marlik_scale *scales =
            columns.log ? scales_new(&grid->pool, columns.log, dataset) : unlogged;
        TRY(succeeded(pool_status(&grid->pool), error));
        for (int number = 0, count = entry_count_models(entry); number < count; number++) {
            TRY(add_model(expansion, entry, &columns, scales, number, error));
            grid->models[grid->n_models - 1].entry = e;
        }
    }
    grid_update_scales(grid, dataset);
    return grid_compare_models(grid, expansion->prints, error);
}

bool grid_create(const Config *config, const Dataset *dataset, Grid *grid, Error *error) {
    *grid = (Grid){0};
    Expansion expansion = {.dataset = dataset, .grid = grid};
    ColumnIndex *index = column_index_new(dataset, &expansion.pool);
    const bool ok =
        index ? expand(&expansion, config, index, error) : succeeded(MARLIK_NO_MEMORY, error);
    column_index_free(index);
    pool_release(&expansion.pool);
    if (!ok)
        grid_free(grid);
    return ok;
}

void grid_free(Grid *grid) {
    pool_release(&grid->pool);
    *grid = (Grid){0};
}

RowSet config_rows(const Config *config, const Dataset *dataset) {
    const int64_t n_rows = dataset->train->n_rows;
    const Resampling resampling = {config->seed,
                                   n_rows,
                                   dataset->generated ? &config->data.generate : NULL,
                                   MIN(config->folds, dataset->groups ? dataset->n_groups : n_rows),
                                   dataset->groups,
                                   .n_groups = dataset->n_groups,
                                   .groups_are_levels = dataset_group_input(dataset) >= 0,
                                   .level_input = dataset_group_input(dataset)};
    return (RowSet){dataset->train, dataset->weighted, config_origin(config, dataset), resampling,
                    .replicate = FULL_DATA};
}

FitSettings config_fit_settings(const Config *config, const Dataset *dataset, const Model *model) {
    return (FitSettings){config->prior,
                         config->estimators,
                         model_is_ridge(model) ? config->n_estimators : 0,
                         model->n_rows,
                         spec_is_raw(&model->spec),
                         least_noise_of(config_origin(config, dataset), dataset->mean_weight),
                         config->is_heat ? ROUGH_LEEWAY : 0};
}
