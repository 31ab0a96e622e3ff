#include "stage/score.h"

#include "rows/reader.h"

enum { COUNTS_BYTES = 4 << 20 };

/* Such a factor fits one block of a RowStream, and is too small for the plan to count. */
enum { MAX_CONDENSED_ORDER = 256 };

int64_t scored_replicates(const Job *job, Stage stage) {
    return (stage == STAGE_HOLDOUT) == (job->dataset.test != NULL) ? job->config.replicates : 0;
}

static Blocks row_blocks(const Design *design, Task task) {
    return task.stage == STAGE_SCORE ? design->score_rows : design->holdout_rows;
}

Span score_models(const Design *design, Task task) {
    return block_span(design->score_models, task.index / row_blocks(design, task).n_blocks);
}

Span score_rows(const Design *design, Task task) {
    const Blocks blocks = row_blocks(design, task);
    return block_span(blocks, task.index % blocks.n_blocks);
}

static int64_t root_size(const Job *job, int model, bool grouped, Stage stage) {
    return stage == STAGE_SCORE && !grouped ? triangle(job->grid.models[model].n_basis + 1) : 0;
}

int64_t score_input_size(const Job *job, int model, bool grouped, Stage stage) {
    return fit_table_size(job, model, 1) + root_size(job, model, grouped, stage) +
           scored_replicates(job, stage) * (1 + job->config.n_estimators) *
               (job->grid.models[model].n_basis + 1);
}

ScoreInput score_input_view(const Job *job, int model, bool grouped, Stage stage, double *values) {
    const int64_t n_root = root_size(job, model, grouped, stage);
    double *root = values + fit_table_size(job, model, 1);
    return (ScoreInput){fit_table_view(job, model, 1, values), n_root > 0 ? root : NULL,
                        scored_replicates(job, stage) > 0 ? root + n_root : NULL};
}

int64_t score_sums_size(const Job *job, Stage stage) {
    return DOUBLES_IN(ResidualSums) +
           (1 + job->config.n_estimators) * (DOUBLES_IN(FitSums) + scored_replicates(job, stage));
}

ScoreSums score_sums_view(const Job *job, Stage stage, double *values) {
    return (ScoreSums){(ResidualSums *)values, values + DOUBLES_IN(ResidualSums),
                       scored_replicates(job, stage)};
}

void score_sums_add(const Job *job, Stage stage, double *total, double *part) {
    residuals_merge((ResidualSums *)total, (const ResidualSums *)part);
    const int64_t size = score_sums_size(job, stage);
    for (int64_t i = DOUBLES_IN(ResidualSums); i < size; i++)
        total[i] += part[i];
}

bool holdout_is_condensed(const Job *job, int order, int64_t n_rows) {
    const int64_t n_fits = job->config.replicates * (1 + job->config.n_estimators);
    return order <= MAX_CONDENSED_ORDER && n_rows >= 2 * (int64_t)order &&
           n_fits >= 4 * (int64_t)order;
}

int64_t score_count_rows(int order, int64_t n_replicates, int64_t n_rows) {
    const int64_t fitting = MIN(COUNTS_BYTES / MAX(n_replicates, 1), n_rows);
    return round_up(fitting, row_stream_capacity(order));
}
