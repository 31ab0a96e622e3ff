/* Finding the separator, the header and the first row from the start of a text file. */
#pragma once

#include "io/table/text/layout.h"

/* `separator` is 0 unless it is known. The scanner must still hold the start of the file. It is
 * left set for this layout, at some early position. */
bool find_layout(Scanner *scanner, char separator, Pool *pool, TextLayout *layout, Error *error);
