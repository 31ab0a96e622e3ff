/* The parts of the results file, for the files that write and read it. docs/results.md lists them.
 */
#pragma once

#include "io/results/facts.h"
#include "io/results/file.h"
#include "io/results/store.h"
#include "predict/fitted.h"

/* Opens the root with what any file has: the facts, and this program's provenance. */
void put_facts(StoreGroup *root, const JobFacts *facts, const char *command);
void get_facts(StoreGroup *root, JobFacts *facts);

/* The dimension `model`, and those of its variables that an update keeps. */
void put_models(StoreGroup *root, const Fitted *models, int n_models);

/* The bias and variance terms, by model or by model and estimator. */
void put_loss_terms(StoreGroup *group, const LossTerms *loss, bool generated, const char *by);

void put_estimators(StoreGroup *root, const Job *job, const Results *results);
void put_diagnosis(StoreGroup *root, const Job *job, const Diagnosis *diagnosis);
void put_ensemble(StoreGroup *root, const Job *job, const Ensemble *ensemble);
void put_data(StoreGroup *root, const Job *job);

/* The group of one model in /posterior. `index` names it to `matrices`; `curve` may be NULL. */
void put_posterior(StoreGroup *posteriors, const JobFacts *facts, const Fitted *stored,
                   const EvidenceCurve *curve, MatrixSource *matrices, int index);

/* Checks all that it reads, and builds the basis. */
void get_posterior(StoreGroup *posteriors, const char *label, int n_inputs, Fitted *stored);

const char *intercept_name(marlik_intercept intercept);

/* Writes through a temporary file, as results_write promises. */
typedef void Contents(StoreGroup *root, const void *context);
bool write_whole_file(const char *path, Contents *contents, const void *context, Error *error);

/* False if the store has failed already, or fails now because the pool ran out. */
static inline bool have_memory(Store *store, const Pool *pool) {
    return !store->failed && store_note(store, succeeded(pool_status(pool), store->error));
}
