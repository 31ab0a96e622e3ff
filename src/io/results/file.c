/* The results file of a job: its root, and the order of its groups. */
#include "io/results/file.h"

#include <inttypes.h>
#include <string.h>

#include "base/clock.h"
#include "io/config/config.h"
#include "io/permissions.h"
#include "io/results/parts.h"
#include "model/primal/terms.h"
#include "rows/batches.h"
#include "study/coefficients.h"
#include "study/rare_levels.h"

typedef struct {
    const Job *job;
    const Results *results;
    MatrixSource *matrices;
    const Provenance *provenance;
    double started;
    JobFacts facts;
    Fitted *models;
    const char **statuses;
    Coefficients formula;
    Effects effects;
} FinishedJob;

static const char *join_lines(Names lines, Pool *pool) {
    const char *text = lines.count ? lines.items[0] : NULL;
    for (int i = 1; text && i < lines.count; i++)
        text = pool_printf(pool, "%s\n%s", text, lines.items[i]);
    return text;
}

static bool gather_facts(const Job *job, const Results *results, Pool *pool, JobFacts *facts,
                         Error *error) {
    const Dataset *dataset = &job->dataset;
    *facts = (JobFacts){
        .best_model = results->best_model,
        .calibration = results->calibration,
        .swept = results->swept,
        .transform = job->config.data.transform,
        .transform_gain = dataset->verdicts.gain,
        .transform_gain_rows = dataset->verdicts.gain_rows,
        .bounds = job->config.data.bounds,
        .is_two_valued = dataset->is_two_valued,
        .target = dataset->target.name,
        .missing = dataset->missing,
        .target_missing_limit = dataset->target.missing_limit,
        .weights = job->config.data.weights,
        .sigma = job->config.data.sigma,
        .data_file = job->config.data.file,
        .batches = dataset->generated ? NULL : batches_append(NULL, dataset->batch, pool),
        .notes = join_lines(dataset->notes, pool),
        .intercept = intercept_name(job->config.prior.intercept),
        .n_rows = dataset->train->n_rows,
        .mean_weight = dataset->mean_weight,
        .median_weight = dataset->median_weight,
        .restraint_sd = job->config.restrain ? dataset->target.scale.sd : 0,
        .n_inputs = dataset->n_inputs,
        .input_names = column_names(dataset->inputs, dataset->n_inputs, pool),
        .input_kinds = POOL_NEW(pool, ColumnKind, dataset->n_inputs),
        .input_levels = POOL_NEW(pool, Names, dataset->n_inputs),
        .input_min = POOL_NEW(pool, double, dataset->n_inputs),
        .input_is_whole = POOL_NEW(pool, bool, dataset->n_inputs),
        .input_max = POOL_NEW(pool, double, dataset->n_inputs),
    };
    TRY(succeeded(pool_status(pool), error));
    for (int input = 0; input < dataset->n_inputs; input++) {
        if (dataset->inputs[input].grouping != GROUP_NONE) {
            facts->grouping = dataset->inputs[input].grouping;
            facts->group_input = input;
        }
        facts->input_kinds[input] = dataset->inputs[input].kind;
        facts->input_levels[input] = dataset->inputs[input].levels;
        facts->input_min[input] = dataset->inputs[input].scale.min;
        facts->input_is_whole[input] = dataset->inputs[input].is_whole;
        facts->input_max[input] = dataset->inputs[input].scale.max;
    }
    return config_format(&job->config, CONFIG_WHOLE, pool, &facts->config, error);
}

static bool gather_models(FinishedJob *finished, Pool *pool, Error *error) {
    const Job *job = finished->job;
    const Results *results = finished->results;
    finished->models = POOL_NEW(pool, Fitted, job->grid.n_models);
    finished->statuses = POOL_NEW(pool, const char *, job->grid.n_models);
    TRY(succeeded(pool_status(pool), error));
    for (int m = 0; m < job->grid.n_models; m++) {
        finished->models[m] = fitted_of(job, results, m);
        finished->statuses[m] = marlik_fit_status_name(results->fits[m].status);
    }
    return true;
}

