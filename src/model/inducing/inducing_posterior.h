/* The posterior of a process on inducing points: a Gaussian over the weights of their features. A
 * prediction's variance also gains max(0, lack(x) - the usual lack) / alpha, as centres.h says. */
#pragma once

#include "model/weight_space.h"

extern const PosteriorType inducing_posterior;

/* Allocates Fitted.posterior. NULL if memory runs out. */
WeightSpace *inducing_space_new(Fitted *self);
