#include "predict/smearing.h"

#include <stdlib.h>

#include "base/numbers.h"

/* The rest are mostly rows that were predicted from far away, and would decide the fit. */
#define SHARE_OF_ROWS 0.95

/* Errors can add no more than this many times their own variance. Where they are tiny, chance alone
 * would ask for more. */
#define MOST_GROWTH 4

typedef enum { FOR_MEAN, FOR_SD } Moment;

/* The moments when the variance is multiplied by `growth` at the widest sd. A growth below 1 comes
 * from skewed errors, whose skew matters less as they shrink, so it returns to 1 with the sd. */
static MeanAndSd widened(const TransformType *g, MeanAndSd modelled, double growth, double widest) {
    if (growth > 0 && growth < 1)
        growth /= growth + (1 - growth) * modelled.sd / widest;
    return g->moments((MeanAndSd){modelled.mean, sqrt(growth) * modelled.sd});
}

MeanAndSd smearing_moments(Transform transform, Smearing smearing, MeanAndSd modelled) {
    const TransformType *g = &transform_types[transform];
    const MeanAndSd held = {modelled.mean, fmin(modelled.sd, smearing.widest)};
    const double beyond = modelled.sd > held.sd ? modelled.sd / held.sd : 1;
    return (MeanAndSd){widened(g, held, smearing.for_mean, smearing.widest).mean,
                       beyond * widened(g, held, smearing.for_sd, smearing.widest).sd};
}

static bool is_usable(const SmearingRows *rows, int64_t i) {
    return isfinite(rows->residuals[i]) && is_positive(rows->sds[i]);
}

/* How far the targets, or their squared errors, exceed what this smearing expects. Each counts in
 * units of the slope of back() over one sd, which under a logarithm is about the median. */
static double excess(const TransformType *g, const SmearingRows *rows, Smearing smearing,
                     Moment moment) {
    const double lowest = g->forward(0);
    double sum = 0;
    for (int64_t i = 0; i < rows->n_rows; i++) {
        if (!is_usable(rows, i) || rows->sds[i] > smearing.widest)
            continue;
        const MeanAndSd own = {rows->targets[i] - rows->residuals[i], rows->sds[i]};
        const double from = fmax(own.mean, lowest);
        const double unit = (g->back(from + own.sd) - g->back(from)) / own.sd;
        const double error =
            g->back(rows->targets[i]) - widened(g, own, smearing.for_mean, smearing.widest).mean;
        if (is_positive(unit))
            sum += moment == FOR_MEAN
                       ? error / unit
                       : square(error / unit) -
                             square(widened(g, own, smearing.for_sd, smearing.widest).sd / unit);
    }
    return sum;
}

/* Sets a or b to where the excess is 0. That falls as they rise, so it bisects. */
static void balance(const TransformType *g, const SmearingRows *rows, Moment moment, double most,
                    Smearing *smearing) {
    enum { HALVINGS = 20 };
    double *growth = moment == FOR_MEAN ? &smearing->for_mean : &smearing->for_sd;
    double low = 0, high = most;
    for (int step = 0; step < HALVINGS; step++) {
        *growth = (low + high) / 2;
        *(excess(g, rows, *smearing, moment) > 0 ? &low : &high) = *growth;
    }
}

Smearing smearing_fit(Transform transform, const SmearingRows *rows, double *work) {
    enum { MIN_ROWS = 5 };
    int64_t count = 0;
    double squares = 0;
    for (int64_t i = 0; i < rows->n_rows; i++)
        if (is_usable(rows, i)) {
            work[count++] = rows->sds[i];
            squares += square(rows->residuals[i] / rows->sds[i]);
        }
    if (transform == TRANSFORM_NONE || count < MIN_ROWS)
        return (Smearing){0};
    sort_doubles(work, count);
    Smearing smearing = {.widest = work[(int64_t)(SHARE_OF_ROWS * (double)(count - 1))]};
    const double most = MOST_GROWTH * fmax(squares / (double)count, 1);
    balance(&transform_types[transform], rows, FOR_MEAN, most, &smearing);
    balance(&transform_types[transform], rows, FOR_SD, most, &smearing);
    return smearing;
}
