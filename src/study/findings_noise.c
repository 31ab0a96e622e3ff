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
    SAY(summary, NUMBERS(NAN),
        "Noise, errors, bias and variance are those of %s(%s). Evidence and predictions are in the "
        "target's own units.",
        symbol, facts->target);
}

/* Where the size varies or the tails are heavy, one factor would mislead. */
void find_calibrated_size(Summary *summary) {
    const Calibration *calibration = &summary->facts.calibration;
    if (calibration->adopted && calibration->n_inputs == 0 && isinf(calibration->nu))
        SAY(summary, NUMBERS(calibration->typical_scale),
            "Held-out errors are %.2g times as large as the model expects, and the error bars "
            "follow them.",
            calibration->typical_scale);
}

void find_calibrated_shape(Summary *summary) {
    const Calibration *calibration = &summary->facts.calibration;
    if (calibration->n_inputs == 0)
        return;
    const CalibratedInput *leader = calibration->inputs;
    int n_notable = 0;
    for (int k = 0; k < calibration->n_inputs; k++) {
        n_notable += calibration->inputs[k].ratio > NOTABLE_RATIO;
        leader = calibration->inputs[k].ratio > leader->ratio ? &calibration->inputs[k] : leader;
    }
    const int decimals = leader->ratio < 10;
    const char *others = n_notable > 1 ? ", and less with other inputs" : "";
    SAY(summary, NUMBERS(leader->ratio, leader->column),
        "The size of the errors varies %.*f-fold with %s%s, and the error bars follow it.",
        decimals, leader->ratio, summary->facts.input_names[leader->column], others);
}

void find_heavy_tails(Summary *summary) {
    const Calibration *calibration = &summary->facts.calibration;
    if (calibration->adopted && isfinite(calibration->nu))
        SAY(summary, NUMBERS(calibration->nu),
            "The errors have heavy tails, so intervals take Student's t on %g degrees of freedom.",
            calibration->nu);
}
