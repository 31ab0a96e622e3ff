/* Models are compared through hashes, which are sorted, so a grid of n models costs n log n. */
#include "grid/likeness.h"

#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "grid/terms.h"

typedef struct {
    uint64_t hash;
    int model;
} Hashed;

typedef struct {
    Grid *grid;
    Fingerprint *prints;
    Hashed *sorted;
    int *first_like; /* [model] the first model like it, as find_likes left it */
    Pool *pool;
} Comparison;

static uint64_t hash_all(uint64_t hash, const Setting *settings, const void *record) {
    for (const Setting *setting = settings; setting->attribute; setting++)
        hash = hash_combine(hash, setting_value(setting, record));
    return hash;
}

/* Of all but the size. */
static uint64_t hash_settings(const marlik_part *part, uint64_t inputs) {
    inputs += part->terms ? terms_hash(part->terms, part->size) : 0;
    return hash_all(hash_combine(inputs, part->family), part_settings + 1, part);
}

/* Leaves out the settings that make no difference, and takes functions that differ by one common
 * factor as the same. 0 for a part that has no functions. */
static uint64_t hash_basis(marlik_part part, const PartInputs *selection) {
    const int n_used = part_inputs_used(&part, selection);
    if (part.interactions >= MIN(part.size, n_used))
        part.interactions = 0;
    part.tensor = part.tensor && n_used > 1;
    if (part.family == MARLIK_LINEAR && (part.raw || n_used == 1)) {
        part.family = MARLIK_POLYNOMIAL;
        part.size = 1;
    }
    if (part.family == MARLIK_LEGENDRE && part.size == 1)
        part.family = MARLIK_POLYNOMIAL;
    const uint64_t settings = hash_settings(&part, selection->prefixes[n_used].set);
    return part.size > 0 ? hash_combine(settings, part.size) : 0;
}

static Fingerprint label_fingerprint(const Model *model) {
    return (Fingerprint){.hashes[SAME_LABEL] = XXH3_64bits(model->label, strlen(model->label))};
}

Fingerprint process_fingerprint(const Model *model, const EntryColumns *columns) {
    Fingerprint print = label_fingerprint(model);
    ProcessSpec process = model->spec.process;
    const Prefix *all = &columns->parts[0].prefixes[process.n_inputs];
    const uint64_t inputs = process.period != 0 ? all->sequence : all->set;
    print.hashes[SAME_SETTINGS] = hash_all(inputs, process_settings, &process);
    process.centres = 0;
    print.hashes[SAME_SERIES] = hash_all(inputs, process_settings, &process);
    print.hashes[SAME_BASIS] = hash_combine(print.hashes[SAME_SERIES], model->n_basis);
    return print;
}

Fingerprint basis_fingerprint(const Model *model, const EntryColumns *columns, int64_t n_distinct) {
    Fingerprint print = label_fingerprint(model);
    for (int p = 0; p < model->spec.n_parts; p++) {
        const marlik_part *part = &model->spec.parts[p];
        const PartInputs *selection = &columns->parts[p];
        const Prefix *all = &selection->prefixes[selection->count];
        const bool linear = part->family == MARLIK_LINEAR;
        const uint64_t inputs = linear ? selection->prefixes[part->size].set : all->set;
        print.hashes[SAME_SETTINGS] += hash_combine(hash_settings(part, inputs), part->size);
        print.hashes[SAME_BASIS] += hash_basis(*part, selection);
        print.hashes[SAME_SERIES] += hash_combine(hash_settings(part, all->sequence), p);
        print.can_grow |= (uint64_t)(!linear || part->size < selection->count) << p;
    }
    for (int likeness = 0; likeness < SAME_LABEL; likeness++)
        if (likeness != SAME_BASIS || model->n_basis > 0)
            print.hashes[likeness] += model->spec.shrinkage;
    if (spec_is_nested(&model->spec) &&
        model->n_basis + 1 >= n_distinct) /* it can already fit anything */
        print.can_grow = 0;
    return print;
}

static int compare_hashed(const void *left, const void *right) {
    const Hashed *a = left, *b = right;
    return a->hash != b->hash ? (a->hash > b->hash) - (a->hash < b->hash) : a->model - b->model;
}

/* Sorts the models into runs of like ones, each in grid order. */
static void find_likes(Comparison *self, Likeness likeness) {
    const int n_models = self->grid->n_models;
    Hashed *sorted = self->sorted;
    for (int m = 0; m < n_models; m++)
        sorted[m] = (Hashed){self->prints[m].hashes[likeness], m};
    qsort(sorted, n_models, sizeof *sorted, compare_hashed);
    for (int i = 0, first = 0; i < n_models; i++) {
        if (sorted[i].hash != sorted[first].hash)
            first = i;
        self->first_like[sorted[i].model] = sorted[first].model;
    }
}

