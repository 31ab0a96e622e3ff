/* One model's fit to the full data. */
#include <lapacke.h>
#include <string.h>

#include "base/status.h"
#include "fit/posterior.h"
#include "stage/fitter.h"
#include "stage/stages.h"

/* The fitter is freed before the posterior is made, so that a wide model never holds both. */
static marlik_status fit_model(TaskRun *run, int model, const Problem *problem, FitOutput *output) {
    Pool pool = {0};
    Fitter fitter = fitter_new(&pool, run->job, model);
    const marlik_status status =
        pool.exhausted ? MARLIK_NO_MEMORY : fitter_full(&fitter, problem, output);
    pool_release(&pool);
    PASS(status);

    const marlik_evidence fit = fit_table_evidence(&output->table);
    Posterior posterior;
    PASS(posterior_create(&run->pool, problem, &fit, &posterior));
    memcpy(output->table.weights, posterior.weights, sizeof(double) * posterior.n_weights);
    PASS_LAPACK(LAPACKE_dtrttp_work(LAPACK_COL_MAJOR, 'U', posterior.n_free, posterior.root,
                                    MAX(posterior.n_free, 1), output->root));
    return MARLIK_OK;
}

bool run_fit(TaskRun *run) {
    const Job *job = run->job;
    const int model = run->design->models[run->task.index];
    const int n_basis = job->grid.models[model].n_basis;
    Factor factor = factor_new(&run->pool, n_basis + 2);
    TRY(run_has_memory(run));
    factor_unpack(&factor, run->input->values);
    payload_free(run->input);

    const Problem problem = problem_of(&factor, n_basis, job->config.prior.intercept);
    FitOutput output = fit_output_view(job, model, false, run->output->values);
    TRY(succeeded(fit_model(run, model, &problem, &output), run->error));
    pool_release(&run->pool);
    return lms_fill(job, model, (Span){FULL_DATA, 1}, &output.table, run->error);
}
