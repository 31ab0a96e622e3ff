/* The parts of the results file, as docs/results.md lists them. */
#pragma once

#include "io/results/store.h"
#include "plan/plan.h"
#include "predict/fitted.h"
#include "study/results.h"
#include "study/summary.h"

/* What every file has: the facts, and this program's provenance. */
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

/* Starts from {0}, and derives the findings if the file has none. */
void get_summary(StoreGroup *root, Summary *summary);

const char *intercept_name(marlik_intercept intercept);

/* Writes the contents and their findings through a temporary file, as results_write promises. */
typedef void Contents(StoreGroup *root, const void *context);
bool write_whole_file(const char *path, Contents *contents, const void *context, Error *error);
