/* LEAVE_OUT: a model that has no folds -> its errors when one row at a time is left out:
 *
 *     e = residual / slack,    s^2 = 1 / (beta c slack),    slack = 1 - leverage
 *
 * No rank holds the posterior of a grouped model, so its rows take the mean leverage: gamma / N,
 * and 1 / N for a flat intercept. A local model's errors are known from ERRORS, and are passed on.
 */
#include <cblas.h>

#include "stage/factor.h"
#include "stage/fit.h"
#include "stage/held_out.h"
#include "stage/pass/leave_one_out.h"

/* The input of a model that is fitted from its factor. `values` holds its weights, and unless it is
 * grouped then FIT's output, if rank 0 still has that, or else the factor. */
typedef struct {
    double alpha, beta, gamma, status, has_fit_output;
    double values[];
} FullFit;

/* A leverage costs M^2, so a wide model takes only every so many pairs of the sample. */
static RowSet rows_taken(const Job *job, const Design *design, int model) {
    enum { LEAST_ROWS = 500 };
    const double affordable = fmax(4e9 / square(job_order(job, model)), LEAST_ROWS);
    if (design_fits_rows(design) || design->model.type->columns->are_listed)
        return held_out_sample(job);
    return row_set_thinned(held_out_sample(job), affordable);
}

static StagePlan plan(const Job *job, const Design *design) {
    if (design_needs_folds(job, design) || design->stages[STAGE_FOLD].n_tasks > 0)
        return (StagePlan){0};
    const double order = design->order;
    const RowSet taken = rows_taken(job, design, design->lead);
    const double rows = (double)row_set_all(&taken).count;
    const double seconds = design->model.type->local ? 0
                           : model_reads_rows(&design->model)
                               ? job_fit_seconds(job, design->lead, rows, true)
                               : level_3_seconds(rows * square(order), order, 120);
    return (StagePlan){ONE_BLOCK, ONE_BLOCK, seconds, .fallback = true};
}

static bool is_needed(const DesignState *state) {
    enum { ROWS_FOR_MEAN_LEVERAGE = 20 }; /* for each well-determined weight */
    return !state->design->grouped ||
           ROWS_FOR_MEAN_LEVERAGE * state->fit->gamma <= (double)state->job->dataset.train->n_rows;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const double output = VALUE_BYTES * (double)held_out_size(job);
    const double triangle = upper_bytes(machine_counter(machine), design->order);
    if (model_reads_rows(&design->model))
        return (StageBytes){0, output,
                            2 * output + fit_to_rows_bytes(job, design, design->bytes.fit), output};
    if (design->grouped)
        return (StageBytes){0, output, output + stream_bytes(job, design), output};
    return (StageBytes){packed_bytes(design), output,
                        output + fmax(stream_bytes(job, design), triangle) + triangle +
                            square_bytes(design->order),
                        output};
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    (void)spans;
    const marlik_evidence *fit = state->fit;
    if (state->left_out.values) {
        TRY(payload_append(payload, &state->left_out, error));
        const HeldOutErrors errors = held_out_view(state->job, payload->values);
        cblas_dscal((int)errors.n_sampled, 1 / fit->beta, errors.variances, 1);
    }
    if (model_reads_rows(&state->design->model))
        return true;
    TRY(payload_create(payload, DOUBLES_IN(FullFit), error));
    *(FullFit *)payload->values =
        (FullFit){fit->alpha, fit->beta, fit->gamma, fit->status, state->fit_output != NULL};
    const Payload weights = {state->weights, job_order(state->job, state->model) - 1};
    TRY(payload_append(payload, &weights, error));
    if (state->design->grouped || state->fit_output)
        return state->design->grouped || payload_append(payload, state->fit_output, error);
    Payload factor = {0};
    const bool done = factor_of_model(state, state->model, &factor, error) &&
                      payload_append(payload, &factor, error);
    payload_free(&factor);
    return done;
}

/* A model that reads the rows gives every row's error, which may be more than the sample holds. */
static bool refit(TaskRun *run, HeldOutErrors errors) {
    const RowSet sample = held_out_sample(run->job);
    Fitted *fitted = run_open_model(run, run->model);
    double *residuals = POOL_NEW(&run->pool, double, fitted->model.n_rows);
    double *variances = POOL_NEW(&run->pool, double, fitted->model.n_rows);
    TRY(run_has_memory(run) && fitted_fit_rows(fitted, &fitted->train, run->error) &&
        succeeded(fitted->model.type->leave_one_out(fitted, residuals, variances), run->error));
    for (int64_t i = 0; i < errors.n_sampled; i++) {
        errors.residuals[i] = residuals[row_set_row(&sample, i)];
        errors.variances[i] = variances[row_set_row(&sample, i)];
    }
    return true;
}

