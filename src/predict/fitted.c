#include "predict/fitted.h"

#include <cblas.h>
#include <float.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "infer/shrinkage/basis_posterior.h"
#include "predict/choice.h"
#include "predict/open_process.h"

marlik_status fitted_open(Fitted *fitted) {
    const ModelSpec *spec = &fitted->model.spec;
    if (model_is_process(&fitted->model))
        return open_process(fitted);
    return marlik_basis_create(spec->parts, spec->n_parts, fitted->scales, fitted->n_inputs,
                               &fitted->basis);
}

void fitted_close(Fitted *fitted) {
    marlik_basis_free(fitted->basis);
    pool_release(&fitted->pool);
}

const char **fitted_term_names(const Fitted *fitted, const char **input_names, const Names *levels,
                               Pool *pool) {
    const char **names = POOL_NEW(pool, const char *, fitted->model.n_basis + 1);
    if (names)
        names[0] = "1";
    for (int term = 0; term < fitted->model.n_basis && !pool->exhausted; term++) {
        const size_t size = basis_term_name(fitted->basis, term, input_names, levels, NULL, 0) + 1;
        char *name = POOL_NEW(pool, char, (int64_t)size);
        if (name)
            basis_term_name(fitted->basis, term, input_names, levels, name, size);
        names[term + 1] = name;
    }
    return names;
}

const double *fitted_full_weights(const Fitted *fitted, Pool *pool) {
    const Posterior *posterior = &fitted->posterior;
    double *weights = POOL_NEW(pool, double, fitted->model.n_basis + 1);
    if (!weights)
        return NULL;
    weights[0] = posterior->weights[0];
    if (fitted->span.rank > 0)
        row_span_expand(&fitted->span, posterior->weights + 1, weights + 1);
    else
        for (int j = 1; j < posterior->n_weights; j++)
            weights[fitted->terms ? fitted->terms[j - 1] + 1 : j] = posterior->weights[j];
    return weights;
}

int fitted_obstacle(const Fitted *fitted, const double *x, int row) {
    for (int input = 0; input < fitted->n_inputs; input++)
        if (fitted->scales[input].log && x[input * NEW_ROWS + row] <= 0)
            return input;
    return -1;
}

/* How many features lie outside a span. They follow those of the posterior. */
static int count_outside(const Fitted *fitted) {
    return fitted->span.rank > 0 ? fitted->span.n_basis : 0;
}

int fitted_width(const Fitted *fitted) {
    return fitted->posterior.n_weights + count_outside(fitted) + fitted->model.spec.process.exact;
}

/* What rounding leaves of a row in the span is dropped, as an exact fit would magnify it. */
static void span_features(const Fitted *fitted, const double *x, int n_rows, double *psi) {
    const RowSpan *span = &fitted->span;
    double *outside = psi + (int64_t)span->rank * NEW_ROWS, lack[NEW_ROWS];
    marlik_basis_evaluate(fitted->basis, n_rows, x, NEW_ROWS, outside, NEW_ROWS);
    row_span_project(span, outside, n_rows, NEW_ROWS, psi, NEW_ROWS, lack);
    for (int row = 0; row < n_rows; row++)
        if (sqrt(lack[row]) < 1e-13 * cblas_dnrm2(span->rank, psi + row, NEW_ROWS))
            cblas_dscal(span->n_basis, 0, outside + row, NEW_ROWS);
}

void fitted_features(const Fitted *fitted, const double *x, int n_rows, double *features) {
    for (int row = 0; row < n_rows; row++)
        features[row] = 1;
    if (fitted->open)
        open_process_features(fitted, x, n_rows, features + NEW_ROWS);
    else if (fitted->span.rank > 0)
        span_features(fitted, x, n_rows, features + NEW_ROWS);
    else
        marlik_basis_evaluate_terms(fitted->basis, fitted->terms, fitted->posterior.n_weights - 1,
                                    n_rows, x, NEW_ROWS, features + NEW_ROWS, NEW_ROWS);
}

void features_combine(const double *features, int n_rows, const double *weights, int n_weights,
                      double keep, double *values) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, n_weights, 1, features, NEW_ROWS, weights, 1,
                keep, values, 1);
}

void fitted_leverages(const Fitted *fitted, double *features, int n_rows, double *leverages) {
    posterior_leverages(&fitted->posterior, features, n_rows, NEW_ROWS, leverages);
    const double *outside = features + (int64_t)fitted->posterior.n_weights * NEW_ROWS;
    const double ratio = fitted->fit.beta / fitted->fit.alpha;
    for (int64_t j = 0; j < count_outside(fitted); j++)
        for (int row = 0; row < n_rows; row++)
            leverages[row] += ratio * square(outside[j * NEW_ROWS + row]);
    if (fitted->open)
        open_process_leverages(fitted, leverages);
}

