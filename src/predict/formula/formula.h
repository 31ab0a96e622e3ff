/* A prediction as one expression that C and Python both take as it stands. It has only numbers,
 * names, + - * /, brackets, and those functions of math.h that Python's math has too. */
#pragma once

#include "predict/fitted_set.h"
#include "predict/formula/input.h"

/* Every name of a function that an expression may call, between spaces. */
extern const char formula_calls[];

/* Whether its mean is one expression everywhere. */
bool fitted_has_expression(const Fitted *fitted);

/* The median of a set's only model; of several, their weighted mean, mapped back like a median. For
 * a two-valued target it is the mean. The text is from the pool. MARLIK_TOO_LARGE if it would run
 * to tens of megabytes, or needs a number past the range of a double. */
marlik_status formula_write(Pool *pool, const FittedSet *set, const FormulaInput *inputs,
                            const char **text);
