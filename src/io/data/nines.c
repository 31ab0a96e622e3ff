#include "io/data/nines.h"

#include <stdio.h>

#include "io/data/notes.h"

typedef struct {
    int place; /* among the selected columns */
    TableColumn *column;
    MissingCodes nines;
    double min, max; /* of its other values */
} NinesTally;

static void tally_values(NinesTally *tally, const double *values, int64_t count) {
    for (int64_t i = 0; i < count; i++) {
        if (missing_is_repeated(values[i])) {
            missing_record(&tally->nines, values[i]);
        } else if (!missing_looks_like_code(values[i])) {
            tally->min = fmin(tally->min, values[i]);
            tally->max = fmax(tally->max, values[i]);
        }
    }
}

static bool tally_rows(FileRows *rows, NinesTally *tallies, int count, Error *error) {
    for (int64_t index = 0; count > 0 && index < rows->n_slabs; index++) {
        int64_t n_rows = 0;
        TRY(file_rows_read_raw(rows, index, &n_rows, error));
        for (NinesTally *tally = tallies; tally < tallies + count; tally++)
            tally_values(tally, rows->slab.x + tally->place * rows->slab.capacity, n_rows);
    }
    return true;
}

/* Sets the limit, and records the codes below it. Returns whether there are any. */
static bool judge(const NinesTally *tally, double *limit, MissingCodes *found) {
    *limit = missing_limit(tally->min, tally->max);
    bool any = false;
    for (int i = 0; i < tally->nines.count; i++)
        if (tally->nines.codes[i] < *limit) {
            missing_record(found, tally->nines.codes[i]);
            any = true;
        }
    return any;
}

static bool note_codes(const MissingCodes *found, const char *where, bool has_more,
                       Dataset *dataset, Error *error) {
    char codes[MAX_MISSING_CODES * 32] = "";
    for (int i = 0, length = 0; i < found->count; i++) {
        missing_record(&dataset->missing, found->codes[i]);
        length += snprintf(codes + length, sizeof codes - length, "%s%.*g", i ? " and " : "",
                           missing_code_digits(found->codes[i]), found->codes[i]);
    }
    return ADD_NOTE(dataset, error,
                    "Took %s as missing in %s%s. If such values are real, set data.missing to [].",
                    codes, where, has_more ? " and others" : "");
}

bool nines_find(FileRows *rows, const Survey *survey, Dataset *dataset, bool *found, Error *error) {
    Table *table = rows->table;
    LOCAL_POOL pool = {0};
    NinesTally *tallies = POOL_NEW(&pool, NinesTally, survey->n_inputs + 1);
    TRY(succeeded(pool_status(&pool), error));
    int count = 0;
    for (int place = 0; table->missing.is_auto && place <= survey->n_inputs; place++) {
        TableColumn *column = table_selected(table, place);
        if (column->kind == COLUMN_NUMBER && column->missing_limit == -INFINITY &&
            missing_is_repeated(survey->columns[place].min))
            tallies[count++] = (NinesTally){place, column, .min = INFINITY, .max = -INFINITY};
    }
    TRY(tally_rows(rows, tallies, count, error));
    MissingCodes codes = {0};
    ColumnList names = {0};
    for (const NinesTally *tally = tallies; tally < tallies + count; tally++)
        if (judge(tally, &tally->column->missing_limit, &codes))
            column_list_add(&names, tally->column->name);
    *found = names.count > 0;
    return !*found || note_codes(&codes, names.text, names.count > LISTED_NAMES, dataset, error);
}

bool nines_blank_curves(HeldRows *targets, Dataset *dataset, Error *error) {
    const int64_t count = targets->n_rows * targets->width;
    NinesTally tally = {.min = INFINITY, .max = -INFINITY};
    MissingCodes codes = {0};
    if (dataset->missing.is_auto)
        tally_values(&tally, targets->values, count);
    double limit = 0;
    const bool found = judge(&tally, &limit, &codes);
    missing_blank(&dataset->missing, limit, targets->values, count);
    return !found || note_codes(&codes, "the targets", false, dataset, error);
}

double nines_limit_of_curves(const HeldRows *targets) {
    NinesTally tally = {.min = INFINITY, .max = -INFINITY};
    tally_values(&tally, targets->values, targets->n_rows * targets->width);
    return missing_limit(tally.min, tally.max);
}

void nines_set_limits(const Survey *survey, Dataset *dataset) {
    for (int c = 0; c <= dataset->n_inputs; c++)
        (c < dataset->n_inputs ? &dataset->inputs[c] : &dataset->target)->missing_limit =
            missing_limit(survey->columns[c].min, survey->columns[c].max);
}
