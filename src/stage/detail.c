#include "stage/detail.h"

#include "grid/trial.h"
#include "grid/tuned.h"
#include "stage/learner/learner.h"

/* Rank 0 tunes alone, so the sample stays a small part of the job. */
enum { ROWS_PER_SAMPLED_ROW = 128, MOST_SAMPLED_ROWS = 1000 };

#define CLEAR_GAIN 3.0
#define CENTRES_PER_WEIGHT 3  /* what they leave out is then a few percent of the noise */
#define FAINT_NOISE 0.01      /* of the target's sd */
#define INTRICATE_SHARE 0.125 /* of the sampled rows, as well-determined weights */

static bool tune_on(const Job *job, int model, const RowSet *sample, marlik_evidence *fit,
                    Error *error) {
    const Design design = {.lead = model,
                           .order = factor_order(0),
                           .kind = DESIGN_CENTRES,
                           .n_theta = process_learner.most_theta(job, &job->grid.models[model])};
    Learner learner;
    const bool ok = learner_open(&learner, job, &design, error) &&
                    learner_load(&learner, sample, error) && learner_tune(&learner, NULL, error);
    *fit = learner.evidence;
    learner_close(&learner);
    return ok;
}

/* A short length can mimic noise, so more weights must earn their place. */
static bool is_better(const marlik_evidence *fit, const marlik_evidence *other) {
    return fit->log_evidence - other->log_evidence >
           copysign(CLEAR_GAIN, fit->gamma - other->gamma);
}

/* The well-determined weights are taken to grow as the root of the rows, up to TUNING_ROWS. */
static Detail detail_of(const Dataset *dataset, const ProcessSpec *process,
                        const marlik_evidence *fit, double n_sampled) {
    const double noise = 1 / sqrt(fit->beta * dataset->mean_weight);
    const bool is_noiseless =
        noise < FAINT_NOISE * dataset->target.scale.sd && fit->gamma > INTRICATE_SHARE * n_sampled;
    const double centres = CENTRES_PER_WEIGHT * fit->gamma * sqrt(TUNING_ROWS / n_sampled);
    return (Detail){process->form, process->smoothness,
                    is_noiseless ? USUAL_CENTRES : (int64_t)fmin(centres, USUAL_CENTRES),
                    is_noiseless};
}

bool detail_measure(const Job *job, Detail *detail, Error *error) {
    const int64_t wanted = job->dataset.train->n_rows / ROWS_PER_SAMPLED_ROW;
    const RowSet sample =
        row_set_sample(job_rows(job, FULL_DATA), MIN(MAX(wanted, TRIAL_ROWS), MOST_SAMPLED_ROWS));
    marlik_evidence best = {.log_evidence = -INFINITY}, fit;
    *detail = (Detail){0};
    for (int m = 0; m < job->grid.n_models; m++) {
        const Model *model = &job->grid.models[m];
        if (!model_is_process(model))
            continue;
        TRY(tune_on(job, m, &sample, &fit, error));
        if (!is_better(&fit, &best))
            continue;
        best = fit;
        *detail = detail_of(&job->dataset, &model->spec.process, &fit,
                            (double)row_set_all(&sample).count);
    }
    return true;
}
