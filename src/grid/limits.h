/* What the grid must know of tuned models: their sizes and limits. */
#pragma once

#include "grid/grid.h"

/* `centres: auto` stands for this many. */
enum { USUAL_CENTRES = 2000 };

/* Given the settings and inputs of model->spec.process, fills in the rest, and the model's size. */
bool process_complete(Model *model, const Dataset *dataset, Error *error);

/* Refuses a labelled model whose theta is too long. */
bool check_theta_count(const Model *model, const Dataset *dataset, Error *error);
