/* The files whose rows a fit holds, so that none is added twice. Their list is text, with the rows
 * and the hash of each RowBatch: "200:0e2f88b0d8b0c0a4 35:4fb9003fa9ada0f2". NULL is an empty list.
 */
#pragma once

#include "rows/survey.h"

/* NULL if the pool runs out. */
const char *batches_append(const char *list, RowBatch batch, Pool *pool);

/* Follows the rows of a new file. Free its survey whether or not anything succeeds. */
typedef struct {
    Survey survey;
    const char *list;
    int64_t next_size; /* the least of the list's that the rows have not passed */
} BatchWatch;

bool batch_watch_begin(BatchWatch *watch, const char *list, int n_inputs, Error *error);

/* Takes the first row of the block. True if the rows so far are a batch of the list. */
bool batch_watch_add(BatchWatch *watch, const RowBlock *row);
