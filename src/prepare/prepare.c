#include "prepare/prepare.h"

#include "prepare/checks.h"
#include "prepare/codes.h"
#include "prepare/copies.h"
#include "prepare/custom_terms.h"
#include "prepare/default_grid.h"
#include "prepare/groups.h"
#include "prepare/outliers.h"
#include "prepare/size_trial.h"
#include "prepare/target_scale.h"
#include "rows/median.h"

/* Past this many values, logarithms are surveyed only if a model takes them. */
enum { FEW_VALUES = 1 << 22 };

typedef struct {
    Config *config;
    LoadedRows *train, *test;
    Dataset *dataset;
    Grid *grid;
    uint64_t untransformed_hash; /* which, unlike that of g(t), is the same with any C library */
} Preparation;

/* After any change to the rows of a file. */
static void describe_rows(const Preparation *self) {
    survey_describe(&self->train->survey, self->test->store ? &self->test->survey : NULL,
                    self->dataset);
}

/* Codes for a missing value are sought among the rows that stay, in the target's own units. */
static bool revise_rows(Preparation *self, Error *error) {
    Dataset *dataset = self->dataset;
    describe_rows(self);
    if (self->config->data.outliers != OUTLIERS_KEEP)
        TRY(outliers_set_aside(self->train, dataset, error));
    TRY(codes_note(self->train, dataset, error));
    describe_rows(self);
    self->untransformed_hash = dataset->hash;
    TRY(target_scale_apply(self->train, self->test, self->config, dataset, error));
    describe_rows(self);
    return true;
}

static bool test_forbids_log(const LoadedRows *test, int input) {
    return test->store && test->survey.columns[input].min <= 0;
}

static bool choose_default_grid(const Preparation *self, Error *error) {
    Config *config = self->config;
    Dataset *dataset = self->dataset;
    PilotChoices *pilot = &dataset->pilot;
    for (int d = 0; d < dataset->n_inputs; d++)
        dataset->inputs[d].log_scale.log &= !test_forbids_log(self->test, d);
    bool is_cut = false;
    TRY(survey_logarithms(dataset, error));
    TRY(default_grid_choose(config, dataset, NULL, &is_cut, error));
    if (!is_cut)
        return true;
    /* The request identifies generated rows, whose last bits may differ between machines. */
    const uint64_t hash = dataset->generated ? config->request_hash : self->untransformed_hash;
    TRY(pilot->detail_hash == hash || size_trial_run(config, dataset, &pilot->detail, error));
    pilot->detail_hash = hash;
    return default_grid_choose(config, dataset, &pilot->detail, &is_cut, error);
}

/* The grid decides whether copies matter, but the size of a process depends on the rows. So the
 * grid is expanded again if any were merged. */
static bool expand_grid_and_merge_copies(const Preparation *self, Error *error) {
    const Config *config = self->config;
    Dataset *dataset = self->dataset;
    Grid *grid = self->grid;
    TRY(grid_create(config, dataset, grid, error));
    for (int i = 0; i < grid->notes.count; i++)
        TRY(ADD_NOTE(dataset, error, "%s", grid->notes.items[i]));
    if (!dataset->generated && copies_matter(config->data.duplicates, &self->train->survey, grid))
        TRY(copies_merge(self->train, dataset, error));
    if (dataset->n_merged == 0)
        return true;
    TRY(check_row_count(config, self->train->path, dataset->train->n_rows, dataset->n_merged,
                        "are copies", error));
    describe_rows(self);
    grid_free(grid);
    return grid_create(config, dataset, grid, error);
}

static bool survey_scales(const Preparation *self, Error *error) {
    Dataset *dataset = self->dataset;
    Grid *grid = self->grid;
    bool wants_logarithms = dataset->train->n_rows <= FEW_VALUES / dataset->n_inputs;
    for (const Model *model = grid->models; model < grid->models + grid->n_models; model++)
        for (int d = 0; model->spec.log && d < dataset->n_inputs; d++)
            wants_logarithms |= model->spec.log[d];
    TRY(custom_terms_survey(grid, self->train, self->test, dataset, error));
    TRY(!wants_logarithms || survey_logarithms(dataset, error));
    grid_update_scales(grid, dataset);
    return true;
}

static bool check_test_logarithms(const Preparation *self, Error *error) {
    const Grid *grid = self->grid;
    LoadedRows *test = self->test;
    for (const Model *model = grid->models; model < grid->models + grid->n_models; model++)
        for (int d = 0; model->spec.log && d < self->dataset->n_inputs; d++) {
            if (!model->spec.log[d] || !test_forbids_log(test, d))
                continue;
            int64_t row = 0;
            TRY(loaded_rows_find(test, d, test->survey.columns[d].min, &row, error));
            return loaded_rows_refuse(
                test, row, error,
                "column '%s' is not positive, but the model at %s takes its logarithm",
                self->dataset->inputs[d].name, model->where);
        }
    return true;
}

bool prepare_job(Config *config, LoadedRows *train, LoadedRows *test, Dataset *dataset, Grid *grid, Error *error) {
    Preparation self = {config, train, test, dataset, .grid = grid};
    TRY(dataset->generated || revise_rows(&self, error));
    TRY(config->n_entries > 0 || choose_default_grid(&self, error));
    TRY(expand_grid_and_merge_copies(&self, error));
    TRY(survey_scales(&self, error));
    if (config->replicates == AUTO)
        config->replicates = default_replicates(grid, dataset);
    if (config->data.transform != TRANSFORM_NONE)
        dataset->hash = self.untransformed_hash;
    TRY(target_scale_find_evidence(config, dataset, error));
    TRY(!config->data.group_by || groups_assign(train, config->data.group_by, dataset, error));
    TRY(median_weight(train->source, &train->survey, &dataset->median_weight, error));
    return check_heaviest_row(config, train, dataset->median_weight, error) &&
           check_test_logarithms(&self, error);
}
