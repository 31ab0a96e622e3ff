#include "stage/effects/effects.h"
#include "cli/commands.h"
#include "cli/csv_output.h"
#include "cli/target_shares.h"
#include "cli/terminal.h"
#include "cli/text_table.h"
#include "io/results/read.h"
#include "stage/restore.h"

enum { N_SHOWN = 7, N_FIGURES = 8 };

static const char *const figure_names[N_FIGURES] = {"evidence",    "main",  "main_lower",
                                                    "main_upper",  "total", "total_lower",
                                                    "total_upper", "in_set"};

static double figure_of(const Effect *effect, int figure) {
    return (const double[N_FIGURES]){effect->evidence,    effect->main.value,  effect->main.lower,
                                     effect->main.upper,  effect->total.value, effect->total.lower,
                                     effect->total.upper, effect->in_set}[figure];
}

static bool put_csv(const Effects *effects, Error *error) {
    CsvOutput output = {0};
    bool ok = csv_output_open(&output, NULL, error);
    for (int k = -1; ok && k < effects->count; k++) {
        csv_put_text(&output, k < 0 ? "input" : effects->inputs[k].name);
        for (int figure = 0; figure < N_FIGURES; figure++) {
            if (k < 0)
                csv_put_text(&output, figure_names[figure]);
            else
                csv_put_number(&output, figure_of(&effects->inputs[k], figure));
        }
        ok = csv_end_row(&output, error);
    }
    return csv_output_close(&output, ok, error);
}

static void explain_no_shares(FILE *stream, const Effects *effects) {
    if (effects->dependent)
        terminal_say(
            stream, "There are no shares, since %s can largely be predicted from the other inputs.",
            effects->dependent);
}

static bool print_table(Summary *summary, Error *error) {
    const Effects *effects = &summary->effects;
    const bool has_shares = !isnan(effects->inputs[0].total.value);
    const char *target = modelled_target(&summary->pool, &summary->facts);
    TextTable table = {&summary->pool, .most_rows = effects->count + 1};
    text_table_column(&table, "input");
    for (int k = 0; k < effects->count; k++)
        text_table_text(&table, effects->inputs[k].name);
    for (int figure = 0; figure < (has_shares ? N_SHOWN : 1); figure++) {
        text_table_column(&table, figure_names[figure]);
        for (int k = 0; k < effects->count; k++)
            text_table_number(&table, figure_of(&effects->inputs[k], figure), figure == 0 ? 1 : 3);
    }
    text_table_print(&table);
    TRY(succeeded(pool_status(&summary->pool), error));
    terminal_say(stdout, "evidence: nats lost when %s is fitted again without the input",
                 summary->curve ? "each component" : summary->label[summary->facts.best_model]);
    if (has_shares)
        terminal_say(stdout,
                     "main, total: its share of the variance of the fitted %s, alone and with "
                     "interactions; 95%% intervals",
                     target);
    explain_no_shares(stdout, effects);
    if (effects->count == MAX_EFFECTS && summary->facts.n_inputs > MAX_EFFECTS)
        printf("These are the %d of %d inputs that matter most.\n", MAX_EFFECTS,
               summary->facts.n_inputs);
    return true;
}

static bool refuse(const char *path, const Summary *summary, Error *error) {
    const char *label =
        summary->curve ? "for one of its components" : summary->label[summary->facts.best_model];
    if (summary->facts.n_rows_added > 0 || summary->facts.format_version == 1)
        return BAD_INPUT(error,
                         "%s has no effects, as it is from %s; run a new job on all the rows", path,
                         summary->facts.n_rows_added > 0 ? "an update" : "an earlier marlik");
    return BAD_INPUT(error,
                     "%s has no effects: either the job had effects: false, or its best model, %s, "
                     "is plain and has over %d functions, or %d on a group of ranks",
                     path, label, MAX_EXPLAINED_BASIS, MAX_UNGROUPED_BASIS);
}

static bool print_effects(const char *path, Summary *summary, bool by_target, bool csv,
                          Error *error) {
    if (by_target && !summary->curve)
        return BAD_INPUT(
            error, "--by-target is for targets that were fitted --together, and %s has one", path);
    if (summary->effects.count == 0)
        return refuse(path, summary, error);
    if (by_target) {
        explain_no_shares(csv ? stderr : stdout, &summary->effects);
        return (summary->effects.dependent && !csv) || target_shares_print(summary, csv, error);
    }
    return csv ? put_csv(&summary->effects, error) : print_table(summary, error);
}

static ExitCode effects_main(int argc, char **argv) {
    const char *path = NULL;
    bool csv = false, by_target = false;
    const Option options[] = {{"csv", .flag = &csv}, {"by-target", .flag = &by_target}, {0}};
    const Operand operands[] = {{"a results file", &path}, {0}};
    Error error;
    Summary summary = {0};
    const bool ok = parse_arguments(argc, argv, options, operands, &error) &&
                    summary_read(path, 0, &summary, &error) &&
                    print_effects(path, &summary, by_target, csv, &error) && finish_output(&error);
    pool_release(&summary.pool);
    return ok ? EXIT_DONE : report_error(&error);
}

const Command effects_command = {
    "effects",
    "print how much each input matters",
    "usage: marlik effects RESULTS [--by-target] [--csv]\n\n"
    "For each input of the best model: the evidence that is lost without it, and its main and "
    "total\n"
    "Sobol shares of the fitted function's variance, with 95% intervals.\n\n"
    "  --by-target  after --together, the shares of each target in place of the whole curve's\n"
    "  --csv        at full precision, and with in_set: 1 for the inputs that together suffice\n",
    effects_main,
};
