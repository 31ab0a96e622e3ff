#include "study/findings_rows.h"

#include <string.h>

void find_weighting(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    if (facts->format_version == 1) /* its mean weight stands in for the median */
        return;
    if (facts->sigma && facts->transform != TRANSFORM_NONE)
        SAY(summary, NUMBERS(facts->median_weight),
            "Rows are weighted by %s, carried over to %s(%s); a noise sd is for the median error "
            "there, %.4g.",
            facts->sigma, transform_types[facts->transform].symbol, facts->target,
            1 / sqrt(facts->median_weight));
    else if (facts->sigma)
        SAY(summary, NUMBERS(facts->median_weight),
            "Rows are weighted by 1/%s^2; a noise sd is for the median %s, %.4g.", facts->sigma,
            facts->sigma, 1 / sqrt(facts->median_weight));
    else if (facts->weights)
        SAY(summary, NUMBERS(facts->median_weight),
            "Rows are weighted by %s; a noise sd is for the median weight, %.4g.", facts->weights,
            facts->median_weight);
}

/* chi^2 = sum ((t - y) / sigma)^2, on n - gamma degrees of freedom. */
void find_stated_errors(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    const double n_rows = (double)facts->n_rows;
    const double chi2 = summary_of_best(summary, "train_mse") * facts->mean_weight * n_rows;
    const double freedom =
        n_rows - (strcmp(facts->intercept, "flat") == 0) - summary_of_best(summary, "gamma");
    const double growth = 1 / sqrt(summary_of_best(summary, "beta"));
    if (!facts->sigma || !isfinite(chi2) || !(freedom > 0))
        return;
    if (growth == 1)
        SAY(summary, NUMBERS(chi2, freedom, growth),
            "Against the stated errors, chi^2/dof is %.3g on %.1f degrees of freedom; they are "
            "kept as stated.",
            chi2 / freedom, freedom);
    else
        SAY(summary, NUMBERS(chi2, freedom, growth),
            "Against the stated errors, chi^2/dof is %.3g on %.1f degrees of freedom; they are "
            "multiplied by %.3g.",
            chi2 / freedom, freedom, growth);
    if (chi2 > freedom + 2 * sqrt(2 * freedom)) /* two sds of its law */
        SAY(summary, NUMBERS(NAN),
            "Either the stated errors are too small, or the model misses part of the curve (lack "
            "of "
            "fit). A pattern in the residuals of 'marlik-report RESULTS' points to the model.");
}

void find_dependent_rows(Summary *summary) {
    const double correlation = summary->facts.calibration.held_out.serial_correlation;
    if (!(correlation > 0) || summary_best_is(summary, "status", "exact_fit"))
        return;
    SAY(summary, NUMBERS(correlation),
        "The rows do not look independent: residuals run together in file order (correlation "
        "%.2f).",
        correlation);
    SAY(summary, NUMBERS(NAN),
        "So the loss is too low for a new batch or period, and the evidence too sure. If rows come "
        "in groups, use --group-by; if they follow a curve, list larger 'models' in a config.");
}

void find_sweep_gaps(Summary *summary) {
    const double notable = 1.5; /* times the usual error */
    const JobFacts *facts = &summary->facts;
    const char *target = modelled_target(&summary->pool, facts);
    for (int i = 0; target && i < facts->swept.count; i++) {
        const SweptInput *input = &facts->swept.inputs[i];
        const double error = swept_error_between(input);
        if (error > notable * input->row_error)
            SAY(summary, NUMBERS(error, input->row_error, input->column),
                "%s takes only %d values. Between them, expect a larger error in %s, of about "
                "%.2g, "
                "as found by holding values out whole. The error bars widen there.",
                facts->input_names[input->column], input->n_values, target, error);
    }
}
