/* What the files of `run` and of `update` have in common. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "io/results/parts.h"
#include "io/results/upgrade.h"
#include "vector/dispatch.h"
#include "version.h"

enum { RESULTS_FORMAT_VERSION = 3 };

/* NULL under any other BLAS. */
extern char *openblas_get_config(void) __attribute__((weak));

static void transfer_facts(StoreGroup *root, const JobFacts *facts, Transfer *transfer) {
    const Attribute attributes[] = {
        {"best_model", .values = FIELD(facts, best_model)},
        {"config", .values = FIELD(facts, config)},
        {"target", .values = FIELD(facts, target)},
        {"weights_column", FIELD(facts, weights), .optional = true},
        {"sigma_column", FIELD(facts, sigma), .optional = true},
        {"data_file", FIELD(facts, data_file), .optional = true},
        {"notes", FIELD(facts, notes), .optional = true},
        {"batches", FIELD(facts, batches), .optional = true},
        {"intercept", .values = FIELD(facts, intercept)},
        {"n_rows", .values = FIELD(facts, n_rows)},
        {"serial_correlation", FIELD(facts, calibration.held_out.serial_correlation),
         .optional = true},
        {"n_rows_added", .values = FIELD(facts, n_rows_added)},
        {"mean_weight", .values = FIELD(facts, mean_weight)},
        {"median_weight", FIELD(facts, median_weight), .optional = true},
        {"restraint_sd", FIELD(facts, restraint_sd), .optional = true},
        {0},
    };
    transfer(root, attributes);
}

static void put_program(StoreGroup *root, const char *command) {
    char created[32] = "";
    const time_t now = time(NULL);
    struct tm utc;
    if (gmtime_r(&now, &utc))
        (void)strftime(created, sizeof created, "%Y-%m-%dT%H:%M:%SZ", &utc);
    const char *const texts[][2] = {
        {"version", MARLIK_VERSION},
        {"commit", MARLIK_COMMIT},
        {"command", command},
        {"created", created},
        {"job_id", getenv("SLURM_JOB_ID")},
        {"hdf5_library", H5_VERS_INFO},
        {"blas_library", openblas_get_config ? openblas_get_config() : NULL},
        {"vector_instructions", LANES_IN_USE},
    };
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        store_put_attribute(root, texts[i][0], VALUES(&texts[i][1]));
}

static void put_bounds(StoreGroup *root, const JobFacts *facts) {
    const Bounds ends = bounds_ends(facts->bounds);
    const Attribute attributes[] = {
        {"lower_bound", .values = isfinite(ends.low) ? VALUES(&ends.low) : NO_VALUES},
        {"upper_bound", .values = isfinite(ends.high) ? VALUES(&ends.high) : NO_VALUES},
        {"two_valued", .values = facts->is_two_valued ? FIELD(facts, is_two_valued) : NO_VALUES},
        {0},
    };
    store_put_attributes(root, attributes);
}

static void get_bounds(StoreGroup *root, JobFacts *facts) {
    double low = -INFINITY, high = INFINITY;
    const Attribute attributes[] = {
        {"lower_bound", VALUES(&low), .optional = true},
        {"upper_bound", VALUES(&high), .optional = true},
        {"two_valued", FIELD(facts, is_two_valued), .optional = true},
        {0},
    };
    store_get_attributes(root, attributes);
    store_check(root->store, low < high, "lower_bound");
    store_check(root->store, !facts->is_two_valued || isfinite(high - low), "two_valued");
    facts->bounds = bounds_between(low, high);
}

static void put_missing(StoreGroup *root, const JobFacts *facts) {
    const MissingCodes *missing = &facts->missing;
    const Attribute attributes[] = {
        {"missing_codes", missing->count ? VALUES(missing->codes) : NO_VALUES,
         .count = missing->count},
        {"missing_target_below",
         .values = missing->is_auto ? FIELD(facts, target_missing_limit) : NO_VALUES},
        {0},
    };
    store_put_attributes(root, attributes);
}

/* Older files have neither, so in their new rows no number is missing. */
static void get_missing(StoreGroup *root, JobFacts *facts) {
    MissingCodes *missing = &facts->missing;
    missing->is_auto = store_has_attribute(root, "missing_target_below");
    if (store_has_attribute(root, "missing_codes"))
        missing->count = (int)store_attribute_count(root, "missing_codes", MAX_MISSING_CODES);
    const Attribute attributes[] = {
        {"missing_codes", VALUES(missing->codes), missing->count, .optional = true},
        {"missing_target_below", FIELD(facts, target_missing_limit), .optional = true},
        {0},
    };
    store_get_attributes(root, attributes);
}

