#include "predict/fitted.h"

#include <cblas.h>
#include <math.h>
#include <string.h>

#include "base/numbers.h"
#include "base/status.h"
#include "predict/choice.h"

int fitted_obstacle(const Fitted *fitted, int n_inputs, const double *x, int row) {
    for (int input = 0; input < n_inputs; input++)
        if (fitted->scales[input].log && x[input * NEW_ROWS + row] <= 0)
            return input;
    return -1;
}

void fitted_features(const Fitted *fitted, const double *x, int n_rows, double *features) {
    for (int row = 0; row < n_rows; row++)
        features[row] = 1;
    marlik_basis_evaluate(fitted->basis, n_rows, x, NEW_ROWS, features + NEW_ROWS, NEW_ROWS);
}

const char **fitted_term_names(const Fitted *fitted, const char **input_names, Pool *pool) {
    const char **names = POOL_NEW(pool, const char *, fitted->model.n_basis + 1);
    if (names)
        names[0] = "1";
    for (int term = 0; term < fitted->model.n_basis && !pool->exhausted; term++) {
        const size_t size = marlik_basis_term_name(fitted->basis, term, input_names, NULL, 0) + 1;
        char *name = POOL_NEW(pool, char, (int64_t)size);
        if (name)
            marlik_basis_term_name(fitted->basis, term, input_names, name, size);
        names[term + 1] = name;
    }
    return names;
}

void fitted_combine(const Fitted *fitted, const double *features, int n_rows, const double *weights,
                    double keep, double *values) {
    cblas_dgemv(CblasColMajor, CblasNoTrans, n_rows, fitted->posterior.n_weights, 1, features,
                NEW_ROWS, weights, 1, keep, values, 1);
}

void fitted_leverages(const Fitted *fitted, double *features, int n_rows, double *leverages) {
    posterior_leverages(&fitted->posterior, features, n_rows, NEW_ROWS, leverages);
}

/* Solves with T or its transpose, on the free part of (w0, w). */
static void solve_root(const Posterior *posterior, enum CBLAS_TRANSPOSE transpose,
                       double *weights) {
    if (posterior->n_free > 0)
        cblas_dtrsv(CblasColMajor, CblasUpper, transpose, CblasNonUnit, posterior->n_free,
                    posterior->root, posterior->n_free, weights + posterior->first_free, 1);
}

/* m + T^-1 z / sqrt(beta), with z standard normal. */
void fitted_draw(const Fitted *fitted, Random *random, double *weights) {
    const Posterior *posterior = &fitted->posterior;
    for (int j = 0; j < posterior->n_free; j++)
        weights[posterior->first_free + j] = random_normal(random) / sqrt(posterior->beta);
    solve_root(posterior, CblasNoTrans, weights);
    cblas_daxpy(posterior->n_weights, 1, posterior->weights, 1, weights, 1);
}

/* beta S phi = T^-1 T'^-1 phi */
void fitted_equivalent_kernel(const Fitted *fitted, const double *features, double *weights) {
    const Posterior *posterior = &fitted->posterior;
    for (int j = posterior->first_free; j < posterior->first_free + posterior->n_free; j++)
        weights[j] = fitted->probability * features[(int64_t)j * NEW_ROWS];
    solve_root(posterior, CblasTrans, weights);
    solve_root(posterior, CblasNoTrans, weights);
}

static double log_det_root(const Posterior *posterior) {
    double sum = 0;
    for (int64_t j = 0; j < posterior->n_free; j++)
        sum += log(fabs(posterior->root[j * (posterior->n_free + 1)]));
    return sum;
}

/* The evidence gains (n/2) ln(beta / 2 pi) + (1/2) sum ln c - chi2 / 2 - the rise in ln |T|. */
marlik_status fitted_add_rows(Fitted *fitted, const double *x, const double *t,
                              const double *weights, int n_rows, double *work) {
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
    fitted->n += n_rows;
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
        most = MAX(most, set->models[m].posterior.n_weights);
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
        marlik_basis_free(set->models[m].basis);
    pool_release(&set->pool);
    *set = (FittedSet){0};
}
