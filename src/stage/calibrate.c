/* CALIBRATE: the best model's held-out errors on a fixed sample -> a Calibration. They are its
 * folds' if it has any, and otherwise those of leaving one row out:
 *
 *     e = residual / slack,    s^2 = 1 / (beta c slack),    slack = 1 - leverage
 *
 * No rank holds the posterior of a grouped model, so its rows take the mean leverage, gamma / N. */
#include <cblas.h>
#include <string.h>

#include "predict/calibration.h"
#include "stage/factor.h"
#include "stage/fit.h"
#include "stage/fold.h"
#include "stage/pass/leave_one_out.h"

enum { OUTPUT_SIZE = (sizeof(Calibration) + sizeof(double) - 1) / sizeof(double) };

typedef enum { FROM_FOLDS, FROM_REFIT, FROM_POSTERIOR, FROM_WEIGHTS } ErrorSource;

/* A task's input. `values` holds the folds' sum, or nothing for a refit. Otherwise it holds the
 * weights, and then for a posterior FIT's output if rank 0 still has that, and else the factor. */
typedef struct {
    double model, alpha, beta, gamma, has_fit_output;
    double values[];
} BestFit;

static ErrorSource source_of(const Design *design) {
    if (design->stages[STAGE_FOLD].n_tasks > 0)
        return FROM_FOLDS;
    return design->grouped ? FROM_WEIGHTS : design_fits_rows(design) ? FROM_REFIT : FROM_POSTERIOR;
}

/* A leverage costs M^2, so a wide model takes fewer rows. */
static RowSet sample_of(const Job *job, const Design *design, int model) {
    enum { LEAST_ROWS = 500 };
    const double affordable = 4e9 / square(job_order(job, model));
    if (source_of(design) != FROM_POSTERIOR || design->model.type->columns->are_listed ||
        affordable >= MAX_SAMPLE_ROWS)
        return job_held_out_sample(job);
    return row_set_sample(job_rows(job, FULL_DATA), MAX((int64_t)affordable, LEAST_ROWS));
}

static int most_rows(const Job *job) {
    return (int)MIN(job->dataset.train->n_rows, MAX_SAMPLE_ROWS);
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT | STAGE_BIT(STAGE_FOLD);
}

static StagePlan plan(const Job *job, const Design *design) {
    const marlik_scale *target = &job->dataset.target.scale;
    const ErrorSource source = source_of(design);
    if (!job->config.calibrate || job->config.prior.beta > 0 || target->min == target->max ||
        (design_needs_folds(job, design) && source != FROM_FOLDS))
        return (StagePlan){0};
    const RowSet sample = sample_of(job, design, design->lead);
    const double rows = (double)row_set_all(&sample).count, order = design->order;
    double seconds = calibration_seconds((int)rows, job->dataset.n_inputs);
    if (source == FROM_REFIT)
        seconds += job_fit_seconds(job, design->lead, rows, true);
    if (source == FROM_POSTERIOR)
        seconds += level_3_seconds(rows * square(order), order, 120);
    return (StagePlan){ONE_BLOCK, ONE_BLOCK, seconds, .fallback = true};
}