/* Solves with T or its transpose, on the free part of (w0, w). */
static void solve_root(const Posterior *posterior, enum CBLAS_TRANSPOSE transpose,
                       double *weights) {
    if (posterior->n_free > 0)
        cblas_dtrsv(CblasColMajor, CblasUpper, transpose, CblasNonUnit, posterior->n_free,
                    posterior->root, posterior->n_free, weights + posterior->first_free, 1);
}

/* m + T^-1 z / sqrt(beta), with z standard normal and T's diagonal made positive, as the signs
 * of its rows depend on the route. */
void fitted_draw(const Fitted *fitted, Random *random, double *weights) {
    const Posterior *posterior = &fitted->posterior;
    for (int64_t j = 0; j < posterior->n_free; j++)
        weights[posterior->first_free + j] =
            random_normal(random) /
            copysign(sqrt(posterior->beta), posterior->root[j * (posterior->n_free + 1)]);
    solve_root(posterior, CblasNoTrans, weights);
    cblas_daxpy(posterior->n_weights, 1, posterior->weights, 1, weights, 1);
    for (int j = 0; j < count_outside(fitted); j++)
        weights[posterior->n_weights + j] = random_normal(random) / sqrt(fitted->fit.alpha);
}

/* beta S phi = T^-1 T'^-1 phi, without what an exact fit's boost adds at the fitted rows. */
void fitted_equivalent_kernel(const Fitted *fitted, const double *features, double *weights) {
    const Posterior *posterior = &fitted->posterior;
    for (int j = posterior->first_free; j < posterior->first_free + posterior->n_free; j++)
        weights[j] = fitted->probability / posterior->boost * features[(int64_t)j * NEW_ROWS];
    solve_root(posterior, CblasTrans, weights);
    solve_root(posterior, CblasNoTrans, weights);
    cblas_daxpy(count_outside(fitted), fitted->probability * fitted->fit.beta / fitted->fit.alpha,
                features + (int64_t)posterior->n_weights * NEW_ROWS, NEW_ROWS,
                weights + posterior->n_weights, 1);
    if (fitted->model.spec.process.exact)
        open_process_kernel(fitted, weights);
}

void fitted_add_kernel(const Fitted *fitted, const double *features, int n_rows,
                       const double *weights, double *values, double *errors) {
    double own[NEW_ROWS], sizes[NEW_ROWS] = {0};
    features_combine(features, n_rows, weights, fitted_width(fitted), 0, own);
    for (int64_t j = 0; j < fitted_width(fitted); j++)
        for (int row = 0; row < n_rows; row++)
            sizes[row] += fabs(features[j * NEW_ROWS + row] * weights[j]);
    /* A span's features are themselves sums, each as uncertain as the largest. */
    const int rank = fitted->span.rank;
    const double length = cblas_dnrm2(rank, weights + 1, 1);
    for (int row = 0; row < n_rows; row++) {
        sizes[row] += length * cblas_dnrm2(rank, features + NEW_ROWS + row, NEW_ROWS);
        if (!fitted->model.spec.process.exact || !open_process_kernel_at(fitted, row, &own[row]))
            errors[row] += DBL_EPSILON * sizes[row];
        values[row] += own[row];
    }
}

static double log_det_root(const Posterior *posterior) {
    double sum = 0;
    for (int64_t j = 0; j < posterior->n_free; j++)
        sum += log(fabs(posterior->root[j * (posterior->n_free + 1)]));
    return sum;
}

/* Gives the span a direction for each new row. The last wider span is freed. */
static marlik_status widen_span(Fitted *fitted, const double *x, int n_rows, double *work) {
    BasisPosterior wider = {
        .span = fitted->span, .alpha = fitted->fit.alpha, .posterior = fitted->posterior};
    Pool pool = {0};
    marlik_basis_evaluate(fitted->basis, n_rows, x, NEW_ROWS, work, NEW_ROWS);
    const marlik_status status = basis_posterior_widen(&pool, &wider, work, n_rows, NEW_ROWS);
    pool_release(&fitted->pool);
    fitted->pool = pool;
    fitted->span = wider.span;
    fitted->posterior = wider.posterior;
    return status;
}

