#include "io/room.h"

#include "io/data/file_rows.h"
#include "prepare/default_grid.h"

static bool has_local_model(const Grid *grid) {
    for (int m = 0; m < grid->n_models; m++)
        if (grid->models[m].type->local)
            return true;
    return false;
}

/* On one rank, with the rows held. */
static bool would_fit(Job *job, int64_t memory, Error *error) {
    Job trial = {job->config, job->dataset, .grid = job->grid};
    const RowSource *train = job->dataset.train;
    trial.config.resources.group_size = 1;
    if (!train->held && !job->dataset.generated)
        trial.dataset.held_bytes +=
            (int64_t)sizeof(double) * train->n_rows * (train->n_inputs + 1 + job->dataset.weighted);
    const bool fits = plan_create(&trial, &(Machine){1, memory, .earlier_grouped_from = -1}, error);
    plan_free(&trial.plan);
    return fits;
}

static bool go_on_without(Job *job, Error *error) {
    Config *config = &job->config;
    int n_kept = 0;
    for (int e = 0; e < config->n_entries; e++)
        if (!entry_is_on_neighbours(&config->entries[e]))
            config->entries[n_kept++] = config->entries[e];
    config->n_entries = n_kept;
    grid_free(&job->grid);
    return grid_create(&job->config, &job->dataset, &job->grid, error) &&
           ADD_NOTE(&job->dataset, error,
                    "No gp on neighbours was tried, since the memory cannot hold it with all the "
                    "rows.");
}

bool room_for_neighbours(Job *job, int64_t memory, Error *error) {
    if (!has_local_model(&job->grid))
        return true;
    FileRows *rows = job->dataset.files[0];
    const bool must_hold = rows && !rows->source.held;
    if (job->config.lists_models)
        return !must_hold ||
               ((memory == 0 || would_fit(job, memory, error)) && file_rows_hold(rows, error));
    int64_t *room = &job->dataset.verdicts.room; /* a resumed job keeps its grid */
    if (*room == ROOM_UNKNOWN)
        *room = memory == 0 || would_fit(job, memory, error) ? ROOM_ENOUGH : ROOM_LACKING;
    return *room == ROOM_LACKING ? go_on_without(job, error)
                                 : !must_hold || file_rows_hold(rows, error);
}
