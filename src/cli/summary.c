#include "cli/summary.h"

#include <inttypes.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/curve_summary.h"
#include "cli/terminal.h"
#include "cli/text_table.h"
#include "io/results/read.h"
#include "study/findings_estimators.h"

enum { SHOWN_MODELS = 10, NAMED_INPUTS = 4 };

static void print_heading(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    Pool *pool = &summary->pool;
    const char *inputs =
        facts->n_inputs > NAMED_INPUTS
            ? pool_printf(pool, "%d inputs", facts->n_inputs)
            : text_list(pool, facts->input_names, facts->n_inputs, facts->n_inputs);
    const char *replicates =
        summary->n_replicates == 0
            ? ""
            : pool_printf(pool, ", %" PRId64 " %s%s", summary->n_replicates,
                          facts->data_file ? "bootstrap replicate" : "fresh data set",
                          plural(summary->n_replicates));
    if (!pool->exhausted)
        terminal_say(stdout, "%s from %s: %" PRId64 " row%s, %d model%s%s", facts->target, inputs,
                     facts->n_rows, plural(facts->n_rows), summary->n_models,
                     plural(summary->n_models), replicates);
}

typedef enum { AS_IT_IS, ROOT, BELOW_BEST, NOISE_SD } Display;

static double displayed(const Summary *summary, Display display, double value) {
    switch (display) {
    case ROOT:
        return sqrt(value);
    case BELOW_BEST:
        return value - summary->log_evidence[summary->facts.best_model];
    case NOISE_SD:
        return noise_sd(summary, value);
    default:
        return value;
    }
}

static void print_models(Summary *summary) {
    const int *order = summary->order, n_shown = MIN(summary->n_models, SHOWN_MODELS);
    bool has_folds = false;
    for (int i = 0; i < n_shown; i++)
        has_folds |= summary_needs_folds(summary, order[i]);
    const struct {
        const char *heading, *variable;
        Display display;
        int decimals;
    } columns[] = {
        {"evidence", "log_evidence", BELOW_BEST, 2},
        {"probability", "probability", AS_IT_IS, 3},
        {"selected", "selection_frequency", AS_IT_IS, 3},
        {"gamma", "gamma", AS_IT_IS, 1},
        {"noise sd", "beta", NOISE_SD, SIGNIFICANT},
        {has_folds ? "CV RMSE" : "LOO RMSE", "cv_mse", ROOT, SIGNIFICANT},
        {"bias^2", "bias2", AS_IT_IS, SIGNIFICANT},
        {"bias^2+noise", "bias2_plus_noise", AS_IT_IS, SIGNIFICANT},
        {"variance", "variance", AS_IT_IS, SIGNIFICANT},
    };
    TextTable table = {.pool = &summary->pool};
    text_table_column(&table, "model");
    for (int i = 0; i < n_shown; i++)
        text_table_text(&table, summary->label[order[i]]);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        const double *values = summary_column(summary, columns[c].variable).numbers;
        if (!values)
            continue;
        text_table_column(&table, columns[c].heading);
        for (int i = 0; i < n_shown; i++)
            text_table_number(&table, displayed(summary, columns[c].display, values[order[i]]),
                              columns[c].decimals);
    }
    text_table_print(&table);
    printf("evidence: nats relative to the best%s%s\n",
           summary->n_replicates > 0 ? "; selected: share of replicates won" : "",
           summary_column(summary, "gamma").numbers ? "; gamma: well-determined weights" : "");
    if (has_folds)
        printf("CV RMSE: the error on held-out rows; folds are run only for the models that are "
               "kept\n");
    if (n_shown < summary->n_models)
        printf("'marlik show RESULTS --csv' lists all %d models.\n", summary->n_models);
}

static void print_estimators(Summary *summary, LeadingEstimators leading) {
    static const char *const columns[][2] = {{"bias^2", "bias2"},
                                             {"bias^2+noise", "bias2_plus_noise"},
                                             {"variance", "variance"},
                                             {"expected loss", "expected_loss"}};
    const EstimatorTable *all = &summary->estimators;
    const double *terms[] = {all->bias2, all->bias2, all->variance, all->expected_loss};
    const int64_t best = summary->facts.best_model;
    TextTable table = {.pool = &summary->pool};
    text_table_column(&table, summary->label[best]);
    text_table_text(&table, "evidence fit");
    for (int i = 0; i < leading.count; i++)
        text_table_text(&table, estimator_method(summary, leading.estimators[i]));
    text_table_column(&table, "ln lambda");
    text_table_number(&table, log(summary->alpha[best]) - log(summary->beta[best]), 2);
    for (int i = 0; i < leading.count; i++)
        text_table_number(&table, all->ln_lambda[leading.estimators[i]], 2);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        if (!summary_column(summary, columns[c][1]).numbers)
            continue;
        text_table_column(&table, columns[c][0]);
        text_table_number(&table, summary_of_best(summary, columns[c][1]), SIGNIFICANT);
        for (int i = 0; i < leading.count; i++)
            text_table_number(&table, terms[c][best * all->count + leading.estimators[i]],
                              SIGNIFICANT);
    }
    printf("\n");
    text_table_print(&table);
}

/* A paragraph for each topic. The estimators' findings come last, after their table. */
static void print_findings(Summary *summary) {
    const Finding *each = summary->findings, *const end = each + summary->n_findings;
    for (const char *topic = ""; each < end && strcmp(each->topic, "estimators") != 0; each++) {
        if (strcmp(each->topic, topic) != 0)
            printf("\n");
        terminal_say(stdout, "%s", each->text);
        topic = each->topic;
    }
    if (summary->estimators.expected_loss)
        print_estimators(summary, leading_estimators(summary));
    if (summary->estimators.count > 0)
        printf("\n");
    for (; each < end; each++)
        terminal_say(stdout, "%s", each->text);
}

static bool print_summary(Summary *summary, Error *error) {
    print_heading(summary);
    if (summary->facts.notes)
        terminal_say_lines(stdout, summary->facts.notes);
    printf("\n");
    print_models(summary);
    print_findings(summary);
    if (summary->rows_file) {
        printf("\n");
        terminal_say(stdout,
                     "A Gaussian process needs your rows to predict. They are in %s: keep it "
                     "beside the results.",
                     summary->rows_file);
    }
    return succeeded(pool_status(&summary->pool), error) && finish_output(error);
}

bool summary_print(const char *path, int component, Error *error) {
    StoredCurve curve;
    Summary summary = {0};
    bool ok = curve_read(path, &curve, error);
    if (ok && curve_is_stored(&curve) && component == 0)
        ok = curve_summary_print(&curve, error);
    else
        ok = ok && summary_read(path, component, &summary, error) && print_summary(&summary, error);
    pool_release(&summary.pool);
    curve_free(&curve);
    return ok;
}
