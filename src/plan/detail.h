/* The trial of sizes, which tells the default grid what it may not cut. */
#pragma once

#include "stage/job.h"

/* Fits each tuned model of the job's config to a fixed sample of the rows. The job needs neither a
 * grid nor a plan. */
bool detail_measure(const Job *job, Detail *detail, Error *error);
