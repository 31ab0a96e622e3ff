/* The inputs that a model entry names, as columns of the data. */
#pragma once

#include "grid/config.h"

/* Facts about the first few inputs of a list, as the entry's `log` leaves them. */
typedef struct {
    uint64_t set, sequence; /* hashes: without and with regard to their order */
    int constant;           /* a column that is constant, or -1 */
    int largest;            /* the column that reaches farthest from 0 */
    double reach, range;    /* the largest |x|, and the largest max - min */
} Prefix;

/* The inputs of one part. Every prefix is summarised because `linear` takes the first `count`, and
 * checking a model should not cost a pass over its inputs. */
typedef struct {
    const int *columns; /* NULL for all, in order */
    int count;
    const marlik_term *terms; /* of a custom part, which has no such inputs */
    const Prefix *prefixes;   /* [count + 1] */
} PartInputs;

typedef struct {
    const bool *log; /* as in ModelSpec */
    PartInputs parts[MAX_PARTS];
} EntryColumns;

typedef struct ColumnIndex ColumnIndex;

/* NULL if the pool is exhausted. */
ColumnIndex *column_index_new(const Dataset *dataset, Pool *pool);

/* How many inputs match the name in any case; an exact match is the only one. */
int column_index_count(const ColumnIndex *index, const char *name, int *column);

/* The one input of that name, or a message that `key` names none or several. */
bool column_index_find(const ColumnIndex *index, const char *name, const char *where,
                       const char *key, int *column, Error *error);

/* `columns` and `log` come from `kept`; the prefixes last until the next call. */
bool column_index_resolve(ColumnIndex *index, const ModelEntry *entry, Pool *kept,
                          EntryColumns *columns, Error *error);
void column_index_free(ColumnIndex *index); /* accepts NULL */

uint64_t hash_combine(uint64_t hash, double value);

static inline int part_inputs_used(const marlik_part *part, const PartInputs *selection) {
    return part->family == MARLIK_LINEAR || part->size == 0 ? part->size : selection->count;
}
