/* OMIT: one input -> the evidence of the best model when it is fitted again without it, prior and
 * all. A process on centres is compared on the sample that tuned it, so its last task omits
 * nothing. */
#include <string.h>

#include "base/status.h"
#include "infer/fitter.h"
#include "predict/process_inputs.h"
#include "rows/survey.h"
#include "stage/effects/effects.h"
#include "stage/factor.h"

typedef struct {
    TaskRun *run;
    int index;
    const Model *model;
    int column; /* or -1 */
    marlik_scale *scales;
    marlik_basis *basis;
    bool same_basis; /* as the model's, so that its factor serves */
    int n_terms, *terms;
} Omission;

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT | STAGE_BIT(STAGE_EFFECTS);
}

static StagePlan plan(const Job *job, const Design *design) {
    const int model = effects_largest_model(job, design);
    if (model < 0)
        return (StagePlan){0};
    const double n_rows = (double)job->dataset.train->n_rows, order = job_order(job, model);
    const bool on_centres = design->kind == DESIGN_CENTRES;
    double each = qr_seconds(fmin(order, n_rows), order) + reduction_seconds(n_rows, order);
    if (model_is_tuned(&job->grid.models[model]))
        each = learner_seconds(job, design, on_centres ? fmin(n_rows, TUNING_ROWS) : n_rows,
                               model_is_process(&job->grid.models[model]));
    const int n_tasks = effects_most(job) + on_centres;
    return (StagePlan){ONE_BLOCK, blocks_of(n_tasks, 1), n_tasks * each, .fallback = true};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)job, (void)design, (void)spans;
    return 1;
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const int model = effects_largest_model(job, design);
    const double input = effects_input_bytes(job, design), order = job_order(job, model);
    const double factors = design_fits_rows(design) ? 0 : 2 * upper_bytes(machine, order);
    const double fitting =
        model_is_tuned(&job->grid.models[model]) ? learner_bytes(job, design) : square_bytes(order);
    return (StageBytes){.input = input, .task = input + factors + fitting};
}

static bool plain_evidence(Omission *self, const Factor *factor, double *log_evidence) {
    TaskRun *run = self->run;
    FitSettings settings = job_fit_settings(run->job, self->index);
    settings.n_estimators = 0;
    settings.n_rows = factor->n_rows;
    const Problem problem =
        problem_of(factor, factor_basis(factor->order), settings.prior.intercept);
    Fitter fitter = fitter_new(&run->pool, &settings, problem.n_basis);
    fitter.backend.omits_mean = true;
    const FitShape shape = {problem.n_basis + 1, 1, 1, false};
    double *values = POOL_NEW(&run->pool, double, fit_size(shape));
    TRY(run_has_memory(run));
    Fit fit = fit_view(shape, values);
    TRY(succeeded(fit_model(fitter_backend(&fitter, &problem), &settings, &fit, 0), run->error));
    *log_evidence = fit.log_evidence[0];
    return true;
}

static ThetaStart cold_start(const Omission *self) {
    return (ThetaStart){.least_noise = job_fit_settings(self->run->job, self->index).least_noise};
}

/* ---- A basis ---- */

/* Every term of a tensor part has every input, so the part itself must lose it. */
static bool choose_terms(Omission *self) {
    const ModelSpec *spec = &self->model->spec;
    Pool *pool = &self->run->pool;
    const int n_inputs = self->run->job->dataset.n_inputs;
    marlik_part *parts = POOL_NEW(pool, marlik_part, spec->n_parts);
    self->terms = POOL_NEW(pool, int, self->model->n_basis);
    self->same_basis = true;
    for (int p = 0; p < spec->n_parts && !pool->exhausted; p++) {
        const marlik_part *part = &spec->parts[p];
        const int n_given = part->n_inputs > 0 ? part->n_inputs : n_inputs;
        int *left = part->tensor ? POOL_NEW(pool, int, n_given) : NULL, n_left = 0, n_numbers = 0;
        for (int i = 0; left && i < n_given; i++) {
            left[n_left] = part->n_inputs > 0 ? part->inputs[i] : i;
            n_numbers += self->scales[left[n_left]].n_levels == 0;
            n_left += left[n_left] != self->column;
        }
        parts[p] = *part;
        if (n_numbers > 1 && n_left < n_given && self->scales[self->column].n_levels == 0) {
            parts[p].inputs = left;
            parts[p].n_inputs = n_left;
            self->same_basis = false;
        }
    }
    TRY(run_has_memory(self->run) &&
        succeeded(marlik_basis_create(parts, spec->n_parts, self->scales, n_inputs, &self->basis),
                  self->run->error));
    for (int term = 0; term < marlik_basis_size(self->basis); term++) {
        TermAnatomy anatomy;
        basis_term_anatomy(self->basis, term, &anatomy);
        bool has_input = false;
        for (int k = 0; k < anatomy.n_inputs; k++)
            has_input |= anatomy.inputs[k] == self->column;
        if (!has_input)
            self->terms[self->n_terms++] = term;
    }
    return true;
}

