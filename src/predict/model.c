#include "predict/model.h"

#include <math.h>

const Setting part_settings[] = {
    {"part_size", SETTING_INT, offsetof(marlik_part, size), "_", NAN},
    {"part_width", SETTING_DOUBLE, offsetof(marlik_part, width), "_w", 1},
    {"part_period", SETTING_DOUBLE, offsetof(marlik_part, period), "_p", 0},
    {"part_interactions", SETTING_INT, offsetof(marlik_part, interactions), "_i", 0},
    {"part_raw", SETTING_FLAG, offsetof(marlik_part, raw), "_raw", false},
    {"part_tensor", SETTING_FLAG, offsetof(marlik_part, tensor), "_tensor", false},
    {0},
};

double setting_value(const Setting *setting, const void *record) {
    const void *field = (const char *)record + setting->offset;
    if (setting->type == SETTING_DOUBLE)
        return *(const double *)field;
    return setting->type == SETTING_FLAG ? *(const bool *)field : *(const int *)field;
}

bool model_is_nested(const Model *model) {
    return model->spec.n_parts == 1 && marlik_family_describe(model->spec.parts[0].family)->nested;
}

bool model_is_raw(const Model *model) {
    bool raw = false;
    for (int p = 0; p < model->spec.n_parts; p++)
        raw |= model->spec.parts[p].raw;
    return raw;
}
