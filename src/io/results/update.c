#include "io/results/update.h"

#include <string.h>

#include "io/results/parts.h"

typedef struct {
    const JobFacts *facts;
    const FittedSet *stored;
    const char *command;
} Updated;

typedef struct {
    MatrixSource source;
    const Posterior *posterior;
    const double *covariance;
} HeldMatrices;

static bool read_held(MatrixSource *self, int model, PosteriorMatrix matrix, Span span,
                      double *columns, Error *error) {
    (void)model, (void)error;
    const HeldMatrices *held = (const HeldMatrices *)self;
    const bool is_root = matrix == MATRIX_ROOT;
    const int64_t order = is_root ? held->posterior->n_free : held->posterior->n_weights;
    memcpy(columns, (is_root ? held->posterior->root : held->covariance) + span.first * order,
           (size_t)(span.count * order) * sizeof *columns);
    return true;
}

static void put_updated(StoreGroup *root, const void *context) {
    const Updated *updated = context;
    const FittedSet *stored = updated->stored;
    Store *store = root->store;
    put_facts(root, updated->facts, updated->command);
    put_models(root, stored->models, stored->n_models);
    StoreGroup posteriors = store_enter(root, "posterior");
    for (int m = 0; m < stored->n_models; m++) {
        const Posterior *posterior = &stored->models[m].posterior;
        Pool pool = {0};
        double *covariance =
            POOL_NEW(&pool, double, (int64_t)posterior->n_weights * posterior->n_weights);
        HeldMatrices held = {{read_held}, posterior, covariance};
        if (have_memory(store, &pool) &&
            store_note(store, succeeded(posterior_covariance(posterior, covariance), store->error)))
            put_posterior(&posteriors, updated->facts, &stored->models[m], NULL, &held.source, m);
        pool_release(&pool);
    }
    store_leave(&posteriors);
}

bool results_write_updated(const char *path, const JobFacts *facts, const FittedSet *stored,
                           const char *command, Error *error) {
    return write_whole_file(path, put_updated, &(Updated){facts, stored, command}, error);
}
