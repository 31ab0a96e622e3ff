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
