/* The trial of sizes, which tells the default grid what it may not cut. */
#pragma once

#include "grid/config.h"

/* Fits each tuned model of the config to a fixed sample of the rows. */
bool size_trial_run(const Config *config, const Dataset *dataset, Detail *detail, Error *error);
