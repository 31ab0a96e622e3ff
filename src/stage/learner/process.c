/* A Gaussian process among its rows: all of them, or the sample that tunes one on centres. */
#include "base/status.h"
#include "model/dual/season.h"
#include "predict/process_inputs.h"
#include "stage/learner/learner.h"
#include "stage/payload.h"

typedef struct {
    Process process;
    SeasonWork season;
    marlik_scale *scales;
    Points inputs, new_inputs;
    double *targets, *weights;
} ProcessWork;

static const ProcessSpec *spec_of(const Job *job, const Design *design) {
    return &job->grid.models[design->lead].spec.process;
}

static int most_rows(const Job *job, const Design *design) {
    const int64_t n_rows = job->dataset.train->n_rows;
    return (int)(design->kind == DESIGN_CENTRES ? MIN(n_rows, TUNING_ROWS) : n_rows);
}

static int most_theta(const Job *job, const Model *model) {
    return model_covariance(model, &job->dataset).n_theta;
}

static double fit_seconds(const Job *job, const Design *design, double n_rows, bool warm) {
    const Covariance covariance = model_covariance(&job->grid.models[design->lead], &job->dataset);
    const bool seeks = !warm && spec_of(job, design)->period == AUTO;
    return process_tune_seconds(&covariance, (int)ceil(n_rows), warm) +
           (seeks ? season_seconds((int)n_rows) : 0);
}

static double mean_seconds(const Job *job, const Design *design) {
    const Covariance covariance = model_covariance(&job->grid.models[design->lead], &job->dataset);
    return covariance_seconds(&covariance) * most_rows(job, design);
}

static void *work_new(Pool *pool, const Job *job, const Design *design) {
    const ProcessSpec *spec = spec_of(job, design);
    const int n_rows = most_rows(job, design);
    const ProcessWork work = {
        .process = process_new(pool, n_rows, spec->n_inputs, design->n_theta),
        .season = season_work_new(pool, spec->period == AUTO ? n_rows : 0, spec->n_inputs),
        .scales = POOL_NEW(pool, marlik_scale, job->dataset.n_inputs),
        .inputs = points_new(pool, n_rows, spec->n_inputs),
        .new_inputs = points_new(pool, MAX_READ_ROWS, spec->n_inputs),
        .targets = POOL_NEW(pool, double, n_rows),
        .weights = POOL_NEW(pool, double, n_rows),
    };
    ProcessWork *kept = POOL_NEW(pool, ProcessWork, 1);
    if (pool->exhausted)
        return NULL;
    model_scales(&job->grid.models[design->lead], &job->dataset, work.scales);
    *kept = work;
    return kept;
}

static void add_points(const Learner *self, int n_rows, Points *points) {
    const RowBlock *block = &self->stream.block;
    process_add_points(spec_of(self->job, self->design), ((ProcessWork *)self->work)->scales,
                       block->x, block->capacity, n_rows, points);
}

static bool load(Learner *self, const RowSet *set, Error *error) {
    ProcessWork *work = self->work;
    RowBlock *block = &self->stream.block;
    work->inputs.n = 0;
    self->n_present = 0;
    FOR_PARTS (rows, row_set_all(set), block->capacity) {
        TRY(row_set_read(set, rows, block, error));
        add_points(self, (int)rows.count, &work->inputs);
        self->n_present += row_block_copy_targets(block, rows, work->targets, work->weights);
    }
    return true;
}

static marlik_status tune(Learner *self, const marlik_prior *prior, const ThetaStart *start,
                          const Hyperparameters *full) {
    ProcessWork *work = self->work;
    Hyperparameters *tuning = self->tuning;
    const ProcessSpec *spec = spec_of(self->job, self->design);
    const ProcessRows rows = {work->inputs, work->targets, work->weights};
    Covariance covariance;
    tuning->period = full ? full->period : process_given_period(spec, work->scales);
    if (!full && spec->period == AUTO) {
        PASS(process_covariance(spec, work->scales, 0, &covariance));
        PASS(season_find(&work->season, &rows, covariance.is_category, spec->season_input,
                         &tuning->period));
    }
    ThetaOptimum tuned;
    PASS(process_covariance(spec, work->scales, tuning->period, &covariance));
    PASS(process_tune(&work->process, &covariance, &rows, prior, start, &tuned));
    self->evidence = tuned.evidence;
    tuning->laplace = tuned.laplace;
    tuning->n_theta = covariance.n_theta;
    append_values(tuning->values, tuned.theta, covariance.n_theta);
    return MARLIK_OK;
}

const Covariance *learner_covariance(const Learner *self) {
    return &((const ProcessWork *)self->work)->process.covariance;
}

static marlik_status predict(Learner *self, int n_rows, double *means, double *variances) {
    ProcessWork *work = self->work;
    work->new_inputs.n = 0;
    add_points(self, n_rows, &work->new_inputs);
    process_predict(&work->process, &work->new_inputs, means, variances);
    return MARLIK_OK;
}

static bool predict_set(Learner *self, RowSet set, double *means, Error *error) {
    FOR_PARTS (rows, row_set_all(&set), self->stream.block.capacity) {
        TRY(row_set_read(&set, rows, &self->stream.block, error));
        TRY(succeeded(predict(self, (int)rows.count, means + rows.first, NULL), error));
    }
    return true;
}

/* See DESIGN_PROCESS. */
static bool list_predictions(Learner *self, bool all, double *weights, Error *error) {
    const Job *job = self->job;
    double *at_test = weights + 1 + job->dataset.train->n_rows;
    return (!all || predict_set(self, job_rows(job, FULL_DATA), weights + 1, error)) &&
           (!job->dataset.test ||
            predict_set(self, job_test_rows(job, self->design), at_test, error));
}

static marlik_status leave_one_out(Learner *self, double *residuals, double *variances) {
    dual_form_leave_one_out(((ProcessWork *)self->work)->process.model, residuals, variances);
    return MARLIK_OK;
}

const LearnerType process_learner = {most_theta, fit_seconds,      mean_seconds, work_new,     load,
                                     tune,       list_predictions, predict,      leave_one_out};
