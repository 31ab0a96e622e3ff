/* The first lines of a text file, as one separator splits them. */
#pragma once

#include "io/table/text/layout.h"

typedef struct {
    TextRecord record;
    Position end;
    TextRecord comment; /* the one just above it */
    Cell *cells;
    int n_numbers, n_words; /* dates count as words */
    int n_dates;
    bool has_separators; /* it is one field, but another separator would split it */
    bool is_setting;     /* it has the form a = 1, or a=1, b=2, between spaces */
    bool is_rule;        /* it is only a line of dashes or the like */
    bool has_label;      /* its first field is % or ends in a colon */
} SampledLine;

typedef struct {
    SampledLine *entries; /* the plain records that are not empty */
    int count;
    ColumnKind *kinds;          /* [width] what most of a column's cells are */
    bool *blank;                /* [width] none of its cells says */
    int n_numeric;              /* columns of numbers or dates */
    int64_t n_rows;             /* entries with a number, or with only dates */
    int64_t n_numbers, n_words; /* in those of the commonest width */
    int64_t n_like;             /* entries that look like rows, if only damaged ones */
    int first_row;              /* the first entry that is surely a row, or `count` */
    int header;                 /* or -1 */
    TextLayout layout;
    bool failed; /* `error` ended it early, which matters only if this separator is the right one */
    Error error;
    Pool pool;
} LineSample;

/* Samples from `start` with each separator, and keeps in `best` the sample that beats the others.
 */
bool sample_best_separator(Scanner *scanner, Position start, const char *separators,
                           LineSample *best, Error *error);

/* Finds the kinds of the columns, from the full rows below any header. */
bool sample_find_kinds(LineSample *sample, Error *error);

/* Whether it has the commonest width, and a number or a date. */
bool sample_is_full_row(const LineSample *sample, const SampledLine *entry);

/* An entry's cells in the columns of numbers or dates. A date among numbers is a word. */
Census sample_census(const LineSample *sample, const SampledLine *entry);

/* Whether entry e, above the first sure row, could be a row too, if only a sparse or damaged one.
 */
bool sample_could_be_row(const LineSample *sample, int e);

/* Whether blank lines or comments lie between entry e and the next. */
static inline bool sample_has_gap_after(const LineSample *sample, int e) {
    return e + 1 < sample->count &&
           sample->entries[e + 1].record.start.line > sample->entries[e].end.line;
}

/* 0 if entry e cannot be the header, 2 if it plainly could, and 1 if it is sparse or partly
 * numbers. */
int sample_header_rank(const LineSample *sample, int e);
