/* Rows of the table in findings.c for targets that were fitted together: see Summary.curve. */
#pragma once

#include "study/summary.h"

void find_flat_curve(Summary *summary);
void find_curve_effects(Summary *summary);
void find_more_curve_inputs(Summary *summary);
void find_components(Summary *summary);
