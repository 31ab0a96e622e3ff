#include "stage/design_state.h"

enum { WAITING_VALUES = 2 << 20 };

int64_t stage_window(const Job *job, const Design *design, Stage stage) {
    if (!stage_is_ordered(stage))
        return design->n_tasks[stage];
    const Task first = {design->lead, design->grouped, (int16_t)stage, 0};
    return (job->plan.n_ranks >> job->plan.window_halvings) +
           MAX(1, WAITING_VALUES / task_output_size(job, first));
}

bool design_has_factor(const DesignState *state) {
    return state->factor.values && state->factor.values[0] > 0;
}

bool design_model_factor(const DesignState *state, int model, Payload *packed, Error *error) {
    const int n_basis = state->job->grid.models[model].n_basis;
    TRY(payload_create(packed, factor_packed_size(n_basis + 2), error));
    factor_truncate(state->factor.values, state->design->n_basis, n_basis, packed->values);
    return true;
}

static bool refit_input(const DesignState *state, Task task, Payload *input, Error *error) {
    if (!state->design->shortcut)
        return true;
    const int64_t size = state->factor.count;
    const Span replicates = block_span(state->design->replicates, task.index);
    const int64_t n_sums = state->grams.values ? replicates.count * size : 0;
    TRY(payload_create(input, size + n_sums, error));
    double *end = append_values(input->values, state->factor.values, size);
    if (n_sums > 0)
        append_values(end, state->grams.values + replicates.first * size, n_sums);
    return true;
}

static bool score_input(const DesignState *state, Task task, Payload *input, Error *error) {
    const Job *job = state->job;
    const Design *design = state->design;
    const Stage stage = (Stage)task.stage;
    const Span span = score_models(design, task);
    int64_t size = 0;
    for (int64_t i = span.first; i < span.first + span.count; i++)
        size += score_input_size(job, design->models[i], design->grouped, stage);
    TRY(payload_create(input, size, error));
    double *values = input->values;
    for (int64_t i = span.first; i < span.first + span.count; i++) {
        const int model = design->models[i];
        const ModelState *held = &state->models[i];
        const ScoreInput view = score_input_view(job, model, design->grouped, stage, values);
        values = append_values(values, held->fit.values, fit_table_size(job, model, 1));
        if (view.root)
            values =
                append_values(values, fit_output_view(job, model, false, held->fit.values).root,
                              triangle(view.full.n_weights));
        if (view.replicates) {
            const FitTable table =
                fit_table_view(job, model, job->config.replicates, held->replicates.values);
            values = append_values(values, table.weights,
                                   table.n_fits * table.n_replicates * table.n_weights);
        }
    }
    return true;
}

bool design_input(const DesignState *state, Task task, Payload *input, Error *error) {
    *input = (Payload){0};
    switch ((Stage)task.stage) {
    case STAGE_ROOT:
    case STAGE_RESAMPLE:
        return design_model_factor(state, state->design->lead, input, error);
    case STAGE_FIT:
        return task.grouped ||
               design_model_factor(state, state->design->models[task.index], input, error);
    case STAGE_REFIT:
        return refit_input(state, task, input, error);
    case STAGE_SCORE:
    case STAGE_HOLDOUT:
        return score_input(state, task, input, error);
    default:
        return true;
    }
}

static void take_over(Payload *held, Payload *output) {
    payload_free(held);
    *held = *output;
    *output = (Payload){0};
}

static bool ensure(Payload *payload, int64_t count, Error *error) {
    return payload->values || payload_create(payload, count, error);
}

static void add(double *total, const Payload *part) {
    for (int64_t i = 0; i < part->count; i++)
        total[i] += part->values[i];
}

