/* What the GAPS stage found. */
#pragma once

#include "stage/stage.h"

/* The job's swept inputs, with their errors filled in from the merged outputs. */
SweptInputs gaps_collect(const DesignState *state);
