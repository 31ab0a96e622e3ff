/* The candidates for a job whose config names no models. The race decides which of them stay. */
#pragma once

#include "grid/grid.h"

enum { MAX_CANDIDATES = 48, CENTRES_STEP = 100 };
enum { TELLING_ROWS = 250 }; /* the race goes on to so many, if the table has them */

typedef enum {
    COST_SLIGHT, /* a ladder of textbook models, which always stays */
    COST_USUAL,  /* one tuned model, cut to a size that so many rows can afford */
    COST_HIGH,   /* the same uncut, or one that is seldom worth its cost */
} Cost;

typedef struct {
    ModelEntry entries[MAX_CANDIDATES];
    Cost costs[MAX_CANDIDATES];
    int count;
} Candidates;

/* Call it once the rows are surveyed. It reads dataset->train, and completes the inputs'
 * logarithms. What the entries point to comes from the config's pool. */
bool default_candidates(Config *config, Dataset *dataset, Candidates *candidates, Error *error);

static inline bool entry_is_process(const ModelEntry *entry) {
    return entry->parts[0].family == FAMILY_PROCESS;
}

static inline bool entry_is_on_neighbours(const ModelEntry *entry) {
    return entry->parts[0].neighbours.count > 0;
}

/* The centres that a pass over so many rows can afford, as a multiple of CENTRES_STEP. */
int affordable_centres(int64_t n_rows);

/* A process's size in its entry. That is 0 for the usual number, which no label shows. */
int centres_as_size(int count);

/* `replicates: auto` for such a grid: the usual number, or fewer where that would be slow. */
int default_replicates(const Grid *grid, const Dataset *dataset);
