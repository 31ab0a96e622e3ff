#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/new_rows.h"
#include "cli/summary.h"
#include "io/checkpoint/claim.h"
#include "io/permissions.h"
#include "io/results/rows_file.h"
#include "io/results/update.h"
#include "io/whole_file.h"
#include "predict/prediction.h"
#include "rows/batches.h"
#include "rows/median.h"

typedef struct {
    NewRows rows;
    FittedSet unbounded; /* the stored set, whose intervals a bound would shrink to nothing */
    bool again;          /* rows that the fit already holds may be added */
    BatchWatch batch;
    Predictor *predictor;
    double *work;
    int64_t n_added;
    double added_weight;
    double log_slopes;     /* what the transform adds to the evidence of the added rows */
    double squared_scales; /* of the calibration, summed over them */
    RowTally incomplete, outliers;
    double left_over; /* of a curve: the weighted squares that its components do not capture */
} Updater;

typedef struct {
    const char *command;
    bool overwrite;
    Claim *claim;
} Output;

static bool check_bounds(const NewRows *rows, int row, Error *error) {
    const JobFacts *facts = &rows->facts;
    const double t = rows->t[row];
    const bool is_at_end = t == facts->bounds.low || t == facts->bounds.high;
    if (facts->is_two_valued ? is_at_end : t == bounds_clip(facts->bounds, t))
        return true;
    return BAD_INPUT(error, "%s, %s %" PRId64 ": %s is %.15g, %s; run a new job on all the rows",
                     rows->data_path, table_row_word(rows->table), rows->block.lines[row],
                     facts->target, t,
                     facts->is_two_valued ? "which is neither of the two values that the job fitted"
                                          : "which is outside the job's data.bounds");
}

/* A model cannot skip a row and still be compared with the others. */
static bool check_row(const NewRows *rows, int row, Error *error) {
    const FittedSet *stored = &rows->stored;
    if (new_rows_weight(rows, row) > MAX_WEIGHT_RATIO * stored->median_weight)
        return BAD_INPUT(
            error, "%s, %s %" PRId64 ": the weight is over %g times the median of the fitted rows",
            rows->data_path, table_row_word(rows->table), rows->block.lines[row], MAX_WEIGHT_RATIO);
    if (!transform_takes(stored->units.transform, rows->t[row]))
        return BAD_INPUT(
            error,
            "%s, %s %" PRId64
            ": %s must be %s, since the job took its %s; run a new job on all the rows",
            rows->data_path, table_row_word(rows->table), rows->block.lines[row],
            rows->facts.target, transform_types[stored->units.transform].domain,
            transform_name(stored->units.transform));
    for (int input = 0; input < stored->n_inputs; input++)
        if (rows->facts.input_kinds[input] == COLUMN_CATEGORY &&
            !facts_is_group(&rows->facts, input) &&
            rows->x[input * NEW_ROWS + row] > rows->facts.input_max[input])
            return BAD_INPUT(error,
                             "%s, %s %" PRId64 ": %s has a level for which the models have no "
                             "weight; run a new job on all the rows",
                             rows->data_path, table_row_word(rows->table), rows->block.lines[row],
                             rows->facts.input_names[input]);
    for (int m = 0; m < stored->n_models; m++) {
        const char *term = fitted_undefined_term(&stored->models[m], rows->x, row);
        if (term)
            return BAD_INPUT(error, "%s, %s %" PRId64 ": the term %.120s of %s is not finite",
                             rows->data_path, table_row_word(rows->table), rows->block.lines[row],
                             term, stored->models[m].model.label);
        const int input = fitted_obstacle(&stored->models[m], rows->x, row);
        if (input >= 0)
            return BAD_INPUT(error,
                             "%s, %s %" PRId64 ": %s is not positive, and %s takes its logarithm; "
                             "run a new job on all the rows",
                             rows->data_path, table_row_word(rows->table), rows->block.lines[row],
                             rows->facts.input_names[input], stored->models[m].model.label);
    }
    return true;
}

static bool check_is_new(Updater *updater, int row, double weight, Error *error) {
    const NewRows *rows = &updater->rows;
    /* A job leaves out a row with no group, if that is one of its named inputs. */
    if (rows->facts.grouping == GROUP_INPUT &&
        rows->x[rows->facts.group_input * NEW_ROWS + row] == NO_GROUP)
        return true;
    weight = rows->weights ? rows->weights[row] : weight; /* as it is before any transform */
    const RowBlock one = {NEW_ROWS, rows->x + row, rows->t + row, &weight};
    return !batch_watch_add(&updater->batch, &one) || updater->again ||
           BAD_INPUT(error,
                     "the rows of %s up to %s %" PRId64
                     " are already in %s, and would count twice; "
                     "give only the new rows, or --again if they were measured anew",
                     rows->data_path, table_row_word(rows->table), rows->block.lines[row],
                     rows->results_path);
}

