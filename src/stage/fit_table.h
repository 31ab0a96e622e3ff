/* The output of FIT and REFIT tasks, as views into a payload.
 *
 *   FIT    a FitTable of one replicate, a FitDetails, and then the packed upper triangle of
 *          Posterior.root (room for M + 1 columns) or, from a group, the model's ResidualSums
 *   REFIT  one FitTable after another, for each model of the design
 */
#pragma once

#include "fit/posterior.h"
#include "fit/spectrum.h"
#include "plan/plan.h"
#include "stage/residuals.h"

/* Fit 0 is the evidence fit, and fit 1 + e is estimator e. */
typedef struct {
    int64_t n_replicates;
    int n_fits, n_weights;
    double *log_evidence, *alpha, *beta; /* [n_replicates] */
    double *status;                      /* [n_fits] the largest marlik_fit_status */
    double *weights;                     /* [n_fits][n_replicates][n_weights] */
} FitTable;

typedef struct {
    double gamma;
    EvidenceCurve curve;
} FitDetails;

int64_t fit_table_size(const Job *job, int model, int64_t n_replicates);
FitTable fit_table_view(const Job *job, int model, int64_t n_replicates, double *values);

/* A FIT task's output. Of `root` and `residuals`, only the one that it holds is set. */
typedef struct {
    FitTable table;
    FitDetails *details;
    double *root;
    ResidualSums *residuals;
} FitOutput;

int64_t fit_output_size(const Job *job, int model, bool grouped);
FitOutput fit_output_view(const Job *job, int model, bool grouped, double *values);

/* The evidence fit of a table of one replicate, without gamma. */
marlik_evidence fit_table_evidence(const FitTable *table);

/* The posterior of that fit, without its weights. The root comes from the pool; check it. */
Posterior fit_output_posterior(Pool *pool, const Job *job, const FitTable *table,
                               const double *packed_root);

static inline double *fit_table_weights(const FitTable *table, int fit, int64_t replicate) {
    return table->weights + (fit * table->n_replicates + replicate) * table->n_weights;
}

/* A bootstrap replicate is factored with its counts as drawn, which the estimators need, while its
 * evidence is defined with counts of mean 1 over the rows present. The two differ only in the unit
 * of beta. With `present` the share of rows present (1 unless it is a bootstrap replicate),
 * maximise under replicate_prior, take lambda from that result, and store it with fit_table_record.
 */
marlik_prior replicate_prior(const Job *job, double present);
void fit_table_record(FitTable *table, int64_t replicate, const marlik_evidence *fit,
                      double present);

/* Fills in the LMS estimators, if any, by streaming the rows. Holds no matrix of M x M. For the
 * full data, `replicates` is {FULL_DATA, 1}. */
bool lms_fill(const Job *job, int model, Span replicates, FitTable *table, Error *error);