static void put_ranking(StoreGroup *root, const FinishedJob *finished) {
    const Results *results = finished->results;
    const Job *job = finished->job;
    const bool replicated = job->config.replicates > 0;
    if (replicated)
        store_index(root, "replicate", job->config.replicates, "replicate number");
    /* A stride of 0 repeats the one value for every model. */
    double noise = square(job->config.data.generate.noise);
    const Values noises = {AS_DOUBLE, replicated && job->dataset.generated ? &noise : NULL, 0};
    const Variable variables[] = {
        {"status", VALUES(finished->statuses), "model", "where the evidence has its maximum"},
        {"log_likelihood", VALUES(results->log_likelihood), "model",
         "log likelihood at the posterior mean, in nats"},
        {"occam_factor", VALUES(results->occam_factor), "model",
         "log evidence less log likelihood, in nats"},
        {"gamma", FIELD(results->fits, gamma), "model", "number of well-determined weights"},
        {"train_mse", VALUES(results->train_mse), "model", "mean squared training error"},
        {"loo_mse", VALUES(results->loo_mse), "model", "mean squared leave-one-out error"},
        {"cv_mse", VALUES(results->cv_mse), "model", "mean squared cross-validated error"},
        {"check_ratio", FIELD(results->verdicts, ratio), "model",
         "held-out RMSE over that of the rival that it failed the check against"},
        {"check_rival", FIELD(results->verdicts, rival), "model",
         "that model, or -1 for a constant"},
        {"beats_constant", FIELD(results->verdicts, beats_constant), "model",
         "1 if it clearly does on held-out rows"},
        {"at_edge", FIELD(job->grid.models, at_edge), "model", "1 if the largest of its series"},
        {"selection_frequency", VALUES(results->selection_frequency), "model",
         "share of the replicates in which the model is best"},
        {"noise", noises, "model", "noise variance of the generator"},
        {0},
    };
    const Variable by_replicate[] = {
        {"replicate_log_evidence", VALUES(results->replicate_log_evidence), "model replicate",
         "log evidence in each replicate, in nats"},
        {"replicate_alpha", VALUES(results->replicate_alpha), "model replicate",
         "prior precision in each replicate"},
        {"replicate_beta", VALUES(results->replicate_beta), "model replicate",
         "noise precision in each replicate"},
        {0},
    };
    store_put(root, variables);
    put_loss_terms(root, &results->loss, job->dataset.generated, "model");
    if (replicated)
        store_put(root, by_replicate);
}

static void put_posteriors(StoreGroup *root, RowsFile *rows, const FinishedJob *finished) {
    Store *store = root->store;
    const Results *results = finished->results;
    StoreGroup posteriors = store_enter(root, "posterior");
    for (int m = 0; m < finished->job->grid.n_models && !store->failed; m++) {
        if (!results->kept[m])
            continue;
        const bool has_curve = model_is_ridge(&finished->models[m].model);
        const PosteriorExtras extras = {results->calibrations[m],
                                        has_curve ? &results->curves[m] : NULL, finished->matrices,
                                        m};
        Fitted fitted;
        if (store_note(store,
                       restore_kept(finished->job, results, m, false, &fitted, store->error)))
            put_posterior(&posteriors, &finished->facts, &fitted, &extras, rows);
        fitted_close(&fitted);
    }
    store_leave(&posteriors);
}

/* What the summary would otherwise take from the best model's posterior. */
static void put_best_traits(StoreGroup *root, const FinishedJob *finished) {
    const Fitted *best = &finished->models[finished->results->best_model];
    const char *keep_models = "none";
    int column = 0;
    const Hyperparameters *found =
        best->model.spec.is_process ? fitted_hyperparameters(best) : NULL;
    const double length = found ? process_season(&best->model, found, &column) : 0;
    KeptTerms kept = {0};
    if (best->model.spec.shrinkage == SHRINKAGE_SPARSE) {
        Fitted fitted;
        if (store_note(root->store,
                       restore_kept(finished->job, finished->results, finished->results->best_model,
                                    false, &fitted, root->store->error)))
            kept = basis_kept_terms(&fitted);
        fitted_close(&fitted);
    }
    const Attribute attributes[] = {
        {"keep_models", .values = VALUES(&keep_models)},
        {"degrees_of_freedom", .values = FIELD(best, degrees_of_freedom)},
        {"usual_lack", .values = found ? FIELD(found, lack) : NO_VALUES},
        {"n_kept", .values = kept.count > 0 ? VALUES(&kept.count) : NO_VALUES},
        {"kept_degree", .values = kept.count > 0 ? VALUES(&kept.degree) : NO_VALUES},
        {"season_column", .values = length > 0 ? VALUES(&column) : NO_VALUES},
        {"season_length", .values = length > 0 ? VALUES(&length) : NO_VALUES},
        {0},
    };
    store_put_attributes(root, attributes);
}

