#include "rows/source.h"

#include <string.h>

RowBlock row_block_create(Pool *pool, int64_t capacity, int n_inputs) {
    double *x = POOL_NEW(pool, double, capacity *(n_inputs + 2));
    return x ? (RowBlock){capacity, x, x + capacity * n_inputs, x + capacity * (n_inputs + 1)}
             : (RowBlock){0};
}

void row_block_copy(const RowBlock *from, Span rows, int n_inputs, const RowBlock *to, int64_t at) {
    const size_t bytes = rows.count * sizeof(double);
    for (int d = 0; to->x && d < n_inputs; d++)
        memcpy(to->x + d * to->capacity + at, from->x + d * from->capacity + rows.first, bytes);
    memcpy(to->t + at, from->t + rows.first, bytes);
    memcpy(to->weights + at, from->weights + rows.first, bytes);
}

int64_t row_block_copy_targets(const RowBlock *block, Span rows, double *targets, double *weights) {
    int64_t n_present = 0;
    for (int64_t i = 0; i < rows.count; i++) {
        targets[rows.first + i] = block->t[i];
        weights[rows.first + i] = block->weights[i];
        n_present += block->weights[i] > 0;
    }
    return n_present;
}

static bool read_held(RowSource *source, Span span, RowBlock *block, Error *error) {
    (void)error;
    const HeldRows *held = source->held;
    held_read(held, span, block->x, block->capacity, block->x ? source->n_inputs : 0);
    const double *target = held->values + span.first * held->width + source->n_inputs;
    for (int64_t i = 0; i < span.count; i++) {
        block->t[i] = target[i * held->width];
        block->weights[i] = held->width > source->n_inputs + 1 ? target[i * held->width + 1] : 1;
    }
    return true;
}

RowSource held_source(const HeldRows *held, int n_inputs) {
    return (RowSource){held->n_rows, n_inputs, read_held, held};
}

static bool read_array(RowSource *source, Span rows, RowBlock *block, Error *error) {
    (void)error;
    const ArrayRows *self = (const ArrayRows *)source;
    for (int64_t i = 0; i < rows.count; i++) {
        const int64_t row = self->chosen ? self->chosen[rows.first + i] : rows.first + i;
        block->t[i] = self->t ? self->t[row] : 0;
        block->weights[i] = self->weights ? self->weights[row] : 1;
    }
    for (int64_t d = 0; block->x && d < source->n_inputs; d++) {
        const double *from = self->x + d * self->ld;
        double *to = block->x + d * block->capacity;
        for (int64_t i = 0; i < rows.count; i++)
            to[i] = from[self->chosen ? self->chosen[rows.first + i] : rows.first + i];
    }
    return true;
}

ArrayRows array_rows(int64_t n_rows, int n_inputs, const double *x, int64_t ld, const double *t,
                     const double *weights) {
    return (ArrayRows){{n_rows, n_inputs, .read = read_array}, x, t, weights, .ld = ld};
}
