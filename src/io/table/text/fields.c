#include "io/table/text/fields.h"

#include "base/grow.h"
#include "io/table/format.h"

bool fields_reserve(Fields *fields, int64_t bytes, Error *error) {
    return GROW(fields->text, fields->capacity, bytes + 1, error) &&
           GROW(fields->starts, fields->starts_capacity, MIN(bytes, TABLE_MAX_COLUMNS) + 2, error);
}

void fields_clear(Fields *fields) {
    fields->count = fields->n_used = 0;
    fields->first_is_quoted = fields->in_quotes = false;
    fields->length = 0;
}

void fields_free(Fields *fields) {
    free(fields->text);
    free(fields->starts);
}

static bool is_blank(char c) {
    return c == ' ' || c == '\t';
}

static const char *skip_blanks(const char *at, const char *end, char separator) {
    while (at < end && is_blank(*at) && (*at != separator || separator == ' '))
        at++;
    return at;
}

static bool is_no_break_space(const char *text) {
    return text[0] == '\xc2' && text[1] == '\xa0';
}

/* Spaces go from inside quotes too, and so do the no-break spaces of pasted text. */
static void end_field(Fields *fields) {
    char *first = fields->text + fields->starts[fields->count],
         *end = fields->text + fields->length;
    while (first < end && (*first == ' ' || (end - first > 1 && is_no_break_space(first))))
        first += *first == ' ' ? 1 : 2;
    while (first < end && (end[-1] == ' ' || (end - first > 1 && is_no_break_space(end - 2))))
        end -= end[-1] == ' ' ? 1 : 2;
    *end = '\0';
    fields->length = end + 1 - fields->text;
    if (fields->count > TABLE_MAX_COLUMNS)
        return;
    fields->starts[fields->count++] = first - fields->text;
    if (first < end)
        fields->n_used = fields->count;
}

/* Up to and past the closing quote, or else to the end of the line. */
static const char *take_quoted(Fields *fields, const char *at, const char *end, char separator) {
    for (; at < end; at++) {
        if (*at == '"' && (++at == end || *at != '"')) {
            fields->in_quotes = false;
            return at;
        }
        fields->text[fields->length++] = separator == ' ' && *at == '\t' ? ' ' : *at;
    }
    fields->text[fields->length++] = '\n';
    return at;
}

/* Up to a separator or, with `quoting`, a quote. */
static const char *take_bare(Fields *fields, const char *at, const char *end, char separator,
                             bool quoting) {
    const char quote = quoting ? '"' : separator, tab = separator == ' ' ? '\t' : separator;
    char *const first = fields->text + fields->length, *to = first;
    while (at < end && *at != separator && *at != quote && *at != tab)
        *to++ = *at++;
    while (to > first && is_blank(to[-1]))
        to--;
    fields->length += to - first;
    return at;
}

bool fields_split(Fields *fields, TextLine line, char separator, bool quoting) {
    for (const char *at = line.text, *end = at + line.length;; at++) {
        if (!fields->in_quotes) {
            at = skip_blanks(at, end, separator);
            if (at == end && (separator == ' ' || fields->count == 0))
                return true;
            fields->starts[fields->count] = fields->length;
            fields->in_quotes = quoting && at < end && *at == '"';
            fields->first_is_quoted |= fields->in_quotes && fields->count == 0;
            at += fields->in_quotes;
        }
        at = fields->in_quotes ? take_quoted(fields, at, end, separator)
                               : take_bare(fields, at, end, separator, quoting);
        if (fields->in_quotes)
            return true;
        if (separator != ' ')
            at = skip_blanks(at, end, separator);
        if (at < end && *at != separator && !is_blank(*at))
            return false;
        end_field(fields);
        if (at == end)
            return true;
    }
}
