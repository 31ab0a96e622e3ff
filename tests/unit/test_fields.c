/* Splitting into fields, against libcsv where that is installed. */
#include "check.h"

#include <string.h>

#include "io/table/text/fields.h"

#ifdef HAVE_LIBCSV
#include <csv.h>

enum { LONGEST = 14 };

typedef struct {
    char separator;
    char text[4 * LONGEST]; /* each field, then '|' */
    bool ended;
} Reference;

static void on_field(void *field, size_t length, void *context) {
    Reference *reference = context;
    if (!field && reference->separator == ' ')
        return;
    const char *text = field ? field : "";
    for (; length > 0 && *text == ' '; length--)
        text++;
    while (length > 0 && text[length - 1] == ' ')
        length--;
    sprintf(strchr(reference->text, '\0'), "%.*s|", (int)length, text);
}

static void on_end(int terminator, void *context) {
    (void)terminator;
    ((Reference *)context)->ended = true;
}

/* Feeds both the lines of `text` until the record ends or is found to be malformed. */
static void compare(const char *text, char separator, bool quoting, Fields *fields) {
    Reference reference = {.separator = separator};
    struct csv_parser parser;
    csv_init(&parser, CSV_STRICT | CSV_REPALL_NL | CSV_EMPTY_IS_NULL);
    csv_set_delim(&parser, separator);
    csv_set_quote(&parser, quoting ? '"' : '\0');
    fields_clear(fields);
    bool ok = true;
    for (const char *line = text; ok && *line && !reference.ended; line = strchr(line, '\n') + 1) {
        const size_t length = strcspn(line, "\n");
        char copy[LONGEST + 1];
        for (size_t i = 0; i <= length; i++)
            copy[i] = separator == ' ' && line[i] == '\t' ? ' ' : line[i];
        ok = csv_parse(&parser, copy, length + 1, on_field, on_end, &reference) == length + 1;
        if (fields_split(fields, (TextLine){line, (int64_t)length}, separator, quoting) != ok ||
            (ok && fields->in_quotes == reference.ended))
            fail_msg("'%c' on [%s]", separator, text);
    }
    csv_free(&parser);
    char found[4 * LONGEST] = "";
    for (int i = 0; i < fields->count; i++)
        sprintf(strchr(found, '\0'), "%s|", fields->text + fields->starts[i]);
    if (ok && strcmp(found, reference.text) != 0)
        fail_msg("'%c' on [%s] gives [%s], not [%s]", separator, text, found, reference.text);
}

static void random_records_split_as_libcsv_splits_them(UNUSED_STATE) {
    static const char letters[] = "\"\"\",, \t\na1";
    Fields fields = {0};
    Error error;
    assert_true(fields_reserve(&fields, LONGEST + 1, &error));
    uint64_t random = 1;
    for (int trial = 0; trial < 300000; trial++) {
        char text[LONGEST + 2] = "";
        const int length = trial % (LONGEST + 1);
        for (int i = 0; i < length; i++) {
            random = random * 6364136223846793005U + 1442695040888963407U;
            text[i] = letters[(random >> 33) % (sizeof letters - 1)];
        }
        text[length] = '\n';
        for (const char *separator = ", \t"; *separator; separator++)
            compare(text, *separator, trial % 7 != 0, &fields);
    }
    fields_free(&fields);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_split_as_libcsv_splits_them)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
#else
int main(void) {
    return 77; /* skipped */
}
#endif
