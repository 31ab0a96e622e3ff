/* CALIBRATE: a kept model's held-out errors -> its Calibration. The input is its HeldOutErrors, and
 * then the job's Baseline. */
#include "predict/calibration.h"
#include "stage/redundancy.h"

enum { OUTPUT_SIZE = (sizeof(Calibration) + sizeof(double) - 1) / sizeof(double) };

static StageSet waits_for(const Design *design) {
    (void)design;
    return HELD_OUT_STAGES;
}

static StagePlan plan(const Job *job, const Design *design) {
    const marlik_scale *target = &job->dataset.target.scale;
    const bool has_errors =
        design->stages[STAGE_FOLD].n_tasks + design->stages[STAGE_LEAVE_OUT].n_tasks > 0;
    if (!job->config.calibrate || job->config.prior.beta > 0 || target->min == target->max ||
        !has_errors)
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, ONE_BLOCK,
                       calibration_seconds((int)held_out_rows(job), job->dataset.n_inputs),
                       .fallback = true};
}

/* The errors of an exact fit are rounding, unless it interpolates. Stated errors are a floor. */
static bool is_needed(const DesignState *state) {
    const marlik_evidence *fit = state->fit;
    const bool has_folds = state->design->stages[STAGE_FOLD].n_tasks > 0;
    const Dataset *dataset = &state->job->dataset;
    const bool interpolates = 2 * fit->gamma > (double)(dataset->groups && state->job->config.check
                                                            ? dataset->n_groups
                                                            : dataset->train->n_rows);
    return fit->beta != state->job->config.prior.max_beta &&
           (fit->status != MARLIK_FIT_EXACT || (has_folds && interpolates)) &&
           (has_folds || leave_out_stage.is_needed(state));
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return OUTPUT_SIZE;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)design;
    const double input = VALUE_BYTES * (double)(held_out_size(job) + baseline_size(job));
    const double output = VALUE_BYTES * OUTPUT_SIZE;
    Pool counter = machine_counter(machine);
    (void)row_block_create(&counter, held_out_rows(job), job->dataset.n_inputs);
    (void)calibration_work_new(&counter, (int)held_out_rows(job), job->dataset.n_inputs);
    return (StageBytes){input, output, input + output + counter.bytes, output};
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    (void)spans;
    return payload_append(payload, state->errors, error) &&
           payload_append(payload, state->baseline, error);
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
    const int model = run->model, n_inputs = job->dataset.n_inputs;
    const RowSet sample = held_out_sample(job);
    const HeldOutErrors errors = held_out_view(job, run->input->values);
    const int64_t n = errors.n_sampled;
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
    const HeldOutRows held_out = {(int)n,
                                  n_inputs,
                                  all.x,
                                  n,
                                  scales,
                                  errors.residuals,
                                  errors.variances,
                                  (double)degrees,
                                  held_out_redundancy(job, errors)};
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
