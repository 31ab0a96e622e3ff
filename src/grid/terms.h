/* The terms of a custom part, from the user's words to formulas in x1, x2 and so on. */
#pragma once

#include "grid/columns.h"

enum { MAX_TERMS = 5000, MAX_TERM_LENGTH = 500 };

/* Fills in each one's formula and name, from the pool, with a mean of 0 and an sd of 1. */
bool terms_translate(const ColumnIndex *index, const Dataset *dataset, Names texts,
                     const char *where, Pool *pool, marlik_term *terms, Error *error);

/* Of the formulas, in any order. */
uint64_t terms_hash(const marlik_term *terms, int count);
