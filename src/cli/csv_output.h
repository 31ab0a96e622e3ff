/* CSV on standard output, or in a file that appears under its name only when it is whole. */
#pragma once

#include <stdio.h>

#include "base/error.h"
#include "base/pool.h"

/* Starts as {0}. */
typedef struct {
    FILE *stream;
    const char *name;      /* for messages */
    const char *temporary; /* NULL unless it is renamed at the end, to `destination` */
    const char *destination;
    bool in_row;
    Pool pool;
} CsvOutput;

/* `path` is NULL for standard output. A pipe or device is written directly. An HDF5 file is never
 * replaced, since it may be another job's results. */
bool csv_output_open(CsvOutput *output, const char *path, Error *error);

/* Call it whatever has happened, with `ok` false to discard the file. */
bool csv_output_close(CsvOutput *output, bool ok, Error *error);

/* One cell each. NaN is an empty cell, and text is kept from being read as a formula. */
void csv_put_number(CsvOutput *output, double value);
void csv_put_text(CsvOutput *output, const char *text);

/* Fails if anything written so far was lost. */
bool csv_end_row(CsvOutput *output, Error *error);
