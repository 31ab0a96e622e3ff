/* Numbers such as -9999 that stand for a missing value, as data.missing gives them. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_MISSING_CODES = 16 };

typedef struct {
    /* The codes are those of missing_is_repeated, below a limit that each
     * column has. `codes` then only records those that were found. */
    bool is_auto;
    int count;
    double codes[MAX_MISSING_CODES];
} MissingCodes;

/* How many digits a number has, or 0 unless it looks like a code: all nines, as -99.9 is, even if
 * rounded to single precision; or a whole number that goes with those, as 8888, 777, 998 and 997
 * do. */
int missing_code_digits(double value);

static inline bool missing_looks_like_code(double value) {
    return value < -9 && missing_code_digits(value) >= 3;
}

/* One such as -998 is too like a measurement to be taken as missing. */
static inline bool missing_is_repeated(double value) {
    return missing_looks_like_code(value) && (int64_t)value % 100 != -98 &&
           (int64_t)value % 100 != -97;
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
