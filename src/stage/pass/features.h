/* The columns of a design that are not simply its basis functions. */
#pragma once

#include "linalg/row_span.h"
#include "stage/context.h"

/* Spans the training rows of a model, from the pool, and writes their features (N x N) to psi. The
 * same job always gives the same bits. */
bool span_create(Pool *pool, const Job *job, int model, RowSpan *span, double *psi, Error *error);
double span_bytes(const Job *job, const Design *design);

typedef struct Features Features;

/* For DESIGN_SPANNED or DESIGN_CENTRES. The context must outlive them. */
bool features_create(Pool *pool, const Job *job, const Design *design, const double *context,
                     Features **features, Error *error);

/* At these rows of the set, which are in the block. `basis` is a spanned model's. */
bool features_evaluate(Features *self, marlik_basis *basis, const RowSet *set, Span rows,
                       const RowBlock *block, double *out, int ld, Error *error);
