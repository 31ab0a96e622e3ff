/* What the grid must know of tuned models: their sizes and limits. */
#pragma once

#include "grid/grid.h"

/* `centres: auto` is exact up to this many rows, and takes auto_centres beyond. */
enum { AUTO_EXACT_ROWS = 2000 };
int auto_centres(int64_t n_rows);

/* Given the settings and inputs of model->spec.process, fills in the rest, and the model's size. */
bool process_complete(Model *model, const Dataset *dataset, Error *error);

/* Refuses a labelled model whose theta is too long. */
bool check_theta_count(const Model *model, const Dataset *dataset, Error *error);
