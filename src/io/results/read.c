#include "io/results/read.h"

#include <string.h>

#include "io/results/parts.h"
#include "io/results/upgrade.h"
#include "study/findings.h"

static double *get_numbers(StoreGroup *group, const char *name, int64_t count) {
    double *numbers = POOL_NEW(group->store->pool, double, count);
    store_get(group, name, VALUES(numbers), count);
    return numbers;
}

static const char **get_texts(StoreGroup *group, const char *name, int64_t count) {
    const char **texts = POOL_NEW(group->store->pool, const char *, count);
    store_get(group, name, VALUES(texts), count);
    return texts;
}

/* Also checks that the best model is one of them. NULL after a failure. */
static const char **get_labels(StoreGroup *root, const JobFacts *facts, int *n_models) {
    *n_models = (int)store_count(root, "label", MAX_MODELS);
    const char **labels = get_texts(root, "label", *n_models);
    const bool in_range = facts->best_model >= 0 && facts->best_model < *n_models;
    return store_check(root->store, in_range, "best_model") ? labels : NULL;
}

/* ---- The summary ---- */

static const double *required_numbers(Store *store, const Summary *summary, const char *name) {
    const double *numbers = summary_column(summary, name).numbers;
    store_check(store, numbers != NULL, name);
    for (int m = 0; numbers && m < summary->n_models; m++)
        store_check(store, !isnan(numbers[m]), name);
    return numbers;
}

static void get_columns(StoreGroup *root, Summary *summary) {
    Store *store = root->store;
    const int64_t n_members = store_n_members(root);
    summary->columns = POOL_NEW(store->pool, ModelColumn, n_members + ADDED_COLUMNS);
    for (int64_t i = 0; i < n_members && have_memory(store, store->pool); i++) {
        ModelColumn column = {.name = store_member(root, i)};
        bool is_text = false;
        if (!store_is_labelled(root, column.name, "label", &is_text))
            continue;
        if (is_text)
            column.texts = get_texts(root, column.name, summary->n_models);
        else
            column.numbers = get_numbers(root, column.name, summary->n_models);
        if (!store->failed)
            summary->columns[summary->n_columns++] = column;
    }
    if (!store->failed)
        upgrade_columns(summary);
    summary->log_evidence = required_numbers(store, summary, "log_evidence");
    summary->alpha = required_numbers(store, summary, "alpha");
    summary->beta = required_numbers(store, summary, "beta");
}

static void get_diagnosis(StoreGroup *root, StoredDiagnosis *diagnosis) {
    StoreGroup group = store_enter(root, "diagnosis");
    const Attribute attributes[] = {
        {"spread_ratio", .values = FIELD(diagnosis, spread_ratio)},
        {"spread_input", FIELD(diagnosis, spread_input), .optional = true},
        {0},
    };
    store_get_attributes(&group, attributes);
    if (store_has(&group, "place")) {
        const int count = diagnosis->n_outliers = (int)store_count(&group, "place", WORST_ROWS);
        store_get(&group, "place", VALUES(diagnosis->places), count);
        store_get(&group, "residual", VALUES(diagnosis->residuals), count);
        store_get(&group, "z", VALUES(diagnosis->z), count);
    }
    store_leave(&group);
}

static void get_estimators(StoreGroup *root, int n_models, EstimatorTable *table) {
    StoreGroup group = store_enter(root, "estimators");
    table->count = (int)store_count(&group, "method", MAX_ESTIMATORS);
    table->method = get_texts(&group, "method", table->count);
    table->ln_lambda = get_numbers(&group, "ln_lambda", table->count);
    table->q = get_numbers(&group, "q", table->count);
    table->rate = get_numbers(&group, "rate", table->count);
    const int64_t cells = (int64_t)n_models * table->count;
    table->status = get_texts(&group, "status", cells);
    if (store_has(&group, "expected_loss")) {
        table->bias2 =
            get_numbers(&group, store_has(&group, "bias2") ? "bias2" : "bias2_plus_noise", cells);
        table->variance = get_numbers(&group, "variance", cells);
        table->expected_loss = get_numbers(&group, "expected_loss", cells);
    }
    store_leave(&group);
}