/* An update has no leave-one-out residuals, so rows are judged by their predictions so far. */
static void tally_outliers(Updater *updater) {
    enum { WIDTHS = 2 }; /* of the 95% interval: 8 sd, or more while the noise is poorly known */
    const NewRows *rows = &updater->rows;
    double (*g)(double) = transform_types[rows->stored.units.transform].forward;
    Prediction predictions[NEW_ROWS];
    predictor_run(updater->predictor, rows->x, NULL, rows->weights, rows->n_rows, predictions,
                  NULL);
    for (int row = 0; row < rows->n_rows; row++) {
        const Prediction *each = &predictions[row];
        if (new_rows_weight(rows, row) > 0 &&
            fabs(g(rows->t[row]) - g(each->median)) > WIDTHS * (g(each->upper) - g(each->lower)))
            new_rows_tally(rows, row, &updater->outliers);
    }
}

/* A table numbers its new groups from the last that the job saw, and so would the next table. A
 * process keeps its rows, so their codes must not recur. A row with no group is one of its own. */
static double lasting_group_code(const NewRows *rows, int row, double code) {
    const JobFacts *facts = &rows->facts;
    if (code <= facts->input_max[facts->group_input])
        return code;
    const double first = 4.0 * NO_GROUP * (double)facts->n_rows;
    return first + code + (code == NO_GROUP ? (double)rows->block.lines[row] : 0);
}

/* Puts the component's scores in place of the first target. */
static void take_scores(Updater *updater) {
    NewRows *rows = &updater->rows;
    const Components *components = &rows->curve.results.components;
    for (int row = 0; row < rows->n_rows; row++) {
        const double weight = new_rows_weight(rows, row);
        if (rows->component == 1 && weight > 0)
            updater->left_over +=
                weight * components_left_over(components, rows->t + row, NEW_ROWS);
        rows->t[row] = components_score(components, rows->component - 1, rows->t + row, NEW_ROWS);
    }
}

/* Moves the usable rows to the top of the block, and adds them. */
static bool add_block(Updater *updater, Error *error) {
    NewRows *rows = &updater->rows;
    JobFacts *facts = &rows->facts;
    const TransformType *g = &transform_types[facts->transform];
    double weights[NEW_ROWS];
    int count = 0;
    if (rows->component > 0)
        take_scores(updater);
    if (!facts->is_two_valued)
        tally_outliers(updater);
    for (int row = 0; row < rows->n_rows; row++) {
        weights[count] = new_rows_weight(rows, row);
        if (isnan(weights[count]))
            new_rows_tally(rows, row, &updater->incomplete);
        if (!(weights[count] > 0))
            continue;
        TRY(check_is_new(updater, row, weights[count], error) && check_row(rows, row, error) &&
            check_bounds(rows, row, error));
        for (int input = 0; input < facts->n_inputs; input++) {
            const double value = rows->x[input * NEW_ROWS + row];
            rows->x[input * NEW_ROWS + count] = value;
            if (facts_is_group(facts, input)) {
                rows->x[input * NEW_ROWS + count] = lasting_group_code(rows, row, value);
                continue;
            }
            facts->input_min[input] = fmin(facts->input_min[input], value);
            facts->input_max[input] = fmax(facts->input_max[input], value);
            facts->input_is_whole[input] &= value == floor(value);
        }
        updater->log_slopes += g->log_slope(rows->t[row]);
        updater->squared_scales +=
            square(calibration_tail_factor(&facts->calibration) *
                   calibration_scale(&facts->calibration, rows->x + count, NEW_ROWS));
        rows->t[count] = g->forward(rows->t[row]);
        updater->added_weight += weights[count++];
    }
    updater->n_added += count;
    for (int m = 0; m < rows->stored.n_models; m++) {
        Fitted *fitted = &rows->stored.models[m];
        const marlik_status status =
            fitted_add_rows(fitted, (InputBlock){rows->x, count, updater->work}, rows->t, weights);
        if (status == MARLIK_TOO_LARGE)
            return BAD_INPUT(
                error,
                "%s takes %s past the limit of %d rows that it can keep; run a new job "
                "on all the rows",
                rows->data_path, fitted->model.label, fitted->model.type->max_rows);
        TRY(succeeded(status, error));
    }
    return true;
}

