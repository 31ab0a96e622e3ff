#include "infer/fit.h"

#include <string.h>

#include "base/numbers.h"
#include "base/status.h"

int64_t fit_size(FitShape shape) {
    return 3 * shape.n_sets + shape.n_estimates * (1 + shape.n_sets * shape.n_values) +
           (shape.detailed ? DOUBLES_IN(FitDetails) : 0);
}

Fit fit_view(FitShape shape, double *values) {
    const int64_t n = shape.n_sets;
    Fit fit = {shape.n_values,
               shape.n_estimates,
               n,
               .log_evidence = values,
               .alpha = values + n,
               .beta = values + 2 * n,
               .status = values + 3 * n,
               .values = values + 3 * n + shape.n_estimates};
    if (shape.detailed)
        fit.details = (FitDetails *)fit_weights(&fit, fit.n_estimates, 0);
    return fit;
}

marlik_status fit_new(Pool *pool, FitShape shape, Fit *fit) {
    double *values = POOL_NEW(pool, double, fit_size(shape));
    PASS(pool_status(pool));
    *fit = fit_view(shape, values);
    return MARLIK_OK;
}

marlik_evidence fit_evidence(const Fit *fit) {
    return (marlik_evidence){*fit->log_evidence, *fit->alpha, *fit->beta,
                             fit->details ? fit->details->gamma : 0,
                             (marlik_fit_status)*fit->status};
}

void fit_note_status(Fit *fit, int estimate, marlik_fit_status status) {
    fit->status[estimate] = MAX(fit->status[estimate], status);
}

void fit_copy_sets(Fit *to, int64_t to_first, const Fit *from, int64_t from_first, int64_t count) {
    const size_t bytes = sizeof(double) * count;
    memcpy(to->log_evidence + to_first, from->log_evidence + from_first, bytes);
    memcpy(to->alpha + to_first, from->alpha + from_first, bytes);
    memcpy(to->beta + to_first, from->beta + from_first, bytes);
    for (int k = 0; k < to->n_estimates; k++) {
        fit_note_status(to, k, (marlik_fit_status)from->status[k]);
        memcpy(fit_weights(to, k, to_first), fit_weights(from, k, from_first),
               bytes * to->n_values);
    }
}
