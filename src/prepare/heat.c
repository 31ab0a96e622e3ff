#include "prepare/heat.h"

#include <stdlib.h>
#include <string.h>

#include "rows/resampling.h"
#include "rows/survey.h"

enum { BLOCK = 256, HEAT_FOLDS = 10 };

/* ---- The sample ---- */

typedef struct {
    double *row;
    int64_t number;
    double place; /* in the final order */
} Drawn;

/* By the target, then by the inputs. */
static int by_values(const void *first, const void *second, void *n_inputs) {
    const double *a = ((const Drawn *)first)->row, *b = ((const Drawn *)second)->row;
    int column = *(const int *)n_inputs;
    while (column > 0 && a[column] == b[column])
        column--;
    return (a[column] > b[column]) - (a[column] < b[column]);
}

static int by_place(const void *first, const void *second) {
    const double a = ((const Drawn *)first)->place, b = ((const Drawn *)second)->place;
    return (a > b) - (a < b);
}

static bool read_rows(const RowSet *set, int width, Drawn *drawn, Pool *pool, Error *error) {
    double *values = POOL_NEW(pool, double, row_set_all(set).count *width);
    RowBlock block = row_block_create(pool, BLOCK, set->source->n_inputs);
    TRY(succeeded(pool_status(pool), error));
    FOR_PARTS (rows, row_set_all(set), BLOCK) {
        TRY(row_set_read(set, rows, &block, error));
        for (int64_t i = 0, at = rows.first; i < rows.count; i++, at++) {
            drawn[at] = (Drawn){values + at * width, .number = row_set_row(set, at)};
            for (int column = 0; column < width; column++)
                drawn[at].row[column] = block.x[column * block.capacity + i];
        }
    }
    return true;
}

/* Copies would look like measurements with no noise. Steps of the golden ratio then spread every
 * first part evenly over the ranks of the target. */
static int64_t arrange(Drawn *drawn, int64_t count, int n_inputs) {
    qsort_r(drawn, (size_t)count, sizeof *drawn, by_values, &n_inputs);
    int64_t n_distinct = 0;
    for (int64_t i = 0; i < count; i++)
        if (i == 0 || by_values(&drawn[i], &drawn[n_distinct - 1], &n_inputs) != 0)
            drawn[n_distinct++] = drawn[i];
    for (int64_t i = 0; i < n_distinct; i++)
        drawn[i].place = fmod((double)(i + 1) * (sqrt(5) - 1) / 2, 1);
    qsort(drawn, (size_t)n_distinct, sizeof *drawn, by_place);
    return n_distinct;
}

bool sample_draw(const Dataset *dataset, int64_t most, Pool *pool, Sample *sample, Error *error) {
    const RowSet all = {dataset->train, dataset->weighted, .replicate = FULL_DATA};
    const RowSet set = row_set_sample(all, most);
    const int64_t count = row_set_all(&set).count;
    const int width = dataset->n_inputs + 1 + dataset->weighted;
    LOCAL_POOL scratch = {0};
    Drawn *drawn = POOL_NEW(&scratch, Drawn, count);
    TRY(read_rows(&set, width, drawn, &scratch, error));
    const int64_t n_rows = arrange(drawn, count, dataset->n_inputs);
    *sample = (Sample){POOL_NEW(pool, double, n_rows *width), POOL_NEW(pool, int64_t, n_rows),
                       n_rows, width, .is_whole = count == dataset->train->n_rows};
    TRY(succeeded(pool_status(pool), error));
    for (int64_t i = 0; i < n_rows; i++) {
        memcpy(sample->values + i * width, drawn[i].row, sizeof(double) * width);
        sample->numbers[i] = drawn[i].number;
    }
    return true;
}

/* ---- The job ---- */

