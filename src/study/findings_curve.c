#include "study/findings_curve.h"

#include "study/curve.h"

void find_flat_curve(Summary *summary) {
    if (!summary_shows_signal(summary))
        SAY(summary, NUMBERS(NAN),
            "These data show no clear dependence of the curve on the inputs: on held-out rows, the "
            "fit is not clearly better than the mean curve.");
}

static const char *where_it_acts(Summary *summary, int place) {
    const CurveResults *curve = summary->curve;
    const int target = curve->greatest_at[place];
    return target < 0 || target >= curve->components.n_targets
               ? "matters"
               : pool_printf(&summary->pool, "greatest at %s", curve->components.names[target]);
}

/* Those that matter come first. */
void find_curve_effects(Summary *summary) {
    const Effects *effects = &summary->effects;
    for (int pass = 0, count = 0; pass < 2 && summary_has_effects(summary); pass++)
        for (int i = 0; i < effects->count; i++) {
            const Effect *each = &effects->inputs[i];
            if (each->in_set != (pass == 0) || count++ >= TABULATED_INPUTS)
                continue;
            summary_add(
                summary,
                NUMBERS(each->column, each->in_set ? each->total.value : NAN, each->set_evidence),
                each->in_set ? where_it_acts(summary, i) : "none seen");
        }
}

void find_more_curve_inputs(Summary *summary) {
    const int n_more = summary->facts.n_inputs - TABULATED_INPUTS;
    if (summary_has_effects(summary) && n_more > 0)
        SAY(summary, NUMBERS(n_more, NAN), "'marlik effects RESULTS' lists more of the %d inputs.",
            summary->facts.n_inputs);
}

void find_components(Summary *summary) {
    const CurveResults *curve = summary->curve;
    const int count = curve->components.count;
    double captured = 0;
    for (int k = 0; k < count; k++)
        captured += curve->captured[k];
    if (count == 1)
        SAY(summary, NUMBERS(count, curve->components.n_targets),
            "The curve is fitted as its mean and one principal component.");
    else
        SAY(summary, NUMBERS(count, curve->components.n_targets),
            "The curve of %d targets is fitted as its mean and %d principal components, each with "
            "a "
            "model of its own.",
            curve->components.n_targets, count);
    if (1 - captured > 1e-9)
        SAY(summary, NUMBERS(1 - captured), "What is left, %s%% of the variance, counts as noise.",
            text_rounded(&summary->pool, 100 * (1 - captured), INFINITY));
}
