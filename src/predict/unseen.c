#include "predict/unseen.h"

#include "base/numbers.h"
#include "base/status.h"
#include "fit/shrinkage/traits.h"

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

void unseen_add_leverages(const Fitted *fitted, const double *x, int n_rows, double *leverages) {
    for (int row = 0; fitted->unseen && row < n_rows; row++) {
        if (!has_unseen(fitted, x + row))
            continue;
        const int n_basis = marlik_basis_size(fitted->basis);
        double *phi = fitted->unseen + n_basis;
        marlik_basis_evaluate(fitted->basis, 1, x + row, NEW_ROWS, phi, 1);
        for (int j = 0; j < n_basis; j++)
            leverages[row] += fitted->fit.beta * fitted->unseen[j] * square(phi[j]) *
                              basis_unseen_factor(fitted->basis, j, x + row, NEW_ROWS);
    }
}
