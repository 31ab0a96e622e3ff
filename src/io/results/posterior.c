/* /posterior/LABEL, written and read through one table of attributes. */
#include <malloc.h>
#include <math.h>
#include <string.h>

#include "io/results/parts.h"

enum { MAX_WEIGHTS = MAX_BASIS + 1, MAX_LISTED_INPUTS = 1 << 24 };

static const char *const intercept_names[] = {
    [MARLIK_INTERCEPT_FLAT] = "flat",
    [MARLIK_INTERCEPT_SHARED] = "shared",
    [MARLIK_INTERCEPT_NONE] = "none",
};

const char *intercept_name(marlik_intercept intercept) {
    return intercept_names[intercept];
}

/* What the file holds in place of enums and pointers. */
typedef struct {
    const char *intercept;
    const char **families; /* [n_parts] */
    int *inputs;           /* the lists of the parts, end to end */
    int64_t n_listed;
} Spelling;

static void transfer(StoreGroup *group, const StoredModel *stored, const Spelling *spelling,
                     int n_inputs, void (*move)(StoreGroup *, const Attribute *)) {
    const marlik_part *parts = stored->model.parts;
    const marlik_scale *scales = stored->scales;
    const int n_parts = stored->model.n_parts;
    const Attribute attributes[] = {
        {"family", .values = FIELD(stored, model.family)},
        {"size", .values = FIELD(stored, model.size)},
        {"width", .values = FIELD(stored, model.width)},
        {"series", .values = FIELD(stored, model.series)},
        {"log_evidence", .values = FIELD(stored, fit.log_evidence)},
        {"probability", .values = FIELD(stored, probability)},
        {"alpha", .values = FIELD(stored, fit.alpha)},
        {"beta", .values = FIELD(stored, fit.beta)},
        {"intercept", .values = FIELD(spelling, intercept)},
        {"n", .values = FIELD(stored, n)},
        {"degrees_of_freedom", .values = FIELD(stored, degrees_of_freedom)},
        {"mean_weight", .values = FIELD(stored, mean_weight)},
        {"part_family", VALUES(spelling->families), .count = n_parts},
        {"part_size", FIELD(parts, size), .count = n_parts},
        {"part_width", FIELD(parts, width), .count = n_parts},
        {"part_period", FIELD(parts, period), .count = n_parts},
        {"part_interactions", FIELD(parts, interactions), .count = n_parts},
        {"part_raw", FIELD(parts, raw), .count = n_parts},
        {"part_tensor", FIELD(parts, tensor), .count = n_parts},
        {"part_n_inputs", FIELD(parts, n_inputs), .count = n_parts},
        {"part_inputs", spelling->n_listed ? VALUES(spelling->inputs) : NO_VALUES,
         .count = spelling->n_listed},
        {"scale_min", FIELD(scales, min), .count = n_inputs},
        {"scale_max", FIELD(scales, max), .count = n_inputs},
        {"scale_mean", FIELD(scales, mean), .count = n_inputs},
        {"scale_sd", FIELD(scales, sd), .count = n_inputs},
        {"scale_log", FIELD(scales, log), .count = n_inputs},
        {0},
    };
    move(group, attributes);
}

/* ---- Writing ---- */

static Spelling spell(const StoredModel *stored, Pool *pool) {
    const Model *model = &stored->model;
    Spelling spelling = {.intercept = intercept_name(stored->intercept)};
    for (int p = 0; p < model->n_parts; p++)
        spelling.n_listed += model->parts[p].n_inputs;
    spelling.families = POOL_NEW(pool, const char *, model->n_parts);
    int *next = spelling.inputs = POOL_NEW(pool, int, spelling.n_listed);
    for (int p = 0; p < model->n_parts && !pool->exhausted; p++) {
        spelling.families[p] = marlik_family_describe(model->parts[p].family)->name;
        for (int i = 0; i < model->parts[p].n_inputs; i++)
            *next++ = model->parts[p].inputs[i];
    }
    return spelling;
}

static const char **term_names(const StoredModel *stored, const char **input_names, Pool *pool) {
    const char **names = POOL_NEW(pool, const char *, stored->model.n_basis + 1);
    if (names)
        names[0] = "1";
    for (int term = 0; term < stored->model.n_basis && !pool->exhausted; term++) {
        const size_t size = marlik_basis_term_name(stored->basis, term, input_names, NULL, 0) + 1;
        char *name = POOL_NEW(pool, char, (int64_t)size);
        if (name)
            marlik_basis_term_name(stored->basis, term, input_names, name, size);
        names[term + 1] = name;
    }
    return names;
}

