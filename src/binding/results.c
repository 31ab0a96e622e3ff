#include "marlik/results.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "io/results/curve.h"
#include "io/table/levels.h"
#include "io/table/text/cell.h"
#include "predict/curve_prediction.h"
#include "predict/slopes.h"

struct marlik_results {
    JobFacts facts;
    FittedSet set; /* its pool owns the rest */
    marlik_columns columns;
    StoredCurve curve; /* if the targets were fitted together, in place of the set's models */
    Predictor *predictor;
    CurvePredictor *curves; /* likewise */
    Levels *levels;         /* [n_inputs] */
    locale_t locale;
    double *x, weights[NEW_ROWS]; /* a block */
    Slopes *slopes;               /* NULL until they are asked for */
    double *slope_blocks;         /* the slopes, and then their sds */
};

static _Thread_local Error last_error;

static marlik_outcome outcome_of(bool ok) {
    return ok ? MARLIK_RESULTS_OK : (marlik_outcome)last_error.code;
}

const char *marlik_results_message(void) {
    return last_error.message;
}

_Static_assert((int)MARLIK_CATEGORY == COLUMN_CATEGORY && (int)MARLIK_DATE == COLUMN_DATE,
               "one numbering");

static bool describe_input(marlik_results *results, int d, bool needed, marlik_input *input,
                           Error *error) {
    const JobFacts *facts = &results->facts;
    const Names names = facts->input_levels[d];
    *input = (marlik_input){facts->input_names[d],
                            (marlik_input_kind)facts->input_kinds[d],
                            names.count,
                            names.items,
                            facts->input_min[d],
                            facts->input_max[d],
                            needed};
    results->levels[d].most = names.count;
    double code = 0;
    for (int i = 0; i < names.count; i++)
        TRY(levels_declare(&results->levels[d], names.items[i], results->locale, &code, error));
    return true;
}

static bool load_models(marlik_results *results, const char *path, const char *model,
                        Error *error) {
    StoredCurve *curve = &results->curve;
    Pool *pool = &results->set.pool;
    TRY(curve_read_models(path, 0, model, &results->facts, &results->set, curve, error));
    if (curve_is_stored(curve))
        results->curves = curve_predictor_new(pool, &curve->results.components, curve->sets, 0, 0);
    else
        results->predictor = predictor_new(pool, &results->set, 0, 0);
    return true;
}

static bool load(marlik_results *results, const char *path, const char *model, Error *error) {
    TRY(load_models(results, path, model ? model : "average", error));
    const Components *components = &results->curve.results.components;
    const JobFacts *facts = &results->facts;
    Pool *pool = &results->set.pool;
    marlik_input *inputs = POOL_NEW(pool, marlik_input, facts->n_inputs);
    results->levels = POOL_NEW(pool, Levels, facts->n_inputs);
    bool *needed = POOL_NEW(pool, bool, facts->n_inputs);
    results->locale = text_locale();
    results->x = POOL_NEW(pool, double, (int64_t)facts->n_inputs *NEW_ROWS);
    TRY(succeeded(pool_status(pool), error));
    fitted_set_mark_inputs(&results->set, needed);
    curve_mark_inputs(&results->curve, needed);
    for (int d = 0; d < facts->n_inputs; d++)
        TRY(describe_input(results, d, needed[d], &inputs[d], error));
    const int n_named = facts_named_inputs(facts);
    results->columns = (marlik_columns){n_named,
                                        inputs,
                                        facts->target,
                                        facts->sigma ? facts->sigma : facts->weights,
                                        n_named < facts->n_inputs ? &inputs[n_named] : NULL,
                                        components->n_targets,
                                        components->names};
    return true;
}

