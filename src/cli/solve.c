#include "predict/solve.h"

#include <string.h>
#include <strings.h>

#include "base/date.h"
#include "cli/new_rows.h"
#include "cli/terminal.h"

typedef struct {
    NewRows rows;
    CsvOutput output;
    int input;
    int64_t n_done; /* rows */
    RowTally incomplete, unanswered, unreached, ambiguous, cut, extrapolated;
    RowSolutions first_unreached;
} Solve;

/* As for a table's columns, letter case counts only where it must. -1 if there is none. */
static int input_named(const JobFacts *facts, const char *name) {
    int found = -1, count = 0;
    for (int input = 0; input < facts->n_inputs; input++) {
        if (strcmp(facts->input_names[input], name) == 0)
            return input;
        if (strcasecmp(facts->input_names[input], name) == 0) {
            found = input;
            count++;
        }
    }
    return count == 1 && strcmp(name, facts->target) != 0 ? found : -1;
}

/* The first few inputs that are not categories. NULL if the pool is exhausted. */
static const char *list_numbers(NewRows *rows) {
    enum { MOST_LISTED = 8 };
    const JobFacts *facts = &rows->facts;
    const char *list = "";
    for (int input = 0, count = 0; list && input < facts->n_inputs; input++)
        if (facts->input_kinds[input] != COLUMN_CATEGORY && count++ <= MOST_LISTED)
            list = pool_printf(&rows->stored.pool, "%s%s%s", list, *list ? ", " : "",
                               count > MOST_LISTED ? "..." : facts->input_names[input]);
    return list;
}

static bool choose_input(Solve *solve, const char *name, Error *error) {
    NewRows *rows = &solve->rows;
    const JobFacts *facts = &rows->facts;
    const char *numbers = list_numbers(rows);
    bool *needed = POOL_NEW(&rows->stored.pool, bool, facts->n_inputs);
    TRY(succeeded(pool_status(&rows->stored.pool), error));
    const int input = solve->input = input_named(facts, name);
    if (input >= 0 && facts->input_kinds[input] == COLUMN_CATEGORY)
        return BAD_INPUT(error,
                         "--for takes a number or a date, and %s is a category; to compare its "
                         "levels, give 'marlik predict' a row for each",
                         name);
    if (input < 0 && !*numbers)
        return BAD_INPUT(error, "--for takes a number or a date, and %s has only categories",
                         rows->results_path);
    if (input < 0)
        return BAD_INPUT(error, "'%s' is %s; --for takes one of these inputs: %s", name,
                         strcmp(name, facts->target) == 0 ? "the target" : "not an input", numbers);
    fitted_set_mark_inputs(&rows->stored, needed);
    rows->unread = facts->input_names[input];
    return needed[input] ||
           BAD_INPUT(error, "the predicted %s does not depend on %s, so it cannot be solved for",
                     facts->target, name);
}

/* To the second, unless the input spans so little that fractions matter. */
static double rounded_date(const JobFacts *facts, int input, double days) {
    const double seconds_a_day = 86400;
    const bool is_long = facts->input_max[input] - facts->input_min[input] > 1;
    return facts->input_kinds[input] == COLUMN_DATE && is_long
               ? round(days * seconds_a_day) / seconds_a_day
               : days;
}

static bool put_solution(Solve *solve, Solution solution, Error *error) {
    const double cells[] = {solution.value, solution.lower, solution.upper};
    csv_put_number(&solve->output, (double)solve->n_done);
    for (size_t i = 0; i < COUNT_OF(cells); i++)
        new_rows_put_value(&solve->rows, &solve->output, solve->input,
                           rounded_date(&solve->rows.facts, solve->input, cells[i]));
    return csv_end_row(&solve->output, error);
}

static void tally_row(Solve *solve, int row, const RowSolutions *found) {
    const NewRows *rows = &solve->rows;
    const double outside = facts_extrapolated(&rows->facts, rows->x + row, NEW_ROWS);
    bool is_cut = false;
    for (int k = 0; k < found->count; k++)
        is_cut |= found->items[k].is_cut;
    if (isnan(outside) || isnan(rows->t[row])) {
        new_rows_tally(rows, row, &solve->incomplete);
    } else if (isnan(found->least)) {
        new_rows_tally(rows, row, &solve->unanswered);
    } else if (found->count == 0) {
        solve->first_unreached = solve->unreached.count == 0 ? *found : solve->first_unreached;
        new_rows_tally(rows, row, &solve->unreached);
    }
    if (found->count > 1)
        new_rows_tally(rows, row, &solve->ambiguous);
    if (is_cut)
        new_rows_tally(rows, row, &solve->cut);
    if (found->count > 0 && outside == 1)
        new_rows_tally(rows, row, &solve->extrapolated);
}

