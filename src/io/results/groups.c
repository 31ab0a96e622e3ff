/* The groups of the results file other than /posterior. */
#include <math.h>

#include "infer/estimator/estimator.h"
#include "io/job.h"
#include "io/results/parts.h"
#include "rows/bootstrap.h"
#include "rows/survey.h"
#include "study/kept.h"

void put_loss_terms(StoreGroup *group, const LossTerms *loss, bool generated, const char *by) {
    const Variable variables[] = {
        {generated ? "bias2" : "bias2_plus_noise", VALUES(loss->bias2), by,
         generated ? "squared bias" : "squared bias plus noise variance"},
        {"variance", VALUES(loss->variance), by, "variance over replicates"},
        {"expected_loss", VALUES(loss->expected_loss), by, "expected squared loss"},
        {"expected_loss_se", VALUES(loss->expected_loss_se), by,
         "Monte Carlo standard error of the expected loss"},
        {0},
    };
    store_put(group, variables);
}

/* ---- /estimators ---- */

/* The dimension `name` over the estimators, after the evidence fit if `first` is 1. */
static void put_methods(StoreGroup *group, const Config *config, const char *name, int first) {
    typedef struct {
        const char *method;
        double ln_lambda, q, rate;
        int passes;
    } Method;
    Method *methods = POOL_NEW(group->store->pool, Method, first + config->n_estimators);
    if (!have_memory(group->store, group->store->pool))
        return;
    methods[0] = (Method){"evidence", NAN, 2, NAN, 0};
    for (int e = 0; e < config->n_estimators; e++) {
        const marlik_estimator *estimator = &config->estimators[e];
        const EstimatorType *type = estimator_type(estimator->method);
        methods[first + e] =
            (Method){type->name, type->reads & READS_LAMBDA ? estimator->ln_lambda : NAN,
                     type->reads & READS_Q ? estimator->q : type->q,
                     type->reads & READS_RATE && estimator->rate > 0 ? estimator->rate : NAN,
                     type->reads & READS_PASSES ? estimator->passes : 0};
    }
    store_index(group, name, first + config->n_estimators,
                first ? "0 for the evidence fit, and 1 + e for estimator e" : "estimator number");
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

/* Also counts those that are not 0. A tuned model has none. */
static void put_estimator_weights(StoreGroup *group, const Job *job, const Results *results,
                                  int *n_nonzero) {
    const int n_estimators = job->config.n_estimators;
    int64_t most = 0;
    for (int m = 0; m < job->grid.n_models; m++)
        most = MAX(most, job->grid.models[m].n_basis + 1);
    double *padded = POOL_NEW(group->store->pool, double, n_estimators *most);
    Stream stream = {0};
    if (keeps_models(job)) {
        store_dimension(group, "weight", most, NO_VALUES, "weight number");
        stream = store_begin(group, (Variable){"weights", VALUES(padded), "model estimator weight",
                                               "weights, w0 first, padded with NaN"});
    }
    for (int m = 0; m < job->grid.n_models && have_memory(group->store, group->store->pool); m++) {
        Pool pool = {0};
        const double *weights = NULL;
        const bool found =
            store_note(group->store,
                       estimator_weights_of(&pool, job, results, m, &weights, group->store->error));
        const int64_t count = found && weights ? job->grid.models[m].n_basis + 1 : 0;
        for (int64_t e = 0; e < n_estimators; e++)
            for (int64_t j = 0; j < most; j++) {
                padded[e * most + j] = j < count ? weights[e * count + j] : NAN;
                n_nonzero[(int64_t)m * n_estimators + e] +=
                    j > 0 && j < count && padded[e * most + j] != 0;
            }
        pool_release(&pool);
        if (stream.store)
            stream_put(&stream, -1, (Span){m, 1});
    }
    if (stream.store)
        stream_end(&stream);
}

void put_estimators(StoreGroup *root, const Job *job, const Results *results) {
    const int n_models = job->grid.n_models, n_estimators = job->config.n_estimators;
    const int64_t count = (int64_t)n_models * n_estimators;
    int *n_nonzero = POOL_NEW(root->store->pool, int, count);
    const char **statuses = POOL_NEW(root->store->pool, const char *, count);
    for (int64_t i = 0; i < count && have_memory(root->store, root->store->pool); i++)
        statuses[i] = job_estimates(job, (int)(i / n_estimators)) > 1
                          ? marlik_fit_status_name(results->estimator_status[i])
                          : "not_run";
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
    put_estimator_weights(&group, job, results, n_nonzero);
    store_put(&group, variables);
    put_loss_terms(&group, &results->estimator_loss, job->dataset.generated, "model estimator");
    store_leave(&group);
}

/* ---- /diagnosis ---- */

void put_diagnosis(StoreGroup *root, const Job *job, const Results *results) {
    const Diagnosis *diagnosis = &results->diagnosis;
    const HeldOutFacts *held_out = &results->calibration.held_out;
    const double ratio = fmax(held_out->spread_ratio, 1);
    const char *input = job->dataset.inputs[held_out->spread_input].name;
    StoreGroup group = store_enter(root, "diagnosis");
    const Attribute attributes[] = {
        {"spread_ratio", .values = VALUES(&ratio)},
        {"spread_input", .values = ratio > 1 ? VALUES(&input) : NO_VALUES},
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
    if (diagnosis->n_outliers > 0 && keeps_models(job)) {
        store_dimension(&group, "outlier", diagnosis->n_outliers, NO_VALUES, "outlier number");
        store_put(&group, variables);
    }
    store_leave(&group);
}

/* ---- Rows, for /ensemble and /data ---- */

/* The variables that rows go to: inputs, targets and, if it has a name, weights. */
typedef struct {
    Variable x, t, weights;
} RowVariables;

static void copy_rows(Stream *streams, RowSource *source, RowBlock *block, int64_t replicate,
                      Transform transform) {
    Store *store = streams->store;
    double *row_major = streams[0].values.first;
    for (int64_t first = 0; first < source->n_rows && !store->failed; first += block->capacity) {
        const Span rows = {first, MIN(block->capacity, source->n_rows - first)};
        if (!store_note(store, source->read(source, rows, block, store->error)))
            return;
        for (int64_t i = 0; i < rows.count; i++)
            for (int d = 0; d < source->n_inputs; d++)
                row_major[i * source->n_inputs + d] = block->x[d * block->capacity + i];
        for (int64_t i = 0; i < rows.count; i++)
            block->t[i] = transform_types[transform].back(block->t[i]);
        for (Stream *stream = streams; stream->store; stream++)
            stream_put(stream, replicate, rows);
    }
}

/* The rows of `source` or, if that is NULL, those of every generated replicate. */
static void put_rows(StoreGroup *group, const Job *job, RowSource *source, RowVariables variables) {
    enum { BLOCK_VALUES = 1 << 16 };
    const int64_t n_inputs = job->dataset.n_inputs, capacity = divide_up(BLOCK_VALUES, n_inputs);
    LOCAL_POOL pool = {0};
    RowBlock block = row_block_create(&pool, capacity, (int)n_inputs);
    variables.x.values = VALUES(POOL_NEW(&pool, double, capacity *n_inputs));
    variables.t.values = VALUES(block.t);
    variables.weights.values = VALUES(block.weights);
    have_memory(group->store, &pool);
    Stream streams[4] = {0}; /* ends with {0} */
    streams[0] = store_begin(group, variables.x);
    streams[1] = store_begin(group, variables.t);
    if (variables.weights.name)
        streams[2] = store_begin(group, variables.weights);
    if (source)
        copy_rows(streams, source, &block, -1, job->config.data.transform);
    for (int64_t r = 0; !source && r < job->config.replicates; r++) {
        GeneratedRows rows = generated_rows(&job->config.data.generate, job->config.seed, r);
        copy_rows(streams, &rows.source, &block, r, TRANSFORM_NONE);
    }
    for (Stream *stream = streams; stream->store; stream++)
        stream_end(stream);
}

static void put_row_dimensions(StoreGroup *group, const Dataset *dataset) {
    store_dimension(group, "row", dataset->train->n_rows, NO_VALUES, "row number");
    const char **names = column_names(dataset->inputs, dataset->n_inputs, group->store->pool);
    if (have_memory(group->store, group->store->pool))
        store_dimension(group, "input", dataset->n_inputs, VALUES(names), "input column");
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
    put_rows(&group, job, dataset->train, ranking_set);
    const RowVariables truth = {
        .x = {"x", NO_VALUES, "point input", "evaluation points"},
        .t = {"truth", NO_VALUES, "point", "the function that generated the data"},
    };
    store_dimension(&group, "point", EVALUATION_POINTS, NO_VALUES, "evaluation point number");
    put_rows(&group, job, dataset->test, truth);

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
    const Resampling resampling = job_rows(job, FULL_DATA).resampling;
    const int64_t n_rows = resampling.n_rows;
    uint8_t counts[BLOCK];
    Stream stream = store_begin(group, (Variable){"counts", VALUES(counts), "replicate row",
                                                  "times that each row was drawn"});
    for (int64_t r = 0; r < job->config.replicates; r++) {
        for (int64_t first = 0; first < n_rows && !group->store->failed; first += BLOCK) {
            const Span rows = {first, MIN(BLOCK, n_rows - first)};
            resampling_counts(&resampling, r, rows, counts);
            stream_put(&stream, r, rows);
        }
    }
    stream_end(&stream);
}

static void put_generated_replicates(StoreGroup *group, const Job *job) {
    const RowVariables variables = {
        .x = {"replicate_x", NO_VALUES, "replicate row input", "inputs of each replicate"},
        .t = {"replicate_t", NO_VALUES, "replicate row", "targets of each replicate"},
    };
    put_rows(group, job, NULL, variables);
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
    put_rows(&group, job, dataset->train, variables);
    if (job->config.replicates > 0) {
        store_index(&group, "replicate", job->config.replicates, "replicate number");
        (dataset->generated ? put_generated_replicates : put_counts)(&group, job);
    }
    store_leave(&group);
}
