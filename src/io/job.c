#include "io/job.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/data/categories.h"
#include "io/data/columns.h"
#include "io/data/group_column.h"
#include "io/data/nines.h"
#include "io/data/notes.h"
#include "io/data/useless.h"
#include "io/room.h"
#include "prepare/checks.h"
#include "prepare/prepare.h"
#include "rows/generate.h"

typedef struct {
    Config *config;
    Dataset *dataset;
    int64_t memory;          /* for held rows */
    const StandIn *stand_in; /* or NULL */
    LoadedRows train, test;
} Loader;

static bool load_generated(Loader *loader, Error *error) {
    const Config *config = loader->config;
    const Generator *generator = &config->data.generate;
    const char *origin = config_where(config, "data.generate");
    Dataset *dataset = loader->dataset;
    TRY(check_row_count(config, origin, generator->rows, 0, "", error));
    TRY(generate_sources(generator, config->seed, dataset, error));
    loader->train = (LoadedRows){dataset->train, .path = "generated data", .row_word = "row"};
    loader->test =
        (LoadedRows){dataset->test, .path = "generated data", .row_word = "evaluation point"};
    TRY(survey_source(&loader->train.survey, dataset->train, error));
    TRY(generate_describe(generator, &loader->train.survey, dataset, error));
    return check_magnitudes(config, origin, &loader->train.survey, dataset, error);
}

static bool open_rows(const Loader *loader, const char *key, const char *path,
                      const LineRange *lines, FileRows **rows, LoadedRows *loaded, Error *error) {
    *rows = POOL_NEW(&loader->dataset->pool, FileRows, 1);
    TRY(succeeded(pool_status(&loader->dataset->pool), error));
    if (access(path, R_OK) != 0)
        return BAD_INPUT(error, "%s: cannot open %s: %s", config_where(loader->config, key), path,
                         strerror(errno));
    TRY(file_rows_open(path, lines, &loader->config->data.missing, loader->memory, *rows, error));
    *loaded = (LoadedRows){&(*rows)->source, &file_rows_store, path, .row_word = (*rows)->row_word};
    return true;
}

static bool check_usable_rows(const Loader *loader, const Table *table, const LeftOut *left_out,
                              Error *error) {
    char how[128] = "have weight 0";
    if (left_out->missing.count > 0)
        snprintf(how, sizeof how, "have %sa missing value, first in column '%s'",
                 left_out->weightless.count > 0 ? "weight 0 or " : "",
                 text_excerpt(table_selected(table, left_out->first_gap)->name).text);
    return check_row_count(loader->config, loader->train.path, loader->train.survey.n_rows,
                           left_out->missing.count + left_out->weightless.count, how, error);
}

/* That helps only where the copies that are left will be dropped. Named groups need no help. */
static bool may_drop_join_counters(const Config *config) {
    const DataConfig *data = &config->data;
    return config->n_entries == 0 && config->check && data->inputs.count == 0 && !data->group_by &&
           data->duplicates != DUPLICATES_KEEP;
}

/* Dropping an input brings back the rows that lacked it, so the rows are sifted again. */
static bool sift_training_rows(Loader *loader, FileRows *rows, LeftOut *left_out, Error *error) {
    const bool inputs_are_named = loader->config->data.inputs.count > 0;
    for (bool again = true; again;) {
        TRY(file_rows_sift(rows, &loader->train.survey, left_out, error));
        TRY(nines_find(rows, &loader->train.survey, loader->dataset, &again, error));
        TRY(again || inputs_are_named ||
            useless_drop_sparse(rows, left_out, loader->dataset, &again, error));
        if (again)
            continue;
        TRY(check_usable_rows(loader, rows->table, left_out, error));
        if (rows->source.n_inputs == 0)
            return BAD_INPUT(error,
                             "%s has no inputs: no column but the target holds values that vary "
                             "and are not labels or row numbers; name one to use it all the same",
                             loader->train.path);
        if (!inputs_are_named)
            TRY(useless_drop_constant(rows, &loader->train.survey, loader->dataset, &again, error));
        if (!again && may_drop_join_counters(loader->config))
            TRY(useless_drop_join_counters(rows, &loader->train, loader->dataset, &again, error));
    }
    return true;
}

static bool replace_target(const StandIn *stand_in, FileRows *rows, Error *error) {
    Table *table = rows->table;
    table_selected(table, rows->source.n_inputs)->name = stand_in->name;
    rows->stand_in = stand_in->values;
    return stand_in->count == rows->n_raw ||
           FAILED(error, "%s changed while the job was reading it", table->path);
}

/* Other files are matched by name alone, so weights that were given by number take their name. */
static bool name_weights(Config *config, const FileRows *rows, Error *error) {
    const char **given = config->data.sigma ? &config->data.sigma : &config->data.weights;
    if (!*given || (*given)[strspn(*given, "0123456789")])
        return true;
    const int column = rows->table->selected[rows->table->n_selected - 1];
    *given = pool_printf(&config->pool, "%s", table_column_name(rows->table, column));
    return succeeded(pool_status(&config->pool), error);
}