/* QR leaves the sign of each row of the root to chance. `signs` holds those of the earlier rows. */
static void make_diagonal_positive(double *column, int64_t j, double *signs) {
    signs[j] = copysign(1, column[j]);
    for (int64_t i = 0; i <= j; i++)
        column[i] *= signs[i];
}

/* Each column of the source becomes a row of the variable, set among zeros at `block`. */
static void put_matrix(StoreGroup *group, Variable variable, MatrixSource *source, int model,
                       PosteriorMatrix matrix, int64_t order, Span block) {
    enum { SLAB_VALUES = 1 << 19 };
    Store *store = group->store;
    const int64_t height = MIN(order, divide_up(SLAB_VALUES, order));
    Pool pool = {0};
    double *columns = POOL_NEW(&pool, double, height *block.count);
    double *slab = POOL_NEW(&pool, double, height *order);
    double *signs = POOL_NEW(&pool, double, block.count);
    variable.values = VALUES(slab);
    Stream stream = store_begin(group, variable);
    for (int64_t first = 0; first < order && have_memory(store, &pool); first += height) {
        const int64_t end = MIN(first + height, order), from = MAX(first, block.first);
        const Span span = {from - block.first, MIN(end, block.first + block.count) - from};
        if (span.count > 0 &&
            !store_note(store, source->read(source, model, matrix, span, columns, store->error)))
            break;
        for (int64_t j = 0; matrix == MATRIX_ROOT && j < span.count; j++)
            make_diagonal_positive(columns + j * block.count, span.first + j, signs);
        memset(slab, 0, (size_t)(height * order) * sizeof *slab);
        for (int64_t j = 0; j < span.count; j++)
            memcpy(slab + (from - first + j) * order + block.first, columns + j * block.count,
                   (size_t)block.count * sizeof *slab);
        stream_put(&stream, (Span){first, end - first});
    }
    stream_end(&stream);
    pool_release(&pool);
}

static void put_curve(StoreGroup *group, const EvidenceCurve *curve) {
    double ln_alpha[CURVE_POINTS];
    for (int i = 0; i < CURVE_POINTS; i++)
        ln_alpha[i] = curve->first_ln_alpha + i * CURVE_STEP;
    store_dimension(group, "ln_alpha", CURVE_POINTS, VALUES(ln_alpha),
                    "log of the prior precision");
    const Variable variables[] = {
        {"evidence_curve", VALUES(curve->log_evidence), "ln_alpha",
         "log evidence at the fitted beta, in nats"},
        {0},
    };
    store_put(group, variables);
}

void put_posterior(StoreGroup *posteriors, const JobFacts *facts, const StoredModel *stored,
                   const EvidenceCurve *curve, MatrixSource *matrices, int index) {
    const Posterior *posterior = &stored->posterior;
    const int order = posterior->n_weights;
    Pool pool = {0};
    const Spelling spelling = spell(stored, &pool);
    const char **terms = term_names(stored, facts->input_names, &pool);
    have_memory(posteriors->store, &pool);

    StoreGroup group = store_enter(posteriors, stored->model.label);
    transfer(&group, stored, &spelling, facts->n_inputs, store_put_attributes);
    store_dimension(&group, "weight", order, NO_VALUES, "weight number");
    store_dimension(&group, "weight_2", order, NO_VALUES, "weight number");
    group.labels = "term";
    const Variable variables[] = {
        {"term", VALUES(terms), "weight", "basis function"},
        {"weights", VALUES(posterior->weights), "weight", "posterior mean, w0 first"},
        {0},
    };
    store_put(&group, variables);
    group.labels = NULL;
    put_matrix(&group,
               (Variable){"precision_factor", NO_VALUES, "weight weight_2",
                          "lower triangular L; the posterior precision is beta L L'"},
               matrices, index, MATRIX_ROOT, order,
               (Span){posterior->first_free, posterior->n_free});
    put_matrix(&group,
               (Variable){"covariance", NO_VALUES, "weight weight_2", "posterior covariance"},
               matrices, index, MATRIX_COVARIANCE, order, (Span){0, order});
    if (curve)
        put_curve(&group, curve);
    store_leave(&group);
    pool_release(&pool);
#ifdef __GLIBC__
    /* HDF5's small blocks split the holes that the matrices leave, so larger ones cannot reuse
     * them. */
    (void)malloc_trim(0);
#endif
}

/* ---- Reading ---- */

static bool is_positive(double value) {
    return value > 0 && isfinite(value);
}

static bool all_finite(const double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        TRY(isfinite(values[i]));
    return true;
}

