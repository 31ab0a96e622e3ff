/* The user's own terms. Each is a function of several inputs, so basis/formula.h evaluates it. */
#include "basis/atoms.h"

const Family LANES_NAME(custom_family) = {
    .info = {.name = "custom", .size_name = "terms", .min_size = 1, .has_raw = true},
    .layout = LAYOUT_FORMULAS,
};