/* The evidence gains (n/2) ln(beta / 2 pi) + (1/2) sum ln c - chi2 / 2 - the rise in ln |T|. */
marlik_status fitted_add_rows(Fitted *fitted, const double *x, const double *t,
                              const double *weights, int n_rows, double *work) {
    fitted->n += n_rows;
    fitted->posterior.boost = 1; /* the new rows enter at their own weights */
    if (fitted->model.spec.process.exact)
        return open_process_collect(fitted, x, t, weights, n_rows);
    if (fitted->span.rank > 0 && fitted->span.rank < fitted->span.n_basis && n_rows > 0)
        PASS(widen_span(fitted, x, n_rows, work));
    double roots[NEW_ROWS], sum_log_weights = 0;
    for (int row = 0; row < n_rows; row++) {
        roots[row] = sqrt(weights[row]);
        sum_log_weights += log(weights[row]);
    }
    const int64_t n_weights = fitted->posterior.n_weights;
    fitted_features(fitted, x, n_rows, work);
    memcpy(work + n_weights * NEW_ROWS, t, (size_t)n_rows * sizeof *t);
    for (int64_t j = 0; j <= n_weights; j++)
        for (int row = 0; row < n_rows; row++)
            work[j * NEW_ROWS + row] *= roots[row];
    const double before = log_det_root(&fitted->posterior);
    double gain = 0;
    PASS(posterior_add_rows(&fitted->posterior, work, n_rows, NEW_ROWS, &gain));
    fitted->chi2 += n_rows * log(fitted->fit.beta / (2 * M_PI)) -
                    2 * (gain + log_det_root(&fitted->posterior) - before);
    fitted->fit.log_evidence += gain;
    fitted->fit.log_evidence += sum_log_weights / 2;
    return MARLIK_OK;
}

/* If the model holds, F = chi2 / n_added follows Fisher's law, whose cube root is nearly normal
 * (Paulson 1942). It must be past that law's 99.9%, and large enough to matter: twice the noise
 * variance, which leaves a 95% interval 83%, beside one row at 8 sd. */
bool fitted_is_refuted(const Fitted *fitted, int64_t n_added) {
    const double n = (double)n_added, root = cbrt(fitted->chi2 / n);
    const double a = 2 / (9 * n), b = 2 / (9 * fmax(fitted->degrees_of_freedom, 3));
    return fitted->chi2 > 2 * n + 64 &&
           (1 - b) * root - (1 - a) > 3.09 * sqrt(a + b * square(root));
}

double *fitted_set_block(Pool *pool, const FittedSet *set) {
    int64_t most = 1;
    for (int m = 0; m < set->n_models; m++)
        most = MAX(most, fitted_width(&set->models[m]) + count_outside(&set->models[m]) -
                             set->models[m].span.rank);
    return POOL_NEW(pool, double, (most + 1) * NEW_ROWS);
}

marlik_status fitted_set_rank(FittedSet *set, int *best_model) {
    Model *models = POOL_NEW(&set->pool, Model, set->n_models);
    double *values = POOL_NEW(&set->pool, double, set->n_models);
    PASS(pool_status(&set->pool));
    for (int m = 0; m < set->n_models; m++) {
        models[m] = set->models[m].model;
        values[m] = set->models[m].fit.log_evidence;
        if (!isfinite(values[m]))
            return MARLIK_NOT_FINITE;
    }
    *best_model = choose_with_probabilities(models, set->n_models, values);
    for (int m = 0; m < set->n_models; m++)
        set->models[m].probability = values[m];
    return MARLIK_OK;
}

void fitted_set_free(FittedSet *set) {
    for (int m = 0; m < set->n_models; m++)
        fitted_close(&set->models[m]);
    pool_release(&set->pool);
    *set = (FittedSet){0};
}

static void mark_inputs(const Fitted *fitted, bool *needed) {
    const ProcessSpec *process = &fitted->model.spec.process;
    for (int i = 0; i < process->n_inputs; i++)
        needed[process_column(process, i)] = true;
    const int n_terms = fitted->terms ? fitted->posterior.n_weights - 1 : fitted->model.n_basis;
    for (int j = 0; fitted->basis && j < n_terms; j++) {
        TermAnatomy anatomy;
        basis_term_anatomy(fitted->basis, fitted->terms ? fitted->terms[j] : j, &anatomy);
        for (int k = 0; k < anatomy.n_inputs; k++)
            needed[anatomy.inputs[k]] = true;
    }
}

void fitted_set_mark_inputs(const FittedSet *set, bool *needed) {
    for (int m = 0; m < set->n_models; m++)
        if (set->models[m].probability > 0)
            mark_inputs(&set->models[m], needed);
    for (int k = 0; k < set->calibration.n_inputs; k++)
        needed[set->calibration.inputs[k].column] = true;
}
