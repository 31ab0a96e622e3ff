/* /effects and /coefficients. A file has each only if the job could make it. */
#include <float.h>

#include "io/results/parts.h"
#include "io/results/read.h"
#include "io/results/upgrade.h"

enum { N_EFFECT_VARIABLES = 8, N_FORMULA_VARIABLES = 4 };

typedef struct {
    Variable variables[N_EFFECT_VARIABLES + 1];
} VariableList;

static VariableList by_input(const Effect *inputs) {
    return (VariableList){{
        {"column", FIELD(inputs, column), "input", "index into /inputs"},
        {"evidence", FIELD(inputs, evidence), "input", "nats lost by a fit without the input"},
        {"main", FIELD(inputs, main.value), "input", "share of the variance, by itself"},
        {"main_lower", FIELD(inputs, main.lower), "input", "lower end of its 95% interval"},
        {"main_upper", FIELD(inputs, main.upper), "input", "upper end of its 95% interval"},
        {"total", FIELD(inputs, total.value), "input", "share of the variance, with interactions"},
        {"total_lower", FIELD(inputs, total.lower), "input", "lower end of its 95% interval"},
        {"total_upper", FIELD(inputs, total.upper), "input", "upper end of its 95% interval"},
    }};
}

static VariableList by_term(const Coefficients *formula) {
    return (VariableList){{
        {"estimate", VALUES(formula->estimate), "term", "posterior mean of the coefficient"},
        {"sd", VALUES(formula->sd), "term", "its posterior standard deviation"},
        {"lower", VALUES(formula->lower), "term", "lower end of its 95% interval"},
        {"upper", VALUES(formula->upper), "term", "upper end of its 95% interval"},
    }};
}

static void put_all(StoreGroup *group, VariableList list) {
    store_put(group, list.variables);
}

static void get_all(StoreGroup *group, VariableList list, int count) {
    for (const Variable *each = list.variables; each->name; each++)
        store_get(group, each->name, each->values, count);
}

/* Format 2 has none of this. */
static VariableList of_the_set(const Effect *inputs) {
    return (VariableList){{
        {"in_set", FIELD(inputs, in_set), "input", "1 if it is in the small set that suffices"},
        {"set_evidence", FIELD(inputs, set_evidence), "input", "nats that it is worth to that set"},
        {"stands_in_for", FIELD(inputs, stands_in_for), "input",
         "index into /inputs of the member whose place it could take, or -1"},
    }};
}

static VariableList by_point(const CurvePoint *points) {
    return (VariableList){{
        {"curve_column", FIELD(points, column), "point", "index into /inputs"},
        {"curve_x", FIELD(points, x), "point", "value of the input, or number of its level"},
        {"curve", FIELD(points, y.value), "point", "accumulated local effect"},
        {"curve_lower", FIELD(points, y.lower), "point", "lower end of its 95% interval"},
        {"curve_upper", FIELD(points, y.upper), "point", "upper end of its 95% interval"},
    }};
}

static void transfer_effects(StoreGroup *group, const Effects *effects, Transfer *move) {
    const Attribute attributes[] = {
        {"dependent_input", FIELD(effects, dependent), .optional = true},
        {"set_loss", FIELD(effects, set_loss), .optional = true},
        {"centre", FIELD(effects, centre), .optional = true},
        {0},
    };
    move(group, attributes);
}

void put_effects(StoreGroup *root, const Effects *effects) {
    if (effects->count == 0)
        return;
    StoreGroup group = store_enter(root, "effects");
    transfer_effects(&group, effects, store_put_attributes);
    store_dimension(&group, "input", effects->count, FIELD(effects->inputs, name), "input name");
    put_all(&group, by_input(effects->inputs));
    put_all(&group, of_the_set(effects->inputs));
    if (effects->n_points > 0) { /* every level may have been withheld */
        store_index(&group, "point", effects->n_points, "point on an input's curve");
        put_all(&group, by_point(effects->points));
    }
    store_leave(&group);
}

static bool is_input(const JobFacts *facts, int column) {
    return column >= 0 && column < facts->n_inputs;
}

