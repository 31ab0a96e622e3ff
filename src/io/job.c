#include "io/job.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/data/categories.h"
#include "io/data/codes.h"
#include "io/data/columns.h"
#include "io/data/copies.h"
#include "io/data/notes.h"
#include "io/data/revise.h"
#include "io/data/terms.h"
#include "io/data/useless.h"
#include "plan/detail.h"
#include "prepare/default_grid.h"
#include "rows/generate.h"
#include "rows/median.h"

/* Past this many values, logarithms are surveyed only if a model may need them. */
enum { FEW_VALUES = 1 << 22 };

/* Below this, squares underflow. */
static const double TINY = 1 / TABLE_MAX_VALUE;

typedef struct {
    Config *config;
    Dataset *dataset;
    const char *origin; /* of the rows, to open a message with */
    int64_t memory;     /* for held rows */
    FileRows *train, *test;
    Survey train_survey, test_survey;
    uint64_t untransformed_hash;
    RawGroups groups;
} Loader;

static const char *weights_name(const Loader *loader) {
    const DataConfig *data = &loader->config->data;
    return data->sigma ? data->sigma : data->weights;
}

static bool check_row_count(const Loader *loader, int64_t n_rows, int64_t n_left_out,
                            const char *how, Error *error) {
    const marlik_prior prior = loader->config->prior;
    const int needed = prior.alpha > 0 && prior.beta > 0 ? 1 : 3;
    if (n_rows >= needed)
        return true;
    char others[192] = "";
    if (n_left_out > 0)
        snprintf(others, sizeof others, " (%" PRId64 " more %s)", n_left_out, how);
    return BAD_INPUT(error, "%s: too few rows: %" PRId64 " usable%s, but %s", loader->origin,
                     n_rows, others,
                     needed == 1 ? "1 is needed"
                                 : "3 are needed, or 1 if both prior.alpha and prior.beta are set");
}

static bool refuse_size(const Loader *loader, const char *name, const char *problem, Error *error) {
    return BAD_INPUT(error, "%s: '%s' %s; use other units", loader->origin, name, problem);
}

static bool check_sizes(const Loader *loader, Error *error) {
    const Dataset *dataset = loader->dataset;
    const Survey *survey = &loader->train_survey;
    for (int d = 0; d < dataset->n_inputs; d++) {
        const double range = survey->columns[d].max - survey->columns[d].min;
        if (range > 0 && range < TINY)
            return refuse_size(loader, dataset->inputs[d].name, "varies by less than 1e-100",
                               error);
    }
    const Moments t = survey->columns[dataset->n_inputs];
    const double largest = fmax(-t.min, t.max);
    if (!(largest <= TABLE_MAX_VALUE) || isnan(t.mean))
        return refuse_size(loader, dataset->target.name, "is past the limit of 1e100", error);
    if (largest > 0 && hypot(t.mean, sqrt(t.squares / (double)survey->n_rows)) < TINY)
        return refuse_size(loader, dataset->target.name, "has an rms below 1e-100", error);
    if (survey->columns[dataset->n_inputs + 1].mean < TINY)
        return refuse_size(loader, weights_name(loader), "has a mean below 1e-100", error);
    return true;
}

static bool load_generated(Loader *loader, Error *error) {
    const Generator *generator = &loader->config->data.generate;
    loader->origin = config_where(loader->config, "data.generate");
    TRY(check_row_count(loader, generator->rows, 0, "", error));
    TRY(generate_sources(generator, loader->config->seed, loader->dataset, error));
    TRY(survey_source(&loader->train_survey, loader->dataset->train, error));
    TRY(generate_describe(generator, &loader->train_survey, loader->dataset, error));
    return check_sizes(loader, error);
}

static bool open_rows(Loader *loader, const char *key, const char *path, FileRows **rows,
                      RowSource **source, Error *error) {
    *rows = POOL_NEW(&loader->dataset->pool, FileRows, 1);
    TRY(succeeded(pool_status(&loader->dataset->pool), error));
    *source = &(*rows)->source;
    if (access(path, R_OK) != 0)
        return BAD_INPUT(error, "%s: cannot open %s: %s", config_where(loader->config, key), path,
                         strerror(errno));
    return file_rows_open(path, loader->memory, *rows, error);
}

