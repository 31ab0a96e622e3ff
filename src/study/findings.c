#include "study/findings.h"

#include <inttypes.h>

#include "study/findings_check.h"
#include "study/findings_effects.h"
#include "study/findings_estimators.h"
#include "study/findings_noise.h"
#include "study/findings_rows.h"

#define CLEAR_LEAD 3.0 /* nats: odds of 20 to 1 */

static const char *best_label(const Summary *summary) {
    return summary->label[summary->facts.best_model];
}

/* A constant target has the status no_signal, but its noise is at the floor, far above its error.
 */
static bool is_exact(const Summary *summary) {
    const double noise = 1 / sqrt(summary_of_best(summary, "beta") * summary->facts.mean_weight);
    return summary_best_is(summary, "status", "exact_fit") ||
           (isinf(summary_of_best(summary, "alpha")) && isfinite(summary->degrees_of_freedom) &&
            sqrt(summary_of_best(summary, "train_mse")) < noise / 2);
}

static double lead_over_constant(const Summary *summary) {
    return summary_of_best(summary, "log_evidence") - summary->constant_log_evidence;
}

static void find_best_model(Summary *summary) {
    const double n_basis = summary_of_best(summary, "n_basis");
    const double evidence = summary_of_best(summary, "log_evidence");
    const char *size =
        summary_best_is(summary, "family", "gp")
            ? "a Gaussian process with"
            : pool_printf(&summary->pool, "with %s%.0f basis function%s and",
                          summary_best_is(summary, "shrinkage", "sparse") ? "a subset of its " : "",
                          n_basis, n_basis == 1 ? "" : "s");
    if (size)
        SAY(summary, NUMBERS(summary->facts.best_model, n_basis, evidence),
            "The best model is %s, %s log evidence %.2f.", best_label(summary), size, evidence);
}

static bool is_noise_uncertain(const Summary *summary) {
    return summary_of_best(summary, "gamma") > summary->degrees_of_freedom / 2;
}

static void find_noise(Summary *summary) {
    const double noise = noise_sd(summary, summary_of_best(summary, "beta"));
    const double error = sqrt(summary_of_best(summary, "cv_mse"));
    const bool weighted = summary->facts.sigma || summary->facts.weights;
    const char *kind = weighted ? "weighted RMS" : "RMS";
    if (!isfinite(error))
        SAY(summary, NUMBERS(noise), "It puts the noise sd at %.4g.", noise);
    else if (!summary_needs_folds(summary, summary->facts.best_model))
        SAY(summary, NUMBERS(noise, error),
            "It puts the noise sd at %.4g, and predicts a row from the others with %s %s error of "
            "%.4g.",
            noise, weighted ? "a" : "an", kind, error);
    else if (is_noise_uncertain(summary))
        SAY(summary, NUMBERS(noise, error),
            "Its cross-validated %s error is %.4g, and it puts the noise sd at %.4g.", kind, error,
            noise);
    else
        SAY(summary, NUMBERS(noise, error),
            "It puts the noise sd at %.4g, and its cross-validated %s error is %.4g.", noise, kind,
            error);
}

static int count_ranked(const Summary *summary) {
    int count = summary->n_models;
    while (count > 1 && summary_is_passed_over(summary, summary->order[count - 1]))
        count--;
    return count;
}

static void find_lead(Summary *summary) {
    enum { NAMED = 3 };
    const int n_ranked = count_ranked(summary);
    if (n_ranked == 1)
        return;
    const int *next = summary->order + 1;
    const double *evidence = summary->log_evidence, best = evidence[summary->order[0]];
    const double lead = best - evidence[next[0]];
    const char *rivals[NAMED];
    int count = 0;
    for (; count + 1 < n_ranked && !(best - evidence[next[count]] > CLEAR_LEAD); count++)
        if (count < NAMED)
            rivals[count] = summary->label[next[count]];
    if (count > 0)
        SAY(summary, NUMBERS(lead, count, CLEAR_LEAD),
            "The data do not single it out: %s %s within %g nats of it.",
            text_list(&summary->pool, rivals, MIN(count, NAMED), count), count == 1 ? "is" : "are",
            CLEAR_LEAD);
    else
        SAY(summary, NUMBERS(lead, 0, CLEAR_LEAD), "It leads the next, %s, by %.1f nats.",
            summary->label[next[0]], lead);
}

