/* The race chooses the target's scale, and which of the default candidates are worth their cost.
 * Each scale has its own field of candidates. All are fitted to samples that double, up to half of
 * the rows, and those that are far behind leave. */
#pragma once

#include "prepare/heat.h"
#include "prepare/target_scale.h"

typedef struct {
    Config *config;
    Dataset *dataset;
    Referee *referee; /* as in prepare_job */
    uint64_t hash;    /* of the rows. If dataset->verdicts are for those, no heat is run. */
    ScaleSet scales;
} Race;

/* Sets dataset->verdicts and the config's transform. If the config lists no models, it gets the
 * survivors and its number of replicates, and a note names the others. */
bool race_run(const Race *race, Error *error);
