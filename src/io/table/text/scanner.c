#include "io/table/text/scanner.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/grow.h"
#include "io/table/format.h"

enum { READ_BYTES = 1 << 18, PARSER_GROWTH = 1 << 16 };

typedef struct {
    const char *text; /* NULL at the end of the file; valid until the next line is taken */
    int64_t length;
} TextLine;

static bool read_more(Scanner *scanner, Error *error) {
    if (!scanner->remembers && scanner->next.offset > 0) {
        scanner->length -= scanner->next.offset;
        memmove(scanner->buffer, scanner->buffer + scanner->next.offset, scanner->length);
        scanner->next.offset = 0;
    }
    TRY(GROW(scanner->buffer, scanner->capacity, scanner->length + READ_BYTES + 1, error));
    ssize_t count = 0;
    do
        count = read(scanner->descriptor, scanner->buffer + scanner->length, READ_BYTES);
    while (count < 0 && errno == EINTR);
    if (count < 0)
        return BAD_INPUT(error, "cannot read %s: %s", scanner->path, strerror(errno));
    scanner->at_end = count == 0;
    scanner->length += count;
    scanner->buffer[scanner->length] = '\0';
    return true;
}

static bool too_long(const Scanner *scanner, int64_t line, Error *error) {
    return BAD_INPUT(error, "%s:%" PRId64 ": the row is longer than the limit of %d MiB",
                     scanner->path, line, TABLE_MAX_LINE >> 20);
}

static bool take_line(Scanner *scanner, TextLine *line, Error *error) {
    int64_t length = 0, left = 0;
    const char *text = NULL;
    for (;;) {
        text = scanner->buffer + scanner->next.offset;
        left = scanner->length - scanner->next.offset;
        length += (int64_t)strcspn(text + length, "\r\n");
        if (length > TABLE_MAX_LINE)
            return too_long(scanner, scanner->next.line + 1, error);
        if (scanner->at_end || length + (text[length] == '\r') < left)
            break;
        TRY(read_more(scanner, error));
    }
    if (length < left && text[length] == '\0')
        return BAD_INPUT(error,
                         "%s:%" PRId64 ": a NUL byte, so the file is binary, damaged or in an "
                         "encoding such as UTF-16; save it as CSV in UTF-8",
                         scanner->path, scanner->next.line + 1);
    *line = (TextLine){left > 0 ? text : NULL, length};
    scanner->next.offset += length + (length < left) + (strncmp(text + length, "\r\n", 2) == 0);
    scanner->next.line += left > 0;
    return true;
}

/* These two give the bytes of the space, or 0. */
static size_t space_at_start(const char *text, size_t length) {
    return length > 1 && memcmp(text, "\u00a0", 2) == 0 ? 2 : length > 0 && text[0] == ' ';
}

static size_t space_at_end(const char *text, size_t length) {
    return length > 1 && space_at_start(text + length - 2, 2) == 2
               ? 2
               : length > 0 && text[length - 1] == ' ';
}

static void on_field(void *field, size_t length, void *context) {
    Scanner *scanner = context;
    TextRecord *record = &scanner->record;
    if ((!field && scanner->separator == ' ') || record->n_fields > TABLE_MAX_COLUMNS)
        return;
    /* libcsv trims only outside quotes, and not the no-break spaces of pasted text. */
    const char *text = field ? field : "";
    for (size_t space; (space = space_at_start(text, length)); length -= space)
        text += space;
    for (size_t space; (space = space_at_end(text, length));)
        length -= space;

    char *copy = scanner->text + scanner->text_length;
    memcpy(copy, text, length);
    copy[length] = '\0';
    scanner->field_starts[record->n_fields++] = scanner->text_length;
    scanner->text_length += (int64_t)length + 1;
    if (length > 0)
        record->n_used = record->n_fields;
}

static void on_record_end(int terminator, void *context) {
    (void)terminator;
    ((Scanner *)context)->record_ended = true;
}

static bool parse(Scanner *scanner, const char *text, size_t length) {
    return csv_parse(&scanner->parser, text, length, on_field, on_record_end, scanner) == length;
}

/* False if its quotes are not well formed. */
static bool parse_line(Scanner *scanner, TextLine line) {
    const char *text = line.text, *end = text + line.length, *tab = NULL;
    while (scanner->separator == ' ' && (tab = memchr(text, '\t', end - text))) {
        TRY(parse(scanner, text, tab - text) && parse(scanner, " ", 1));
        text = tab + 1;
    }
    return parse(scanner, text, end - text) && parse(scanner, "\n", 1);
}

