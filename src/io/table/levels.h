/* The levels of a category, numbered as they are met. Texts that differ only in letter case, or
 * numbers that differ only in spelling, as 1.1 and 1.10, are spellings of one family. Each has a
 * code of its own, since only their counts tell a slip from a level. But 1.0 is always 1. */
#pragma once

#include "base/error.h"
#include "base/lists.h"
#include "base/text.h"

typedef struct {
    int first;        /* the code of its family's first spelling */
    bool is_declared; /* it never joins another */
    bool has_rival;   /* in the first: the family has two declared spellings or more */
} Spelling;

/* Starts as zeros. */
typedef struct {
    Names names;
    Spelling *spellings; /* [names.count] */
    int n_families;
    int most;        /* at this many names, every further level has the code `most` */
    bool overflowed; /* which has happened */
    int64_t capacity, spellings_capacity, n_slots;
    struct LevelSlot *slots;
    Pool pool;
} Levels;

/* The code of a level that a job or a file's type declares, under exactly this name. */
bool levels_declare(Levels *levels, const char *name, locale_t locale, double *code, Error *error);

/* The code of a cell, which becomes a level if it is new; NaN if it is empty, or a word such as NA
 * that is not declared. Another spelling of a declared level is that level, unless it has a rival.
 */
bool levels_code(Levels *levels, const char *text, locale_t locale, double *code, Error *error);

/* From the rows that each code has: joined[code] is the commonest of its family if it is rare
 * beside that one and the family has no other common spelling, and otherwise itself. */
bool levels_join(const Levels *levels, const int64_t *n_rows, int *joined, Error *error);

/* Undoes a rounding to single precision, so that 0.10000000149011612 is named 0.1. */
NumberText levels_name_of_number(double number);

void levels_free(Levels *levels);

/* Numbers by value, and then words in alphabetical order. For qsort over `const char *`. */
int levels_compare(const void *left, const void *right);
