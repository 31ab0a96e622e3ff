/* From a config and its data to the models, and how they are fitted. */
#pragma once

#include "grid/candidates.h"

/* `centres: auto` stands for this many. */
enum { USUAL_CENTRES = 2000 };

/* Expands config->entries against the data's columns. Refuses what the data cannot support and
 * what is past the limits. A model that is listed twice is kept once. The grid borrows from the
 * config, and is left empty on failure. */
bool grid_create(const Config *config, const Dataset *dataset, Grid *grid, Error *error);
void grid_free(Grid *grid);

/* Brings the scales of the custom terms up to date with the dataset's. */
void grid_update_scales(Grid *grid, const Dataset *dataset);

/* What is taken off the target before any arithmetic. Fits know w0 only without it. */
static inline double config_origin(const Config *config, const Dataset *dataset) {
    return config->prior.intercept == MARLIK_INTERCEPT_FLAT ? dataset->target_origin : 0;
}

/* All of the training rows, and how a model is fitted to them. */
RowSet config_rows(const Config *config, const Dataset *dataset);
FitSettings config_fit_settings(const Config *config, const Dataset *dataset, const Model *model);