/* The chosen terms at some of the rows, for which phi has room. */
static bool read_terms(Omission *self, Span rows, RowBlock *block, double *phi, double *targets,
                       double *weights) {
    const RowSet set = job_rows(self->run->job, FULL_DATA);
    FOR_PARTS (part, rows, block->capacity) {
        const Span place = {part.first - rows.first, part.count};
        TRY(row_set_read(&set, part, block, self->run->error));
        row_block_copy_targets(block, place, targets, weights);
        marlik_basis_evaluate_terms(self->basis, self->terms, self->n_terms, part.count, block->x,
                                    block->capacity, phi + place.first, rows.count);
    }
    return true;
}

/* In one piece if there are more terms than rows; otherwise into `factor`, a piece at a time. */
static bool rows_from_data(Omission *self, bool is_dual, Factor *factor, RotatedRows *rotated) {
    TaskRun *run = self->run;
    const Span all = {0, run->job->dataset.train->n_rows};
    const int order = factor_order(self->n_terms);
    const int64_t height = is_dual ? all.count : MAX_READ_ROWS;
    RowBlock block = row_block_create(&run->pool, 64, run->job->dataset.n_inputs);
    double *phi = POOL_NEW(&run->pool, double, height *order);
    double *values = POOL_NEW(&run->pool, double, height *order);
    double *targets = values ? phi + height * self->n_terms : NULL;
    FactorWork work = factor_work_new(&run->pool, is_dual ? 0 : order);
    TRY(run_has_memory(run));
    FOR_PARTS (rows, all, height) {
        TRY(read_terms(self, rows, &block, phi, targets, targets + height));
        const RowTargets given = {(int)rows.count, targets, targets + height};
        *rotated = rotated_from_rows(phi, rows.count, self->n_terms, &given, values);
        if (is_dual)
            return true;
        TRY(succeeded(factor_add_rows(factor, values, rotated->height, rotated->ld, &work),
                      run->error));
        factor->sum_log_weights += rotated->sum_log_weights;
    }
    return true;
}

static bool rows_from_factor(Omission *self, Factor *factor) {
    TaskRun *run = self->run;
    Factor whole = factor_new(&run->pool, job_order(run->job, self->index));
    FactorMaker maker = factor_maker_new(&run->pool, factor->order);
    TRY(run_has_memory(run));
    factor_unpack(&whole, run->input->values + DOUBLES_IN(BestModel));
    const RotatedRows rows = rotated_from_factor(&whole, factor_basis(whole.order));
    return succeeded(factor_of_terms(&maker, &rows, self->terms, self->n_terms, NULL, factor),
                     run->error);
}

static bool omit_from_basis(Omission *self, double *log_evidence) {
    TaskRun *run = self->run;
    TRY(choose_terms(self));
    const bool tuned = model_is_tuned(self->model) && self->n_terms > 0;
    ShrinkageShape shape = {basis_outline_of(self->basis), run->job->dataset.train->n_rows, false};
    shape.outline.n_terms = self->n_terms;
    shape.is_dual = tuned && self->n_terms >= shape.n_rows;
    Factor factor = factor_new(&run->pool, shape.is_dual ? 0 : factor_order(self->n_terms));
    RotatedRows rows = {0};
    TRY(run_has_memory(run));
    TRY(self->same_basis && !design_fits_rows(run->design)
            ? rows_from_factor(self, &factor)
            : rows_from_data(self, shape.is_dual, &factor, &rows));
    if (!tuned)
        return plain_evidence(self, &factor, log_evidence);
    if (!shape.is_dual)
        rows = rotated_from_factor(&factor, self->n_terms);
    ShrinkageSolver *solver = shrinkage_solver_new(&run->pool, self->model->spec.shrinkage, &shape);
    const ThetaStart start = cold_start(self);
    ShrinkageFit shrunk;
    TRY(run_has_memory(run) &&
        succeeded(shrinkage_set_terms(solver, self->basis, self->terms), run->error) &&
        succeeded(shrinkage_fit(solver, &rows, &run->job->config.prior, &start, &shrunk),
                  run->error));
    *log_evidence = shrunk.evidence.log_evidence;
    return true;
}

/* ---- A process ---- */

static ProcessSpec spec_without(const ProcessSpec *whole, int column, int *inputs, double *period) {
    ProcessSpec spec = *whole;
    spec.inputs = inputs;
    spec.n_inputs = spec.season_input = 0;
    for (int i = 0; i < whole->n_inputs; i++) {
        if (i == whole->season_input && process_column(whole, i) == column)
            *period = 0;
        else if (i == whole->season_input)
            spec.season_input = spec.n_inputs;
        if (process_column(whole, i) != column)
            inputs[spec.n_inputs++] = process_column(whole, i);
    }
    return spec;
}

