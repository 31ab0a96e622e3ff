/* The groups of the results file other than /posterior. */
#include <math.h>
#include <string.h>

#include "io/job.h"
#include "io/results/parts.h"
#include "rows/bootstrap.h"

/* ---- /estimators ---- */

/* The dimension `name` over the estimators, after the evidence fit if `first` is 1. */
static void put_methods(StoreGroup *group, const Config *config, const char *name, int first) {
    typedef struct {
        const char *method;
        double ln_lambda, q, rate;
        int passes;
    } Method;
    Pool pool = {0};
    Method *methods = POOL_NEW(&pool, Method, first + config->n_estimators);
    if (have_memory(group->store, &pool)) {
        methods[0] = (Method){"evidence", NAN, 2, NAN, 0};
        for (int e = 0; e < config->n_estimators; e++) {
            const marlik_estimator *estimator = &config->estimators[e];
            const double q = estimator->method == MARLIK_RIDGE   ? 2
                             : estimator->method == MARLIK_LASSO ? 1
                             : estimator->method == MARLIK_LQ    ? estimator->q
                                                                 : NAN;
            const bool is_lms = estimator->method == MARLIK_LMS;
            methods[first + e] = (Method){marlik_method_name(estimator->method),
                                          isnan(q) ? NAN : estimator->ln_lambda, q,
                                          is_lms && estimator->rate > 0 ? estimator->rate : NAN,
                                          is_lms ? estimator->passes : 0};
        }
        store_index(group, name, first + config->n_estimators,
                    first ? "0 for the evidence fit, and 1 + e for estimator e"
                          : "estimator number");
        const Variable variables[] = {
            {"method", FIELD(methods, method), name, "method of estimation"},
            {"ln_lambda", FIELD(methods, ln_lambda), name, "log of the penalty's coefficient"},
            {"q", FIELD(methods, q), name, "exponent of the penalty"},
            {"rate", FIELD(methods, rate), name, "learning rate of lms, if it was given"},
            {"passes", FIELD(methods, passes), name, "passes of lms over the rows"},
            {0},
        };
        store_put(group, variables);
    }
    pool_release(&pool);
}

static const double *estimator_weights(const Job *job, const Results *results, int model, int e) {
    return results->weights[model] + (int64_t)(1 + e) * (job->grid.models[model].n_basis + 1);
}

static void put_estimator_weights(StoreGroup *group, const Job *job, const Results *results) {
    const int n_estimators = job->config.n_estimators;
    int64_t most = 0;
    for (int m = 0; m < job->grid.n_models; m++)
        most = MAX(most, job->grid.models[m].n_basis + 1);
    Pool pool = {0};
    double *padded = POOL_NEW(&pool, double, n_estimators *most);
    store_dimension(group, "weight", most, NO_VALUES, "weight number");
    Stream stream =
        store_begin(group, (Variable){"weights", VALUES(padded), "model estimator weight",
                                      "weights, w0 first, padded with NaN"});
    for (int m = 0; m < job->grid.n_models && have_memory(group->store, &pool); m++) {
        for (int e = 0; e < n_estimators; e++) {
            const double *weights = estimator_weights(job, results, m, e);
            for (int64_t j = 0; j < most; j++)
                padded[e * most + j] = j <= job->grid.models[m].n_basis ? weights[j] : NAN;
        }
        stream_put(&stream, (Span){m, 1});
    }
    stream_end(&stream);
    pool_release(&pool);
}

void put_estimators(StoreGroup *root, const Job *job, const Results *results) {
    const int n_models = job->grid.n_models, n_estimators = job->config.n_estimators;
    const int64_t count = (int64_t)n_models * n_estimators;
    Pool pool = {0};
    int *n_nonzero = POOL_NEW(&pool, int, count);
    const char **statuses = POOL_NEW(&pool, const char *, count);
    for (int64_t i = 0; i < count && have_memory(root->store, &pool); i++) {
        const int model = (int)(i / n_estimators);
        const double *weights = estimator_weights(job, results, model, (int)(i % n_estimators));
        for (int j = 1; j <= job->grid.models[model].n_basis; j++)
            n_nonzero[i] += weights[j] != 0;
        statuses[i] = marlik_fit_status_name(results->estimator_status[i]);
    }
    StoreGroup group = store_enter(root, "estimators");
    store_index(&group, "model", n_models, "model number");
    put_methods(&group, &job->config, "estimator", 0);
    group.labels = "label";
    const Variable variables[] = {
        {"label", FIELD(job->grid.models, label), "model", "model label"},
        {"status", VALUES(statuses), "model estimator", "worst outcome of any of its fits"},
        {"train_mse", VALUES(results->estimator_train_mse), "model estimator",
         "mean squared training error"},
        {"n_nonzero", VALUES(n_nonzero), "model estimator",
         "number of weights other than w0 that are not 0"},
        {0},
    };
    store_put(&group, variables);
    put_loss_terms(&group, &results->estimator_loss, job->dataset.generated, "model estimator");
    put_estimator_weights(&group, job, results);
    store_leave(&group);
    pool_release(&pool);
}

