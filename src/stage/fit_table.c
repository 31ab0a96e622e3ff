#include "stage/fit_table.h"

#include <string.h>

int64_t fit_table_size(const Job *job, int model, int64_t n_replicates) {
    const int64_t n_fits = 1 + job->config.n_estimators;
    return 3 * n_replicates + n_fits * (1 + n_replicates * (job->grid.models[model].n_basis + 1));
}

FitTable fit_table_view(const Job *job, int model, int64_t n_replicates, double *values) {
    const int n_fits = 1 + job->config.n_estimators;
    return (FitTable){
        .n_replicates = n_replicates,
        .n_fits = n_fits,
        .n_weights = job->grid.models[model].n_basis + 1,
        .log_evidence = values,
        .alpha = values + n_replicates,
        .beta = values + 2 * n_replicates,
        .status = values + 3 * n_replicates,
        .weights = values + 3 * n_replicates + n_fits,
    };
}

int64_t fit_output_size(const Job *job, int model, bool grouped) {
    return fit_table_size(job, model, 1) + DOUBLES_IN(FitDetails) +
           (grouped ? DOUBLES_IN(ResidualSums) : triangle(job->grid.models[model].n_basis + 1));
}

FitOutput fit_output_view(const Job *job, int model, bool grouped, double *values) {
    double *details = values + fit_table_size(job, model, 1);
    double *tail = details + DOUBLES_IN(FitDetails);
    return (FitOutput){fit_table_view(job, model, 1, values), (FitDetails *)details,
                       grouped ? NULL : tail, grouped ? (ResidualSums *)tail : NULL};
}

marlik_evidence fit_table_evidence(const FitTable *table) {
    return (marlik_evidence){.log_evidence = *table->log_evidence,
                             .alpha = *table->alpha,
                             .beta = *table->beta,
                             .status = (marlik_fit_status)*table->status};
}

Posterior fit_output_posterior(Pool *pool, const Job *job, const FitTable *table,
                               const double *packed_root) {
    const marlik_evidence fit = fit_table_evidence(table);
    Posterior posterior = posterior_shape(table->n_weights - 1, job->config.prior.intercept, &fit);
    const int64_t n = posterior.n_free;
    posterior.root = POOL_NEW(pool, double, n *n);
    for (int64_t j = 0; posterior.root && j < n; j++)
        memcpy(posterior.root + j * n, packed_root + triangle(j), sizeof(double) * (j + 1));
    return posterior;
}

marlik_prior replicate_prior(const Job *job, double present) {
    marlik_prior prior = job->config.prior;
    prior.beta *= present;
    return prior;
}

void fit_table_record(FitTable *table, int64_t replicate, const marlik_evidence *fit,
                      double present) {
    table->log_evidence[replicate] = fit->log_evidence;
    table->alpha[replicate] = fit->alpha;
    table->beta[replicate] = fit->beta / present;
    table->status[0] = MAX(table->status[0], fit->status);
}