/* Of the functions as the prior scales them, if it does. Frees the task's input. */
static bool make_posterior(TaskRun *run, bool has_fit_output, double *given, Posterior *posterior) {
    if (has_fit_output) {
        const FitOutput output = fit_output_view(run->job, run->model, given);
        *posterior = fit_output_posterior(&run->pool, run->job, &output.fit, output.root);
        payload_free(run->input);
        return run_has_memory(run);
    }
    LOCAL_POOL own = {0};
    Factor factor;
    TRY(succeeded(factor_unpack_new(&own, job_order(run->job, run->model), given, &factor),
                  run->error));
    payload_free(run->input);
    return succeeded(fitted_column_posterior(&run->fitted, &run->pool, &factor, posterior),
                     run->error);
}

static double mean_leverage(const Fitted *fitted) {
    const bool is_flat = fitted->settings.prior.intercept == MARLIK_INTERCEPT_FLAT;
    return (fitted->fit.gamma + is_flat) / (double)fitted->model.n_rows;
}

/* The weights are of the unscaled functions, and a grouped model has no root. A row that all but
 * determines its own fit is given no residual. */
static bool leave_rows_out(TaskRun *run, const Posterior *posterior, HeldOutErrors errors) {
    const Fitted *fitted = &run->fitted;
    const double *scales = model_column_scales(&fitted->model, run->context);
    const RowSet taken = rows_taken(run->job, run->design, run->model);
    RowStream *stream = &run->stream;
    TRY(run_open_stream(run, run->model));
    held_out_mark_skipped(&taken, errors);
    FOR_PARTS (rows, row_set_all(&taken), stream->capacity) {
        const int n = (int)rows.count;
        double misses[MAX_READ_ROWS], leverages[MAX_READ_ROWS];
        TRY(row_stream_read(stream, &taken, rows, run->error));
        append_values(misses, stream->block.t, n);
        row_stream_predict(stream, n, posterior->n_weights, posterior->weights, -1, misses);
        for (int64_t j = 1; scales && j < posterior->n_weights; j++)
            cblas_dscal(n, scales[j - 1], stream->matrix + j * stream->ld, 1);
        if (posterior->root)
            posterior_leverages(posterior, stream->matrix, n, stream->ld, leverages);
        for (int i = 0; i < n; i++) {
            const int64_t at = row_set_place(&taken, rows.first + i);
            const double weight = stream->block.weights[i];
            const double slack =
                1 - (posterior->root ? weight * leverages[i] : mean_leverage(fitted));
            errors.residuals[at] = slack < MIN_SLACK ? NAN : -misses[i] / slack;
            errors.variances[at] = 1 / (fitted->fit.beta * weight * slack);
        }
    }
    return true;
}

static bool run_task(TaskRun *run) {
    const HeldOutErrors errors = held_out_view(run->job, run->output->values);
    if (run->design->model.type->local) {
        append_values(run->output->values, run->input->values, run->output->count);
        return true;
    }
    if (model_reads_rows(&run->design->model))
        return refit(run, errors);
    FullFit *given = (FullFit *)run->input->values;
    run_open_model(run, run->model)->fit = (marlik_evidence){
        0, given->alpha, given->beta, given->gamma, (marlik_fit_status)given->status};
    Posterior posterior = {.n_weights = job_order(run->job, run->model) - 1};
    double *weights = POOL_NEW(&run->pool, double, posterior.n_weights);
    TRY(run_has_memory(run));
    append_values(weights, given->values, posterior.n_weights);
    weights[0] -= job_origin(run->job);
    TRY(run->design->grouped || make_posterior(run, given->has_fit_output,
                                               given->values + posterior.n_weights, &posterior));
    posterior.weights = weights;
    return leave_rows_out(run, &posterior, errors);
}

const StageType leave_out_stage = {.id = 13,
                                   .after_ranking = true,
                                   .waits_for = waits_for_fit,
                                   .plan = plan,
                                   .output_size = held_out_output_size,
                                   .bytes = bytes,
                                   .input = input,
                                   .run = run_task,
                                   .merge = held_out_merge,
                                   .is_needed = is_needed};