marlik_outcome marlik_results_open(const char *path, const char *model, marlik_results **results) {
    if (!path || !results)
        return outcome_of(BAD_INPUT(&last_error, "%s is NULL", path ? "results" : "path"));
    *results = calloc(1, sizeof **results);
    if (*results ? load(*results, path, model, &last_error)
                 : succeeded(MARLIK_NO_MEMORY, &last_error))
        return MARLIK_RESULTS_OK;
    marlik_results_close(*results);
    *results = NULL;
    return outcome_of(false);
}

void marlik_results_close(marlik_results *results) {
    if (!results)
        return;
    for (int d = 0; results->levels && d < results->facts.n_inputs; d++)
        levels_free(&results->levels[d]);
    if (results->locale)
        freelocale(results->locale);
    fitted_set_free(&results->set);
    curve_free(&results->curve);
    free(results);
}

const marlik_columns *marlik_results_columns(const marlik_results *results) {
    return results ? &results->columns : NULL;
}

static bool read_value(marlik_results *results, int d, const char *text, double *value,
                       Error *error) {
    const marlik_input *input = &results->columns.inputs[d];
    const Cell cell = cell_read(text);
    const bool is_code = missing_is_code(
        &results->facts.missing,
        input->kind == MARLIK_NUMBER ? facts_missing_limit(&results->facts, d) : 0, cell.value);
    *value = is_code ? NAN : cell.value;
    if (is_code)
        return true;
    if (input->kind == MARLIK_CATEGORY)
        return levels_code(&results->levels[d], text, results->locale, value, error);
    if (cell_is_blank(cell.kind))
        return true;
    if (input->kind == MARLIK_NUMBER)
        return cell.kind == CELL_NUMBER ||
               BAD_INPUT(error, "column '%s': '%.60s' is not a number", input->name, text);
    DateReading date;
    if (!date_read(text, &date) || date.short_year)
        return BAD_INPUT(error, "column '%s': '%.60s' is not a date; write it as 2024-12-31",
                         input->name, text);
    *value = fmax(date.days[DAY_FIRST], date.days[MONTH_FIRST]); /* whichever is not NaN */
    return *value == fmin(date.days[DAY_FIRST], date.days[MONTH_FIRST]) ||
           BAD_INPUT(error, "column '%s': '%.60s' is ambiguous; write it as 2024-12-31",
                     input->name, text);
}

marlik_outcome marlik_results_value(marlik_results *results, int input, const char *text,
                                    double *value) {
    if (!results || !text || !value)
        return outcome_of(BAD_INPUT(&last_error, "results, text or value is NULL"));
    if (input < 0 || input >= results->facts.n_inputs)
        return outcome_of(BAD_INPUT(&last_error, "there is no input %d", input));
    return outcome_of(read_value(results, input, text, value, &last_error));
}

static bool refuse_cell(const char *name, int64_t row, double value, Error *error) {
    return BAD_INPUT(error, "row %" PRId64 ": column '%s' cannot be %g", row + 1, name, value);
}

static bool check_column(const char *name, const double *values, int64_t n_rows, bool is_category,
                         Error *error) {
    for (int64_t row = 0; values && row < n_rows; row++)
        if (isinf(values[row]) ||
            (is_category && (values[row] < 0 || values[row] > floor(values[row]))))
            return refuse_cell(name, row, values[row], error);
    return true;
}

static double target_of(const marlik_results *results, double given) {
    const JobFacts *facts = &results->facts;
    return missing_is_code(&facts->missing, facts->target_missing_limit, given) ? NAN : given;
}

static bool is_absent(const marlik_results *results, double weight) {
    return isnan(weight) || missing_is_code(&results->facts.missing, 0, weight);
}

static double weight_of(const marlik_results *results, double given) {
    if (is_absent(results, given))
        return NAN;
    return results->facts.sigma ? weight_of_sigma(given) : given;
}

