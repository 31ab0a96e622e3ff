#include "stage/pass/scores.h"

#include "rows/bootstrap.h"
#include "stage/factor.h"
#include "stage/fit.h"

int64_t scored_replicates(const Job *job, Stage stage) {
    return (stage == STAGE_HOLDOUT) == (job->dataset.test != NULL) ? job->config.replicates : 0;
}

static int64_t root_size(const Job *job, const Design *design, int model, Stage stage) {
    return stage == STAGE_SCORE && !design_fits_rows(design) ? triangle(job_order(job, model) - 1)
                                                             : 0;
}

int64_t score_input_size(const Job *job, const Design *design, int model, Stage stage) {
    const FitShape full = job_fit_shape(job, model, 1);
    return fit_size(full) + root_size(job, design, model, stage) +
           scored_replicates(job, stage) * full.n_estimates * full.n_values;
}

ScoreInput score_input_view(const Job *job, const Design *design, int model, Stage stage,
                            double *values) {
    const FitShape full = job_fit_shape(job, model, 1);
    const int64_t n_root = root_size(job, design, model, stage);
    double *root = values + fit_size(full);
    return (ScoreInput){fit_view(full, values), n_root > 0 ? root : NULL,
                        scored_replicates(job, stage) > 0 ? root + n_root : NULL};
}

int64_t score_sums_size(const Job *job, const Design *design, Stage stage) {
    return DOUBLES_IN(ResidualSums) +
           job_estimates(job, design->lead) *
               (DOUBLES_IN(EstimateSums) + scored_replicates(job, stage));
}

ScoreSums score_sums_view(const Job *job, Stage stage, double *values) {
    return (ScoreSums){(ResidualSums *)values, values + DOUBLES_IN(ResidualSums),
                       scored_replicates(job, stage)};
}

StageSet scores_wait_for(const Design *design) {
    (void)design;
    return FACTOR_STAGES | STAGE_BIT(STAGE_FIT) | STAGE_BIT(STAGE_RESAMPLE) |
           STAGE_BIT(STAGE_REFIT);
}

int64_t scores_row_block(const Job *job, const Design *design, Stage stage, int64_t n_rows,
                         double seconds, double task_seconds) {
    const Blocks models = blocks_of(design->n_models, design->blocking.score_models);
    const int64_t values = models.size * (score_input_size(job, design, design->lead, stage) +
                                          score_sums_size(job, design, stage));
    const int64_t count =
        task_count(seconds / (double)models.n_blocks,
                   transfer_seconds(values) + design->seconds.open_columns, task_seconds);
    return row_block_size(n_rows, count, BOOTSTRAP_BLOCK);
}

int64_t scores_output_size(const Job *job, const Design *design, TaskSpans spans) {
    return spans.outer.count * score_sums_size(job, design, spans.stage);
}

bool scores_input(const DesignState *state, TaskSpans spans, Payload *input, Error *error) {
    const Job *job = state->job;
    const Design *design = state->design;
    const Span models = spans.outer;
    int64_t size = 0;
    for (int64_t i = models.first; i < models.first + models.count; i++)
        size += score_input_size(job, design, design->models[i], spans.stage);
    TRY(payload_create(input, size, error));

    double *values = input->values;
    for (int64_t i = models.first; i < models.first + models.count; i++) {
        const int model = design->models[i];
        const Payload *merged = state->models[i].merged;
        const ScoreInput view = score_input_view(job, design, model, spans.stage, values);
        values =
            append_values(values, merged[STAGE_FIT].values, fit_size(job_fit_shape(job, model, 1)));
        if (view.root)
            values =
                append_values(values, fit_output_view(job, model, merged[STAGE_FIT].values).root,
                              triangle(view.full.n_values));
        if (view.replicates) {
            const Fit all = fit_view(job_fit_shape(job, model, job->config.replicates),
                                     merged[STAGE_REFIT].values);
            values = append_values(values, all.values, all.n_estimates * all.n_sets * all.n_values);
        }
    }
    return true;
}

bool scores_merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    const int64_t size = score_sums_size(state->job, state->design, spans.stage),
                  skip = DOUBLES_IN(ResidualSums);
    for (int64_t i = 0; i < spans.outer.count; i++) {
        Payload *total = &state->models[spans.outer.first + i].merged[spans.stage];
        const double *part = output->values + i * size;
        TRY(payload_ensure(total, size, error));
        residuals_merge((ResidualSums *)total->values, (const ResidualSums *)part);
        accumulate_values(total->values + skip, part + skip, size - skip);
    }
    return true;
}

double prediction_seconds(const Job *job, double rows, double order, double n_replicates) {
    return rows * (1 + job->config.n_estimators) *
           (0.3e-9 * order + n_replicates * (0.4e-9 + 2 * order / PEAK_RATE));
}