static bool read_parts(Store *store, const Spelling *spelling, marlik_part *parts, int n_parts) {
    int64_t used = 0;
    for (int p = 0; p < n_parts; p++) {
        marlik_part *part = &parts[p];
        while (part->family < MARLIK_FAMILY_COUNT &&
               strcmp(marlik_family_describe(part->family)->name, spelling->families[p]) != 0)
            part->family++;
        TRY(store_check(store, part->family < MARLIK_FAMILY_COUNT, "part_family"));
        TRY(store_check(store, part->n_inputs >= 0 && part->n_inputs <= spelling->n_listed - used,
                        "part_n_inputs"));
        part->inputs = spelling->inputs + used;
        used += part->n_inputs;
    }
    return true;
}

static bool get_description(StoreGroup *group, int n_inputs, StoredModel *stored) {
    Store *store = group->store;
    const int n_parts = (int)store_attribute_count(group, "part_family", MAX_PARTS);
    Spelling spelling = {.families = POOL_NEW(store->pool, const char *, n_parts)};
    if (store_has_attribute(group, "part_inputs"))
        spelling.n_listed = store_attribute_count(group, "part_inputs", MAX_LISTED_INPUTS);
    spelling.inputs = POOL_NEW(store->pool, int, spelling.n_listed);
    marlik_part *parts = POOL_NEW(store->pool, marlik_part, n_parts);
    stored->model.parts = parts;
    stored->model.n_parts = n_parts;
    stored->scales = POOL_NEW(store->pool, marlik_scale, n_inputs);
    TRY(have_memory(store, store->pool));
    transfer(group, stored, &spelling, n_inputs, store_get_attributes);
    TRY(!store->failed && read_parts(store, &spelling, parts, n_parts));

    while (stored->intercept < COUNT_OF(intercept_names) &&
           strcmp(intercept_name(stored->intercept), spelling.intercept) != 0)
        stored->intercept++;
    store_check(store, stored->intercept < COUNT_OF(intercept_names), "intercept");
    store_check(store, stored->fit.alpha > 0, "alpha");
    store_check(store, is_positive(stored->fit.beta), "beta");
    store_check(store, isfinite(stored->fit.log_evidence), "log_evidence");
    store_check(store, stored->probability >= 0 && stored->probability <= 1, "probability");
    store_check(store, stored->degrees_of_freedom >= 1, "degrees_of_freedom");
    return store_check(store, is_positive(stored->mean_weight), "mean_weight");
}

static bool get_basis(StoreGroup *group, int n_inputs, StoredModel *stored) {
    Store *store = group->store;
    Model *model = &stored->model;
    int64_t n_basis = 0;
    for (int p = 0; p < model->n_parts; p++)
        n_basis += MIN(marlik_part_size(&model->parts[p], n_inputs), MAX_WEIGHTS);
    const int64_t order = n_basis + 1;
    store_check(store, store_count(group, "weights", MAX_WEIGHTS) == order, "weights");
    TRY(!store->failed);
    TRY(store_check(store, store_count(group, "precision_factor", INT64_MAX) == order * order,
                    "precision_factor"));
    model->n_basis = (int)n_basis;
    const marlik_status status =
        marlik_basis_create(model->parts, model->n_parts, stored->scales, n_inputs, &stored->basis);
    return store_check(store, status != MARLIK_BAD_ARGUMENT, "the basis") &&
           store_note(store, succeeded(status, store->error));
}

static bool get_moments(StoreGroup *group, StoredModel *stored) {
    Store *store = group->store;
    Posterior *posterior = &stored->posterior;
    *posterior = posterior_shape(stored->model.n_basis, stored->intercept, &stored->fit);
    const int64_t order = posterior->n_weights, first = posterior->first_free;
    const int64_t n_free = posterior->n_free;
    posterior->weights = POOL_NEW(store->pool, double, order);
    double *root = posterior->root = POOL_NEW(store->pool, double, order *order);
    store_get(group, "weights", VALUES(posterior->weights), order);
    store_get(group, "precision_factor", VALUES(root), order * order);
    TRY(!store->failed && store_check(store, all_finite(posterior->weights, order), "weights"));
    for (int64_t j = 0; j < n_free; j++) {
        double *column = root + j * n_free;
        memmove(column, root + (first + j) * order + first, (size_t)n_free * sizeof *root);
        TRY(store_check(store, column[j] != 0 && all_finite(column, n_free), "precision_factor"));
    }
    return true;
}

void get_posterior(StoreGroup *posteriors, const char *label, int n_inputs, StoredModel *stored) {
    *stored = (StoredModel){.model.label = label};
    StoreGroup group = store_enter(posteriors, label);
    if (get_description(&group, n_inputs, stored) && get_basis(&group, n_inputs, stored))
        get_moments(&group, stored);
    store_leave(&group);
}
