#include "cli/coefficients.h"
#include "cli/commands.h"
#include "cli/csv_output.h"
#include "cli/formula.h"
#include "cli/summary.h"
#include "cli/terminal.h"
#include "io/results/curve.h"
#include "io/results/read.h"

static bool put_models(const Summary *summary, CsvOutput *output, Error *error) {
    const ModelColumn *const first = summary->columns, *const end = first + summary->n_columns;
    for (const ModelColumn *column = first; column < end; column++)
        csv_put_text(output, column->name);
    TRY(csv_end_row(output, error));
    for (int m = 0; m < summary->n_models; m++) {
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

static bool put_findings(const Summary *summary, CsvOutput *output, Error *error) {
    fputs("topic,code,text,number_0,number_1,number_2\n", output->stream);
    for (int i = 0; i < summary->n_findings; i++) {
        const Finding *finding = &summary->findings[i];
        csv_put_text(output, finding->topic);
        csv_put_text(output, finding->code);
        csv_put_text(output, finding->text);
        for (int k = 0; k < FINDING_NUMBERS; k++)
            csv_put_number(output, finding->numbers[k]);
        TRY(csv_end_row(output, error));
    }
    return true;
}

static bool show(const char *path, int component, bool csv, bool findings, bool config,
                 Error *error) {
    if (csv + findings + config > 1)
        return BAD_INPUT(error, "show takes %s or %s, not both", csv ? "--csv" : "--findings",
                         config ? "--config" : "--findings");
    if (!csv && !findings && !config)
        return summary_print(path, component, error);
    Summary summary;
    CsvOutput output = {0};
    bool ok =
        summary_read(path, component, &summary, error) &&
        (!csv || !summary.curve || curve_refuse(path, summary.curve->components.count, error)) &&
        csv_output_open(&output, NULL, error);
    if (ok && config)
        terminal_say_lines(stdout, summary.facts.config);
    else if (ok)
        ok = (csv ? put_models : put_findings)(&summary, &output, error);
    pool_release(&summary.pool);
    return csv_output_close(&output, ok && finish_output(error), error);
}

static ExitCode show_main(int argc, char **argv) {
    const char *path = NULL, *model = NULL, *number = NULL;
    int component = 0;
    bool csv = false, findings = false, config = false, coefficients = false, formula = false;
    const Option options[] = {
        {"csv", .flag = &csv},           {"findings", .flag = &findings},
        {"config", .flag = &config},     {"coefficients", .flag = &coefficients},
        {"formula", .flag = &formula},   {"model", .value = &model},
        {"component", .value = &number}, {0}};
    const Operand operands[] = {{"a results file", &path}, {0}};
    Error error;
    bool ok = parse_arguments(argc, argv, options, operands, &error) &&
              parse_component(number, &component, &error);
    if (ok && coefficients && (findings || config))
        ok = BAD_INPUT(&error, "show takes --coefficients or %s, not both",
                       config ? "--config" : "--findings");
    if (ok && formula && (csv || findings || config || coefficients))
        ok = BAD_INPUT(&error, "show takes --formula with no other option than --model");
    if (ok && model && !coefficients && !formula)
        ok = BAD_INPUT(&error, "show takes --model only with --coefficients or --formula");
    ok = ok && (formula        ? formula_print(path, component, model ? model : "best", &error)
                : coefficients ? coefficients_print(path, component, model, csv, &error)
                               : show(path, component, csv, findings, config, &error));
    return ok ? EXIT_DONE : report_error(&error);
}

const Command show_command = {
    "show",
    "print the summary of a results file",
    "usage: marlik show RESULTS [--csv | --findings | --config]\n"
    "       marlik show RESULTS --coefficients [--model LABEL] [--csv]\n"
    "       marlik show RESULTS --formula [--model LABEL]\n\n"
    "Prints the answer, the ranking and any cautions, as the job did when it ended.\n\n"
    "  --csv           every model and all of its figures, at full precision\n"
    "  --findings      its sentences as CSV, each with its code and numbers\n"
    "  --config        the job's resolved config, to edit and run again\n"
    "  --coefficients  the terms of the best polynomial model, in your own units, with errors\n"
    "  --formula       the best model as one expression, for C or Python\n"
    "  --model LABEL   either of those for another stored model\n"
    "  --component K   after --together, all this for the job of one component\n",
    show_main,
};
