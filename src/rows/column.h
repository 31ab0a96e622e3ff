/* What a job knows about one column of its data. Cells are doubles, whatever the kind. */
#pragma once

#include "base/lists.h"
#include "base/pool.h"
#include "marlik/basis.h"

/* A category's cell is the index of its level, and a date's is days since 1970. */
typedef enum { COLUMN_NUMBER, COLUMN_CATEGORY, COLUMN_DATE } ColumnKind;

typedef struct {
    const char *name;
    ColumnKind kind;
    Names levels;           /* of a category */
    marlik_scale scale;     /* unweighted; a generated input has the min and max of its interval */
    marlik_scale log_scale; /* of ln x; its `log` is false if some x is not positive */
} Column;

/* The names as an array of their own, or NULL if the pool runs out. */
static inline const char **column_names(const Column *columns, int count, Pool *pool) {
    const char **names = POOL_NEW(pool, const char *, count);
    for (int c = 0; names && c < count; c++)
        names[c] = columns[c].name;
    return names;
}
