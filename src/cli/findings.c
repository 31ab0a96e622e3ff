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

static void say_best(const Ranking *ranking) {
    const double n_basis = of_best(ranking, "n_basis"), error = sqrt(of_best(ranking, "loo_mse"));
    terminal_say(stdout, "The best model is %s, with %.0f basis function%s and log evidence %.2f.",
                 best_label(ranking), n_basis, n_basis == 1 ? "" : "s",
                 of_best(ranking, "log_evidence"));
    printf("It puts the noise sd at %.4g", noise_sd(ranking, of_best(ranking, "beta")));
    if (isfinite(error))
        printf(", and predicts a row from the others with an RMS error of %.4g", error);
    printf(".\n");
}

static void say_doubts(const Ranking *ranking) {
    const double gamma = of_best(ranking, "gamma");
    const bool no_signal =
        of_best(ranking, "log_evidence") - ranking->constant_log_evidence < CLEAR_LEAD;
    if (no_signal)
        terminal_say(stdout,
                     "No model beats a constant by 3 nats, so these data show no clear dependence "
                     "of %s on the inputs.",
                     ranking->facts.target);
    if (is_exact(ranking))
        printf("It fits the rows exactly, so its noise sd is only the size of rounding errors.\n");
    if (gamma > ranking->degrees_of_freedom / 2)
        printf("The noise is poorly known: the weights use up gamma = %.1f of %.0f degrees of "
               "freedom, over half.\n",
               gamma, ranking->degrees_of_freedom);
    if (of_best(ranking, "at_edge") > 0)
        terminal_say(stdout, "%s is the largest of its family in the grid%s.", best_label(ranking),
                     no_signal || is_exact(ranking) ? "" : ", so a larger one may do better");
}

/* A row with more squared error than all lesser rows together drags their residuals too. */
static bool is_dragged(const Ranking *ranking) {
    for (int i = 0; i < ranking->diagnosis.n_outliers; i++)
        if (square(ranking->diagnosis.z[i]) > (double)ranking->facts.n_rows)
            return true;
    return false;
}

static void say_outliers(const Ranking *ranking) {
    const StoredDiagnosis *diagnosis = &ranking->diagnosis;
    if (diagnosis->n_outliers == 1)
        printf("\nOne row has an extreme leave-one-out residual. Check it for a wrong value:\n");
    else
        printf("\n%s%d rows have extreme leave-one-out residuals. Check them for wrong values, "
               "from the top:\n",
               diagnosis->n_outliers == WORST_ROWS ? "At least " : "", diagnosis->n_outliers);
    for (int i = 0; i < diagnosis->n_outliers; i++)
        terminal_say(stdout, "  %s: %s is %.4g %s its prediction from the other rows",
                     diagnosis->places[i], ranking->facts.target, fabs(diagnosis->residuals[i]),
                     diagnosis->residuals[i] < 0 ? "below" : "above");
    if (is_dragged(ranking))
        printf("Errors this large steer the fit. If they are mistakes, correct them and run "
               "again.\n");
}

static void say_residuals(const Ranking *ranking) {
    const StoredDiagnosis *diagnosis = &ranking->diagnosis;
    if (diagnosis->n_outliers > 0)
        say_outliers(ranking);
    if (diagnosis->spread_ratio > 1 && !is_dragged(ranking)) {
        printf("\n");
        terminal_say(
            stdout,
            "The spread of the residuals is far from constant: it varies %.1f-fold with %s.",
            diagnosis->spread_ratio,
            diagnosis->spread_input ? diagnosis->spread_input : "the fitted value");
        printf("Error bars are too wide in places and too narrow in others. Try row weights, or "
               "transform the target.\n");
    }
}

void print_findings(Ranking *ranking, const int *order) {
    say_best(ranking);
    say_rivals(ranking, order);
    say_doubts(ranking);
    if (!is_exact(ranking))
        say_residuals(ranking);
    if (ranking->facts.n_rows_added > 0)
        printf("An update added %" PRId64 " of the rows. Only the stored models took part, at the "
               "first job's alpha and beta.\nA new job on all the rows would choose them "
               "afresh.\n",
               ranking->facts.n_rows_added);
}
