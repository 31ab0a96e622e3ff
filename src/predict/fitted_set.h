/* Models to be averaged, whose probabilities sum to 1. */
#pragma once

#include "model/fitted.h"
#include "predict/own_units.h"
#include "rows/swept.h"

/* Starts as {0}. */
typedef struct {
    Fitted *models; /* prepared */
    int n_models, n_inputs;
    double median_weight; /* of the fitted rows, which a new row has unless it brings its own */
    Transform of_sigma;   /* the target's, if a new row's weight is of a stated error; else none */
    double restraint_sd;  /* the target's, if the average is restrained (restraint.h); or 0 */
    const double *input_min, *input_max; /* the range that it is restrained beyond */
    const bool *input_is_whole;          /* or NULL */
    OwnUnits units;
    Calibration calibration;   /* of the whole set: the best model's, or that of its only one */
    Calibration *calibrations; /* [n_models] each one's own, for `update` to pass on */
    SweptInputs swept;
    bool keeps_rows; /* the rows of processes were in the results file itself */
    Pool pool;       /* owns what they were loaded from */
} FittedSet;

/* The `work` of an InputBlock for any of them. */
double *fitted_set_work(Pool *pool, const FittedSet *set);

/* Sets the probabilities from the evidence. MARLIK_NOT_FINITE if rows overflowed a basis. */
marlik_status fitted_set_rank(FittedSet *set, int *best_model);
void fitted_set_free(FittedSet *set);

/* The most probable. */
const Fitted *fitted_set_best(const FittedSet *set);

/* 0 unless the input is a category. */
static inline int fitted_set_levels(const FittedSet *set, int input) {
    return set->models->model.scales[input].n_levels;
}

/* The fitted range of an input, on the scale that the most probable model takes it on. */
marlik_scale fitted_set_axis(const FittedSet *set, int input);

/* The value that lies this share of the way along that axis, and never outside the range. */
double fitted_set_value_at(const FittedSet *set, int input, const marlik_scale *axis,
                           double position);

/* Sets needed[d] for each input on which a prediction depends. */
void fitted_set_mark_inputs(const FittedSet *set, bool *needed);