void put_facts(StoreGroup *root, const JobFacts *facts, const char *command) {
    const int version = RESULTS_FORMAT_VERSION;
    store_put_attribute(root, "format_version", VALUES(&version));
    transfer_facts(root, facts, store_put_attributes);
    store_put_attribute(root, "transform", VALUES(&transform_types[facts->transform].name));
    if (facts->transform_gain != 0)
        store_put_attribute(root, "transform_gain", FIELD(facts, transform_gain));
    if (facts->transform_gain_rows > 0)
        store_put_attribute(root, "transform_gain_rows", FIELD(facts, transform_gain_rows));
    put_bounds(root, facts);
    put_missing(root, facts);
    put_program(root, command);
    put_calibration(root, facts, &facts->calibration);

    put_inputs(root, facts);
    put_sweeps(root, facts);
}

static bool check_version(StoreGroup *root, JobFacts *facts) {
    Store *store = root->store;
    int version = 0;
    if (store_has_attribute(root, "format_version"))
        store_get_attribute(root, "format_version", VALUES(&version));
    else if (store->failed)
        return false;
    facts->format_version = version;
    if (version > RESULTS_FORMAT_VERSION)
        return BAD_INPUT(store->error,
                         "%s has format_version %d, and marlik %s reads only up to %d: "
                         "a newer marlik wrote it",
                         store->path, version, MARLIK_VERSION, RESULTS_FORMAT_VERSION);
    return version >= 1 ||
           BAD_INPUT(store->error, "%s is HDF5, but not a marlik results file", store->path);
}

static void get_transform(StoreGroup *root, JobFacts *facts) {
    const char *name = "none"; /* as in format 1 */
    const Attribute attributes[] = {
        {"transform", VALUES(&name), .optional = true},
        {"transform_gain", FIELD(facts, transform_gain), .optional = true},
        {"transform_gain_rows", FIELD(facts, transform_gain_rows), .optional = true},
        {0},
    };
    store_get_attributes(root, attributes);
    while (name && facts->transform + 1 < TRANSFORM_AUTO &&
           strcmp(name, transform_name(facts->transform)) != 0)
        facts->transform++;
    store_check(root->store, name && strcmp(name, transform_name(facts->transform)) == 0,
                "transform");
}

void get_facts(StoreGroup *root, JobFacts *facts) {
    Store *store = root->store;
    *facts = (JobFacts){0};
    store_note(store, check_version(root, facts));
    transfer_facts(root, facts, store_get_attributes);
    store_check(store, facts->n_rows > 0 && facts->n_rows < INT64_MAX / 2, "n_rows");
    store_check(store, facts->n_rows_added >= 0 && facts->n_rows_added < facts->n_rows,
                "n_rows_added");
    store_check(store, facts->mean_weight > 0, "mean_weight");
    upgrade_facts(root, facts);
    store_check(store, is_positive(facts->median_weight), "median_weight");
    store_check(store, facts->restraint_sd >= 0, "restraint_sd");

    get_inputs(root, facts);
    get_sweeps(root, facts);
    get_transform(root, facts);
    get_bounds(root, facts);
    get_missing(root, facts);
    get_calibration(root, facts->n_inputs, &facts->calibration);
}

void put_models(StoreGroup *root, const Fitted *models, int n_models) {
    store_index(root, "model", n_models, "model number");
    root->labels = "label";
    const Variable variables[] = {
        {"label", FIELD(models, model.label), "model", "model label"},
        {"family", FIELD(models, model.family), "model", "basis family"},
        {"size", FIELD(models, model.size), "model", "degree, count or harmonics"},
        {"width", FIELD(models, model.width), "model", "width, in spacings of the centres"},
        {"n_basis", FIELD(models, model.n_basis), "model", "number of basis functions"},
        {"series", FIELD(models, model.series), "model", "series of models that differ in size"},
        {"log_evidence", FIELD(models, fit.log_evidence), "model", "log evidence, in nats"},
        {"probability", FIELD(models, probability), "model", "probability of the model"},
        {"passed_over", FIELD(models, model.passed_over), "model",
         "1 if it failed the held-out check"},
        {"alpha", FIELD(models, fit.alpha), "model", "prior precision of the weights"},
        {"beta", FIELD(models, fit.beta), "model", "noise precision"},
        {0},
    };
    store_put(root, variables);
    const char **shrinkages = POOL_NEW(root->store->pool, const char *, n_models);
    for (int m = 0; m < n_models && have_memory(root->store, root->store->pool); m++)
        shrinkages[m] = shrinkage_name(models[m].model.spec.shrinkage);
    store_put(root, (Variable[]){{"shrinkage", VALUES(shrinkages), "model", "prior on the weights"},
                                 {0}});
}