/* The errors of an exact fit are rounding, unless it interpolates. Stated errors are a floor. */
static bool is_needed(const DesignState *state) {
    enum { ROWS_FOR_MEAN_LEVERAGE = 20 }; /* for each well-determined weight */
    const Job *job = state->job;
    const marlik_evidence *fit = state->best_fit;
    const ErrorSource source = source_of(state->design);
    const double n_rows = (double)job->dataset.train->n_rows;
    return job_design(job, state->best_model) == state->design &&
           fit->beta != job->config.prior.max_beta &&
           (fit->status != MARLIK_FIT_EXACT || (source == FROM_FOLDS && 2 * fit->gamma > n_rows)) &&
           (source != FROM_WEIGHTS || ROWS_FOR_MEAN_LEVERAGE * fit->gamma <= n_rows);
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return OUTPUT_SIZE;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const ErrorSource source = source_of(design);
    const double rows = most_rows(job), output = VALUE_BYTES * OUTPUT_SIZE;
    Pool counter = machine_counter(machine);
    (void)calibration_work_new(&counter, most_rows(job), job->dataset.n_inputs);
    const double fitting = counter.bytes + VALUE_BYTES * rows * job->dataset.n_inputs;
    const double input = source == FROM_POSTERIOR ? packed_bytes(design) : VALUE_BYTES * 2 * rows;
    double finding = source == FROM_REFIT ? fit_to_rows_bytes(job, design, design->bytes.fit)
                                          : stream_bytes(job, design);
    if (source == FROM_POSTERIOR)
        finding = fmax(finding, upper_bytes(machine_counter(machine), design->order)) +
                  upper_bytes(machine_counter(machine), design->order) + square_bytes(design->order);
    return (StageBytes){input, output, VALUE_BYTES * 2 * rows + fmax(finding, fitting), output};
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    (void)spans;
    const int model = state->best_model;
    const marlik_evidence *fit = state->best_fit;
    const ErrorSource source = source_of(state->design);
    TRY(payload_create(payload, DOUBLES_IN(BestFit), error));
    *(BestFit *)payload->values =
        (BestFit){model, fit->alpha, fit->beta, fit->gamma, state->best_output != NULL};
    if (source == FROM_FOLDS || source == FROM_REFIT)
        return source == FROM_REFIT || payload_append(payload, &state->merged[STAGE_FOLD], error);
    TRY(payload_append(payload, &(Payload){state->best_weights, job_order(state->job, model) - 1},
                       error));
    if (source == FROM_WEIGHTS || state->best_output)
        return source == FROM_WEIGHTS || payload_append(payload, state->best_output, error);
    Payload factor = {0};
    const bool done =
        factor_of_model(state, model, &factor, error) && payload_append(payload, &factor, error);
    payload_free(&factor);
    return done;
}

/* ---- The errors ---- */

/* A model that reads the rows gives every row's error, which may be more than the sample holds. */
static bool refit_errors(TaskRun *run, const RowSet *sample, HeldOutErrors errors) {
    const RowSet all = job_rows(run->job, FULL_DATA);
    Fitted *fitted = run_open_model(run, run->design->lead);
    double *residuals = POOL_NEW(&run->pool, double, all.source->n_rows);
    double *variances = POOL_NEW(&run->pool, double, all.source->n_rows);
    TRY(run_has_memory(run) && fitted_fit_rows(fitted, &all, run->error) &&
        succeeded(fitted->model.type->leave_one_out(fitted, residuals, variances), run->error));
    for (int64_t i = 0; i < errors.n_sampled; i++) {
        errors.residuals[i] = residuals[row_set_row(sample, i)];
        errors.variances[i] = variances[row_set_row(sample, i)];
    }
    return true;
}

/* Of the functions as the prior scales them, if it does. Frees the task's input. */
static bool make_posterior(TaskRun *run, const BestFit *best, double *given, Pool *pool,
                           Posterior *posterior) {
    if (best->has_fit_output) {
        const FitOutput output = fit_output_view(run->job, (int)best->model, given);
        *posterior = fit_output_posterior(pool, run->job, &output.fit, output.root);
        payload_free(run->input);
        return succeeded(pool_status(pool), run->error);
    }
    Fitted *fitted = run_open_model(run, (int)best->model);
    fitted->fit = (marlik_evidence){.alpha = best->alpha, .beta = best->beta, .gamma = best->gamma};
    LOCAL_POOL own = {0};
    Factor factor;
    TRY(succeeded(factor_unpack_new(&own, job_order(run->job, (int)best->model), given, &factor),
                  run->error));
    payload_free(run->input);
    return succeeded(fitted_column_posterior(fitted, pool, &factor, posterior), run->error);
}

/* The weights are of the unscaled functions, and a grouped model has no root. A row that all but
 * determines its own fit is given no residual. */
static bool leave_rows_out(TaskRun *run, const BestFit *best, const Posterior *posterior,
                           const RowSet *sample, HeldOutErrors errors) {
    const double *scales = model_column_scales(&run->design->model, run->context);
    RowStream *stream = &run->stream;
    TRY(run_open_stream(run, (int)best->model));
    FOR_PARTS (rows, row_set_all(sample), stream->capacity) {
        const int n = (int)rows.count;
        double *residuals = errors.residuals + rows.first, leverages[MAX_READ_ROWS];
        TRY(row_stream_read(stream, sample, rows, run->error));
        append_values(residuals, stream->block.t, n);
        row_stream_predict(stream, n, posterior->n_weights, posterior->weights, -1, residuals);
        for (int64_t j = 1; scales && j < posterior->n_weights; j++)
            cblas_dscal(n, scales[j - 1], stream->matrix + j * stream->ld, 1);
        if (posterior->root)
            posterior_leverages(posterior, stream->matrix, n, stream->ld, leverages);
        for (int i = 0; i < n; i++) {
            const double weight = stream->block.weights[i];
            const double slack =
                1 - (posterior->root ? weight * leverages[i]
                                     : best->gamma / (double)sample->source->n_rows);
            residuals[i] = slack < MIN_SLACK ? NAN : -residuals[i] / slack;
            errors.variances[rows.first + i] = 1 / (best->beta * weight * slack);
        }
    }
    return true;
}

