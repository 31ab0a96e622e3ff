/* A heat is an ordinary job, without replicates, of some models on a sample of the rows. prepare/
 * describes it, and a Referee runs it on all ranks. */
#pragma once

#include "grid/config.h"
#include "rows/held.h"

/* Distinct rows, in an order that makes every first part of them a fair sample. It depends neither
 * on the units of the columns nor, if it holds them all, on the order of the file. */
typedef struct {
    double *values;   /* [n_rows x width] by rows: the inputs, the target and any weight */
    int64_t *numbers; /* [n_rows] among the dataset's rows */
    int64_t n_rows;
    int width;
    bool is_whole; /* only copies were left out */
} Sample;

bool sample_draw(const Dataset *dataset, int64_t most, Pool *pool, Sample *sample, Error *error);

/* The root is infinitely steep at 0, so in an evidence a target of 0 takes the slope at this one:
 * the lower quartile of the others. */
bool sample_stand_in_for_zero(const Sample *sample, int n_inputs, double *target, Error *error);

typedef struct {
    Sample sample;
    Transform transform; /* which must take every target */
    const ModelEntry *entries;
    int n_entries;
    bool wants_errors;
} Heat;

/* Of the best model of one entry. */
typedef struct {
    double log_evidence; /* in the target's own units */
    double gamma;
} Standing;

/* The caller provides the arrays. */
typedef struct {
    Standing *standings; /* [n_entries] */
    int winner;          /* the entry with the best model */
    /* [sample.n_rows] if errors are wanted: that model's held-out residuals and their predicted
     * variances, on the modelled scale. NaN where they are not known. */
    double *residuals, *variances;
} HeatResult;

typedef struct Referee {
    /* The dataset describes the rows, and has no source. The rows are taken over, even on failure.
     */
    bool (*run)(struct Referee *self, const Config *config, const Dataset *dataset, HeldRows rows,
                HeatResult *result, Error *error);
} Referee;

/* The heat has the job's prior, and maps its inputs as the whole table does. */
bool heat_run(Referee *referee, const Config *config, const Dataset *dataset, const Heat *heat,
              HeatResult *result, Error *error);
