#include "basis/formula.h"

#include <math.h>
#include <muParserDLL.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/pool.h"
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

static double unchanged(double x) {
    return x;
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
    mupDefineFun1(parser, "_", unchanged, false);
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

/* muparser's optimiser turns (x - c) / d into x * (1 / d) - c / d, which is not 0 at x = c, and its
 * C interface cannot turn that off. So each input becomes _(x), a call that it cannot see through.
 * The base of a square or cube stays, for speed. `hidden` has room for three times the text. */
static marlik_status hide_inputs(Formula *formula, const char *text, int n_columns, char *hidden) {
    while (*text) {
        if (text[0] != 'x' || text[1] < '0' || text[1] > '9') {
            *hidden++ = *text++;
            continue;
        }
        char *end = NULL;
        PASS(define_input(formula, strtol(text + 1, &end, 10), n_columns));
        const bool is_base = end[0] == '^' && end[1] >= '2' && end[1] <= '9';
        hidden += sprintf(hidden, is_base ? "%.*s" : "_(%.*s)", (int)(end - text), text);
        text = end;
    }
    *hidden = '\0';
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
    LOCAL_POOL pool = {0};
    char *hidden = POOL_NEW(&pool, char, 3 * (int64_t)strlen(text) + 1);
    PASS(pool_status(&pool));
    PASS(hide_inputs(formula, text, n_columns, hidden));
    int n_values = 0;
    mupSetExpr(formula->parser, hidden);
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
