/* The levels of a category, numbered as they are met. Texts that differ only in letter case are one
 * level, and so are numbers that differ only in spelling, as 1 and 1.0. */
#pragma once

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

/* Starts as zeros. */
typedef struct {
    Names names;
    int most;            /* at this many, every further level has the code `most` */
    bool overflowed;     /* which has happened */
    const char *variant; /* the first text that matched a level only in another case, or NULL */
    int variant_of;
    int64_t capacity, n_slots;
    struct LevelSlot *slots;
    Pool pool;
} Levels;

/* The code of a text that is not missing, which becomes a level if it is new. */
bool levels_code(Levels *levels, const char *text, locale_t locale, double *code, Error *error);
void levels_free(Levels *levels);

/* Numbers by value, and then words in alphabetical order. For qsort over `const char *`. */
int levels_compare(const void *left, const void *right);
