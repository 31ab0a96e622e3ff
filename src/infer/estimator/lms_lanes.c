#include "infer/estimator/lms.h"
#include "vector/lanes.h"

double LANES_NAME(lms_pass)(const LmsBlock *block, const double *row_weights, double rate,
                            double *w) {
    const int width = block->width;
    double squared_error = 0;
    for (int64_t i = 0; i < block->n_rows; i++) {
        if (row_weights[i] == 0)
            continue;
        const double *phi = block->rows + i * width;
        Lanes products = lanes_of(0);
        for (int j = 0; j < width; j += LANES)
            products += lanes_load(w + j) * lanes_load(phi + j);
        double error = block->t[i];
        for (int lane = 0; lane < LANES; lane++)
            error -= products[lane];
        const double step = rate * row_weights[i] * error;
        for (int j = 0; j < width; j += LANES)
            lanes_store(w + j, lanes_load(w + j) + step * lanes_load(phi + j));
        squared_error += row_weights[i] * error * error;
    }
    return squared_error;
}
