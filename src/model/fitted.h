/* A model at work. It is fitted to one set of rows after another:
 *
 *     fitted_open;   then for each set   fitted_take_rows, fitted_fit, and its held-out errors
 *
 * or it holds the posterior of the fit to all rows, which answers PosteriorType's questions:
 *
 *     fitted_open, fitted_restore, fitted_prepare;   or fitted_load, from stored.h
 *
 * One thread at a time may use it, and it must not be moved once it has read rows or been
 * prepared. */
#pragma once

#include "model/process_inputs.h"
#include "model/stream.h"

struct Fitted {
    Model model;          /* a results file keeps neither spec.log nor `where` */
    FitSettings settings; /* a results file keeps only the intercept */
    RowSet train;
    const double *context; /* [model.context_size] of the fit to all rows; NULL before that */
    marlik_evidence fit;

    /* Fitting. */
    void *work;
    RowStream stream;
    Factor *factor;    /* of the last set, unless the type loads rows */
    int64_t n_present; /* rows of the last set */
    bool lacks_levels; /* that set is a fold, and the rows that it holds out are of new groups */
    Hyperparameters *found;     /* [model.context_size] by the last search */
    Posterior column_posterior; /* if the last fit had to make it */
    double full_lambda; /* of the fit to all rows, for the replicates of a type that approximates */
    Pool last_set, last_fit; /* what lasts only until the next */

    /* The posterior. */
    void *posterior;
    marlik_basis *basis; /* if the model has parts */
    ProcessRows rows;    /* if the type keeps rows; inducing points have no targets */
    int64_t work_width;
    double probability;
    double n;                  /* N, less 1 under a flat intercept */
    double degrees_of_freedom; /* the n that beta was fitted on, or infinity if it was fixed */
    double chi2;               /* of the rows that were added, against their predictions */

    Pool pool;
};

/* Allocates nothing. `train` is all of the training rows, and `context` must outlive it. */
Fitted fitted_open(const Model *model, const FitSettings *settings, const RowSet *train,
                   const double *context);
void fitted_close(Fitted *self);

/* ---- Fitting ---- */

/* One of these comes before the fits to a set. The second is not for a type that loads rows. It
 * borrows the factor, which may be that of a larger model. */
bool fitted_take_rows(Fitted *self, const RowSet *rows, Error *error);
void fitted_take_factor(Fitted *self, Factor *factor);

bool fitted_fit(Fitted *self, FitRequest request, Error *error);

/* Both steps, for a caller that wants only the fit itself. */
bool fitted_fit_rows(Fitted *self, const RowSet *rows, Error *error);

/* Replicates from their factors, into record sets from `first`. A record with fewer weights is that
 * of a smaller model of a nested series. */
bool fitted_fit_replicates(Fitted *self, Factor *factors, int count, Fit *record, int64_t first,
                           Error *error);

/* ModelType.held_out at every row of a set. */
bool fitted_predict_rows(Fitted *self, const RowSet *rows, double *means, double *variances,
                         Error *error);

typedef struct {
    int count;
    int64_t places[MAX_READ_ROWS];
    double means[MAX_READ_ROWS], variances[MAX_READ_ROWS];
} AbsentRows;

/* The same at those of the rows that a replicate or a fold lacks. `rows` is at most a block. The
 * absent ones are left in stream.block, with their own weights. */
bool fitted_predict_absent(Fitted *self, const RowSet *set, Span rows, bool with_variances,
                           AbsentRows *absent, Error *error);

/* Frees the workspace, and keeps the last fit as the one to restore. */
void fitted_keep_last_fit(Fitted *self, double *context);

/* The posterior that gives leverages: at `fit` and `context`, over the columns each times its
 * scale. Unless the last fit has left it, it is made from the factor, which is destroyed. */
marlik_status fitted_column_posterior(const Fitted *self, Pool *pool, Factor *factor,
                                      Posterior *posterior);

/* ---- For the types ---- */

static inline const Hyperparameters *fitted_hyperparameters(const Fitted *self) {
    return (const Hyperparameters *)self->context;
}

/* Where a search for theta starts. */
ThetaStart fitted_theta_start(const Fitted *self, const FitRequest *request);

/* Ends a ModelType.fit that has set `fit` and its own part of any `found`. `weights` is NULL
 * without columns. */
marlik_status fitted_record(Fitted *self, const FitSettings *settings, const FitRequest *request,
                            const double *weights);

/* ---- The posterior ---- */

/* Sets `fit`, `n` and `degrees_of_freedom`. */
void fitted_set_evidence(Fitted *self, const marlik_evidence *fit);

/* All the steps that a job spreads over its stages: finds any columns, fits all training rows, and
 * restores the posterior. `context` has room for model.context_size. */
bool fitted_fit_whole(Fitted *self, double *context, Error *error);

/* From `fit` and `context`. */
bool fitted_restore(Fitted *self, const FitRemains *remains, Error *error);

/* Those that the posterior keeps: Fitted.rows, or without those the job's own. */
static inline RowView fitted_rows(const Fitted *self) {
    return self->rows.inputs.u ? process_view(&self->rows)
                               : process_view_of_held(&self->model, self->train.source->held);
}

static inline const PosteriorType *posterior_type(const Fitted *self) {
    return self->model.type->posterior;
}

static inline marlik_status fitted_prepare(Fitted *self) {
    return posterior_type(self)->prepare(self);
}

/* As PosteriorType.add_rows and finish_rows. */
marlik_status fitted_add_rows(Fitted *self, InputBlock rows, const double *t,
                              const double *weights);
marlik_status fitted_finish_rows(Fitted *self);

/* The first input of this row whose logarithm the model needs and cannot take, or -1. */
int fitted_obstacle(const Fitted *self, const double *x, int row);

/* The name of a custom term that is not finite at this row, or NULL. */
const char *fitted_undefined_term(const Fitted *self, const double *x, int row);

/* Whether added rows were predicted so badly that alpha, beta and the basis cannot be held. */
bool fitted_is_refuted(const Fitted *self, int64_t n_added);
