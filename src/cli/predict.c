#include <math.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/new_rows.h"
#include "cli/slope_columns.h"
#include "cli/terminal.h"
#include "predict/curve_prediction.h"

enum { MAX_DRAWS = 10000 };

static const char *const own_columns[] = {"mean",  "sd",           "sd_model", "lower",
                                          "upper", "extrapolated", "median",   "log_density"};

typedef struct {
    NewRows rows;
    CsvOutput output;
    int64_t n_draws, seed;
    bool with_weights, with_slopes;
    SlopeColumns slopes;
    CurvePredictor *curves; /* or NULL, for one target */
    double *draws;          /* a block */
    RowTally incomplete, partial, unanswered;
} Predict;

/* The last column is written only if the table has the target. */
static size_t count_own_columns(const Predict *predict) {
    return COUNT_OF(own_columns) - !predict->rows.t;
}

static bool is_own_column(const Predict *predict, const char *name) {
    for (size_t i = 0; i < count_own_columns(predict); i++)
        if (strcmp(name, own_columns[i]) == 0)
            return true;
    return slope_columns_have(&predict->slopes, name) ||
           (predict->curves && (strcmp(name, "target") == 0 || strcmp(name, "observed") == 0)) ||
           (predict->with_weights && strcmp(name, "weight") == 0) ||
           (predict->n_draws > 0 && strncmp(name, "draw_", strlen("draw_")) == 0);
}

static bool put_header(Predict *predict, Error *error) {
    const JobFacts *facts = &predict->rows.facts;
    for (int i = 0; i < facts->n_inputs + (predict->rows.t && !predict->curves); i++) {
        const char *name = i < facts->n_inputs ? facts->input_names[i] : facts->target;
        if (i == facts->n_inputs || predict->rows.places[i] >= 0)
            new_rows_put_name(&predict->rows, &predict->output, name, is_own_column(predict, name));
    }
    if (predict->curves)
        csv_put_text(&predict->output, "target");
    if (predict->curves && predict->rows.t)
        csv_put_text(&predict->output, "observed");
    for (size_t i = 0; i < count_own_columns(predict); i++)
        csv_put_text(&predict->output, own_columns[i]);
    slope_columns_put_names(&predict->slopes, &predict->output);
    if (predict->with_weights)
        csv_put_text(&predict->output, "weight");
    for (int k = 1; k <= predict->n_draws; k++) {
        char name[32];
        (void)snprintf(name, sizeof name, "draw_%d", k);
        csv_put_text(&predict->output, name);
    }
    return csv_end_row(&predict->output, error);
}

static bool put_row(Predict *predict, int row, int target, const Prediction *prediction,
                    Error *error) {
    const NewRows *rows = &predict->rows;
    CsvOutput *output = &predict->output;
    const double outside = facts_extrapolated(&rows->facts, rows->x + row, NEW_ROWS);
    const double cells[COUNT_OF(own_columns)] = {
        prediction->mean,  prediction->sd, prediction->sd_model, prediction->lower,
        prediction->upper, outside,        prediction->median,   prediction->log_density};
    new_rows_put_inputs(rows, output, row);
    if (predict->curves)
        csv_put_text(output, rows->curve.results.components.names[target]);
    if (rows->t)
        csv_put_number(output, new_rows_target(rows, row, target));
    for (size_t i = 0; i < count_own_columns(predict); i++)
        csv_put_number(output, cells[i]);
    slope_columns_put_row(&predict->slopes, output, row);
    if (predict->with_weights)
        csv_put_number(output, new_rows_weight(rows, row));
    for (int k = 0; k < predict->n_draws; k++)
        csv_put_number(output, isnan(prediction->mean) ? NAN : predict->draws[k * NEW_ROWS + row]);

    if (target > 0) /* each row of the table counts once */
        return csv_end_row(output, error);
    if (isnan(outside))
        new_rows_tally(rows, row, &predict->incomplete);
    else if (isnan(prediction->mean))
        new_rows_tally(rows, row, &predict->unanswered);
    else if (prediction->partial)
        new_rows_tally(rows, row, &predict->partial);
    return csv_end_row(output, error);
}

static bool put_block(Predict *predict, Predictor *predictor, Error *error) {
    const NewRows *rows = &predict->rows;
    Prediction predictions[NEW_ROWS];
    predictor_run(predictor, rows->x, rows->t, rows->weights, rows->n_rows, predictions,
                  predict->draws);
    TRY(slope_columns_find(&predict->slopes, rows, predictions, error));
    for (int row = 0; row < rows->n_rows; row++)
        TRY(put_row(predict, row, 0, &predictions[row], error));
    return true;
}

