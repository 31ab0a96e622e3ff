/* The outliers among curves: runs with a wrong cell, and runs that failed and left one value, such
 * as 0, in many. The shape of a curve makes it a suspect, and its inputs may still acquit it. */
#pragma once

#include "prepare/heat.h"
#include "prepare/loaded_rows.h"

/* `curves` and `weights` have one for each of the dataset's rows. A spoilt run gets a weight of 0,
 * a note, and a place in dataset->verdicts. As in outliers_set_aside, verdicts on the same rows
 * stand, and otherwise nothing is found without a referee. */
bool spoilt_runs_find(Config *config, Referee *referee, LoadedRows *train, const HeldRows *curves,
                      double *weights, Dataset *dataset, Error *error);
