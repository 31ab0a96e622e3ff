/* FIT: a model's factor -> its evidence, posterior and estimators on the full data. A group makes
 * the factor itself, and also finds the leave-one-out errors. */
#include "stage/fit.h"

#include <string.h>

#include "stage/factor.h"
#include "stage/group_shape.h"
#include "stage/held_out.h"
#include "stage/pass/lms.h"

static FitShape detailed_shape(const Job *job, int model) {
    FitShape shape = job_fit_shape(job, model, 1);
    shape.detailed = true;
    return shape;
}

static int64_t size_before_context(const Job *job, int model) {
    const FitShape shape = detailed_shape(job, model);
    return fit_size(shape) + (design_fits_rows(job_design(job, model)) ? DOUBLES_IN(ResidualSums)
                                                                       : triangle(shape.n_values));
}

FitOutput fit_output_view(const Job *job, int model, double *values) {
    const FitShape shape = detailed_shape(job, model);
    const bool has_sums = design_fits_rows(job_design(job, model));
    double *tail = values + fit_size(shape);
    return (FitOutput){fit_view(shape, values), has_sums ? NULL : tail,
                       has_sums ? (ResidualSums *)tail : NULL,
                       values + size_before_context(job, model)};
}

static void fit_output_set_root(FitOutput *output, const Posterior *posterior) {
    for (int64_t j = 0; j < posterior->n_free; j++)
        append_values(output->root + triangle(j), posterior->root + j * posterior->n_free, j + 1);
}

Posterior fit_output_posterior(Pool *pool, const Job *job, const Fit *fit,
                               const double *packed_root) {
    const marlik_evidence evidence = fit_evidence(fit);
    Posterior posterior =
        posterior_shape(fit->n_values - 1, job->config.prior.intercept, &evidence);
    const int64_t n = posterior.n_free;
    posterior.root = POOL_NEW(pool, double, n *n);
    for (int64_t j = 0; posterior.root && j < n; j++)
        memcpy(posterior.root + j * n, packed_root + triangle(j), sizeof(double) * (j + 1));
    return posterior;
}

double leverage_seconds(const Job *job, double order) {
    const double rows = (double)job->dataset.train->n_rows;
    return rows * 30e-9 + level_3_seconds(rows * square(order), order, 120);
}

static StagePlan plan(const Job *job, const Design *design) {
    const double n_rows = (double)job->dataset.train->n_rows;
    StagePlan stage = {blocks_of(design->n_models, 1), .inner = ONE_BLOCK};
    for (int i = 0; i < design->n_models; i++) {
        const double order = job_order(job, design->models[i]);
        stage.seconds += job_fit_seconds(job, design->models[i], n_rows, false) +
                         (model_reads_rows(&design->model) ? 0 : stacking_seconds(order));
        stage.width += pow(order / design->order, 3);
    }
    if (design->grouped)
        stage.seconds =
            stage.seconds + leverage_seconds(job, design->order) + factor_seconds(job, design);
    return stage;
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    return size_before_context(job, design->models[spans.outer.first]) +
           (context_stage(design) == STAGE_FIT ? design->model.context_size : 0);
}

/* The factor, and in turn its packed form, the fitter, and the posterior with its scratch. The
 * output counts among what is merged. */
static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    StageBytes need = {0};
    for (int i = 0; i < design->n_models; i++) {
        need.output = VALUE_BYTES * (double)output_size(job, design, (TaskSpans){.outer = {i, 1}});
        need.merged += need.output;
    }
    const double lms = lms_bytes(job, machine, design, 1);
    if (design->grouped) {
        need.task = fmax(group_fit_bytes(job, design, true), lms);
        return need;
    }
    if (design_fits_rows(design)) {
        need.task = fit_to_rows_bytes(job, design, design->bytes.fit);
        return need;
    }
    const Pool counter = machine_counter(machine);
    const double posterior = fmax(BYTES_OF(counter, posterior_reserve, design->model.n_columns),
                                  square_bytes(design->order) + need.output);
    need.input = packed_bytes(design);
    need.task =
        fmax(upper_bytes(counter, design->order) + fmax(design->bytes.fit, posterior) - need.output,
             lms);
    return need;
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    if (state->left_out.values)
        return payload_append(payload, &state->left_out, error) &&
               payload_append(payload, &state->merged[STAGE_TERMS], error);
    return design_fits_rows(state->design) ||
           factor_of_model(state, state->design->models[spans.outer.first], payload, error);
}

static bool tabulate_test_rows(TaskRun *run, double *table) {
    if (!run->job->dataset.test)
        return true;
    const RowSet test = job_test_rows(run->job, run->design, run->context);
    return fitted_predict_rows(&run->fitted, &test, table + model_table_rows(&run->design->model),
                               NULL, run->error);
}

/* A replicate is scored only on the rows that it lacks. */
static bool tabulate_absent_rows(TaskRun *run, int64_t replicate, double *table) {
    RowSet scored = job_scored_rows(run->job, run->design, run->context);
    scored.replicate = replicate;
    FOR_PARTS (rows, row_set_all(&scored), run->fitted.stream.capacity) {
        AbsentRows absent;
        TRY(fitted_predict_absent(&run->fitted, &scored, rows, false, &absent, run->error));
        for (int i = 0; i < absent.count; i++)
            table[absent.places[i]] = absent.means[i];
    }
    return true;
}

