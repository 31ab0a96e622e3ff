/* The held-out errors of one group rise and fall together, so they say less of the spread than as
 * many independent rows would. */
#pragma once

#include "stage/held_out.h"

/* The share of the rows that only repeat what the others of their groups say, from 0 up to 1. It is
 * 0 without groups, and without `check`. */
double held_out_redundancy(const Job *job, HeldOutErrors errors);
