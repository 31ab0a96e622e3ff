#include "model/spec.h"

#include <math.h>

#define PART(member) .offset = offsetof(marlik_part, member)
#define PROCESS(member) .offset = offsetof(ProcessSpec, member)

const char *intercept_name(int value) {
    return (const char *[]){"flat", "shared", "none", NULL}[value];
}

const char *shrinkage_name(int value) {
    return shrinkage_type(value) ? shrinkage_type(value)->name : NULL;
}

const char *form_name(int value) {
    return (const char *[]){
        "radial", "product", "two_scale", "oblique", "isotropic", "rough", NULL}[value];
}

const char *smoothness_name(int value) {
    return (const char *[]){"1.5", "2.5", "infinite", NULL}[value];
}

const Setting part_settings[] = {
    {"part_size", SETTING_INT, PART(size), "_", NAN},
    {"part_width", SETTING_DOUBLE, PART(width), "_w", 1},
    {"part_period", SETTING_DOUBLE, PART(period), "_p", 0},
    {"part_interactions", SETTING_INT, PART(interactions), "_i", 0},
    {"part_raw", SETTING_FLAG, PART(raw), "_raw", false},
    {"part_tensor", SETTING_FLAG, PART(tensor), "_tensor", false},
    {0},
};

const Setting process_settings[] = {
    {"form", SETTING_CHOICE, PROCESS(form), "_", NAN, form_name},
    {"smoothness", SETTING_CHOICE, PROCESS(smoothness), "_", NAN, smoothness_name},
    {"centres", SETTING_INT, PROCESS(centres), "_c", 0},
    {"neighbours", SETTING_INT, PROCESS(neighbours), "_nn", 0, .is_tag_auto = true,
     .is_recent = true},
    {"period", SETTING_DOUBLE, PROCESS(period), "_p", 0},
    {0},
};

double setting_value(const Setting *setting, const void *record) {
    const void *field = (const char *)record + setting->offset;
    if (setting->type == SETTING_DOUBLE)
        return *(const double *)field;
    return setting->type == SETTING_FLAG ? *(const bool *)field : *(const int *)field;
}

int spec_count_pieces(const ModelSpec *spec) {
    return spec->is_process ? 1 : spec->n_parts;
}

SpecPiece spec_piece(const ModelSpec *spec, int index) {
    if (spec->is_process)
        return (SpecPiece){"gp", process_settings, &spec->process};
    const marlik_part *part = &spec->parts[index];
    return (SpecPiece){marlik_family_describe(part->family)->name, part_settings, part};
}

bool spec_is_nested(const ModelSpec *spec) {
    return spec->n_parts == 1 && marlik_family_describe(spec->parts[0].family)->nested;
}

bool spec_is_raw(const ModelSpec *spec) {
    bool raw = false;
    for (int p = 0; p < spec->n_parts; p++)
        raw |= spec->parts[p].raw;
    return raw;
}

const marlik_part *spec_part_at(const ModelSpec *spec, int place, const marlik_term **custom) {
    for (const marlik_part *part = spec->parts;; part++) {
        const bool is_custom = part->family == MARLIK_CUSTOM;
        if (place < (is_custom ? part->size : 1)) {
            *custom = is_custom ? &part->terms[place] : NULL;
            return part;
        }
        place -= is_custom ? part->size : 1;
    }
}
