/* The dataset of a job whose rows come from a generator. */
#pragma once

#include "rows/survey.h"

/* Sets the names and both sources, which refer to the generator. */
bool generate_sources(const Generator *generator, uint64_t seed, Dataset *dataset, Error *error);

/* Then its figures, from the survey of the ranking set and the sampling interval. */
void generate_describe(const Generator *generator, const Survey *survey, Dataset *dataset);
