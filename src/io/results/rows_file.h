/* NAME.rows.h5, beside the results NAME.h5: the user's rows that Gaussian processes need, which
 * stay out of the results unless output.keep_data puts them in /rows. An identity binds the two
 * files. */
#pragma once

#include "base/error.h"
#include "base/pool.h"

/* NULL if the pool runs out. */
const char *rows_file_path(const char *results_path, Pool *pool);

/* Before writing a results file that may need one. A file of that name may be replaced only if it
 * is a rows file, and either has this identity or is to be overwritten. */
bool rows_file_check(const char *results_path, const char *identity, bool overwrite, Error *error);