static void get_findings(StoreGroup *root, Summary *summary) {
    const int count = summary->n_findings = (int)store_count(root, "finding_code", MAX_FINDINGS);
    Finding *findings = summary->findings;
    store_get(root, "finding_topic", FIELD(findings, topic), count);
    store_get(root, "finding_code", FIELD(findings, code), count);
    store_get(root, "finding_text", FIELD(findings, text), count);
    const double *numbers = get_numbers(root, "finding_numbers", (int64_t)count * FINDING_NUMBERS);
    for (int64_t i = 0; i < count && !root->store->failed; i++)
        memcpy(findings[i].numbers, numbers + i * FINDING_NUMBERS, sizeof findings->numbers);
}

static bool has_models(const StoreGroup *root) {
    return !store_has_attribute(root, "keep_models");
}

static void get_traits(StoreGroup *group, Summary *summary) {
    const int n_inputs = summary->facts.n_inputs;
    if (store_has_attribute(group, "scale_log"))
        summary->is_logged = POOL_NEW(&summary->pool, bool, n_inputs);
    const Attribute attributes[] = {
        {"degrees_of_freedom", .values = FIELD(summary, degrees_of_freedom)},
        {"season_column", FIELD(summary, season_column), .optional = true},
        {"season_length", FIELD(summary, season_length), .optional = true},
        {"usual_lack", FIELD(summary, usual_lack), .optional = true},
        {"n_kept", FIELD(summary, n_kept), .optional = true},
        {"kept_degree", FIELD(summary, kept_degree), .optional = true},
        {"scale_log", VALUES(summary->is_logged), n_inputs, .optional = true},
        {0},
    };
    if (have_memory(group->store, &summary->pool))
        store_get_attributes(group, attributes);
    store_check(group->store, summary->season_column >= 0 && summary->season_column < n_inputs,
                "season_column");
}

/* A file without posteriors has these few attributes in its root. */
static void get_best_model(StoreGroup *root, Summary *summary) {
    if (!has_models(root)) {
        get_traits(root, summary);
        return;
    }
    StoreGroup posteriors = store_enter(root, "posterior");
    StoreGroup best = store_enter(&posteriors, summary->label[summary->facts.best_model]);
    get_traits(&best, summary);
    store_leave(&best);
    store_leave(&posteriors);
}

void get_summary(StoreGroup *root, Summary *summary) {
    summary->constant_log_evidence = summary->held_out_rmse = summary->baseline_rmse = NAN;
    get_facts(root, &summary->facts);
    summary->label = get_labels(root, &summary->facts, &summary->n_models);
    if (!summary->label)
        return;
    get_columns(root, summary);
    const Attribute attributes[] = {
        {"constant_log_evidence", FIELD(summary, constant_log_evidence), .optional = true},
        {"held_out_rmse", FIELD(summary, held_out_rmse), .optional = true},
        {"baseline_rmse", FIELD(summary, baseline_rmse), .optional = true},
        {"rows_file", FIELD(summary, rows_file), .optional = true},
        {0},
    };
    store_get_attributes(root, attributes);
    if (store_has(root, "replicate"))
        summary->n_replicates = store_count(root, "replicate", MAX_REPLICATES);
    if (store_has(root, "diagnosis"))
        get_diagnosis(root, &summary->diagnosis);
    get_effects(root, &summary->facts, &summary->effects);
    if (store_has(root, "estimators"))
        get_estimators(root, summary->n_models, &summary->estimators);

    get_best_model(root, summary);

    summary->order = POOL_NEW(&summary->pool, int, summary->n_models);
    if (!have_memory(root->store, &summary->pool))
        return;
    summary_sort(summary);
    if (store_has(root, "finding"))
        get_findings(root, summary);
    else
        findings_derive(summary);
    have_memory(root->store, &summary->pool);
}

bool summary_read(const char *path, int component, Summary *summary, Error *error) {
    *summary = (Summary){0};
    Store store;
    store_open(&store, path, &summary->pool, error);
    if (component == 0 && holds_curve(&store)) {
        get_curve_summary(&store.root, summary);
        return store_close(&store);
    }
    StoreGroup job = enter_job(&store, component);
    get_summary(&job, summary);
    store_leave(&job);
    return store_close(&store);
}

