#include "stage/learner/full_fit.h"

#include <cblas.h>

static bool tune(TaskRun *run, FitOutput *output) {
    TRY(learner_fit(&run->learner, NULL, &output->fit, 0, run->error));
    append_values(output->context, (const double *)run->learner.tuning,
                  context_size(run->job, run->design));
    return true;
}

bool fit_shrunk(TaskRun *run, FitOutput *output) {
    Factor factor = factor_new(&run->pool, run->design->order);
    TRY(run_has_memory(run));
    factor_unpack(&factor, run->input->values);
    payload_free(run->input);
    TRY(learner_open(&run->learner, run->job, run->design, run->error));
    learner_take_factor(&run->learner, &factor);
    TRY(tune(run, output));
    learner_close(&run->learner);

    const double *scales = context_scales(run->design, output->context);
    const int n_basis = factor_basis(factor.order);
    for (int64_t j = 1; j <= n_basis; j++)
        cblas_dscal((int)j + 1, scales[j - 1], factor.r + j * factor.order, 1);
    const Problem problem = problem_of(&factor, n_basis, run->job->config.prior.intercept);
    const marlik_evidence evidence = fit_evidence(&output->fit);
    Posterior posterior;
    TRY(succeeded(posterior_create(&run->pool, &problem, &evidence, &posterior), run->error));
    fit_output_set_root(output, &posterior);
    return true;
}

/* A row left out has the variance 1 / (beta c slack). */
bool fit_among_rows(TaskRun *run, FitOutput *output) {
    const Job *job = run->job;
    const RowSet set = job_rows(job, FULL_DATA);
    const Span all = row_set_all(&set);
    Learner *learner = &run->learner;
    double *errors = POOL_NEW(&run->pool, double, all.count),
           *variances = POOL_NEW(&run->pool, double, all.count);
    TRY(run_has_memory(run) && learner_open(learner, job, run->design, run->error));
    TRY(learner_load(learner, &set, run->error) && tune(run, output));
    TRY(succeeded(learner->type->leave_one_out(learner, errors, variances), run->error));

    RowBlock *block = &learner->stream.block;
    const double beta = learner->evidence.beta;
    FOR_PARTS (rows, all, block->capacity) {
        TRY(row_set_read(&set, rows, block, run->error));
        for (int64_t i = 0, row = rows.first; i < rows.count; i++, row++) {
            const double slack = 1 / (beta * block->weights[i] * variances[row]);
            residuals_add(output->residuals, job, block, i, row, errors[row] * slack, slack, beta);
        }
    }
    return true;
}
