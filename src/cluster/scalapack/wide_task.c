#include "cluster/scalapack/wide_task.h"

#include <math.h>
#include <string.h>

#include "base/status.h"
#include "cluster/scalapack/leave_out.h"
#include "cluster/scalapack/wide_least_squares.h"
#include "cluster/scalapack/wide_reduction.h"
#include "stage/fit_table.h"

/* One replicate's place in the output. */
typedef struct {
    FitTable *table;
    int64_t index;
    FitDetails *details; /* or NULL */
    marlik_evidence fit;
} Slot;

/* The evidence fit and every ridge estimator, in batches. */
static marlik_status find_ridge_weights(const WideReduction *reduction, Slot *slot) {
    const Config *config = &reduction->factor->subject.job->config;
    /* On the full data, the weights are the posterior's mean. */
    double lambdas[GROUP_BLOCK] = {slot->details ? wide_factor_lambda(reduction->factor, &slot->fit)
                                                 : slot->fit.alpha / slot->fit.beta};
    double *weights[GROUP_BLOCK] = {fit_table_weights(slot->table, 0, slot->index)};
    int count = 1;
    for (int e = 0; e < config->n_estimators; e++) {
        if (config->estimators[e].method != MARLIK_RIDGE)
            continue;
        if (count == GROUP_BLOCK) {
            PASS(wide_reduction_weights(reduction, count, lambdas, weights));
            count = 0;
        }
        lambdas[count] = exp(config->estimators[e].ln_lambda);
        weights[count++] = fit_table_weights(slot->table, 1 + e, slot->index);
    }
    return wide_reduction_weights(reduction, count, lambdas, weights);
}

static marlik_status fit_evidence(Pool *pool, const WideFactor *factor, const Mesh *line,
                                  Slot *slot) {
    WideReduction reduction;
    PASS(wide_reduction_create(pool, factor, line, &reduction));
    const Job *job = factor->subject.job;
    const double present = (double)factor->n_rows / (double)job->dataset.train->n_rows;
    const marlik_prior prior = replicate_prior(job, present);
    slot->fit = spectrum_maximise(&reduction.spectrum, &prior, reduction.spectrum_work);
    mesh_follow(line, &slot->fit, sizeof slot->fit);
    if (!isfinite(slot->fit.log_evidence))
        return MARLIK_NOT_FINITE;
    fit_table_record(slot->table, slot->index, &slot->fit, present);
    if (slot->details) {
        slot->details->gamma = slot->fit.gamma;
        spectrum_curve(&reduction.spectrum, &slot->fit, &slot->details->curve,
                       reduction.spectrum_work);
    }
    return find_ridge_weights(&reduction, slot);
}

static marlik_status fit_all(const WideFactor *factor, const Mesh *line, Slot *slot) {
    const Config *config = &factor->subject.job->config;
    Pool pool = {0};
    marlik_status status = fit_evidence(&pool, factor, line, slot);
    for (int e = 0; status == MARLIK_OK && e < config->n_estimators; e++)
        if (config->estimators[e].method == MARLIK_LEAST_SQUARES) {
            pool_release(&pool);
            status = wide_least_squares(&pool, factor, line,
                                        fit_table_weights(slot->table, 1 + e, slot->index));
        }
    pool_release(&pool);
    return status;
}

/* `sums` is NULL but for the full data. */
static bool fit_replicate(const Meshes *meshes, const Subject *subject, Slot *slot,
                          ResidualSums *sums, Error *error) {
    Pool pool = {0};
    WideFactor factor;
    const double *weights = fit_table_weights(slot->table, 0, slot->index);
    const bool done = wide_factor_create(&pool, subject, &factor, error) &&
                      succeeded(fit_all(&factor, &meshes->line, slot), error) &&
                      (!sums || leave_out_rows(&pool, &factor, &slot->fit, weights, sums, error));
    pool_release(&pool);
    return done;
}

bool wide_task_run(const Meshes *meshes, const Job *job, Task task, Payload *output, Error *error) {
    const Mesh *mesh = &meshes->grid;
    const bool full = task.stage == STAGE_FIT;
    const Span replicates =
        full ? (Span){FULL_DATA, 1} : block_span(task_design(job, task)->replicates, task.index);
    TRY(message_agree(payload_create(output, task_output_size(job, task), error), mesh->comm,
                      error));
    FitTable table = fit_table_view(job, task.lead, replicates.count, output->values);
    FitDetails *details =
        full ? (FitDetails *)(output->values + fit_table_size(job, task.lead, 1)) : NULL;

    for (int64_t k = 0; k < replicates.count; k++) {
        const Subject subject = subject_of(mesh, job, task.lead, replicates.first + k, true);
        Slot slot = {.table = &table, .index = k, .details = details};
        TRY(fit_replicate(meshes, &subject, &slot, full ? (ResidualSums *)(details + 1) : NULL,
                          error));
    }
    /* LMS takes one row at a time and holds only the weights, so there is nothing to share. */
    return message_agree(mesh->rank > 0 || lms_fill(job, task.lead, replicates, &table, error),
                         mesh->comm, error);
}
