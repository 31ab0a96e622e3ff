/* The pilot of the default grid: how much detail a sample of the rows shows. */
#pragma once

#include "stage/job.h"

/* Tunes each of the grid's processes on a fixed sample, and reports on the best. It needs no plan.
 * A grid with no process needs nothing. */
bool detail_measure(const Job *job, Detail *detail, Error *error);
