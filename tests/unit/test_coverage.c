/* How often the default 95% interval holds a fresh target, over many generated sine sets. Each set
 * goes through the whole job on the default grid. An argument sets the number of sets. */
#include "check.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "cluster/threads.h"
#include "io/job.h"
#include "predict/prediction.h"
#include "study/kept.h"
#include "study/study.h"

#define NOISE 0.3
#define assert_done(call)                                                                          \
    do {                                                                                           \
        if (!(call))                                                                               \
            fail_msg("%s", error.message);                                                         \
    } while (0)

static int chosen_sets;

static Study *run_job(Job *job) {
    Error error;
    Study *study = NULL;
    const Machine machine = {.n_ranks = 1, .memory = (int64_t)1 << 32, .earlier_grouped_from = -1};
    assert_done(plan_create(job, &machine, &error));
    assert_done(study_create(job, &study, &error));
    for (Task task; study_next(study, false, &task);) {
        Payload input = {0}, output = {0};
        assert_done(study_input(study, task, &input, &error) &&
                    task_run(job, task, &input, &output, &error) &&
                    study_accept(study, task, &output, &error));
    }
    return study;
}

/* What a results file would hold, without the time that it takes to write one. */
static FittedSet kept_models(const Job *job, Study *study) {
    Error error;
    const Results *results = NULL;
    assert_done(study_finish(study, &results, &error));
    FittedSet stored = {.n_inputs = 1, .median_weight = 1};
    stored.models = POOL_NEW(&stored.pool, Fitted, job->grid.n_models);
    for (int m = 0; m < job->grid.n_models; m++) {
        if (!results->kept[m])
            continue;
        Fitted *kept = &stored.models[stored.n_models++];
        assert_done(restore_kept(job, results, m, true, kept, &error));
        assert_int_equal(fitted_prepare(kept), MARLIK_OK);
    }
    return stored;
}

/* The range of the rows, not of the generator. */
static void find_range(RowSource *train, double *low, double *high) {
    Error error;
    double x[NEW_ROWS], t[NEW_ROWS], weights[NEW_ROWS];
    assert_done(
        train->read(train, (Span){0, train->n_rows}, &(RowBlock){NEW_ROWS, x, t, weights}, &error));
    *low = *high = x[0];
    for (int row = 1; row < train->n_rows; row++) {
        *low = fmin(*low, x[row]);
        *high = fmax(*high, x[row]);
    }
}

/* The chance that a fresh target is inside the interval, averaged over the range. */
static double chance_covered(FittedSet stored, double low, double high) {
    enum { POINTS = 50 };
    double x[NEW_ROWS], chance = 0;
    for (int i = 0; i < POINTS; i++)
        x[i] = low + (high - low) * (i + 0.5) / POINTS;
    Prediction predictions[POINTS];
    predictor_run(predictor_new(&stored.pool, &stored, 0, 0), x, NULL, NULL, POINTS, predictions,
                  NULL);
    for (int i = 0; i < POINTS; i++) {
        const double truth = sin(2 * M_PI * x[i]), unit = NOISE * M_SQRT2;
        chance +=
            erf((predictions[i].upper - truth) / unit) - erf((predictions[i].lower - truth) / unit);
    }
    fitted_set_free(&stored);
    return chance / (2 * POINTS);
}

static double cover_one_set(const char *config, int n_rows, int seed) {
    FILE *file = fopen(config, "w");
    assert_non_null(file);
    fprintf(file, "data: {generate: {function: sine, rows: %d, noise: %g}}\n", n_rows, NOISE);
    fprintf(file, "replicates: 0\nseed: %d\n", seed);
    assert_int_equal(fclose(file), 0);
    Error error;
    Job job;
    assert_done(job_load(&(JobRequest){.path = config}, &job, &error));
    Study *study = run_job(&job);
    double low = 0, high = 0;
    find_range(job.dataset.train, &low, &high);
    const double chance = chance_covered(kept_models(&job, study), low, high);
    study_free(study);
    plan_free(&job.plan);
    job_free(&job);
    return chance;
}

static double coverage(int n_rows, int n_sets) {
    char config[] = "coverage-XXXXXX.yaml";
    assert_int_equal(close(mkstemps(config, sizeof ".yaml" - 1)), 0);
    n_sets = chosen_sets ? chosen_sets : n_sets;
    double sum = 0, squares = 0;
    for (int seed = 1; seed <= n_sets; seed++) {
        const double chance = cover_one_set(config, n_rows, seed);
        sum += chance;
        squares += square(chance);
    }
    assert_int_equal(unlink(config), 0);
    const double mean = sum / n_sets;
    print_message("%d sets of %d rows: %.1f%% +- %.1f%%\n", n_sets, n_rows, 100 * mean,
                  100 * sqrt((squares / n_sets - square(mean)) / (n_sets - 1)));
    return mean;
}

static void two_hundred_rows_cover_95_percent(UNUSED_STATE) {
    assert_close(coverage(200, 12), 0.95, 0.02);
}

static void ten_rows_cover_at_least_91_percent(UNUSED_STATE) {
    assert_true(coverage(10, 100) >= 0.91);
}

int main(int argc, char **argv) {
    use_one_blas_thread();
    chosen_sets = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_hundred_rows_cover_95_percent),
        cmocka_unit_test(ten_rows_cover_at_least_91_percent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
