#include "rows/generate.h"

bool generate_sources(const Generator *generator, uint64_t seed, Dataset *dataset, Error *error) {
    GeneratedRows *sets = POOL_NEW(&dataset->pool, GeneratedRows, 2);
    TRY(succeeded(pool_status(&dataset->pool), error));
    sets[0] = generated_rows(generator, seed, FULL_DATA);
    sets[1] = generated_truth(generator, seed);
    dataset->train = &sets[0].source;
    dataset->test = &sets[1].source;
    dataset->generated = true;
    return true;
}

bool generate_describe(const Generator *generator, const Survey *survey, Dataset *dataset,
                       Error *error) {
    static const char *const names[] = {"x1", "x2", "x3", "x4", "x5"};
    const double low = generator->range[0], high = generator->range[1];
    dataset->n_inputs = survey->n_inputs;
    dataset->inputs = POOL_NEW(&dataset->pool, Column, dataset->n_inputs);
    TRY(succeeded(pool_status(&dataset->pool), error));
    survey_describe(survey, NULL, dataset);
    dataset->target.name = "t";
    for (int d = 0; d < dataset->n_inputs; d++) {
        dataset->inputs[d].name = dataset->n_inputs == 1 ? "x" : names[d];
        dataset->inputs[d].scale.min = low;
        dataset->inputs[d].scale.max = high;
        survey_outline_logarithm(&dataset->inputs[d]);
    }
    return true;
}
