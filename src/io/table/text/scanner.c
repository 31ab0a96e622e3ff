#include "io/table/text/scanner.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/grow.h"
#include "io/table/format.h"

enum { READ_BYTES = 1 << 18, MOST_REMEMBERED = 8 * TABLE_MAX_LINE };

static bool read_more(Scanner *scanner, Error *error) {
    const int64_t used = scanner->remembers ? 0 : scanner->record.start.offset - scanner->base;
    if (used > 0) {
        scanner->base += used;
        scanner->length -= used;
        memmove(scanner->buffer, scanner->buffer + used, scanner->length);
    }
    if (scanner->length > MOST_REMEMBERED)
        return BAD_INPUT(error, "%s holds no rows in %d MiB, which is the limit", scanner->path,
                         MOST_REMEMBERED >> 20);
    TRY(GROW(scanner->buffer, scanner->capacity, scanner->length + READ_BYTES + 1, error));
    int count = 0;
    TRY(bytes_read(scanner->source, scanner->buffer + scanner->length, READ_BYTES, &count, error));
    scanner->at_end = count == 0;
    scanner->length += count;
    scanner->buffer[scanner->length] = '\0';
    return true;
}

static bool too_long(const Scanner *scanner, int64_t line, Error *error) {
    return BAD_INPUT(error, "%s:%" PRId64 ": the row is longer than the limit of %d MiB",
                     scanner->path, line, TABLE_MAX_LINE >> 20);
}

bool scanner_take_line(Scanner *scanner, TextLine *line, Error *error) {
    int64_t length = 0, left = 0;
    const char *text = NULL;
    *line = (TextLine){0};
    if (scanner->lines.last > 0 && scanner->next.line == scanner->lines.last)
        return true;
    for (;;) {
        text = scanner_text(scanner, scanner->next);
        left = scanner->buffer + scanner->length - text;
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

/* The further lines of a record with a line break inside quotes. */
static bool finish_record(Scanner *scanner, int64_t bytes, Error *error) {
    while (scanner->fields.in_quotes) {
        TextLine line;
        TRY(scanner_take_line(scanner, &line, error));
        bytes += line.length + 1;
        TRY(fields_reserve(&scanner->fields, bytes, error));
        if (!line.text || bytes > TABLE_MAX_LINE ||
            !fields_split(&scanner->fields, line, scanner->separator, true))
            return BAD_INPUT(error, "%s:%" PRId64 ": a quote opens here and is not closed",
                             scanner->path, scanner->record.start.line + 1);
    }
    scanner->record.n_fields = scanner->fields.count;
    scanner->record.n_used = scanner->fields.n_used;
    scanner->record.first_is_quoted = scanner->fields.first_is_quoted;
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
        TRY(scanner_take_line(scanner, &line, error));
        if (!line.text)
            return true;
    } while ((int64_t)strspn(line.text, " \t") == line.length ||
             (scanner->skips_percent && *line.text == '%'));

    record->kind = classify(scanner, &line);
    Fields *fields = &scanner->fields;
    TRY(fields_reserve(fields, line.length, error));
    fields_clear(fields);
    if (!fields_split(fields, line, scanner->separator, true) ||
        (fields->in_quotes && record->kind != RECORD_PLAIN)) {
        fields_clear(fields); /* as in 5" pipe: the quotes of this line are only text */
        (void)fields_split(fields, line, scanner->separator, false);
    }
    return finish_record(scanner, line.length, error);
}

bool scanner_open(Scanner *scanner, const char *path, Error *error) {
    *scanner = (Scanner){.path = path, .remembers = true, .separator = ','};
    TRY(bytes_open(path, &scanner->source, error) && read_more(scanner, error));
    if (strncmp(scanner->buffer, "\xef\xbb\xbf", 3) == 0)
        scanner->next.offset = 3;
    return true;
}

bool scanner_choose_lines(Scanner *scanner, LineRange lines, Error *error) {
    scanner->lines = (LineRange){MAX(1, lines.first), lines.last};
    scanner->remembers = false;
    for (TextLine line; scanner->next.line + 1 < lines.first;) {
        scanner->record.start = scanner->next;
        TRY(scanner_take_line(scanner, &line, error));
        if (!line.text)
            return BAD_INPUT(error,
                             "%s has only %" PRId64 " lines, so no table starts at line %" PRId64,
                             scanner->path, scanner->next.line, lines.first);
    }
    scanner->remembers = true;
    return true;
}

LinesAdvice scanner_advise_lines(const Scanner *scanner, int64_t last) {
    LinesAdvice advice = {""};
    const LineRange lines = scanner->lines; /* with a precision of 0, printf leaves out a 0 */
    if (lines.first > 0)
        (void)snprintf(advice.text, sizeof advice.text,
                       "; to read only a part of the file, use --lines %" PRId64 "..%" PRId64
                       " or --lines %" PRId64 "..%.0" PRId64,
                       lines.first, last, last + 1, lines.last);
    return advice;
}

bool scanner_return(Scanner *scanner, Position start, Error *error) {
    scanner->next = start;
    scanner->remembers = false;
    return scanner_next(scanner, error);
}

void scanner_close(Scanner *scanner) {
    bytes_close(scanner->source);
    free(scanner->buffer);
    fields_free(&scanner->fields);
}
