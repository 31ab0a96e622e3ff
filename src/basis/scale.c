#include "basis/scale.h"

#include <float.h>
#include <stdio.h>
#include <stdlib.h>

ScaleName scale_name(const marlik_scale *scale) {
    if (!scale->log)
        return (ScaleName){"", ""};
    if (scale_needs_positive(scale))
        return (ScaleName){"ln(", ")"};
    ScaleName name = {"asinh(", ""};
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        (void)snprintf(name.after, sizeof name.after, "/%.*g)", digits, scale->log_unit);
        if (strtod(name.after + 1, NULL) == scale->log_unit)
            break;
    }
    return name;
}
