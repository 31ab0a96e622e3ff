/* CALIBRATE: a kept model's held-out errors -> its Calibration. The input is an Allowance, the
 * model's HeldOutErrors, and the job's Baseline. */
#include "predict/own_units.h"
#include "stage/redundancy.h"

enum { OUTPUT_SIZE = (sizeof(Calibration) + sizeof(double) - 1) / sizeof(double) };

typedef struct {
    double has_noise;         /* the errors of an exact fit are rounding, unless it interpolates */
    double may_change_spread; /* not if beta is fixed, or stated errors suffice */
    double beta;
} Allowance;

static StageSet waits_for(const Design *design) {
    (void)design;
    return HELD_OUT_STAGES;
}

static StagePlan plan(const Job *job, const Design *design) {
    const marlik_scale *target = &job->dataset.target.scale;
    const bool has_errors =
        design->stages[STAGE_FOLD].n_tasks + design->stages[STAGE_LEAVE_OUT].n_tasks > 0;
    if (target->min == target->max || !has_errors)
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, ONE_BLOCK,
                       calibration_seconds((int)held_out_rows(job), job->dataset.n_inputs),
                       .fallback = true};
}

static bool is_needed(const DesignState *state) {
    return state->design->stages[STAGE_FOLD].n_tasks > 0 || leave_out_stage.is_needed(state);
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return OUTPUT_SIZE;
}

typedef struct {
    const Job *job;
    OwnUnits units;
    int64_t n_rows;
    RowBlock rows;                 /* the held-out sample, on the modelled scale */
    double *sds, *lifts, *scratch; /* [n_rows] */
    CalibrationWork *work;
} Calibrator;

static Calibrator calibrator_new(Pool *pool, const Job *job) {
    const DataConfig *data = &job->config.data;
    const int64_t n = held_out_rows(job);
    return (Calibrator){job,
                        {data->transform, data->bounds, job->dataset.is_two_valued, 0},
                        n,
                        row_block_create(pool, n, job->dataset.n_inputs),
                        POOL_NEW(pool, double, n),
                        POOL_NEW(pool, double, n),
                        POOL_NEW(pool, double, n),
                        calibration_work_new(pool, (int)n, job->dataset.n_inputs)};
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)design;
    const double input = VALUE_BYTES * (double)(held_out_size(job) + baseline_size(job));
    const double output = VALUE_BYTES * OUTPUT_SIZE;
    Pool counter = machine_counter(machine);
    (void)calibrator_new(&counter, job);
    return (StageBytes){input, output, input + output + counter.bytes, output};
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    (void)spans;
    const marlik_evidence *fit = state->fit;
    const Config *config = &state->job->config;
    const Dataset *dataset = &state->job->dataset;
    const int64_t n_units =
        dataset->groups && config->check ? dataset->n_groups : dataset->train->n_rows;
    const bool interpolates =
        state->design->stages[STAGE_FOLD].n_tasks > 0 && 2 * fit->gamma > (double)n_units;
    TRY(payload_create(payload, DOUBLES_IN(Allowance), error));
    *(Allowance *)payload->values = (Allowance){fit->status != MARLIK_FIT_EXACT || interpolates,
                                                config->calibrate && config->prior.beta == 0 &&
                                                    fit->beta != config->prior.max_beta,
                                                fit->beta};
    return payload_append(payload, state->errors, error) &&
           payload_append(payload, state->baseline, error);
}

static bool read_rows(Calibrator *self, Error *error) {
    const RowBlock *all = &self->rows;
    RowSet sample = held_out_sample(self->job);
    sample.origin = 0;
    FOR_PARTS (rows, row_set_all(&sample), MAX_READ_ROWS) {
        RowBlock part = {all->capacity, all->x + rows.first, all->t + rows.first,
                         all->weights + rows.first};
        TRY(row_set_read(&sample, rows, &part, error));
    }
    return true;
}

