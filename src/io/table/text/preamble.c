#include "io/table/text/preamble.h"

#include <string.h>
#include <strings.h>

#include "io/table/format.h"

static bool is_directive(const char *text) {
    return *text == '@' && strchr(" \t\r\n", text[strcspn(text, " \t\r\n,;|")]);
}

static bool add_attribute(const char *text, Pool *pool, Preamble *preamble, Error *error) {
    Names *names = &preamble->names;
    static const char word[] = "@attribute";
    if (strncasecmp(text, word, strlen(word)) != 0 || names->count == TABLE_MAX_COLUMNS)
        return true;
    if (!names->items) {
        names->items = POOL_NEW(pool, const char *, TABLE_MAX_COLUMNS);
        preamble->is_nominal = POOL_NEW(pool, bool, TABLE_MAX_COLUMNS);
    }
    TRY(succeeded(pool_status(pool), error));
    text += strlen(word) + strspn(text + strlen(word), " \t");
    const bool quoted = *text == '\'' || *text == '"';
    const size_t length =
        strcspn(text + quoted, quoted ? (char[]){*text, '\r', '\n', '\0'} : " \t{\r\n");
    char *name = pool_printf(pool, "%.*s", (int)length, text + quoted);
    TRY(succeeded(pool_status(pool), error));
    table_flatten(name);
    text += quoted + length;
    preamble->is_nominal[names->count] = text[strspn(text, "'\" \t")] == '{';
    names->items[names->count++] = *name ? name : NULL;
    return true;
}

bool preamble_read(Scanner *scanner, Pool *pool, Preamble *preamble, Error *error) {
    Position rest = scanner->next;
    *preamble = (Preamble){0};
    for (;;) {
        TextLine line;
        TRY(scanner_take_line(scanner, &line, error));
        if (!line.text)
            break;
        if (scanner->next.line == 1 && line.length == 5 && strncmp(line.text, "sep=", 4) == 0) {
            preamble->separator = line.text[4];
            rest = scanner->next;
        } else if (is_directive(line.text)) {
            TRY(add_attribute(line.text, pool, preamble, error));
            scanner->skips_percent = true;
            rest = scanner->next;
        } else if (!strchr("#%\r\n", line.text[strspn(line.text, " \t")])) {
            break;
        }
    }
    scanner->next = rest;
    return true;
}