/* ---- Stored models ---- */

static bool refuse_label(const StoreGroup *posteriors, const char *const *labels, int n_models,
                         const char *label) {
    const Store *store = posteriors->store;
    for (int m = 0; m < n_models; m++)
        if (strcmp(labels[m], label) == 0)
            return BAD_INPUT(store->error,
                             "%s has no posterior for %s, which was too improbable to keep; run "
                             "the job with --set output.keep_models=all",
                             store->path, label);
    return BAD_INPUT(store->error,
                     "%s has no model '%s'; --model takes average, best or a label such as %s",
                     store->path, label, labels[0]);
}

static void normalise(Store *store, FittedSet *stored, bool is_average) {
    double total = 0;
    for (int m = 0; m < stored->n_models; m++)
        total += stored->models[m].probability;
    store_check(store, total > 0 || !is_average, "probability");
    for (int m = 0; m < stored->n_models && !store->failed; m++)
        stored->models[m].probability = is_average ? stored->models[m].probability / total : 1;
}

static void get_models(StoreGroup *root, int component, const char *choice, const JobFacts *facts,
                       FittedSet *stored) {
    Store *store = root->store;
    int n_models = 0;
    const char **labels = get_labels(root, facts, &n_models);
    stored->models = POOL_NEW(store->pool, Fitted, n_models);
    stored->calibrations = POOL_NEW(store->pool, Calibration, n_models);
    if (!labels || !have_memory(store, store->pool))
        return;
    const bool is_average = strcmp(choice, "average") == 0;
    const char *best = labels[facts->best_model];
    const char *wanted = strcmp(choice, "best") == 0 ? best : choice;
    RowsFile rows = {.component = component};
    StoreGroup posteriors = store_enter(root, "posterior");
    store_check(store, store_has(&posteriors, best), best);
    for (int m = 0; m < n_models; m++) {
        if (!(is_average || strcmp(labels[m], wanted) == 0) || !store_has(&posteriors, labels[m]))
            continue;
        Calibration *own = &stored->calibrations[stored->n_models];
        get_posterior(&posteriors, labels[m], facts->n_inputs, &rows,
                      &stored->models[stored->n_models++], own);
        upgrade_calibration(facts, own);
    }
    if (stored->n_models == 0 && !store->failed)
        store_note(store, refuse_label(&posteriors, labels, n_models, wanted));
    normalise(store, stored, is_average);
    stored->restraint_sd = is_average ? facts->restraint_sd : 0;
    stored->units.target_sd = stored->restraint_sd;
    stored->calibration = is_average ? facts->calibration : stored->calibrations[0];
    stored->keeps_rows = rows.is_inside;
    store_note(store, rows_file_close(&rows));
    store_leave(&posteriors);
}

void get_fitted_set(Store *store, int component, const char *choice, JobFacts *facts,
                    FittedSet *stored) {
    store->pool = &stored->pool;
    StoreGroup job = enter_job(store, component);
    get_facts(&job, facts);
    stored->n_inputs = facts->n_inputs;
    stored->median_weight = facts->median_weight;
    stored->of_sigma = facts->sigma ? facts->transform : TRANSFORM_NONE;
    stored->swept = facts->swept;
    stored->input_is_whole = facts->input_is_whole;
    stored->input_min = facts->input_min;
    stored->input_max = facts->input_max;
    stored->units = (OwnUnits){facts->transform, facts->bounds, facts->is_two_valued, 0};
    if (!store->failed && !has_models(&job))
        store_note(store,
                   BAD_INPUT(store->error,
                             "%s holds no fitted model, as its job had keep_models: none; run the "
                             "job again with --set output.keep_models=plausible",
                             store->path));
    get_models(&job, component, choice, facts, stored);
    store_leave(&job);
}

bool fitted_set_read(const char *path, int component, const char *choice, JobFacts *facts,
                     FittedSet *stored, Error *error) {
    *stored = (FittedSet){0};
    Store store;
    store_open(&store, path, &stored->pool, error);
    get_fitted_set(&store, component, choice, facts, stored);
    return store_close(&store);
}
