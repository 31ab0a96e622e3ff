#include "basis/formula.h"

#include <math.h>
#include <muParserDLL.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

/* muparser's own differ among its versions, and include a random number. */
const char formula_functions[] =
    "exp log ln log10 log2 sqrt abs sin cos tan asin acos atan sinh cosh tanh erf min max ";
static double (*const unary[])(double) = {exp, log,  log,  log10, log2, sqrt, fabs, sin, cos,
                                          tan, asin, acos, atan,  sinh, cosh, tanh, erf};

/* Unlike fmin and fmax, these keep a NaN. */
static double lesser(double a, double b) {
    return a < b || isnan(a) ? a : b;
}

static double greater(double a, double b) {
    return a > b || isnan(a) ? a : b;
}

static void define_arithmetic(muParserHandle_t parser) {
    mupClearFun(parser);
    mupClearConst(parser);
    const char *next = formula_functions;
    for (size_t i = 0; i < COUNT_OF(unary); i++) {
        char name[8] = "";
        const size_t length = strcspn(next, " ");
        mupDefineFun1(parser, memcpy(name, next, length), unary[i], true);
        next += length + 1;
    }
    mupDefineFun2(parser, "min", lesser, true);
    mupDefineFun2(parser, "max", greater, true);
    mupDefineConst(parser, "pi", M_PI);
}

static marlik_status define_input(Formula *formula, long number, int n_columns) {
    REQUIRE(number >= 1 && number <= n_columns, "there is no input x%ld", number);
    for (int i = 0; i < formula->n_inputs; i++)
        if (formula->columns[i] == number - 1)
            return MARLIK_OK;
    REQUIRE(formula->n_inputs < MAX_TERM_ATOMS, "it has over %d inputs", MAX_TERM_ATOMS);
    char name[24];
    (void)snprintf(name, sizeof name, "x%ld", number);
    formula->columns[formula->n_inputs] = (int)number - 1;
    mupDefineVar(formula->parser, name, &formula->values[formula->n_inputs++]);
    return MARLIK_OK;
}

marlik_status formula_open(Formula *formula, const char *text, int n_columns) {
    GIVEN(text);
    const char *odd = text + strspn(text, "abcdefghijklmnopqrstuvwxyzE0123456789.+-*/^(), ");
    REQUIRE(!*odd, "'%c' is not arithmetic", *odd);
    formula->parser = mupCreate(muBASETYPE_FLOAT);
    if (!formula->parser)
        return MARLIK_NO_MEMORY;
    define_arithmetic(formula->parser);
    for (const char *x = strchr(text, 'x'); x; x = strchr(x + 1, 'x'))
        if (x[1] >= '0' && x[1] <= '9')
            PASS(define_input(formula, strtol(x + 1, NULL, 10), n_columns));
    int n_values = 0;
    mupSetExpr(formula->parser, text);
    (void)mupEvalMulti(formula->parser, &n_values);
    REQUIRE(!mupError(formula->parser) && n_values == 1, "it does not parse");
    REQUIRE(formula->n_inputs > 0, "it is constant");
    return MARLIK_OK;
}

void formula_close(Formula *formula) {
    if (formula->parser)
        mupRelease(formula->parser);
}

void formula_evaluate(Formula *formula, const double *x, int64_t ld, int n_rows, double *values) {
    for (int row = 0; row < n_rows; row++) {
        for (int i = 0; i < formula->n_inputs; i++)
            formula->values[i] = x[formula->columns[i] * ld + row];
        const double value = mupEval(formula->parser);
        values[row] = isfinite(value) ? value : NAN;
    }
}
