/* FEATURES: the rows -> the context from which a design's other tasks make its columns. For a
 * spanned design those are the features themselves. For a process on centres they are theta, tuned
 * on a fixed sample, and the centres, chosen from a larger one. */
#include "predict/process_inputs.h"
#include "rows/survey.h"
#include "stage/stage.h"

static int centre_sample_size(const Job *job) {
    return (int)MIN(job->dataset.train->n_rows, MAX_CENTRE_SAMPLE);
}

static StagePlan plan(const Job *job, const Design *design) {
    const Model *model = &job->grid.models[design->lead];
    const double n_rows = (double)job->dataset.train->n_rows;
    if (context_stage(design) != STAGE_FEATURES)
        return (StagePlan){0};
    if (design->kind == DESIGN_SPANNED)
        return (StagePlan){ONE_BLOCK, ONE_BLOCK,
                           .seconds = row_span_seconds(model->n_basis, n_rows)};
    const Covariance covariance = model_covariance(model, &job->dataset);
    return (StagePlan){ONE_BLOCK, ONE_BLOCK,
                       .seconds = learner_seconds(job, design, fmin(n_rows, TUNING_ROWS), false) +
                                  centres_choose_seconds(&covariance, model->n_basis)};
}

static int64_t output_size(const Job *job, const Design *design, TaskSpans spans) {
    (void)spans;
    return context_size(job, design);
}

typedef struct {
    Points sample;
    Centres centres;
    CentreChoice choice;
    marlik_scale *scales;
} CentreWork;

static CentreWork centre_work_new(Pool *pool, const Job *job, const Model *model) {
    const int n_inputs = model->spec.process.n_inputs, n_sampled = centre_sample_size(job);
    return (CentreWork){points_new(pool, n_sampled, n_inputs),
                        centres_new(pool, model->n_basis, n_inputs),
                        centre_choice_new(pool, n_sampled, model->n_basis, n_inputs),
                        POOL_NEW(pool, marlik_scale, job->dataset.n_inputs)};
}

static StageBytes bytes(const Job *job, const Machine *machine, const Design *design) {
    (void)machine;
    const double output = VALUE_BYTES * (double)context_size(job, design);
    if (design->kind == DESIGN_SPANNED)
        return (StageBytes){.output = output, .task = output + span_bytes(job, design)};
    Pool counter = {.counting = true};
    (void)centre_work_new(&counter, job, &job->grid.models[design->lead]);
    return (StageBytes){
        .output = output,
        .task = output + fmax(learner_bytes(job, design), counter.bytes + panel_bytes(design))};
}

static bool choose_centres(TaskRun *run, const Covariance *covariance, Hyperparameters *tuning) {
    const Job *job = run->job;
    const Model *model = &job->grid.models[run->design->lead];
    const RowSet set = row_set_sample(job_rows(job, FULL_DATA), centre_sample_size(job));
    CentreWork work = centre_work_new(&run->pool, job, model);
    RowBlock block = row_block_create(&run->pool, MAX_READ_ROWS, job->dataset.n_inputs);
    TRY(run_has_memory(run));
    model_scales(model, &job->dataset, work.scales);
    FOR_PARTS (rows, row_set_all(&set), block.capacity) {
        TRY(row_set_read(&set, rows, &block, run->error));
        process_add_points(&model->spec.process, work.scales, block.x, block.capacity,
                           (int)rows.count, &work.sample);
    }
    TRY(succeeded(centres_choose(&work.centres, covariance, &work.sample, &work.choice),
                  run->error));
    const Points *chosen = &work.centres.points;
    tuning->n_centres = chosen->n;
    tuning->lack = centres_usual_lack(&work.centres, &work.sample, &work.choice);
    for (int d = 0; d < chosen->n_inputs; d++)
        append_values(tuning->values + run->design->n_theta + (int64_t)d * model->n_basis,
                      points_column(chosen, d), chosen->n);
    return true;
}

static bool run_task(TaskRun *run) {
    const Job *job = run->job;
    if (run->design->kind == DESIGN_SPANNED)
        return span_create(&run->pool, job, run->design->lead, &(RowSpan){0}, run->output->values,
                           run->error);

    const RowSet set = row_set_sample(job_rows(job, FULL_DATA), TUNING_ROWS);
    Learner *learner = &run->learner;
    TRY(learner_open(learner, job, run->design, run->error) &&
        learner_load(learner, &set, run->error) && learner_tune(learner, NULL, run->error));
    append_values(run->output->values, (const double *)learner->tuning, run->output->count);
    const Covariance covariance = *learner_covariance(learner);
    learner_close(learner);
    return choose_centres(run, &covariance, (Hyperparameters *)run->output->values);
}

static bool merge(DesignState *state, TaskSpans spans, Payload *output, Error *error) {
    (void)spans, (void)error;
    payload_move(&state->context, output);
    return true;
}

const StageType features_stage = {.id = 8,
                                  .plan = plan,
                                  .output_size = output_size,
                                  .bytes = bytes,
                                  .run = run_task,
                                  .merge = merge};