static int column_of(const ProcessSpec *spec, const CovarianceParameter *parameter) {
    return parameter->input < 0 ? -1 : process_column(spec, parameter->input);
}

/* Each parameter that is left starts from its value in the whole model. */
static void inherit_theta(const ProcessSpec *whole_spec, const Covariance *whole,
                          const ProcessSpec *spec, const Covariance *covariance, double *theta) {
    for (int i = 0; i < covariance->n_theta; i++) {
        const CovarianceParameter *own = &covariance->parameters[i];
        theta[i] = own->prior_mean;
        for (int j = 0; j < whole->n_theta; j++)
            if (strcmp(own->name, whole->parameters[j].name) == 0 &&
                column_of(spec, own) == column_of(whole_spec, &whole->parameters[j]))
                theta[i] = whole->theta[j];
    }
}

static bool constant_evidence(Omission *self, const RowTargets *rows, double *log_evidence) {
    Factor factor = factor_new(&self->run->pool, factor_order(0));
    FactorMaker maker = factor_maker_new(&self->run->pool, factor.order);
    return run_has_memory(self->run) &&
           succeeded(factor_of_rows(&maker, NULL, 0, 0, rows, &factor), self->run->error) &&
           plain_evidence(self, &factor, log_evidence);
}

static bool omit_from_process(Omission *self, double *log_evidence) {
    TaskRun *run = self->run;
    const Job *job = run->job;
    const Hyperparameters *tuning = (const Hyperparameters *)run->context;
    const ProcessSpec *whole_spec = &self->model->spec.process;
    int inputs[MAX_COVARIANCE_THETA];
    double period = tuning->period, theta[MAX_COVARIANCE_THETA];
    const ProcessSpec spec = spec_without(whole_spec, self->column, inputs, &period);
    const RowSet set =
        row_set_sample(job_rows(job, FULL_DATA), spec.exact ? MAX_PROCESS_ROWS : TUNING_ROWS);
    const Span all = row_set_all(&set);
    const int n = (int)all.count;
    RowBlock block = row_block_create(&run->pool, 64, job->dataset.n_inputs);
    double *targets = POOL_NEW(&run->pool, double, n), *weights = POOL_NEW(&run->pool, double, n);
    ProcessRows rows = {points_new(&run->pool, n, spec.n_inputs), targets, weights};
    TRY(run_has_memory(run));
    FOR_PARTS (part, all, block.capacity) {
        TRY(row_set_read(&set, part, &block, run->error));
        row_block_copy_targets(&block, part, targets, weights);
        process_add_points(&spec, self->scales, block.x, block.capacity, (int)part.count,
                           &rows.inputs);
    }
    if (spec.n_inputs == 0)
        return constant_evidence(self, &(RowTargets){n, targets, weights}, log_evidence);

    Covariance whole, covariance;
    TRY(succeeded(tuning_covariance(tuning, self->model, self->scales, &whole), run->error) &&
        succeeded(process_covariance(&spec, self->scales, period, &covariance), run->error));
    inherit_theta(whole_spec, &whole, &spec, &covariance, theta);
    Process process = process_new(&run->pool, n, spec.n_inputs, covariance.n_theta);
    ThetaStart start = cold_start(self);
    start.theta = theta;
    start.lambda = tuning->lambda;
    ThetaOptimum tuned;
    TRY(run_has_memory(run) &&
        succeeded(process_tune(&process, &covariance, &rows, &job->config.prior, &start, &tuned),
                  run->error));
    *log_evidence = tuned.evidence.log_evidence;
    return true;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const BestModel *best = (const BestModel *)run->input->values;
    const int64_t position = run->spans.inner.first;
    const bool omits = position < effects_most(job);
    Omission self = {run, (int)best->model, &job->grid.models[(int)best->model],
                     omits ? (int)best->columns[position] : -1,
                     .scales = POOL_NEW(&run->pool, marlik_scale, job->dataset.n_inputs)};
    TRY(run_has_memory(run));
    if (omits && self.column < 0)
        return true;
    model_scales(self.model, &job->dataset, self.scales);
    const bool done = model_is_process(self.model) ? omit_from_process(&self, run->output->values)
                                                   : omit_from_basis(&self, run->output->values);
    marlik_basis_free(self.basis);
    return done;
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    TRY(payload_ensure(&state->merged[STAGE_OMIT], MAX_EFFECTS + 1, error));
    state->merged[STAGE_OMIT].values[spans.inner.first] = output->values[0];
    return true;
}

const StageType omit_stage = {.id = 12,
                              .after_ranking = true,
                              .waits_for = waits_for,
                              .plan = plan,
                              .output_size = output_size,
                              .bytes = bytes,
                              .input = effects_input,
                              .run = run_task,
                              .merge = merge,
                              .is_needed = effects_are_needed};
