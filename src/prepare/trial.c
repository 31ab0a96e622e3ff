#include "prepare/trial.h"

#include <string.h>

#include "prepare/target_scale.h"
#include "rows/resampling.h"

#define LEAST_NOISE 3e-3 /* of the target's sd */
#define NO_WEIGHT 1e-8   /* a row with this share of its weight is predicted, but does not pull */

/* ---- The rows ---- */

/* So many rows are sorted before the sample is taken, so that their order does not matter. */
static int64_t rows_to_sort(const Dataset *dataset) {
    enum { MOST_CELLS = 1 << 20 };
    return MAX(MIN(MOST_CELLS / dataset->n_inputs, MAX_SAMPLE_ROWS), TRIAL_ROWS);
}

bool trial_create(Trial *trial, Config *config, Referee *referee, LoadedRows *train,
                  Dataset *dataset, Pool *pool, Error *error) {
    const int width = dataset->n_inputs + 2;
    *trial = (Trial){config, referee, train, .pool = pool,
                     .rows = {POOL_NEW(pool, double, (int64_t)TRIAL_CAPACITY *width),
                              POOL_NEW(pool, int64_t, TRIAL_CAPACITY), .width = width}};
    Sample *sample = &trial->sample;
    TRY(sample_draw(dataset, rows_to_sort(dataset), pool, sample, error));
    const int64_t n_table = sample->is_whole ? sample->n_rows : dataset->train->n_rows;
    sample->n_rows = MIN(sample->n_rows, TRIAL_ROWS);
    trial->share = (double)sample->n_rows / (double)n_table;
    TRY(default_candidates(config, dataset, &trial->whole.candidates, error));
    trial->whole.dataset = *dataset;
    trial->whole.dataset.weighted = true;
    return true;
}

static double *row_of(const Sample *rows, int64_t i) {
    return rows->values + i * rows->width;
}

static double *target_of(const Sample *rows, int64_t i) {
    return row_of(rows, i + 1) - 2;
}

static double *weight_of(const Sample *rows, int64_t i) {
    return row_of(rows, i + 1) - 1;
}

double trial_target(const Trial *trial, int row) {
    return *target_of(&trial->rows, row);
}

void trial_take_targets(Trial *trial, const double *targets) {
    for (int64_t i = 0; i < trial->rows.n_rows; i++)
        *target_of(&trial->rows, i) = targets[trial->rows.numbers[i]];
}

bool row_list_has(const RowList *list, int64_t row) {
    for (int k = 0; k < list->count; k++)
        if (list->rows[k] == row)
            return true;
    return false;
}

bool trial_seat(Trial *trial, const RowList *absent, const RowList *suspects, Error *error) {
    const Sample *sample = &trial->sample;
    Sample *rows = &trial->rows;
    int n = 0;
    for (int64_t i = 0; i < sample->n_rows; i++) {
        if (row_list_has(absent, sample->numbers[i]) || row_list_has(suspects, sample->numbers[i]))
            continue;
        *weight_of(rows, n) = 1;
        memcpy(row_of(rows, n), row_of(sample, i), sizeof(double) * sample->width);
        rows->numbers[n++] = sample->numbers[i];
    }
    trial->n_others = n;
    RowSource *source = trial->whole.dataset.train;
    for (int k = 0; k < suspects->count; k++, n++) {
        RowBlock place = {1, row_of(rows, n), target_of(rows, n), weight_of(rows, n)};
        TRY(source->read(source, (Span){suspects->rows[k], 1}, &place, error));
        rows->numbers[n] = suspects->rows[k];
    }
    rows->n_rows = n;
    return true;
}

bool trial_panel_of_others(const Trial *trial, Panel *panel, Error *error) {
    const Dataset *whole = &trial->whole.dataset;
    const int n = trial->n_others, n_inputs = whole->n_inputs;
    const RowBlock block = row_block_create(trial->pool, n, n_inputs);
    ArrayRows others = array_rows(n, n_inputs, block.x, n, block.t, block.weights);
    ArrayRows *source = POOL_COPY(trial->pool, others);
    Column *inputs = pool_copy(trial->pool, whole->inputs, sizeof(Column) * n_inputs);
    TRY(succeeded(pool_status(trial->pool), error));
    held_read(&(HeldRows){trial->rows.values, n, n, .width = trial->rows.width}, (Span){0, n},
              block.x, n, trial->rows.width);
    panel->dataset =
        (Dataset){&source->source, .weighted = true, .n_inputs = n_inputs, inputs, whole->target};
    Survey survey = {0};
    const bool ok = survey_source(&survey, &source->source, error);
    if (ok)
        survey_describe(&survey, NULL, &panel->dataset);
    survey_free(&survey);
    for (int d = 0; d < n_inputs; d++)
        if (inputs[d].kind == COLUMN_CATEGORY || inputs[d].scale.min == inputs[d].scale.max)
            inputs[d] = whole->inputs[d];
    return ok && default_candidates(trial->config, &panel->dataset, &panel->candidates, error);
}

/* ---- The fit ---- */

