#include "rows/resampling.h"

#include "rows/bootstrap.h"

void resampling_counts(const Resampling *self, int64_t replicate, Span rows, uint8_t *counts) {
    bootstrap_counts(self->seed, replicate, self->n_rows, rows, counts);
}

bool row_set_read(const RowSet *set, Span rows, RowBlock *block, Error *error) {
    const Resampling *resampling = &set->resampling;
    if (set->replicate != FULL_DATA && resampling->generator) {
        GeneratedRows fresh =
            generated_rows(resampling->generator, resampling->seed, set->replicate);
        TRY(fresh.source.read(&fresh.source, rows, block, error));
    } else {
        TRY(set->source->read(set->source, rows, block, error));
    }
    for (int i = 0; set->origin != 0 && i < rows.count; i++)
        block->t[i] -= set->origin;
    if (row_set_has_counts(set)) {
        uint8_t counts[MAX_READ_ROWS];
        resampling_counts(resampling, set->replicate, rows, counts);
        for (int i = 0; i < rows.count; i++)
            block->weights[i] *= counts[i];
    }
    return true;
}
