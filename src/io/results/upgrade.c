#include "io/results/upgrade.h"

void upgrade_facts(JobFacts *facts) {
    if (facts->format_version == 1)
        facts->median_weight = facts->mean_weight;
}

void upgrade_calibration(const JobFacts *facts, Calibration *own) {
    if (facts->format_version < 3)
        *own = facts->calibration;
}

void upgrade_columns(Summary *summary) {
    if (summary->facts.format_version < 3)
        summary->columns[summary->n_columns++] = (ModelColumn){
            "passed_over", .numbers = POOL_NEW(&summary->pool, double, summary->n_models)};
    if (summary->facts.format_version > 1)
        return;
    const char **uniform = POOL_NEW(&summary->pool, const char *, summary->n_models);
    for (int m = 0; uniform && m < summary->n_models; m++)
        uniform[m] = "uniform";
    double *loo_mse = summary_column(summary, "loo_mse").numbers;
    summary->columns[summary->n_columns++] = (ModelColumn){"shrinkage", .texts = uniform};
    if (loo_mse)
        summary->columns[summary->n_columns++] = (ModelColumn){"cv_mse", .numbers = loo_mse};
}
