/* /sweeps, which a file has only if values of an input were held out whole. */
#include <string.h>

#include "io/results/parts.h"

enum { N_BY_INPUT = 4, N_BY_VALUE = 2, MOST_VALUES = MAX_SWEPT_INPUTS * MAX_SWEPT_VALUES };

/* Those by value hold each input's in turn. */
typedef struct {
    double values[MOST_VALUES], gap_variances[MOST_VALUES];
    Variable variables[N_BY_INPUT + N_BY_VALUE + 1];
} SweepTable;

static void list_variables(const SweptInput *inputs, SweepTable *table) {
    const Variable variables[] = {
        {"column", FIELD(inputs, column), "input", "index into /inputs"},
        {"n_values", FIELD(inputs, n_values), "input", "number of values"},
        {"value_error", FIELD(inputs, value_error), "input", "RMS error at values held out whole"},
        {"row_error", FIELD(inputs, row_error), "input", "RMS error of those rows in the folds"},
        {"values", VALUES(table->values), "value", "values of each input in turn"},
        {"gap_variance", VALUES(table->gap_variances), "value",
         "least variance of the function, midway to the next value"},
    };
    memcpy(table->variables, variables, sizeof variables);
}

void put_sweeps(StoreGroup *root, const JobFacts *facts) {
    const SweptInputs *swept = &facts->swept;
    if (swept->count == 0)
        return;
    SweepTable table = {0};
    list_variables(swept->inputs, &table);
    const char *names[MAX_SWEPT_INPUTS];
    int total = 0;
    for (int i = 0; i < swept->count; total += swept->inputs[i++].n_values) {
        const SweptInput *input = &swept->inputs[i];
        names[i] = facts->input_names[input->column];
        memcpy(table.values + total, input->values, input->n_values * sizeof(double));
        memcpy(table.gap_variances + total, input->gap_variances, input->n_values * sizeof(double));
    }
    StoreGroup group = store_enter(root, "sweeps");
    store_dimension(&group, "input", swept->count, VALUES(names), "input column");
    store_dimension(&group, "value", total, NO_VALUES, "value number");
    store_put(&group, table.variables);
    store_leave(&group);
}

static bool get_inputs_of(StoreGroup *group, JobFacts *facts) {
    SweptInputs *swept = &facts->swept;
    SweepTable table = {0};
    list_variables(swept->inputs, &table);
    swept->count = (int)store_count(group, "input", MAX_SWEPT_INPUTS);
    const Variable *next = table.variables;
    for (; next < table.variables + N_BY_INPUT; next++)
        store_get(group, next->name, next->values, swept->count);
    int total = 0;
    for (const SweptInput *input = swept->inputs; input < swept->inputs + swept->count; input++) {
        TRY(store_check(group->store, input->column >= 0 && input->column < facts->n_inputs,
                        "column"));
        TRY(store_check(group->store, input->n_values > 2 && input->n_values <= MAX_SWEPT_VALUES,
                        "n_values"));
        total += input->n_values;
    }
    for (; next->name; next++)
        store_get(group, next->name, next->values, total);
    for (int i = 0, first = 0; i < swept->count; first += swept->inputs[i++].n_values) {
        SweptInput *input = &swept->inputs[i];
        memcpy(input->values, table.values + first, input->n_values * sizeof(double));
        memcpy(input->gap_variances, table.gap_variances + first, input->n_values * sizeof(double));
    }
    return !group->store->failed;
}

void get_sweeps(StoreGroup *root, JobFacts *facts) {
    if (!store_has(root, "sweeps"))
        return;
    StoreGroup group = store_enter(root, "sweeps");
    if (!get_inputs_of(&group, facts))
        facts->swept.count = 0;
    store_leave(&group);
}