static bool load_training_file(Loader *loader, Error *error) {
    Config *config = loader->config;
    Dataset *dataset = loader->dataset;
    LoadedRows *train = &loader->train;
    TRY(open_rows(loader, "data.file", config->data.file, &config->data.lines, &dataset->files[0],
                  train, error));
    FileRows *rows = dataset->files[0];
    dataset->train = train->source;
    if (!loader->stand_in) /* or else the targets were read first, and have set it */
        dataset->missing = config->data.missing;
    LeftOut left_out;
    TRY(columns_select(config, rows, dataset, &train->groups, error));
    TRY(!loader->stand_in || replace_target(loader->stand_in, rows, error));
    TRY(name_weights(config, rows, error));
    TRY(sift_training_rows(loader, rows, &left_out, error));
    TRY(notes_add_rows(dataset, rows, "", &left_out, error));
    TRY(notes_add_costliest_input(dataset, rows, &left_out, config->data.inputs.count > 0, error));
    TRY(columns_name(rows, dataset, error));
    nines_set_limits(&train->survey, dataset);
    train->has_sigma = config->data.sigma != NULL;
    TRY(categories_settle(rows, &train->survey, dataset, error));
    dataset->batch = survey_batch(&train->survey);
    TRY(check_magnitudes(config, train->path, &train->survey, dataset, error));
    const char **names = column_names(dataset->inputs, dataset->n_inputs, &dataset->pool);
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(config_set_inputs(config, names, dataset->n_inputs, error));
    return file_rows_settle(rows, error) &&
           group_column_add_intercept(config, train, dataset, error);
}

static bool load_test_file(Loader *loader, Error *error) {
    Dataset *dataset = loader->dataset;
    LoadedRows *test = &loader->test;
    if (loader->memory > 0)
        loader->memory = MAX(1, loader->memory - held_bytes(&dataset->files[0]->held));
    TRY(open_rows(loader, "data.test", loader->config->data.test, NULL, &dataset->files[1], test,
                  error));
    FileRows *rows = dataset->files[1];
    dataset->test = test->source;
    LeftOut left_out;
    TRY(columns_select_test(loader->config, dataset, rows, &test->groups, error));
    test->has_sigma = rows->has_sigma && rows->weighted;
    TRY(file_rows_sift(rows, &test->survey, &left_out, error));
    if (test->survey.n_rows == 0)
        return BAD_INPUT(error, "%s has no usable rows to test on", test->path);
    TRY(notes_add_rows(dataset, rows, "test ", &left_out, error));
    return file_rows_settle(rows, error) &&
           group_column_add_to_test(loader->config, test, dataset, error);
}

static bool load_rows(Loader *loader, Error *error) {
    const DataConfig *data = &loader->config->data;
    if (!data->file)
        return load_generated(loader, error);
    return load_training_file(loader, error) && (!data->test || load_test_file(loader, error));
}

static void count_bytes(Dataset *dataset) {
    dataset->held_bytes = dataset->reader_bytes = dataset->loading_bytes = 0;
    for (size_t i = 0; i < COUNT_OF(dataset->files) && dataset->files[i]; i++) {
        dataset->held_bytes += held_bytes(&dataset->files[i]->held);
        dataset->reader_bytes += file_rows_reader_bytes(dataset->files[i]);
        dataset->loading_bytes += dataset->files[i]->most_bytes;
    }
}

/* Making room may change how the rows are held. */
static bool settle_memory(Job *job, int64_t memory, Error *error) {
    const int64_t own = job->config.resources.memory;
    count_bytes(&job->dataset);
    TRY(room_for_neighbours(job, own > 0 ? own : memory, error));
    count_bytes(&job->dataset);
    return true;
}

bool job_load(const JobRequest *request, Job *job, Error *error) {
    *job = (Job){0};
    return config_load(request, &job->config, error) &&
           job_load_data(job, request->memory, NULL, error);
}

/* Rows may take three quarters of the node, which leaves room for the ranks to start. */
static Loader loader_of(Job *job, int64_t memory) {
    return (Loader){&job->config, &job->dataset, .memory = memory / 4 * 3};
}

bool job_load_rows(Job *job, int64_t memory, const StandIn *target, LoadedRows *train,
                   Error *error) {
    Loader loader = loader_of(job, memory);
    loader.stand_in = target;
    const bool ok = load_training_file(&loader, error);
    if (ok)
        survey_describe(&loader.train.survey, NULL, &job->dataset);
    *train = loader.train;
    return ok;
}

bool job_load_data(Job *job, int64_t memory, Referee *referee, Error *error) {
    Loader loader = loader_of(job, memory);
    const bool ok = load_rows(&loader, error) &&
                    prepare_job(&job->config, referee, &loader.train, &loader.test, &job->dataset,
                                &job->grid, error) &&
                    settle_memory(job, memory, error);
    pool_release(&loader.train.groups.pool);
    pool_release(&loader.test.groups.pool);
    survey_free(&loader.train.survey);
    survey_free(&loader.test.survey);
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
