/* A Calibration, in the root for the best model and in each posterior for its own: the attributes
 * of any smearing or odds, and the group `calibration` if the error bars were changed. */
#include <string.h>

#include "io/results/parts.h"

static void transfer_smearing(StoreGroup *parent, const Smearing *smearing, Transfer *move) {
    const Attribute attributes[] = {
        {"smearing_mean", .values = FIELD(smearing, for_mean)},
        {"smearing_sd", .values = FIELD(smearing, for_sd)},
        {"smearing_limit", .values = FIELD(smearing, widest)},
        {0},
    };
    move(parent, attributes);
}

static void transfer_odds(StoreGroup *parent, const Odds *odds, Transfer *move) {
    const Attribute attributes[] = {
        {"odds_intercept", .values = FIELD(odds, intercept)},
        {"odds_slope", .values = FIELD(odds, slope)},
        {"odds_softness", .values = FIELD(odds, softness)},
        {0},
    };
    move(parent, attributes);
}

static void transfer(StoreGroup *group, const Calibration *calibration, Transfer *move) {
    const Attribute attributes[] = {
        {"gain", .values = FIELD(calibration, gain)},
        {"nu", .values = FIELD(calibration, nu)},
        {"tau", .values = FIELD(calibration, tau)},
        {"offset", .values = FIELD(calibration, offset)},
        {"typical_scale", .values = FIELD(calibration, typical_scale)},
        {"tested_leverage", .values = FIELD(calibration, tested_leverage), .optional = true},
        {0},
    };
    move(group, attributes);
}

enum { N_VARIABLES = 7 };

typedef struct {
    double weights[CALIBRATION_MAX_INPUTS][CALIBRATION_CENTRES];
    Variable variables[N_VARIABLES + 1]; /* the weights first */
} ByInput;

static void list_variables(const Calibration *calibration, ByInput *table) {
    const CalibratedInput *inputs = calibration->inputs;
    const Variable variables[N_VARIABLES] = {
        {"weights", VALUES(table->weights[0]), "input centre", "weights of the log squared scale"},
        {"column", FIELD(inputs, column), "input", "index into /inputs"},
        {"scale_min", FIELD(inputs, scale.min), "input", "first centre"},
        {"scale_max", FIELD(inputs, scale.max), "input", "last centre"},
        {"scale_log", FIELD(inputs, scale.log), "input", "1 if those are of the logarithm"},
        {"ratio", FIELD(inputs, ratio), "input", "greatest scale over least, along this input"},
        {"scale_log_unit", FIELD(inputs, scale.log_unit), "input",
         "c of asinh(x/c), or 0 for ln x"},
    };
    memcpy(table->variables, variables, sizeof variables);
}

void put_calibration(StoreGroup *parent, const JobFacts *facts, const Calibration *calibration) {
    if (calibration->smearing.widest > 0)
        transfer_smearing(parent, &calibration->smearing, store_put_attributes);
    if (calibration->odds.adopted)
        transfer_odds(parent, &calibration->odds, store_put_attributes);
    if (!calibration->adopted)
        return;
    ByInput table = {0};
    list_variables(calibration, &table);
    const char *names[CALIBRATION_MAX_INPUTS];
    for (int k = 0; k < calibration->n_inputs; k++) {
        names[k] = facts->input_names[calibration->inputs[k].column];
        memcpy(table.weights[k], calibration->inputs[k].weights, sizeof table.weights[k]);
    }
    StoreGroup group = store_enter(parent, "calibration");
    transfer(&group, calibration, store_put_attributes);
    if (calibration->n_inputs > 0) {
        store_dimension(&group, "input", calibration->n_inputs, VALUES(names), "input column");
        store_dimension(&group, "centre", CALIBRATION_CENTRES, NO_VALUES, "centre number");
        store_put(&group, table.variables);
    }
    store_leave(&group);
}

void get_calibration(StoreGroup *parent, int n_inputs, Calibration *calibration) {
    Smearing *smearing = &calibration->smearing;
    if (store_has_attribute(parent, "smearing_limit"))
        transfer_smearing(parent, smearing, store_get_attributes);
    store_check(parent->store, smearing->for_mean >= 0 && smearing->for_sd >= 0, "smearing_mean");
    calibration->odds.adopted = store_has_attribute(parent, "odds_slope");
    if (calibration->odds.adopted)
        transfer_odds(parent, &calibration->odds, store_get_attributes);
    store_check(parent->store, !calibration->odds.adopted || calibration->odds.softness > 0,
                "odds_softness");
    calibration->adopted = store_has(parent, "calibration");
    if (!calibration->adopted)
        return;
    ByInput table = {0};
    list_variables(calibration, &table);
    StoreGroup group = store_enter(parent, "calibration");
    transfer(&group, calibration, store_get_attributes);
    store_check(parent->store, calibration->nu > 2, "nu");
    if (store_has(&group, "input"))
        calibration->n_inputs = (int)store_count(&group, "input", CALIBRATION_MAX_INPUTS);
    const int n_variables = N_VARIABLES - !store_has(&group, "scale_log_unit"); /* since format 3 */
    for (int v = 0; v < n_variables && calibration->n_inputs > 0; v++)
        store_get(&group, table.variables[v].name, table.variables[v].values,
                  (int64_t)calibration->n_inputs * (v == 0 ? CALIBRATION_CENTRES : 1));
    for (int k = 0; k < calibration->n_inputs; k++) {
        CalibratedInput *input = &calibration->inputs[k];
        memcpy(input->weights, table.weights[k], sizeof table.weights[k]);
        store_check(parent->store, input->column >= 0 && input->column < n_inputs, "column");
    }
    calibration_find_leader(calibration);
    store_leave(&group);
}
