#include "prepare/prepare.h"

#include "prepare/bounds.h"
#include "prepare/checks.h"
#include "prepare/codes.h"
#include "prepare/copies.h"
#include "prepare/custom_terms.h"
#include "prepare/groups.h"
#include "prepare/outliers.h"
#include "prepare/race.h"
#include "prepare/sweeps.h"
#include "prepare/target_scale.h"
#include "prepare/test_rows.h"
#include "rows/median.h"

typedef struct {
    Config *config;
    Referee *referee;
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
    TRY(copies_drop(self->config, self->train, dataset, error));
    describe_rows(self);
    if (self->config->data.outliers != OUTLIERS_KEEP)
        TRY(outliers_set_aside(self->config, self->referee, self->train, dataset, error));
    TRY(codes_note(self->train, dataset, error));
    describe_rows(self);
    self->untransformed_hash = dataset->hash;
    return bounds_resolve(self->train, self->config, dataset, error);
}

static bool choose_scale_and_models(Preparation *self, Error *error) {
    Config *config = self->config;
    Dataset *dataset = self->dataset;
    /* The request identifies generated rows and scores, whose last bits differ between machines. */
    const bool is_computed = dataset->generated || config->component > 0;
    Race race = {config, dataset, self->referee,
                 .hash = is_computed ? config->request_hash : self->untransformed_hash};
    TRY(target_scales(self->train, config, dataset, &race.scales, error) && race_run(&race, error));
    const Revision revision = {.transform = config->data.transform,
                               .reweighs = self->train->has_sigma};
    if (revision.transform == TRANSFORM_NONE)
        return true;
    TRY(self->train->store->revise(self->train, revision, error));
    describe_rows(self);
    return true;
}

static bool expand_grid(const Preparation *self, Error *error) {
    for (int e = 0; e < self->config->n_entries; e++)
        TRY(self->config->entries[e].log.count == 0 || survey_logarithms(self->dataset, error));
    return grid_create(self->config, self->dataset, self->grid, error);
}

/* The grid decides whether copies matter, but the size of a process depends on the rows. So the
 * grid is expanded again if any were merged. */
static bool expand_grid_and_merge_copies(const Preparation *self, Error *error) {
    const Config *config = self->config;
    Dataset *dataset = self->dataset;
    Grid *grid = self->grid;
    TRY(expand_grid(self, error));
    for (int i = 0; i < grid->notes.count; i++)
        TRY(ADD_NOTE(dataset, error, "%s", grid->notes.items[i]));
    const int64_t n_rows = dataset->train->n_rows;
    TRY(dataset->generated || copies_merge(config, grid, self->train, dataset, error));
    if (dataset->train->n_rows == n_rows)
        return true;
    describe_rows(self);
    grid_free(grid);
    return expand_grid(self, error);
}

static bool survey_scales(const Preparation *self, Error *error) {
    Dataset *dataset = self->dataset;
    Grid *grid = self->grid;
    TRY(custom_terms_survey(grid, self->train, self->test, dataset, error));
    grid_update_scales(grid, dataset);
    return true;
}

bool prepare_job(Config *config, Referee *referee, LoadedRows *train, LoadedRows *test,
                 Dataset *dataset, Grid *grid, Error *error) {
    Preparation self = {config, referee, train, test, dataset, .grid = grid};
    TRY(dataset->generated || revise_rows(&self, error));
    TRY(choose_scale_and_models(&self, error));
    TRY(expand_grid_and_merge_copies(&self, error));
    TRY(survey_scales(&self, error));
    if (config->data.transform != TRANSFORM_NONE)
        dataset->hash = self.untransformed_hash;
    TRY(target_scale_find_evidence(config, dataset, error));
    TRY(dataset->generated || groups_assign(config, train, dataset, error));
    TRY(!config->check || !config->calibrate || sweeps_find(train, dataset, error));
    TRY(median_weight(train->source, &train->survey, &dataset->median_weight, error));
    return check_heaviest_row(config, train, dataset->median_weight, error) &&
           test_rows_conform(test, config->data.transform, grid, dataset, error);
}
