/* What the stages SCORE and HOLDOUT share: tasks of some models x a block of rows, with one
 * ScoreInput and one ScoreSums for each model. The replicates are scored in HOLDOUT if the job has
 * test rows or evaluation points, and otherwise in SCORE, on the rows that each leaves out. */
#pragma once

#include "stage/residuals.h"
#include "stage/stage.h"

typedef struct {
    Fit full;
    double *root;       /* as in FitOutput; NULL unless the task finds leave-one-out errors */
    double *replicates; /* Fit.values of all replicates; NULL unless the task scores them */
} ScoreInput;

/* Sums over rows of c times a term, for one estimate. */
typedef struct {
    double train_error;
    double weight, bias2, variance; /* over the rows that enough replicates score */
    /* [n_scored] each replicate's part in the deviation of their total from its expectation */
    double influences[];
} EstimateSums;

typedef struct {
    ResidualSums *residuals;
    double *estimates; /* an EstimateSums for each */
    int64_t n_scored;
} ScoreSums;

static inline EstimateSums *estimate_sums(const ScoreSums *sums, int estimate) {
    return (EstimateSums *)(sums->estimates +
                            estimate * (DOUBLES_IN(EstimateSums) + sums->n_scored));
}

/* The number of replicates that this stage scores: all or none. */
int64_t scored_replicates(const Job *job, Stage stage);

int64_t score_input_size(const Job *job, const Design *design, int model, Stage stage);
ScoreInput score_input_view(const Job *job, const Design *design, int model, Stage stage,
                            double *values);
int64_t score_sums_size(const Job *job, const Design *design, Stage stage);
ScoreSums score_sums_view(const Job *job, Stage stage, double *values);

/* Their parts of a StageType. */
StageSet scores_wait_for(const Design *design);
int64_t scores_row_block(const Job *job, const Design *design, Stage stage, int64_t n_rows,
                         double seconds, double task_seconds);
int64_t scores_output_size(const Job *job, const Design *design, TaskSpans spans);
bool scores_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error);
bool scores_merge(DesignState *state, TaskSpans spans, Payload *output, Error *error);

/* Of one model's predictions at so many rows. */
double prediction_seconds(const Job *job, double rows, double order, double n_replicates);