static void add_note(NewRows *rows, const char *note) {
    const char *earlier = rows->facts.notes;
    if (note)
        rows->facts.notes =
            earlier ? pool_printf(&rows->stored.pool, "%s\n%s", earlier, note) : note;
}

/* Whatever shape the components lack is lost to the fit, however many rows have it. */
static void note_new_shapes(Updater *updater) {
    enum { ERRORS = 2 };
    NewRows *rows = &updater->rows;
    const CurveResults *curve = &rows->curve.results;
    const double rms =
        sqrt(updater->left_over / updater->added_weight / curve->components.n_targets);
    if (rms > ERRORS * curve->rmse && rms > 1e-6 * curve->baseline_rmse)
        add_note(rows,
                 pool_printf(&rows->stored.pool,
                             "The curves of %s have shapes that the components lack, and "
                             "miss by %.2g (RMS) for that alone. Run a new job on all the rows.",
                             rows->data_path, rms));
}

static bool revise_facts(Updater *updater, Error *error) {
    NewRows *rows = &updater->rows;
    JobFacts *facts = &rows->facts;
    Pool *pool = &rows->stored.pool;
    const double total = facts->mean_weight * (double)facts->n_rows + updater->added_weight;
    facts->batches = batches_append(facts->batches, survey_batch(&updater->batch.survey), pool);
    facts->n_rows += updater->n_added;
    facts->n_rows_added += updater->n_added;
    facts->mean_weight = total / (double)facts->n_rows;
    add_note(rows, new_rows_remark(rows, updater->incomplete, "Left out for a missing cell"));
    add_note(rows,
             new_rows_remark(rows, updater->outliers,
                             "Added, but far from the prediction, so check for wrong values"));
    if (rows->component == 1)
        note_new_shapes(updater);
    if ((facts->weights || facts->sigma) && !rows->weights)
        add_note(rows,
                 pool_printf(pool, "%s has no column '%s', so its rows have the median weight.",
                             rows->data_path, facts->sigma ? facts->sigma : facts->weights));
    return succeeded(pool_status(pool), error);
}

static bool check_fit(Updater *updater, Error *error) {
    NewRows *rows = &updater->rows;
    const Fitted *best = &rows->stored.models[rows->facts.best_model];
    if (!fitted_is_refuted(best, updater->n_added))
        return true;
    const char *outliers = new_rows_remark(rows, updater->outliers, ". Far from the prediction");
    return BAD_INPUT(error,
                     "the stored models cannot fit the rows of %s: the errors of the best are %.3g "
                     "times as large as it expects, so run a new job on all the rows%.*s",
                     rows->data_path, sqrt(best->chi2 / (double)updater->n_added),
                     outliers ? (int)strlen(outliers) - 1 : 0, outliers ? outliers : "");
}

static bool add_all_rows(Updater *updater, Error *error) {
    NewRows *rows = &updater->rows;
    updater->unbounded = rows->stored;
    updater->unbounded.units = (OwnUnits){.transform = rows->facts.transform};
    updater->predictor = predictor_new(&rows->stored.pool, &updater->unbounded, 0, 0);
    updater->work = fitted_set_work(&rows->stored.pool, &rows->stored);
    TRY(succeeded(pool_status(&rows->stored.pool), error));
    TRY(batch_watch_begin(&updater->batch, rows->facts.batches, facts_named_inputs(&rows->facts),
                          error));
    while (rows->n_rows > 0)
        TRY(add_block(updater, error) && new_rows_next(rows, error));
    if (updater->n_added == 0)
        return BAD_INPUT(error, "%s has no usable rows", rows->data_path);
    for (int m = 0; m < rows->stored.n_models; m++) {
        TRY(succeeded(fitted_finish_rows(&rows->stored.models[m]), error));
        rows->stored.models[m].fit.log_evidence += updater->log_slopes;
        rows->stored.models[m].chi2 *= fmin((double)updater->n_added / updater->squared_scales, 1);
    }
    if (fitted_set_rank(&rows->stored, &rows->facts.best_model) == MARLIK_NOT_FINITE)
        return BAD_INPUT(error,
                         "%s has rows so far outside the training range that a model "
                         "overflows; run a new job on all the rows",
                         rows->data_path);
    return succeeded(pool_status(&rows->stored.pool), error) && check_fit(updater, error) &&
           revise_facts(updater, error);
}

