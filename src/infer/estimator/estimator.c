#include "infer/estimator/estimator.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "linalg/rates.h"

extern const EstimatorType least_squares_estimator, lasso_estimator, lq_estimator, lms_estimator;

static const EstimatorType ridge_estimator = {"ridge", READS_LAMBDA, .q = 2,
                                              .source = FROM_SPECTRUM, .on_groups = true};

static const EstimatorType *const types[] = {
    [MARLIK_LEAST_SQUARES] = &least_squares_estimator,
    [MARLIK_RIDGE] = &ridge_estimator,
    [MARLIK_LASSO] = &lasso_estimator,
    [MARLIK_LQ] = &lq_estimator,
    [MARLIK_LMS] = &lms_estimator,
};

const EstimatorType *estimator_type(marlik_method method) {
    return (unsigned)method < COUNT_OF(types) ? types[method] : NULL;
}

const char *marlik_method_name(marlik_method method) {
    return estimator_type(method) ? types[method]->name : "unknown";
}

static bool works_from(const marlik_estimator *estimator, EstimatorSource source) {
    return estimator_type(estimator->method) && types[estimator->method]->source == source;
}

bool estimators_use(const marlik_estimator *estimators, int count, EstimatorSource source) {
    for (int e = 0; e < count; e++)
        if (works_from(&estimators[e], source))
            return true;
    return false;
}

double ridge_lambda(const marlik_estimator *estimator) {
    return works_from(estimator, FROM_SPECTRUM) ? fmax(exp(estimator->ln_lambda), DBL_MIN) : 0;
}

/* lq at q = 1 is the lasso, and joins its path. */
static marlik_method solver_of(const Estimate *estimate) {
    const marlik_estimator *estimator = estimate->estimator;
    return estimator->method == MARLIK_LQ && estimator->q == 1 ? MARLIK_LASSO : estimator->method;
}

static int by_solver_and_lambda(const void *left, const void *right) {
    const Estimate *a = left, *b = right;
    if (solver_of(a) != solver_of(b))
        return (int)solver_of(a) - (int)solver_of(b);
    const double first = a->estimator->ln_lambda, second = b->estimator->ln_lambda;
    return first > second ? -1 : first < second ? 1 : a->number - b->number;
}

EstimatorWork estimator_work_new(Pool *pool, int max_cols, int64_t max_rows,
                                 const marlik_estimator *estimators, int count) {
    EstimatorWork work = {.list = POOL_NEW(pool, Estimate, count)};
    double matrix = 0, spare = 0;
    for (int e = 0; e < count; e++) {
        work.unknown |= !estimator_type(estimators[e].method);
        if (!works_from(&estimators[e], FROM_FACTOR))
            continue;
        const Estimate estimate = {&estimators[e], .number = 1 + e};
        const EstimatorType *type = types[solver_of(&estimate)];
        const double share =
            type->fills_square ? 1 : fmin((double)(max_rows + 1) / (max_cols + 1), 1);
        matrix = fmax(matrix, share);
        spare = fmax(spare, type->spare * share);
        if (work.list)
            work.list[work.count++] = estimate;
    }
    if (work.list)
        qsort(work.list, (size_t)work.count, sizeof *work.list, by_solver_and_lambda);
    if (matrix > 0)
        work.scratch = scratch_new(pool, max_cols + 1, matrix, spare);
    return work;
}

marlik_status estimators_solve(EstimatorWork *work, const Problem *problem, Fit *fit, int64_t set) {
    if (work->unknown)
        return MARLIK_BAD_ARGUMENT;
    Estimate *const end = work->list + work->count;
    for (Estimate *each = work->list; each < end; each++) {
        each->w = fit_weights(fit, each->number, set) + problem->first;
        each->status = MARLIK_FIT_OK;
        memset(each->w, 0, sizeof(double) * problem->cols);
    }
    for (Estimate *first = work->list, *next = first; first < end; first = next) {
        while (next < end && solver_of(next) == solver_of(first))
            next++;
        if (problem->rows > 0 && problem->cols > 0)
            PASS(types[solver_of(first)]->solve(problem, &work->scratch, first,
                                                (int)(next - first)));
    }
    for (Estimate *each = work->list; each < end; each++) {
        problem_set_intercept(problem, each->w - problem->first);
        fit_note_status(fit, each->number, each->status);
    }
    return MARLIK_OK;
}
