/* Turns a custom term from muparser's notation into C's. By precedence:
 *
 *   sum      product, then any number of + or - and another
 *   product  signed, then any number of * or / and another
 *   signed   any signs, and a power
 *   power    primary, and perhaps ^ signed */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "predict/formula/writer.h"

typedef struct {
    Writer *writer;
    const char *next;
} Parser;

/* Moves past the next character and returns it, if it is one of these; and otherwise returns 0. */
static char take_one_of(Parser *self, const char *characters) {
    self->next += strspn(self->next, " ");
    if (!*self->next || !strchr(characters, *self->next))
        return 0;
    return *self->next++;
}

// NOLINTBEGIN(misc-no-recursion): no deeper than the term, whose length is limited
static const char *parse_sum(Parser *self);

/* After the name and its opening bracket. */
static const char *parse_call(Parser *self, const char *name) {
    Writer *writer = self->writer;
    const char *a = parse_sum(self), *b = take_one_of(self, ",") ? parse_sum(self) : NULL;
    take_one_of(self, ")");
    if (b) /* min or max */
        return write_text(writer, "((%s + (%s) %c fabs(%s - (%s)))/2.0)", a, b,
                          strcmp(name, "max") == 0 ? '+' : '-', a, b);
    name = strcmp(name, "ln") == 0 ? "log" : strcmp(name, "abs") == 0 ? "fabs" : name;
    return write_text(writer, "%s(%s)", name, a);
}

static const char *parse_primary(Parser *self) {
    Writer *writer = self->writer;
    if (take_one_of(self, "("))
        return parse_call(self, "");
    const char *start = self->next;
    if (!isalpha((unsigned char)*start))
        return write_number(writer, strtod(start, (char **)&self->next));
    while (isalnum((unsigned char)*self->next))
        self->next++;
    const char *name = write_text(writer, "%.*s", (int)(self->next - start), start);
    if (take_one_of(self, "("))
        return parse_call(self, name);
    if (*start != 'x')
        return write_number(writer, M_PI);
    return write_input(writer, (int)strtol(start + 1, NULL, 10) - 1, &(marlik_scale){0});
}

static const char *parse_signed(Parser *self) {
    const char sign = take_one_of(self, "+-");
    if (sign)
        return write_text(self->writer, "(%c%s)", sign, parse_signed(self));
    const char *base = parse_primary(self);
    return take_one_of(self, "^")
               ? write_text(self->writer, "pow(%s, %s)", base, parse_signed(self))
               : base;
}

static const char *parse_product(Parser *self) {
    const char *text = parse_signed(self);
    for (char sign; (sign = take_one_of(self, "*/"));)
        text = write_text(self->writer, "%s%c%s", text, sign, parse_signed(self));
    return text;
}

static const char *parse_sum(Parser *self) {
    const char *text = parse_product(self);
    for (char sign; (sign = take_one_of(self, "+-"));)
        text = write_text(self->writer, "%s %c %s", text, sign, parse_product(self));
    return text;
}
// NOLINTEND(misc-no-recursion)

const char *write_custom(Writer *self, const char *formula) {
    Parser parser = {self, formula};
    return write_text(self, "(%s)", parse_sum(&parser));
}
