#include "prepare/size_trial.h"

#include "grid/grid.h"
#include "model/fitted.h"
#include "model/inducing/centres.h"
#include "prepare/pilot_models.h"

/* Rank 0 fits alone, so the sample stays a small part of the job. */
enum { ROWS_PER_SAMPLED_ROW = 128, MOST_SAMPLED_ROWS = 1000 };

#define SERIES_LEAD 0.05 /* nats a row, or about 5% of the error, which a process soon makes up */
#define CENTRES_PER_WEIGHT 3 /* what they leave out is then a few percent of the noise */

typedef struct {
    RowSource source;
    RowSet set;
} Sample;

static bool read_sample(RowSource *source, Span rows, RowBlock *block, Error *error) {
    return row_set_read(&((Sample *)source)->set, rows, block, error);
}

typedef struct {
    const Model *model;
    double log_evidence;
    double size; /* a series' functions, or a process's well-determined weights */
} Contender;

static bool contend(const Config *config, const Dataset *sample, const Model *model,
                    Contender *best, Error *error) {
    const RowSet rows = config_rows(config, sample);
    const FitSettings settings = config_fit_settings(config, sample, model);
    Fitted fitted = fitted_open(model, &settings, &rows, NULL);
    const bool ok = fitted_fit_rows(&fitted, &rows, error);
    const Contender own = {model, fitted.fit.log_evidence,
                           model->spec.is_process ? fitted.fit.gamma : model->n_basis};
    fitted_close(&fitted);
    /* Of two that are about level, the smaller will do. */
    if (own.log_evidence - best->log_evidence > copysign(CLEAR_GAIN, own.size - best->size))
        *best = own;
    return ok;
}

/* The weights are taken to grow as the root of the rows, up to TUNING_ROWS. A function that needs
 * half of the usual centres is rough, and gains from every one. */
static int64_t centres_needed(double n_weights, double n_rows) {
    const double centres = CENTRES_PER_WEIGHT * n_weights * sqrt(TUNING_ROWS / n_rows);
    return 2 * centres > USUAL_CENTRES ? USUAL_CENTRES : (int64_t)centres;
}

static bool race(const Config *config, const Dataset *sample, const Grid *grid, Detail *detail,
                 Error *error) {
    Contender series = {.log_evidence = -INFINITY}, process = series;
    for (const Model *model = grid->models; model < grid->models + grid->n_models; model++)
        TRY(!model->type->is_tuned ||
            contend(config, sample, model, model->spec.is_process ? &process : &series, error));
    const double n_rows = (double)sample->train->n_rows;
    *detail = (Detail){0};
    if (process.model) {
        detail->form = process.model->spec.process.form;
        detail->smoothness = process.model->spec.process.smoothness;
        detail->centres = centres_needed(process.size, n_rows);
    }
    if (series.model && series.log_evidence > process.log_evidence + SERIES_LEAD * n_rows &&
        series.model->spec.parts[0].interactions != 1) {
        detail->shrinkage = series.model->spec.shrinkage;
        detail->degree = series.model->spec.parts[0].size;
    }
    return true;
}

bool size_trial_run(const Config *config, const Dataset *dataset, Detail *detail, Error *error) {
    RowSource *train = dataset->train;
    const int64_t wanted =
        MIN(MAX(train->n_rows / ROWS_PER_SAMPLED_ROW, TRIAL_ROWS), MOST_SAMPLED_ROWS);
    const RowSet set = row_set_sample((RowSet){train, .replicate = FULL_DATA}, wanted);
    Sample sample = {{row_set_all(&set).count, train->n_inputs, read_sample}, set};
    Dataset small = *dataset;
    small.train = &sample.source;
    Grid grid;
    const bool ok =
        grid_create(config, &small, &grid, error) && race(config, &small, &grid, detail, error);
    grid_free(&grid);
    return ok;
}
