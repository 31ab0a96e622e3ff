#include "plan/disk.h"

#include "rows/generate.h"
#include "stage/pass/ensemble.h"
#include "stage/stage.h"

/* Generous allowances for what does not grow with the rows or the weights. */
#define RECORD_BYTES 64.0
#define FILE_BYTES 5e5
#define GROUP_BYTES 6e4 /* of one posterior, with its attributes and its calibration */
#define NAME_BYTES 128.0
#define SUMMARY_VALUES 64.0 /* of each estimate of each model */

enum { MOST_IN_FULL = 2000 }; /* functions of a dual model whose matrices are over all of them */

/* The first block of each row of tasks is the largest. */
double stage_output_values(const Job *job, const Design *design, Stage stage) {
    const StagePlan *plan = &design->stages[stage];
    double values = 0;
    for (int64_t i = 0; plan->n_tasks > 0 && i < plan->outer.n_blocks; i++) {
        const TaskSpans spans = {block_span(plan->outer, i), block_span(plan->inner, 0), stage};
        values += (double)stage_types[stage]->output_size(job, design, spans);
    }
    return values * (double)plan->inner.n_blocks;
}

/* Each model's evidence, alpha and beta in every replicate, and its row of the tables. */
static double table_bytes(const Job *job) {
    const double each =
        3 * (double)job->config.replicates + SUMMARY_VALUES * (1 + job->config.n_estimators);
    return job->grid.n_models * (VALUE_BYTES * each + NAME_BYTES);
}

double checkpoint_bytes(const Job *job) {
    const Plan *plan = &job->plan;
    double bytes = FILE_BYTES + table_bytes(job);
    for (const Design *design = plan->designs; design < plan->designs + plan->n_designs; design++)
        for (Stage stage = 0; stage < STAGE_COUNT; stage++)
            bytes += (stage_types[stage]->after_ranking ? design->n_models : 1) *
                     (VALUE_BYTES * stage_output_values(job, design, stage) +
                      RECORD_BYTES * (double)design->stages[stage].n_tasks);
    return bytes;
}

static double row_bytes(const Job *job) {
    return VALUE_BYTES * (job->dataset.n_inputs + 4);
}

static double posterior_bytes(const Job *job, const Model *model) {
    const double m = model->n_basis + 1, n = (double)model->n_rows;
    const double scales = GROUP_BYTES + NAME_BYTES * (model->n_inputs + model->n_theta);
    if (!model->type->columns && model->type->keeps_rows)
        return scales + n * row_bytes(job);
    const double side = model->is_dual && m > MOST_IN_FULL ? n + 1 : m;
    const double span = model->is_dual ? n * (m + 2 * n) : 0;
    return scales + VALUE_BYTES * (2 * square(side) + span) +
           m * (NAME_BYTES + model->type->keeps_rows * row_bytes(job));
}

/* The rows, and each replicate's rows or how often it drew them. */
static double data_bytes(const Job *job) {
    const Dataset *dataset = &job->dataset;
    const double each = dataset->generated ? VALUE_BYTES * (dataset->n_inputs + 1) : 1;
    return (double)dataset->train->n_rows *
           (row_bytes(job) + (double)job->config.replicates * each);
}

static double ensemble_bytes(const Job *job) {
    const double n_curves = (1.0 + ENSEMBLE_CURVES) * (1 + job->config.n_estimators);
    return EVALUATION_POINTS * (row_bytes(job) + VALUE_BYTES * n_curves);
}

/* Every model's weights are padded to the widest. */
static double estimator_bytes(const Job *job) {
    double widest = 0;
    for (int m = 0; m < job->grid.n_models; m++)
        widest = fmax(widest, job_model(job, m)->n_basis + 1);
    return VALUE_BYTES * widest * job->grid.n_models * job->config.n_estimators;
}

double results_bytes(const Job *job) {
    const Dataset *dataset = &job->dataset;
    double bytes = FILE_BYTES + table_bytes(job) + estimator_bytes(job);
    for (int d = 0; d < dataset->n_inputs; d++)
        bytes += NAME_BYTES * (1 + 2 * dataset->inputs[d].scale.n_levels);
    bytes += job->config.output.keep_data ? data_bytes(job) : 0;
    bytes += dataset->generated ? ensemble_bytes(job) : 0;
    for (int m = 0; job->config.output.keep_models != KEEP_NONE && m < job->grid.n_models; m++)
        bytes += posterior_bytes(job, job_model(job, m));
    return bytes;
}
