#include "cli/commands.h"
#include "cli/csv_output.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "io/results/read.h"

static bool put_models(const Ranking *ranking, CsvOutput *output, Error *error) {
    const ModelColumn *const first = ranking->columns, *const end = first + ranking->n_columns;
    for (const ModelColumn *column = first; column < end; column++)
        csv_put_text(output, column->name);
    TRY(csv_end_row(output, error));
    for (int m = 0; m < ranking->n_models; m++) {
        for (const ModelColumn *column = first; column < end; column++) {
            if (column->texts)
                csv_put_text(output, column->texts[m]);
            else
                csv_put_number(output, column->numbers[m]);
        }
        TRY(csv_end_row(output, error));
    }
    return true;
}

static bool print_csv(const Ranking *ranking, Error *error) {
    CsvOutput output = {0};
    const bool ok = csv_output_open(&output, NULL, error) && put_models(ranking, &output, error);
    return csv_output_close(&output, ok, error);
}

static bool print_config(const Ranking *ranking, Error *error) {
    terminal_say_lines(stdout, ranking->facts.config);
    return finish_output(error);
}

static bool show(const char *path, bool csv, bool config, Error *error) {
    if (csv && config)
        return BAD_INPUT(error, "show takes --csv or --config, not both");
    if (!csv && !config)
        return summary_print(path, error);
    Ranking ranking;
    const bool ok =
        ranking_read(path, &ranking, error) && (csv ? print_csv : print_config)(&ranking, error);
    pool_release(&ranking.pool);
    return ok;
}

static ExitCode show_main(int argc, char **argv) {
    const char *path = NULL;
    bool csv = false, config = false;
    const Option options[] = {{"csv", .flag = &csv}, {"config", .flag = &config}, {0}};
    const Operand operands[] = {{"a results file", &path}, {0}};
    Error error;
    return parse_arguments(argc, argv, options, operands, &error) && show(path, csv, config, &error)
               ? EXIT_DONE
               : report_error(&error);
}

const Command show_command = {
    "show",
    "print the ranking of a results file",
    "usage: marlik show RESULTS [--csv | --config]\n\n"
    "Prints the ranking and what it means, as the job did when it ended.\n\n"
    "  --csv     every model and all of its figures, at full precision\n"
    "  --config  the job's resolved config, to edit and run again\n",
    show_main,
};
