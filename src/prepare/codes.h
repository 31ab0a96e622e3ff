/* Numbers such as 9999 that may stand for a missing value, though data.missing has kept them. The
 * leave-one-out residuals miss them in an input, and in a target that has many. */
#pragma once

#include "prepare/loaded_rows.h"

/* Adds a note for each input or target whose least or greatest value looks like a code, and is
 * farther from the other values than those are from each other. The rows stay in. Reads them again
 * only if the survey found such a value. */
bool codes_note(LoadedRows *rows, Dataset *dataset, Error *error);
