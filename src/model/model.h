/* A model, and the type that owns all that is particular to its kind:
 *
 *   primal     a weight for each basis function, from the rows' factor         O(M^3) a fit
 *   dual       among the rows: an exact process, or a basis with M >= N        O(N^3)
 *   inducing   a process as a basis on inducing points, which we call centres  O(M^3)
 *   neighbours a process in which each row depends on its nearest alone        O(N)
 *
 * Code outside this folder calls a type's operations, mostly through fitted.h, and reads its
 * flags. It never asks which type it has. A new type is one file, and a row in types.c. */
#pragma once

#include "infer/backend.h"
#include "infer/posterior.h"
#include "model/spec.h"
#include "rows/resampling.h"
#include "vector/random.h"

typedef struct ModelType ModelType;
typedef struct Fitted Fitted;
typedef struct RowStream RowStream;
typedef struct Archive Archive;

typedef struct {
    ModelSpec spec;
    int n_basis;          /* M; of a process, its rows, or the most centres or neighbours */
    BasisOutline outline; /* of its parts */

    /* The data that it is for. */
    int64_t n_rows;
    int n_inputs;
    const marlik_scale *scales; /* [n_inputs], of the logarithm where the spec takes that */
    /* Every fit will be to these same rows, and no estimator depends on the axes of the weights. A
     * plain model may then be fitted in the span of its rows. */
    bool may_span;
    bool is_generated; /* its rows are made as they are read, and nothing holds them */
    /* If the inputs are the values of a caller's basis, that basis; otherwise NULL. */
    const marlik_basis *given_basis;

    /* Set by model_choose_type. */
    const ModelType *type;
    bool is_dual;         /* it is fitted among the rows */
    int n_columns;        /* of its design matrix, without the constant */
    int n_theta;          /* at most */
    int64_t context_size; /* of what the fit to all rows hands on to later fits, in doubles */
    bool holds_theta;     /* later fits keep the theta of the first */
    bool needs_folds;     /* later fits search again, since leaving one row out would flatter it */

    /* How the results describe it. */
    const char *label;
    const char *family; /* a family's name, or for a sum its parts' names joined by "+" */
    int size;           /* degree, count or harmonics; for a sum, M */
    double width;       /* NaN if it has none */
    int series;         /* shared by models that differ in size alone */
    bool at_edge;       /* the largest of a series of several that could be larger */
    bool passed_over;   /* by the held-out check, so that its probability is 0 */
    int entry;          /* the item of the config's `models` that asked for it */
    const char *where;  /* that item's line */
} Model;

/* theta has seen every row, so a replicate or a fold that holds it is flattered: on pure noise, its
 * error comes out below the noise. With this many rows for each parameter, that is negligible. */
enum { ROWS_TO_HOLD_THETA = 200 };

/* How the context of every tuned model begins. Only doubles, so that it can be sent and saved. */
typedef struct {
    double lambda;    /* alpha / beta */
    double laplace;   /* what integrating theta out added to the log evidence */
    double status;    /* a marlik_fit_status, of the search for theta */
    double period;    /* of a process's season, as a share of its input's range; or 0 */
    double n_centres; /* that were chosen */
    union {
        double lack;     /* on centres: centres_usual_lack */
        double emphasis; /* on neighbours: as covariance_stretch takes it */
    };
    double n_theta;
    double theta[]; /* with room for Model.n_theta; the type's own values follow */
} Hyperparameters;

/* Rough seconds on one core, as in linalg/rates.h. */
typedef struct {
    double find_context, open_columns;
    double term;           /* of a local model's evidence, for one row */
    double columns;        /* at one row, beyond reading it and writing them */
    double mean;           /* at one new row */
    double variance, draw; /* what a sweep with draws adds at one row: once, and for each draw */
    double without;        /* the fit without some inputs */
    double restore;
} ModelSeconds;

/* Memory that is touched, beside the stream's own and any factor that is passed in. */
typedef struct {
    double find_context;
    double columns, new_columns; /* at the training rows, and what other rows add */
    double fit;
    double held_out; /* a fit and its predictions */
    double without;
    double sweep; /* restoring the posterior, its factor included, and drawing from it */
    double save;  /* the same for storing it */
} ModelBytes;

/* The columns of a design matrix. Operations marked ? may be NULL. */
typedef struct {
    bool (*open)(RowStream *stream, Error *error);
    /* At the rows in stream->block, which are these of the set. `set` is NULL for any others. */
    bool (*evaluate)(RowStream *stream, const RowSet *set, Span rows, double *out, Error *error);
    /* ? Takes weights on the columns, w0 first, to weights on the basis functions. */
    bool (*expand)(RowStream *stream, const double *weights, double *expanded, Error *error);
    /* ? The prior sd of each column's weight, times sqrt(alpha). NULL means that all are 1. */
    const double *(*scales)(const Model *model, const double *context);
    /* At the training rows they are looked up by row number, so those cannot be sampled. */
    bool are_listed;
} ColumnsType;

