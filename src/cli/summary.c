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
    const int n_inputs = facts_named_inputs(facts);
    Pool *pool = &summary->pool;
    const char *inputs = n_inputs > NAMED_INPUTS
                             ? pool_printf(pool, "%d inputs", n_inputs)
                             : text_list(pool, facts->input_names, n_inputs, n_inputs);
    if (!pool->exhausted)
        terminal_say(stdout, "%s from %s: %" PRId64 " row%s", facts->target, inputs, facts->n_rows,
                     plural(facts->n_rows));
}

static const char *share_text(Pool *pool, double share) {
    if (isnan(share))
        return "";
    return share < 0.005 ? "<1%" : pool_printf(pool, "%.0f%%", 100 * share);
}

/* From the findings `effect`, whose numbers are the input, its share and its nats. */
static void print_inputs(Summary *summary) {
    const Finding *lines[TABULATED_INPUTS];
    int count = 0;
    for (int i = 0; i < summary->n_findings && count < TABULATED_INPUTS; i++) {
        const Finding *each = &summary->findings[i];
        if (strcmp(each->code, "effect") == 0 && each->numbers[0] >= 0 &&
            each->numbers[0] < summary->facts.n_inputs)
            lines[count++] = each;
    }
    if (count == 0)
        return;
    Pool *pool = &summary->pool;
    TextTable table = {pool, count + 1, .last_left = 1};
    text_table_column(&table, "input");
    for (int i = 0; i < count; i++)
        text_table_text(&table, summary->facts.input_names[(int)lines[i]->numbers[0]]);
    text_table_column(&table, pool_printf(pool, "effect on %s", summary->facts.target));
    for (int i = 0; i < count; i++)
        text_table_text(&table, lines[i]->text);
    if (!isnan(lines[0]->numbers[1])) {
        text_table_column(&table, "share");
        for (int i = 0; i < count; i++)
            text_table_text(&table, share_text(pool, lines[i]->numbers[1]));
    }
    text_table_column(&table, "evidence");
    for (int i = 0; i < count; i++) {
        const double nats = lines[i]->numbers[2];
        text_table_text(&table, isnan(nats) ? "" : nats > CLEAR_NATS ? "clear" : "weak");
    }
    printf("\n");
    text_table_print(&table);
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
    printf("evidence: nats relative to the best, where 3 is odds of 20 to 1%s\n",
           summary_column(summary, "gamma").numbers ? "; gamma: well-determined weights" : "");
    if (summary->n_replicates > 0)
        printf("selected: the share of %" PRId64 " %s%s won\n", summary->n_replicates,
               summary->facts.data_file ? "bootstrap replicate" : "fresh data set",
               plural(summary->n_replicates));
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

static bool has_topic(const Finding *finding, const char *topic) {
    return strcmp(finding->topic, topic) == 0;
}

static void print_paragraph(const Summary *summary, const char *topic) {
    bool is_first = true;
    for (int i = 0; i < summary->n_findings; i++)
        if (has_topic(&summary->findings[i], topic)) {
            printf("%s", is_first ? "\n" : "");
            terminal_say(stdout, "%s", summary->findings[i].text);
            is_first = false;
        }
}

/* A paragraph for each topic that has no place of its own. */
static void print_cautions(const Summary *summary) {
    static const char *const placed[] = {"answer", "inputs", "effects", "model", "estimators"};
    for (int i = 0; i < summary->n_findings; i++) {
        const Finding *each = &summary->findings[i];
        bool is_new = i == 0 || !has_topic(each - 1, each->topic);
        for (size_t k = 0; k < COUNT_OF(placed); k++)
            is_new &= !has_topic(each, placed[k]);
        if (is_new)
            print_paragraph(summary, each->topic);
    }
}

static bool print_summary(Summary *summary, Error *error) {
    print_heading(summary);
    print_paragraph(summary, "answer");
    print_inputs(summary);
    print_paragraph(summary, "effects");
    print_paragraph(summary, "model");
    printf("\n");
    (summary->curve ? components_print : print_models)(summary);
    print_cautions(summary);
    if (summary->facts.notes) {
        printf("\n");
        terminal_say_lines(stdout, summary->facts.notes);
    }
    if (summary->estimators.expected_loss)
        print_estimators(summary, leading_estimators(summary));
    print_paragraph(summary, "estimators");
    if (summary->rows_file) {
        printf("\n");
        terminal_say(stdout,
                     "Predictions use a Gaussian process, which needs your rows. They are in %s: "
                     "keep it beside the results.",
                     summary->rows_file);
    }
    return succeeded(pool_status(&summary->pool), error) && finish_output(error);
}

bool summary_print(const char *path, int component, Error *error) {
    Summary summary;
    const bool ok =
        summary_read(path, component, &summary, error) && print_summary(&summary, error);
    pool_release(&summary.pool);
    return ok;
}
