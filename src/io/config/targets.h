/* A job with several targets is one job for each, which excludes the others from its inputs. */
#pragma once

#include "grid/config.h"
#include "io/config/document.h"

enum { MAX_TARGETS = 1000 };

/* The targets of a job that may have several. Starts as {0}. */
typedef struct {
    int chosen;    /* the one to load */
    Names outputs; /* set by loading, if there are several: the results file of each */
    Pool pool;
} TargetList;

/* If data.target is a list, copies its names to the pool and leaves the chosen one in its place.
 * Otherwise *names stays empty. */
bool targets_choose(Node *root, int chosen, Pool *pool, Names *names, Error *error);

/* After the config is read: sets the chosen target's inputs and output. `list` may be NULL. */
bool targets_apply(Config *config, Names names, TargetList *list, Error *error);
