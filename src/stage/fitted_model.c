#include "stage/fitted_model.h"

#include <math.h>

#include "infer/shrinkage/basis_posterior.h"
#include "predict/process_inputs.h"
#include "rows/survey.h"
#include "stage/pass/row_stream.h"

Fitted fitted_outline(const Job *job, int model, const marlik_evidence *fit) {
    const marlik_prior *prior = &job->config.prior;
    const int64_t n = job->dataset.train->n_rows - (prior->intercept == MARLIK_INTERCEPT_FLAT);
    Fitted fitted = {
        .model = job->grid.models[model],
        .n_inputs = job->dataset.n_inputs,
        .intercept = prior->intercept,
        .fit = *fit,
        .n = (double)n,
        .degrees_of_freedom =
            prior->beta > 0 || fit->beta == prior->max_beta ? INFINITY : (double)MAX(n, 1),
    };
    fitted.posterior = posterior_shape(fitted.model.n_basis, fitted.intercept, &fitted.fit);
    fitted.posterior.boost =
        posterior_lambda_boost(&fitted.fit, job->dataset.train->n_rows, fitted.posterior.n_free);
    return fitted;
}

/* Every training row, as the model sees it: Phi from `scratch`, or its points from `pool`. */
static bool read_rows(Pool *pool, Pool *scratch, const RowSet *set, const Fitted *fitted,
                      double **phi, ProcessRows *rows, Error *error) {
    const ProcessSpec *spec = &fitted->model.spec.process;
    const Span all = row_set_all(set);
    RowBlock block = row_block_create(scratch, 64, fitted->n_inputs);
    double *targets = POOL_NEW(pool, double, all.count),
           *weights = POOL_NEW(pool, double, all.count);
    *rows = (ProcessRows){points_new(pool, (int)all.count, spec->n_inputs), targets, weights};
    if (phi)
        *phi = POOL_NEW(scratch, double, all.count * fitted->model.n_basis);
    TRY(succeeded(pool_status(pool), error) && succeeded(pool_status(scratch), error));
    FOR_PARTS (part, all, block.capacity) {
        TRY(row_set_read(set, part, &block, error));
        row_block_copy_targets(&block, part, targets, weights);
        process_add_points(spec, fitted->scales, block.x, block.capacity, (int)part.count,
                           &rows->inputs);
        if (phi)
            marlik_basis_evaluate(fitted->basis, part.count, block.x, block.capacity,
                                  *phi + part.first, all.count);
    }
    return true;
}

static bool factor_from_rows(Pool *scratch, const Job *job, int model, Factor *factor,
                             Error *error) {
    const RowSet set = job_rows(job, FULL_DATA);
    FactorWork work = factor_work_new(scratch, factor->order);
    RowStream stream;
    const bool done = row_stream_open(&stream, job, model, NULL, error) &&
                      succeeded(pool_status(scratch), error) &&
                      row_stream_factor(&stream, &set, row_set_all(&set), factor, &work, error);
    row_stream_close(&stream);
    return done;
}

/* Over the first n_columns of the design, from its factor or else from the rows. */
static bool make_posterior(Pool *pool, Pool *scratch, const Job *job, const FitRemains *remains,
                           int model, int n_columns, Fitted *fitted, Error *error) {
    const Design *design = job_design(job, model);
    const ScaledPrior prior = {fitted->intercept, context_scales(design, remains->context),
                               fitted->fit};
    BasisPosterior made;
    if (design->kind == DESIGN_AMONG_ROWS) {
        const RowSet set = job_rows(job, FULL_DATA);
        double *phi = NULL;
        ProcessRows rows;
        TRY(read_rows(scratch, scratch, &set, fitted, &phi, &rows, error));
        const RowTargets targets = {rows.inputs.n, rows.targets, rows.weights};
        TRY(succeeded(
            basis_posterior_of_rows(pool, phi, targets.count, n_columns, &targets, &prior, &made),
            error));
    } else {
        Factor factor = factor_new(scratch, remains->order);
        TRY(succeeded(pool_status(scratch), error));
        if (design->grouped)
            TRY(factor_from_rows(scratch, job, model, &factor, error));
        else
            factor_unpack(&factor, remains->factor);
        const RotatedRows rows = rotated_from_factor(&factor, n_columns);
        TRY(succeeded(basis_posterior_create(pool, &rows, &prior, &made), error));
    }
    fitted->posterior = made.posterior;
    fitted->posterior.weights[0] += job_origin(job);
    fitted->terms = made.terms;
    fitted->span = made.span;
    return true;
}

static bool complete_form(Pool *pool, Pool *scratch, const Job *job, const FitRemains *remains,
                          int model, Fitted *fitted, Error *error) {
    const Design *design = job_design(job, model);
    int n_columns = factor_basis(job_order(job, model));
    if (design->kind == DESIGN_PLAIN)
        return !remains->wants_root ||
               make_posterior(pool, scratch, job, remains, model, n_columns, fitted, error);
    if (design->kind == DESIGN_SPANNED)
        return make_posterior(pool, scratch, job, remains, model, n_columns, fitted, error) &&
               span_create(pool, job, model, &fitted->span, NULL, error);

    const Hyperparameters *tuning = (const Hyperparameters *)remains->context;
    fitted->n_theta = (int)tuning->n_theta;
    fitted->theta = tuning->values;
    fitted->laplace = tuning->laplace;
    fitted->process = (ProcessFit){tuning->period, .usual_lack = tuning->lack};
    if (design->kind == DESIGN_PROCESS) {
        RowSet set = job_rows(job, FULL_DATA);
        set.origin = 0;
        return read_rows(pool, scratch, &set, fitted, NULL, &fitted->process.rows, error);
    }
    if (design->kind == DESIGN_CENTRES) {
        Centres centres;
        TRY(succeeded(tuning_centres(pool, tuning, job, design, fitted->scales, &centres), error));
        fitted->process.rows.inputs = centres.points;
        n_columns = centres.points.n;
    }
    return make_posterior(pool, scratch, job, remains, model, n_columns, fitted, error);
}

bool fitted_rebuild(Pool *pool, const Job *job, int model, const FitRemains *remains,
                    Fitted *fitted, Error *error) {
    fitted->scales = POOL_NEW(pool, marlik_scale, fitted->n_inputs);
    TRY(succeeded(pool_status(pool), error));
    model_scales(&fitted->model, &job->dataset, fitted->scales);
    TRY(model_is_process(&fitted->model) || succeeded(fitted_open(fitted), error));
    Pool scratch = {0};
    const bool done = complete_form(pool, &scratch, job, remains, model, fitted, error);
    pool_release(&scratch);
    return done;
}
