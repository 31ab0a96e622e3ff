/* The candidate models of a job, in config order. */
#pragma once

#include "grid/config.h"

typedef struct {
    const char *label;
    const char *family; /* a family's name, or for a sum its parts' names joined by "+" */
    int size;           /* degree, count or harmonics; for a sum, M */
    double width;       /* NaN if it has none */
    int n_basis;        /* M */
    int n_parts;
    const marlik_part *parts;
    const bool *log;   /* [n_inputs] which inputs enter as logarithms, or NULL for none */
    int series;        /* shared by models that differ in size alone */
    bool at_edge;      /* the largest of a series of several that could be larger */
    const char *where; /* the config line that asked for it */
} Model;

typedef struct {
    Model *models;
    int n_models;
    Names notes; /* sentences on models that are in it twice */
    Pool pool;
} Grid;

/* Expands config->entries against the data's columns. Refuses what the data cannot support and
 * what is past the limits. A model that is listed twice is kept once. The grid borrows from the
 * config, and is left empty on failure. */
bool grid_create(const Config *config, const Dataset *dataset, Grid *grid, Error *error);
void grid_free(Grid *grid);

/* Whether the smaller models of this one's series are its first columns. */
bool model_is_nested(const Model *model);

static inline bool model_is_raw(const Model *model) {
    bool raw = false;
    for (int p = 0; p < model->n_parts; p++)
        raw |= model->parts[p].raw;
    return raw;
}

void model_scales(const Model *model, const Dataset *dataset, marlik_scale *scales /* [D] */);
marlik_status model_basis(const Model *model, const Dataset *dataset, marlik_basis **basis);
