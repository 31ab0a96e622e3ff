#include "stage/pass/lms.h"

#include "infer/estimator/estimator.h"
#include "infer/estimator/lms.h"
#include "stage/costs.h"

static bool is_wanted(const Job *job, int model) {
    return estimators_use(job->config.estimators, job_estimates(job, model) - 1, FROM_ROWS);
}

static Lms *learner_new(Pool *pool, const Config *config, int n_basis, int64_t n_sets) {
    return lms_new(pool, n_basis, config->prior.intercept, config->estimators, config->n_estimators,
                   n_sets, row_stream_capacity(factor_order(n_basis)));
}

double lms_bytes(const Job *job, const Machine *machine, const Design *design, int64_t n_sets) {
    if (!is_wanted(job, design->lead))
        return 0;
    return stream_bytes(job, design) + BYTES_OF(machine_counter(machine), learner_new, &job->config,
                                                design->model.n_columns, n_sets);
}

static void apply_counted(Lms *lms, const RowSet *set, const RowBlock *block, Span rows,
                          Span replicates) {
    uint8_t counts[MAX_READ_ROWS];
    double weights[MAX_READ_ROWS];
    for (int64_t r = 0; r < replicates.count; r++) {
        resampling_counts(&set->resampling, replicates.first + r, rows, counts);
        for (int i = 0; i < rows.count; i++)
            weights[i] = counts[i] * block->weights[i];
        lms_apply(lms, r, weights);
    }
}

/* On the set as it is or, if there are any, under the counts of these replicates. */
static bool learn(Lms *lms, RowStream *stream, const RowSet *set, Span counted, Error *error) {
    const Span all = row_set_all(set);
    for (bool held = false; lms_next_sweep(lms); held = all.count <= stream->capacity)
        FOR_PARTS (rows, all, stream->capacity) {
            if (!held) {
                TRY(row_stream_read(stream, set, rows, error));
                lms_load(lms, (int)rows.count, stream->matrix + stream->ld, stream->ld,
                         stream->block.t);
            }
            if (counted.count > 0)
                apply_counted(lms, set, &stream->block, rows, counted);
            else
                lms_apply(lms, 0, stream->block.weights);
        }
    return true;
}

/* Replicates that differ only in their counts share their passes. */
static bool fill(const Job *job, RowStream *stream, Span replicates, Fit *fit, Error *error) {
    const Config *config = &job->config;
    RowSet set = job_rows(job, replicates.first);
    set.origin = 0; /* LMS starts from w0 = 0 in the target's own units */
    const bool counted = row_set_has_counts(&set);
    const int64_t at_once = counted ? replicates.count : 1;
    Lms *lms = learner_new(&stream->pool, config, fit->n_values - 1, at_once);
    TRY(succeeded(pool_status(&stream->pool), error));
    FOR_PARTS (part, replicates, at_once) {
        set.replicate = counted ? FULL_DATA : part.first;
        TRY(learn(lms, stream, &set, counted ? part : (Span){0}, error));
        for (int64_t r = 0; r < part.count; r++)
            lms_results(lms, r, fit, part.first - replicates.first + r);
    }
    for (int e = 0; e < config->n_estimators; e++)
        for (int64_t r = 0;
             r < replicates.count && estimators_use(&config->estimators[e], 1, FROM_ROWS); r++)
            *fit_weights(fit, 1 + e, r) -= job_origin(job);
    return true;
}

bool lms_fill(const Job *job, int model, Span replicates, Fit *fit, Error *error) {
    if (!is_wanted(job, model))
        return true;
    RowStream stream;
    const bool done = job_open_stream(job, model, NULL, &stream, error) &&
                      fill(job, &stream, replicates, fit, error);
    row_stream_close(&stream);
    return done;
}
