#include "cli/findings.h"

#include <inttypes.h>
#include <string.h>

#include "cli/terminal.h"
#include "cli/text_table.h"

/* Odds of 20 to 1. */
#define CLEAR_LEAD 3.0

enum { NAMED_RIVALS = 3 };

/* The best model's value, or NaN if the file has no such column. */
static double of_best(const Ranking *ranking, const char *name) {
    const double *values = ranking_numbers(ranking, name);
    return values ? values[ranking->facts.best_model] : NAN;
}

static const char *best_label(const Ranking *ranking) {
    return ranking->label[ranking->facts.best_model];
}

static bool is_exact(const Ranking *ranking) {
    const char **statuses = ranking_texts(ranking, "status");
    return statuses && strcmp(statuses[ranking->facts.best_model], "exact_fit") == 0;
}

static void say_rivals(Ranking *ranking, const int *order) {
    const double *evidence = ranking->log_evidence;
    const char *names[NAMED_RIVALS];
    int count = 0;
    for (; count + 1 < ranking->n_models; count++) {
        if (evidence[order[0]] - evidence[order[count + 1]] > CLEAR_LEAD)
            break;
        if (count < NAMED_RIVALS)
            names[count] = ranking->label[order[count + 1]];
    }
    if (count > 0)
        terminal_say(stdout, "The data do not single it out: %s %s within 3 nats of it.",
                     text_list(&ranking->pool, names, MIN(count, NAMED_RIVALS), count),
                     count == 1 ? "is" : "are");
    else if (ranking->n_models > 1)
        terminal_say(stdout, "It leads the next, %s, by %.1f nats.", ranking->label[order[1]],
                     evidence[order[0]] - evidence[order[1]]);
}

static void say_doubts(const Ranking *ranking) {
    const double gamma = of_best(ranking, "gamma");
    if (of_best(ranking, "log_evidence") - ranking->constant_log_evidence < CLEAR_LEAD)
        terminal_say(stdout,
                     "No model beats a constant by 3 nats, so these data show no clear dependence "
                     "of %s on the inputs.",
                     ranking->facts.target);
    if (is_exact(ranking))
        printf("It fits the rows exactly, so its noise sd is only the size of rounding errors.\n");
    if (gamma > ranking->degrees_of_freedom / 2)
        printf("The noise is poorly known: the weights use up gamma = %.1f of %.0f degrees of "
               "freedom, more than half. Compare the noise sd with the LOO RMSE.\n",
               gamma, ranking->degrees_of_freedom);
    if (of_best(ranking, "at_edge") > 0)
        terminal_say(stdout,
                     "%s is the largest of its family in the grid, so a larger one may do better.",
                     best_label(ranking));
}

static void say_residuals(const Ranking *ranking) {
    const StoredDiagnosis *diagnosis = &ranking->diagnosis;
    if (diagnosis->n_outliers > 0)
        printf("%s an extreme leave-one-out residual. Check %s: one wrong value, such as -999, can "
               "ruin a fit.\n",
               diagnosis->n_outliers == 1 ? "This row has" : "Each of these rows has",
               diagnosis->n_outliers == 1 ? "it" : "them");
    for (int i = 0; i < diagnosis->n_outliers; i++)
        terminal_say(stdout, "  %s: %s is %.4g %s its prediction from the other rows",
                     diagnosis->places[i], ranking->facts.target, fabs(diagnosis->residuals[i]),
                     diagnosis->residuals[i] < 0 ? "below" : "above");
    /* A row that holds most of the squared error drags the fit, and every residual with it. */
    const bool dragged =
        diagnosis->n_outliers > 0 && square(diagnosis->z[0]) > (double)ranking->facts.n_rows;
    if (diagnosis->spread_ratio > 1 && !dragged)
        terminal_say(stdout,
                     "The spread of the residuals is far from constant: it varies %.1f-fold with "
                     "%s. The error bars are too wide in places and too narrow in others; row "
                     "weights or a transformed target may help.",
                     diagnosis->spread_ratio,
                     diagnosis->spread_input ? diagnosis->spread_input : "the fitted value");
}

void print_findings(Ranking *ranking, const int *order) {
    terminal_say(stdout, "The best model is %s, with log evidence %.2f and noise sd %.4g.",
                 best_label(ranking), of_best(ranking, "log_evidence"),
                 noise_sd(ranking, of_best(ranking, "beta")));
    say_rivals(ranking, order);
    say_doubts(ranking);
    if (!is_exact(ranking))
        say_residuals(ranking);
    if (ranking->facts.n_rows_added > 0)
        printf("An update added %" PRId64 " of the rows. Only the stored models took part, at the "
               "alpha and beta of the first job; a new job on all the rows would choose them "
               "afresh.\n",
               ranking->facts.n_rows_added);
}
