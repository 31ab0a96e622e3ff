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

typedef void AttributeMove(StoreGroup *group, const Attribute *attributes);

/* Each setting is one attribute, with a value for each of the records. */
static void transfer_settings(StoreGroup *group, const Setting *settings, const void *records,
                              size_t size, int count, AttributeMove *move) {
    for (const Setting *each = settings; each->attribute; each++) {
        Values values = {each->type == SETTING_FLAG  ? AS_BOOL
                         : each->type == SETTING_INT ? AS_INT
                                                     : AS_DOUBLE,
                         (char *)records + each->offset, size};
        move(group, (Attribute[]){{each->attribute, values, .count = count}, {0}});
    }
}

static void transfer(StoreGroup *group, const Fitted *fitted, const Spelling *spelling,
                     int n_inputs, AttributeMove *move) {
    const marlik_part *parts = fitted->model.spec.parts;
    const marlik_scale *scales = fitted->scales;
    const int n_parts = fitted->model.spec.n_parts;
    const Attribute attributes[] = {
        {"family", .values = FIELD(fitted, model.family)},
        {"size", .values = FIELD(fitted, model.size)},
        {"width", .values = FIELD(fitted, model.width)},
        {"series", .values = FIELD(fitted, model.series)},
        {"log_evidence", .values = FIELD(fitted, fit.log_evidence)},
        {"probability", .values = FIELD(fitted, probability)},
        {"alpha", .values = FIELD(fitted, fit.alpha)},
        {"beta", .values = FIELD(fitted, fit.beta)},
        {"intercept", .values = FIELD(spelling, intercept)},
        {"n", .values = FIELD(fitted, n)},
        {"degrees_of_freedom", .values = FIELD(fitted, degrees_of_freedom)},
        {"part_family", VALUES(spelling->families), .count = n_parts},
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
    transfer_settings(group, part_settings, parts, sizeof *parts, n_parts, move);
}

/* ---- Writing ---- */

static Spelling spell(const Fitted *fitted, Pool *pool) {
    const Model *model = &fitted->model;
    Spelling spelling = {.intercept = intercept_name(fitted->intercept)};
    for (int p = 0; p < model->spec.n_parts; p++)
        spelling.n_listed += model->spec.parts[p].n_inputs;
    spelling.families = POOL_NEW(pool, const char *, model->spec.n_parts);
    int *next = spelling.inputs = POOL_NEW(pool, int, spelling.n_listed);
    for (int p = 0; p < model->spec.n_parts && !pool->exhausted; p++) {
        spelling.families[p] = marlik_family_describe(model->spec.parts[p].family)->name;
        for (int i = 0; i < model->spec.parts[p].n_inputs; i++)
            *next++ = model->spec.parts[p].inputs[i];
    }
    return spelling;
}

/* QR leaves the sign of each row of the root to chance. `signs` holds those of the earlier rows. */
static void make_diagonal_positive(double *column, int64_t j, double *signs) {
    signs[j] = copysign(1, column[j]);
    for (int64_t i = 0; i <= j; i++)
        column[i] *= signs[i];
}

/* Writes the transpose of the source into rows and columns `block` of a matrix of zeros. */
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
        stream_put(&stream, -1, (Span){first, end - first});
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

void put_posterior(StoreGroup *posteriors, const JobFacts *facts, const Fitted *fitted,
                   const EvidenceCurve *curve, MatrixSource *matrices, int index) {
    const Posterior *posterior = &fitted->posterior;
    const int order = posterior->n_weights;
    Pool pool = {0};
    const Spelling spelling = spell(fitted, &pool);
    const char **terms = fitted_term_names(fitted, facts->input_names, &pool);
    have_memory(posteriors->store, &pool);

    StoreGroup group = store_enter(posteriors, fitted->model.label);
    transfer(&group, fitted, &spelling, facts->n_inputs, store_put_attributes);
    store_put_attributes(&group,
                         (Attribute[]){{"mean_weight", .values = FIELD(facts, mean_weight)}, {0}});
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

static bool get_description(StoreGroup *group, int n_inputs, Fitted *fitted) {
    Store *store = group->store;
    const int n_parts = (int)store_attribute_count(group, "part_family", MAX_PARTS);
    Spelling spelling = {.families = POOL_NEW(store->pool, const char *, n_parts)};
    if (store_has_attribute(group, "part_inputs"))
        spelling.n_listed = store_attribute_count(group, "part_inputs", MAX_LISTED_INPUTS);
    spelling.inputs = POOL_NEW(store->pool, int, spelling.n_listed);
    marlik_part *parts = POOL_NEW(store->pool, marlik_part, n_parts);
    fitted->model.spec.parts = parts;
    fitted->model.spec.n_parts = n_parts;
    fitted->scales = POOL_NEW(store->pool, marlik_scale, n_inputs);
    TRY(have_memory(store, store->pool));
    transfer(group, fitted, &spelling, n_inputs, store_get_attributes);
    TRY(!store->failed && read_parts(store, &spelling, parts, n_parts));

    while (fitted->intercept < COUNT_OF(intercept_names) &&
           strcmp(intercept_name(fitted->intercept), spelling.intercept) != 0)
        fitted->intercept++;
    store_check(store, fitted->intercept < COUNT_OF(intercept_names), "intercept");
    store_check(store, fitted->fit.alpha > 0, "alpha");
    store_check(store, is_positive(fitted->fit.beta), "beta");
    store_check(store, isfinite(fitted->fit.log_evidence), "log_evidence");
    store_check(store, fitted->probability >= 0 && fitted->probability <= 1, "probability");
    return store_check(store, fitted->degrees_of_freedom >= 1, "degrees_of_freedom");
}

static bool get_basis(StoreGroup *group, int n_inputs, Fitted *fitted) {
    Store *store = group->store;
    Model *model = &fitted->model;
    int64_t n_basis = 0;
    for (int p = 0; p < model->spec.n_parts; p++)
        n_basis += MIN(marlik_part_size(&model->spec.parts[p], n_inputs), MAX_WEIGHTS);
    const int64_t order = n_basis + 1;
    store_check(store, store_count(group, "weights", MAX_WEIGHTS) == order, "weights");
    TRY(!store->failed);
    TRY(store_check(store, store_count(group, "precision_factor", INT64_MAX) == order * order,
                    "precision_factor"));
    model->n_basis = (int)n_basis;
    const marlik_status status = marlik_basis_create(model->spec.parts, model->spec.n_parts,
                                                     fitted->scales, n_inputs, &fitted->basis);
    return store_check(store, status != MARLIK_BAD_ARGUMENT, "the basis") &&
           store_note(store, succeeded(status, store->error));
}

static bool get_moments(StoreGroup *group, Fitted *fitted) {
    Store *store = group->store;
    Posterior *posterior = &fitted->posterior;
    *posterior = posterior_shape(fitted->model.n_basis, fitted->intercept, &fitted->fit);
    const int64_t order = posterior->n_weights, first = posterior->first_free;
    const int64_t n_free = posterior->n_free;
    posterior->weights = POOL_NEW(store->pool, double, order);
    double *root = posterior->root = POOL_NEW(store->pool, double, order *order);
    store_get(group, "weights", VALUES(posterior->weights), order);
    store_get(group, "precision_factor", VALUES(root), order * order);
    TRY(!store->failed && store_check(store, are_finite(posterior->weights, order), "weights"));
    for (int64_t j = 0; j < n_free; j++) {
        double *column = root + j * n_free;
        memmove(column, root + (first + j) * order + first, (size_t)n_free * sizeof *root);
        TRY(store_check(store, column[j] != 0 && are_finite(column, n_free), "precision_factor"));
    }
    return true;
}

void get_posterior(StoreGroup *posteriors, const char *label, int n_inputs, Fitted *fitted) {
    *fitted = (Fitted){.model.label = label};
    StoreGroup group = store_enter(posteriors, label);
    if (get_description(&group, n_inputs, fitted) && get_basis(&group, n_inputs, fitted))
        get_moments(&group, fitted);
    store_leave(&group);
}