/* How many models are like an earlier one, and the first of them. */
static int count_repeats(const Comparison *self, int *example) {
    int count = 0;
    for (int m = self->grid->n_models - 1; m >= 0; m--)
        if (self->first_like[m] != m) {
            *example = m;
            count++;
        }
    return count;
}

static const char *and_more(Pool *pool, int count) {
    const char *text = count > 1 ? pool_printf(pool, " (and so for %d more)", count - 1) : NULL;
    return text ? text : "";
}

static void drop_repeats(Comparison *self) {
    Grid *grid = self->grid;
    find_likes(self, SAME_SETTINGS);
    int example = 0, n_kept = 0;
    const int count = count_repeats(self, &example);
    if (count > 0)
        grid->notes.items[grid->notes.count++] =
            pool_printf(&grid->pool, "%s is in the grid twice, and is fitted once%s.",
                        grid->models[example].label, and_more(self->pool, count));
    for (int m = 0; m < grid->n_models; m++)
        if (self->first_like[m] == m) {
            grid->models[n_kept] = grid->models[m];
            self->prints[n_kept++] = self->prints[m];
        }
    grid->n_models = n_kept;
}

/* These stay, since each family's series should be whole; ties go to the first. */
static void note_equivalents(Comparison *self) {
    Grid *grid = self->grid;
    find_likes(self, SAME_BASIS);
    int example = 0;
    const int count = count_repeats(self, &example);
    if (count > 0)
        grid->notes.items[grid->notes.count++] = pool_printf(
            &grid->pool, "%s and %s have the same basis, so its probability counts twice%s.",
            grid->models[self->first_like[example]].label, grid->models[example].label,
            and_more(self->pool, count));
}

static void separate_labels(Comparison *self) {
    Grid *grid = self->grid;
    find_likes(self, SAME_LABEL);
    for (int i = 0, copy = 0; i < grid->n_models; i++) {
        const int m = self->sorted[i].model;
        copy = self->first_like[m] == m ? 1 : copy + 1;
        if (copy > 1)
            grid->models[m].label = pool_printf(&grid->pool, "%s-%d", grid->models[m].label, copy);
    }
}

/* A sum is at the edge if any of its parts is. Centres only approach the exact process, so the
 * most of them are at the edge even alone. */
static void mark_edge(Comparison *self, const Hashed *series, int count) {
    Model *models = self->grid->models, *most = &models[series[0].model];
    for (int i = 1; i < count; i++)
        if (models[series[i].model].n_basis > most->n_basis)
            most = &models[series[i].model];
    most->at_edge = most->type->approximates;
    for (int p = 0; p < models[series[0].model].spec.n_parts; p++) {
        int smallest = MAX_BASIS, largest = 0;
        for (int i = 0; i < count; i++) {
            smallest = MIN(smallest, models[series[i].model].spec.parts[p].size);
            largest = MAX(largest, models[series[i].model].spec.parts[p].size);
        }
        for (int i = 0; i < count && smallest < largest; i++) {
            const int m = series[i].model;
            if (models[m].spec.parts[p].size == largest && self->prints[m].can_grow >> p & 1)
                models[m].at_edge = true;
        }
    }
}

static void number_series(Comparison *self) {
    Grid *grid = self->grid;
    find_likes(self, SAME_SERIES);
    for (int m = 0, n_series = 0; m < grid->n_models; m++) {
        const int first = self->first_like[m];
        grid->models[m].series = first == m ? n_series++ : grid->models[first].series;
    }
    const Hashed *sorted = self->sorted;
    for (int first = 0, end = 0; first < grid->n_models; first = end) {
        while (end < grid->n_models && sorted[end].hash == sorted[first].hash)
            end++;
        mark_edge(self, sorted + first, end - first);
    }
}

bool grid_compare_models(Grid *grid, Fingerprint *prints, Error *error) {
    LOCAL_POOL pool = {0};
    Comparison self = {grid, prints, POOL_NEW(&pool, Hashed, grid->n_models),
                       POOL_NEW(&pool, int, grid->n_models), &pool};
    grid->notes.items = POOL_NEW(&grid->pool, const char *, 2);
    TRY(succeeded(pool_status(&pool), error) && succeeded(pool_status(&grid->pool), error));
    drop_repeats(&self);
    separate_labels(&self);
    TRY(succeeded(pool_status(&grid->pool), error));
    note_equivalents(&self);
    number_series(&self);
    return succeeded(pool_status(&grid->pool), error);
}