static bool find_errors(TaskRun *run, const RowSet *sample, HeldOutErrors errors) {
    BestFit *given = (BestFit *)run->input->values;
    const BestFit best = *given;
    const ErrorSource source = source_of(run->design);
    if (source == FROM_REFIT)
        return refit_errors(run, sample, errors);
    if (source == FROM_FOLDS) {
        const HeldOutErrors folds = held_out_view(run->job, run->design, given->values);
        append_values(errors.residuals, folds.residuals, folds.n_sampled);
        append_values(errors.variances, folds.variances, folds.n_sampled);
        return true;
    }
    LOCAL_POOL pool = {0};
    Posterior posterior = {.n_weights = job_order(run->job, (int)best.model) - 1};
    double *weights = POOL_NEW(&pool, double, posterior.n_weights);
    TRY(succeeded(pool_status(&pool), run->error));
    append_values(weights, given->values, posterior.n_weights);
    weights[0] -= job_origin(run->job);
    TRY(source == FROM_WEIGHTS ||
        make_posterior(run, &best, given->values + posterior.n_weights, &pool, &posterior));
    posterior.weights = weights;
    return leave_rows_out(run, &best, &posterior, sample, errors);
}

/* The lag-1 correlation of the residuals in sds, if it is large and past chance at 1e-4. */
static double serial_correlation(HeldOutErrors errors) {
    double squares = 0, products = 0, last = 0;
    for (int64_t i = 0; i < errors.n_sampled; i++) {
        const double z = errors.residuals[i] / sqrt(errors.variances[i]);
        if (!isfinite(z))
            continue;
        squares += square(z);
        products += z * last;
        last = z;
    }
    return products > squares * fmax(0.3, 3.7 / sqrt((double)errors.n_sampled)) ? products / squares
                                                                                : 0;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const int model = (int)((const BestFit *)run->input->values)->model,
              n_inputs = job->dataset.n_inputs;
    const RowSet sample = sample_of(job, run->design, model);
    const int64_t n = row_set_all(&sample).count;
    const HeldOutErrors errors = {NULL, n, POOL_NEW(&run->pool, double, n),
                                  POOL_NEW(&run->pool, double, n)};
    TRY(run_has_memory(run) && find_errors(run, &sample, errors));
    fitted_close(&run->fitted);
    row_stream_close(&run->stream);

    const RowBlock all = row_block_create(&run->pool, n, n_inputs);
    const marlik_scale *scales = job->grid.models[model].scales;
    CalibrationWork *work = calibration_work_new(&run->pool, (int)n, n_inputs);
    TRY(run_has_memory(run));
    FOR_PARTS (rows, row_set_all(&sample), MAX_READ_ROWS) {
        RowBlock part = {n, all.x + rows.first, all.t + rows.first, all.weights + rows.first};
        TRY(row_set_read(&sample, rows, &part, run->error));
    }
    const int64_t degrees =
        sample.source->n_rows - (job->config.prior.intercept == MARLIK_INTERCEPT_FLAT);
    const HeldOutRows held_out = {(int)n,           n_inputs,         all.x,          n, scales,
                                  errors.residuals, errors.variances, (double)degrees};
    Calibration *calibration = (Calibration *)run->output->values;
    TRY(succeeded(calibration_fit(work, &held_out, calibration), run->error));
    calibration->serial_correlation = job->dataset.groups ? 0 : serial_correlation(errors);
    return true;
}

const StageType calibrate_stage = {.id = 10,
                                   .after_ranking = true,
                                   .waits_for = waits_for,
                                   .plan = plan,
                                   .output_size = output_size,
                                   .bytes = bytes,
                                   .input = input,
                                   .run = run_task,
                                   .merge = keep_only_output,
                                   .is_needed = is_needed};
