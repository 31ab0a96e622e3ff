#include "predict/choice.h"

#include <math.h>

int choose_best(const Model *models, int n_models, const double *log_evidence, int64_t stride) {
    int leader = -1;
    for (int m = 0; m < n_models; m++)
        if (!models[m].passed_over &&
            (leader < 0 || log_evidence[m * stride] > log_evidence[leader * stride]))
            leader = m;
    const double highest = log_evidence[leader * stride];
    const double rounding = fmax(1e-9, 1e-12 * fabs(highest));
    const double least = highest - fmax(rounding, models[leader].type->is_tuned);
    int best = -1;
    for (int m = 0; m < n_models; m++)
        if (!models[m].passed_over && log_evidence[m * stride] >= least &&
            (best < 0 || models[m].n_basis < models[best].n_basis ||
             (models[m].n_basis == models[best].n_basis &&
              log_evidence[m * stride] > log_evidence[best * stride] + rounding)))
            best = m;
    return best;
}

int choose_with_probabilities(const Model *models, int n_models, double *values) {
    const int best = choose_best(models, n_models, values, 1);
    double reference = values[best], total = 0;
    for (int m = 0; m < n_models; m++)
        total += values[m] = models[m].passed_over ? 0 : exp(values[m] - reference);
    for (int m = 0; m < n_models; m++)
        values[m] /= total;
    return best;
}
