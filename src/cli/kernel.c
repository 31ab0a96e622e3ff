#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"
#include "cli/commands.h"
#include "cli/new_rows.h"
#include "cli/terminal.h"
#include "io/table/text/cell.h"
#include "predict/prediction.h"

static bool parse_coordinate(NewRows *rows, int input, char *text, double *value, Error *error) {
    TableColumn *column = table_selected(rows->table, input);
    text += strspn(text, " ");
    for (size_t length = strlen(text); length > 0 && text[length - 1] == ' '; length--)
        text[length - 1] = '\0';
    const Names seen = rows->facts.input_levels[input];
    DateReading date;
    *value = column->kind == COLUMN_NUMBER ? cell_read(text).value : NAN;
    if (column->kind == COLUMN_CATEGORY)
        TRY(table_level_code(rows->table, column, text, false, value, error));
    if (column->kind == COLUMN_CATEGORY && *value >= seen.count)
        return BAD_INPUT(error, "--at: the job saw no level '%s' of %s; one that it saw is '%s'",
                         text, column->name, seen.items[0]);
    if (column->kind == COLUMN_DATE && date_read(text, &date) && !date.short_year &&
        date.days[DAY_FIRST] == date.days[MONTH_FIRST])
        *value = date.days[DAY_FIRST];
    return !isnan(*value) ||
           BAD_INPUT(error, "--at takes %s with commas between them, not '%s'",
                     column->kind == COLUMN_NUMBER ? "numbers"
                                                   : "levels, or dates such as 2024-12-31,",
                     text);
}

/* The point of --at, as a block of one row. */
static bool parse_point(const char *text, NewRows *rows, double *point, Error *error) {
    const JobFacts *facts = &rows->facts;
    const int n_named = facts_named_inputs(facts);
    if (n_named < facts->n_inputs) /* a new group, and not that of rows which have none */
        point[n_named * NEW_ROWS] = NO_GROUP + 1;
    char *rest = pool_printf(&rows->stored.pool, "%s", text);
    TRY(succeeded(pool_status(&rows->stored.pool), error));
    int count = 0;
    for (; rest; count++) {
        char *field = strsep(&rest, ",");
        TRY(count >= n_named ||
            parse_coordinate(rows, count, field, &point[count * NEW_ROWS], error));
    }
    if (count != n_named && n_named == 1)
        return BAD_INPUT(error, "--at needs one number, for the input %s, and has %d",
                         facts->input_names[0], count);
    return count == n_named ||
           BAD_INPUT(error, "--at needs %d numbers, one for each input from %s to %s, and has %d",
                     n_named, facts->input_names[0], facts->input_names[n_named - 1], count);
}

static bool kernel_at(NewRows *rows, const char *at, EquivalentKernel **kernel, Error *error) {
    FittedSet *stored = &rows->stored;
    double *point = POOL_NEW(&stored->pool, double, stored->n_inputs *NEW_ROWS);
    TRY(succeeded(pool_status(&stored->pool), error) && parse_point(at, rows, point, error));
    for (int m = 0; m < stored->n_models; m++) {
        const int input = fitted_obstacle(&stored->models[m], point, 0);
        if (input >= 0)
            return BAD_INPUT(error, "--at needs a positive %s, since %s takes its logarithm",
                             rows->facts.input_names[input], stored->models[m].model.label);
    }
    *kernel = equivalent_kernel_new(&stored->pool, stored, point);
    return succeeded(pool_status(&stored->pool), error);
}

static bool put_kernel(NewRows *rows, EquivalentKernel *kernel, CsvOutput *output, Error *error) {
    for (int input = 0; input < rows->facts.n_inputs; input++) {
        const char *name = rows->facts.input_names[input];
        if (rows->places[input] >= 0)
            new_rows_put_name(rows, output, name, strcmp(name, "kernel") == 0);
    }
    csv_put_text(output, "kernel");
    TRY(csv_end_row(output, error));
    RowTally lost = {0};
    while (rows->n_rows > 0) {
        double values[NEW_ROWS];
        equivalent_kernel_run(kernel, rows->x, rows->n_rows, values);
        for (int row = 0; row < rows->n_rows; row++) {
            const double weight = new_rows_weight(rows, row);
            if (weight > 0 && isnan(values[row]))
                new_rows_tally(rows, row, &lost);
            new_rows_put_inputs(rows, output, row);
            csv_put_number(output, weight == 0 ? 0 : weight * values[row]);
            TRY(csv_end_row(output, error));
        }
        TRY(new_rows_next(rows, error));
    }
    const char *remark = new_rows_remark(rows, lost,
                                         "No kernel, since the fit has too little noise to resolve "
                                         "it, or an input has no logarithm");
    if (remark)
        terminal_say(stderr, "%s", remark);
    return true;
}

static ExitCode kernel_main(int argc, char **argv) {
    NewRows rows = {0};
    CsvOutput output = {0};
    EquivalentKernel *kernel = NULL;
    const char *model = NULL, *at = NULL, *component = NULL;
    const Option options[] = {
        {"at", .value = &at},
        {"model", .value = &model},
        {"component", .value = &component},
        {"output", 'o', .value = &rows.output_path},
        {0},
    };
    Error error;
    bool ok = new_rows_parse(&rows, argc, argv, options, &error) &&
              (at || BAD_INPUT(&error, "kernel needs --at X[,X...]; see 'marlik kernel --help'")) &&
              parse_component(component, &rows.component, &error) &&
              new_rows_open(&rows, model ? model : "best", false, &error) &&
              kernel_at(&rows, at, &kernel, &error) &&
              csv_output_open(&output, rows.output_path, &error) &&
              put_kernel(&rows, kernel, &output, &error);
    ok = csv_output_close(&output, ok, &error);
    if (ok)
        new_rows_print_remarks(&rows);
    new_rows_close(&rows);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command kernel_command = {
    "kernel",
    "show how much each row counts in a prediction",
    "usage: marlik kernel RESULTS DATA --at X[,X...] [OPTION]...\n\n"
    "Prints CSV: the inputs of each row of DATA, and the equivalent kernel k(X, row). Over the\n"
    "training rows, the sum of the kernel times the target is the predictive mean at X.\n\n"
    "  --at X[,X...]      the point: one value for each input, in the job's order\n"
    "  --model CHOICE     best (the default), average, or a model's label\n"
    "  --component K      after --together, the component whose job is meant\n" LINES_HELP
    "  -o, --output FILE  write to FILE instead of standard output\n",
    kernel_main,
};