static void check_indices(Store *store, const JobFacts *facts, const Effects *effects) {
    for (const Effect *each = effects->inputs; each < effects->inputs + effects->count; each++)
        store_check(store, is_input(facts, each->column) && each->stands_in_for < facts->n_inputs,
                    "column");
    for (int i = 0; i < effects->n_points && !store->failed; i++) {
        const CurvePoint *point = &effects->points[i];
        if (!store_check(store, is_input(facts, point->column), "curve_column"))
            return;
        const int n_levels = facts->input_levels[point->column].count;
        store_check(store, n_levels == 0 || (point->x >= 0 && point->x < n_levels), "curve_x");
    }
}

void get_effects(StoreGroup *root, const JobFacts *facts, Effects *effects) {
    if (!store_has(root, "effects"))
        return;
    Store *store = root->store;
    StoreGroup group = store_enter(root, "effects");
    transfer_effects(&group, effects, store_get_attributes);
    effects->count = (int)store_count(&group, "input", MAX_EFFECTS);
    store_get(&group, "input", FIELD(effects->inputs, name), effects->count);
    get_all(&group, by_input(effects->inputs), effects->count);
    if (store_has(&group, "in_set"))
        get_all(&group, of_the_set(effects->inputs), effects->count);
    else
        upgrade_effects(effects);
    if (store_has(&group, "curve"))
        effects->n_points = (int)store_count(&group, "curve", MAX_EFFECTS * MAX_CURVE_LEVELS);
    effects->points = POOL_NEW(store->pool, CurvePoint, effects->n_points);
    if (have_memory(store, store->pool) && effects->n_points > 0)
        get_all(&group, by_point(effects->points), effects->n_points);
    check_indices(store, facts, effects);
    store_leave(&group);
}

static void transfer_source(StoreGroup *group, const Coefficients *formula,
                            void (*move)(StoreGroup *, const Attribute *)) {
    const Attribute attributes[] = {
        {"model", .values = FIELD(formula, label)},
        {"behind", .values = FIELD(formula, behind)},
        {"digits", FIELD(formula, digits), .optional = true},
        {0},
    };
    move(group, attributes);
}

void put_coefficients(StoreGroup *root, const Coefficients *formula) {
    if (formula->n_terms == 0)
        return;
    StoreGroup group = store_enter(root, "coefficients");
    transfer_source(&group, formula, store_put_attributes);
    store_dimension(&group, "term", formula->n_terms, VALUES(formula->terms),
                    "term of the formula");
    store_dimension(&group, "other_term", formula->n_terms, VALUES(formula->terms), "the same");
    VariableList list = by_term(formula);
    if (formula->covariance)
        list.variables[N_FORMULA_VARIABLES] = (Variable){"covariance", VALUES(formula->covariance),
                                                         "term other_term", "posterior covariance"};
    store_put(&group, list.variables);
    store_leave(&group);
}

bool coefficients_read(const char *path, int component, Pool *pool, Coefficients *formula,
                       Error *error) {
    *formula = (Coefficients){.digits = DBL_DECIMAL_DIG}; /* older files do not say */
    Store store;
    store_open(&store, path, pool, error);
    StoreGroup job = enter_job(&store, component);
    if (!store_has(&job, "coefficients")) {
        store_leave(&job);
        return store_close(&store);
    }
    StoreGroup group = store_enter(&job, "coefficients");
    store_leave(&job);
    transfer_source(&group, formula, store_get_attributes);
    const int n = formula->n_terms = (int)store_count(&group, "term", MAX_FORMULA_TERMS);
    formula->terms = POOL_NEW(pool, const char *, n);
    double **arrays[] = {&formula->estimate, &formula->sd, &formula->lower, &formula->upper};
    for (size_t k = 0; k < COUNT_OF(arrays); k++)
        *arrays[k] = POOL_NEW(pool, double, n);
    if (have_memory(&store, pool)) {
        store_get(&group, "term", VALUES(formula->terms), n);
        get_all(&group, by_term(formula), n);
    }
    store_leave(&group);
    return store_close(&store);
}
