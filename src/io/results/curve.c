#include "io/results/curve.h"

#include <stdio.h>
#include <string.h>

#include "io/results/parts.h"
#include "io/table/format.h"
#include "study/findings.h"

static StoreGroup enter_component(Store *store, int component) {
    char name[32];
    (void)snprintf(name, sizeof name, "component/%d", component);
    return store_enter(&store->root, name);
}

bool curve_refuse(const char *path, int n_components, Error *error) {
    return BAD_INPUT(error,
                     "%s holds targets that were fitted together, and this is for one target: "
                     "show, kernel and basis take --component K, from 1 to %d; for solve, next or "
                     "a target's own formula, fit that target alone",
                     path, n_components);
}

bool holds_curve(const Store *store) {
    return store_has(&store->root, "targets");
}

StoreGroup enter_job(Store *store, int component) {
    const char *path = store->path;
    if (!holds_curve(store)) {
        if (!store->failed && component > 0)
            store_note(store,
                       BAD_INPUT(store->error, "%s has one target, and so no components", path));
        return store_enter(&store->root, ".");
    }
    const int count = (int)store_count(&store->root, "targets/component", MAX_COMPONENTS);
    if (!store->failed && component > count)
        store_note(store, BAD_INPUT(store->error, "%s has components 1 to %d only", path, count));
    if (!store->failed && component == 0)
        store_note(store, curve_refuse(path, count, store->error));
    return enter_component(store, component);
}

/* ---- Tables for both directions ---- */

enum { N_TARGET_VARIABLES = 12 };

typedef struct {
    Variable variables[N_TARGET_VARIABLES + 1];
} TargetVariables;

static TargetVariables target_variables(const CurveResults *results) {
    const Components *components = &results->components;
    return (TargetVariables){{
        {"mean", VALUES(components->means), "target", "mean over the rows"},
        {"loadings", VALUES(components->loadings), "component target", "principal components"},
        {"rest_variance", VALUES(components->rest), "target", "variance that they leave out"},
        {"noise_variance", VALUES(components->noise), "target", "that and the idle components'"},
        {"captured", VALUES(results->captured), "component", "share of the targets' variance"},
        {"score_squares", VALUES(components->squares), "component", "weighted sum over the rows"},
        {"model", VALUES(results->models), "component", "label of the best model"},
        {"held_out_rmse", VALUES(results->score_rmse), "component", "held-out error of its scores"},
        {"baseline_rmse", VALUES(results->score_baseline_rmse), "component", "that of a constant"},
        {"main", VALUES(results->main), "input target", "share of the variance, by itself"},
        {"total", VALUES(results->total), "input target", "the same, with interactions"},
        {"greatest_at", VALUES(results->greatest_at), "input", "target it moves most, or -1"},
    }};
}

static void transfer_errors(StoreGroup *root, const CurveResults *results, Transfer *transfer) {
    const Attribute attributes[] = {
        {"held_out_rmse", .values = FIELD(results, rmse)},
        {"baseline_rmse", .values = FIELD(results, baseline_rmse)},
        {"curve_weight", .values = FIELD(results, components.weight)},
        {0},
    };
    transfer(root, attributes);
}

/* ---- Writing ---- */

typedef struct {
    const CurveResults *results;
    const Provenance *provenance;
} FinishedCurve;

static const char *add_line(const char *text, const char *line, Pool *pool) {
    return text && line ? pool_printf(pool, "%s\n%s", text, line) : line;
}

/* From the first component. What it says of the rows holds for the curve, and so do the cautions
 * that its held-out error is too good. But the race was its own. */
static const char *notes_of_curve(const Summary *first, Pool *pool) {
    const char *notes = first->facts.notes, *kept = NULL;
    for (char *rest = notes ? pool_printf(pool, "%s", notes) : NULL; rest;) {
        const char *line = strsep(&rest, "\n");
        if (!strstr(line, " in the race"))
            kept = add_line(kept, line, pool);
    }
    for (const Finding *each = first->findings; each < first->findings + first->n_findings; each++)
        if (strcmp(each->code, "sweep_gaps") == 0 || strcmp(each->code, "dependent_rows") == 0)
            kept = add_line(kept, pool_printf(pool, "Component 1: %s", each->text), pool);
    return kept;
}

/* A wrong cell that was kept takes the first component to itself, if it is gross. */
static const char *add_extreme_row(const char *notes, const Summary *component, Pool *pool) {
    for (int i = 0; i < component->n_findings; i++)
        if (strcmp(component->findings[i].code, "outliers") == 0)
            return add_line(notes,
                            pool_printf(pool,
                                        "Check %s for a wrong value: it is far from its prediction "
                                        "in component 1, and may spoil the whole fit.",
                                        component->diagnosis.places[0]),
                            pool);
    return notes;
}

