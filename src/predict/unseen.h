/* What a model with a basis says of a level that training never saw. Its effect is a new draw from
 * the prior of its category, so it leaves the mean at the average over the levels, and adds
 * variance. */
#pragma once

#include "predict/fitted.h"

/* After fitted_open, for a model that may meet such levels. */
marlik_status unseen_prepare(Fitted *fitted);

/* Adds beta times that variance to the leverages of a block of rows. */
void unseen_add_leverages(const Fitted *fitted, const double *x, int n_rows, double *leverages);

/* Adds to one draw, at a block of rows, the effects that it gives their unseen levels. A level has
 * the same effect in every row and block. */
void unseen_add_draw(const Fitted *fitted, const double *x, int n_rows, uint64_t seed, int draw,
                     double *values);