static bool check_usable_rows(const Loader *loader, const LeftOut *left_out, Error *error) {
    const Table *table = loader->train->table;
    char how[128] = "have weight 0";
    if (left_out->missing.count > 0)
        snprintf(
            how, sizeof how, "have %sa missing value, first in column '%s'",
            left_out->weightless.count > 0 ? "weight 0 or " : "",
            table_excerpt(table_column_name(table, table->selected[left_out->first_gap])).text);
    return check_row_count(loader, loader->train_survey.n_rows,
                           left_out->missing.count + left_out->weightless.count, how, error);
}

/* Dropping an input brings back the rows that lacked it, so the rows are sifted again. */
static bool sift_training_rows(Loader *loader, LeftOut *left_out, Error *error) {
    const bool inputs_are_named = loader->config->data.inputs.count > 0;
    for (bool again = true; again;) {
        TRY(file_rows_sift(loader->train, &loader->train_survey, left_out, error));
        again = false;
        TRY(inputs_are_named ||
            useless_drop_sparse(loader->train, left_out, loader->dataset, &again, error));
        if (again)
            continue;
        TRY(check_usable_rows(loader, left_out, error));
        if (loader->train->source.n_inputs == 0)
            return BAD_INPUT(error,
                             "%s has no inputs: no column but the target holds values that vary "
                             "and are not labels or row numbers; name one to use it all the same",
                             loader->origin);
        if (!inputs_are_named)
            TRY(useless_drop_constant(loader->train, &loader->train_survey, loader->dataset, &again,
                                      error));
    }
    return true;
}

static bool load_test_file(Loader *loader, Error *error) {
    const char *path = loader->config->data.test;
    LeftOut left_out;
    if (loader->memory > 0)
        loader->memory = MAX(1, loader->memory - held_bytes(&loader->train->held));
    TRY(open_rows(loader, "data.test", path, &loader->test, &loader->dataset->test, error));
    TRY(columns_select_test(loader->config, loader->dataset, loader->test, error));
    TRY(file_rows_sift(loader->test, &loader->test_survey, &left_out, error));
    if (loader->test_survey.n_rows == 0)
        return BAD_INPUT(error, "%s has no usable rows to test on", path);
    TRY(notes_add_rows(loader->dataset, loader->test, "test ", &left_out, error));
    return file_rows_settle(loader->test, error);
}

static void describe_files(Loader *loader) {
    Dataset *dataset = loader->dataset;
    dataset->held_bytes = held_bytes(&loader->train->held);
    dataset->reader_bytes = file_rows_reader_bytes(loader->train);
    if (loader->test) {
        dataset->held_bytes += held_bytes(&loader->test->held);
        dataset->reader_bytes += file_rows_reader_bytes(loader->test);
    }
    survey_describe(&loader->train_survey, loader->test ? &loader->test_survey : NULL, dataset);
}

/* Codes for a missing value are sought among the rows that stay, in the target's own units. */
static bool revise_rows(Loader *loader, Error *error) {
    Config *config = loader->config;
    Dataset *dataset = loader->dataset;
    const SurveyedRows train = {loader->train, &loader->train_survey, config->data.file};
    const SurveyedRows test = {loader->test, &loader->test_survey, config->data.test};
    describe_files(loader);
    TRY(config->data.outliers == OUTLIERS_KEEP || revise_wild_rows(train, dataset, error));
    TRY(codes_note(loader->train, &loader->train_survey, dataset, error));
    describe_files(loader);
    loader->untransformed_hash = dataset->hash;
    TRY(revise_target(train, test, config, dataset, error));
    describe_files(loader);
    return true;
}

