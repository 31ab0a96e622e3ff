/* Point estimates beside the evidence fit. A method is one file that defines its EstimatorType, and
 * one row of the table in estimator.c. */
#pragma once

#include "infer/fit.h"
#include "linalg/rank.h"

/* The fields of marlik_estimator that a method reads, which are also its keys in a config. */
enum { READS_LAMBDA = 1, READS_Q = 2, READS_RATE = 4, READS_PASSES = 8 };

typedef enum {
    FROM_SPECTRUM, /* ridge, which shares the evidence fit's reduction */
    FROM_FACTOR,   /* through `solve` */
    FROM_ROWS,     /* through infer/estimator/lms.h */
} EstimatorSource;

typedef struct {
    const marlik_estimator *estimator;
    int number; /* among the estimates of a Fit */
    double *w;  /* [problem->cols] the penalised weights, zeros on entry */
    marlik_fit_status status;
} Estimate;

typedef struct {
    const char *name;
    unsigned reads;
    double q; /* the power in its penalty, unless it reads one; NaN without a penalty */
    EstimatorSource source;
    bool on_groups; /* whether a ScaLAPACK group can run it */

    /* All of its estimates, by falling lambda, for a problem with rows and columns. */
    marlik_status (*solve)(const Problem *problem, Scratch *scratch, Estimate *list, int count);
    bool fills_square; /* it touches all of scratch->matrix, even with few rows */
    double spare;      /* what it touches of scratch->spare, as a share of the same */

    /* The cost of one estimate, which may be the `first` of its method. NULL if negligible. */
    double (*seconds)(const marlik_estimator *estimator, double rows, double order, bool first);
} EstimatorType;

/* NULL for an unknown method. Methods are numbered from 0, with no gap. */
const EstimatorType *estimator_type(marlik_method method);

bool estimators_use(const marlik_estimator *estimators, int count, EstimatorSource source);

/* Positive for a ridge estimator, and 0 for any other. */
double ridge_lambda(const marlik_estimator *estimator);

/* For the estimators of a list that work FROM_FACTOR. */
typedef struct {
    Estimate *list; /* by method, then by falling lambda */
    int count;
    bool unknown; /* whether any method in the list is unknown */
    Scratch scratch;
} EstimatorWork;

/* For problems of up to max_cols columns. The list must outlive it. Check the pool afterwards. */
EstimatorWork estimator_work_new(Pool *pool, int max_cols, int64_t max_rows,
                                 const marlik_estimator *estimators, int count);

/* Fills in their weights and statuses for one set. Allocates nothing, and the result does not
 * depend on earlier calls. An unknown method is a bad argument. */
marlik_status estimators_solve(EstimatorWork *work, const Problem *problem, Fit *fit, int64_t set);
