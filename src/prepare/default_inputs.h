/* What the default grid needs to know about the inputs. */
#pragma once

#include "grid/config.h"

/* A number's distinct values are counted up to MAX_VALUES. It is coarse with COARSE_VALUES or
 * fewer, if another number has more. */
enum { MAX_VALUES = 512, COARSE_VALUES = 4, MAX_PROBES = 12 };

typedef struct {
    int n_numbers;        /* inputs that are not categories */
    int n_indicators;     /* levels of all categories */
    marlik_scale *kinds;  /* to count terms by: the categories' levels, then zeros; or NULL */
    Names coarse, others; /* the others include the categories */
    int fewest_values;    /* of any number */
    int fewest_fine;      /* of any number that is not coarse */
    Names skewed;         /* with a long tail that the logarithm shortens */
    bool keeps_tail;      /* some number has a long tail, and no logarithm to shorten it */
    bool has_date;
    /* Of up to MAX_PROBES evenly spaced inputs, how many are highly correlated with another. */
    int n_collinear;
} InputProfile;

/* Reads a long table only in part: evenly spaced runs of rows. The names come from the pool. */
bool profile_inputs(const Dataset *dataset, Pool *pool, InputProfile *profile, Error *error);
