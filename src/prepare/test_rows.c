#include "prepare/test_rows.h"

#include <inttypes.h>

#include "basis/scale.h"

typedef struct {
    Transform transform;
    int n_inputs;
    bool *needs_positive; /* [n_inputs] */
    int64_t n_outside, first_line;
    int first_column;
} Domain;

/* Of the inputs and then the target. */
static bool takes(const Domain *domain, int column, double value) {
    if (column == domain->n_inputs)
        return transform_takes(domain->transform, value);
    return value > 0 || !domain->needs_positive[column];
}

static bool keep_inside(LoadedRows *test, Domain *domain, HeldRows *kept, Error *error) {
    RowBlock *block = &test->survey.block;
    for (int64_t row = 0; row < test->source->n_rows; row++) {
        int64_t line = 0;
        TRY(test->source->read(test->source, (Span){row, 1}, block, error) &&
            test->store->line_of(test, row, &line, error));
        int column = 0;
        while (column <= domain->n_inputs &&
               takes(domain, column, block->x[column * block->capacity]))
            column++;
        if (column > domain->n_inputs) {
            TRY(held_append(kept, block->x, block->capacity, &line, 1, error));
        } else if (domain->n_outside++ == 0) {
            domain->first_line = line;
            domain->first_column = column;
        }
    }
    return true;
}

static bool leave_out(LoadedRows *test, Domain *domain, Dataset *dataset, Error *error) {
    HeldRows kept = {.width = domain->n_inputs + 2};
    const int64_t bytes = test->source->n_rows * kept.width * (int64_t)sizeof(double);
    const bool ok =
        test->store->reserve(test, bytes, error) && keep_inside(test, domain, &kept, error);
    const bool is_target = domain->first_column == domain->n_inputs;
    const char *name =
        (is_target ? &dataset->target : &dataset->inputs[domain->first_column])->name;
    const char *needed =
        is_target && domain->transform == TRANSFORM_SQRT ? "square root" : "logarithm";
    if (!ok || kept.n_rows == 0) {
        held_free(&kept);
        return ok && BAD_INPUT(error,
                               "%s has no usable rows to test on: the fit takes the %s of '%s', "
                               "which %s %" PRId64 " does not have",
                               test->path, needed, name, test->row_word, domain->first_line);
    }
    return test->store->replace(test, kept, error) &&
           ADD_NOTE(dataset, error,
                    "Left %" PRId64 " test row%s unscored, %s %s %" PRId64
                    ", where '%s' has no %s.",
                    domain->n_outside, domain->n_outside == 1 ? "" : "s",
                    domain->n_outside == 1 ? "on" : "the first on", test->row_word,
                    domain->first_line, name, needed);
}

bool test_rows_conform(LoadedRows *test, Transform transform, const Grid *grid, Dataset *dataset,
                       Error *error) {
    if (!test->store)
        return true;
    LOCAL_POOL pool = {0};
    Domain domain = {transform, dataset->n_inputs,
                     .needs_positive = POOL_NEW(&pool, bool, dataset->n_inputs)};
    TRY(succeeded(pool_status(&pool), error));
    for (const Model *model = grid->models; model < grid->models + grid->n_models; model++)
        for (int d = 0; model->spec.log && d < domain.n_inputs; d++)
            domain.needs_positive[d] |= scale_needs_positive(&model->scales[d]);
    bool takes_all = true;
    for (int column = 0; column <= domain.n_inputs; column++)
        takes_all &= takes(&domain, column, test->survey.columns[column].min);
    TRY(takes_all || leave_out(test, &domain, dataset, error));
    const Revision revision = {.transform = transform, .reweighs = test->has_sigma};
    return transform == TRANSFORM_NONE || test->store->revise(test, revision, error);
}
