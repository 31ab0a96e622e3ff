#include "io/results/update.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <xxhash.h>

#include "io/results/parts.h"

typedef struct {
    const JobFacts *facts;
    const FittedSet *stored;
    const char *command;
} Updated;

static void put_updated(StoreGroup *root, RowsFile *rows, const void *context) {
    const Updated *updated = context;
    const FittedSet *stored = updated->stored;
    put_facts(root, updated->facts, updated->command);
    put_models(root, stored->models, stored->n_models);
    StoreGroup posteriors = store_enter(root, "posterior");
    for (int m = 0; m < stored->n_models; m++)
        put_posterior(&posteriors, updated->facts, &stored->models[m],
                      &(PosteriorExtras){.calibration = &stored->calibrations[m]}, rows);
    store_leave(&posteriors);
}

/* An update has no job, so its rows are their own identity. */
static uint64_t hash_rows(const JobFacts *facts, const FittedSet *stored) {
    uint64_t hash = facts->batches ? XXH3_64bits(facts->batches, strlen(facts->batches)) : 0;
    for (const Fitted *each = stored->models; each < stored->models + stored->n_models; each++) {
        const ProcessRows *rows = &each->rows;
        const size_t size = sizeof(double) * rows->inputs.n;
        hash = XXH3_64bits_withSeed(each->model.label, strlen(each->model.label), hash);
        for (int input = 0; input < rows->inputs.n_inputs; input++)
            hash = XXH3_64bits_withSeed(points_column(&rows->inputs, input), size, hash);
        hash = XXH3_64bits_withSeed(rows->targets, rows->targets ? size : 0, hash);
        hash = XXH3_64bits_withSeed(rows->weights, rows->weights ? size : 0, hash);
    }
    return hash;
}

bool results_write_updated(const char *path, const JobFacts *facts, const FittedSet *stored,
                           const char *command, mode_t permissions, WholeFile **curve,
                           Error *error) {
    char identity[17];
    (void)snprintf(identity, sizeof identity, "%016" PRIx64, hash_rows(facts, stored));
    const RowsFile rows = {identity, permissions, .is_inside = stored->keeps_rows};
    return write_results_file(path, curve, rows, put_updated, &(Updated){facts, stored, command},
                              error);
}
