/* A job with several targets is one job for each, which excludes the others from its inputs.
 * With data.together it is one job for all: see io/curve_job.h. */
#pragma once

#include "grid/config.h"
#include "io/config/document.h"

enum { MAX_TARGETS = 1000 }; /* without data.together */

/* The targets of a job that may have several. Starts as {0}. */
typedef struct {
    int chosen;    /* the one to load */
    Names outputs; /* set by loading, if there are several: the results file of each */
    Pool pool;
} TargetList;

/* Copies the names of data.target to the pool. If it is a list, one of them takes its place. */
bool targets_choose(Node *root, int chosen, Pool *pool, Names *names, Error *error);

/* After the config is read: expands the names, and sets the chosen target with its inputs and
 * output. `list` may be NULL. */
bool targets_apply(Config *config, Names names, TargetList *list, Error *error);

/* Fails, as bad input, for a pipe. Accepts NULL. */
bool check_rereadable(const char *path, Error *error);
