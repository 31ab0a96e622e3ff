#include "predict/gaps.h"

#include <math.h>

/* Outside the values, the nearest. */
static int gap_at(const SweptInput *swept, double x) {
    int gap = 0;
    while (gap + 2 < swept->n_values && x > swept->values[gap + 1])
        gap++;
    return gap;
}

double gaps_slope_variance(const FittedSet *set, int input, double x) {
    const SweptInputs *swept = &set->swept;
    for (const SweptInput *each = swept->inputs; each < swept->inputs + swept->count; each++) {
        if (each->column != input)
            continue;
        const int gap = gap_at(each, x);
        const double width = each->values[gap + 1] - each->values[gap];
        return each->gap_variances[gap] * square(M_PI / width) / 2;
    }
    return 0;
}

static double gap_variance(const SweptInput *swept, double x) {
    const double *values = swept->values;
    if (!(x > values[0] && x < values[swept->n_values - 1]))
        return 0;
    const int gap = gap_at(swept, x);
    const double u = (x - values[gap]) / (values[gap + 1] - values[gap]);
    return swept->gap_variances[gap] * 4 * u * (1 - u);
}

void gaps_widen(const FittedSet *set, const Fitted *fitted, InputBlock rows, Predicted out,
                int n_draws) {
    const SweptInputs *swept = &set->swept;
    const Calibration *calibration = &set->calibration;
    const double far_scale =
        fmax(calibration->typical_scale, 1 / calibration_tail_factor(calibration));
    for (int row = 0; (swept->count > 0 || calibration->adopted) && row < rows.n; row++) {
        double variance = 0;
        for (const SweptInput *each = swept->inputs; each < swept->inputs + swept->count; each++)
            variance += gap_variance(each, rows.x[each->column * NEW_ROWS + row]);
        const double own = out.leverages[row], tested = calibration->tested_leverage;
        const double untested = tested > 0 ? fmax(own - tested, 0) : 0;
        if (variance == 0 && untested == 0)
            continue;
        const double scale = calibration_scale(calibration, rows.x + row, NEW_ROWS);
        const double gain = square(far_scale / scale);
        const double leverage =
            fmax(fitted->fit.beta * variance / square(scale), own + (gain - 1) * untested);
        out.leverages[row] = leverage;
        for (int k = 0; own > 0 && k < n_draws; k++) {
            double *value = &out.draws[k * NEW_ROWS + row];
            *value = out.means[row] + (*value - out.means[row]) * sqrt(leverage / own);
        }
    }
}