/* Reads the components back, so that a job and an update describe them in one way. */
static void describe_components(Store *store, StoredCurve *curve) {
    store->writing = false;
    for (int k = 0; k < curve->results.components.count; k++) {
        StoreGroup group = enter_component(store, k + 1);
        Summary summary = {0};
        get_summary(&group, &summary);
        if (k == 0 && !store->failed) {
            curve->facts = summary.facts;
            curve->facts.notes = notes_of_curve(&summary, store->pool);
            curve->facts.notes = add_extreme_row(curve->facts.notes, &summary, store->pool);
        }
        curve->results.models[k] = store->failed ? NULL : summary.label[summary.facts.best_model];
        pool_release(&summary.pool);
        store_leave(&group);
    }
    store->writing = true;
    JobFacts *facts = &curve->facts;
    facts->best_model = -1;
    facts->target = curve->results.name;
    facts->config = curve->results.config;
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
    const TargetVariables list = target_variables(&curve->results);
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

static void get_targets(StoreGroup *root, CurveResults *results) {
    Store *store = root->store;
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
                               .rest = POOL_NEW(store->pool, double, n_targets),
                               .noise = POOL_NEW(store->pool, double, n_targets)};
    results->main = n_shares > 0 ? POOL_NEW(store->pool, double, n_shares) : NULL;
    results->total = n_shares > 0 ? POOL_NEW(store->pool, double, n_shares) : NULL;
    results->greatest_at = n_shares > 0 ? POOL_NEW(store->pool, int, results->effects.count) : NULL;
    store_get(&group, "target", VALUES(components->names), n_targets);
    const TargetVariables list = target_variables(results);
    for (const Variable *each = list.variables; each->name; each++) {
        const int64_t size = (strstr(each->by, "input") ? results->effects.count : 1) *
                             (strstr(each->by, "component") ? count : 1) *
                             (strstr(each->by, "target") ? n_targets : 1);
        if (size > 0)
            store_get(&group, each->name, each->values, size);
    }
    store_leave(&group);
}

static void get_curve(StoreGroup *root, JobFacts *facts, CurveResults *results) {
    get_facts(root, facts);
    results->name = facts->target;
    results->config = facts->config;
    get_effects(root, facts, &results->effects);
    get_targets(root, results);
    transfer_errors(root, results, store_get_attributes);
}

/* After an update, the errors are still those of the first job. */
void get_curve_summary(StoreGroup *root, Summary *summary) {
    CurveResults *results = POOL_NEW(&summary->pool, CurveResults, 1);
    if (!have_memory(root->store, &summary->pool))
        return;
    get_curve(root, &summary->facts, results);
    if (store_has_attribute(root, "rows_file"))
        store_get_attribute(root, "rows_file", FIELD(summary, rows_file));
    summary->curve = results;
    summary->effects = results->effects;
    summary->held_out_rmse = summary->facts.n_rows_added > 0 ? NAN : results->rmse;
    summary->baseline_rmse = results->baseline_rmse;
    if (!root->store->failed)
        findings_derive(summary);
    have_memory(root->store, &summary->pool);
}

static void open_curve(Store *store, const char *path, StoredCurve *curve, Error *error) {
    *curve = (StoredCurve){0};
    store_open(store, path, &curve->pool, error);
    if (!holds_curve(store))
        return;
    get_curve(&store->root, &curve->facts, &curve->results);
    curve->keeps_rows = store_has(&store->root, "rows");
}

bool curve_read(const char *path, StoredCurve *curve, Error *error) {
    Store store;
    open_curve(&store, path, curve, error);
    return store_close(&store);
}

bool curve_read_models(const char *path, int component, const char *choice, JobFacts *facts,
                       FittedSet *stored, StoredCurve *curve, Error *error) {
    *stored = (FittedSet){0};
    Store store;
    open_curve(&store, path, curve, error);
    if (component > 0 || !curve_is_stored(curve)) {
        get_fitted_set(&store, component, choice, facts, stored);
        return store_close(&store);
    }
    for (int k = 0; k < curve->results.components.count && !store.failed; k++) {
        get_fitted_set(&store, k + 1, choice, facts, &curve->sets[k]);
        store_check(&store, facts->n_inputs == curve->facts.n_inputs, "inputs");
    }
    *facts = curve->facts;
    return store_close(&store);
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
