/* Which estimator did best, how near the evidence fit came, and which ones failed. */
#include <string.h>

#include "cli/findings.h"
#include "cli/terminal.h"
#include "cli/text_table.h"

enum { SHOWN_METHODS = 8, NAMED_MODELS = 3, SHOWN_FAILURES = 5 };

static const char *method_of(Ranking *ranking, int e) {
    const EstimatorTable *table = &ranking->estimators;
    const char *name = NULL;
    if (strcmp(table->method[e], "lq") == 0)
        name = pool_printf(&ranking->pool, "lq (q = %g)", table->q[e]);
    else if (!isnan(table->rate[e]))
        name = pool_printf(&ranking->pool, "lms (rate %g)", table->rate[e]);
    return name ? name : table->method[e];
}

static const char *estimator_name(Ranking *ranking, int e) {
    const double ln_lambda = ranking->estimators.ln_lambda[e];
    const char *method = method_of(ranking, e);
    const char *name = isnan(ln_lambda)
                           ? NULL
                           : pool_printf(&ranking->pool, "%s at ln lambda = %.3g", method,
                                         fabs(ln_lambda) < 1e-9 ? 0 : ln_lambda);
    return name ? name : method;
}

static bool same_method(const EstimatorTable *table, int e, int other) {
    return strcmp(table->method[e], table->method[other]) == 0 &&
           (isnan(table->q[e]) || table->q[e] == table->q[other]);
}

static bool is_less(double loss, double other) {
    return loss < other || (isnan(other) && !isnan(loss));
}

/* Each method's estimator of least loss, from the least up. Returns how many. */
static int pick_estimators(const EstimatorTable *table, const double *loss, int *picked) {
    int count = 0;
    while (count < SHOWN_METHODS) {
        int least = -1;
        for (int e = 0; e < table->count; e++) {
            bool shown = false;
            for (int i = 0; i < count; i++)
                shown |= same_method(table, e, picked[i]);
            if (!shown && (least < 0 || is_less(loss[e], loss[least])))
                least = e;
        }
        if (least < 0)
            break;
        picked[count++] = least;
    }
    return count;
}

static void print_comparison(Ranking *ranking, const int *picked, int count) {
    const EstimatorTable *estimators = &ranking->estimators;
    const int best = ranking->facts.best_model;
    const int64_t first = (int64_t)best * estimators->count;
    const bool generated = ranking_numbers(ranking, "bias2") != NULL;
    const struct {
        const char *heading;
        const double *of_evidence, *of_estimators;
    } columns[] = {
        {generated ? "bias^2" : "bias^2+noise",
         ranking_numbers(ranking, generated ? "bias2" : "bias2_plus_noise"), estimators->bias2},
        {"variance", ranking_numbers(ranking, "variance"), estimators->variance},
        {"expected loss", ranking_numbers(ranking, "expected_loss"), estimators->expected_loss},
    };
    TextTable table = {.pool = &ranking->pool};
    text_table_column(&table, ranking->label[best]);
    text_table_text(&table, "evidence fit");
    for (int i = 0; i < count; i++)
        text_table_text(&table, method_of(ranking, picked[i]));
    text_table_column(&table, "ln lambda");
    text_table_number(&table, log(ranking->alpha[best]) - log(ranking->beta[best]), 2);
    for (int i = 0; i < count; i++)
        text_table_number(&table, estimators->ln_lambda[picked[i]], 2);
    for (size_t c = 0; c < COUNT_OF(columns); c++) {
        text_table_column(&table, columns[c].heading);
        text_table_number(&table, columns[c].of_evidence ? columns[c].of_evidence[best] : NAN,
                          SIGNIFICANT);
        for (int i = 0; i < count; i++)
            text_table_number(&table, columns[c].of_estimators[first + picked[i]], SIGNIFICANT);
    }
    text_table_print(&table);
}

