/* Fits one model to one set of rows after another, and predicts from the last fit.
 *
 * theta has seen every row, so holding it flatters a replicate or a fold: on pure noise, its error
 * comes out below the noise. Each therefore tunes theta again, from the full fit's, unless
 * N >= ROWS_TO_HOLD dim theta. A sparse model always chooses its terms afresh. */
#pragma once

#include "stage/context.h"
#include "stage/pass/row_stream.h"

enum { ROWS_TO_HOLD = 200 };

/* A process on centres is tuned on a fixed sample of so many rows. */
enum { TUNING_ROWS = 2000 };

typedef struct Learner {
    const struct LearnerType *type;
    const Job *job;
    const Design *design;
    int model; /* the design's lead; a plain learner may be set to another before `tune` */
    RowStream stream;
    void *work;
    Pool fit_pool;            /* for what lasts as long as one fit */
    int64_t n_present;        /* rows of the last set */
    marlik_evidence evidence; /* of the last fit, with the set's weights as they are */
    Hyperparameters *tuning;  /* of the last fit */
} Learner;

typedef struct LearnerType {
    int (*most_theta)(const Job *job, const Model *model);
    /* Of one fit to so many rows, and of one row's mean. */
    double (*fit_seconds)(const Job *job, const Design *design, double n_rows, bool warm);
    double (*mean_seconds)(const Job *job, const Design *design);
    /* Only allocates, so that a counting pool can run it. */
    void *(*work_new)(Pool *pool, const Job *job, const Design *design);

    /* Takes the set in, and sets n_present. */
    bool (*load)(Learner *self, const RowSet *set, Error *error);
    /* Sets `evidence` and `tuning`. `full` is the full fit's, or NULL for that fit itself. */
    marlik_status (*tune)(Learner *self, const marlik_prior *prior, const ThetaStart *start,
                          const Hyperparameters *full);
    /* As SCORE and HOLDOUT take them. With `all`, they are also to predict the training rows. */
    bool (*weights)(Learner *self, bool all, double *weights, Error *error);
    /* At the first rows of stream.block. The variances are without the noise. */
    marlik_status (*predict)(Learner *self, int n_rows, double *means, double *variances);
    /* For every row of a set that is held in memory; the variances are with the noise. */
    marlik_status (*leave_one_out)(Learner *self, double *residuals, double *variances);
} LearnerType;

extern const LearnerType shrinkage_learner, process_learner;

/* Only for folds: any design that is fitted as a plain one, with its context if it has one. */
extern const LearnerType plain_learner;

static inline const LearnerType *learner_type(const Model *model) {
    return model_is_process(model) ? &process_learner : &shrinkage_learner;
}

/* Whether replicates and folds would search for nothing but alpha and beta. */
bool learner_holds_all(const Job *job, const Design *design);

double learner_seconds(const Job *job, const Design *design, double n_rows, bool warm);
double learner_bytes(const Job *job, const Design *design);
double plain_learner_bytes(const Job *job, const Design *design);

/* Call learner_close whether or not this succeeds. */
bool learner_open(Learner *self, const Job *job, const Design *design, Error *error);
bool plain_learner_open(Learner *self, const Job *job, const Design *design, const double *context,
                        Error *error);
void learner_close(Learner *self);

/* Either of these comes before each fit. The second is for DESIGN_SHRUNK, and borrows the factor.
 */
bool learner_load(Learner *self, const RowSet *set, Error *error);
void learner_take_factor(Learner *self, const Factor *factor);

/* Under the job's prior, for a set whose weights are not counts. */
bool learner_tune(Learner *self, const Hyperparameters *full, Error *error);

/* Fills in one set of a Fit: the full data's if `full` is NULL, and else a replicate's. */
bool learner_fit(Learner *self, const Hyperparameters *full, Fit *fit, int64_t set, Error *error);

/* What a learner that is tuned on the process's rows offers to DESIGN_CENTRES. */
const Covariance *learner_covariance(const Learner *self);
