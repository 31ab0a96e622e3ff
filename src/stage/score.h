/* The input and output of SCORE and HOLDOUT tasks: one ScoreInput and one ScoreSums for each model
 * of the task, one after another. The replicates are scored in HOLDOUT if the job has test rows or
 * evaluation points, and otherwise in SCORE, on the rows that each leaves out. */
#pragma once

#include "stage/fit_table.h"
#include "stage/task.h"

typedef struct {
    FitTable full;
    double *root;       /* as in FitOutput; NULL unless the task finds leave-one-out errors */
    double *replicates; /* FitTable.weights of all replicates; NULL unless the task scores them */
} ScoreInput;

/* Sums over rows of c times a term, for one fit. */
typedef struct {
    double train_error;
    double weight, bias2, variance; /* over the rows that enough replicates score */
    /* [n_scored] each replicate's part in the deviation of their total from its expectation */
    double influences[];
} FitSums;

typedef struct {
    ResidualSums *residuals;
    double *fits; /* a FitSums for each fit */
    int64_t n_scored;
} ScoreSums;

/* The number of replicates that this stage scores: all or none. */
int64_t scored_replicates(const Job *job, Stage stage);

/* Positions in design->models, and rows. */
Span score_models(const Design *design, Task task);
Span score_rows(const Design *design, Task task);

int64_t score_input_size(const Job *job, int model, bool grouped, Stage stage);
ScoreInput score_input_view(const Job *job, int model, bool grouped, Stage stage, double *values);

int64_t score_sums_size(const Job *job, Stage stage);
ScoreSums score_sums_view(const Job *job, Stage stage, double *values);
void score_sums_add(const Job *job, Stage stage, double *total, double *part);

static inline FitSums *fit_sums(const ScoreSums *sums, int fit) {
    return (FitSums *)(sums->fits + fit * (DOUBLES_IN(FitSums) + sums->n_scored));
}

/* Whether a HOLDOUT task scores the triangular factor of its rows in their place. There every
 * replicate scores every row, so each sum is a quadratic form in the rows, which the factor shares.
 */
bool holdout_is_condensed(const Job *job, int order, int64_t n_rows);

/* Rows whose bootstrap counts a task holds at once. */
int64_t score_count_rows(int order, int64_t n_replicates, int64_t n_rows);
