#include "predict/effects/surface.h"

#include <string.h>

#include "base/status.h"

InputSample input_sample_new(Pool *pool, const Model *model, int n_rows, const double *x) {
    const int64_t n_inputs = model->n_inputs;
    double *sorted = POOL_NEW(pool, double, n_rows *n_inputs);
    for (int64_t input = 0; sorted && input < n_inputs; input++) {
        memcpy(sorted + input * n_rows, x + input * n_rows, sizeof(double) * n_rows);
        sort_doubles(sorted + input * n_rows, n_rows);
    }
    return (InputSample){n_rows, (int)n_inputs, model->scales, x, sorted};
}

marlik_status surface_create(Pool *pool, Fitted *fitted, const InputSample *sample, uint64_t seed,
                             Surface *self) {
    *self = (Surface){fitted, *sample, POOL_NEW(pool, double, (int64_t)NEW_ROWS * sample->n_inputs),
                      POOL_NEW(pool, double, NEW_ROWS * fitted->work_width)};
    PASS(pool_status(pool));
    Random streams[SURFACE_DRAWS];
    for (int k = 0; k < SURFACE_DRAWS; k++)
        streams[k] = random_stream(seed, RANDOM_POSTERIOR, -1, (uint64_t)k + 1);
    const DrawRequest request = {SURFACE_DRAWS, streams, .own_seed = seed, .for_sweeps = true};
    return posterior_type(fitted)->start_draws(fitted, &request);
}

void surface_evaluate(Surface *self, int n_rows, int n_functions, double *values) {
    posterior_type(self->fitted)
        ->sweep(self->fitted, (InputBlock){self->x, n_rows, self->work}, n_functions > 1, values);
}

void surface_screen(Surface *self, double *importance) {
    const int n = MIN(self->sample.n_rows, NEW_ROWS);
    for (int input = 0; input < self->sample.n_inputs; input++) {
        importance[input] = -1;
        for (int row = 0; row < n; row++)
            self->x[input * NEW_ROWS + row] =
                sampled_input(&self->sample, (int)((int64_t)row * self->sample.n_rows / n), input);
    }
    posterior_type(self->fitted)
        ->weigh_inputs(self->fitted, (InputBlock){self->x, n, self->work}, importance);
}
