/* A trial fits the default job's models to a sample of the rows, with and without some suspects.
 * These weigh as little in the sample as they do in the table. */
#pragma once

#include "prepare/default_grid.h"
#include "prepare/heat.h"
#include "prepare/loaded_rows.h"

enum { TRIAL_ROWS = 500, TRIAL_CAPACITY = TRIAL_ROWS + MAX_OUTLIERS };

typedef struct {
    int count;
    int64_t rows[MAX_OUTLIERS]; /* among the dataset's */
} RowList;

bool row_list_has(const RowList *list, int64_t row);

/* How a job would map the inputs, and the models that it would have. */
typedef struct {
    Dataset dataset;
    Candidates candidates;
    bool bars_logarithms; /* leaves out the candidates that take any */
} Panel;

typedef struct {
    Config *config;
    Referee *referee;
    LoadedRows *train;
    Sample sample;
    double share; /* of the table that is in the sample */
    Panel whole;  /* of the table with all its rows */
    Sample rows;  /* on trial, with weights: n_others of the sample, and then the suspects */
    int n_others;
    Pool *pool;
} Trial;

bool trial_create(Trial *trial, Config *config, Referee *referee, LoadedRows *train,
                  Dataset *dataset, Pool *pool, Error *error);

/* Puts the sample on trial, less the absent rows and with the suspects. */
bool trial_seat(Trial *trial, const RowList *absent, const RowList *suspects, Error *error);

double trial_target(const Trial *trial, int row);

/* Gives the seated rows other targets, from one for each of the dataset's rows. */
void trial_take_targets(Trial *trial, const double *targets);

/* The panel of a table that had only the other rows. */
bool trial_panel_of_others(const Trial *trial, Panel *panel, Error *error);

typedef enum { SUSPECTS_ABSENT, SUSPECTS_PREDICTED, SUSPECTS_FITTED } Role;

typedef enum {
    LINE,          /* the linear model, on the target's own scale */
    PLAIN_LADDERS, /* the textbook models, on that scale */
    LADDERS,       /* the same, on the best scale that takes every row that is not absent */
    PROCESSES,     /* those and the leading Gaussian processes, on the ladders' scale */
} Models;

/* Of the best model, at each row as the other fitted rows predict it. All are times the root of the
 * row's own weight, and NaN where they are not known, as for a constant target. */
typedef struct {
    double residuals[TRIAL_CAPACITY];           /* on the modelled scale */
    double errors[TRIAL_ROWS], sds[TRIAL_ROWS]; /* of the others, in the target's own units */
    bool has_noise;                             /* the fit is not all but exact */
} TrialFit;

bool trial_fit(const Trial *trial, const Panel *panel, Role role, Models models, TrialFit *fit,
               Error *error);