static bool check_rows(const marlik_results *results, const double *x, int64_t ld, int64_t n_rows,
                       const double *t, const double *weights, Error *error) {
    const marlik_columns *columns = &results->columns;
    if (n_rows < 0 || ld < n_rows)
        return BAD_INPUT(error, "n_rows must be from 0 to ld");
    if (weights && !columns->weights)
        return BAD_INPUT(error, "weights must be NULL, since the job had none");
    for (int d = 0; d < columns->n_inputs; d++)
        TRY(check_column(columns->inputs[d].name, x + d * ld, n_rows,
                         columns->inputs[d].kind == MARLIK_CATEGORY, error));
    for (int64_t row = 0; weights && row < n_rows; row++)
        if (isinf(weights[row]) ||
            !(is_absent(results, weights[row]) || weight_of(results, weights[row]) >= 0))
            return refuse_cell(columns->weights, row, weights[row], error);
    for (int j = 0; t && j < MAX(columns->n_targets, 1); j++)
        TRY(check_column(results->curves ? columns->targets[j] : columns->target, t + j * ld,
                         n_rows, false, error));
    return true;
}

/* Leaves the rows in the results' own block. */
static void predict_block(marlik_results *results, const double *x, int64_t ld, int n_rows,
                          const double *groups, const double *t, const double *weights,
                          Prediction *found) {
    for (int row = 0; row < n_rows; row++)
        results->weights[row] = weights ? weight_of(results, weights[row]) : NAN;
    for (int d = 0; d < results->columns.n_inputs; d++)
        memcpy(results->x + d * NEW_ROWS, x + d * ld, n_rows * sizeof *x);
    facts_blank_codes(&results->facts, results->x, NEW_ROWS, n_rows);
    double *codes = results->x + results->facts.group_input * NEW_ROWS;
    for (int row = 0; results->facts.grouping != GROUP_NONE && row < n_rows; row++) {
        const double code = groups ? groups[row] : results->columns.group ? NAN : codes[row];
        codes[row] = isnan(code) ? NO_GROUP : code;
    }
    if (results->curves) {
        curve_predictor_run(results->curves, results->x, results->weights, n_rows);
        return;
    }
    double targets[NEW_ROWS];
    for (int row = 0; t && row < n_rows; row++)
        targets[row] = target_of(results, t[row]);
    predictor_run(results->predictor, results->x, t ? targets : NULL, results->weights, n_rows,
                  found, NULL);
}

static marlik_prediction answer_of(const marlik_results *results, int row, Prediction own) {
    const double outside = facts_extrapolated(&results->facts, results->x + row, NEW_ROWS);
    return (marlik_prediction){own.mean,  own.sd,  own.sd_model, own.lower,
                               own.upper, outside, own.median,   own.log_density};
}

static bool check_one_target(const marlik_results *results, Error *error) {
    return !results->curves ||
           BAD_INPUT(error,
                     "these results hold %d targets that were fitted together, and only "
                     "marlik_results_predict_curves takes those",
                     results->columns.n_targets);
}

static bool check_groups(const marlik_input *group, const double *groups, int64_t n_rows,
                         Error *error) {
    return group
               ? check_column(group->name, groups, n_rows, true, error)
               : !groups ||
                     BAD_INPUT(error, "groups must be NULL, since the job's columns have no group");
}

marlik_outcome marlik_results_predict_groups(marlik_results *results, const double *x, int64_t ld,
                                             int64_t n_rows, const double *groups, const double *t,
                                             const double *weights,
                                             marlik_prediction *predictions) {
    if (!results || !x || !predictions)
        return outcome_of(BAD_INPUT(&last_error, "results, x or predictions is NULL"));
    if (!check_one_target(results, &last_error) ||
        !check_rows(results, x, ld, n_rows, t, weights, &last_error) ||
        !check_groups(results->columns.group, groups, n_rows, &last_error))
        return outcome_of(false);
    for (int64_t first = 0; first < n_rows; first += NEW_ROWS) {
        const int count = (int)MIN(NEW_ROWS, n_rows - first);
        Prediction found[NEW_ROWS];
        predict_block(results, x + first, ld, count, groups ? groups + first : NULL,
                      t ? t + first : NULL, weights ? weights + first : NULL, found);
        for (int row = 0; row < count; row++)
            predictions[first + row] = answer_of(results, row, found[row]);
    }
    return MARLIK_RESULTS_OK;
}

