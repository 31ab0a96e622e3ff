/* Columns under one alpha, fitted from their factor. Other types are fitted in the same way, on
 * columns of their own. */
#pragma once

#include "model/fitted.h"

extern const ModelType plain_type;

/* Columns that are the model's basis functions. */
bool basis_columns_open(RowStream *stream, Error *error);
bool basis_columns_evaluate(RowStream *stream, const RowSet *set, Span rows, double *out,
                            Error *error);

/* The basis at every row of a set, into phi (rows x M). `targets` and `weights` may both be NULL.
 */
bool basis_read_rows(const Model *model, marlik_basis *basis, const RowSet *set, double *phi,
                     double *targets, double *weights, Error *error);

/* Operations of a ModelType. The bytes lack `without`. */
ModelSeconds plain_seconds(const Model *model);
double plain_fit_seconds(const Model *model, const FitSettings *settings, double n_rows, bool warm);
double plain_replicate_seconds(const Model *model, double n_rows);
ModelBytes plain_bytes(const Model *model, const FitSettings *settings, Pool counter);
void *plain_work_new(Pool *pool, const Model *model);
marlik_status plain_fit(Fitted *self, const FitSettings *settings, const FitRequest *request);
marlik_status plain_fit_replicates(Fitted *self, const Factor *factors, int count, Fit *record,
                                   int64_t first);
bool plain_held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error);

/* The Gram matrix that a replicate needs, among its weights or among its rows. */
double replicate_gram_seconds(const Model *model, double n_rows);
