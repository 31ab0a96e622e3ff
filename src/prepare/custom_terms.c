#include "prepare/custom_terms.h"

#include <float.h>
#include <math.h>

#include "basis/formula.h"

enum { BLOCK_ROWS = 256 };

typedef struct {
    const Grid *grid;
    Formula *formulas;
    RowBlock block;
    marlik_scale *scales; /* until the end, `sd` holds the sum of squared deviations */
} TermSurvey;

/* Test rows are only checked, and do not move the scales. */
static bool pass(TermSurvey *self, const LoadedRows *loaded, bool is_test, Error *error) {
    RowSource *source = loaded->source;
    const Span all = {0, source->n_rows};
    FOR_PARTS (rows, all, BLOCK_ROWS) {
        TRY(source->read(source, rows, &self->block, error));
        for (int term = 0; term < self->grid->n_terms; term++) {
            double values[BLOCK_ROWS];
            formula_evaluate(&self->formulas[term], self->block.x, BLOCK_ROWS, (int)rows.count,
                             values);
            marlik_scale *scale = &self->scales[term];
            for (int i = 0; i < rows.count; i++) {
                if (!(fabs(values[i]) <= MAX_CELL_VALUE))
                    return loaded_rows_refuse(
                        loaded, rows.first + i, error,
                        "the term '%.120s' of the model at %s is not finite, or is past 1e100",
                        self->grid->terms[term].name, self->grid->term_uses[term].where);
                const double step = is_test ? 0 : values[i] - scale->mean;
                scale->mean += step / (double)(rows.first + i + 1);
                scale->sd += step * (values[i] - scale->mean);
            }
        }
    }
    return true;
}

static bool survey(TermSurvey *self, const LoadedRows *train, const LoadedRows *test,
                   Error *error) {
    const Grid *grid = self->grid;
    for (int term = 0; term < grid->n_terms; term++)
        TRY(succeeded(
            formula_open(&self->formulas[term], grid->terms[term].formula, train->source->n_inputs),
            error));
    TRY(pass(self, train, false, error));
    TRY(!test->source || pass(self, test, true, error));
    for (int term = 0; term < grid->n_terms; term++) {
        marlik_scale *scale = &self->scales[term];
        scale->sd = sqrt(scale->sd / (double)train->source->n_rows);
        if (!grid->term_uses[term].raw && scale->sd <= 16 * DBL_EPSILON * fabs(scale->mean))
            return BAD_INPUT(error, "%s: the term '%.120s' is constant; leave it out",
                             grid->term_uses[term].where, grid->terms[term].name);
    }
    return true;
}

bool custom_terms_survey(const Grid *grid, const LoadedRows *train, const LoadedRows *test,
                         Dataset *dataset, Error *error) {
    if (grid->n_terms == 0)
        return true;
    LOCAL_POOL pool = {0};
    TermSurvey self = {grid, POOL_NEW(&pool, Formula, grid->n_terms),
                       row_block_create(&pool, BLOCK_ROWS, dataset->n_inputs),
                       POOL_NEW(&dataset->pool, marlik_scale, grid->n_terms)};
    const bool ok = succeeded(pool_status(&pool), error) &&
                    succeeded(pool_status(&dataset->pool), error) &&
                    survey(&self, train, test, error);
    for (int term = 0; self.formulas && term < grid->n_terms; term++)
        formula_close(&self.formulas[term]);
    TRY(ok);
    dataset->term_scales = self.scales;
    dataset->n_terms = grid->n_terms;
    return true;
}
