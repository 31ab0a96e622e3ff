/* NAME.rows.h5, beside the results NAME.h5: the user's rows that Gaussian processes need, which
 * stay out of the results unless output.keep_data puts them in /rows. An identity binds the two
 * files. */
#pragma once

#include "base/error.h"
#include "base/pool.h"

/* Results whose name does not end in .h5 get NAME.rows, so no two share one. NULL if the pool runs
 * out. */
const char *rows_file_path(const char *results_path, Pool *pool);

/* Fails, as bad input, if results are to take a name that a rows file could have. */
bool rows_file_check_results_name(const char *path, Error *error);

/* Before writing a results file that may need one. A file of that name may be replaced only if it
 * is a rows file, and either has this identity or is to be overwritten. */
bool rows_file_check(const char *results_path, const char *identity, bool overwrite, Error *error);

/* Two files cannot be renamed at once, so the rows of results that are being replaced wait in
 * NAME.rows.h5.replaced, where readers look too. After a kill, this gives them their name back, or
 * removes them if their results are gone. Only for the holder of the claim. */
void rows_file_settle(const char *results_path);