/* Those of `transform: auto`, whatever the config says, so that a resolved one has the same. */
static bool find_scales(const Trial *trial, int64_t n_rows, ScaleSet *scales, Error *error) {
    Config config = *trial->config;
    config.data.transform = TRANSFORM_AUTO;
    Dataset ranged = {.target.scale = {.min = INFINITY, .max = -INFINITY}};
    marlik_scale *range = &ranged.target.scale;
    for (int64_t i = 0; i < n_rows; i++) {
        range->min = MIN(range->min, *target_of(&trial->rows, i));
        range->max = MAX(range->max, *target_of(&trial->rows, i));
    }
    return target_scales(trial->train, &config, &ranged, scales, error);
}

/* A suspect that is only predicted borrows a target, which keeps its own out of every sum. */
static Sample cast_rows(const Trial *trial, Role role, Pool *pool) {
    Sample rows = trial->rows;
    rows.n_rows = role == SUSPECTS_ABSENT ? trial->n_others : rows.n_rows;
    rows.values = pool_copy(pool, rows.values, sizeof(double) * rows.n_rows * rows.width);
    for (int64_t i = trial->n_others; rows.values && i < rows.n_rows; i++) {
        *weight_of(&rows, i) *= role == SUSPECTS_FITTED ? trial->share : NO_WEIGHT;
        *target_of(&rows, i) = *target_of(&rows, role == SUSPECTS_FITTED ? i : 0);
    }
    return rows;
}

static bool run_heat(const Trial *trial, const Panel *panel, Models models, Heat heat,
                     HeatResult *result, Error *error) {
    const Candidates *candidates = &panel->candidates;
    ModelEntry entries[MAX_CANDIDATES];
    PartEntry line = {.family = MARLIK_LINEAR};
    if (models == LINE)
        entries[heat.n_entries++] = (ModelEntry){&line, 1, .where = candidates->entries[0].where};
    for (int c = 0; models != LINE && c < candidates->count; c++) {
        const ModelEntry *entry = &candidates->entries[c];
        if (panel->bars_logarithms && entry->log.count > 0)
            continue;
        if (candidates->costs[c] == COST_SLIGHT ||
            (models == PROCESSES && entry_is_process(entry) &&
             entry->parts[0].forms.items[0] != FORM_ROUGH &&
             entry->parts[0].smoothnesses.items[0] == SMOOTHNESS_5_2))
            entries[heat.n_entries++] = *entry;
    }
    heat.entries = entries;
    return heat_run(trial->referee, trial->config, &panel->dataset, &heat, result, error);
}

static bool choose_scale(const Trial *trial, const Panel *panel, Heat *heat, Error *error) {
    ScaleSet scales;
    TRY(find_scales(trial, heat->sample.n_rows, &scales, error));
    Standing standings[MAX_CANDIDATES];
    HeatResult result = {.standings = standings};
    double best = -INFINITY;
    for (Transform g = 0; g < TRANSFORM_AUTO && scales != SCALE_BIT(TRANSFORM_NONE); g++) {
        if (!(scales & SCALE_BIT(g)))
            continue;
        TRY(run_heat(trial, panel, LADDERS, (Heat){heat->sample, .transform = g}, &result, error));
        if (standings[result.winner].log_evidence > best) {
            best = standings[result.winner].log_evidence;
            heat->transform = g;
        }
    }
    return true;
}

static void describe(const Trial *trial, const Heat *heat, const HeatResult *result,
                     TrialFit *fit) {
    const TransformType *g = &transform_types[heat->transform];
    double mean = 0, spread = 0, missed = 0;
    for (int i = 0; i < trial->n_others; i++)
        mean += g->forward(*target_of(&trial->rows, i)) / trial->n_others;
    for (int i = 0; i < heat->sample.n_rows; i++) {
        const double t = *target_of(&trial->rows, i), root = sqrt(*weight_of(&trial->rows, i));
        const double predicted = g->forward(*target_of(&heat->sample, i)) - result->residuals[i];
        fit->residuals[i] = root * (g->forward(t) - predicted);
        if (i >= trial->n_others || isnan(predicted))
            continue;
        fit->errors[i] = root * (t - g->back(predicted));
        fit->sds[i] = root * (g->back(g->forward(t) + sqrt(result->variances[i])) - t);
        spread += square(g->forward(t) - mean);
        missed += square(result->residuals[i]);
    }
    fit->has_noise = missed > square(LEAST_NOISE) * spread;
}

bool trial_fit(const Trial *trial, const Panel *panel, Role role, Models models, TrialFit *fit,
               Error *error) {
    bool varies = false;
    fit->has_noise = false;
    for (int i = 0; i < TRIAL_CAPACITY; i++)
        fit->residuals[i] = NAN;
    for (int i = 0; i < trial->n_others; i++) {
        fit->errors[i] = fit->sds[i] = NAN;
        varies |= *target_of(&trial->rows, i) != *target_of(&trial->rows, 0);
    }
    if (!varies)
        return true;
    LOCAL_POOL pool = {0};
    Heat heat = {cast_rows(trial, role, &pool), TRANSFORM_NONE, .wants_errors = true};
    Standing standings[MAX_CANDIDATES];
    double residuals[TRIAL_CAPACITY], variances[TRIAL_CAPACITY];
    HeatResult result = {standings, .residuals = residuals, variances};
    TRY(succeeded(pool_status(&pool), error));
    TRY(models < LADDERS || choose_scale(trial, panel, &heat, error));
    TRY(run_heat(trial, panel, models, heat, &result, error));
    describe(trial, &heat, &result, fit);
    return true;
}
