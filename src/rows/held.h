/* Rows in memory, and the lines of the file that they came from. */
#pragma once

#include "base/error.h"
#include "base/numbers.h"

/* Row-major in one piece, so that it can grow, and lose rows or columns, without a copy. */
typedef struct {
    double *values; /* [n_rows x width], from malloc */
    int64_t n_rows, capacity;
    int width;
    struct LineRun *runs; /* of rows on consecutive lines */
    int64_t n_runs, run_capacity;
} HeldRows;

int64_t held_bytes(const HeldRows *held);

/* Adds rows from values[stride x width], which is column-major. */
bool held_append(HeldRows *held, const double *values, int64_t stride, const int64_t *lines,
                 int64_t n_rows, Error *error);

void held_read(const HeldRows *held, Span rows, double *values, int64_t stride, int n_columns);
int64_t held_line(const HeldRows *held, int64_t row);

/* Keeps the columns with keep[column]. */
void held_keep_columns(HeldRows *held, const bool *keep);

/* Forgets all but the first n_rows, and gives the spare memory back. */
void held_truncate(HeldRows *held, int64_t n_rows);

void held_free(HeldRows *held);
