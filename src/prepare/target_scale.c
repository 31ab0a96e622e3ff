#include "prepare/target_scale.h"

#include "prepare/heat.h"

enum { MIN_TRANSFORM_ROWS = 6 };

static double least_target(const LoadedRows *rows) {
    return rows->survey.columns[rows->survey.n_inputs].min;
}

static bool check_targets(LoadedRows *rows, Transform transform, const char *target, Error *error) {
    const double least = least_target(rows);
    int64_t row = 0;
    if (transform_takes(transform, least))
        return true;
    TRY(loaded_rows_find(rows, rows->survey.n_inputs, least, &row, error));
    return loaded_rows_refuse(rows, row, error,
                              "'%s' is %g, but under 'transform: %s' it must be %s", target, least,
                              transform_name(transform), transform_types[transform].domain);
}

/* Whether some target lies strictly inside the range, without which all scales are the same. */
static bool has_third_value(const LoadedRows *rows) {
    const Moments *target = &rows->survey.columns[rows->survey.n_inputs];
    const double of_two = (target->max - target->mean) * (target->mean - target->min);
    return target->squares < (1 - 1e-9) * of_two * (double)rows->survey.n_rows;
}

bool target_scales(LoadedRows *train, const Config *config, const Dataset *dataset,
                   ScaleSet *scales, Error *error) {
    const Transform asked = config->data.transform;
    const marlik_scale *range = &dataset->target.scale;
    *scales = SCALE_BIT(asked == TRANSFORM_AUTO ? TRANSFORM_NONE : asked);
    if (asked != TRANSFORM_AUTO)
        return check_targets(train, asked, dataset->target.name, error);
    /* Stated errors and a fixed prior are in the target's own units. */
    const bool has_units = config->data.sigma || config->prior.alpha > 0 ||
                           config->prior.beta > 0 ||
                           config->prior.intercept != MARLIK_INTERCEPT_FLAT;
    /* Over a narrow range, every transform is nearly a straight line. */
    if (has_units || dataset->generated || train->survey.n_rows < MIN_TRANSFORM_ROWS ||
        range->max < 1.2 * range->min || !has_third_value(train))
        return true;
    for (Transform g = 0; g < TRANSFORM_AUTO; g++)
        *scales |= transform_takes(g, range->min) ? SCALE_BIT(g) : 0;
    return true;
}
bool target_scale_find_evidence(const Config *config, Dataset *dataset, Error *error) {
    enum { BLOCK = 256, SAMPLED_ROWS = 1000 };
    const TransformType *g = &transform_types[config->data.transform];
    RowSource *source = dataset->train;
    if (config->data.transform == TRANSFORM_NONE)
        return true;
    LOCAL_POOL pool = {0};
    RowBlock block = row_block_create(&pool, BLOCK, source->n_inputs);
    TRY(succeeded(pool_status(&pool), error));
    Sample sample;
    double for_zeros = 0;
    if (config->data.transform == TRANSFORM_SQRT && dataset->target.scale.min == 0)
        TRY(sample_draw(dataset, SAMPLED_ROWS, &pool, &sample, error) &&
            sample_stand_in_for_zero(&sample, source->n_inputs, &for_zeros, error));
    long double sum = 0;
    FOR_PARTS (rows, ((Span){0, source->n_rows}), BLOCK) {
        TRY(source->read(source, rows, &block, error));
        for (int64_t i = 0; i < rows.count; i++)
            sum += g->log_slope(g->back(block.t[i] == 0 ? for_zeros : block.t[i]));
    }
    const int64_t n = source->n_rows - (config->prior.intercept == MARLIK_INTERCEPT_FLAT);
    dataset->transform_evidence = (double)sum * (double)n / (double)source->n_rows;
    return true;
}
