/* ScaLAPACK as a back end of infer/backend.h. */
#include "cluster/scalapack/wide_task.h"

#include "cluster/scalapack/leave_out.h"
#include "cluster/scalapack/wide_rank.h"
#include "cluster/scalapack/wide_reduction.h"
#include "stage/fit.h"
#include "stage/pass/lms.h"

_Static_assert((int)RIDGES_AT_ONCE <= (int)GROUP_BLOCK, "wide_reduction_weights takes one block");

typedef struct {
    Backend backend;
    const Mesh *line;
    WideFactor factor;
    WideReduction reduction;
    Pool pool; /* of the reduction, and then of each estimator */
} WideBackend;

static marlik_status reduce(Backend *backend, Spectrum *spectrum) {
    WideBackend *self = (WideBackend *)backend;
    PASS(wide_reduction_create(&self->pool, &self->factor, self->line, &self->reduction));
    *spectrum = self->reduction.spectrum;
    backend->search_work = self->reduction.spectrum_work;
    return MARLIK_OK;
}

static void agree(Backend *backend, marlik_evidence *evidence) {
    mesh_follow(((WideBackend *)backend)->line, evidence, sizeof *evidence);
}

static marlik_status ridges(Backend *backend, int count, const double *lambdas,
                            double *const *weights) {
    return wide_reduction_weights(&((WideBackend *)backend)->reduction, count, lambdas, weights);
}

static marlik_status estimate(Backend *backend, Fit *fit, int64_t set) {
    WideBackend *self = (WideBackend *)backend;
    const Config *config = &self->factor.source.job->config;
    for (int e = 0; e < config->n_estimators; e++)
        if (config->estimators[e].method == MARLIK_LEAST_SQUARES) {
            pool_release(&self->pool);
            PASS(wide_least_squares(&self->pool, &self->factor, self->line,
                                    fit_weights(fit, 1 + e, set)));
        }
    return MARLIK_OK;
}

static bool fit_set(const Meshes *meshes, const WideRows *source, FitOutput *output, int64_t set,
                    Error *error) {
    const FitSettings settings = job_fit_settings(source->job, source->model);
    WideBackend self = {{.reduce = reduce, .agree = agree, .ridges = ridges, .estimate = estimate},
                        .line = &meshes->line};
    LOCAL_POOL pool = {0};
    bool done = wide_factor_create(&pool, source, &self.factor, error);
    self.backend.n_rows = self.factor.n_rows;
    done = done && succeeded(fit_model(&self.backend, &settings, &output->fit, set), error);
    pool_release(&self.pool);
    done = done && (!output->residuals ||
                    leave_out_rows(&pool, &self.factor, &output->fit, output->residuals, error));
    return done;
}

bool wide_task_run(const Meshes *meshes, const Job *job, Task task, Payload *payload,
                   Error *error) {
    const Mesh *mesh = &meshes->grid;
    const bool full = task.stage == STAGE_FIT;
    const Span replicates = full ? (Span){FULL_DATA, 1} : task_spans(job, task).inner;
    TRY(message_agree(payload_create(payload, task_output_size(job, task), error), mesh->comm,
                      error));

    FitOutput output =
        full ? fit_output_view(job, task.lead, payload->values)
             : (FitOutput){.fit = fit_view(job_fit_shape(job, task.lead, replicates.count),
                                           payload->values)};
    for (int64_t k = 0; k < replicates.count; k++) {
        const WideRows source = wide_rows_of(mesh, job, task.lead, replicates.first + k, true);
        TRY(fit_set(meshes, &source, &output, k, error));
    }
    /* LMS takes one row at a time and holds only the weights, so there is nothing to share. */
    return message_agree(mesh->rank > 0 || lms_fill(job, task.lead, replicates, &output.fit, error),
                         mesh->comm, error);
}