static bool load_training_file(Loader *loader, Error *error) {
    Config *config = loader->config;
    Dataset *dataset = loader->dataset;
    LeftOut left_out;
    loader->origin = config->data.file;
    TRY(open_rows(loader, "data.file", config->data.file, &loader->train, &dataset->train, error));
    TRY(columns_select(config, loader->train, dataset, &loader->groups, error));
    TRY(sift_training_rows(loader, &left_out, error));
    TRY(notes_add_rows(dataset, loader->train, "", &left_out, error));
    TRY(columns_name(loader->train, dataset, error));
    TRY(categories_settle(loader->train, &loader->train_survey, dataset, error));
    TRY(check_sizes(loader, error));
    const char **names = column_names(dataset->inputs, dataset->n_inputs, &dataset->pool);
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(config_set_inputs(config, names, dataset->n_inputs, error));
    TRY(file_rows_settle(loader->train, error));
    TRY(!config->data.test || load_test_file(loader, error));
    return revise_rows(loader, error);
}

static bool test_forbids_log(const Loader *loader, int input) {
    return loader->test && loader->test_survey.columns[input].min <= 0;
}

static bool choose_default_grid(Loader *loader, Job *job, Error *error) {
    Dataset *dataset = loader->dataset;
    PilotChoices *pilot = &dataset->pilot;
    for (int d = 0; d < dataset->n_inputs; d++)
        dataset->inputs[d].log_scale.log &= !test_forbids_log(loader, d);
    bool is_cut = false;
    TRY(survey_logarithms(dataset, error) &&
        default_grid_choose(loader->config, dataset, NULL, &is_cut, error));
    if (!is_cut)
        return true;
    /* Generated rows follow from the request, but for their last bits. */
    const uint64_t hash =
        dataset->generated ? job->config.request_hash : loader->untransformed_hash;
    TRY(pilot->detail_hash == hash || detail_measure(job, &pilot->detail, error));
    pilot->detail_hash = hash;
    return default_grid_choose(loader->config, dataset, &pilot->detail, &is_cut, error);
}

static bool refuse_test_row(Loader *loader, const Model *model, int input, Error *error) {
    int64_t line = 0;
    TRY(file_rows_find(loader->test, &loader->test_survey, input,
                       loader->test_survey.columns[input].min, &line, error));
    return BAD_INPUT(error,
                     "%s: %s %" PRId64 ": column '%s' is not positive, but the model at %s takes "
                     "its logarithm",
                     loader->config->data.test, loader->test->row_word, line,
                     loader->dataset->inputs[input].name, model->where);
}

static bool prepare_logarithms(Loader *loader, const Grid *grid, Error *error) {
    Dataset *dataset = loader->dataset;
    bool needed = dataset->train->n_rows <= FEW_VALUES / dataset->n_inputs;
    for (const Model *model = grid->models; model < grid->models + grid->n_models; model++)
        for (int d = 0; model->spec.log && d < dataset->n_inputs; d++) {
            needed |= model->spec.log[d];
            if (model->spec.log[d] && test_forbids_log(loader, d))
                return refuse_test_row(loader, model, d, error);
        }
    return !needed || survey_logarithms(dataset, error);
}

static bool merge_copied_rows(Loader *loader, Error *error) {
    Dataset *dataset = loader->dataset;
    TRY(copies_merge(loader->train, &loader->train_survey, &loader->groups, loader->origin, error));
    dataset->n_merged = loader->train_survey.n_rows - dataset->train->n_rows;
    if (dataset->n_merged == 0)
        return true;
    dataset->weighted = true;
    TRY(check_row_count(loader, dataset->train->n_rows, dataset->n_merged, "are copies", error));
    TRY(notes_add(dataset,
                  pool_printf(&dataset->pool,
                              "Merged %" PRId64 " copied row%s into the identical row before, as "
                              "extra weight, since copies look like measurements with no noise "
                              "(data.duplicates: keep turns this off).",
                              dataset->n_merged, dataset->n_merged == 1 ? "" : "s"),
                  error));
    TRY(survey_source(&loader->train_survey, dataset->train, error));
    describe_files(loader);
    return true;
}

