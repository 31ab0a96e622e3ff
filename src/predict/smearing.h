/* The mean and sd of a transformed target, in its own units. A Gaussian of variance v on the
 * modelled scale gives them only if the errors there are Gaussian: under a logarithm its mean is
 * exp(m + v / 2), which is many times too large for gamma noise. So they are taken from Gaussians
 * of variance a v and b v, with a and b such that the held-out targets have that mean and that sd.
 *
 * Under a logarithm and at one v, that is Duan's (1983) smearing estimate: the median times the
 * mean of target / held-out median. Where v varies, the factor follows it, as far as it was
 * measured. */
#pragma once

#include <stdint.h>

#include "predict/transform.h"

/* All zeros means that there is none. */
typedef struct {
    double for_mean, for_sd; /* a and b, at the widest sd */
    double widest;           /* past this sd, the mean stays, and the sd grows in proportion */
} Smearing;

/* On the modelled scale. Rows whose residual or sd is not finite, or whose sd is 0, are ignored. */
typedef struct {
    int64_t n_rows;
    const double *targets, *residuals, *sds;
} SmearingRows;

/* `work` has room for n_rows values. */
Smearing smearing_fit(Transform transform, const SmearingRows *rows, double *work);

MeanAndSd smearing_moments(Transform transform, Smearing smearing, MeanAndSd modelled);