static void begin_record(Scanner *scanner, char quote) {
    if (!scanner->record_ended) {
        csv_free(&scanner->parser);
        csv_init(&scanner->parser, CSV_STRICT | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
        csv_set_blk_size(&scanner->parser, PARSER_GROWTH);
    }
    csv_set_delim(&scanner->parser, scanner->separator);
    csv_set_quote(&scanner->parser, quote);
    scanner->record_ended = false;
    scanner->record.n_fields = scanner->record.n_used = 0;
    scanner->text_length = 0;
}

/* Makes room for the fields of a record of this many bytes, so that on_field cannot fail. */
static bool reserve(Scanner *scanner, int64_t bytes, Error *error) {
    return GROW(scanner->text, scanner->text_capacity, bytes + 1, error) &&
           GROW(scanner->field_starts, scanner->field_capacity, MIN(bytes, TABLE_MAX_COLUMNS) + 1,
                error);
}

/* The further lines of a record with a line break inside quotes. */
static bool finish_record(Scanner *scanner, int64_t bytes, Error *error) {
    while (!scanner->record_ended) {
        TextLine line;
        TRY(take_line(scanner, &line, error));
        bytes += line.length + 1;
        TRY(reserve(scanner, bytes, error));
        if (!line.text || bytes > TABLE_MAX_LINE || !parse_line(scanner, line))
            return BAD_INPUT(error, "%s:%" PRId64 ": a quote opens here and is not closed",
                             scanner->path, scanner->record.start.line + 1);
    }
    return true;
}

static bool is_spreadsheet_error(const char *text) {
    static const char *const errors[] = {"#N/A",  "#DIV/0!", "#VALUE!", "#REF!",
                                         "#NUM!", "#NAME?",  "#NULL!"};
    for (size_t i = 0; i < COUNT_OF(errors); i++)
        if (strncmp(text, errors[i], strlen(errors[i])) == 0)
            return true;
    return false;
}

/* Takes the # off a comment. */
static RecordKind classify(const Scanner *scanner, TextLine *line) {
    const char *hash = line->text + strspn(line->text, " \t");
    if (*hash != '#' || is_spreadsheet_error(hash))
        return RECORD_PLAIN;
    const char *rest = hash + strspn(hash, "#");
    const bool spaced = strchr(" \t\r\n", *rest) != NULL;
    const bool in_later_field = scanner->separator == '\t' && *line->text == '\t';
    if (!spaced && (scanner->hashed_is_data || in_later_field))
        return RECORD_PLAIN;
    line->length -= rest - line->text;
    line->text = rest;
    return spaced ? RECORD_COMMENT : RECORD_HASHED;
}

bool scanner_next(Scanner *scanner, Error *error) {
    TextRecord *record = &scanner->record;
    TextLine line;
    do {
        *record = (TextRecord){.kind = RECORD_END, .start = scanner->next};
        TRY(take_line(scanner, &line, error));
        if (!line.text)
            return true;
    } while ((int64_t)strspn(line.text, " \t") == line.length);

    record->kind = classify(scanner, &line);
    TRY(reserve(scanner, line.length, error));
    begin_record(scanner, '"');
    if (!parse_line(scanner, line) || (!scanner->record_ended && record->kind != RECORD_PLAIN)) {
        begin_record(scanner, '\0'); /* as in 5" pipe: the quotes of this line are only text */
        if (!parse_line(scanner, line))
            return succeeded(MARLIK_NO_MEMORY, error);
    }
    return finish_record(scanner, line.length, error);
}

bool scanner_open(Scanner *scanner, const char *path, Error *error) {
    *scanner = (Scanner){.path = path, .remembers = true, .separator = ','};
    scanner->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (scanner->descriptor < 0)
        return BAD_INPUT(error, "cannot open %s: %s", path, strerror(errno));
    while (!scanner->at_end && scanner->length < 3)
        TRY(read_more(scanner, error));
    if (strncmp(scanner->buffer, "\xef\xbb\xbf", 3) == 0)
        scanner->next.offset = 3;
    return true;
}

void scanner_close(Scanner *scanner) {
    if (scanner->descriptor >= 0)
        close(scanner->descriptor);
    csv_free(&scanner->parser);
    free(scanner->buffer);
    free(scanner->text);
    free(scanner->field_starts);
}
