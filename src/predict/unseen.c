#include "predict/unseen.h"

#include "base/numbers.h"
#include "base/status.h"
#include "infer/shrinkage/traits.h"

static marlik_status relevance_variances(const Fitted *fitted, double *variances) {
    Pool pool = {0};
    const BasisOutline outline = basis_outline_of(fitted->basis);
    TraitTable traits = traits_new(&pool, &outline);
    marlik_status status = pool_status(&pool);
    if (status == MARLIK_OK) {
        traits_fill(&traits, fitted->basis, NULL);
        status = traits.prior.size == fitted->n_theta ? MARLIK_OK : MARLIK_BAD_ARGUMENT;
    }
    if (status == MARLIK_OK)
        traits_variances(&traits, fitted->theta, variances, NULL);
    pool_release(&pool);
    return status;
}

/* A sparse model keeps some levels and drops others, so a new one is like any of them: its variance
 * is the mean square of their weights. */
marlik_status unseen_prepare(Fitted *fitted) {
    if (model_is_process(&fitted->model))
        return MARLIK_OK;
    bool any = false;
    for (int input = 0; input < fitted->n_inputs; input++)
        any |= fitted->scales[input].n_levels > 0;
    const int n_basis = marlik_basis_size(fitted->basis);
    if (!any || n_basis == 0 || isinf(fitted->fit.alpha))
        return MARLIK_OK;
    const Shrinkage shrinkage = fitted->model.spec.shrinkage;
    double *variances = fitted->unseen = POOL_NEW(&fitted->pool, double, 2 * (int64_t)n_basis);
    const double *weights =
        shrinkage == SHRINKAGE_SPARSE ? fitted_full_weights(fitted, &fitted->pool) : NULL;
    PASS(pool_status(&fitted->pool));
    if (shrinkage == SHRINKAGE_RELEVANCE)
        PASS(relevance_variances(fitted, variances));
    for (int j = 0; j < n_basis; j++)
        variances[j] =
            weights ? square(weights[j + 1])
                    : (shrinkage == SHRINKAGE_RELEVANCE ? variances[j] : 1) / fitted->fit.alpha;
    return MARLIK_OK;
}

static bool has_unseen(const Fitted *fitted, const double *x) {
    for (int64_t input = 0; input < fitted->n_inputs; input++)
        if (fitted->scales[input].n_levels > 0 &&
            x[input * NEW_ROWS] >= fitted->scales[input].n_levels)
            return true;
    return false;
}

/* basis_unseen_values at one row, or NULL if the row has no unseen level. */
static const double *unseen_features(const Fitted *fitted, const double *x) {
    if (!has_unseen(fitted, x))
        return NULL;
    double *phi = fitted->unseen + marlik_basis_size(fitted->basis);
    basis_unseen_values(fitted->basis, x, NEW_ROWS, phi);
    return phi;
}

void unseen_add_leverages(const Fitted *fitted, const double *x, int n_rows, double *leverages) {
    for (int row = 0; fitted->unseen && row < n_rows; row++) {
        const double *phi = unseen_features(fitted, x + row);
        for (int j = 0; phi && j < marlik_basis_size(fitted->basis); j++)
            leverages[row] += fitted->fit.beta * fitted->unseen[j] * square(phi[j]) *
                              basis_unseen_factor(fitted->basis, j, x + row, NEW_ROWS);
    }
}

/* Each subset of a term's unseen levels brings a standard normal weight, times the root of its
 * categories' numbers of levels. All levels share the empty subset's. Those variances sum to
 * basis_unseen_factor. */
static double draw_factor(const Fitted *fitted, int term, const double *x, uint64_t seed,
                          int draw) {
    TermAnatomy anatomy;
    basis_term_anatomy(fitted->basis, term, &anatomy);
    uint64_t names[4] = {(uint64_t)term}; /* a term has at most two categories */
    double variances[4] = {1}, sum = 0;
    int count = 1;
    for (int k = 0; k < anatomy.n_inputs; k++) {
        const int n_levels = fitted->scales[anatomy.inputs[k]].n_levels;
        const double code = x[(int64_t)anatomy.inputs[k] * NEW_ROWS];
        if (n_levels == 0 || !(code >= n_levels))
            continue;
        for (int i = 0; i < count; i++) {
            names[count + i] =
                (names[i] * 0x9e3779b97f4a7c15U + (uint64_t)code) * MAX_TERM_ATOMS + (uint64_t)k;
            variances[count + i] = variances[i] * n_levels;
        }
        count *= 2;
    }
    for (int i = 0; count > 1 && i < count; i++) {
        Random random = random_stream(seed, RANDOM_UNSEEN, draw, names[i] % ((uint64_t)1 << 56));
        sum += sqrt(variances[i]) * random_normal(&random);
    }
    return sum;
}

void unseen_add_draw(const Fitted *fitted, const double *x, int n_rows, uint64_t seed, int draw,
                     double *values) {
    for (int row = 0; fitted->unseen && row < n_rows; row++) {
        const double *phi = unseen_features(fitted, x + row);
        for (int j = 0; phi && j < marlik_basis_size(fitted->basis); j++)
            values[row] +=
                sqrt(fitted->unseen[j]) * phi[j] * draw_factor(fitted, j, x + row, seed, draw);
    }
}
