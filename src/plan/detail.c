#include "plan/detail.h"

#include "grid/limits.h"
#include "plan/plan.h"
#include "prepare/pilot_models.h"
#include "stage/learner/learner.h"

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

static bool contend(const Job *job, int index, Contender *best, Error *error) {
    const Model *model = &job->grid.models[index];
    const RowSet rows = job_rows(job, FULL_DATA);
    Learner learner;
    const bool ok = learner_open(&learner, job, job_design(job, index), error) &&
                    learner_load(&learner, &rows, error) && learner_tune(&learner, NULL, error);
    const Contender own = {model, learner.evidence.log_evidence,
                           model_is_process(model) ? learner.evidence.gamma : model->n_basis};
    learner_close(&learner);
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

static bool race(const Job *job, Detail *detail, Error *error) {
    Contender series = {.log_evidence = -INFINITY}, process = series;
    for (int m = 0; m < job->grid.n_models; m++) {
        const Model *model = &job->grid.models[m];
        TRY(!model_is_tuned(model) ||
            contend(job, m, model_is_process(model) ? &process : &series, error));
    }
    const double n_rows = (double)job->dataset.train->n_rows;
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

bool detail_measure(const Job *job, Detail *detail, Error *error) {
    RowSource *train = job->dataset.train;
    const int64_t wanted =
        MIN(MAX(train->n_rows / ROWS_PER_SAMPLED_ROW, TRIAL_ROWS), MOST_SAMPLED_ROWS);
    const RowSet set = row_set_sample((RowSet){train, .replicate = FULL_DATA}, wanted);
    Sample sample = {{row_set_all(&set).count, train->n_inputs, read_sample}, set};
    Job small = {job->config, .dataset = job->dataset}; /* which borrows both */
    small.config.replicates = 0;
    small.config.resources.group_size = 1;
    small.dataset.train = &sample.source;
    small.dataset.test = NULL;
    const Machine boundless = {1, INT64_MAX / 4, .earlier_grouped_from = -1};
    const bool ok = grid_create(&small.config, &small.dataset, &small.grid, error) &&
                    plan_create(&small, &boundless, error) && race(&small, detail, error);
    plan_free(&small.plan);
    grid_free(&small.grid);
    return ok;
}