/* One fit to the rows that were taken last. */
typedef struct {
    bool is_replicate; /* its weights hold bootstrap counts, as infer/backend.h describes */
    Fit *record;       /* gets the evidence, and the weights if there are columns; or NULL */
    int64_t set;       /* in the record */
} FitRequest;

/* A local model's evidence is a sum of one term for each row, and each of its predictions is a
 * small fit of its own. So the fit to all rows can be cut into parts, and it is scored on a sample.
 * The rows have been taken. */
typedef struct {
    int n_sums;
    /* Adds to the sums. Parts that cover the rows cover each term once. */
    marlik_status (*add_terms)(Fitted *self, Span part, double *sums);
    /* As ModelType.fit, from the sums of every term. It leaves gamma at 0. */
    marlik_status (*fit_sums)(Fitted *self, const FitSettings *settings, const FitRequest *request,
                              const double *sums);
    /* As ModelType.leave_one_out for part of a sample, with the variances times beta. */
    marlik_status (*leave_out)(Fitted *self, const RowSet *sample, Span part, double *residuals,
                               double *variances);
    /* How many rows it can afford to predict in one pass. */
    int64_t (*most_scored)(const double *context);
} LocalType;

/* What is left of the fit to all rows, beside its evidence and its context. */
typedef struct {
    const Factor *factor; /* if it is fitted from one; may be a larger model's */
    /* In place of the factor, for a type that `distributes` and is only to be saved. The archive
     * then has its own source for the matrices. */
    double *weights;
} FitRemains;

/* New rows are predicted in blocks, column-major with this leading dimension. */
enum { NEW_ROWS = 256 };

typedef struct {
    const double *x; /* every input of the data */
    int n;
    double *work; /* a block of Fitted.work_width columns */
} InputBlock;

typedef struct {
    double *means;
    double *leverages; /* beta times the variance of the mean [3.59] */
    double *draws;     /* a block with a column for each draw that was started, or NULL */
} Predicted;

enum { MAX_SWEPT_DRAWS = 64 };

typedef struct {
    int count;
    Random *streams;    /* [count] */
    const int *numbers; /* [count] among the draws of all models */
    uint64_t seed;      /* names the effects of unseen levels, which all models share */
    uint64_t own_seed;  /* names whatever else the streams do not */
    bool for_sweeps;    /* and not for `predict` */
} DrawRequest;

/* A constant plus sum weights[j] k(x, point j). */
typedef struct {
    const Points *points;
    const double *weights;
} KernelSum;

/* What can be asked of a posterior, whether it was restored or loaded. */
typedef struct {
    bool weighs_terms; /* it is over the weights of Fitted.basis, and primal/terms.h can read it */
    bool is_local;     /* `covariance` is accurate only among rows that lie close together */

    /* Give the archive tables of the fields that stored.c does not. `load` sets Fitted.posterior,
     * and finds Fitted.fit and the model's spec already read. */
    void (*save)(const Fitted *self, Archive *archive);
    bool (*load)(Fitted *self, Archive *archive);

    /* Comes once before any of the rest. Builds what they need, and sets work_width. */
    marlik_status (*prepare)(Fitted *self);
    void (*predict)(Fitted *self, InputBlock rows, Predicted out);
    /* The function's means at the rows, and its covariance without the noise: rows.n x rows.n,
     * whole. Both are of one smooth function, so that slopes can be taken between the rows. */
    marlik_status (*covariance)(Fitted *self, InputBlock rows, double *means, double *covariance);
    /* ? The mean of a process, if it is one such sum everywhere. Its arrays are from the pool, or
     * last as long as the posterior. */
    marlik_status (*kernel_sum)(const Fitted *self, Pool *pool, double *w0, KernelSum *sum);

    /* Each draw is one function, whatever the blocks in which it is evaluated. */
    marlik_status (*start_draws)(Fitted *self, const DrawRequest *request);
    /* For sums over very many rows inside the data's range: the mean in column 0 of a block and, if
     * asked, the draws after it. They may leave out a small part of the variance. */
    void (*sweep)(Fitted *self, InputBlock rows, bool with_draws, double *values);
    /* After start_draws for sweeps: a rough measure, at least 0, of how much each input moves the
     * mean over these rows. Entries start below 0, and stay so for inputs that the model lacks. */
    void (*weigh_inputs)(Fitted *self, InputBlock rows, double *importance);
    /* Sets needed[d] for each input on which a prediction depends. */
    void (*mark_inputs)(const Fitted *self, bool *needed);

    /* The equivalent kernel [3.62], beta Cov(f(point), f(x)), times the model's probability. The
     * first takes the block's first row as the point. The second adds the kernel at each row x to
     * `values`, and a bound on its rounding error to `errors`. */
    marlik_status (*start_kernel)(Fitted *self, InputBlock point);
    void (*add_kernel)(Fitted *self, InputBlock rows, double *values, double *errors);

    /* Takes the posterior as the prior for more rows [3.50, 3.51], which are complete and have
     * positive weights. Adds to Fitted.fit.log_evidence and Fitted.chi2, now or in `finish_rows`.
     */
    marlik_status (*add_rows)(Fitted *self, InputBlock rows, const double *t,
                              const double *weights);
    marlik_status (*finish_rows)(Fitted *self); /* ? */
} PosteriorType;

