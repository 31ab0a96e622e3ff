#include "predict/process_inputs.h"

#include <math.h>

double process_given_period(const ProcessSpec *spec, const marlik_scale *scales) {
    if (spec->period <= 0)
        return 0;
    const marlik_scale *scale = &scales[process_column(spec, spec->season_input)];
    return spec->period / (scale->max - scale->min);
}

marlik_status process_covariance(const ProcessSpec *spec, const marlik_scale *scales, double period,
                                 Covariance *covariance) {
    bool is_category[MAX_COVARIANCE_THETA];
    if (spec->n_inputs > MAX_COVARIANCE_THETA)
        return MARLIK_TOO_LARGE;
    for (int input = 0; input < spec->n_inputs; input++)
        is_category[input] = scales[process_column(spec, input)].n_levels > 0;
    return covariance_init(covariance,
                           &(CovarianceSpec){spec->form, spec->smoothness, spec->n_inputs,
                                             is_category, spec->season_input, period});
}

void process_add_points(const ProcessSpec *spec, const marlik_scale *scales, const double *x,
                        int64_t ld, int n_rows, Points *points) {
    for (int input = 0; input < spec->n_inputs; input++) {
        const int column = process_column(spec, input);
        const marlik_scale *scale = &scales[column];
        const double *values = x + column * ld;
        double *u = points_column(points, input) + points->n;
        for (int row = 0; row < n_rows; row++) {
            const double value = !scale->log       ? values[row]
                                 : values[row] > 0 ? log(values[row])
                                                   : NAN;
            u[row] = scale->n_levels > 0 ? value : (value - scale->min) / (scale->max - scale->min);
        }
    }
    points->n += n_rows;
}
