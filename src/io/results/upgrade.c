#include "io/results/upgrade.h"

#include <stdlib.h>

#include "rows/batches.h"

void upgrade_facts(StoreGroup *root, JobFacts *facts) {
    if (facts->format_version == 1)
        facts->median_weight = facts->mean_weight;
    if (facts->format_version >= 3 || !store_has_attribute(root, "input_hash"))
        return;
    /* This is the batch's hash, unless there were test rows, or rows were set aside or merged. */
    const char *hash = NULL;
    store_get_attribute(root, "input_hash", VALUES(&hash));
    if (hash)
        facts->batches = batches_append(NULL, (RowBatch){facts->n_rows, strtoull(hash, NULL, 16)},
                                        root->store->pool);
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

void upgrade_effects(Effects *effects) {
    effects->set_loss = effects->centre = NAN;
    for (Effect *each = effects->inputs; each < effects->inputs + effects->count; each++) {
        each->in_set = each->evidence > CLEAR_NATS;
        each->set_evidence = each->in_set ? each->evidence : NAN;
        each->stands_in_for = -1;
    }
}
