/* Training rows that no model could be fitted to. `origin` opens the message. */
#pragma once

#include "grid/config.h"
#include "prepare/loaded_rows.h"

/* `how` says what became of the rows that were left out, such as "are copies". */
bool check_row_count(const Config *config, const char *origin, int64_t n_rows, int64_t n_left_out,
                     const char *how, Error *error);

/* Refuses a column whose squares would underflow or overflow. The dataset gives the names. */
bool check_magnitudes(const Config *config, const char *origin, const Survey *survey,
                      const Dataset *dataset, Error *error);

/* Refuses a row that outweighs the median so far that rounding would hide the others. */
bool check_heaviest_row(const Config *config, LoadedRows *train, double median_weight,
                        Error *error);
