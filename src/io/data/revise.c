#include "io/data/revise.h"

#include <inttypes.h>
#include <math.h>

#include "io/data/notes.h"
#include "prepare/pilot.h"

static bool revise_held(FileRows *rows, RowBlock *block, Revision revision, Error *error) {
    /* Packed in place, since the rows that stay never overtake those being read. */
    HeldRows kept = {
        .values = rows->held.values, .capacity = rows->held.capacity, .width = rows->held.width};
    enum { BLOCK = 256 };
    int64_t lines[BLOCK];
    bool ok = true;
    FOR_PARTS (span, ((Span){0, rows->source.n_rows}), MIN(BLOCK, block->capacity)) {
        held_read(&rows->held, span, block->x, block->capacity, kept.width);
        for (int64_t i = 0; i < span.count; i++)
            lines[i] = held_line(&rows->held, span.first + i);
        const int64_t count =
            revision_apply(&revision, block, rows->source.n_inputs, lines, span.count);
        ok = ok && held_append(&kept, block->x, block->capacity, lines, count, error);
    }
    rows->held.values = NULL;
    file_rows_adopt(rows, kept, rows->source.n_inputs, rows->weighted);
    return ok;
}

/* Long data take the revision whenever a slab is read. */
static bool revise(SurveyedRows file, Revision revision, Error *error) {
    FileRows *rows = file.rows;
    if (!rows->table)
        return revise_held(rows, &file.survey->block, revision, error) &&
               survey_source(file.survey, &rows->source, error);
    if (revision.n_lines == 0)
        rows->revision.transform = revision.transform;
    else
        rows->revision = revision;
    LeftOut left_out;
    return file_rows_sift(rows, file.survey, &left_out, error);
}

static bool choose_wild_rows(FileRows *rows, Dataset *dataset, Error *error) {
    WildRows wild;
    TRY(pilot_find_wild_rows(dataset, &wild, error));
    dataset->pilot = (PilotChoices){dataset->hash, wild.count, .growth = wild.growth};
    for (int i = 0; i < wild.count; i++)
        TRY(file_rows_line(rows, wild.rows[i], &dataset->pilot.wild_lines[i], error));
    return true;
}

bool revise_wild_rows(SurveyedRows train, Dataset *dataset, Error *error) {
    const PilotChoices *pilot = &dataset->pilot;
    TRY(pilot->wild_hash == dataset->hash || choose_wild_rows(train.rows, dataset, error));
    if (pilot->n_wild == 0)
        return true;
    Revision revision = {.n_lines = (int)pilot->n_wild};
    const char *list = "";
    for (int i = 0; i < revision.n_lines && list; i++) {
        revision.lines[i] = pilot->wild_lines[i];
        list = pool_printf(&dataset->pool, "%s%s%" PRId64, list,
                           i == 0                     ? ""
                           : i + 1 < revision.n_lines ? ", "
                                                      : " and ",
                           revision.lines[i]);
    }
    const bool one = revision.n_lines == 1;
    TRY(succeeded(pool_status(&dataset->pool), error));
    return notes_add(
               dataset,
               pool_printf(
                   &dataset->pool,
                   "Set aside %s%s %s: with %s, the error in predicting the other rows is %.*f "
                   "times as "
                   "large. Check for a mistyped value ('--set data.outliers=keep' fits every row).",
                   train.rows->row_word, one ? "" : "s", list, one ? "it" : "them",
                   pilot->growth < 10, pilot->growth),
               error) &&
           revise(train, revision, error);
}

static double least_target(SurveyedRows file) {
    return file.rows ? file.survey->columns[file.survey->n_inputs].min : INFINITY;
}

static bool check_targets(SurveyedRows file, Transform transform, const char *target,
                          Error *error) {
    if (!file.rows || transform_takes(transform, least_target(file)))
        return true;
    int64_t line = 0;
    TRY(file_rows_find(file.rows, file.survey, file.survey->n_inputs, least_target(file), &line,
                       error));
    return BAD_INPUT(error,
                     "%s: %s %" PRId64 ": '%s' is %g, but under 'transform: %s' it must be %s",
                     file.path, file.rows->row_word, line, target, least_target(file),
                     transform_name(transform), transform_types[transform].domain);
}

bool revise_target(SurveyedRows train, SurveyedRows test, Config *config, Dataset *dataset,
                   Error *error) {
    Transform *transform = &config->data.transform;
    /* Stated errors and a fixed alpha or beta are in the target's own units. */
    const bool has_units = config->data.sigma || config->prior.alpha > 0 ||
                           config->prior.beta > 0 ||
                           config->prior.intercept != MARLIK_INTERCEPT_FLAT;
    if (*transform == TRANSFORM_AUTO &&
        (has_units || fmin(least_target(train), least_target(test)) <= 0))
        *transform = TRANSFORM_NONE;
    if (*transform == TRANSFORM_NONE) {
        dataset->pilot.gain = 0;
        return true;
    }
    if (*transform != TRANSFORM_AUTO)
        TRY(check_targets(train, *transform, dataset->target.name, error) &&
            check_targets(test, *transform, dataset->target.name, error));
    PilotChoices *pilot = &dataset->pilot;
    if (pilot->transform_hash != dataset->hash) {
        TRY(pilot_choose_transform(dataset, transform, &pilot->gain, error));
        pilot->transform_hash = dataset->hash;
        pilot->transform = *transform;
    }
    *transform = (Transform)pilot->transform;
    const Revision revision = {.transform = *transform};
    return *transform == TRANSFORM_NONE ||
           (revise(train, revision, error) && (!test.rows || revise(test, revision, error)));
}

bool find_transform_evidence(const Config *config, Dataset *dataset, Error *error) {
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
