#include "model/primal/unseen.h"

#include "base/status.h"

static marlik_status relevance_variances(const Fitted *fitted, double *variances) {
    const Hyperparameters *found = fitted_hyperparameters(fitted);
    LOCAL_POOL pool = {0};
    TraitTable traits = traits_new(&pool, &fitted->model.outline);
    PASS(pool_status(&pool));
    traits_fill(&traits, fitted->basis, NULL);
    REQUIRE(traits.prior.size == found->n_theta, "theta has %g entries", found->n_theta);
    traits_variances(&traits, found->theta, variances, NULL);
    return MARLIK_OK;
}

/* A sparse model keeps some levels and drops others, so a new one is like any of them: its variance
 * is the mean square of their weights. */
marlik_status unseen_prepare(Unseen *self, Fitted *fitted, const BasisPosterior *posterior) {
    const Model *model = &fitted->model;
    bool any = false;
    for (int input = 0; input < model->n_inputs; input++)
        any |= model->scales[input].n_levels > 0;
    if (!any || model->n_basis == 0 || isinf(fitted->fit.alpha))
        return MARLIK_OK;
    *self = (Unseen){fitted, POOL_NEW(&fitted->pool, double, model->n_basis),
                     .values = POOL_NEW(&fitted->pool, double, 2 * (int64_t)model->n_basis)};
    PASS(pool_status(&fitted->pool));
    const Shrinkage shrinkage = model->spec.shrinkage;
    double *variances = self->variances, *weights = self->values;
    if (shrinkage == SHRINKAGE_SPARSE)
        basis_posterior_weights(posterior, weights);
    if (shrinkage == SHRINKAGE_RELEVANCE)
        PASS(relevance_variances(fitted, variances));
    for (int j = 0; j < model->n_basis; j++)
        variances[j] =
            shrinkage == SHRINKAGE_SPARSE
                ? square(weights[j + 1])
                : (shrinkage == SHRINKAGE_RELEVANCE ? variances[j] : 1) / fitted->fit.alpha;
    return MARLIK_OK;
}

double unseen_sparse_variance(marlik_basis *basis, const double *weights, const double *x,
                              int64_t ldx, double *values) {
    double variance = 0;
    basis_unseen_values(basis, x, ldx, values);
    for (int j = 0; j < marlik_basis_size(basis); j++)
        variance += square(weights[j] * values[j]) * basis_unseen_factor(basis, j, x, ldx);
    return variance;
}

/* Writes basis_unseen_values at a row, if it has an unseen level. */
static bool find_values(const Unseen *self, const double *x, double *values) {
    const Model *model = &self->fitted->model;
    for (int64_t input = 0; input < model->n_inputs; input++) {
        const int n_levels = model->scales[input].n_levels;
        if (n_levels > 0 && x[input * NEW_ROWS] >= n_levels) {
            basis_unseen_values(self->fitted->basis, x, NEW_ROWS, values);
            return true;
        }
    }
    return false;
}

/* A term's effect at a row is a sum of independent parts, one for each subset of its unseen levels.
 * A part's variance is the product of those categories' numbers of levels, and all sum to
 * basis_unseen_factor. Rows share a part if it has the same name. */
typedef struct {
    int count;
    uint64_t names[4]; /* a term has at most two categories */
    double variances[4];
} Parts;

static Parts parts_of(const Fitted *fitted, int term, const double *x) {
    TermAnatomy anatomy;
    basis_term_anatomy(fitted->basis, term, &anatomy);
    Parts parts = {1, {(uint64_t)term}, {1}};
    for (int k = 0; k < anatomy.n_inputs; k++) {
        const int n_levels = fitted->model.scales[anatomy.inputs[k]].n_levels;
        const double code = x[(int64_t)anatomy.inputs[k] * NEW_ROWS];
        if (n_levels == 0 || !(code >= n_levels))
            continue;
        for (int i = 0; i < parts.count; i++) {
            parts.names[parts.count + i] =
                (parts.names[i] * 0x9e3779b97f4a7c15U + (uint64_t)code) * MAX_TERM_ATOMS +
                (uint64_t)k;
            parts.variances[parts.count + i] = parts.variances[i] * n_levels;
        }
        parts.count *= 2;
    }
    return parts.count > 1 ? parts : (Parts){0};
}

static double draw_parts(const Parts *parts, uint64_t seed, int draw) {
    double sum = 0;
    for (int i = 0; i < parts->count; i++) {
        Random random =
            random_stream(seed, RANDOM_UNSEEN, draw, parts->names[i] % ((uint64_t)1 << 56));
        sum += sqrt(parts->variances[i]) * random_normal(&random);
    }
    return sum;
}

void unseen_add(const Unseen *self, InputBlock rows, Predicted out) {
    const Fitted *fitted = self->fitted;
    const double *phi = self->values;
    for (int row = 0; self->variances && row < rows.n; row++) {
        const double *x = rows.x + row;
        if (!find_values(self, x, self->values))
            continue;
        for (int j = 0; j < fitted->model.n_basis; j++) {
            const Parts parts = out.draws ? parts_of(fitted, j, x) : (Parts){0};
            out.leverages[row] += fitted->fit.beta * self->variances[j] * square(phi[j]) *
                                  basis_unseen_factor(fitted->basis, j, x, NEW_ROWS);
            for (int k = 0; out.draws && k < self->draws.count; k++)
                out.draws[k * NEW_ROWS + row] +=
                    sqrt(self->variances[j]) * phi[j] *
                    draw_parts(&parts, self->draws.seed, self->draws.numbers[k]);
        }
    }
}

static double shared_variance(Parts one, Parts other) {
    double sum = 0;
    for (int i = 0; i < one.count; i++)
        for (int k = 0; k < other.count; k++)
            sum += one.names[i] == other.names[k] ? one.variances[i] : 0;
    return sum;
}

void unseen_add_covariance(const Unseen *self, InputBlock rows, double *covariance) {
    const Fitted *fitted = self->fitted;
    for (int a = 0; self->variances && a < rows.n; a++) {
        double *at_a = self->values, *at_b = self->values + fitted->model.n_basis;
        if (!find_values(self, rows.x + a, at_a))
            continue;
        for (int b = 0; b < rows.n; b++) {
            if (!find_values(self, rows.x + b, at_b))
                continue;
            for (int j = 0; j < fitted->model.n_basis; j++)
                covariance[a * rows.n + b] += self->variances[j] * at_a[j] * at_b[j] *
                                              shared_variance(parts_of(fitted, j, rows.x + a),
                                                              parts_of(fitted, j, rows.x + b));
        }
    }
}
