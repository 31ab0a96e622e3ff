/* What the files of this folder share. An expression is built from pieces of text, none of which
 * is ever NULL: after a failure they are empty, and `status` says why.
 *
 * An operand is a piece that needs no more brackets wherever it stands. */
#pragma once

#include "model/fitted.h"
#include "predict/formula/input.h"

typedef struct {
    Pool pool;
    const FormulaInput *inputs;
    marlik_status status;
    int64_t n_bytes; /* of all pieces so far */
} Writer;

/* Notes the first failure, and returns an empty piece. */
const char *write_failure(Writer *self, marlik_status status);

const char *write_text(Writer *self, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* With every digit, and never as an integer, which C would divide as one. */
const char *write_number(Writer *self, double value);

/* Operands: an input on its scale, and a level's indicator, which is NULL if it is always 0. */
const char *write_input(Writer *self, int input, const marlik_scale *scale);
const char *write_indicator(Writer *self, int input, int level);

/* Operands: (operand - centre)/unit, and operand^power. */
const char *write_centred(Writer *self, const char *operand, double centre, double unit);
const char *write_power(Writer *self, const char *operand, int power);

/* An operand: the nearest value between two ends, either of which may be infinite. Python's math
 * lacks fmax, so it is made of fabs. */
const char *write_clipped(Writer *self, const char *operand, double low, double high);

/* Terms, which may open with a minus sign, added up; not an operand. It overwrites the list. */
const char *write_sum(Writer *self, const char **terms, int count);

/* From terms.c and kernel.c: a model's mean on the modelled scale, as such a sum. */
const char *write_basis_mean(Writer *self, const Fitted *fitted);
const char *write_process_mean(Writer *self, const Fitted *fitted);

/* From custom.c, an operand: a term of the custom family, which must be one that parses. */
const char *write_custom(Writer *self, const char *formula);
