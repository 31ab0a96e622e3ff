/* A basis under a tuned prior. Its context is its Hyperparameters, then each function's scale. With
 * M >= N it is fitted in the dual form, by dual/shrunk_dual.c, which shares these operations. */
#pragma once

#include "model/fitted.h"

extern const ModelType shrunk_type;
extern const ColumnsType shrunk_columns;

/* The first member of Fitted.work. */
typedef struct {
    ShrinkageSolver *solver;
    bool knows_terms;
    const double *weights; /* of the last fit, w0 first */
} ShrunkWork;

ShrunkWork shrunk_work(Pool *pool, const Model *model);

marlik_status shrunk_search(Fitted *self, const FitSettings *settings, const FitRequest *request,
                            const RotatedRows *rows);

bool shrunk_suits(const Model *model);
void shrunk_shape(Model *model);
int shrunk_count_functions(const Model *model, const double *context);
ModelSeconds shrunk_seconds(const Model *model);
double shrunk_fit_seconds(const Model *model, const FitSettings *settings, double n_rows,
                          bool warm);
double shrunk_replicate_seconds(const Model *model, double n_rows);
bool shrunk_held_out(Fitted *self, int n_rows, double *means, double *variances, Error *error);
