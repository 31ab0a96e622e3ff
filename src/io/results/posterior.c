/* The group /posterior/LABEL, as an Archive that walks the tables of model/stored.h. */
#include <malloc.h>
#include <math.h>
#include <string.h>

#include "io/results/parts.h"
#include "model/stored.h"

typedef struct {
    Archive archive;
    StoreGroup group;
    RowsFile *rows;
    const PosteriorExtras *extras; /* for writing */
} PosteriorGroup;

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
    enum { SLAB_VALUES = 1 << 19, TILE = 128 };
    Store *store = group->store;
    const bool is_tiled = matrix == MATRIX_ROOT && order > TILE && order * TILE <= SLAB_VALUES;
    const int64_t height = is_tiled ? divide_up(order, divide_up(order, TILE))
                                    : MIN(order, divide_up(SLAB_VALUES, order));
    Pool pool = {0};
    double *columns = POOL_NEW(&pool, double, height *block.count);
    double *slab = POOL_NEW(&pool, double, height *order);
    double *signs = POOL_NEW(&pool, double, block.count);
    variable.values = VALUES(slab);
    Stream stream = store_begin_tiled(group, variable, is_tiled ? height : 0);
    for (int64_t first = 0; first < order && have_memory(store, &pool); first += height) {
        const int64_t end = MIN(first + height, order), from = MAX(first, block.first);
        const Span span = {from - block.first, MIN(end, block.first + block.count) - from};
        if (span.count > 0 &&
            !store_note(store, source->read(source, model, matrix, span, columns, store->error)))
            break;
        for (int64_t j = 0; matrix == MATRIX_ROOT && j < span.count; j++)
            make_diagonal_positive(columns + j * block.count, span.first + j, signs);
        const int64_t width = is_tiled ? end : order;
        memset(slab, 0, (size_t)(height * width) * sizeof *slab);
        for (int64_t j = 0; j < span.count; j++)
            memcpy(slab + (from - first + j) * width + block.first, columns + j * block.count,
                   (size_t)MIN(block.count, width - block.first) * sizeof *slab);
        stream_put_block(&stream, (Span){first, end - first}, (Span){0, width});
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

static void put_posterior_matrix(PosteriorGroup *self, const StoredField *field) {
    const Posterior *posterior = field->posterior;
    const PosteriorMatrix matrix = field->kind == STORED_ROOT ? MATRIX_ROOT : MATRIX_COVARIANCE;
    const Variable variable = {field->name, NO_VALUES, field->by, field->long_name};
    const Span whole = {0, field->count}, free = {posterior->first_free, posterior->n_free};
    if (!posterior->root) {
        put_matrix(&self->group, variable, self->extras->matrices, self->extras->index, matrix,
                   field->count, matrix == MATRIX_ROOT ? free : whole);
        return;
    }
    LOCAL_POOL pool = {0};
    const int64_t order = matrix == MATRIX_COVARIANCE ? posterior->n_weights : 0;
    double *covariance = POOL_NEW(&pool, double, order *order);
    if (!have_memory(self->group.store, &pool))
        return;
    if (matrix == MATRIX_COVARIANCE)
        posterior_covariance(posterior, covariance);
    HeldMatrices held = {{read_held}, posterior, covariance, field->places, (int)field->count};
    put_matrix(&self->group, variable, &held.source, 0, matrix, field->count, whole);
}

static void walk(Archive *archive, const StoredField *fields) {
    PosteriorGroup *self = (PosteriorGroup *)archive;
    StoreGroup *group = &self->group;
    for (const StoredField *each = fields; each->kind != STORED_END; each++) {
        const Attribute attribute[] = {{each->name, each->values, each->count, each->optional},
                                       {0}};
        const Variable variable[] = {{each->name, each->values, each->by, each->long_name}, {0}};
        group->labels = each->labels;
        if (each->kind == STORED_ATTRIBUTE)
            (archive->writing ? store_put_attributes : store_get_attributes)(group, attribute);
        else if (each->kind == STORED_DIMENSION)
            store_dimension(group, each->name, each->count, each->values, each->long_name);
        else if (each->kind != STORED_VARIABLE)
            put_posterior_matrix(self, each);
        else if (archive->writing)
            store_put(group, variable);
        else
            store_get(group, each->name, each->values, each->count);
    }
    group->labels = NULL;
}

static int64_t count_values(Archive *archive, StoredKind kind, const char *name, int64_t limit) {
    StoreGroup *group = &((PosteriorGroup *)archive)->group;
    if (kind == STORED_ATTRIBUTE)
        return store_has_attribute(group, name) ? store_attribute_count(group, name, limit) : 0;
    return store_has(group, name) ? store_count(group, name, limit) : 0;
}

static bool note_status(Archive *archive, marlik_status status) {
    Store *store = ((PosteriorGroup *)archive)->group.store;
    return have_memory(store, archive->pool) && store_note(store, succeeded(status, store->error));
}

static bool check(Archive *archive, bool ok, const char *what) {
    return note_status(archive, MARLIK_OK) &&
           store_check(((PosteriorGroup *)archive)->group.store, ok, what);
}

static bool transfer_rows(Archive *archive, Fitted *fitted) {
    const PosteriorGroup *self = (PosteriorGroup *)archive;
    return (archive->writing ? put_process_rows : get_process_rows)(self->rows, self->group.store,
                                                                    fitted);
}

static PosteriorGroup enter(StoreGroup *posteriors, const char *label, Pool *pool, RowsFile *rows) {
    const Archive archive = {posteriors->store->writing, pool,           .walk = walk,
                             .count = count_values,      .check = check, .succeeded = note_status,
                             .rows = transfer_rows};
    return (PosteriorGroup){archive, store_enter(posteriors, label), .rows = rows};
}

void put_posterior(StoreGroup *posteriors, const JobFacts *facts, Fitted *fitted,
                   const PosteriorExtras *extras, RowsFile *rows) {
    Pool pool = {0};
    PosteriorGroup self = enter(posteriors, fitted->model.label, &pool, rows);
    self.extras = extras;
    self.archive.input_names = facts->input_names;
    self.archive.input_levels = facts->input_levels;
    self.archive.n_rows = facts->n_rows;
    fitted_save(fitted, &self.archive);
    store_put_attribute(&self.group, "mean_weight", FIELD(facts, mean_weight));
    if (extras->calibration)
        put_calibration(&self.group, facts, extras->calibration);
    if (extras->curve)
        put_curve(&self.group, extras->curve);
    have_memory(posteriors->store, &pool);
    store_leave(&self.group);
    pool_release(&pool);
#ifdef __GLIBC__
    /* HDF5's small blocks split the holes that the matrices leave, so larger ones cannot reuse
     * them. */
    (void)malloc_trim(0);
#endif
}

void get_posterior(StoreGroup *posteriors, const char *label, int n_inputs, RowsFile *rows,
                   Fitted *fitted, Calibration *calibration) {
    *fitted = (Fitted){.model = {.n_inputs = n_inputs, .label = label}};
    PosteriorGroup self = enter(posteriors, label, posteriors->store->pool, rows);
    (void)fitted_load(fitted, &self.archive); /* the store has any failure */
    get_calibration(&self.group, n_inputs, calibration);
    store_leave(&self.group);
}
