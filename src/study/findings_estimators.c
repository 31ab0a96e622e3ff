#include "study/findings_estimators.h"

#include <string.h>

const char *estimator_method(Summary *summary, int e) {
    const EstimatorTable *table = &summary->estimators;
    const char *name = NULL;
    if (strcmp(table->method[e], "lq") == 0)
        name = pool_printf(&summary->pool, "lq (q = %g)", table->q[e]);
    else if (!isnan(table->rate[e]))
        name = pool_printf(&summary->pool, "lms (rate %g)", table->rate[e]);
    return name ? name : table->method[e];
}

static const char *estimator_name(Summary *summary, int e) {
    const double ln_lambda = summary->estimators.ln_lambda[e];
    const char *method = estimator_method(summary, e);
    const char *name = isnan(ln_lambda)
                           ? NULL
                           : pool_printf(&summary->pool, "%s at ln lambda = %.3g", method,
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

/* Of estimator e on the best model. */
static double loss_of(const Summary *summary, int e) {
    const EstimatorTable *table = &summary->estimators;
    return table->expected_loss[(int64_t)summary->facts.best_model * table->count + e];
}

LeadingEstimators leading_estimators(const Summary *summary) {
    const EstimatorTable *table = &summary->estimators;
    LeadingEstimators leading = {0};
    while (table->expected_loss && leading.count < SHOWN_METHODS) {
        int least = -1;
        for (int e = 0; e < table->count; e++) {
            bool shown = false;
            for (int i = 0; i < leading.count; i++)
                shown |= same_method(table, e, leading.estimators[i]);
            if (!shown && (least < 0 || is_less(loss_of(summary, e), loss_of(summary, least))))
                least = e;
        }
        if (least < 0)
            break;
        leading.estimators[leading.count++] = least;
    }
    return leading;
}

void find_no_comparison(Summary *summary) {
    if (summary->estimators.count > 0 && !summary->estimators.expected_loss)
        SAY(summary, NUMBERS(summary->estimators.count),
            "Without replicates the estimators cannot be compared. Their fits are in "
            "/estimators in the results; '--set replicates=200' compares them.");
}

void find_least_loss(Summary *summary) {
    const LeadingEstimators leading = leading_estimators(summary);
    const int e = leading.estimators[0];
    const double least = leading.count ? loss_of(summary, e) : NAN;
    const double of_evidence = summary_of_best(summary, "expected_loss");
    if (!(least > 0 && isfinite(least) && isfinite(of_evidence)))
        return;
    SAY(summary, NUMBERS(e, least), "For %s, the estimator of least expected loss is %s.",
        summary->label[summary->facts.best_model], estimator_name(summary, e));
    SAY(summary, NUMBERS(of_evidence),
        "The evidence fit, which chose its lambda with no held-out data, has %.1f%% %s loss.",
        100 * fabs(of_evidence / least - 1), of_evidence < least ? "less" : "more");
}

/* A tie means that the loss has levelled off, as when every weight is already 0. */
static void find_sweep_end(Summary *summary, int e) {
    const EstimatorTable *table = &summary->estimators;
    bool has_less = false, has_more = false;
    for (int other = 0; other < table->count; other++)
        if (same_method(table, e, other) && table->ln_lambda[other] != table->ln_lambda[e]) {
            if (loss_of(summary, other) <= loss_of(summary, e) * (1 + 1e-9))
                return;
            has_less |= table->ln_lambda[other] < table->ln_lambda[e];
            has_more |= table->ln_lambda[other] > table->ln_lambda[e];
        }
    if (has_less != has_more && isfinite(loss_of(summary, e)))
        SAY(summary, NUMBERS(e, table->ln_lambda[e]),
            "%s does best at the end of its sweep, so a %s lambda may do better.",
            estimator_method(summary, e), has_less ? "larger" : "smaller");
}

void find_sweep_ends(Summary *summary) {
    const LeadingEstimators leading = leading_estimators(summary);
    for (int i = 0; i < leading.count; i++)
        find_sweep_end(summary, leading.estimators[i]);
}

void find_better_model(Summary *summary) {
    const double *loss = summary->estimators.expected_loss;
    const int64_t count = summary->estimators.count, best = summary->facts.best_model;
    if (!loss)
        return;
    int64_t least = best * count;
    for (int64_t i = 0; i < summary->n_models * count; i++)
        least = is_less(loss[i], loss[least]) ? i : least;
    const int e = (int)(least % count), model = (int)(least / count);
    if (is_less(loss[least], loss_of(summary, leading_estimators(summary).estimators[0])))
        SAY(summary, NUMBERS(e, loss[least], model),
            "Over all the models, the best estimator is %s on %s, with a loss of %.4g.",
            estimator_name(summary, e), summary->label[model], loss[least]);
}

static void find_status(Summary *summary, const char *status, const char *verb) {
    enum { NAMED_MODELS = 3, NAMED_ESTIMATORS = 5 };
    const EstimatorTable *table = &summary->estimators;
    int n_failed = 0;
    for (int e = 0; e < table->count; e++) {
        const char *names[NAMED_MODELS];
        int count = 0;
        for (int64_t m = 0; m < summary->n_models; m++)
            if (strcmp(table->status[m * table->count + e], status) == 0 && count++ < NAMED_MODELS)
                names[count - 1] = summary->label[m];
        if (count > 0 && n_failed++ < NAMED_ESTIMATORS)
            SAY(summary, NUMBERS(e, count), "%s %s on %s.", estimator_name(summary, e), verb,
                text_list(&summary->pool, names, MIN(count, NAMED_MODELS), count));
    }
    if (n_failed > NAMED_ESTIMATORS)
        SAY(summary, NUMBERS(NAN), "%d more %s; see /estimators/status in the results.",
            n_failed - NAMED_ESTIMATORS, verb);
}

void find_failures(Summary *summary) {
    find_status(summary, "diverged", "diverged");
    find_status(summary, "not_converged", "did not converge");
}
