/* The models of a finished job, as prediction and the results file see them. */
#pragma once

#include "plan/plan.h"
#include "predict/fitted.h"
#include "study/results.h"

/* A view into the results, which leaves the scales, the basis and the root NULL. */
Fitted fitted_of(const Job *job, const Results *results, int model);
