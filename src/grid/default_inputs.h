/* What the default grid needs to know about the inputs. */
#pragma once

#include "grid/config.h"

/* An input's levels are its distinct values, counted up to MAX_LEVELS. */
enum { MAX_LEVELS = 512 };

typedef struct {
    int fewest_levels, most_levels;
    int total_degree;     /* of the highest product of powers that the levels can tell apart */
    Names binary, graded; /* two levels, and more */
    Names skewed;         /* positive, with a long upper tail that the logarithm shortens */
} InputProfile;

/* Reads a long table only in part: evenly spaced runs of rows. The names come from the pool. */
bool profile_inputs(const Dataset *dataset, Pool *pool, InputProfile *profile, Error *error);