static bool find_median_weight(Loader *loader, Error *error) {
    Dataset *dataset = loader->dataset;
    Survey *survey = &loader->train_survey;
    TRY(median_weight(dataset->train, survey, &dataset->median_weight, error));
    const double heaviest = survey->columns[dataset->n_inputs + 1].max;
    if (heaviest <= MAX_WEIGHT_RATIO * dataset->median_weight)
        return true;
    int64_t line = 0;
    TRY(file_rows_find(loader->train, survey, dataset->n_inputs + 1, heaviest, &line, error));
    return BAD_INPUT(error,
                     "%s: %s %" PRId64
                     ": column '%s': the weight %g is over 1e18 times the median weight, so "
                     "rounding would hide the other rows; to pin a row, 1e8 times is enough",
                     loader->origin, loader->train->row_word, line, weights_name(loader), heaviest);
}

static bool load(Loader *loader, Job *job, Error *error) {
    Grid *grid = &job->grid;
    const DataConfig *data = &loader->config->data;
    TRY(data->file ? load_training_file(loader, error) : load_generated(loader, error));
    if (loader->config->n_entries == 0)
        TRY(choose_default_grid(loader, job, error));
    TRY(grid_create(loader->config, loader->dataset, grid, error));
    for (int i = 0; i < grid->notes.count; i++)
        TRY(notes_add(loader->dataset, grid->notes.items[i], error));
    if (data->file && copies_matter(data->duplicates, &loader->train_survey, grid)) {
        grid_free(grid); /* the size of a process depends on the rows */
        TRY(merge_copied_rows(loader, error) &&
            grid_create(loader->config, loader->dataset, grid, error));
    }
    loader->dataset->files[0] = loader->train;
    loader->dataset->files[1] = loader->test;
    TRY(terms_survey(data, grid, loader->dataset, error));
    if (loader->config->replicates == AUTO)
        loader->config->replicates = default_replicates(grid, loader->dataset);
    if (data->transform != TRANSFORM_NONE) /* whose last bits may depend on the C library */
        loader->dataset->hash = loader->untransformed_hash;
    TRY(find_transform_evidence(loader->config, loader->dataset, error));
    if (data->group_by)
        TRY(groups_assign(&loader->groups, loader->train, data->group_by, loader->dataset, error));
    return find_median_weight(loader, error) && prepare_logarithms(loader, grid, error);
}

bool job_load(const JobRequest *request, Job *job, Error *error) {
    *job = (Job){0};
    return config_load(request, &job->config, error) && job_load_data(job, request->memory, error);
}

bool job_load_data(Job *job, int64_t memory, Error *error) {
    /* Rows may take three quarters of the node, which leaves room for the ranks to start. */
    Loader loader = {&job->config, &job->dataset, .memory = memory / 4 * 3};
    const bool ok = load(&loader, job, error);
    job->dataset.files[0] = loader.train;
    job->dataset.files[1] = loader.test;
    job->dataset.loading_bytes =
        (loader.train ? loader.train->most_bytes : 0) + (loader.test ? loader.test->most_bytes : 0);
    pool_release(&loader.groups.pool);
    survey_free(&loader.train_survey);
    survey_free(&loader.test_survey);
    return ok;
}

void job_free(Job *job) {
    for (size_t i = 0; i < COUNT_OF(job->dataset.files); i++)
        if (job->dataset.files[i])
            file_rows_free(job->dataset.files[i]);
    pool_release(&job->plan.pool);
    grid_free(&job->grid);
    pool_release(&job->dataset.pool);
    config_free(&job->config);
    *job = (Job){0};
}

void job_locate_row(const Job *job, int64_t row, char *text, size_t size) {
    FileRows *rows = job->dataset.files[0];
    int64_t line = 0;
    Error error;
    if (rows && file_rows_line(rows, row, &line, &error))
        snprintf(text, size, "%s %" PRId64, rows->row_word, line);
    else
        snprintf(text, size, "%srow %" PRId64, rows ? "usable " : "", row + 1);
}