static bool is_sorted(const double *values, int64_t count) {
    bool rises = false, falls = false;
    for (int64_t i = 1; i < count; i++) {
        rises |= values[i] > values[i - 1];
        falls |= values[i] < values[i - 1];
    }
    return rises != falls;
}

/* Then residuals run together however independent the rows are. A series that only grows is not
 * meant, as its time is sorted too. */
static bool is_sorted_by_target(const Calibrator *self) {
    for (int d = 0; d < self->job->dataset.n_inputs; d++)
        if (is_sorted(self->rows.x + d * self->n_rows, self->n_rows))
            return false;
    return is_sorted(self->rows.t, self->n_rows);
}

/* The correlation of the residuals, in sds, of rows that are neighbours in the file, if it is large
 * and past chance at 1e-4. */
static double serial_correlation(const Job *job, HeldOutErrors errors) {
    const RowSet sample = held_out_sample(job);
    double n_rows = 0, n_pairs = 0, squares = 0, products = 0, last = 0;
    int64_t next_row = -1;
    for (int64_t i = 0; i < errors.n_sampled; i++) {
        const double z = errors.residuals[i] / sqrt(errors.variances[i]);
        if (!isfinite(z))
            continue;
        const int64_t row = row_set_row(&sample, i);
        n_rows++;
        squares += square(z);
        n_pairs += row == next_row;
        products += row == next_row ? z * last : 0;
        last = z;
        next_row = row + 1;
    }
    const double correlation = products / (n_pairs + 1) / (squares / n_rows);
    return correlation > fmax(0.3, 3.7 / sqrt(n_pairs + 1)) ? correlation : 0;
}

/* Twice the leverage that 95% of the held-out rows stay under. */
static double tested_leverage(Calibrator *self, HeldOutErrors errors, double beta) {
    int64_t n = 0;
    for (int64_t i = 0; i < self->n_rows; i++)
        if (isfinite(errors.variances[i]))
            self->scratch[n++] = beta * errors.variances[i] - 1 / self->rows.weights[i];
    sort_doubles(self->scratch, n);
    return n > 0 ? fmax(2 * self->scratch[n * 19 / 20], 0) : 0;
}

/* Into self->scratch. A target on a bound may have been cut off there, so a tiny residual does not
 * show that the errors are tiny. It counts as half an sd. */
static const double *telling_residuals(Calibrator *self, HeldOutErrors errors) {
    const Bounds ends = bounds_ends(self->units.bounds);
    double (*const forward)(double) = transform_types[self->units.transform].forward;
    for (int64_t i = 0; i < self->n_rows; i++) {
        const double t = self->rows.t[i], least = sqrt(errors.variances[i]) / 2;
        const bool is_cut = t == forward(ends.low) || t == forward(ends.high);
        self->scratch[i] =
            is_cut && fabs(errors.residuals[i]) < least ? least : errors.residuals[i];
    }
    return self->scratch;
}

static bool fit_spread(Calibrator *self, int model, HeldOutErrors errors, const Allowance *allowed,
                       Calibration *calibration, Error *error) {
    const Job *job = self->job;
    const int64_t degrees =
        job->dataset.train->n_rows - (job->config.prior.intercept == MARLIK_INTERCEPT_FLAT);
    const int group_input = dataset_group_input(&job->dataset);
    const HeldOutRows rows = {(int)self->n_rows,
                              job->dataset.n_inputs,
                              self->rows.x,
                              self->n_rows,
                              job->grid.models[model].scales,
                              telling_residuals(self, errors),
                              errors.variances,
                              (double)degrees,
                              held_out_redundancy(job, errors),
                              group_input >= 0 ? &group_input : NULL};
    TRY(succeeded(calibration_fit(self->work, &rows, calibration), error));
    /* Errors on new groups are mostly in their levels, and cannot show that the noise is less. */
    const bool narrows_noise =
        group_input >= 0 && calibration->typical_scale * calibration_tail_factor(calibration) < 1;
    calibration->tested_leverage = tested_leverage(self, errors, allowed->beta);
    if (!allowed->may_change_spread || narrows_noise)
        *calibration = (Calibration){.held_out = calibration->held_out};
    return true;
}