static void put_run(StoreGroup *root, const FinishedJob *finished) {
    const Provenance *provenance = finished->provenance;
    const Timings *timings = &provenance->timings;
    const Dataset *dataset = &finished->job->dataset;
    const char *input_hash = pool_printf(root->store->pool, "%016" PRIx64, dataset->hash);
    have_memory(root->store, root->store->pool);
    const double writing = clock_now() - finished->started, elapsed = timings->elapsed + writing;
    const Results *results = finished->results;
    const HeldOutFacts *held_out = results->calibrations[results->best_model]
                                       ? &results->calibration.held_out
                                       : &(HeldOutFacts){.rmse = NAN, .baseline_rmse = NAN};
    const Attribute attributes[] = {
        {"held_out_rmse", .values = FIELD(held_out, rmse)},
        {"baseline_rmse", .values = FIELD(held_out, baseline_rmse)},
        {"constant_log_evidence", .values = FIELD(results, constant_log_evidence)},
        {"set_aside",
         dataset->verdicts.n_outliers ? VALUES(dataset->verdicts.outlier_lines) : NO_VALUES,
         .count = dataset->verdicts.n_outliers},
        {"test_file", .values = FIELD(finished->job, config.data.test)},
        {"identity", .values = FIELD(provenance, identity)},
        {"input_hash", .values = VALUES(&input_hash)},
        {"mpi_library", .values = FIELD(provenance, mpi_library)},
        {"ranks", .values = FIELD(provenance, n_ranks)},
        {"group_size", .values = FIELD(finished->job, plan.group_size)},
        {"reading_seconds", .values = FIELD(timings, reading)},
        {"computing_seconds", .values = FIELD(timings, computing)},
        {"waiting_seconds", .values = FIELD(timings, waiting)},
        {"writing_seconds", .values = VALUES(&writing)},
        {"elapsed_seconds", .values = VALUES(&elapsed)},
        {"load_imbalance", .values = FIELD(timings, imbalance)},
        {0},
    };
    store_put_attributes(root, attributes);
}

static void put_results(StoreGroup *root, RowsFile *rows, const void *context) {
    const FinishedJob *finished = context;
    const Job *job = finished->job;
    put_facts(root, &finished->facts, finished->provenance->command);
    put_models(root, finished->models, job->grid.n_models);
    put_ranking(root, finished);
    put_diagnosis(root, job, finished->results);
    if (keeps_models(job))
        put_posteriors(root, rows, finished);
    else
        put_best_traits(root, finished);
    put_effects(root, &finished->effects);
    put_coefficients(root, &finished->formula);
    if (job->config.n_estimators > 0)
        put_estimators(root, job, finished->results);
    if (job->dataset.generated && keeps_models(job))
        put_ensemble(root, job, &finished->results->ensemble);
    if (job->config.output.keep_data)
        put_data(root, job);
    put_run(root, finished);
}

bool results_write(const Job *job, const Results *results, MatrixSource *matrices,
                   const Provenance *provenance, WholeFile **curve, Error *error) {
    Pool pool = {0};
    FinishedJob finished = {
        job, results, matrices, provenance, .started = clock_now(), .effects = results->effects};
    const char *path = job->config.output.file;
    const RowsFile rows = {provenance->identity,
                           permissions_limit(path, job->config.data.file, job->config.data.test),
                           .is_inside = job->config.output.keep_data};
    const bool written =
        gather_facts(job, results, &pool, &finished.facts, error) &&
        gather_models(&finished, &pool, error) &&
        (keeps_models(job)
             ? coefficients_of_job(&pool, job, results, finished.facts.input_names,
                                   finished.facts.input_levels, &finished.formula, error)
             : withhold_rare_levels(&pool, job, &finished.facts, &finished.effects, error)) &&
        write_results_file(path, curve, rows, put_results, &finished, error);
    pool_release(&pool);
    return written;
}

bool results_have_identity(const char *path, const char *identity) {
    Pool pool = {0};
    Error ignored;
    Store store;
    store_open(&store, path, &pool, &ignored);
    JobFacts facts;
    get_facts(&store.root, &facts);
    const char *found = NULL;
    store_get_attribute(&store.root, "identity", VALUES(&found));
    const bool same = store_close(&store) && found && strcmp(found, identity) == 0;
    pool_release(&pool);
    return same;
}
