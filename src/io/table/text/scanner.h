/* Delimited text as records of fields. Lines end in LF, CRLF or CR. */
#pragma once

#include "io/table/text/fields.h"

typedef struct {
    int64_t offset; /* in the buffer */
    int64_t line;   /* lines before it */
} Position;

typedef enum {
    RECORD_END, /* of the file */
    RECORD_PLAIN,
    RECORD_COMMENT, /* "# text" */
    RECORD_HASHED,  /* "#text": a comment, or a row whose first cell starts with # */
} RecordKind;

typedef struct {
    RecordKind kind; /* the fields of the last two kinds are what follows the # */
    Position start;
    int n_fields;
    int n_used; /* up to the last that is not empty */
} TextRecord;

typedef struct {
    const char *path;
    int descriptor;
    char *buffer;
    int64_t length, capacity;
    Position next;
    bool at_end;    /* the rest of the file is in the buffer */
    bool remembers; /* nothing leaves the buffer, so `next` may be set to any earlier position */

    char separator;      /* ' ' stands for runs of spaces and tabs */
    bool hashed_is_data; /* "#text" is a plain record */
    TextRecord record;
    Fields fields; /* of that record */
} Scanner;

/* Starts out remembering. Close it whether or not this succeeds. */
bool scanner_open(Scanner *scanner, const char *path, Error *error);
void scanner_close(Scanner *scanner);

/* Moves scanner->record on to the next line that is not blank. */
bool scanner_next(Scanner *scanner, Error *error);

static inline char *scanner_field(const Scanner *scanner, int field) {
    return scanner->fields.text + scanner->fields.starts[field];
}