bool fit_to_rows(TaskRun *run, const RowSet *rows, Fit *record, int64_t set) {
    Fitted *fitted = &run->fitted;
    const bool is_replicate = rows->replicate != FULL_DATA;
    TRY(fitted_take_rows(fitted, rows, run->error) &&
        fitted_fit(fitted, (FitRequest){is_replicate, .record = record, .set = set}, run->error));
    if (fitted->model.type->columns)
        return true;
    double *table = fit_predictions(record, set);
    if (!is_replicate)
        TRY(fitted_predict_rows(fitted, &fitted->train, table, NULL, run->error));
    else if (!run->job->dataset.test)
        TRY(tabulate_absent_rows(run, rows->replicate, table));
    return tabulate_test_rows(run, table);
}

/* From the errors of the scored rows when each is left out, whose variances are 1 / (beta c slack)
 * times `unit`. A local model's table comes from them too. So does the gamma of a process, which
 * its search may only have estimated. */
static bool sum_left_out_errors(TaskRun *run, HeldOutErrors errors, double unit,
                                const FitOutput *output) {
    Fitted *fitted = &run->fitted;
    const RowSet scored = job_scored_rows(run->job, run->design, run->context);
    const bool is_local = fitted->model.type->local != NULL;
    const double beta = fitted->fit.beta, factor = sample_factor(&scored);
    RowBlock *block = &fitted->stream.block;
    double leverages = 0;
    FOR_PARTS (rows, row_set_all(&scored), block->capacity) {
        TRY(row_set_read(&scored, rows, block, run->error));
        for (int64_t i = 0, at = rows.first; i < rows.count; i++, at++) {
            const int64_t place = row_set_place(&scored, at);
            const double slack = unit / (beta * block->weights[i] * errors.variances[place]);
            const double residual = errors.residuals[place] * slack;
            residuals_add(output->residuals, row_set_row(&scored, at), block->weights[i], residual,
                          slack, beta);
            leverages += 1 - slack;
            if (is_local)
                fit_predictions(&output->fit, 0)[at] = block->t[i] - residual;
        }
    }
    output->residuals->squared_error *= factor;
    output->residuals->sum_z *= factor;
    const bool is_flat = fitted->settings.prior.intercept == MARLIK_INTERCEPT_FLAT;
    if (fitted->model.spec.is_process && isfinite(fitted->fit.alpha))
        output->fit.details->gamma = fmax(factor * leverages - is_flat, 0);
    return true;
}

static bool fit_whole_rows(TaskRun *run, FitOutput *output) {
    Fitted *fitted = &run->fitted;
    const int64_t n = fitted->model.n_rows;
    const HeldOutErrors errors = {NULL, n, POOL_NEW(&run->pool, double, n),
                                  POOL_NEW(&run->pool, double, n)};
    TRY(run_has_memory(run) && fit_to_rows(run, &fitted->train, &output->fit, 0) &&
        succeeded(fitted->model.type->leave_one_out(fitted, errors.residuals, errors.variances),
                  run->error) &&
        sum_left_out_errors(run, errors, 1, output));
    fitted_keep_last_fit(fitted, output->context);
    return true;
}

/* The input is what ERRORS found, and then what TERMS did. */
static bool fit_to_sums(TaskRun *run, FitOutput *output) {
    Fitted *fitted = &run->fitted;
    const double *sums = run->input->values + held_out_size(run->job);
    return fitted_take_rows(fitted, &fitted->train, run->error) &&
           succeeded(fitted->model.type->local->fit_sums(
                         fitted, &fitted->settings, &(FitRequest){.record = &output->fit}, sums),
                     run->error) &&
           sum_left_out_errors(run, held_out_view(run->job, run->input->values), fitted->fit.beta,
                               output) &&
           tabulate_test_rows(run, fit_predictions(&output->fit, 0));
}

/* A search's workspace is freed before the posterior is made. */
static bool fit_to_factor(TaskRun *run, FitOutput *output) {
    Fitted *fitted = &run->fitted;
    Factor factor;
    TRY(succeeded(factor_unpack_new(&run->pool, factor_order(fitted->model.n_columns),
                                    run->input->values, &factor),
                  run->error));
    payload_free(run->input);
    fitted_take_factor(fitted, &factor);
    TRY(fitted_fit(fitted, (FitRequest){.record = &output->fit}, run->error));
    if (fitted->model.type->searches)
        fitted_keep_last_fit(fitted, output->context);
    Posterior posterior;
    TRY(succeeded(fitted_column_posterior(fitted, &run->pool, &factor, &posterior), run->error));
    fit_output_set_root(output, &posterior);
    return true;
}

static bool run_task(TaskRun *run) {
    const int model = run->design->models[run->spans.outer.first];
    FitOutput output = fit_output_view(run->job, model, run->output->values);
    Fitted *fitted = run_open_model(run, model);
    TRY(fitted->model.type->local          ? fit_to_sums(run, &output)
        : model_reads_rows(&fitted->model) ? fit_whole_rows(run, &output)
                                           : fit_to_factor(run, &output));
    fitted_close(fitted);
    pool_release(&run->pool);
    return lms_fill(run->job, model, (Span){FULL_DATA, 1}, &output.fit, run->error);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    const Design *design = state->design;
    if (context_stage(design) == STAGE_FIT) {
        const Payload found = {fit_output_view(state->job, design->lead, output->values).context,
                               design->model.context_size};
        TRY(payload_append(&state->context, &found, error));
    }
    payload_move(&state->models[spans.outer.first].merged[STAGE_FIT], output);
    return true;
}

const StageType fit_stage = {.id = 3,
                             .on_group = true,
                             .waits_for = waits_for_factor,
                             .plan = plan,
                             .output_size = output_size,
                             .bytes = bytes,
                             .input = input,
                             .run = run_task,
                             .merge = merge};
