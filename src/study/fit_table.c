#include "study/fit_table.h"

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
