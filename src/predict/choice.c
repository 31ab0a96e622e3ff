#include "predict/choice.h"

#include <math.h>

int choose_best(const Model *models, int n_models, const double *log_evidence, int64_t stride) {
    double highest = -INFINITY;
    for (int m = 0; m < n_models; m++)
        highest = fmax(highest, log_evidence[m * stride]);
    const double least = highest - fmax(1e-9, 1e-12 * fabs(highest));
    int best = -1;
    for (int m = 0; m < n_models; m++)
        if (log_evidence[m * stride] >= least &&
            (best < 0 || models[m].n_basis < models[best].n_basis))
            best = m;
    return best;
}

int choose_with_probabilities(const Model *models, int n_models, double *values) {
    const int best = choose_best(models, n_models, values, 1);
    double reference = values[best], total = 0;
    for (int m = 0; m < n_models; m++)
        total += values[m] = exp(values[m] - reference);
    for (int m = 0; m < n_models; m++)
        values[m] /= total;
    return best;
}
