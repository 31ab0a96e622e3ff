/* Which models of a grid are alike, and what follows from that. */
#pragma once

#include "grid/candidates.h"
#include "grid/columns.h"

typedef enum {
    SAME_SETTINGS, /* the same model, asked for twice */
    SAME_BASIS,    /* asked for in other words, as polynomial_0 and legendre_0 */
    SAME_SERIES,
    SAME_LABEL,
    N_LIKENESSES,
} Likeness;

typedef struct {
    uint64_t hashes[N_LIKENESSES];
    uint64_t can_grow; /* a bit for each part */
} Fingerprint;

Fingerprint process_fingerprint(const Model *model, const EntryColumns *columns);
Fingerprint basis_fingerprint(const Model *model, const EntryColumns *columns, int64_t n_distinct);

/* Drops repeated models, makes the labels distinct, numbers the series and marks their edges, and
 * writes the grid's notes. `prints` [n_models] is overwritten. */
bool grid_compare_models(Grid *grid, Fingerprint *prints, Error *error);