struct ModelType {
    bool is_tuned;     /* it has more to tune than alpha and beta; its context is Hyperparameters */
    bool searches;     /* `fit` does that tuning; otherwise `find` does */
    bool distributes;  /* a ScaLAPACK group can fit it, and nested models can share one factor */
    bool keeps_rows;   /* its posterior holds some of the user's rows, in Fitted.rows */
    bool levels_off;   /* far from the rows, its prediction returns to their mean */
    bool approximates; /* it stands in for an exact model, which it approaches as M grows */
    bool holds_phi;    /* it holds the basis at all rows as one matrix of N x M */
    int max_theta;     /* a model with a longer theta is refused */
    int max_rows;      /* that its posterior can keep, if it keeps them all; or 0 */
    const char *size_noun; /* what n_basis counts, for messages */

    bool (*suits)(const Model *model);
    void (*shape)(Model *model); /* sets those of n_columns to needs_folds that are not 0 */
    int (*count_functions)(const Model *model, const double *context); /* ? if fewer than n_basis */

    ModelSeconds (*seconds)(const Model *model);
    /* A `warm` fit starts from the context of an earlier one. */
    double (*fit_seconds)(const Model *model, const FitSettings *settings, double n_rows,
                          bool warm);
    /* Of one replicate from rows to evidence, for a job that has no plan yet. */
    double (*replicate_seconds)(const Model *model, double n_rows);
    /* By running its allocations against the counting pool. */
    ModelBytes (*bytes)(const Model *model, const FitSettings *settings, Pool counter);

    /* ? Reads the rows once, and fills the context from which all else works. */
    bool (*find)(const Model *model, const FitSettings *settings, const RowSet *rows,
                 double *context, Error *error);
    /* ? A type without columns needs `load`, and is scored from tables of its predictions. */
    const ColumnsType *columns;
    const LocalType *local; /* ? It needs `find` and `load`. */

    /* Only allocates, so that a counting pool can run it. The result is Fitted.work. */
    void *(*work_new)(Pool *pool, const Model *model);
    /* ? Reads a set of rows, and sets n_present. Without it, fits are from the columns' factor. */
    bool (*load)(Fitted *self, const RowSet *rows, Error *error);
    /* Sets Fitted.fit, and `found` if it searches, and fills any record, as fitted_record does. A
     * search starts from `context`, unless that is NULL. Targets lack train.origin. */
    marlik_status (*fit)(Fitted *self, const FitSettings *settings, const FitRequest *request);
    /* ? Up to BATCH_SIZE replicates at once, for the record alone. */
    marlik_status (*fit_replicates)(Fitted *self, const Factor *factors, int count, Fit *record,
                                    int64_t first);

    /* These two describe the last fit. At the first rows of stream.block, the means and, unless
     * NULL, their variances without the noise. */
    bool (*held_out)(Fitted *self, int n_rows, double *means, double *variances, Error *error);
    /* With `load`, unless it is local: each row's residual when it is predicted from the others,
     * and its variance with the noise. */
    marlik_status (*leave_one_out)(Fitted *self, double *residuals, double *variances);

    /* The evidence of all the rows when it is fitted again, prior and all, without each input d for
     * which omitted[d] is set. That may leave it none. `fit` is that of the whole model, with which
     * the result is compared. It may be called again on the same Fitted. */
    bool (*without)(Fitted *self, const FitRemains *remains, const bool *omitted,
                    double *log_evidence, Error *error);

    /* Makes Fitted.posterior from `fit` and `context`, with train.origin added back. No earlier
     * operation need have run, and a type that loads rows gets no factor. */
    bool (*restore)(Fitted *self, const FitRemains *remains, Error *error);
    const PosteriorType *posterior;
};

static inline bool model_reads_rows(const Model *model) {
    return model->type->load != NULL;
}

/* A ridge regression on fixed columns. No other model has estimators, or a curve of its evidence
 * against alpha. */
static inline bool model_is_ridge(const Model *model) {
    return !model->type->is_tuned && !model_reads_rows(model);
}

/* The training rows that a type without columns has in its table, at most. */
static inline int model_table_rows(const Model *model) {
    return (int)MIN(model->n_rows, MAX_SAMPLE_ROWS);
}

static inline const double *model_column_scales(const Model *model, const double *context) {
    const ColumnsType *columns = model->type->columns;
    return columns && columns->scales ? columns->scales(model, context) : NULL;
}

static inline marlik_status model_basis(const Model *model, marlik_basis **basis) {
    return marlik_basis_create(model->spec.parts, model->spec.n_parts, model->scales,
                               model->n_inputs, basis);
}