/* ---- /diagnosis ---- */

void put_diagnosis(StoreGroup *root, const Job *job, const Diagnosis *diagnosis) {
    StoreGroup group = store_enter(root, "diagnosis");
    const char *input =
        diagnosis->spread_input < 0 ? NULL : job->dataset.inputs[diagnosis->spread_input].name;
    const Attribute attributes[] = {
        {"spread_ratio", .values = FIELD(diagnosis, spread_ratio)},
        {"spread_input", .values = diagnosis->spread_ratio > 1 ? VALUES(&input) : NO_VALUES},
        {0},
    };
    store_put_attributes(&group, attributes);

    const WorstRow *outliers = diagnosis->outliers;
    char texts[WORST_ROWS][64];
    const char *places[WORST_ROWS];
    for (int i = 0; i < diagnosis->n_outliers; i++) {
        job_locate_row(job, (int64_t)outliers[i].row, texts[i], sizeof texts[i]);
        places[i] = texts[i];
    }
    const Variable variables[] = {
        {"place", VALUES(places), "outlier", "line or row of the data, from 1"},
        {"residual", FIELD(outliers, error), "outlier", "leave-one-out residual"},
        {"z", FIELD(outliers, z), "outlier", "size of the residual in standard deviations"},
        {0},
    };
    if (diagnosis->n_outliers > 0) {
        store_dimension(&group, "outlier", diagnosis->n_outliers, NO_VALUES, "outlier number");
        store_put(&group, variables);
    }
    store_leave(&group);
}

/* ---- Rows, for /ensemble and /data ---- */

/* The variables that rows go to. Those without a name are left out. */
typedef struct {
    Variable x, t, weights;
} RowVariables;

typedef struct {
    Store *store;
    RowBlock block;
    double *row_major;
    Stream x, t, weights;
    bool has_weights;
    Pool pool;
} RowCopier;

static RowCopier begin_rows(StoreGroup *group, const Dataset *dataset, RowVariables variables) {
    enum { BLOCK_VALUES = 1 << 16 };
    const int64_t capacity = divide_up(BLOCK_VALUES, dataset->n_inputs);
    RowCopier copier = {group->store, .has_weights = variables.weights.name != NULL};
    Pool *pool = &copier.pool;
    copier.block = (RowBlock){capacity, POOL_NEW(pool, double, capacity * dataset->n_inputs),
                              POOL_NEW(pool, double, capacity), POOL_NEW(pool, double, capacity)};
    copier.row_major = POOL_NEW(pool, double, capacity * dataset->n_inputs);
    have_memory(group->store, pool);
    variables.x.values = VALUES(copier.row_major);
    variables.t.values = VALUES(copier.block.t);
    variables.weights.values = VALUES(copier.block.weights);
    copier.x = store_begin(group, variables.x);
    copier.t = store_begin(group, variables.t);
    if (copier.has_weights)
        copier.weights = store_begin(group, variables.weights);
    return copier;
}

static void put_span(Stream *stream, int64_t replicate, Span rows) {
    if (replicate == FULL_DATA)
        stream_put(stream, rows);
    else
        stream_put_within(stream, replicate, rows);
}

static void copy_rows(RowCopier *copier, RowSource *source, int64_t replicate) {
    Store *store = copier->store;
    RowBlock *block = &copier->block;
    for (int64_t first = 0; first < source->n_rows && !store->failed; first += block->capacity) {
        const Span rows = {first, MIN(block->capacity, source->n_rows - first)};
        if (!store_note(store, source->read(source, rows, block, store->error)))
            return;
        for (int64_t i = 0; i < rows.count; i++)
            for (int d = 0; d < source->n_inputs; d++)
                copier->row_major[i * source->n_inputs + d] = block->x[d * block->capacity + i];
        put_span(&copier->x, replicate, rows);
        put_span(&copier->t, replicate, rows);
        if (copier->has_weights)
            put_span(&copier->weights, replicate, rows);
    }
}

