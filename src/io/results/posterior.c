/* The variables of /posterior/LABEL. Where a model's features are not its basis functions, the file
 * has its posterior over the features, and beside that what a user would look for. */
#include <malloc.h>
#include <math.h>
#include <string.h>

#include "io/results/parts.h"
#include "predict/process_inputs.h"
#include "predict/unseen.h"

/* Beyond this M, and beyond N, no matrix of M x M is written if features serve instead. */
enum { MAX_DENSE_BASIS = 2000 };

/* ---- Writing ---- */

/* The matrices of a posterior in memory. Column j of the file is column places[j], or zeros for -1.
 */
typedef struct {
    MatrixSource source;
    const Posterior *posterior;
    const double *covariance;
    const int *places;
    int order;
} HeldMatrices;

static double held_entry(const HeldMatrices *held, PosteriorMatrix matrix, int64_t i, int64_t j) {
    const Posterior *posterior = held->posterior;
    if (matrix == MATRIX_COVARIANCE)
        return i < 0 || j < 0 ? 0 : held->covariance[j * posterior->n_weights + i];
    i -= posterior->first_free;
    j -= posterior->first_free;
    return i < 0 || i > j || j >= posterior->n_free ? 0
                                                    : posterior->root[j * posterior->n_free + i];
}

static bool read_held(MatrixSource *self, int model, PosteriorMatrix matrix, Span span,
                      double *columns, Error *error) {
    (void)model, (void)error;
    const HeldMatrices *held = (const HeldMatrices *)self;
    const int *places = held->places;
    for (int64_t j = span.first; j < span.first + span.count; j++)
        for (int64_t i = 0; i < held->order; i++)
            *columns++ = held_entry(held, matrix, places ? places[i] : i, places ? places[j] : j);
    return true;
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

static void put_theta(StoreGroup *group, const Fitted *fitted, const char **input_names,
                      Pool *pool) {
    const ModelSpec *spec = &fitted->model.spec;
    const bool is_process = model_is_process(&fitted->model);
    const char **names = POOL_NEW(pool, const char *, fitted->n_theta);
    const char **used = POOL_NEW(pool, const char *, spec->process.n_inputs);
    Covariance *covariance = POOL_NEW(pool, Covariance, 1);
    const BasisOutline outline = fitted->model.outline;
    TraitTable traits = is_process ? (TraitTable){0} : traits_new(pool, &outline);
    if (!have_memory(group->store, pool))
        return;
    for (int i = 0; i < spec->process.n_inputs; i++)
        used[i] = input_names[process_column(&spec->process, i)];
    if (is_process)
        store_note(group->store, succeeded(process_covariance(&spec->process, fitted->scales,
                                                              fitted->process.period, covariance),
                                           group->store->error));
    else
        traits_fill(&traits, fitted->basis, NULL);
    for (int i = 0; i < fitted->n_theta && have_memory(group->store, pool); i++) {
        const size_t size =
            1 + (is_process ? (size_t)covariance_theta_name(covariance, i, used, NULL, 0)
                            : traits_theta_name(&traits, i, input_names, NULL, 0));
        char *name = POOL_NEW(pool, char, (int64_t)size);
        if (name && is_process)
            covariance_theta_name(covariance, i, used, name, size);
        else if (name)
            traits_theta_name(&traits, i, input_names, name, size);
        names[i] = name;
    }
    have_memory(group->store, pool);
    store_put_attribute(group, "laplace_term", FIELD(fitted, laplace));
    store_dimension(group, "parameter", fitted->n_theta, VALUES(names), "parameter of the prior");
    store_put(group,
              (Variable[]){{"theta", VALUES(fitted->theta), "parameter", "its tuned value"}, {0}});
}

/* Which weight of the posterior each of (w0, w) is, or -1. */
static const int *places_of(const Fitted *fitted, Pool *pool) {
    int *places = POOL_NEW(pool, int, fitted->model.n_basis + 1);
    for (int j = 1; places && j <= fitted->model.n_basis; j++)
        places[j] = -1;
    for (int k = 1; places && k < fitted->posterior.n_weights; k++)
        places[fitted->terms[k - 1] + 1] = k;
    return places;
}

static void put_features(StoreGroup *group, const Fitted *fitted, const int *places) {
    const Posterior *posterior = &fitted->posterior;
    const RowSpan *span = &fitted->span;
    const int order = posterior->n_weights;
    store_dimension(group, "feature", order, NO_VALUES, "feature number");
    store_dimension(group, "feature_2", order, NO_VALUES, "feature number");
    if (span->rank > 0) {
        store_dimension(group, "direction", span->rank, NO_VALUES, "feature number, less 1");
        store_dimension(group, "function", span->n_basis, NO_VALUES, "weight number, less 1");
    }
    const Variable variables[] = {
        {"feature_of_weight", VALUES(places), "weight", "-1 for a term that is left out"},
        {"span", VALUES(span->v), "direction function",
         "orthonormal V; the features are V (s phi)"},
        {"span_scales", VALUES(span->scales), "function", "s, if not 1"},
        {"feature_weights", VALUES(posterior->weights), "feature", "posterior mean, w0 first"},
        {0},
    };
    store_put(group, variables);
    HeldMatrices held = {{read_held}, posterior, .order = order};
    put_matrix(group,
               (Variable){"feature_factor", NO_VALUES, "feature feature_2",
                          "as precision_factor, over the features"},
               &held.source, 0, MATRIX_ROOT, order, (Span){0, order});
}

static void put_matrices(StoreGroup *group, const Posterior *posterior, int order,
                         const int *places, const PosteriorExtras *extras, Pool *pool) {
    MatrixSource *source = extras->matrices;
    Span free = {posterior->first_free, posterior->n_free};
    HeldMatrices held = {{read_held}, posterior, NULL, places, order};
    if (posterior->root) {
        double *covariance =
            POOL_NEW(pool, double, (int64_t)posterior->n_weights * posterior->n_weights);
        if (have_memory(group->store, pool))
            posterior_covariance(posterior, covariance);
        held.covariance = covariance;
        source = &held.source;
        free = (Span){0, order};
    }
    store_dimension(group, "weight_2", order, NO_VALUES, "weight number");
    put_matrix(group,
               (Variable){"precision_factor", NO_VALUES, "weight weight_2",
                          "lower triangular L; the posterior precision is beta L L'"},
               source, extras->index, MATRIX_ROOT, order, free);
    put_matrix(group,
               (Variable){"covariance", NO_VALUES, "weight weight_2", "posterior covariance"},
               source, extras->index, MATRIX_COVARIANCE, order, (Span){0, order});
}

/* The basis functions of a process on centres are its features, and have no names. */
static void put_moments(StoreGroup *group, const JobFacts *facts, const Fitted *fitted,
                        const PosteriorExtras *extras, Pool *pool) {
    const Posterior *posterior = &fitted->posterior;
    const bool has_basis = !model_is_process(&fitted->model);
    const int order = has_basis ? fitted->model.n_basis + 1 : posterior->n_weights;
    const char **terms =
        has_basis ? fitted_term_names(fitted, facts->input_names, facts->input_levels, pool) : NULL;
    const double *weights = has_basis ? fitted_full_weights(fitted, pool) : posterior->weights;
    const int *places = fitted->terms ? places_of(fitted, pool) : NULL;
    if (!have_memory(group->store, pool))
        return;
    store_dimension(group, "weight", order, NO_VALUES, "weight number");
    if (posterior->boost > 1)
        store_put_attribute(group, "boost", FIELD(posterior, boost));
    group->labels = has_basis ? "term" : NULL;
    const Variable variables[] = {
        {"term", VALUES(terms), "weight", "basis function"},
        {"weights", VALUES(weights), "weight", "posterior mean, w0 first"},
        {0},
    };
    store_put(group, variables);
    group->labels = NULL;
    if (places || fitted->span.rank > 0)
        put_features(group, fitted, places);
    if (fitted->span.rank == 0 && (!places || order - 1 <= MAX(facts->n_rows, MAX_DENSE_BASIS)))
        put_matrices(group, posterior, order, places, extras, pool);
}

void put_posterior(StoreGroup *posteriors, const JobFacts *facts, const Fitted *fitted,
                   const PosteriorExtras *extras, RowsFile *rows) {
    Pool pool = {0};
    StoreGroup group = store_enter(posteriors, fitted->model.label);
    put_description(&group, fitted);
    store_put_attribute(&group, "mean_weight", FIELD(facts, mean_weight));
    if (!fitted->model.spec.process.exact)
        put_moments(&group, facts, fitted, extras, &pool);
    if (fitted->n_theta > 0)
        put_theta(&group, fitted, facts->input_names, &pool);
    if (extras->curve)
        put_curve(&group, extras->curve);
    store_leave(&group);
    if (model_is_process(&fitted->model))
        put_process_rows(rows, posteriors->store, fitted);
    pool_release(&pool);
#ifdef __GLIBC__
    /* HDF5's small blocks split the holes that the matrices leave, so larger ones cannot reuse
     * them. */
    (void)malloc_trim(0);
#endif
}

/* ---- Reading ---- */

static double *get_finite(StoreGroup *group, const char *name, int64_t count) {
    Store *store = group->store;
    if (!store_check(store, store_count(group, name, INT64_MAX) == count, name))
        return NULL;
    double *values = POOL_NEW(store->pool, double, count);
    store_get(group, name, VALUES(values), count);
    return have_memory(store, store->pool) && store_check(store, are_finite(values, count), name)
               ? values
               : NULL;
}

static bool get_terms(StoreGroup *group, int n_features, Fitted *fitted) {
    Store *store = group->store;
    const int n_basis = fitted->model.n_basis;
    int *places = POOL_NEW(store->pool, int, n_basis + 1), count = 0;
    store_get(group, "feature_of_weight", VALUES(places), n_basis + 1);
    TRY(have_memory(store, store->pool));
    for (int j = 0; j < n_basis; j++)
        if (places[j + 1] >= 0)
            places[count++] = j;
    fitted->terms = places;
    return store_check(store, count == n_features, "feature_of_weight");
}

static bool get_span(StoreGroup *group, int rank, Fitted *fitted) {
    const int n_basis = fitted->model.n_basis;
    TRY(store_check(group->store, rank > 0 && rank <= n_basis, "span"));
    fitted->span =
        (RowSpan){n_basis, rank, NULL, get_finite(group, "span", (int64_t)n_basis * rank)};
    if (store_has(group, "span_scales"))
        fitted->span.scales = get_finite(group, "span_scales", n_basis);
    return !group->store->failed;
}

static bool get_moments(StoreGroup *group, Fitted *fitted) {
    Store *store = group->store;
    const bool is_process = model_is_process(&fitted->model);
    const bool has_features = !is_process && store_has(group, "feature_weights");
    const char *factor = has_features ? "feature_factor" : "precision_factor";
    int n_features = is_process ? fitted->process.rows.inputs.n : fitted->model.n_basis;
    TRY(store_check(store, store_count(group, "weights", MAX_BASIS + 1) == n_features + 1,
                    "weights"));
    if (has_features) {
        n_features = (int)store_count(group, "feature_weights", n_features + 1) - 1;
        TRY((store_has(group, "span") ? get_span : get_terms)(group, n_features, fitted));
    }
    Posterior *posterior = &fitted->posterior;
    *posterior = posterior_shape(n_features, fitted->intercept, &fitted->fit);
    if (store_has_attribute(group, "boost"))
        store_get_attribute(group, "boost", FIELD(posterior, boost));
    TRY(store_check(store, posterior->boost >= 1, "boost"));
    const int64_t order = posterior->n_weights, first = posterior->first_free;
    const int64_t n_free = posterior->n_free;
    posterior->weights = get_finite(group, has_features ? "feature_weights" : "weights", order);
    double *root = posterior->root = get_finite(group, factor, order * order);
    TRY(root);
    for (int64_t j = 0; j < n_free; j++) {
        double *column = root + j * n_free;
        memmove(column, root + (first + j) * order + first, (size_t)n_free * sizeof *root);
        TRY(store_check(store, column[j] != 0, factor));
    }
    return true;
}

static bool get_fitted(StoreGroup *group, RowsFile *rows, Fitted *fitted) {
    Store *store = group->store;
    TRY(get_description(group, fitted));
    if (store_has(group, "theta")) {
        fitted->n_theta = (int)store_count(group, "theta", MAX_THETA);
        fitted->theta = get_finite(group, "theta", fitted->n_theta);
        store_get_attribute(group, "laplace_term", FIELD(fitted, laplace));
    }
    TRY(!model_is_process(&fitted->model) || get_process_rows(rows, store, fitted));
    TRY(fitted->model.spec.process.exact || get_moments(group, fitted));
    marlik_status status = fitted_open(fitted);
    status = status == MARLIK_OK ? unseen_prepare(fitted) : status;
    return store_check(store, status != MARLIK_BAD_ARGUMENT && status != MARLIK_TOO_LARGE,
                       "the basis") &&
           store_note(store, succeeded(status, store->error));
}

void get_posterior(StoreGroup *posteriors, const char *label, int n_inputs, RowsFile *rows,
                   Fitted *fitted) {
    *fitted = (Fitted){.model.label = label, .n_inputs = n_inputs};
    StoreGroup group = store_enter(posteriors, label);
    get_fitted(&group, rows, fitted);
    store_leave(&group);
}
