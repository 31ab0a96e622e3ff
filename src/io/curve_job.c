#include "io/curve_job.h"

#include <string.h>

#include "io/checkpoint/origin.h"
#include "io/data/file_rows.h"
#include "io/data/nines.h"
#include "io/data/target_rows.h"
#include "io/job.h"
#include "io/results/curve.h"
#include "prepare/outliers.h"
#include "prepare/prepare.h"
#include "prepare/spoilt_runs.h"

/* ---- The whole curve ---- */

/* A number for each row that stands for its curve while the inputs are loaded: equal for equal
 * curves, and missing if any target is. So rows are left out, and a job is known again, as usual.
 */
static double *hash_curves(const HeldRows *targets, Pool *pool) {
    double *hashes = POOL_NEW(pool, double, targets->n_rows);
    for (int64_t row = 0; hashes && row < targets->n_rows; row++) {
        const double *curve = targets->values + row * targets->width;
        uint64_t hash = 0;
        for (int j = 0; j < targets->width; j++)
            hash = hash_value(hash, curve[j]);
        hashes[row] = are_finite(curve, targets->width) ? ldexp((double)(hash >> 11), -53) : NAN;
    }
    return hashes;
}

/* Keeps the targets of the usable rows, and gives their weights. */
static bool keep_usable(HeldRows *targets, FileRows *rows, double *weights, Error *error) {
    LOCAL_POOL pool = {0};
    RowBlock one = row_block_create(&pool, 1, rows->source.n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    for (int64_t row = 0, raw = 0, line = 0; row < rows->source.n_rows; row++) {
        TRY(rows->source.read(&rows->source, (Span){row, 1}, &one, error) &&
            file_rows_line(rows, row, &line, error));
        while (raw + 1 < targets->n_rows && held_line(targets, raw) < line)
            raw++;
        memmove(targets->values + row * targets->width, targets->values + raw * targets->width,
                sizeof(double) * targets->width);
        weights[row] = *one.weights;
    }
    held_truncate(targets, rows->source.n_rows);
    return true;
}

static bool note_mixed_units(CurveJob *self, Error *error) {
    const Principal *principal = &self->principal;
    const char **names = principal->components.names;
    int pair[2];
    return !principal_find_mixed_units(principal, pair) ||
           ADD_NOTE(&self->whole.dataset, error,
                    "'%s' varies %.3g times as much as '%s'. If their units differ, the smaller "
                    "targets will be fitted poorly: leave out `together`, for a separate job for "
                    "each.",
                    names[pair[0]], sqrt(principal->squares[pair[0]] / principal->squares[pair[1]]),
                    names[pair[1]]);
}

static bool find_components(CurveJob *self, Referee *referee, Error *error) {
    Dataset *dataset = &self->whole.dataset;
    const DataConfig *data = &self->whole.config.data;
    double *weights = POOL_NEW(&dataset->pool, double, dataset->train->n_rows);
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(keep_usable(&self->targets, dataset->files[0], weights, error));
    dataset->target.missing_limit = nines_limit_of_curves(&self->targets);
    TRY(spoilt_runs_find(&self->whole.config, referee, &self->train, &self->targets, weights,
                         dataset, error));
    TRY(principal_find(&self->targets, weights, &dataset->pool, &self->principal, error));
    self->principal.components.names = data->targets.items;
    self->study.principal = &self->principal;
    if (self->principal.components.count == 0)
        return BAD_INPUT(error, "%s: every target is constant, so there is nothing to fit",
                         data->file);
    return note_mixed_units(self, error);
}

bool curve_job_load(CurveJob *self, Job *job, int64_t memory, Referee *referee, Error *error) {
    Job *whole = &self->whole;
    *whole = *job;
    *job = (Job){0};
    DataConfig *data = &whole->config.data;
    Pool *pool = &whole->dataset.pool;
    /* The search for components needs a second copy. */
    TRY(target_rows_read(&whole->config, memory / 3, &self->targets, &whole->dataset, error));
    const Names names = data->targets;
    const StandIn stand_in = {names.count == 1 ? names.items[0]
                                               : pool_printf(pool, "%s to %s", names.items[0],
                                                             names.items[names.count - 1]),
                              hash_curves(&self->targets, pool), self->targets.n_rows};
    TRY(succeeded(pool_status(pool), error));
    TRY(job_load_rows(whole, memory, &stand_in, &self->train, error));
    data->exclude = (Names){0}; /* the inputs are now named */
    return find_components(self, referee, error);
}

void curve_job_free(CurveJob *self) {
    whole_file_free(self->file);
    pool_release(&self->study.pool);
    held_free(&self->targets);
    pool_release(&self->train.groups.pool);
    survey_free(&self->train.survey);
    job_free(&self->whole);
    *self = (CurveJob){0};
}

/* ---- One component ---- */

/* The curve's rows, with the component's scores for their target. */
static bool copy_rows(CurveJob *self, int index, FileRows *copy, Error *error) {
    FileRows *rows = self->whole.dataset.files[0];
    const int n_inputs = rows->source.n_inputs;
    LOCAL_POOL pool = {0};
    RowBlock one = row_block_create(&pool, 1, n_inputs);
    HeldRows held = {.width = n_inputs + 1 + rows->weighted};
    bool ok = succeeded(pool_status(&pool), error);
    for (int64_t row = 0, line = 0; ok && row < rows->source.n_rows; row++) {
        ok = rows->source.read(&rows->source, (Span){row, 1}, &one, error) &&
             file_rows_line(rows, row, &line, error);
        *one.t = components_score(&self->principal.components, index,
                                  self->targets.values + row * self->targets.width, 1);
        ok = ok && held_append(&held, one.x, 1, &line, 1, error);
    }
    file_rows_adopt(copy, held, n_inputs, rows->weighted);
    copy->row_word = rows->row_word;
    return ok;
}

/* The first component has the curve's notes. */
static bool describe_component(const Job *whole, int number, Job *job, Error *error) {
    const Dataset *all = &whole->dataset;
    *job = (Job){whole->config, .dataset = {.weighted = all->weighted, .n_inputs = all->n_inputs}};
    Config *config = &job->config;
    Dataset *dataset = &job->dataset;
    config->pool = (Pool){0};
    config->component = number;
    config->data.together = false;
    config->data.outliers = OUTLIERS_KEEP; /* all must have the same rows */
    config->data.targets = (Names){0};
    config->data.target = pool_printf(&dataset->pool, "component %d", number);
    dataset->target.name = config->data.target;
    dataset->target.missing_limit = all->target.missing_limit;
    dataset->missing = all->missing;
    dataset->inputs = pool_copy(&dataset->pool, all->inputs, sizeof(Column) * all->n_inputs);
    dataset->files[0] = POOL_NEW(&dataset->pool, FileRows, 1);
    for (int i = 0; number == 1 && i < all->notes.count; i++)
        TRY(dataset_add_note(dataset, all->notes.items[i], error));
    return succeeded(pool_status(&dataset->pool), error);
}

bool curve_job_next(CurveJob *self, Referee *referee, Job *job, Error *error) {
    const int index = self->study.results.components.count;
    Dataset *dataset = &job->dataset;
    TRY(describe_component(&self->whole, index + 1, job, error));
    dataset->verdicts = self->whole.dataset.verdicts;
    TRY(origin_recall(job, error));
    FileRows *rows = dataset->files[0];
    TRY(copy_rows(self, index, rows, error));
    dataset->train = &rows->source;
    LoadedRows train = {dataset->train, &file_rows_store, job->config.data.file, rows->row_word,
                        .groups = self->train.groups};
    bool ok = survey_source(&train.survey, dataset->train, error);
    if (ok)
        dataset->batch = survey_batch(&train.survey);
    const Revision spoilt = outliers_revision(&self->whole.dataset.verdicts);
    ok = ok && (spoilt.n_lines == 0 || train.store->revise(&train, spoilt, error)) &&
         prepare_job(&job->config, referee, &train, &(LoadedRows){0}, dataset, &job->grid, error);
    survey_free(&train.survey);
    dataset->held_bytes = held_bytes(&rows->held);
    dataset->loading_bytes = dataset->held_bytes + 2 * held_bytes(&self->targets);
    return ok;
}

bool curve_job_write(CurveJob *self, const Job *job, const Results *results, MatrixSource *matrices,
                     const Provenance *provenance, Error *error) {
    CurveStudy *study = &self->study;
    TRY(results_write(job, results, matrices, provenance, &self->file, error));
    TRY(curve_study_accept(study, &self->whole.dataset, job, results, error));
    if (!study->is_done)
        return true;
    study->results.name = self->whole.dataset.target.name;
    return config_format(&self->whole.config, CONFIG_WHOLE, &study->pool, &study->results.config,
                         error) &&
           curve_file_finish(self->file, &study->results, provenance, error);
}
