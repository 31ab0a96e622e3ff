/* Rank 0's view of targets that are fitted together: it takes the results of one component's job
 * after another, says when there are enough, and sums them up for the whole curve. */
#pragma once

#include "predict/effects/curve_shares.h"
#include "prepare/principal.h"
#include "stage/job.h"
#include "study/results.h"

/* What is known of the whole curve. Errors are root mean squares over the targets. */
typedef struct CurveResults {
    const char *name; /* such as "B000 to B099" */
    const char *config;
    Components components;
    double captured[MAX_COMPONENTS];    /* each one's share of the targets' variance */
    const char *models[MAX_COMPONENTS]; /* the label of each one's best, as the file has it */
    double rmse, baseline_rmse;         /* on held-out rows, of the fit and of the mean curve */
    double score_rmse[MAX_COMPONENTS], score_baseline_rmse[MAX_COMPONENTS]; /* of each one's job */
    Effects effects;      /* without the curves of each input */
    double *main, *total; /* [effects.count][n_targets] the shares of each target */
    int *greatest_at;     /* [effects.count] the target that owes most to each, or -1 */
} CurveResults;

/* Starts as {principal}. Release its pool, which owns the results. */
typedef struct {
    const Principal *principal;
    CurveResults results;
    bool is_done;

    double errors[MAX_COMPONENTS]; /* mean squares */
    int n_idle;                    /* of the latest components, those that have no signal */
    bool lacks_effects;
    ChosenInputs chosen;
    InputSample sample;
    double *means[MAX_COMPONENTS]; /* as curve_shares takes them */
    Effects *effects;              /* [MAX_COMPONENTS] */
    Pool pool;
} CurveStudy;

/* Takes the next component. If that sets is_done, the results are whole, but for their name and
 * config. `whole` has the inputs, and outlives the study. */
bool curve_study_accept(CurveStudy *self, const Dataset *whole, const Job *job,
                        const Results *results, Error *error);
