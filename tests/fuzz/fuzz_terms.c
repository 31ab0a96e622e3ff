/* Any text as a custom term: it is refused with a message, or each of its values is finite or NaN.
 */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "basis/formula.h"
#include "grid/terms.h"

enum { N_INPUTS = 3, N_ROWS = 3 };

static void require(bool condition) {
    if (!condition)
        abort();
}

static void evaluate(const marlik_term *term) {
    static const double x[N_INPUTS * N_ROWS] = {0, 1.5, -1e100, 20, -2, 1e-100, 3, 0, 1e100};
    double values[N_ROWS];
    Formula formula = {0};
    require(formula_open(&formula, term->formula, N_INPUTS) == MARLIK_OK);
    formula_evaluate(&formula, x, N_ROWS, N_ROWS, values);
    formula_close(&formula);
    for (int row = 0; row < N_ROWS; row++)
        require(!isinf(values[row]));
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    Column inputs[N_INPUTS] = {{.name = "u"}, {.name = "x1"}, {.name = "depth [m]"}};
    const Dataset dataset = {.n_inputs = N_INPUTS, .inputs = inputs};
    LOCAL_POOL pool = {0};
    char *copy = strndup((const char *)bytes, size);
    require(copy);
    const char *text = pool_printf(&pool, "%s", copy);
    free(copy);
    ColumnIndex *index = column_index_new(&dataset, &pool);
    require(text && index);
    marlik_term term;
    Error error = {0};
    if (terms_translate(index, &dataset, (Names){&text, 1}, "job.yaml", &pool, &term, &error))
        evaluate(&term);
    else
        require(error.code == EXIT_BAD_INPUT && error.message[0]);
    column_index_free(index);

    Formula formula = {0}; /* as a results file or the library's caller gives it */
    (void)formula_open(&formula, text, N_INPUTS);
    formula_close(&formula);
    return 0;
}
