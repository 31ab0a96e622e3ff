#include "cli/heats.h"

#include <math.h>

#include "cli/commands.h"
#include "cli/crew.h"
#include "cli/terminal.h"
#include "cluster/scheduler.h"
#include "io/data/file_rows.h"
#include "stage/held_out.h"

/* Collective: rank 0's word on whether a heat follows. */
static bool another_follows(int follows) {
    world_broadcast(&follows, sizeof follows);
    return follows;
}

/* Sharing the job renames its columns, so it needs its own. */
static bool make_job(const Config *config, const Dataset *dataset, HeldRows rows, Job *job,
                     Error *error) {
    *job = (Job){*config, .dataset = *dataset};
    Dataset *own = &job->dataset;
    own->inputs = pool_copy(&own->pool, dataset->inputs, sizeof(Column) * dataset->n_inputs);
    own->files[0] = POOL_NEW(&own->pool, FileRows, 1);
    if (!succeeded(pool_status(&own->pool), error)) {
        held_free(&rows);
        return false;
    }
    file_rows_adopt(own->files[0], rows, own->n_inputs, own->weighted);
    own->train = &own->files[0]->source;
    return grid_create(&job->config, own, &job->grid, error);
}

static void report(const Job *job, const Results *results, HeatResult *result) {
    for (int e = 0; e < job->config.n_entries; e++)
        result->standings[e] = (Standing){-INFINITY, 0};
    for (int m = 0; m < job->grid.n_models; m++) {
        Standing *standing = &result->standings[job->grid.models[m].entry];
        if (results->fits[m].log_evidence > standing->log_evidence)
            *standing = (Standing){results->fits[m].log_evidence, results->fits[m].gamma};
    }
    result->winner = job->grid.models[results->best_model].entry;
    for (int64_t i = 0; job->config.folds > 0 && i < job->dataset.train->n_rows; i++) {
        const bool is_known = results->best_errors && i < held_out_rows(job);
        result->residuals[i] =
            is_known ? held_out_view(job, results->best_errors).residuals[i] : NAN;
        result->variances[i] =
            is_known ? held_out_view(job, results->best_errors).variances[i] : NAN;
    }
}

static bool lead(Crew *crew, Study **study, HeatResult *result, Error *error) {
    const Results *results = NULL;
    Load load;
    const bool ok = study_create(&crew->job, study, error) &&
                    scheduler_lead(&crew->loop, &crew->job, *study, NULL, &load, error) &&
                    study_finish(*study, &results, error);
    if (ok)
        report(&crew->job, results, result);
    else
        (void)report_error(error);
    scheduler_dismiss(&crew->loop);
    return ok;
}

/* Collective. `result` is NULL but on rank 0. */
static bool run_heat(Crew *crew, HeatResult *result, Error *error) {
    Study *study = NULL;
    const bool started = crew_start(crew, -1, error);
    if (started && !result)
        scheduler_work(&crew->loop);
    if (started && !world_agree(!result || lead(crew, &study, result, error), error)) {
        crew_halt(crew, error->code);
        crew_exit(error->code);
    }
    study_free(study);
    return started;
}

static bool referee_run(Referee *referee, const Config *config, const Dataset *dataset,
                        HeldRows rows, HeatResult *result, Error *error) {
    Crew crew = {.world = ((Heats *)referee)->world};
    const bool ok = make_job(config, dataset, rows, &crew.job, error) && another_follows(true) &&
                    run_heat(&crew, result, error);
    crew_free(&crew);
    return ok;
}

Heats heats_create(const World *world) {
    return (Heats){{referee_run}, *world};
}

void heats_end(void) {
    (void)another_follows(false);
}

void heats_serve(const World *world) {
    while (another_follows(false)) {
        Crew crew = {.world = *world};
        Error error;
        (void)run_heat(&crew, NULL, &error); /* rank 0 has the same error, and fails to load */
        crew_free(&crew);
    }
}