static void find_simpler_choice(Summary *summary) {
    const int next = summary->order[MIN(1, count_ranked(summary) - 1)];
    const double gap = summary->log_evidence[next] - summary_of_best(summary, "log_evidence");
    if (gap >= 0.005) /* so that it shows in the table */
        SAY(summary, NUMBERS(next, gap),
            "%s has %.2f nats more, but a tuned model's evidence is good only to about 1, so the "
            "smaller wins.",
            summary->label[next], gap);
}

static void find_unconverged(Summary *summary) {
    if (summary_best_is(summary, "status", "not_converged"))
        SAY(summary, NUMBERS(NAN),
            "The search for its prior did not converge, so its evidence may be too low.");
}

static void find_season(Summary *summary) {
    const int column = summary->season_column;
    if (summary->season_length > 0)
        SAY(summary, NUMBERS(summary->season_length, column),
            "It has a season in %s, with a period of %.5g%s.", summary->facts.input_names[column],
            summary->season_length,
            summary->facts.input_kinds[column] == COLUMN_DATE ? " days" : "");
}

static void find_no_signal(Summary *summary) {
    if (lead_over_constant(summary) < CLEAR_LEAD)
        SAY(summary, NUMBERS(lead_over_constant(summary)),
            "No model beats a constant by %g nats, so these data show no clear dependence of %s on "
            "the inputs.",
            CLEAR_LEAD, summary->facts.target);
    else if (!summary_may_beat_constant(summary))
        SAY(summary, NUMBERS(lead_over_constant(summary)),
            "On held-out rows it is not clearly better than a constant, so these data show no "
            "clear "
            "dependence of %s on the inputs.",
            summary->facts.target);
}

static void find_exact_fit(Summary *summary) {
    const double noise = noise_sd(summary, summary_of_best(summary, "beta"));
    if (is_exact(summary))
        SAY(summary, NUMBERS(noise),
            "It fits the rows exactly, so its noise sd is only the size of rounding errors.");
}

static void find_uncertain_noise(Summary *summary) {
    const double gamma = summary_of_best(summary, "gamma"), n = summary->degrees_of_freedom;
    if (is_noise_uncertain(summary))
        SAY(summary, NUMBERS(gamma, n),
            "The noise is poorly known: the weights use up gamma = %.1f of %.0f degrees of "
            "freedom, over half.",
            gamma, n);
}

static void find_edge(Summary *summary) {
    const bool is_enough = lead_over_constant(summary) < CLEAR_LEAD || is_exact(summary);
    if (!(summary_of_best(summary, "at_edge") > 0))
        return;
    SAY(summary, NUMBERS(summary_of_best(summary, "size")),
        "%s is the largest of its family in the grid%s.", best_label(summary),
        is_enough ? "" : ", so a larger one may do better");
    if (!is_enough)
        SAY(summary, NUMBERS(NAN),
            "To try one, raise its size in the output of 'marlik show RESULTS --config', and run "
            "that.");
}

static void find_update(Summary *summary) {
    const int64_t added = summary->facts.n_rows_added;
    if (added == 0)
        return;
    SAY(summary, NUMBERS((double)added),
        "An update added %" PRId64 " of the rows. Only the stored models took part, at the first "
        "job's alpha and beta.",
        added);
    SAY(summary, NUMBERS(NAN), "A new job on all the rows would choose them afresh.");
}

/* Whether one row has more squared error than all smaller ones, and so distorts their residuals. */
static bool one_row_steers(const Summary *summary) {
    for (int i = 0; i < summary->diagnosis.n_outliers; i++)
        if (square(summary->diagnosis.z[i]) > (double)summary->facts.n_rows)
            return true;
    return false;
}

/* Then a large residual marks a gap among the rows, such as a simulator's, and not a wrong value.
 */
static bool shows_no_noise(const Summary *summary) {
    const double errors_over_spread =
        exp(-lead_over_constant(summary) / (double)summary->facts.n_rows);
    return is_exact(summary) || (summary_needs_folds(summary, summary->facts.best_model) &&
                                 (is_noise_uncertain(summary) || errors_over_spread < 0.03));
}

