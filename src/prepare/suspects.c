#include "prepare/suspects.h"

#include <stdlib.h>

enum { BLOCK = 256 };

void ranks_add(Ranks *ranks, double value, int64_t row) {
    const double distance = (value - ranks->centre) / ranks->unit;
    for (int k = MAX_OUTLIERS; k >= 0 && distance > ranks->distances[k]; k--) {
        if (k < MAX_OUTLIERS) {
            ranks->distances[k + 1] = ranks->distances[k];
            ranks->rows[k + 1] = ranks->rows[k];
        }
        ranks->distances[k] = distance;
        ranks->rows[k] = row;
    }
}

/* What a value must exceed, in interquartile ranges, where the next lies at `next`. Even in a
 * Cauchy tail, the distance is seldom squared from one value to the next. */
static double far_beyond(double next) {
    return square(M_E * MAX(next, 1));
}

/* What the k-th must exceed. The next residual may be its victim, so the last is asked too. */
static double least_for_suspect(const Ranks *ranks, int k) {
    const double next = ranks->distances[k + 1], last = ranks->distances[MAX_OUTLIERS];
    return ranks->column == BY_RESIDUAL ? MIN(2 * next, 3 * last) : far_beyond(next);
}

Suspects suspects_among(const Ranks *ranks, const RowList *known, int most) {
    Suspects last = {.column = ranks->column}, each = last;
    for (int k = 0; k < MAX_OUTLIERS && each.list.count < most; k++) {
        if (row_list_has(known, ranks->rows[k]))
            continue;
        each.list.rows[each.list.count++] = ranks->rows[k];
        each.gap = ranks->distances[k] / MAX(ranks->distances[k + 1], 1);
        if (ranks->distances[k] > least_for_suspect(ranks, k))
            last = each;
    }
    return last;
}

static int descending(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a < b) - (a > b);
}

void sort_descending(double *values, int count) {
    qsort(values, (size_t)count, sizeof *values, descending);
}

bool rank_columns(const Trial *trial, Ranks *ends, Error *error) {
    const Dataset *dataset = &trial->whole.dataset;
    const int n = (int)trial->sample.n_rows, n_ends = 2 * dataset->n_inputs + 2;
    bool any = false;
    for (int e = 0, c = 0; e < n_ends; e += 2, c++) {
        const Column *column = c < dataset->n_inputs ? &dataset->inputs[c] : &dataset->target;
        double values[TRIAL_ROWS];
        for (int64_t i = 0; i < n; i++)
            values[i] = trial->sample.values[i * trial->sample.width + c];
        sort_descending(values, n);
        const double median = values[n / 2], spread = values[n / 4] - values[n - 1 - n / 4];
        const double least = column->kind == COLUMN_CATEGORY ? INFINITY : far_beyond(0) * spread;
        ends[e] = ends[e + 1] = (Ranks){c, .centre = median};
        ends[e].unit = median - column->scale.min > least ? -spread : 0;
        ends[e + 1].unit = column->scale.max - median > least ? spread : 0;
        any |= ends[e].unit != 0 || ends[e + 1].unit != 0;
    }
    RowBlock block = row_block_create(trial->pool, BLOCK, dataset->n_inputs);
    TRY(succeeded(pool_status(trial->pool), error));
    FOR_PARTS (rows, ((Span){0, any ? dataset->train->n_rows : 0}), BLOCK) {
        TRY(dataset->train->read(dataset->train, rows, &block, error));
        for (int e = 0; e < n_ends; e++)
            for (int64_t i = 0; ends[e].unit != 0 && i < rows.count; i++)
                ranks_add(&ends[e], block.x[e / 2 * block.capacity + i], rows.first + i);
    }
    return true;
}

Ranks rank_residuals(const Trial *trial, const TrialFit *fit) {
    Ranks ranks = {BY_RESIDUAL, .unit = 1};
    for (int i = 0; i < trial->n_others; i++)
        ranks_add(&ranks, fabs(fit->residuals[i]), trial->rows.numbers[i]);
    return ranks;
}

bool suspects_add_copies(const Trial *trial, int most, RowList *list, Error *error) {
    RowSource *source = trial->whole.dataset.train;
    const Sample *sample = &trial->sample;
    RowBlock block = row_block_create(trial->pool, BLOCK, source->n_inputs);
    TRY(succeeded(pool_status(trial->pool), error));
    const double *values[MAX_OUTLIERS];
    int n_values = 0, count = 0;
    for (int64_t i = 0; i < sample->n_rows; i++)
        if (row_list_has(list, sample->numbers[i]))
            values[n_values++] = sample->values + i * sample->width;
    FOR_PARTS (rows, ((Span){0, source->n_rows}), BLOCK) {
        TRY(source->read(source, rows, &block, error));
        for (int64_t i = 0; i < rows.count; i++)
            for (int k = 0; k < n_values; k++) {
                int c = source->n_inputs;
                while (c >= 0 && block.x[c * block.capacity + i] == values[k][c])
                    c--;
                if (c < 0 && count++ < most)
                    list->rows[count - 1] = rows.first + i;
            }
    }
    list->count = count <= most ? count : 0;
    return true;
}
