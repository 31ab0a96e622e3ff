/* EFFECTS: the best model's posterior and a fixed sample of the rows -> the inputs that matter
 * most, with their shares and curves. */
#include "stage/effects/effects.h"

#include "base/status.h"
#include "stage/factor.h"
#include "stage/restore.h"

enum { MAX_SAMPLE_VALUES = 1 << 18, LEAST_SAMPLE = 256, MOST_PAIRS = 1024, LEAST_PAIRS = 128 };

/* The quadrature and the curves are made coarser for a model that would need more than this. */
#define AMPLE_SECONDS 0.5

static bool is_explained(const Job *job, const Design *design, int model) {
    const Model *own = &job->grid.models[model];
    return job->config.effects && (!design->grouped || own->n_basis <= MAX_UNGROUPED_BASIS) &&
           (own->type->is_tuned || own->n_basis <= MAX_EXPLAINED_BASIS);
}

int effects_largest_model(const Job *job, const Design *design) {
    for (int i = design->n_models - 1; i >= 0; i--)
        if (is_explained(job, design, design->models[i]))
            return design->models[i];
    return -1;
}

bool effects_are_needed(const DesignState *state) {
    return is_explained(state->job, state->design, state->model);
}

static int most_points(const Job *job) {
    int most = CURVE_NODES;
    for (int d = 0; d < job->dataset.n_inputs; d++)
        most = MAX(most, curve_most_points(job->dataset.inputs[d].scale.n_levels));
    return most;
}

static int64_t curve_offset(const Job *job, int position) {
    return DOUBLES_IN(EffectsOutput) + (1 + DOUBLES_IN(Estimate95)) * most_points(job) * position;
}

typedef struct {
    double *x;
    Estimate95 *y;
} EffectCurve;

static EffectCurve effect_curve(const Job *job, double *output, int position) {
    double *x = output + curve_offset(job, position);
    return (EffectCurve){x, (Estimate95 *)(x + most_points(job))};
}

static RowSet sample_of(const Job *job, int64_t most_rows) {
    const int64_t affordable = MAX(MAX_SAMPLE_VALUES / job->dataset.n_inputs, LEAST_SAMPLE);
    return row_set_sample(job_rows(job, FULL_DATA), MIN(affordable, most_rows));
}

typedef struct {
    int n_rounds, n_pairs;
    double seconds;
} Effort;

static Effort effort_of(const Job *job, int model) {
    const Model *own = job_model(job, model);
    const ModelSeconds cost = own->type->seconds(own);
    const double m = own->n_basis, count = effects_most(job), mean = cost.mean;
    const double drawn =
        cost.variance + SURFACE_DRAWS * cost.draw + (mean + 2 * m * SURFACE_FUNCTIONS / PEAK_RATE);
    const double n_mixed = count > 1 ? count + 2 : 0, round = n_mixed * SHARE_POINTS * mean;
    Effort effort = {
        .n_rounds = (int)fmax(2, fmin(AMPLE_SECONDS / (round + 1e-9), MAX_SHARE_ROUNDS)),
        .n_pairs =
            (int)fmax(LEAST_PAIRS, fmin(AMPLE_SECONDS / (2 * count * drawn + 1e-9), MOST_PAIRS)),
    };
    effort.seconds = 1e-3 + effort.n_rounds * round +
                     2 * m * square(fmin(m, job_order(job, model))) / PEAK_RATE +
                     (n_mixed * DRAWN_POINTS + 2 * count * effort.n_pairs) * drawn;
    return effort;
}

static StageSet waits_for(const Design *design) {
    (void)design;
    return STAGES_TO_FIT;
}

static StagePlan plan(const Job *job, const Design *design) {
    const int model = effects_largest_model(job, design);
    if (model < 0)
        return (StagePlan){0};
    return (StagePlan){ONE_BLOCK, ONE_BLOCK, effort_of(job, model).seconds, .fallback = true};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)design, (void)spans;
    return curve_offset(job, effects_most(job));
}

