/* What a job knows about one column of its data. Cells are doubles, whatever the kind. */
#pragma once

#include <float.h>
#include <math.h>

#include "base/lists.h"
#include "base/pool.h"
#include "marlik/basis.h"

/* A category's cell is the index of its level, and a date's is days since 1970. */
typedef enum { COLUMN_NUMBER, COLUMN_CATEGORY, COLUMN_DATE } ColumnKind;

/* Whether an input is the random intercept of data.group_by. A hidden one is the last input, and is
 * not in data.inputs. */
typedef enum { GROUP_NONE, GROUP_INPUT, GROUP_HIDDEN } Grouping;

enum { MAX_CATEGORY_LEVELS = 1000 }; /* of an input */
#define MAX_CELL_VALUE 1e100         /* so that sums of squares cannot overflow */

typedef struct {
    const char *name;
    ColumnKind kind;
    Names levels;           /* of a category */
    marlik_scale scale;     /* unweighted; a generated input has the min and max of its interval */
    marlik_scale log_scale; /* of its logarithm; `log` is false for a category or a date */
    Grouping grouping;
    double missing_limit; /* as in rows/missing.h */
    bool is_whole;        /* every value is a whole number */
} Column;

/* Whether values vary by no more than the rounding of a few operations. Whole numbers that a double
 * holds exactly are not rounded. */
static inline bool is_constant_range(double min, double max) {
    const double size = -min > max ? -min : max;
    return max - min <= 1024 * DBL_EPSILON * size && (max - min < 1 || size >= 0x1p53);
}

/* 1/sigma^2, or NaN if sigma is out of the range that SIGMA_FAULT gives. */
static inline double weight_of_sigma(double sigma) {
    return sigma >= 1e-50 && sigma <= 1e50 ? 1 / (sigma * sigma) : NAN;
}
#define SIGMA_FAULT "is not between 1e-50 and 1e50"

/* The names as an array of their own, or NULL if the pool runs out. */
static inline const char **column_names(const Column *columns, int count, Pool *pool) {
    const char **names = POOL_NEW(pool, const char *, count);
    for (int c = 0; names && c < count; c++)
        names[c] = columns[c].name;
    return names;
}