static void end_rows(RowCopier *copier) {
    stream_end(&copier->x);
    stream_end(&copier->t);
    if (copier->has_weights)
        stream_end(&copier->weights);
    pool_release(&copier->pool);
}

static void put_rows(StoreGroup *group, const Dataset *dataset, RowSource *source,
                     RowVariables variables) {
    RowCopier copier = begin_rows(group, dataset, variables);
    copy_rows(&copier, source, FULL_DATA);
    end_rows(&copier);
}

static void put_row_dimensions(StoreGroup *group, const Dataset *dataset) {
    store_dimension(group, "row", dataset->train->n_rows, NO_VALUES, "row number");
    Pool pool = {0};
    const char **names = column_names(dataset->inputs, dataset->n_inputs, &pool);
    if (store_note(group->store, succeeded(pool_status(&pool), group->store->error)))
        store_dimension(group, "input", dataset->n_inputs, VALUES(names), "input column");
    pool_release(&pool);
}

/* ---- /ensemble ---- */

void put_ensemble(StoreGroup *root, const Job *job, const Ensemble *ensemble) {
    const Dataset *dataset = &job->dataset;
    StoreGroup group = store_enter(root, "ensemble");
    put_row_dimensions(&group, dataset);
    const RowVariables ranking_set = {
        .x = {"data_x", NO_VALUES, "row input", "inputs of the ranking data set"},
        .t = {"data_t", NO_VALUES, "row", "targets of the ranking data set"},
    };
    put_rows(&group, dataset, dataset->train, ranking_set);
    const RowVariables truth = {
        .x = {"x", NO_VALUES, "point input", "evaluation points"},
        .t = {"truth", NO_VALUES, "point", "the function that generated the data"},
    };
    store_dimension(&group, "point", EVALUATION_POINTS, NO_VALUES, "evaluation point number");
    put_rows(&group, dataset, dataset->test, truth);

    const Variable variables[] = {
        {"mean", VALUES(ensemble->mean), "fit point", "best model's mean over replicates"},
        {"curves", VALUES(ensemble->curves), "fit curve point",
         "best model in each of the first replicates"},
        {0},
    };
    if (ensemble->mean) {
        put_methods(&group, &job->config, "fit", 1);
        store_index(&group, "curve", ensemble->n_curves, "replicate number");
        store_put(&group, variables);
    }
    store_leave(&group);
}

/* ---- /data ---- */

static void put_counts(StoreGroup *group, const Job *job) {
    enum { BLOCK = 256 * BOOTSTRAP_BLOCK };
    const int64_t n_rows = job->dataset.train->n_rows;
    uint8_t counts[BLOCK];
    Stream stream = store_begin(group, (Variable){"counts", VALUES(counts), "replicate row",
                                                  "times that each row was drawn"});
    for (int64_t r = 0; r < job->config.replicates; r++) {
        for (int64_t first = 0; first < n_rows && !group->store->failed; first += BLOCK) {
            const Span rows = {first, MIN(BLOCK, n_rows - first)};
            bootstrap_counts(job->config.seed, r, n_rows, rows, counts);
            stream_put_within(&stream, r, rows);
        }
    }
    stream_end(&stream);
}

static void put_generated_replicates(StoreGroup *group, const Job *job) {
    const RowVariables variables = {
        .x = {"replicate_x", NO_VALUES, "replicate row input", "inputs of each replicate"},
        .t = {"replicate_t", NO_VALUES, "replicate row", "targets of each replicate"},
    };
    RowCopier copier = begin_rows(group, &job->dataset, variables);
    for (int64_t r = 0; r < job->config.replicates; r++) {
        GeneratedRows rows = generated_rows(&job->config.data.generate, job->config.seed, r);
        copy_rows(&copier, &rows.source, r);
    }
    end_rows(&copier);
}

void put_data(StoreGroup *root, const Job *job) {
    const Dataset *dataset = &job->dataset;
    StoreGroup group = store_enter(root, "data");
    put_row_dimensions(&group, dataset);
    const RowVariables variables = {
        {"x", NO_VALUES, "row input", "inputs"},
        {"t", NO_VALUES, "row", "target"},
        {dataset->weighted ? "weights" : NULL, NO_VALUES, "row", "row weights"},
    };
    put_rows(&group, dataset, dataset->train, variables);
    if (job->config.replicates > 0) {
        store_index(&group, "replicate", job->config.replicates, "replicate number");
        (dataset->generated ? put_generated_replicates : put_counts)(&group, job);
    }
    store_leave(&group);
}