static bool put_curves(Predict *predict, Error *error) {
    NewRows *rows = &predict->rows;
    CurvePredictor *curves = predict->curves;
    curve_predictor_run(curves, rows->x, rows->weights, rows->n_rows);
    TRY(!predict->with_slopes ||
        succeeded(curve_slopes_run(curves, &rows->stored.pool, rows->x, rows->n_rows), error));
    for (int row = 0; row < rows->n_rows; row++)
        for (int target = 0; target < rows->curve.results.components.n_targets; target++) {
            const Prediction prediction =
                curve_prediction(curves, row, target, new_rows_target(rows, row, target));
            slope_columns_take(&predict->slopes, curves, row, target);
            for (int k = 0; k < predict->n_draws; k++)
                predict->draws[k * NEW_ROWS + row] = curve_draw(curves, row, target, k);
            TRY(put_row(predict, row, target, &prediction, error));
        }
    return true;
}

static bool put_predictions(Predict *predict, Error *error) {
    NewRows *rows = &predict->rows;
    const StoredCurve *curve = &rows->curve;
    Pool *pool = &rows->stored.pool;
    const int n_draws = (int)predict->n_draws;
    const uint64_t seed = (uint64_t)predict->seed;
    Predictor *predictor = NULL;
    if (curve_is_stored(curve))
        predict->curves =
            curve_predictor_new(pool, &curve->results.components, curve->sets, n_draws, seed);
    else
        predictor = predictor_new(pool, &rows->stored, n_draws, seed);
    predict->draws = POOL_NEW(pool, double, predict->n_draws *NEW_ROWS);
    TRY(!predict->with_slopes || slope_columns_open(&predict->slopes, rows, error));
    TRY(succeeded(pool_status(pool), error) && put_header(predict, error));
    while (rows->n_rows > 0)
        TRY((predictor ? put_block(predict, predictor, error) : put_curves(predict, error)) &&
            new_rows_next(rows, error));
    return true;
}

static void print_remarks(Predict *predict) {
    NewRows *rows = &predict->rows;
    const char *remarks[] = {
        new_rows_remark(rows, predict->incomplete, "No prediction, since an input is missing"),
        new_rows_remark(rows, predict->unanswered,
                        "No prediction, since an input has no logarithm, or a term is not finite"),
        new_rows_remark(rows, predict->partial,
                        "Predicted without the models that take the logarithm of an input that is "
                        "not positive, or have a term that is not finite"),
        new_rows_remark(rows, predict->slopes.unanswered,
                        "No slope, since a term stops being finite there"),
    };
    for (size_t i = 0; i < COUNT_OF(remarks); i++)
        if (remarks[i])
            terminal_say(stderr, "%s", remarks[i]);
    new_rows_print_remarks(rows);
}

static ExitCode predict_main(int argc, char **argv) {
    Predict predict = {.rows = {.may_lack_inputs = true, .takes_curves = true}, .seed = 1};
    NewRows *rows = &predict.rows;
    const char *model = NULL, *draws = NULL, *seed = NULL;
    const Option options[] = {
        {"model", .value = &model},
        {"draws", .value = &draws},
        {"seed", .value = &seed},
        {"slopes", .flag = &predict.with_slopes},
        {"weights", .flag = &predict.with_weights},
        {"output", 'o', .value = &rows->output_path},
        {0},
    };
    Error error;
    bool ok = new_rows_parse(rows, argc, argv, options, &error) &&
              parse_integer("--draws", draws, 0, MAX_DRAWS, &predict.n_draws, &error) &&
              parse_integer("--seed", seed, 0, INT64_MAX, &predict.seed, &error) &&
              new_rows_open(rows, model ? model : "average", false, &error) &&
              csv_output_open(&predict.output, rows->output_path, &error) &&
              put_predictions(&predict, &error);
    ok = csv_output_close(&predict.output, ok, &error);
    if (ok)
        print_remarks(&predict);
    new_rows_close(rows);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command predict_command = {
    "predict",
    "predict new rows, with error bars",
    "usage: marlik predict RESULTS DATA [OPTION]...\n\n"
    "Prints CSV with one row for each row of DATA, whose columns are matched by name: the inputs,\n"
    "the target if DATA has it, mean, sd, sd_model (sd without the noise), lower and upper (the\n"
    "central 95%), extrapolated (1 outside the training range), median, and log_density of the\n"
    "target if DATA has it. After --together, each row of DATA gets one for each target.\n\n"
    "  --model CHOICE     average (the default), best, or a model's label\n"
    "  --slopes           add slope_X and slope_X_sd: the mean's slope in each numeric input X\n"
    "  --draws K          add K columns, each a function drawn from the posterior\n"
    "  --seed N           the seed of those draws (default: 1)\n"
    "  --weights          add the weight that each row would have in a fit\n" LINES_HELP
    "  -o, --output FILE  write to FILE instead of standard output\n",
    predict_main,
};
