/* Delimited text, plain or gzipped, as records of fields. Lines end in LF, CRLF or CR. */
#pragma once

#include "base/text.h"
#include "io/table/text/bytes.h"
#include "io/table/text/fields.h"

typedef struct {
    int64_t offset; /* in the text */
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
    bool first_is_quoted;
} TextRecord;

typedef struct {
    const char *path;
    ByteSource *source;
    LineRange lines; /* zeros unless the user has a way to choose them */
    char *buffer;    /* the text from offset `base` on, and a NUL */
    int64_t base, length, capacity;
    Position next;
    bool at_end;    /* the rest of the file is in the buffer */
    bool remembers; /* nothing leaves the buffer; otherwise all before the current record may */

    char separator;      /* ' ' stands for runs of spaces and tabs */
    bool hashed_is_data; /* "#text" is a plain record */
    bool skips_percent;  /* a line that starts with % counts as blank */
    TextRecord record;
    Fields fields; /* of that record */
} Scanner;

/* Starts out remembering. Close it whether or not this succeeds. */
bool scanner_open(Scanner *scanner, const char *path, Error *error);
void scanner_close(Scanner *scanner);

/* Right after opening: makes these lines all that the file has. */
bool scanner_choose_lines(Scanner *scanner, LineRange lines, Error *error);

typedef struct {
    char text[160];
} LinesAdvice;

/* The end of a message on a file whose table may end at line `last`, or start after it. */
LinesAdvice scanner_advise_lines(const Scanner *scanner, int64_t last);

/* Moves scanner->record on to the next line that is not blank. */
bool scanner_next(Scanner *scanner, Error *error);

/* Ends a look ahead, which began by setting `remembers`: the record at `start` is current again. */
bool scanner_return(Scanner *scanner, Position start, Error *error);

/* The next line as it is, valid until another is taken. */
bool scanner_take_line(Scanner *scanner, TextLine *line, Error *error);

static inline const char *scanner_text(const Scanner *scanner, Position position) {
    return scanner->buffer + (position.offset - scanner->base);
}

static inline char *scanner_field(const Scanner *scanner, int field) {
    return scanner->fields.text + scanner->fields.starts[field];
}