static Odds fit_odds(Calibrator *self, HeldOutErrors errors, Baseline baseline) {
    const double *t = self->rows.t;
    double *outcomes = self->scratch;
    for (int64_t i = 0; i < self->n_rows; i++) {
        outcomes[i] = round(own_coded(&self->units, t[i]));
        self->lifts[i] = own_coded(&self->units, t[i] - errors.residuals[i]) -
                         own_coded(&self->units, t[i] - baseline.residuals[i]);
    }
    return odds_fit(&(OddsRows){self->n_rows, outcomes, self->lifts, self->rows.weights});
}

/* At self->sds. */
static Smearing fit_smearing(Calibrator *self, const double *residuals) {
    const SmearingRows rows = {self->n_rows, self->rows.t, residuals, self->sds};
    return smearing_fit(self->units.transform, &rows, self->scratch);
}

/* Of the mean that `predict` would give, over the rows that have a value in self->sds. */
static double own_rmse(const Calibrator *self, const Calibration *calibration,
                       const double *residuals) {
    double squares = 0, weight = 0;
    for (int64_t i = 0; i < self->n_rows; i++) {
        if (!isfinite(self->sds[i]))
            continue;
        const double t = self->rows.t[i];
        const MeanAndSpreads modelled = {t - residuals[i], self->sds[i], 0};
        const double mean = own_moments(&self->units, calibration, modelled).mean;
        squares +=
            self->rows.weights[i] * square(transform_types[self->units.transform].back(t) - mean);
        weight += self->rows.weights[i];
    }
    return sqrt(squares / weight);
}

/* Over the same rows as the model's. It replaces self->sds by the constant's. */
static double baseline_rmse(Calibrator *self, Baseline baseline) {
    for (int64_t i = 0; i < self->n_rows; i++)
        self->sds[i] = isfinite(self->sds[i]) ? self->job->dataset.target.scale.sd : NAN;
    const Calibration constant = {.smearing = fit_smearing(self, baseline.residuals)};
    return own_rmse(self, &constant, baseline.residuals);
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const Allowance *allowed = (const Allowance *)run->input->values;
    double *values = run->input->values + DOUBLES_IN(Allowance);
    const HeldOutErrors errors = held_out_view(job, values);
    const Baseline baseline = baseline_view(job, values + held_out_size(job));
    Calibration *calibration = (Calibration *)run->output->values;
    Calibrator self = calibrator_new(&run->pool, job);
    TRY(run_has_memory(run) && read_rows(&self, run->error));

    const bool has_spread = allowed->has_noise && !self.units.is_two_valued;
    TRY(!has_spread || fit_spread(&self, run->model, errors, allowed, calibration, run->error));
    for (int64_t i = 0; i < self.n_rows; i++)
        self.sds[i] = isfinite(errors.residuals[i])
                          ? sqrt(errors.variances[i]) * calibration_tail_factor(calibration) *
                                calibration_scale(calibration, self.rows.x + i, self.n_rows)
                          : NAN;
    if (has_spread && allowed->may_change_spread)
        calibration->smearing = fit_smearing(&self, errors.residuals);
    if (self.units.is_two_valued && job->config.calibrate)
        calibration->odds = fit_odds(&self, errors, baseline);

    HeldOutFacts *facts = &calibration->held_out;
    if (allowed->has_noise && !job->dataset.groups && !is_sorted_by_target(&self))
        facts->serial_correlation = serial_correlation(job, errors);
    facts->rmse = own_rmse(&self, calibration, errors.residuals);
    facts->baseline_rmse = baseline_rmse(&self, baseline);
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