double effects_input_bytes(const Job *job, const Design *design) {
    const int order = job_order(job, effects_largest_model(job, design));
    return design_fits_rows(design) ? 0 : VALUE_BYTES * (double)factor_packed_size(order);
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    const int model = effects_largest_model(job, design);
    const double m = job->grid.models[model].n_basis;
    const RowSet sample = sample_of(job, MAX_SAMPLE_ROWS);
    const double inputs =
        2 * ((double)row_set_all(&sample).count + NEW_ROWS) * job->dataset.n_inputs;
    const double quadrature =
        (effects_most(job) + 2) * (SURFACE_FUNCTIONS * NEW_ROWS + MAX_SHARE_ROUNDS * SHARE_POINTS);
    const double posterior = job_model_bytes(job, machine, model).sweep;
    const double input = effects_input_bytes(job, design);
    const double output = VALUE_BYTES * (double)curve_offset(job, effects_most(job));
    return (StageBytes){input, output,
                        input + output + posterior +
                            VALUE_BYTES *
                                (inputs + quadrature + (NEW_ROWS + SURFACE_FUNCTIONS) * m),
                        output};
}

BestModel effects_best_model(const DesignState *state) {
    const marlik_evidence *fit = state->fit;
    const EffectsOutput *found = (const EffectsOutput *)state->merged[STAGE_EFFECTS].values;
    const double *without = state->merged[STAGE_OMIT].values;
    const InputSet *set = (const InputSet *)state->merged[STAGE_SUFFICE].values;
    BestModel best = {fit->log_evidence,
                      fit->alpha,
                      fit->beta,
                      fit->status,
                      .count = found ? found->count : 0,
                      .set = set ? *set : (InputSet){.log_evidence = fit->log_evidence}};
    for (int k = 0; found && k < found->count; k++) {
        best.columns[k] = found->inputs[k].column;
        best.without[k] = without ? without[k] : 0;
    }
    return best;
}

bool effects_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error) {
    (void)spans;
    TRY(payload_create(input, DOUBLES_IN(BestModel), error));
    *(BestModel *)input->values = effects_best_model(state);
    if (design_fits_rows(state->design))
        return true;
    Payload factor;
    TRY(factor_of_model(state, state->model, &factor, error));
    const bool done = payload_append(input, &factor, error);
    payload_free(&factor);
    return done;
}

bool effects_read_sample(TaskRun *run, int64_t most_rows, InputSample *sample) {
    const RowSet set = sample_of(run->job, most_rows);
    const Span all = row_set_all(&set);
    const int n_inputs = run->job->dataset.n_inputs;
    RowBlock block = row_block_create(&run->pool, 64, n_inputs);
    double *x = POOL_NEW(&run->pool, double, all.count *n_inputs);
    TRY(run_has_memory(run));
    FOR_PARTS (rows, all, block.capacity) {
        TRY(row_set_read(&set, rows, &block, run->error));
        for (int64_t d = 0; d < n_inputs; d++)
            append_values(x + d * all.count + rows.first, block.x + d * block.capacity, rows.count);
    }
    *sample = input_sample_new(&run->pool, job_model(run->job, run->model), (int)all.count, x);
    return run_has_memory(run);
}

