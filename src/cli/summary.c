#include "cli/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/commands.h"
#include "cli/findings.h"
#include "cli/terminal.h"
#include "cli/text_table.h"

enum { SHOWN_MODELS = 10, NAMED_INPUTS = 4 };

static int by_evidence(const void *first, const void *second, void *context) {
    const Ranking *ranking = context;
    const int a = *(const int *)first, b = *(const int *)second, best = ranking->facts.best_model;
    if (a == best || b == best)
        return (b == best) - (a == best);
    const double *evidence = ranking->log_evidence;
    return evidence[a] != evidence[b] ? (evidence[a] < evidence[b] ? 1 : -1) : a - b;
}

static void print_heading(Ranking *ranking) {
    const JobFacts *facts = &ranking->facts;
    Pool *pool = &ranking->pool;
    const char *inputs =
        facts->n_inputs > NAMED_INPUTS
            ? pool_printf(pool, "%d inputs", facts->n_inputs)
            : text_list(pool, facts->input_names, facts->n_inputs, facts->n_inputs);
    const char *replicates =
        ranking->n_replicates == 0
            ? ""
            : pool_printf(pool, ", %" PRId64 " %s%s", ranking->n_replicates,
                          facts->data_file ? "bootstrap replicate" : "fresh data set",
                          plural(ranking->n_replicates));
    if (!pool->exhausted)
        terminal_say(stdout, "%s from %s: %" PRId64 " row%s, %d model%s%s", facts->target, inputs,
                     facts->n_rows, plural(facts->n_rows), ranking->n_models,
                     plural(ranking->n_models), replicates);
}

typedef enum { AS_IT_IS, ROOT, BELOW_BEST, NOISE_SD } Transform;

static double transformed(const Ranking *ranking, Transform transform, double value) {
    switch (transform) {
    case ROOT:
        return sqrt(value);
    case BELOW_BEST:
        return fmin(value - ranking->log_evidence[ranking->facts.best_model], 0);
    case NOISE_SD:
        return noise_sd(ranking, value);
    default:
        return value;
    }
}

static void print_models(Ranking *ranking, const int *order) {
    static const struct {
        const char *heading, *variable;
        Transform transform;
        int decimals;
    } columns[] = {
        {"evidence", "log_evidence", BELOW_BEST, 2},
        {"probability", "probability", AS_IT_IS, 3},
        {"selected", "selection_frequency", AS_IT_IS, 3},
        {"gamma", "gamma", AS_IT_IS, 1},
        {"noise sd", "beta", NOISE_SD, SIGNIFICANT},
        {"LOO RMSE", "loo_mse", ROOT, SIGNIFICANT},
        {"bias^2", "bias2", AS_IT_IS, SIGNIFICANT},
        {"bias^2+noise", "bias2_plus_noise", AS_IT_IS, SIGNIFICANT},
        {"variance", "variance", AS_IT_IS, SIGNIFICANT},
    };
    const int n_shown = MIN(ranking->n_models, SHOWN_MODELS);
    TextTable table = {.pool = &ranking->pool};
    text_table_column(&table, "model");
    for (int i = 0; i < n_shown; i++)
        text_table_text(&table, ranking->label[order[i]]);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        const double *values = ranking_numbers(ranking, columns[c].variable);
        if (!values)
            continue;
        text_table_column(&table, columns[c].heading);
        for (int i = 0; i < n_shown; i++)
            text_table_number(&table, transformed(ranking, columns[c].transform, values[order[i]]),
                              columns[c].decimals);
    }
    text_table_print(&table);
    printf("evidence: nats relative to the best%s%s\n",
           ranking->n_replicates > 0 ? "; selected: share of replicates won" : "",
           ranking_numbers(ranking, "gamma") ? "; gamma: well-determined weights" : "");
    if (n_shown < ranking->n_models)
        printf("'marlik show RESULTS --csv' lists all %d models.\n", ranking->n_models);
}

static bool print_ranking(Ranking *ranking, Error *error) {
    int *order = POOL_NEW(&ranking->pool, int, ranking->n_models);
    TRY(succeeded(pool_status(&ranking->pool), error));
    for (int m = 0; m < ranking->n_models; m++)
        order[m] = m;
    qsort_r(order, (size_t)ranking->n_models, sizeof *order, by_evidence, ranking);
    print_heading(ranking);
    if (ranking->facts.notes)
        terminal_say_lines(stdout, ranking->facts.notes);
    printf("\n");
    print_models(ranking, order);
    printf("\n");
    print_findings(ranking, order);
    if (ranking->estimators.count > 0)
        print_estimator_findings(ranking);
    return succeeded(pool_status(&ranking->pool), error) && finish_output(error);
}

bool summary_print(const char *path, Error *error) {
    Ranking ranking;
    const bool ok = ranking_read(path, &ranking, error) && print_ranking(&ranking, error);
    pool_release(&ranking.pool);
    return ok;
}
