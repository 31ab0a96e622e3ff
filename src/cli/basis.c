/* `marlik basis`: one model's design matrix at the rows of a table. */
#include <math.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/new_rows.h"
#include "model/primal/terms.h"

static bool put_header(NewRows *rows, const char **terms, CsvOutput *output, Error *error) {
    const int n_basis = rows->stored.models->model.n_basis;
    for (int input = 0; input < rows->facts.n_inputs; input++) {
        const char *name = rows->facts.input_names[input];
        bool is_taken = false;
        for (int term = 1; term <= n_basis && !is_taken; term++)
            is_taken = strcmp(name, terms[term]) == 0;
        if (rows->places[input] >= 0)
            new_rows_put_name(rows, output, name, is_taken);
    }
    for (int term = 1; term <= n_basis; term++)
        csv_put_text(output, terms[term]);
    return csv_end_row(output, error);
}

static bool put_basis(NewRows *rows, CsvOutput *output, Error *error) {
    const Fitted *fitted = rows->stored.models;
    const int64_t n_basis = fitted->model.n_basis;
    const char **terms = basis_term_names(fitted, rows->facts.input_names, rows->facts.input_levels,
                                          &rows->stored.pool);
    double *phi = POOL_NEW(&rows->stored.pool, double, n_basis *NEW_ROWS);
    TRY(succeeded(pool_status(&rows->stored.pool), error) &&
        put_header(rows, terms, output, error));
    while (rows->n_rows > 0) {
        marlik_basis_evaluate(fitted->basis, rows->n_rows, rows->x, NEW_ROWS, phi, NEW_ROWS);
        for (int row = 0; row < rows->n_rows; row++) {
            new_rows_put_inputs(rows, output, row);
            for (int64_t term = 0; term < n_basis; term++) {
                const double value = phi[term * NEW_ROWS + row];
                csv_put_number(output, isfinite(value) ? value : NAN);
            }
            TRY(csv_end_row(output, error));
        }
        TRY(new_rows_next(rows, error));
    }
    return true;
}

static bool open_one_model(NewRows *rows, const char *choice, Error *error) {
    if (strcmp(choice, "average") == 0)
        return BAD_INPUT(error, "an average has no basis; --model takes best or a label");
    TRY(new_rows_open(rows, choice, false, error));
    const Fitted *fitted = rows->stored.models;
    return fitted->basis || BAD_INPUT(error, "%s has no basis functions", fitted->model.label);
}

static ExitCode basis_main(int argc, char **argv) {
    NewRows rows = {0};
    CsvOutput output = {0};
    const char *model = NULL, *component = NULL;
    const Option options[] = {
        {"model", .value = &model},
        {"component", .value = &component},
        {"output", 'o', .value = &rows.output_path},
        {0},
    };
    Error error;
    bool ok = new_rows_parse(&rows, argc, argv, options, &error) &&
              parse_component(component, &rows.component, &error) &&
              open_one_model(&rows, model ? model : "best", &error) &&
              csv_output_open(&output, rows.output_path, &error) &&
              put_basis(&rows, &output, &error);
    ok = csv_output_close(&output, ok, &error);
    if (ok)
        new_rows_print_remarks(&rows);
    new_rows_close(&rows);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command basis_command = {
    "basis",
    "print a model's basis functions at new rows",
    "usage: marlik basis RESULTS DATA [OPTION]...\n\n"
    "Prints CSV: the inputs of each row of DATA, and the value there of each basis function.\n\n"
    "  --model CHOICE     best (the default), or a model's label\n"
    "  --component K      after --together, the component whose job is meant\n" LINES_HELP
    "  -o, --output FILE  write to FILE instead of standard output\n",
    basis_main,
};
