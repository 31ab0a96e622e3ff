/* The dataset of a job whose rows come from a generator. */
#pragma once

#include "rows/survey.h"

/* Sets both sources, which refer to the generator. */
bool generate_sources(const Generator *generator, uint64_t seed, Dataset *dataset, Error *error);

/* Describes its columns, from the survey of the training rows and the sampling interval. */
bool generate_describe(const Generator *generator, const Survey *survey, Dataset *dataset,
                       Error *error);
