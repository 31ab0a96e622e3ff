#include "model/primal/terms.h"

#include "base/status.h"

/* Beyond this M, and beyond N, no matrix of M x M is written if features serve instead. */
enum { MAX_DENSE_BASIS = 2000 };

static Unseen *unseen_of(const Fitted *self) {
    return &((BasisSpace *)self->posterior)->unseen;
}

static void features(Fitted *self, InputBlock rows) {
    const BasisPosterior *of = basis_posterior_of(self);
    marlik_basis_evaluate_terms(self->basis, of->terms, of->posterior.n_weights - 1, rows.n, rows.x,
                                NEW_ROWS, rows.work + NEW_ROWS, NEW_ROWS);
}

WeightSpace *terms_space_new(Fitted *self) {
    return weight_space_new(self, sizeof(BasisSpace), features);
}

bool terms_restore(Fitted *self, const FitRemains *remains, Error *error) {
    WeightSpace *space = terms_space_new(self);
    TRY(succeeded(pool_status(&self->pool), error));
    if (remains->factor) {
        const RotatedRows rows = rotated_from_factor(remains->factor, self->model.n_basis);
        return succeeded(weight_space_solve(self, &rows), error);
    }
    Posterior *posterior = &space->of.posterior;
    *posterior = posterior_shape(self->model.n_basis, self->settings.prior.intercept, &self->fit);
    posterior->boost = posterior_lambda_boost(&self->fit, self->model.n_rows, posterior->n_free);
    posterior->weights = remains->weights;
    return true;
}

const char **basis_term_names(const Fitted *self, const char *const *input_names,
                              const Names *levels, Pool *pool) {
    const char **names = POOL_NEW(pool, const char *, self->model.n_basis + 1);
    if (names)
        names[0] = "1";
    for (int term = 0; term < self->model.n_basis && !pool->exhausted; term++) {
        const size_t size = basis_term_name(self->basis, term, input_names, levels, NULL, 0) + 1;
        char *name = POOL_NEW(pool, char, (int64_t)size);
        if (name)
            basis_term_name(self->basis, term, input_names, levels, name, size);
        names[term + 1] = name;
    }
    return names;
}

const double *basis_full_weights(const Fitted *self, Pool *pool) {
    double *weights = POOL_NEW(pool, double, self->model.n_basis + 1);
    if (weights)
        basis_posterior_weights(basis_posterior_of(self), weights);
    return weights;
}

/* A span's features may grow to one for each term, beside as many outside it. */
marlik_status basis_prepare(Fitted *self) {
    const BasisPosterior *of = basis_posterior_of(self);
    self->work_width = 1 + of->posterior.n_weights - of->span.rank + 2 * (int64_t)of->span.n_basis;
    return unseen_prepare(unseen_of(self), self, of);
}

void basis_predict(Fitted *self, InputBlock rows, Predicted out) {
    weight_space_predict(self, rows, out);
    unseen_add(unseen_of(self), rows, out);
}

marlik_status basis_covariance(Fitted *self, InputBlock rows, double *means, double *covariance) {
    PASS(weight_space_covariance(self, rows, means, covariance));
    unseen_add_covariance(unseen_of(self), rows, covariance);
    return MARLIK_OK;
}

marlik_status basis_start_draws(Fitted *self, const DrawRequest *request) {
    unseen_of(self)->draws = *request;
    return weight_space_start_draws(self, request);
}

/* The sum over an input's terms of their variances at the rows. A sweep leaves its features, which
 * are the kept terms, in the work. */
void basis_weigh_inputs(Fitted *self, InputBlock rows, double *importance) {
    const WeightSpace *space = weight_space(self);
    const int *terms = space->of.terms;
    double means[NEW_ROWS];
    posterior_type(self)->sweep(self, rows, false, means);
    for (int64_t term = 0, feature = 1; term < self->model.n_basis; term++) {
        double variance = 0;
        if (feature < space->n_drawn_weights && (!terms || terms[feature - 1] == term)) {
            const double *column = rows.work + feature * NEW_ROWS;
            for (int row = 1; row < rows.n; row++)
                variance += square(space->drawn[feature] * (column[row] - column[row - 1]));
            feature++;
        }
        TermAnatomy anatomy;
        basis_term_anatomy(self->basis, (int)term, &anatomy);
        for (int k = 0; k < anatomy.n_inputs; k++)
            importance[anatomy.inputs[k]] = fmax(importance[anatomy.inputs[k]], 0) + variance;
    }
}

void basis_mark_inputs(const Fitted *self, bool *needed) {
    const BasisPosterior *of = basis_posterior_of(self);
    const int n_terms = of->terms ? of->posterior.n_weights - 1 : self->model.n_basis;
    for (int j = 0; j < n_terms; j++) {
        TermAnatomy anatomy;
        basis_term_anatomy(self->basis, of->terms ? of->terms[j] : j, &anatomy);
        for (int k = 0; k < anatomy.n_inputs; k++)
            needed[anatomy.inputs[k]] = true;
    }
}

/* ---- In the results ---- */

