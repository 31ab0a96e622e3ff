/* A fitted function and some draws of it from the posterior, at rows that are made up from a sample
 * of the inputs. Blocks are as in model.h. */
#pragma once

#include "model/fitted.h"

/* Function 0 is the posterior mean, and the rest are draws. */
enum { SURFACE_DRAWS = MAX_SWEPT_DRAWS, SURFACE_FUNCTIONS = 1 + SURFACE_DRAWS };

/* Of a Gaussian's central 95%, in standard deviations. */
#define HALF_INTERVAL 1.96

typedef struct {
    int n_rows, n_inputs;
    const marlik_scale *scales;
    const double *x;      /* [n_rows x n_inputs] */
    const double *sorted; /* the same, with each column in order */
} InputSample;

/* Of the model's inputs. It borrows x; check the pool afterwards. */
InputSample input_sample_new(Pool *pool, const Model *model, int n_rows, const double *x);

typedef struct {
    Fitted *fitted;
    InputSample sample;
    double *x; /* a block for the caller to fill */
    double *work;
} Surface;

/* `fitted` is prepared. Arrays come from the pool. */
marlik_status surface_create(Pool *pool, Fitted *fitted, const InputSample *sample, uint64_t seed,
                             Surface *self);

/* The first n_functions, which is 1 or all, at the first rows of self->x, into a block. */
void surface_evaluate(Surface *self, int n_rows, int n_functions, double *values);

/* A rough measure of how much each input moves the mean, from the fit alone. It is negative for an
 * input that the model was not given. */
void surface_screen(Surface *self, double *importance);

static inline const double *sorted_input(const InputSample *self, int input) {
    return self->sorted + (int64_t)input * self->n_rows;
}

static inline double sampled_input(const InputSample *self, int row, int input) {
    return self->x[(int64_t)input * self->n_rows + row];
}

/* 0 for a number. */
static inline int levels_of(const InputSample *self, int input) {
    return self->scales[input].n_levels;
}