static marlik_status explain(const Job *job, int model, Surface *surface, double *values) {
    EffectsOutput *output = (EffectsOutput *)values;
    const Effort effort = effort_of(job, model);
    ChosenInputs chosen;
    Estimate95 main[MAX_EFFECTS], total[MAX_EFFECTS];
    bool is_dependent[MAX_EFFECTS];
    PASS(effects_choose(surface, &chosen));
    PASS(effects_find_dependent(&surface->sample, &chosen, is_dependent));
    int dependent = -1;
    for (int k = 0; k < chosen.count && dependent < 0; k++)
        dependent = is_dependent[k] ? chosen.inputs[k] : -1;
    if (dependent < 0)
        PASS(effects_shares(surface, &chosen, effort.n_rounds, job->config.seed, main, total));
    output->count = chosen.count;
    output->dependent = dependent;
    for (int k = 0; k < chosen.count; k++) {
        const Estimate95 none = {NAN, NAN, NAN};
        const EffectCurve curve = effect_curve(job, values, k);
        output->inputs[k].column = chosen.inputs[k];
        output->inputs[k].main = dependent < 0 ? main[k] : none;
        output->inputs[k].total = dependent < 0 ? total[k] : none;
        output->inputs[k].n_points =
            effects_curve(surface, chosen.inputs[k], effort.n_pairs, curve.x, curve.y);
        if (output->inputs[k].n_points < 0)
            return MARLIK_NO_MEMORY;
    }
    return MARLIK_OK;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const BestModel *best = (const BestModel *)run->input->values;
    const int model = run->model;
    const marlik_evidence fit = {0, best->alpha, best->beta, 0, (marlik_fit_status)best->status};
    const StageRemains remains = {&fit, run->input->values + DOUBLES_IN(BestModel),
                                  job_order(job, model), .context = run->context};
    Fitted *fitted = &run->fitted;
    Surface surface;
    InputSample sample;
    return job_restore(job, model, &remains, fitted, run->error) &&
           succeeded(fitted_prepare(fitted), run->error) &&
           effects_read_sample(run, MAX_SAMPLE_ROWS, &sample) &&
           succeeded(surface_create(&run->pool, fitted, &sample, job->config.seed, &surface),
                     run->error) &&
           succeeded(explain(job, model, &surface, run->output->values), run->error);
}

const StageType effects_stage = {.id = 11,
                                 .after_ranking = true,
                                 .waits_for = waits_for,
                                 .plan = plan,
                                 .output_size = output_size,
                                 .bytes = bytes,
                                 .input = effects_input,
                                 .run = run_task,
                                 .merge = keep_only_output,
                                 .is_needed = effects_are_needed};

/* Inputs that the model was not given do nothing. */
static void add_unused(const Job *job, Effects *effects) {
    const int n_used = effects->count;
    const double share = n_used > 0 && !isnan(effects->inputs[0].total.value) ? 0 : NAN;
    for (int column = 0; effects->count < effects_most(job); column++) {
        bool is_used = false;
        for (int k = 0; k < n_used; k++)
            is_used |= effects->inputs[k].column == column;
        if (is_used)
            continue;
        const Column *input = &job->dataset.inputs[column];
        effects->inputs[effects->count++] = (Effect){input->name,
                                                     column,
                                                     0,
                                                     {share, share, share},
                                                     {share, share, share},
                                                     .set_evidence = NAN,
                                                     .stands_in_for = -1};
        effects->points[effects->n_points++] = (CurvePoint){column, .x = input->scale.min};
        effects->points[effects->n_points++] = (CurvePoint){column, .x = input->scale.max};
    }
}

Effects effects_collect(Pool *pool, const DesignState *state) {
    double *values = state->merged[STAGE_EFFECTS].values;
    const EffectsOutput *output = (const EffectsOutput *)values;
    const double *without = state->merged[STAGE_OMIT].values;
    const Column *columns = state->job->dataset.inputs;
    Effects effects = {
        .count = (int)output->count,
        .dependent = output->dependent >= 0 ? columns[(int)output->dependent].name : NULL,
        .centre = state->job->dataset.target.scale.mean,
        .points =
            POOL_NEW(pool, CurvePoint, (int64_t)effects_most(state->job) * most_points(state->job)),
    };
    const double with = state->fit->log_evidence;
    for (int k = 0; effects.points && k < effects.count; k++) {
        const int column = (int)output->inputs[k].column;
        effects.inputs[k] = (Effect){columns[column].name, column, with - without[k],
                                     output->inputs[k].main, .total = output->inputs[k].total};
        const EffectCurve curve = effect_curve(state->job, values, k);
        for (int i = 0; i < output->inputs[k].n_points; i++)
            effects.points[effects.n_points++] = (CurvePoint){column, curve.x[i], curve.y[i]};
    }
    effects_collect_set(state, &effects);
    if (effects.points)
        add_unused(state->job, &effects);
    effects_sort(&effects);
    return effects;
}
