/* Rows of the table in findings.c: which inputs matter, and what each does. */
#pragma once

#include "study/summary.h"

/* A finding for each line of the table of inputs. */
void find_effects(Summary *summary);

void find_inputs_that_matter(Summary *summary);
void find_idle_inputs(Summary *summary);
void find_more_inputs(Summary *summary);
void find_no_small_set(Summary *summary);
void find_stand_ins(Summary *summary);
void find_dependent_inputs(Summary *summary);