static Config config_of_heat(const Config *config, const Heat *heat) {
    Config own = {.data = config->data,
                  .entries = (ModelEntry *)heat->entries,
                  .n_entries = heat->n_entries,
                  .prior = config->prior,
                  .folds = heat->wants_errors ? HEAT_FOLDS : 0,
                  .seed = config->seed,
                  .resources = config->resources,
                  .output.file = config->output.file,
                  .lists_models = true,
                  .is_heat = true,
                  .name = config->name,
                  .origins = config->origins};
    own.data.test = own.data.group_by = NULL;
    own.data.together = false;         /* a heat has one target */
    own.data.random_intercept = false; /* the inputs already hold it */
    own.data.transform = heat->transform;
    own.resources.group_size = 1;
    return own;
}

/* The inputs keep the whole table's description, since one may be constant in the sample. */
static bool describe(const Dataset *dataset, const HeldRows *held, Dataset *own, Error *error) {
    LOCAL_POOL pool = {0};
    RowSource rows = held_source(held, dataset->n_inputs);
    Survey survey = {0};
    *own = (Dataset){.weighted = dataset->weighted,
                     .n_inputs = dataset->n_inputs,
                     pool_copy(&pool, dataset->inputs, sizeof(Column) * dataset->n_inputs),
                     dataset->target,
                     .held_bytes = held_bytes(held)};
    const bool ok = succeeded(pool_status(&pool), error) && survey_source(&survey, &rows, error);
    if (ok)
        survey_describe(&survey, NULL, own);
    survey_free(&survey);
    own->inputs = dataset->inputs;
    own->median_weight = own->mean_weight;
    return ok;
}

bool sample_stand_in_for_zero(const Sample *sample, int n_inputs, double *target, Error *error) {
    const int64_t n = sample->n_rows;
    LOCAL_POOL pool = {0};
    double *targets = POOL_NEW(&pool, double, n);
    TRY(succeeded(pool_status(&pool), error));
    int64_t n_zeros = 0;
    for (int64_t i = 0; i < n; i++) {
        targets[i] = sample->values[i * sample->width + n_inputs];
        n_zeros += targets[i] == 0;
    }
    sort_doubles(targets, n);
    *target = targets[MIN(n_zeros + (n - n_zeros) / 4, n - 1)];
    return true;
}

/* What takes an evidence to the target's own units: the sum of ln g'(t). */
static bool sum_slopes(const Heat *heat, int n_inputs, double *sum, Error *error) {
    const Sample *sample = &heat->sample;
    const int64_t n = sample->n_rows;
    double for_zeros = 0;
    TRY(sample_stand_in_for_zero(sample, n_inputs, &for_zeros, error));
    *sum = 0;
    for (int64_t i = 0; i < n; i++) {
        const double t = sample->values[i * sample->width + n_inputs];
        *sum += transform_types[heat->transform].log_slope(t == 0 ? for_zeros : t);
    }
    *sum *= (double)(n - 1) / (double)n; /* a transform needs a flat intercept, which takes a row */
    return true;
}

bool heat_run(Referee *referee, const Config *config, const Dataset *dataset, const Heat *heat,
              HeatResult *result, Error *error) {
    const Sample *sample = &heat->sample;
    const size_t bytes = sizeof(double) * sample->n_rows * sample->width;
    HeldRows held = {malloc(bytes), sample->n_rows, sample->n_rows, .width = sample->width};
    if (!held.values)
        return succeeded(MARLIK_NO_MEMORY, error);
    memcpy(held.values, sample->values, bytes);
    for (int64_t i = 0; i < held.n_rows; i++) {
        double *target = &held.values[i * held.width + dataset->n_inputs];
        if (config->data.sigma) /* the weight follows the target */
            target[1] = transform_types[heat->transform].reweigh(*target, target[1]);
        *target = transform_types[heat->transform].forward(*target);
    }
    Dataset own;
    if (!describe(dataset, &held, &own, error) ||
        !sum_slopes(heat, dataset->n_inputs, &own.transform_evidence, error)) {
        held_free(&held);
        return false;
    }
    const Config settings = config_of_heat(config, heat);
    return referee->run(referee, &settings, &own, held, result, error);
}