static bool put_block(Solve *solve, Solver *solver, Error *error) {
    const NewRows *rows = &solve->rows;
    LOCAL_POOL pool = {0};
    RowSolutions found[NEW_ROWS];
    TRY(succeeded(solver_run(solver, &pool, rows->x, rows->t, rows->weights, rows->n_rows, found),
                  error));
    for (int row = 0; row < rows->n_rows; row++) {
        solve->n_done++;
        tally_row(solve, row, &found[row]);
        if (found[row].count == 0)
            TRY(put_solution(solve, (Solution){NAN, NAN, NAN, false}, error));
        for (int k = 0; k < found[row].count; k++)
            TRY(put_solution(solve, found[row].items[k], error));
    }
    return true;
}

static bool put_solutions(Solve *solve, Error *error) {
    static const char *const columns[] = {"row", "solution", "lower", "upper"};
    NewRows *rows = &solve->rows;
    Solver *solver = solver_new(&rows->stored.pool, &rows->stored, solve->input);
    TRY(succeeded(pool_status(&rows->stored.pool), error));
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        csv_put_text(&solve->output, columns[i]);
    TRY(csv_end_row(&solve->output, error));
    while (rows->n_rows > 0)
        TRY(put_block(solve, solver, error) && new_rows_next(rows, error));
    return true;
}

static void say(NewRows *rows, RowTally tally, const char *what) {
    const char *remark = what ? new_rows_remark(rows, tally, what) : NULL;
    if (remark)
        terminal_say(stderr, "%s", remark);
}

static NumberText short_text(const JobFacts *facts, int input, double value) {
    NumberText text = date_text_of_input(value, facts->input_min[input], facts->input_max[input]);
    if (facts->input_kinds[input] != COLUMN_DATE)
        (void)snprintf(text.text, sizeof text.text, "%.6g", value);
    return text;
}

static void print_remarks(Solve *solve) {
    NewRows *rows = &solve->rows;
    const JobFacts *facts = &rows->facts;
    Pool *pool = &rows->stored.pool;
    const int input = solve->input;
    const char *name = facts->input_names[input];
    say(rows, solve->incomplete, "No solution, since the target or an input is missing");
    say(rows, solve->unanswered,
        "No solution, since an input has no logarithm, or a term is not finite");
    say(rows, solve->unreached,
        pool_printf(pool, "No solution, since no %s in the fitted range, %s to %s, gives that %s",
                    name, short_text(facts, input, facts->input_min[input]).text,
                    short_text(facts, input, facts->input_max[input]).text, facts->target));
    if (solve->unreached.count > 0)
        terminal_say(stderr, "For %s, the %s of %s runs only from %.6g to %.6g.",
                     solve->unreached.count == 1 ? "that row" : "the first",
                     facts->is_two_valued ? "mean" : "median", facts->target,
                     solve->first_unreached.least, solve->first_unreached.greatest);
    say(rows, solve->ambiguous, "Several solutions, each on a line of its own");
    say(rows, solve->cut,
        pool_printf(pool, "The interval is cut off where the fitted range of %s ends", name));
    say(rows, solve->extrapolated,
        "Solved with another input outside its fitted range, or at a new level");
    new_rows_print_remarks(rows);
}

static ExitCode solve_main(int argc, char **argv) {
    Solve solve = {.rows.may_lack_inputs = true};
    NewRows *rows = &solve.rows;
    const char *model = NULL, *name = NULL;
    const Option options[] = {
        {"for", .value = &name},
        {"model", .value = &model},
        {"output", 'o', .value = &rows->output_path},
        {0},
    };
    Error error;
    bool ok = new_rows_parse(rows, argc, argv, options, &error) &&
              (name || BAD_INPUT(&error, "solve needs --for INPUT; see 'marlik solve --help'")) &&
              new_rows_open_results(rows, model ? model : "average", &error) &&
              choose_input(&solve, name, &error) && new_rows_open_table(rows, true, &error) &&
              csv_output_open(&solve.output, rows->output_path, &error) &&
              put_solutions(&solve, &error);
    ok = csv_output_close(&solve.output, ok, &error);
    if (ok)
        print_remarks(&solve);
    new_rows_close(rows);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command solve_command = {
    "solve",
    "find the input that gives a value of the target",
    "usage: marlik solve RESULTS DATA --for INPUT [OPTION]...\n\n"
    "Reads the fit backwards. DATA has the target and the other inputs. Prints CSV with a line\n"
    "for each value of INPUT, inside its fitted range, at which the median equals the target:\n"
    "row (of DATA, from 1), solution, and lower and upper (its 95% interval). A row with no\n"
    "solution gets empty cells. For a 0/1 target, DATA holds a probability in its place.\n\n"
    "  --for INPUT        the input to find, which must be a number or a date\n"
    "  --model CHOICE     average (the default), best, or a model's label\n" LINES_HELP
    "  -o, --output FILE  write to FILE instead of standard output\n",
    solve_main,
};
