/* Everything that a job found, as the results file lays it out. Arrays are row-major. */
#pragma once

#include "infer/posterior.h"
#include "infer/search.h"
#include "predict/calibration.h"
#include "predict/effects/effects.h"
#include "stage/pass/ensemble.h"
#include "stage/residuals.h"
#include "study/check.h"

/* NULL without replicates. For a file, `bias2` holds bias^2 plus noise. */
typedef struct {
    double *bias2, *variance, *expected_loss, *expected_loss_se;
} LossTerms;

typedef struct {
    int best_model;
    double constant_log_evidence; /* of the model with no basis functions, in the grid or not */
    Calibration calibration;      /* of the best model */
    SweptInputs swept;            /* with the errors of the best model */
    Diagnosis diagnosis;          /* of the best model */
    double *best_errors;          /* as in held_out_view, or NULL */

    /* [model] */
    marlik_evidence *fits;
    double *probability, *train_mse, *loo_mse;
    double *log_likelihood, *occam_factor; /* which sum to the log evidence */
    double *cv_mse; /* loo_mse unless the model needs folds; then NaN unless they were run */
    double *selection_frequency; /* NULL without replicates */
    LossTerms loss;
    Verdict *verdicts;
    bool *passed_over;
    const Calibration **calibrations; /* NULL unless it is kept and was calibrated */
    bool *kept;                       /* whether its posterior is stored */
    int *n_functions; /* M, less the terms that a sparse model left out or the centres not taken */
    double **weights; /* each as job_fit_shape says for one set: on the design's columns */
    const double **factors;  /* its design's, packed; NULL if design_fits_rows */
    const double **contexts; /* as in Fitted; NULL for a model that has none */
    EvidenceCurve *curves;

    /* [model][replicate] */
    double *replicate_log_evidence, *replicate_alpha, *replicate_beta;

    /* [model][estimator] */
    double *estimator_train_mse;
    marlik_fit_status *estimator_status; /* the worst over the full data and the replicates */
    LossTerms estimator_loss;

    Ensemble ensemble;
    Effects effects; /* of the best model */
} Results;

typedef enum {
    MATRIX_ROOT,       /* Posterior.root, zero below the diagonal: n_free x n_free */
    MATRIX_COVARIANCE, /* n_weights x n_weights */
} PosteriorMatrix;

/* Hands a kept model's matrices to the writer a few columns at a time, since those of a grouped
 * model fit on no single rank. Ask for one model after another, and for all of its root before its
 * covariance. `columns` receives whole columns, one after another. */
typedef struct MatrixSource {
    bool (*read)(struct MatrixSource *self, int model, PosteriorMatrix matrix, Span span,
                 double *columns, Error *error);
} MatrixSource;
