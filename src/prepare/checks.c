#include "prepare/checks.h"

#include <inttypes.h>
#include <stdio.h>

#include "rows/median.h"

/* Below this, squares underflow. */
static const double TINY = 1 / MAX_CELL_VALUE;

static const char *weights_name(const Config *config) {
    return config->data.sigma ? config->data.sigma : config->data.weights;
}

bool check_row_count(const Config *config, const char *origin, int64_t n_rows, int64_t n_left_out,
                     const char *how, Error *error) {
    const int needed = config->prior.alpha > 0 && config->prior.beta > 0 ? 1 : 3;
    if (n_rows >= needed)
        return true;
    char others[192] = "";
    if (n_left_out > 0)
        snprintf(others, sizeof others, " (%" PRId64 " more %s)", n_left_out, how);
    return BAD_INPUT(error, "%s: too few rows: %" PRId64 " usable%s, but %s", origin, n_rows,
                     others,
                     needed == 1 ? "1 is needed"
                                 : "3 are needed, or 1 if both prior.alpha and prior.beta are set");
}

static bool refuse_units(const char *origin, const char *name, const char *problem, Error *error) {
    return BAD_INPUT(error, "%s: '%s' %s; use other units", origin, name, problem);
}

bool check_magnitudes(const Config *config, const char *origin, const Survey *survey,
                      const Dataset *dataset, Error *error) {
    for (int d = 0; d < dataset->n_inputs; d++) {
        const double range = survey->columns[d].max - survey->columns[d].min;
        if (range > 0 && range < TINY)
            return refuse_units(origin, dataset->inputs[d].name, "varies by less than 1e-100",
                                error);
    }
    const Moments t = survey->columns[dataset->n_inputs];
    const double largest = fmax(-t.min, t.max);
    if (!(largest <= MAX_CELL_VALUE) || isnan(t.mean))
        return refuse_units(origin, dataset->target.name, "is past the limit of 1e100", error);
    if (largest > 0 && hypot(t.mean, sqrt(t.squares / (double)survey->n_rows)) < TINY)
        return refuse_units(origin, dataset->target.name, "has an rms below 1e-100", error);
    if (survey->columns[dataset->n_inputs + 1].mean < TINY)
        return refuse_units(origin, weights_name(config), "has a mean below 1e-100", error);
    return true;
}

bool check_heaviest_row(const Config *config, LoadedRows *train, double median_weight,
                        Error *error) {
    const int column = train->survey.n_inputs + 1;
    const double heaviest = train->survey.columns[column].max;
    int64_t row = 0;
    if (heaviest <= MAX_WEIGHT_RATIO * median_weight)
        return true;
    TRY(loaded_rows_find(train, column, heaviest, &row, error));
    return loaded_rows_refuse(
        train, row, error,
        "column '%s': the weight %g is over 1e18 times the median weight, so "
        "rounding would hide the other rows; to pin a row, 1e8 times is enough",
        weights_name(config), heaviest);
}
