#include "prepare/target_scale.h"

#include "prepare/pilot_models.h"

enum { MIN_TRANSFORM_ROWS = 6 };

bool target_scale_choose(const Dataset *dataset, Transform *transform, double *gain, Error *error) {
    const Transform asked = *transform;
    const marlik_scale *range = &dataset->target.scale;
    *gain = 0;
    if (asked == TRANSFORM_AUTO)
        *transform = TRANSFORM_NONE;
    /* Over a narrow range, every transform is nearly a straight line. */
    if (asked == TRANSFORM_AUTO &&
        (dataset->train->n_rows < MIN_TRANSFORM_ROWS || range->max < 1.2 * range->min))
        return true;
    LOCAL_POOL pool = {0};
    Trial trial;
    TRY(trial_create(&trial, dataset, &pool, error));
    const double plain = trial_fit(&trial, TRANSFORM_NONE, ALL_MODELS).log_evidence;
    for (Transform g = TRANSFORM_NONE + 1; g < TRANSFORM_AUTO && isfinite(plain); g++) {
        if (asked != TRANSFORM_AUTO && asked != g)
            continue;
        const double own = trial_fit(&trial, g, ALL_MODELS).log_evidence - plain;
        if (isfinite(own) && (asked == g || own > MAX(*gain, CLEAR_GAIN))) {
            *transform = g;
            *gain = own;
        }
    }
    return true;
}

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

bool target_scale_apply(LoadedRows *train, Config *config, Dataset *dataset, Error *error) {
    Transform *transform = &config->data.transform;
    /* Stated errors and a fixed prior are in the target's own units, which rules a transform
     * out. */
    const bool has_units = config->data.sigma || config->prior.alpha > 0 ||
                           config->prior.beta > 0 ||
                           config->prior.intercept != MARLIK_INTERCEPT_FLAT;
    if (*transform == TRANSFORM_AUTO && (has_units || least_target(train) <= 0))
        *transform = TRANSFORM_NONE;
    if (*transform == TRANSFORM_NONE) {
        dataset->pilot.gain = 0;
        return true;
    }
    if (*transform != TRANSFORM_AUTO)
        TRY(check_targets(train, *transform, dataset->target.name, error));
    PilotChoices *pilot = &dataset->pilot;
    if (pilot->transform_hash != dataset->hash) {
        TRY(target_scale_choose(dataset, transform, &pilot->gain, error));
        pilot->transform_hash = dataset->hash;
        pilot->transform = *transform;
    }
    *transform = (Transform)pilot->transform;
    const Revision revision = {.transform = *transform};
    return *transform == TRANSFORM_NONE || train->store->revise(train, revision, error);
}

bool target_scale_find_evidence(const Config *config, Dataset *dataset, Error *error) {
    enum { BLOCK = 256 };
    const TransformType *g = &transform_types[config->data.transform];
    RowSource *source = dataset->train;
    if (config->data.transform == TRANSFORM_NONE)
        return true;
    RowBlock block = row_block_create(&dataset->pool, BLOCK, source->n_inputs);
    TRY(succeeded(pool_status(&dataset->pool), error));
    long double sum = 0;
    FOR_PARTS (rows, ((Span){0, source->n_rows}), BLOCK) {
        TRY(source->read(source, rows, &block, error));
        for (int64_t i = 0; i < rows.count; i++)
            sum += g->log_slope(g->back(block.t[i]));
    }
    const int64_t n = source->n_rows - (config->prior.intercept == MARLIK_INTERCEPT_FLAT);
    dataset->transform_evidence = (double)sum * (double)n / (double)source->n_rows;
    return true;
}
