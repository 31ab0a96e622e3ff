#include "cli/coefficients.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/csv_output.h"
#include "cli/terminal.h"
#include "cli/text_table.h"
#include "io/results/read.h"

enum { N_FIGURES = 4 };

static const char *const figure_names[N_FIGURES] = {"estimate", "sd", "lower", "upper"};

static double figure_of(const Coefficients *formula, int term, int figure) {
    return (double *[N_FIGURES]){formula->estimate, formula->sd, formula->lower,
                                 formula->upper}[figure][term];
}

static bool put_csv(const Coefficients *formula, Error *error) {
    CsvOutput output = {0};
    bool ok = csv_output_open(&output, NULL, error);
    for (int term = -1; ok && term < formula->n_terms; term++) {
        csv_put_text(&output, term < 0 ? "term" : formula->terms[term]);
        for (int figure = 0; figure < N_FIGURES; figure++) {
            if (term < 0)
                csv_put_text(&output, figure_names[figure]);
            else
                csv_put_number(&output, figure_of(formula, term, figure));
        }
        ok = csv_end_row(&output, error);
    }
    return csv_output_close(&output, ok, error);
}

static bool print_table(Summary *summary, const Coefficients *formula, Error *error) {
    Pool *pool = &summary->pool;
    const char *target = modelled_target(pool, &summary->facts);
    TextTable table = {pool, .most_rows = formula->n_terms + 1};
    text_table_column(&table, "term");
    for (int term = 0; term < formula->n_terms; term++)
        text_table_text(&table, formula->terms[term]);
    const int digits[N_FIGURES] = {formula->digits, 3, formula->digits, formula->digits};
    for (int figure = 0; figure < N_FIGURES; figure++) {
        text_table_column(&table, figure_names[figure]);
        for (int term = 0; term < formula->n_terms; term++)
            text_table_text(&table, pool_printf(pool, "%.*g", digits[figure],
                                                figure_of(formula, term, figure)));
    }
    TRY(succeeded(pool_status(pool), error));
    terminal_say(stdout, "%s is the sum of each term times its estimate, by %s.", target,
                 formula->label);
    printf("\n");
    text_table_print(&table);
    printf("lower, upper: the central 95%%; --csv gives every digit\n");
    return succeeded(pool_status(pool), error);
}

static double evidence_behind(const Summary *summary, const char *label) {
    for (int m = 0; m < summary->n_models; m++)
        if (strcmp(summary->label[m], label) == 0)
            return summary->log_evidence[summary->facts.best_model] - summary->log_evidence[m];
    return NAN;
}

static bool formula_of_stored(const char *path, int component, const char *label, Summary *summary,
                              FittedSet *stored, Coefficients *formula, Error *error) {
    JobFacts facts;
    TRY(fitted_set_read(path, component, label ? label : "average", &facts, stored, error));
    const Fitted *chosen = NULL;
    for (const Fitted *each = stored->models; each < stored->models + stored->n_models; each++)
        if (model_has_formula(&each->model) && (!chosen || each->probability > chosen->probability))
            chosen = each;
    if (!chosen)
        return BAD_INPUT(error,
                         "%s has no coefficients, which only linear, polynomial, legendre and "
                         "custom models have; try --formula",
                         label ? label : path);
    const marlik_status status = coefficients_create(
        &summary->pool, chosen, facts.input_names, facts.input_levels, MAX_FORMULA_TERMS, formula);
    if (status == MARLIK_TOO_LARGE)
        return BAD_INPUT(
            error,
            "%s has over %d coefficients, or powers that cancel to under six digits; try --formula",
            chosen->model.label, MAX_FORMULA_TERMS);
    formula->behind = evidence_behind(summary, chosen->model.label);
    return succeeded(status, error);
}

bool coefficients_print(const char *path, int component, const char *label, bool csv,
                        Error *error) {
    if (label && strcmp(label, "average") == 0)
        return BAD_INPUT(error, "the average has no coefficients; --model takes best or a label");
    Summary summary;
    FittedSet stored = {0};
    Coefficients formula = {0};
    bool ok = summary_read(path, component, &summary, error) &&
              coefficients_read(path, component, &summary.pool, &formula, error);
    if (ok && label && strcmp(label, "best") == 0)
        label = summary.label[summary.facts.best_model];
    if (ok && (formula.n_terms == 0 || (label && strcmp(label, formula.label) != 0)))
        ok = formula_of_stored(path, component, label, &summary, &stored, &formula, error);
    ok = ok && (csv ? put_csv(&formula, error) : print_table(&summary, &formula, error));
    const char *best = ok ? summary.label[summary.facts.best_model] : NULL;
    if (best && strcmp(best, formula.label) != 0)
        terminal_say(csv ? stderr : stdout, "%s%s is %.1f nats %s the best model, %s%s.",
                     csv ? "marlik: " : "", formula.label, fabs(formula.behind),
                     formula.behind < 0 ? "ahead of" : "behind", best,
                     label ? "" : ", for which see --formula");
    fitted_set_free(&stored);
    pool_release(&summary.pool);
    return ok && finish_output(error);
}