static bool merge_factor(DesignState *state, Payload *output, Error *error) {
    const int order = state->design->n_basis + 2;
    Pool pool = {0};
    Factor total = factor_new(&pool, order), part = factor_new(&pool, order);
    FactorWork work = factor_work_new(&pool, order);
    marlik_status status = pool_status(&pool);
    if (status == MARLIK_OK) {
        factor_unpack(&part, output->values);
        payload_free(output);
        factor_unpack(&total, state->factor.values);
        status = factor_merge(&total, &part, &work);
        factor_pack(&total, state->factor.values);
    }
    pool_release(&pool);
    return succeeded(status, error);
}

static void copy_replicates(const FitTable *to, int64_t to_first, const FitTable *from,
                            int64_t from_first, int64_t count) {
    append_values(to->log_evidence + to_first, from->log_evidence + from_first, count);
    append_values(to->alpha + to_first, from->alpha + from_first, count);
    append_values(to->beta + to_first, from->beta + from_first, count);
    for (int fit = 0; fit < to->n_fits; fit++) {
        to->status[fit] = MAX(to->status[fit], from->status[fit]);
        append_values(fit_table_weights(to, fit, to_first),
                      fit_table_weights(from, fit, from_first), count * to->n_weights);
    }
}

typedef enum { INTO_STATE, INTO_OUTPUT } Direction;

static void copy_refit(const DesignState *state, Task task, double *output, Direction direction) {
    const Job *job = state->job;
    const Span span = block_span(state->design->replicates, task.index);
    for (int i = 0; i < state->design->n_models; i++) {
        const int model = state->design->models[i];
        const FitTable all =
            fit_table_view(job, model, job->config.replicates, state->models[i].replicates.values);
        const FitTable part = fit_table_view(job, model, span.count, output);
        output += fit_table_size(job, model, span.count);
        if (direction == INTO_STATE)
            copy_replicates(&all, span.first, &part, 0, span.count);
        else
            copy_replicates(&part, 0, &all, span.first, span.count);
    }
}

static bool merge_replicates(DesignState *state, Task task, const Payload *output, Error *error) {
    const Job *job = state->job;
    for (int i = 0; i < state->design->n_models; i++)
        TRY(ensure(&state->models[i].replicates,
                   fit_table_size(job, state->design->models[i], job->config.replicates), error));
    copy_refit(state, task, output->values, INTO_STATE);
    return true;
}

bool design_refit_output(const DesignState *state, Task task, Payload *output, Error *error) {
    TRY(payload_create(output, task_output_size(state->job, task), error));
    copy_refit(state, task, output->values, INTO_OUTPUT);
    return true;
}

static bool merge_scores(DesignState *state, Task task, const Payload *output, Error *error) {
    const Stage stage = (Stage)task.stage;
    const Span span = score_models(state->design, task);
    const int64_t size = score_sums_size(state->job, stage);
    for (int64_t i = 0; i < span.count; i++) {
        Payload *held = &state->models[span.first + i].sums[stage == STAGE_HOLDOUT];
        TRY(ensure(held, size, error));
        score_sums_add(state->job, stage, held->values, output->values + i * size);
    }
    return true;
}

bool design_merge(DesignState *state, Task task, Payload *output, Error *error) {
    const Stage stage = (Stage)task.stage;
    if (stage == STAGE_FIT) {
        take_over(&state->models[task.index].fit, output);
    } else if (stage == STAGE_REFIT) {
        return merge_replicates(state, task, output, error);
    } else if (stage == STAGE_SCORE || stage == STAGE_HOLDOUT) {
        return merge_scores(state, task, output, error);
    } else if (stage == STAGE_RESAMPLE) {
        const int64_t size = state->factor.count;
        TRY(ensure(&state->grams, state->job->config.replicates * size, error));
        add(state->grams.values + resample_replicates(state->design, task.index).first * size,
            output);
    } else if (task.index == 0) {
        take_over(&state->factor, output);
    } else if (stage == STAGE_GRAM) {
        add(state->factor.values, output);
    } else {
        return merge_factor(state, output, error);
    }
    return true;
}
