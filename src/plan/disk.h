/* What a job writes, at the most. */
#pragma once

#include "stage/job.h"

/* The values in the outputs of all of a stage's tasks. */
double stage_output_values(const Job *job, const Design *design, Stage stage);

/* As if every fallback were needed, and every model examined. */
double checkpoint_bytes(const Job *job);

/* The results file and its rows file, as if every model were kept. */
double results_bytes(const Job *job);
