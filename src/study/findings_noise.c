#include "study/findings_noise.h"

#define NOTABLE_RATIO 1.5

void find_transform(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    const char *symbol = transform_types[facts->transform].symbol;
    if (facts->transform == TRANSFORM_NONE)
        return;
    if (facts->transform_gain_rows >= facts->n_rows)
        SAY(summary, NUMBERS(facts->transform_gain),
            "%s is modelled as %s(%s), which gains %.0f nats; '--transform none' turns that off.",
            facts->target, symbol, facts->target, facts->transform_gain);
    else /* a sample's figure does not hold for the table */
        SAY(summary, NUMBERS(facts->transform_gain),
            "%s is modelled as %s(%s); '--transform none' turns that off.", facts->target, symbol,
            facts->target);
    const bool has_shares =
        summary->effects.count > 1 && !isnan(summary->effects.inputs[0].total.value);
    SAY(summary, NUMBERS(NAN),
        "The errors in the ranking%s are those of %s(%s). Evidence and predictions are in the "
        "target's own units.",
        has_shares ? ", and the shares," : "", symbol, facts->target);
}

void find_bounds(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    const Bounds ends = bounds_ends(facts->bounds);
    const char *advice = "'--set data.bounds=none' turns that off";
    if (facts->is_two_valued)
        return;
    if (isfinite(ends.low) && isfinite(ends.high))
        SAY(summary, NUMBERS(ends.low, ends.high), "Predictions of %s stay between %g and %g; %s.",
            facts->target, ends.low, ends.high, advice);
    else if (isfinite(ends.low) || isfinite(ends.high))
        SAY(summary, NUMBERS(ends.low, ends.high), "Predictions of %s stay at or %s %g; %s.",
            facts->target, isfinite(ends.low) ? "above" : "below",
            isfinite(ends.low) ? ends.low : ends.high, advice);
}

void find_two_values(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    const double low = facts->bounds.low, high = facts->bounds.high;
    if (facts->is_two_valued && low == 0 && high == 1)
        SAY(summary, NUMBERS(low, high),
            "%s is 0 or 1, so its predicted mean is the probability of 1.", facts->target);
    else if (facts->is_two_valued)
        SAY(summary, NUMBERS(low, high),
            "%s is %g or %g, so its predicted mean is %g + %g p, where p is the probability of %g.",
            facts->target, low, high, low, high - low, high);
}

/* Where the size varies or the tails are heavy, one factor would mislead. */
void find_calibrated_size(Summary *summary) {
    const Calibration *calibration = &summary->facts.calibration;
    if (calibration->adopted && calibration->n_inputs == 0 && isinf(calibration->nu))
        SAY(summary, NUMBERS(calibration->typical_scale),
            "Held-out errors are %.3g times as large as the model expects, and the error bars "
            "follow them.",
            calibration->typical_scale);
}

void find_calibrated_shape(Summary *summary) {
    const Calibration *calibration = &summary->facts.calibration;
    if (calibration->n_inputs == 0)
        return;
    const double ratio = calibration->held_out.spread_ratio;
    const int column = calibration->held_out.spread_input, decimals = ratio < 10;
    int n_notable = 0;
    for (int k = 0; k < calibration->n_inputs; k++)
        n_notable += calibration->inputs[k].ratio > NOTABLE_RATIO;
    const char *others = n_notable > 1 ? ", and less with other inputs" : "";
    SAY(summary, NUMBERS(ratio, column),
        "The size of the errors varies %.*f-fold with %s%s, and the error bars follow it.",
        decimals, ratio, summary->facts.input_names[column], others);
}

void find_heavy_tails(Summary *summary) {
    const Calibration *calibration = &summary->facts.calibration;
    if (calibration->adopted && isfinite(calibration->nu))
        SAY(summary, NUMBERS(calibration->nu),
            "The errors have heavy tails, so intervals take Student's t on %g degrees of freedom.",
            calibration->nu);
}
