#include "study/findings.h"

#include <inttypes.h>
#include <string.h>

#include "study/findings_check.h"
#include "study/findings_curve.h"
#include "study/findings_effects.h"
#include "study/findings_estimators.h"
#include "study/findings_model.h"
#include "study/findings_noise.h"
#include "study/findings_rows.h"

static bool is_noise_uncertain(const Summary *summary) {
    return summary_of_best(summary, "gamma") > summary->degrees_of_freedom / 2;
}

/* The held-out error is given here only if the summary has not opened with it. */
static void find_noise(Summary *summary) {
    const double noise = noise_sd(summary, summary_of_best(summary, "beta"));
    const double error = sqrt(summary_of_best(summary, "cv_mse"));
    const JobFacts *facts = &summary->facts;
    const char *target = modelled_target(&summary->pool, facts);
    if (!isfinite(error) || isfinite(summary->held_out_rmse))
        SAY(summary, NUMBERS(noise, error), "The noise in %s has an sd of %.4g.", target, noise);
    else
        SAY(summary, NUMBERS(noise, error),
            "The noise in %s has an sd of %.4g, and the %sRMS error on held-out rows is %.4g.",
            target, noise, facts->sigma || facts->weights ? "weighted " : "", error);
}

static void find_unconverged(Summary *summary) {
    if (summary_best_is(summary, "status", "not_converged"))
        SAY(summary, NUMBERS(NAN),
            "The search for the best model's prior did not converge, so its evidence may be too "
            "low.");
}

static void find_exact_fit(Summary *summary) {
    const double noise = noise_sd(summary, summary_of_best(summary, "beta"));
    if (summary_is_exact(summary))
        SAY(summary, NUMBERS(noise),
            "The best model fits the rows exactly, so that is only the size of rounding errors.");
}

static void find_uncertain_noise(Summary *summary) {
    const double gamma = summary_of_best(summary, "gamma"), n = summary->degrees_of_freedom;
    if (is_noise_uncertain(summary) && !summary_is_exact(summary))
        SAY(summary, NUMBERS(gamma, n),
            "That is poorly known, since the fit uses up %.1f of the %.0f degrees of freedom.",
            gamma, n);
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
        exp(-summary_lead_over_constant(summary) / (double)summary->facts.n_rows);
    return summary_is_exact(summary) ||
           (summary_needs_folds(summary, summary->facts.best_model) &&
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

static const char *advice_on_spread(const Summary *summary) {
    if (isinf(summary->degrees_of_freedom))
        return summary->facts.sigma ? "Check the errors that --sigma states"
                                    : "They cannot follow it while prior.beta is given";
    return strstr(summary->facts.config, "\ncalibrate: false")
               ? "With '--set calibrate=true' they follow the spread"
               : "If you know each row's precision, name its column with --weights";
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
    SAY(summary, NUMBERS(NAN), "Error bars are too wide in places and too narrow in others. %s.",
        advice_on_spread(summary));
}

/* Its function says nothing unless the finding applies. */
typedef struct {
    const char *topic, *code;
    void (*find)(Summary *summary);
} FindingKind;

/* Both in the order of the summary. */
static const FindingKind CURVE_FINDINGS[] = {
    {"answer", "no_signal", find_flat_curve},
    {"answer", "accuracy", find_accuracy},
    {"inputs", "effect", find_curve_effects},
    {"effects", "more_inputs", find_more_curve_inputs},
    {"effects", "dependent_inputs", find_dependent_inputs},
    {"model", "components", find_components},
    {"grid", "updated", find_update},
};
static const FindingKind FINDINGS[] = {
    {"answer", "no_signal", find_no_signal},
    {"answer", "accuracy", find_accuracy},
    {"answer", "sweep_gaps", find_sweep_gaps},
    {"inputs", "effect", find_effects},
    {"inputs", "inputs_that_matter", find_inputs_that_matter},
    {"inputs", "idle_inputs", find_idle_inputs},
    {"effects", "more_inputs", find_more_inputs},
    {"effects", "no_small_set", find_no_small_set},
    {"effects", "stand_ins", find_stand_ins},
    {"effects", "dependent_inputs", find_dependent_inputs},
    {"model", "best_model", find_best_model},
    {"model", "season", find_season},
    {"model", "trade", find_trade},
    {"model", "lead", find_lead},
    {"model", "simpler_choice", find_simpler_choice},
    {"model", "passed_over", find_passed_over},
    {"model", "failed_check", find_failed_check},
    {"grid", "not_converged", find_unconverged},
    {"grid", "at_edge", find_edge},
    {"grid", "updated", find_update},
    {"scale", "transform", find_transform},
    {"scale", "bounds", find_bounds},
    {"scale", "two_values", find_two_values},
    {"spread", "noise", find_noise},
    {"spread", "exact_fit", find_exact_fit},
    {"spread", "uncertain_noise", find_uncertain_noise},
    {"spread", "weighting", find_weighting},
    {"spread", "stated_errors", find_stated_errors},
    {"spread", "calibrated_size", find_calibrated_size},
    {"spread", "calibrated_shape", find_calibrated_shape},
    {"spread", "heavy_tails", find_heavy_tails},
    {"spread", "uneven_spread", find_uneven_spread},
    {"outliers", "outliers", find_outliers},
    {"dependence", "dependent_rows", find_dependent_rows},
    {"estimators", "no_comparison", find_no_comparison},
    {"estimators", "least_loss", find_least_loss},
    {"estimators", "sweep_end", find_sweep_ends},
    {"estimators", "better_model", find_better_model},
    {"estimators", "failed", find_failures},
};

void findings_derive(Summary *summary) {
    const FindingKind *kinds = summary->curve ? CURVE_FINDINGS : FINDINGS;
    const size_t count = summary->curve ? COUNT_OF(CURVE_FINDINGS) : COUNT_OF(FINDINGS);
    for (size_t row = 0; row < count; row++) {
        const int first = summary->n_findings;
        kinds[row].find(summary);
        for (int i = first; i < summary->n_findings; i++) {
            summary->findings[i].topic = kinds[row].topic;
            summary->findings[i].code = kinds[row].code;
        }
    }
}
