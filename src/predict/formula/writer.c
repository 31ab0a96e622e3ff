#include "predict/formula/writer.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "basis/scale.h"

/* Pieces are copied into larger ones a few times, so the expression is a fraction of this. */
#define MOST_BYTES 2e8

/* Python's compiler recurses on a chain of additions, so longer ones are bracketed in groups. */
enum { MOST_IN_CHAIN = 100 };

const char *write_failure(Writer *self, marlik_status status) {
    self->status = self->status == MARLIK_OK ? status : self->status;
    return "";
}

/* Room for a piece of this length, or NULL. */
static char *take(Writer *self, int64_t length) {
    enum { OVERHEAD = 128 }; /* of an allocation */
    self->n_bytes += length + OVERHEAD;
    if ((double)self->n_bytes > MOST_BYTES)
        write_failure(self, MARLIK_TOO_LARGE);
    if (self->status != MARLIK_OK)
        return NULL;
    char *room = POOL_NEW(&self->pool, char, length + 1);
    self->status = pool_status(&self->pool);
    return room;
}

const char *write_text(Writer *self, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    const int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    char *text = take(self, length);
    if (!text)
        return "";
    va_start(arguments, format);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    va_end(arguments);
    return text;
}

const char *write_number(Writer *self, double value) {
    if (!isfinite(value))
        return write_failure(self, MARLIK_TOO_LARGE);
    const NumberText number = number_text(value);
    return write_text(self, "%s%s", number.text, strpbrk(number.text, ".e") ? "" : ".0");
}

static const char *use_name(Writer *self, int input, int level) {
    self->inputs[input].are_used[level] = true;
    return self->inputs[input].names[level];
}

const char *write_input(Writer *self, int input, const marlik_scale *scale) {
    const char *name = use_name(self, input, 0);
    if (!scale->log)
        return name;
    return scale_needs_positive(scale)
               ? write_text(self, "log(%s)", name)
               : write_text(self, "asinh(%s/%s)", name, write_number(self, scale->log_unit));
}

const char *write_indicator(Writer *self, int input, int level) {
    return self->inputs[input].names ? use_name(self, input, level) : NULL;
}

const char *write_centred(Writer *self, const char *operand, double centre, double unit) {
    if (centre != 0)
        operand = write_text(self, "(%s %c %s)", operand, centre < 0 ? '+' : '-',
                             write_number(self, fabs(centre)));
    return unit == 1 ? operand : write_text(self, "(%s/%s)", operand, write_number(self, unit));
}

const char *write_power(Writer *self, const char *operand, int power) {
    return power == 1 ? operand : write_text(self, "pow(%s, %d)", operand, power);
}

/* max(y - end, 0) with `side` 1, and min(y - end, 0) with -1. Past the end it is exactly 0. */
static const char *write_one_side(Writer *self, const char *operand, double end, int side) {
    const char *past = write_centred(self, operand, end, 1);
    return write_text(self, "((%s %c fabs(%s))/2.0)", past, side > 0 ? '+' : '-', past);
}

const char *write_clipped(Writer *self, const char *operand, double low, double high) {
    if (isinf(low) && isinf(high))
        return operand;
    if (isinf(low) || isinf(high)) {
        const double end = isinf(low) ? high : low;
        return write_centred(self, write_one_side(self, operand, end, isinf(low) ? -1 : 1), -end,
                             1);
    }
    const char *from_middle =
        write_text(self, "((fabs(%s) - fabs(%s))/2.0)", write_centred(self, operand, low, 1),
                   write_centred(self, operand, high, 1));
    return write_centred(self, from_middle, -(low + high) / 2, 1);
}

static const char *write_chain(Writer *self, const char *const *terms, int count) {
    int64_t length = 0;
    for (int i = 0; i < count; i++)
        length += (int64_t)strlen(terms[i]) + (int64_t)strlen(" + ");
    char *text = take(self, length), *end = text;
    for (int i = 0; text && i < count; i++) {
        const bool subtracts = i > 0 && terms[i][0] == '-';
        end = stpcpy(stpcpy(end, i == 0 ? "" : subtracts ? " - " : " + "), terms[i] + subtracts);
    }
    return text ? text : "";
}

const char *write_sum(Writer *self, const char **terms, int count) {
    while (count > MOST_IN_CHAIN) {
        int n_groups = 0;
        FOR_PARTS (group, ((Span){0, count}), MOST_IN_CHAIN)
            terms[n_groups++] =
                write_text(self, "(%s)", write_chain(self, terms + group.first, (int)group.count));
        count = n_groups;
    }
    return write_chain(self, terms, count);
}