static bool check_output(const NewRows *rows, bool overwrite, Pool *pool, Error *error) {
    const char *path = rows->output_path, *temporary = pool_printf(pool, "%s.tmp", path);
    TRY(succeeded(pool_status(pool), error));
    if (is_same_file(temporary, rows->results_path) || is_same_file(temporary, rows->data_path))
        return BAD_INPUT(error, "writing %s would replace the input %s; name another file", path,
                         temporary);
    const char *old_rows = rows_file_path(rows->results_path, pool);
    const char *new_rows = rows_file_path(path, pool);
    if (is_same_file(path, old_rows) || is_same_file(new_rows, old_rows))
        return BAD_INPUT(error, "writing %s would replace the input %s; name another file", path,
                         old_rows);
    TRY(rows_file_check_results_name(path, error));
    if (!overwrite && access(path, F_OK) == 0)
        return BAD_INPUT(error, "%s exists; replace it with --overwrite, or name another file",
                         path);
    for (int m = 0; m < rows->stored.n_models; m++)
        if (rows->stored.models[m].model.type->keeps_rows && !rows->stored.keeps_rows)
            return rows_file_check(path, NULL, overwrite, error);
    return true;
}

/* Of a job with one target; or, with `curve` as in results_write, of one component. */
static bool update_job(Updater updater, const Output *output, WholeFile **curve, Error *error) {
    NewRows *rows = &updater.rows;
    const char *path = rows->output_path;
    const mode_t permissions = permissions_limit(path, rows->results_path, rows->data_path);
    bool ok = new_rows_open(rows, "average", true, error);
    rows->stored.keeps_rows |= rows->curve.keeps_rows;
    ok = ok && check_output(rows, output->overwrite, &rows->stored.pool, error) &&
         add_all_rows(&updater, error) && claim_check(output->claim, error) &&
         results_write_updated(path, &rows->facts, &rows->stored, output->command, permissions,
                               curve, error);
    if (ok && rows->component < 2)
        new_rows_print_remarks(rows);
    survey_free(&updater.batch.survey);
    new_rows_close(rows);
    return ok;
}

/* The components stay, and the job of each gains the new rows' scores. */
static bool update_curve(Updater updater, const Output *output, CurveResults curve, Error *error) {
    NewRows *rows = &updater.rows;
    WholeFile *file = NULL;
    bool ok = check_rereadable(rows->data_path, error);
    rows->takes_curves = true;
    while (ok && rows->component++ < curve.components.count)
        ok = update_job(updater, output, &file, error);
    curve.effects.count = 0;
    curve.main = curve.total = NULL;
    curve.greatest_at = NULL;
    ok = ok && curve_file_finish(file, &curve, &(Provenance){.command = output->command}, error);
    whole_file_discard(file);
    whole_file_free(file);
    return ok;
}

static bool update_file(const Updater *updater, const char *command, bool overwrite, Error *error) {
    const char *path = updater->rows.output_path;
    Output output = {command, .overwrite = overwrite};
    StoredCurve curve;
    const bool ok = curve_read(updater->rows.results_path, &curve, error) &&
                    claim_take(path, LEASE_SECONDS, &output.claim, error) &&
                    (curve_is_stored(&curve) ? update_curve(*updater, &output, curve.results, error)
                                             : update_job(*updater, &output, NULL, error));
    claim_release(output.claim);
    curve_free(&curve);
    return ok && summary_print(path, 0, error);
}

static ExitCode update_main(int argc, char **argv) {
    Updater updater = {0};
    bool overwrite = false;
    const Option options[] = {
        {"output", 'o', .value = &updater.rows.output_path},
        {"overwrite", .flag = &overwrite},
        {"again", .flag = &updater.again},
        {0},
    };
    Error error;
    Pool pool = {0};
    const bool ok = new_rows_parse(&updater.rows, argc, argv, options, &error) &&
                    (updater.rows.output_path ||
                     BAD_INPUT(&error, "update needs -o FILE; see 'marlik update --help'")) &&
                    follow_links(&updater.rows.output_path, &pool, &error) &&
                    update_file(&updater, quote_command(argc, argv, &pool), overwrite, &error);
    pool_release(&pool);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command update_command = {
    "update",
    "add rows to the stored posteriors",
    "usage: marlik update RESULTS DATA -o FILE [OPTION]...\n\n"
    "Takes each posterior in RESULTS as the prior for the rows of DATA, at the same alpha, beta\n"
    "and basis. Writes a results file that holds only what is true of all the rows "
    "together.\n\n" LINES_HELP "  -o, --output FILE  the new results file\n"
    "  --overwrite        replace FILE if it exists\n"
    "  --again            add DATA even if it starts with a file that is already in the fit\n",
    update_main,
};
