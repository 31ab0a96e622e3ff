/* What the stages that make a design's factor share, and what later stages need of them. Factors
 * and Gram matrices travel packed. */
#pragma once

#include "stage/stage.h"

/* All that come before FIT. */
#define FACTOR_STAGES (STAGE_BIT(STAGE_FIT) - 1)

/* Of all rows, by each route. */
double gram_seconds(const Job *job, const Design *design);
double factor_seconds(const Job *job, const Design *design);

/* Operations of a StageType: for one that needs the factor, */
StageSet waits_for_factor(const Design *design);
bool factor_as_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error);
/* and for one that makes a triangle from a block of rows. */
int64_t factor_output_size(const Job *job, const Design *design, TaskSpans spans);
bool factor_replace(DesignState *state, TaskSpans spans, Payload *output, Error *error);
StageBytes factor_pass_bytes(const Job *job, const Machine *machine, const Design *design);

/* The packed factor of one of the design's models. */
bool factor_of_model(const DesignState *state, int model, Payload *packed, Error *error);
