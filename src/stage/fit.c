/* FIT: a model's factor -> its evidence, posterior and estimators on the full data. A group makes
 * the factor itself, and also finds the leave-one-out errors. */
#include "stage/fit.h"

#include <string.h>

#include "infer/fitter.h"
#include "stage/factor.h"
#include "stage/group_shape.h"
#include "stage/learner/full_fit.h"
#include "stage/pass/lms.h"

static FitShape detailed_shape(const Job *job, int model) {
    FitShape shape = job_fit_shape(job, model, 1);
    shape.detailed = true;
    return shape;
}

static int64_t size_before_context(const Job *job, int model) {
    const FitShape shape = detailed_shape(job, model);
    return fit_size(shape) + (design_fits_rows(job_design(job, model)) ? DOUBLES_IN(ResidualSums)
                                                                       : triangle(shape.n_weights));
}

FitOutput fit_output_view(const Job *job, int model, double *values) {
    const FitShape shape = detailed_shape(job, model);
    const bool has_sums = design_fits_rows(job_design(job, model));
    double *tail = values + fit_size(shape);
    return (FitOutput){fit_view(shape, values), has_sums ? NULL : tail,
                       has_sums ? (ResidualSums *)tail : NULL,
                       values + size_before_context(job, model)};
}

void fit_output_set_root(FitOutput *output, const Posterior *posterior) {
    for (int64_t j = 0; j < posterior->n_free; j++)
        append_values(output->root + triangle(j), posterior->root + j * posterior->n_free, j + 1);
}

Posterior fit_output_posterior(Pool *pool, const Job *job, const Fit *fit,
                               const double *packed_root) {
    const marlik_evidence evidence = fit_evidence(fit);
    Posterior posterior =
        posterior_shape(fit->n_weights - 1, job->config.prior.intercept, &evidence);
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
    const FitSettings settings = job_fit_settings(job, design->lead);
    StagePlan stage = {blocks_of(design->n_models, 1), .inner = ONE_BLOCK};
    for (int i = 0; i < design->n_models; i++) {
        const double order = job_order(job, design->models[i]);
        stage.seconds +=
            fitter_seconds(&settings, order, (double)settings.n_rows) + stacking_seconds(order);
        stage.width += pow(order / design->order, 3);
    }
    if (design_is_tuned(design))
        stage.seconds = learner_seconds(job, design, (double)settings.n_rows, false) +
                        (design->kind == DESIGN_SHRUNK ? stacking_seconds(design->order) : 0);
    if (design->grouped)
        stage.seconds =
            stage.seconds + leverage_seconds(job, design->order) + factor_seconds(job, design);
    return stage;
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    return size_before_context(job, design->models[spans.outer.first]) +
           (context_stage(design) == STAGE_FIT ? context_size(job, design) : 0);
}

/* The factor, and in turn its packed form, the fitter, and the posterior with its scratch. The
 * output counts among what is merged. */
static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    StageBytes need = {0};
    for (int i = 0; i < design->n_models; i++) {
        need.output = VALUE_BYTES * (double)output_size(job, design, (TaskSpans){.outer = {i, 1}});
        need.merged += need.output;
    }
    const double lms = lms_bytes(job, design, need.output);
    if (design->grouped) {
        need.task = fmax(group_fit_bytes(job, design, true), lms);
        return need;
    }
    if (design_fits_rows(design)) {
        need.task = learner_bytes(job, design);
        return need;
    }
    const FitSettings settings = job_fit_settings(job, design->lead);
    const double factor = upper_bytes(machine, design->order);
    const double fitting = design_is_tuned(design)
                               ? learner_bytes(job, design)
                               : fitter_bytes(&settings, design->order, (double)settings.n_rows);
    const double posterior = square_bytes(design->order) + fmax(factor, need.output);
    need.input = packed_bytes(design);
    need.task = panel_bytes(design) + fmax(factor + fmax(fitting, posterior) - need.output, lms);
    return need;
}

static bool input(const DesignState *state, TaskSpans spans, Payload *payload, Error *error) {
    return design_fits_rows(state->design) ||
           factor_of_model(state, state->design->models[spans.outer.first], payload, error);
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    const int model = run->design->models[run->spans.outer.first];
    FitOutput output = fit_output_view(job, model, run->output->values);
    if (design_is_tuned(run->design))
        return (run->design->kind == DESIGN_SHRUNK ? fit_shrunk : fit_among_rows)(run, &output);

    Factor factor = factor_new(&run->pool, job_order(job, model));
    TRY(run_has_memory(run));
    factor_unpack(&factor, run->input->values);
    payload_free(run->input);

    const FitSettings settings = job_fit_settings(job, model);
    const Problem problem =
        problem_of(&factor, factor_basis(factor.order), settings.prior.intercept);
    Posterior posterior;
    TRY(succeeded(fit_with_posterior(&run->pool, &settings, &problem, &output.fit, &posterior),
                  run->error));
    fit_output_set_root(&output, &posterior);
    pool_release(&run->pool);
    return lms_fill(job, model, (Span){FULL_DATA, 1}, &output.fit, run->error);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    const Design *design = state->design;
    if (context_stage(design) == STAGE_FIT) {
        const Payload found = {fit_output_view(state->job, design->lead, output->values).context,
                               context_size(state->job, design)};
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
