#include "cli/slope_columns.h"

#include <string.h>

bool slope_columns_open(SlopeColumns *self, NewRows *rows, Error *error) {
    const JobFacts *facts = &rows->facts;
    const int64_t n_inputs = facts->n_inputs;
    Pool *pool = &rows->stored.pool;
    *self = (SlopeColumns){curve_is_stored(&rows->curve) ? NULL : slopes_new(pool, &rows->stored),
                           .inputs = POOL_NEW(pool, int, n_inputs),
                           .names = POOL_NEW(pool, const char *, 2 * n_inputs),
                           .slopes = POOL_NEW(pool, double, n_inputs *NEW_ROWS),
                           .sds = POOL_NEW(pool, double, n_inputs *NEW_ROWS)};
    for (int input = 0; input < n_inputs && !pool->exhausted; input++) {
        if (facts->input_kinds[input] == COLUMN_CATEGORY)
            continue;
        self->inputs[self->count / 2] = input;
        for (int is_sd = 0; is_sd < 2; is_sd++) {
            const char *name =
                pool_printf(pool, "slope_%s%s", facts->input_names[input], is_sd ? "_sd" : "");
            while (name && slope_columns_have(self, name)) /* as for inputs named a and a_sd */
                name = pool_printf(pool, "%s_", name);
            TRY(succeeded(pool_status(pool), error));
            self->names[self->count++] = name;
        }
    }
    return succeeded(pool_status(pool), error) &&
           (self->count > 0 ||
            BAD_INPUT(error, "--slopes needs an input that is a number, and %s has only categories",
                      rows->results_path));
}

bool slope_columns_have(const SlopeColumns *self, const char *name) {
    for (int k = 0; k < self->count; k++)
        if (strcmp(name, self->names[k]) == 0)
            return true;
    return false;
}

void slope_columns_put_names(const SlopeColumns *self, CsvOutput *output) {
    for (int k = 0; k < self->count; k++)
        csv_put_text(output, self->names[k]);
}

static double cell_of(const SlopeColumns *self, int column, int row) {
    return (column % 2 ? self->sds
                       : self->slopes)[(int64_t)self->inputs[column / 2] * NEW_ROWS + row];
}

bool slope_columns_find(SlopeColumns *self, const NewRows *rows, const Prediction *predictions,
                        Error *error) {
    if (self->count == 0)
        return true;
    TRY(succeeded(slopes_run(self->finder, rows->x, rows->weights, rows->n_rows, predictions,
                             self->slopes, self->sds),
                  error));
    for (int row = 0; row < rows->n_rows; row++) {
        bool lacks_one = false;
        for (int k = 0; k < self->count; k++)
            lacks_one |= isnan(cell_of(self, k, row)) != 0;
        if (lacks_one && !isnan(predictions[row].mean))
            new_rows_tally(rows, row, &self->unanswered);
    }
    return true;
}

void slope_columns_take(SlopeColumns *self, const CurvePredictor *curves, int row, int target) {
    for (int k = 0; k < self->count / 2; k++) {
        const int64_t at = (int64_t)self->inputs[k] * NEW_ROWS + row;
        curve_slope(curves, row, target, self->inputs[k], &self->slopes[at], &self->sds[at]);
    }
}

void slope_columns_put_row(const SlopeColumns *self, CsvOutput *output, int row) {
    for (int k = 0; k < self->count; k++)
        csv_put_number(output, cell_of(self, k, row));
}
