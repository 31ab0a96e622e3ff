/* The candidate models of a job, in config order. */
#pragma once

#include "grid/config.h"
#include "model/model.h"

typedef struct {
    const char *where;
    bool raw;
} TermUse;

typedef struct {
    Model *models;
    int n_models;
    marlik_term *terms; /* of every custom part, in config order */
    TermUse *term_uses;
    int n_terms;
    Names notes; /* sentences on models that are in it twice */
    Pool pool;
} Grid;

/* Expands config->entries against the data's columns. Refuses what the data cannot support and
 * what is past the limits. A model that is listed twice is kept once. The grid borrows from the
 * config, and is left empty on failure. */
bool grid_create(const Config *config, const Dataset *dataset, Grid *grid, Error *error);
void grid_free(Grid *grid);

/* Gives the custom terms dataset->term_scales, as grid_create does if they are known by then. */
void grid_scale_terms(Grid *grid, const Dataset *dataset);

void model_scales(const Model *model, const Dataset *dataset, marlik_scale *scales /* [D] */);
marlik_status model_basis(const Model *model, const Dataset *dataset, marlik_basis **basis);
