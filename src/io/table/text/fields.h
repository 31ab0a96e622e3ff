/* One record of delimited text split into fields, a line at a time. */
#pragma once

#include "base/error.h"

typedef struct {
    const char *text; /* NULL at the end of the file */
    int64_t length;
} TextLine;

/* Starts as zeros. */
typedef struct {
    int count;  /* stops at one past TABLE_MAX_COLUMNS */
    int n_used; /* up to the last that is not empty */
    bool first_is_quoted;
    bool in_quotes; /* the last field goes on in the next line */
    char *text;     /* the fields, each with a NUL and without the spaces around it */
    int64_t length, capacity;
    int64_t *starts, starts_capacity;
} Fields;

/* Makes room for a record of this many bytes, with one for each line break inside it. */
bool fields_reserve(Fields *fields, int64_t bytes, Error *error);
void fields_clear(Fields *fields);
void fields_free(Fields *fields);

/* Adds a line's fields. The separator ' ' stands for runs of spaces and tabs. With `quoting`, a
 * field may be in double quotes, with "" for a quote inside; any other quote makes this false. */
bool fields_split(Fields *fields, TextLine line, char separator, bool quoting);