marlik_outcome marlik_results_predict(marlik_results *results, const double *x, int64_t ld,
                                      int64_t n_rows, const double *t, const double *weights,
                                      marlik_prediction *predictions) {
    return marlik_results_predict_groups(results, x, ld, n_rows, NULL, t, weights, predictions);
}

marlik_outcome marlik_results_predict_curves(marlik_results *results, const double *x, int64_t ld,
                                             int64_t n_rows, const double *groups, const double *t,
                                             const double *weights,
                                             marlik_prediction *predictions) {
    if (!results || !x || !predictions)
        return outcome_of(BAD_INPUT(&last_error, "results, x or predictions is NULL"));
    if (!results->curves)
        return outcome_of(BAD_INPUT(&last_error, "these results hold one target, and no curve"));
    if (!check_rows(results, x, ld, n_rows, t, weights, &last_error) ||
        !check_groups(results->columns.group, groups, n_rows, &last_error))
        return outcome_of(false);
    for (int64_t first = 0; first < n_rows; first += NEW_ROWS) {
        const int count = (int)MIN(NEW_ROWS, n_rows - first);
        predict_block(results, x + first, ld, count, groups ? groups + first : NULL, NULL,
                      weights ? weights + first : NULL, NULL);
        for (int row = 0; row < count; row++)
            for (int j = 0; j < results->columns.n_targets; j++) {
                const double observed = t ? target_of(results, t[first + row + j * ld]) : NAN;
                *predictions++ =
                    answer_of(results, row, curve_prediction(results->curves, row, j, observed));
            }
    }
    return MARLIK_RESULTS_OK;
}

static bool find_slopes(marlik_results *results, const double *x, int64_t ld, int64_t n_rows,
                        const double *groups, const double *weights, double *slopes, double *sds,
                        Error *error) {
    Pool *pool = &results->set.pool;
    const int64_t size = (int64_t)results->facts.n_inputs * NEW_ROWS;
    if (!results->slopes) {
        results->slope_blocks = POOL_NEW(pool, double, 2 * size);
        results->slopes = slopes_new(pool, &results->set);
    }
    TRY(succeeded(pool_status(pool), error));
    double *own = results->slope_blocks;
    for (int64_t first = 0; first < n_rows; first += NEW_ROWS) {
        const int count = (int)MIN(NEW_ROWS, n_rows - first);
        Prediction found[NEW_ROWS];
        predict_block(results, x + first, ld, count, groups ? groups + first : NULL, NULL,
                      weights ? weights + first : NULL, found);
        TRY(succeeded(slopes_run(results->slopes, results->x, results->weights, count, found, own,
                                 own + size),
                      error));
        for (int64_t d = 0; d < results->columns.n_inputs; d++) {
            memcpy(slopes + d * ld + first, own + d * NEW_ROWS, count * sizeof *own);
            memcpy(sds + d * ld + first, own + size + d * NEW_ROWS, count * sizeof *own);
        }
    }
    return true;
}

marlik_outcome marlik_results_slopes(marlik_results *results, const double *x, int64_t ld,
                                     int64_t n_rows, const double *groups, const double *weights,
                                     double *slopes, double *sds) {
    if (!results || !x || !slopes || !sds)
        return outcome_of(BAD_INPUT(&last_error, "results, x, slopes or sds is NULL"));
    return outcome_of(
        check_one_target(results, &last_error) &&
        check_rows(results, x, ld, n_rows, NULL, weights, &last_error) &&
        check_groups(results->columns.group, groups, n_rows, &last_error) &&
        find_slopes(results, x, ld, n_rows, groups, weights, slopes, sds, &last_error));
}
