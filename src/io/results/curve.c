#include "io/results/curve.h"

#include <stdio.h>
#include <string.h>

#include "io/results/parts.h"
#include "io/results/read.h"
#include "io/table/format.h"

static StoreGroup enter_component(Store *store, int component) {
    char name[32];
    (void)snprintf(name, sizeof name, "component/%d", component);
    return store_enter(&store->root, name);
}

StoreGroup open_job(Store *store, const char *path, int component, Pool *pool, Error *error) {
    store_open(store, path, pool, error);
    if (!store_has(&store->root, "targets")) {
        store_note(store, component == 0 || store->failed ||
                              BAD_INPUT(error, "%s has one target, and so no components", path));
        return store_enter(&store->root, ".");
    }
    const int count = (int)store_count(&store->root, "targets/component", MAX_COMPONENTS);
    if (!store->failed && component > count)
        store_note(store, BAD_INPUT(error, "%s has components 1 to %d only", path, count));
    if (!store->failed && component == 0)
        store_note(store, BAD_INPUT(error,
                                    "%s holds targets that were fitted together, and this needs "
                                    "one: show, kernel and basis take --component K, from 1 to %d; "
                                    "for solve, next and --formula, fit that target alone",
                                    path, count));
    return enter_component(store, component);
}

/* ---- Tables for both directions ---- */

enum { N_TARGET_VARIABLES = 9 };

typedef struct {
    Variable variables[N_TARGET_VARIABLES + 1];
} TargetVariables;

static TargetVariables target_variables(const StoredCurve *curve) {
    const CurveResults *results = &curve->results;
    const Components *components = &results->components;
    return (TargetVariables){{
        {"mean", VALUES(components->means), "target", "mean over the rows"},
        {"loadings", VALUES(components->loadings), "component target", "principal components"},
        {"rest_variance", VALUES(components->rest), "target", "variance that they leave out"},
        {"captured", VALUES(results->captured), "component", "share of the targets' variance"},
        {"model", VALUES(curve->models), "component", "label of the best model"},
        {"held_out_rmse", VALUES(results->score_rmse), "component", "held-out error of its scores"},
        {"baseline_rmse", VALUES(results->score_baseline_rmse), "component", "that of a constant"},
        {"main", VALUES(results->main), "input target", "share of the variance, by itself"},
        {"total", VALUES(results->total), "input target", "the same, with interactions"},
    }};
}

static void transfer_errors(StoreGroup *root, const CurveResults *results, Transfer *transfer) {
    const Attribute attributes[] = {
        {"held_out_rmse", .values = FIELD(results, rmse)},
        {"baseline_rmse", .values = FIELD(results, baseline_rmse)},
        {0},
    };
    transfer(root, attributes);
}

/* ---- Writing ---- */

typedef struct {
    const CurveResults *results;
    const Provenance *provenance;
} FinishedCurve;

/* What is said of the rows holds for the curve, but the race was the first component's own. */
static const char *notes_of_curve(const char *notes, Pool *pool) {
    const char *kept = NULL;
    for (char *rest = notes ? pool_printf(pool, "%s", notes) : NULL; rest;) {
        const char *line = strsep(&rest, "\n");
        if (!strstr(line, " in the race"))
            kept = kept ? pool_printf(pool, "%s\n%s", kept, line) : line;
    }
    return kept;
}

/* Reads the components back, so that a job and an update describe them in one way. */
static void describe_components(Store *store, StoredCurve *curve) {
    store->writing = false;
    for (int k = curve->results.components.count - 1; k >= 0; k--) {
        StoreGroup group = enter_component(store, k + 1);
        Summary summary = {0};
        get_summary(&group, &summary);
        curve->facts = summary.facts;
        curve->models[k] = store->failed ? NULL : summary.label[summary.facts.best_model];
        pool_release(&summary.pool);
        store_leave(&group);
    }
    store->writing = true;
    JobFacts *facts = &curve->facts;
    facts->best_model = -1;
    facts->target = curve->results.name;
    facts->config = curve->results.config;
    facts->notes = notes_of_curve(facts->notes, store->pool);
    facts->batches = NULL;
    facts->restraint_sd = 0;
    facts->calibration = (Calibration){0};
    facts->swept = (SweptInputs){0};
}

