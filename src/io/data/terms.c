#include "io/data/terms.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "basis/formula.h"
#include "io/data/file_rows.h"
#include "rows/survey.h"

enum { BLOCK_ROWS = 256 };

typedef struct {
    const Grid *grid;
    const Dataset *dataset;
    Formula *formulas;
    RowBlock block;
    marlik_scale *scales; /* until the end, `sd` holds the sum of squared deviations */
} TermSurvey;

static bool refuse_row(const TermSurvey *self, bool is_test, const char *path, int term,
                       int64_t row, Error *error) {
    FileRows *rows = self->dataset->files[is_test];
    int64_t line = row + 1;
    TRY(!rows || file_rows_line(rows, row, &line, error));
    return BAD_INPUT(error,
                     "%s: %s %" PRId64
                     ": the term '%.120s' of the model at %s is not finite, or is past 1e100",
                     rows ? path : "generated data",
                     rows      ? rows->row_word
                     : is_test ? "evaluation point"
                               : "row",
                     line, self->grid->terms[term].name, self->grid->term_uses[term].where);
}

static bool pass(TermSurvey *self, bool is_test, const char *path, Error *error) {
    RowSource *source = is_test ? self->dataset->test : self->dataset->train;
    const Span all = {0, source->n_rows};
    FOR_PARTS (rows, all, BLOCK_ROWS) {
        TRY(source->read(source, rows, &self->block, error));
        for (int term = 0; term < self->grid->n_terms; term++) {
            double values[BLOCK_ROWS];
            formula_evaluate(&self->formulas[term], self->block.x, BLOCK_ROWS, (int)rows.count,
                             values);
            marlik_scale *scale = &self->scales[term];
            for (int i = 0; i < rows.count; i++) {
                if (!(fabs(values[i]) <= TABLE_MAX_VALUE))
                    return refuse_row(self, is_test, path, term, rows.first + i, error);
                const double step = is_test ? 0 : values[i] - scale->mean;
                scale->mean += step / (double)(rows.first + i + 1);
                scale->sd += step * (values[i] - scale->mean);
            }
        }
    }
    return true;
}

static bool survey(TermSurvey *self, const DataConfig *data, Error *error) {
    const Grid *grid = self->grid;
    for (int term = 0; term < grid->n_terms; term++)
        TRY(succeeded(
            formula_open(&self->formulas[term], grid->terms[term].formula, self->dataset->n_inputs),
            error));
    TRY(pass(self, false, data->file, error));
    TRY(!self->dataset->test || pass(self, true, data->test, error));
    for (int term = 0; term < grid->n_terms; term++) {
        marlik_scale *scale = &self->scales[term];
        scale->sd = sqrt(scale->sd / (double)self->dataset->train->n_rows);
        if (!grid->term_uses[term].raw && scale->sd <= 16 * DBL_EPSILON * fabs(scale->mean))
            return BAD_INPUT(error, "%s: the term '%.120s' is constant; leave it out",
                             grid->term_uses[term].where, grid->terms[term].name);
    }
    return true;
}

bool terms_survey(const DataConfig *data, Grid *grid, Dataset *dataset, Error *error) {
    if (grid->n_terms == 0)
        return true;
    Pool pool = {0};
    TermSurvey self = {grid, dataset, POOL_NEW(&pool, Formula, grid->n_terms),
                       row_block_create(&pool, BLOCK_ROWS, dataset->n_inputs),
                       POOL_NEW(&dataset->pool, marlik_scale, grid->n_terms)};
    const bool ok = succeeded(pool_status(&pool), error) &&
                    succeeded(pool_status(&dataset->pool), error) && survey(&self, data, error);
    for (int term = 0; self.formulas && term < grid->n_terms; term++)
        formula_close(&self.formulas[term]);
    pool_release(&pool);
    TRY(ok);
    dataset->term_scales = self.scales;
    dataset->n_terms = grid->n_terms;
    grid_scale_terms(grid, dataset);
    return true;
}
