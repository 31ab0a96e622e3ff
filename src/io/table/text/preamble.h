/* Lines at the top of a text file that say how to read the rest. */
#pragma once

#include "base/lists.h"
#include "base/pool.h"
#include "io/table/text/scanner.h"

typedef struct {
    char separator;   /* from Excel's first line "sep=;", or 0 */
    Names names;      /* from the @attribute lines of ARFF; in the pool */
    bool *is_nominal; /* [names.count] the line lists its levels, as in {1,2,3} */
} Preamble;

/* Moves the scanner past "sep=;" and past directives, which are lines such as "@word text", as in
 * ARFF and xvg files. Where there are directives, % starts a comment. */
bool preamble_read(Scanner *scanner, Pool *pool, Preamble *preamble, Error *error);