static void put_targets(StoreGroup *root, const StoredCurve *curve) {
    const Components *components = &curve->results.components;
    const Effects *effects = &curve->results.effects;
    int numbers[MAX_COMPONENTS];
    for (int k = 0; k < MAX_COMPONENTS; k++)
        numbers[k] = k + 1;
    StoreGroup group = store_enter(root, "targets");
    store_dimension(&group, "target", components->n_targets, VALUES(components->names),
                    "target column");
    store_dimension(&group, "component", components->count, VALUES(numbers), "component number");
    if (effects->count > 0)
        store_dimension(&group, "input", effects->count, FIELD(effects->inputs, name),
                        "input name");
    const TargetVariables list = target_variables(curve);
    store_put(&group, list.variables);
    store_leave(&group);
}

static void put_curve(StoreGroup *root, RowsFile *rows, const void *context) {
    (void)rows;
    const Provenance *provenance = ((const FinishedCurve *)context)->provenance;
    StoredCurve curve = {.results = *((const FinishedCurve *)context)->results};
    describe_components(root->store, &curve);
    if (!have_memory(root->store, root->store->pool))
        return;
    put_facts(root, &curve.facts, provenance->command);
    transfer_errors(root, &curve.results, store_put_attributes);
    put_targets(root, &curve);
    put_effects(root, &curve.results.effects);
    const Attribute attributes[] = {
        {"identity", .values = FIELD(provenance, identity)},
        {"ranks", .values = FIELD(provenance, n_ranks)},
        {"elapsed_seconds", .values = FIELD(provenance, timings.elapsed)},
        {0},
    };
    if (provenance->identity)
        store_put_attributes(root, attributes);
}

bool curve_file_finish(WholeFile *file, const CurveResults *results, const Provenance *provenance,
                       Error *error) {
    return whole_file_finish(file, put_curve, &(FinishedCurve){results, provenance}, error);
}

/* ---- Reading ---- */

static void get_targets(StoreGroup *root, StoredCurve *curve) {
    Store *store = root->store;
    CurveResults *results = &curve->results;
    Components *components = &results->components;
    StoreGroup group = store_enter(root, "targets");
    const int64_t n_targets = store_count(&group, "target", TABLE_MAX_COLUMNS);
    const int64_t count = store_count(&group, "component", MAX_COMPONENTS);
    const int64_t n_shares = results->effects.count * n_targets;
    *components = (Components){(int)n_targets,
                               (int)count,
                               POOL_NEW(store->pool, const char *, n_targets),
                               POOL_NEW(store->pool, double, n_targets),
                               POOL_NEW(store->pool, double, count *n_targets),
                               POOL_NEW(store->pool, double, n_targets)};
    results->main = n_shares > 0 ? POOL_NEW(store->pool, double, n_shares) : NULL;
    results->total = n_shares > 0 ? POOL_NEW(store->pool, double, n_shares) : NULL;
    store_get(&group, "target", VALUES(components->names), n_targets);
    const TargetVariables list = target_variables(curve);
    for (const Variable *each = list.variables; each->name; each++) {
        const int64_t size = (strstr(each->by, "input") ? results->effects.count : 1) *
                             (strstr(each->by, "component") ? count : 1) *
                             (strstr(each->by, "target") ? n_targets : 1);
        if (size > 0)
            store_get(&group, each->name, each->values, size);
    }
    store_leave(&group);
}

bool curve_read(const char *path, StoredCurve *curve, Error *error) {
    *curve = (StoredCurve){0};
    Store store;
    store_open(&store, path, &curve->pool, error);
    StoreGroup *root = &store.root;
    if (!store_has(root, "targets"))
        return store_close(&store);
    get_facts(root, &curve->facts);
    curve->results.name = curve->facts.target;
    curve->results.config = curve->facts.config;
    transfer_errors(root, &curve->results, store_get_attributes);
    get_effects(root, &curve->facts, &curve->results.effects);
    get_targets(root, curve);
    curve->keeps_rows = store_has(root, "rows");
    if (store_has_attribute(root, "rows_file"))
        store_get_attribute(root, "rows_file", FIELD(curve, rows_file));
    return store_close(&store);
}

bool curve_read_models(const char *path, const char *choice, StoredCurve *curve, Error *error) {
    for (int k = 0; k < curve->results.components.count; k++) {
        JobFacts facts;
        TRY(fitted_set_read(path, k + 1, choice, &facts, &curve->sets[k], error));
        if (facts.n_inputs != curve->facts.n_inputs)
            return BAD_INPUT(error, "%s is damaged: its components differ in their inputs", path);
    }
    return true;
}

void curve_mark_inputs(const StoredCurve *curve, bool *needed) {
    for (int k = 0; k < curve->results.components.count; k++)
        fitted_set_mark_inputs(&curve->sets[k], needed);
}

void curve_free(StoredCurve *curve) {
    for (int k = 0; k < MAX_COMPONENTS; k++)
        fitted_set_free(&curve->sets[k]);
    pool_release(&curve->pool);
}
