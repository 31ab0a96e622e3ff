/* The parts of the results file, as docs/results.md lists them. */
#pragma once

#include <sys/types.h>

#include "io/results/store.h"
#include "plan/plan.h"
#include "predict/coefficients.h"
#include "predict/fitted_set.h"
#include "study/results.h"
#include "study/summary.h"

/* store_put_attributes or store_get_attributes, so that one table serves both. */
typedef void Transfer(StoreGroup *group, const Attribute *attributes);

/* What every file has: the facts, and this program's provenance. */
void put_facts(StoreGroup *root, const JobFacts *facts, const char *command);
void get_facts(StoreGroup *root, JobFacts *facts);
void put_inputs(StoreGroup *root, const JobFacts *facts); /* part of those two */
void get_inputs(StoreGroup *root, JobFacts *facts);

/* put_facts and get_facts call these. */
void put_sweeps(StoreGroup *root, const JobFacts *facts);
void get_sweeps(StoreGroup *root, JobFacts *facts);

/* In the root, or in a posterior's group. */
void put_calibration(StoreGroup *parent, const JobFacts *facts, const Calibration *calibration);
void get_calibration(StoreGroup *parent, int n_inputs, Calibration *calibration);

/* The dimension `model`, and those of its variables that an update keeps. */
void put_models(StoreGroup *root, const Fitted *models, int n_models);

/* The bias and variance terms, by model or by model and estimator. */
void put_loss_terms(StoreGroup *group, const LossTerms *loss, bool generated, const char *by);

/* Otherwise the file is for sharing, and holds no weights and nothing of single rows. */
static inline bool keeps_models(const Job *job) {
    return job->config.output.keep_models != KEEP_NONE;
}

void put_estimators(StoreGroup *root, const Job *job, const Results *results);
void put_diagnosis(StoreGroup *root, const Job *job, const Results *results);
void put_ensemble(StoreGroup *root, const Job *job, const Ensemble *ensemble);
void put_effects(StoreGroup *root, const Effects *effects);
void get_effects(StoreGroup *root, const JobFacts *facts, Effects *effects);
void put_coefficients(StoreGroup *root, const Coefficients *formula);
void put_data(StoreGroup *root, const Job *job);

/* Where the rows of processes are, as io/results/rows_file.h describes. It is opened when the first
 * is written or read. A writer sets the first three fields, and a reader `component`; the rest
 * starts as zeros. */
typedef struct {
    const char *identity;
    mode_t permissions; /* the permissions_limit of it and of the results */
    bool is_inside, is_open;
    int component;         /* whose models are being written or read, or 0 */
    const char *temporary; /* the name that it is being written under */
    Store store;
    StoreGroup group;
} RowsFile;

bool put_process_rows(RowsFile *file, Store *results, Fitted *fitted);
bool get_process_rows(RowsFile *file, Store *results, Fitted *fitted);
bool rows_file_close(RowsFile *file); /* before the results are closed */

/* Gives both closed files their names, or removes the rows of the results that are replaced. */
bool publish_with_rows(const RowsFile *file, const char *temporary, const char *path, Pool *pool,
                       Error *error);

/* What is stored beside a posterior. Any may be NULL, and only a job has more than the first. */
typedef struct {
    const Calibration *calibration;
    const EvidenceCurve *curve;
    MatrixSource *matrices; /* for a posterior with no root */
    int index;              /* of the model, for those */
} PosteriorExtras;

/* The group of one model in /posterior, through fitted_save and fitted_load. */
void put_posterior(StoreGroup *posteriors, const JobFacts *facts, Fitted *fitted,
                   const PosteriorExtras *extras, RowsFile *rows);
void get_posterior(StoreGroup *posteriors, const char *label, int n_inputs, RowsFile *rows,
                   Fitted *fitted, Calibration *calibration);

/* Starts from {0}, and derives the findings if the file has none. */
void get_summary(StoreGroup *root, Summary *summary);

/* Writes the contents and their findings through a temporary file, as results_write promises. */
typedef void Contents(StoreGroup *root, RowsFile *rows, const void *context);
struct WholeFile;
bool write_results_file(const char *path, struct WholeFile **curve, RowsFile rows,
                        Contents *contents, const void *context, Error *error);

/* After the last component: writes the root, closes the file and gives it its name. */
bool whole_file_finish(struct WholeFile *file, Contents *contents, const void *context,
                       Error *error);

/* fitted_set_read from an open file, whose pool then becomes the set's. */
void get_fitted_set(Store *store, int component, const char *choice, JobFacts *facts,
                    FittedSet *stored);

/* Whether the file is of targets that were fitted together, and if so its root's summary. */
bool holds_curve(const Store *store);
void get_curve_summary(StoreGroup *root, Summary *summary);

/* The group of one job: for component 0, the root. A curve has no job there, and fails as bad
 * input. Leave the group in any case. */
StoreGroup enter_job(Store *store, int component);
