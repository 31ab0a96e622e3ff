/* Numbers such as -9999 that stand for a missing value, as data.missing gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_MISSING_CODES = 16 };

typedef struct {
    /* The codes are negative numbers of three or more nines, below a limit that each column has.
     * `codes` then only records those that were found. */
    bool is_auto;
    int count;
    double codes[MAX_MISSING_CODES];
} MissingCodes;

/* How many digits a number such as -99.9 has, or 0 unless all are nines. It may have been rounded
 * to single precision. */
int missing_count_nines(double value);

static inline bool missing_is_nines(double value) {
    return value < -9 && missing_count_nines(value) >= 3;
}

/* That limit, for a column whose other values have this range: 0 if none of them is negative, and
 * otherwise ten ranges below them. */
static inline double missing_limit(double min, double max) {
    return min >= 0 ? 0 : min - 10 * (max - min);
}

bool missing_is_code(const MissingCodes *missing, double limit, double value);

/* Replaces the codes among the values with NaN. */
void missing_blank(const MissingCodes *missing, double limit, double *values, int64_t count);

/* Adds a code, unless it is there already or there is no room. */
void missing_record(MissingCodes *missing, double code);
