#include "grid/terms.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "basis/formula.h"

typedef struct {
    const ColumnIndex *index;
    const char *text, *where;
    char formula[12 * MAX_TERM_LENGTH];
    int length;
    Error *error;
} Translation;

#define BAD_TERM(self, format, ...)                                                                \
    BAD_INPUT((self)->error, "%s: the term '%.120s' " format, (self)->where, (self)->text,         \
              __VA_ARGS__)

static void put(Translation *self, const char *text, size_t length) {
    memcpy(self->formula + self->length, text, length);
    self->length += (int)length;
}

static bool is_in_name(char letter) {
    return isalnum((unsigned char)letter) || letter == '_' || letter == '.' || letter & 0x80;
}

static bool put_function(Translation *self, const char *name) {
    for (const char *known = formula_functions; *known; known += strcspn(known, " ") + 1)
        if (strncasecmp(known, name, strlen(name)) == 0 && known[strlen(name)] == ' ') {
            put(self, known, strlen(name));
            return true;
        }
    return BAD_TERM(self, "calls '%.60s'; the functions are %.*s", name,
                    (int)strlen(formula_functions) - 1, formula_functions);
}

static bool put_input(Translation *self, const Dataset *dataset, const char *name) {
    int column = 0;
    if (strcasecmp(name, "pi") == 0 && column_index_count(self->index, name, &column) == 0) {
        put(self, "pi", 2);
        return true;
    }
    char key[160];
    (void)snprintf(key, sizeof key, "the term '%.120s'", self->text);
    TRY(column_index_find(self->index, name, self->where, key, &column, self->error));
    if (dataset->inputs[column].kind == COLUMN_CATEGORY)
        return BAD_TERM(self,
                        "does arithmetic on the category '%.80s'; give that a linear part in a sum",
                        name);
    self->length += snprintf(self->formula + self->length, 16, " x%d ", column + 1);
    return true;
}

/* Moves *next past one number, name or sign. A name with other signs in it stands in backquotes. */
static bool put_token(Translation *self, const Dataset *dataset, const char **next) {
    const char *start = *next, *end = start;
    const bool quoted = *start == '`';
    if (isdigit((unsigned char)start[*start == '.'])) {
        (void)strtod(start, (char **)&end);
        end = MIN(end, start + strspn(start, "0123456789.eE+-"));
        put(self, start, end - start);
    } else if (quoted || is_in_name(*start)) {
        for (end = start += quoted; quoted ? *end && *end != '`' : is_in_name(*end);)
            end++;
        if (quoted && !*end)
            return BAD_TERM(self, "lacks a closing %c", '`');
        char name[MAX_TERM_LENGTH + 1];
        (void)snprintf(name, sizeof name, "%.*s", (int)(end - start), start);
        end += quoted;
        const bool is_call = !quoted && end[strspn(end, " ")] == '(';
        end += is_call ? strspn(end, " ") : 0;
        TRY(is_call ? put_function(self, name) : put_input(self, dataset, name));
    } else {
        const bool is_power = strncmp(start, "**", 2) == 0;
        put(self, is_power ? "^" : start, 1);
        end += 1 + is_power;
    }
    *next = end;
    return true;
}

static bool translate(Translation *self, const Dataset *dataset) {
    if (strlen(self->text) > MAX_TERM_LENGTH)
        return BAD_TERM(self, "is past the limit of %d bytes", MAX_TERM_LENGTH);
    int depth = 0;
    for (const char *letter = self->text; *letter; letter++)
        depth += (*letter == '(') - (*letter == ')');
    if (depth != 0 && !strchr(self->text, '`'))
        return BAD_TERM(self, "lacks a '%c'; in a list, quote a term that holds a comma",
                        depth > 0 ? ')' : '(');
    for (const char *next = self->text; *next;)
        TRY(put_token(self, dataset, &next));
    Formula formula = {0};
    const marlik_status status = formula_open(&formula, self->formula, dataset->n_inputs);
    formula_close(&formula);
    if (status == MARLIK_BAD_ARGUMENT)
        return BAD_TERM(self, "is refused: %s", marlik_last_refusal());
    return succeeded(status, self->error);
}

bool terms_translate(const ColumnIndex *index, const Dataset *dataset, Names texts,
                     const char *where, Pool *pool, marlik_term *terms, Error *error) {
    for (int i = 0; i < texts.count; i++) {
        Translation translation = {index, texts.items[i], where, .error = error};
        TRY(translate(&translation, dataset));
        terms[i] =
            (marlik_term){pool_printf(pool, "%s", translation.formula), texts.items[i], 0, 1};
    }
    return succeeded(pool_status(pool), error);
}

uint64_t terms_hash(const marlik_term *terms, int count) {
    uint64_t hash = 0;
    for (int i = 0; i < count; i++)
        hash += XXH3_64bits(terms[i].formula, strlen(terms[i].formula));
    return hash;
}
