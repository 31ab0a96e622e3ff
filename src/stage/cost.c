#include "stage/cost.h"

#include <math.h>

#include "linalg/gram.h"
#include "stage/resampler.h"
#include "stage/score.h"

#define PEAK_RATE 40e9
#define LEVEL_2_RATE 12e9
#define COUNT_SECONDS 1.5e-9 /* one row's bootstrap count */
#define PRESENT 0.632        /* the share of rows in a bootstrap replicate */

/* `half_order` is the order at which the routine reaches half of the peak rate. */
static double level_3(double flops, double order, double half_order) {
    return flops * (order + half_order) / (order * PEAK_RATE);
}

static double evaluate(const Job *job, double rows, double order) {
    const double per_input = job->dataset.generated ? 30e-9 : 4e-9;
    return rows * (per_input * job->dataset.n_inputs + 0.6e-9 * order);
}

static double qr(double rows, double order) {
    return 3e-6 + level_3(2 * rows * order * fmin(order, rows), order, 150);
}

/* One fit from its factor, with every estimator. */
static double fit(const Job *job, double rows, double order) {
    const double decomposition = 8. / 3 * order * square(fmin(order, rows)) / LEVEL_2_RATE;
    double seconds = 1e-6 + decomposition;
    bool path_done = false;
    for (int e = 0; e < job->config.n_estimators; e++) {
        const marlik_estimator *estimator = &job->config.estimators[e];
        seconds += 1e-7 + 4 * square(order) / LEVEL_2_RATE;
        if (estimator->method == MARLIK_LEAST_SQUARES)
            seconds += 1e-5 + decomposition;
        if (estimator->method == MARLIK_LASSO && !path_done)
            seconds += 2e-5 + 4 * decomposition;
        if (estimator->method == MARLIK_LQ)
            seconds += 1e-4 + 8 * decomposition;
        if (estimator->method == MARLIK_LMS)
            seconds += estimator->passes * rows * (1e-8 + 1e-9 * order);
        path_done |= estimator->method == MARLIK_LASSO;
    }
    return seconds;
}

static double predict(const Job *job, double rows, double order, double n_replicates) {
    return rows * (1 + job->config.n_estimators) *
           (0.3e-9 * order + n_replicates * (0.4e-9 + 2 * order / PEAK_RATE));
}

Costs design_costs(const Job *job, const Design *design) {
    const int64_t n_rows = job->dataset.train->n_rows;
    const double rows = (double)n_rows, order = design->n_basis + 2;
    const double test_rows = job->dataset.test ? (double)job->dataset.test->n_rows : 0;
    const double replicates = (double)job->config.replicates,
                 out_of_bag = test_rows > 0 ? 0 : replicates;
    const double drawn = job->dataset.generated ? rows : PRESENT * rows;
    const double basis = evaluate(job, rows, order), cube = order * square(order);
    Costs costs = {
        .gram = basis + level_3(rows * square(order), order, 30),
        .root = level_3(cube / 3, order, 200),
        .factor = basis + qr(rows, order),
        .merge = level_3(2 * cube / 3, order, 300),
        .resample = basis + rows * 20e-9 + qr(drawn, order),
        .score = basis + rows * out_of_bag * COUNT_SECONDS,
        .holdout = evaluate(job, test_rows, order),
    };
    const bool condensed = holdout_is_condensed(job, design->n_basis + 2, (int64_t)test_rows);
    if (condensed)
        costs.holdout += qr(test_rows, order);
    if (design->shortcut) {
        const int at_once = grams_at_once(resampler_chunk_rows(design->n_basis + 2, n_rows));
        costs.setup = level_3(2 * cube, order, 200);
        costs.whiten = basis + level_3(rows * square(order), order, 120);
        costs.resample =
            rows * (2 * COUNT_SECONDS + (8e-9 + 1.4 * square(order + 4) / PEAK_RATE) / at_once);
        costs.refit = level_3(4 * cube / 3, order, 100);
    }
    for (int i = 0; i < design->n_models; i++) {
        const double size = job->grid.models[design->models[i]].n_basis + 2;
        const double leverages = rows * 30e-9 + level_3(rows * square(size), size, 120);
        costs.fit += fit(job, rows, size) + level_3(2 * size * square(size) / 3, size, 300);
        costs.refit += fit(job, drawn, size);
        costs.score += predict(job, rows, size, out_of_bag);
        costs.holdout += predict(job, condensed ? order : test_rows, size, replicates);
        *(design->grouped ? &costs.fit : &costs.score) += leverages;
    }
    if (design->grouped)
        costs.fit += costs.factor;
    return costs;
}