/* A tie means that the loss has levelled off, as when every weight is already 0. */
static void say_if_at_end(Ranking *ranking, const double *loss, int e) {
    const EstimatorTable *table = &ranking->estimators;
    bool has_less = false, has_more = false;
    for (int other = 0; other < table->count; other++)
        if (same_method(table, e, other) && table->ln_lambda[other] != table->ln_lambda[e]) {
            if (loss[other] <= loss[e] * (1 + 1e-9))
                return;
            has_less |= table->ln_lambda[other] < table->ln_lambda[e];
            has_more |= table->ln_lambda[other] > table->ln_lambda[e];
        }
    if (has_less != has_more)
        terminal_say(stdout, "%s does best at the end of its sweep, so a %s lambda may do better.",
                     method_of(ranking, e), has_less ? "larger" : "smaller");
}

static void say_least_loss(Ranking *ranking, double evidence_loss) {
    const EstimatorTable *table = &ranking->estimators;
    const int best = ranking->facts.best_model;
    const double *loss = table->expected_loss;
    int picked[SHOWN_METHODS] = {0};
    const int64_t first = (int64_t)best * table->count;
    const int n_picked = pick_estimators(table, loss + first, picked);
    print_comparison(ranking, picked, n_picked);
    printf("\n");
    const double least = loss[first + picked[0]];
    if (least > 0 && isfinite(least) && isfinite(evidence_loss)) {
        terminal_say(stdout, "For %s, the estimator of least expected loss is %s.",
                     ranking->label[best], estimator_name(ranking, picked[0]));
        printf(
            "The evidence fit, which chose its lambda with no held-out data, has %.1f%% %s loss.\n",
            100 * fabs(evidence_loss / least - 1), evidence_loss < least ? "less" : "more");
    }
    for (int i = 0; i < n_picked; i++)
        if (isfinite(loss[first + picked[i]]))
            say_if_at_end(ranking, loss + first, picked[i]);
    int64_t overall = first + picked[0];
    for (int64_t i = 0; i < (int64_t)ranking->n_models * table->count; i++)
        if (is_less(loss[i], loss[overall]))
            overall = i;
    if (overall / table->count != best)
        terminal_say(stdout,
                     "Over all the models, the best estimator is %s on %s, with a loss of %.4g.",
                     estimator_name(ranking, (int)(overall % table->count)),
                     ranking->label[overall / table->count], loss[overall]);
}

/* Whether estimator e had this status on any model. Says so if `aloud`. */
static bool say_failure(Ranking *ranking, int e, const char *status, const char *verb, bool aloud) {
    const EstimatorTable *table = &ranking->estimators;
    const char *names[NAMED_MODELS];
    int count = 0;
    for (int64_t m = 0; m < ranking->n_models; m++)
        if (strcmp(table->status[m * table->count + e], status) == 0 && count++ < NAMED_MODELS)
            names[count - 1] = ranking->label[m];
    if (count > 0 && aloud)
        terminal_say(stdout, "%s %s on %s.", estimator_name(ranking, e), verb,
                     text_list(&ranking->pool, names, MIN(count, NAMED_MODELS), count));
    return count > 0;
}

static void say_failures(Ranking *ranking, const char *status, const char *verb) {
    int count = 0;
    for (int e = 0; e < ranking->estimators.count; e++)
        count += say_failure(ranking, e, status, verb, count < SHOWN_FAILURES);
    if (count > SHOWN_FAILURES)
        printf("%d more %s; see /estimators/status in the results.\n", count - SHOWN_FAILURES,
               verb);
}

void print_estimator_findings(Ranking *ranking) {
    const double *evidence_loss = ranking_numbers(ranking, "expected_loss");
    printf("\n");
    if (ranking->estimators.expected_loss && evidence_loss)
        say_least_loss(ranking, evidence_loss[ranking->facts.best_model]);
    else
        printf("Without replicates the estimators cannot be compared. Their weights are in "
               "/estimators in the results.\n");
    say_failures(ranking, "diverged", "diverged");
    say_failures(ranking, "not_converged", "did not converge");
}