static void find_outliers(Summary *summary) {
    const StoredDiagnosis *diagnosis = &summary->diagnosis;
    const int count = diagnosis->n_outliers;
    if (count == 0 || shows_no_noise(summary))
        return;
    if (count == 1)
        SAY(summary, NUMBERS(1),
            "One row has an extreme leave-one-out residual. Check it for a wrong value:");
    else
        SAY(summary, NUMBERS(count),
            "%s%d rows have extreme leave-one-out residuals. Check them for wrong values, from the "
            "top:",
            count == WORST_ROWS ? "At least " : "", count);
    const char *target = modelled_target(&summary->pool, &summary->facts);
    for (int i = 0; target && i < count; i++) {
        const double residual = diagnosis->residuals[i];
        SAY(summary, NUMBERS(i, residual, diagnosis->z[i]),
            "  %s: %s is %.4g %s its prediction from the other rows", diagnosis->places[i], target,
            fabs(residual), residual < 0 ? "below" : "above");
    }
    if (one_row_steers(summary))
        SAY(summary, NUMBERS(NAN),
            "Errors this large steer the fit. If they are mistakes, correct them and run again.");
}

/* Where the calibration found it, but was not allowed to follow it. */
static void find_uneven_spread(Summary *summary) {
    const double harmful_ratio = 2.5;
    const double ratio = summary->diagnosis.spread_ratio;
    const char *input = summary->diagnosis.spread_input;
    if (!(ratio > harmful_ratio) || summary->facts.calibration.n_inputs > 0 ||
        shows_no_noise(summary) || one_row_steers(summary))
        return;
    SAY(summary, NUMBERS(ratio),
        "The spread of the residuals is far from constant: it varies %.1f-fold with %s.", ratio,
        input ? input : "the fitted value");
    SAY(summary, NUMBERS(NAN),
        "Error bars are too wide in places and too narrow in others. Try row weights, or transform "
        "the target.");
}

/* In the order of the summary. Each function says nothing unless its finding applies. */
static const struct {
    const char *topic, *code;
    void (*find)(Summary *summary);
} FINDINGS[] = {
    {"scale", "transform", find_transform},
    {"scale", "bounds", find_bounds},
    {"scale", "two_values", find_two_values},
    {"model", "best_model", find_best_model},
    {"model", "noise", find_noise},
    {"model", "lead", find_lead},
    {"model", "simpler_choice", find_simpler_choice},
    {"model", "passed_over", find_passed_over},
    {"model", "failed_check", find_failed_check},
    {"model", "not_converged", find_unconverged},
    {"model", "season", find_season},
    {"model", "no_signal", find_no_signal},
    {"model", "exact_fit", find_exact_fit},
    {"model", "uncertain_noise", find_uncertain_noise},
    {"model", "at_edge", find_edge},
    {"model", "weighting", find_weighting},
    {"model", "stated_errors", find_stated_errors},
    {"model", "updated", find_update},
    {"effects", "inputs_that_matter", find_inputs_that_matter},
    {"effects", "idle_inputs", find_idle_inputs},
    {"effects", "dependent_inputs", find_dependent_inputs},
    {"outliers", "outliers", find_outliers},
    {"dependence", "dependent_rows", find_dependent_rows},
    {"dependence", "sweep_gaps", find_sweep_gaps},
    {"spread", "calibrated_size", find_calibrated_size},
    {"spread", "calibrated_shape", find_calibrated_shape},
    {"spread", "heavy_tails", find_heavy_tails},
    {"spread", "uneven_spread", find_uneven_spread},
    {"estimators", "no_comparison", find_no_comparison},
    {"estimators", "least_loss", find_least_loss},
    {"estimators", "sweep_end", find_sweep_ends},
    {"estimators", "better_model", find_better_model},
    {"estimators", "failed", find_failures},
};

void findings_derive(Summary *summary) {
    for (size_t row = 0; row < COUNT_OF(FINDINGS); row++) {
        const int first = summary->n_findings;
        FINDINGS[row].find(summary);
        for (int i = first; i < summary->n_findings; i++) {
            summary->findings[i].topic = FINDINGS[row].topic;
            summary->findings[i].code = FINDINGS[row].code;
        }
    }
}