static void put_theta(const Fitted *self, Archive *archive) {
    const int n_theta = (int)fitted_hyperparameters(self)->n_theta;
    const char **names = POOL_NEW(archive->pool, const char *, n_theta);
    TraitTable traits = traits_new(archive->pool, &self->model.outline);
    if (!archive_is_sound(archive))
        return;
    traits_fill(&traits, self->basis, NULL);
    for (int i = 0; i < n_theta; i++) {
        const size_t size = 1 + traits_theta_name(&traits, i, archive->input_names, NULL, 0);
        char *name = POOL_NEW(archive->pool, char, (int64_t)size);
        if (name)
            traits_theta_name(&traits, i, archive->input_names, name, size);
        names[i] = name;
    }
    archive_put_theta(archive, self, names);
}

void basis_put_weights(const Fitted *self, Archive *archive) {
    const char **names =
        basis_term_names(self, archive->input_names, archive->input_levels, archive->pool);
    const double *weights = basis_full_weights(self, archive->pool);
    if (archive_is_sound(archive))
        weight_space_put_mean(self, archive, self->model.n_basis + 1, weights, names);
    if (self->model.type->is_tuned && fitted_hyperparameters(self)->n_theta > 0)
        put_theta(self, archive);
}

void basis_put_features(const Fitted *self, Archive *archive) {
    const Posterior *posterior = &basis_posterior_of(self)->posterior;
    const StoredField fields[] = {
        DIMENSION("feature", posterior->n_weights, "feature number"),
        DIMENSION("feature_2", posterior->n_weights, "feature number"),
        VARIABLE("feature_weights", posterior->weights, "feature", "posterior mean, w0 first"),
        {STORED_ROOT, "feature_factor", NO_VALUES, posterior->n_weights, "feature feature_2",
         "as precision_factor, over the features", .posterior = posterior},
        {0},
    };
    archive->walk(archive, fields);
}

int basis_count_features(const Fitted *self, Archive *archive) {
    const int64_t order = self->model.n_basis + 1;
    const int64_t count = archive->count(archive, STORED_VARIABLE, "feature_weights", order);
    const bool has_all =
        archive->count(archive, STORED_VARIABLE, "weights", MAX_BASIS + 1) == order;
    return archive->check(archive, has_all, "weights") ? (int)count - 1 : -1;
}

KeptTerms basis_kept_terms(const Fitted *self) {
    const BasisPosterior *of = basis_posterior_of(self);
    KeptTerms kept = {of->terms ? of->posterior.n_weights - 1 : 0, 0};
    for (int k = 0; k < kept.count; k++) {
        TermAnatomy term;
        basis_term_anatomy(self->basis, of->terms[k], &term);
        int degree = 0;
        for (int i = 0; i < term.n_inputs; i++)
            degree += term.levels[i] < 0 ? term.degrees[i] : 0;
        kept.degree = MAX(kept.degree, MAX(degree, 1));
    }
    return kept;
}

static void save(const Fitted *self, Archive *archive) {
    const BasisPosterior *of = basis_posterior_of(self);
    const int n_basis = self->model.n_basis;
    int *places = of->terms ? POOL_NEW(archive->pool, int, n_basis + 1) : NULL;
    basis_put_weights(self, archive);
    if (places) {
        KeptTerms kept = basis_kept_terms(self);
        for (int j = 1; j <= n_basis; j++)
            places[j] = -1;
        for (int k = 1; k < of->posterior.n_weights; k++)
            places[of->terms[k - 1] + 1] = k;
        archive->walk(archive, (StoredField[]){VARIABLE("feature_of_weight", places, "weight",
                                                        "-1 for a term that is left out"),
                                               ATTRIBUTE("n_kept", VALUES(&kept.count)),
                                               ATTRIBUTE("kept_degree", VALUES(&kept.degree)),
                                               {0}});
        basis_put_features(self, archive);
    }
    if (!places || n_basis <= MAX(archive->n_rows, MAX_DENSE_BASIS))
        weight_space_put_matrices(self, archive, n_basis + 1, places);
}

static bool load_kept_terms(Fitted *self, Archive *archive, int n_features) {
    const int n_basis = self->model.n_basis;
    int *places = POOL_NEW(archive->pool, int, n_basis + 1), count = 0;
    archive->walk(archive, (StoredField[]){{STORED_VARIABLE, "feature_of_weight", VALUES(places),
                                            .count = n_basis + 1},
                                           {0}});
    TRY(archive_is_sound(archive));
    for (int j = 0; j < n_basis; j++)
        if (places[j + 1] >= 0)
            places[count++] = j;
    weight_space(self)->of.terms = places;
    return archive->check(archive, count == n_features, "feature_of_weight") &&
           weight_space_get(self, archive, n_features, "feature_weights", "feature_factor");
}

static bool load(Fitted *self, Archive *archive) {
    const int n_features = basis_count_features(self, archive);
    terms_space_new(self);
    TRY(archive->succeeded(archive, pool_status(&self->pool)));
    return n_features >= 0 ? load_kept_terms(self, archive, n_features)
                           : weight_space_get(self, archive, self->model.n_basis, "weights",
                                              "precision_factor");
}

const PosteriorType terms_posterior = {
    .weighs_terms = true,
    .save = save,
    .load = load,
    .prepare = basis_prepare,
    .predict = basis_predict,
    .covariance = basis_covariance,
    .start_draws = basis_start_draws,
    .sweep = weight_space_sweep,
    .weigh_inputs = basis_weigh_inputs,
    .mark_inputs = basis_mark_inputs,
    .start_kernel = weight_space_start_kernel,
    .add_kernel = weight_space_add_kernel,
    .add_rows = weight_space_add_rows,
};
