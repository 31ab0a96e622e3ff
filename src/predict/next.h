/* Which runs to make next. They are chosen one at a time, and each choice lowers the function's
 * covariance C as its result would, so that the next goes elsewhere. With s^2 = C(x, x) and v the
 * variance of a run's noise, both on the modelled scale, the choice has the greatest
 *
 *   to learn      sum over the candidates x' of C(x, x')^2 / (s^2 + v), the fall in their variance
 *   to minimise   expected improvement (Jones 1998), times 1 - sqrt(v / (s^2 + v)) (Huang 2006)
 *
 * The improvement is on the least mean + s among the candidates. That stands for the best run so
 * far, which a results file need not hold, and which noise would flatter. One or two runs in four
 * are instead drawn at random, among those that are most in doubt or might be the best. */
#pragma once

#include "predict/candidates.h"

enum { MAX_NEXT_RUNS = 1000 };

/* No more take part: for learning a fixed sample of them, and otherwise the most promising. */
enum { MAX_TO_LEARN = 1024, MAX_TO_OPTIMISE = 2048 };

/* Lists up to `count` different candidates that have a prediction, in the order of choosing. */
marlik_status next_choose(const FittedSet *set, Aim aim, const Candidates *candidates, int count,
                          uint64_t seed, int *chosen, int *n_chosen);
