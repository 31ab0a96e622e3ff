/* A process's mean, w0 + sum a_j k(x, z_j), with each k as covariance/covariance.h defines it. */
#include "covariance/terms/term.h"
#include "predict/formula/writer.h"

/* Between the variables and one of the points z. */
typedef struct {
    Writer *writer;
    const Covariance *covariance;
    const Points *points;
    int point;
    const char **y, **pieces; /* [n_inputs] each, to work in */
} Pair;

/* An operand: Delta_d times `rate`. */
static const char *write_difference(const Pair *pair, int input, double rate) {
    Writer *writer = pair->writer;
    const int column = input_column(pair->covariance->kinds, input);
    const marlik_scale *scale = &pair->covariance->kinds.scales[column];
    const double z = points_column(pair->points, input)[pair->point];
    const double range = scale->max - scale->min;
    if (scale->n_levels == 0)
        return write_centred(writer, write_input(writer, column, scale), scale->min + z * range,
                             range / rate);
    const char *same = z < scale->n_levels ? write_indicator(writer, column, (int)z) : NULL;
    return write_centred(writer, same ? write_text(writer, "(1.0 - %s)", same) : "1.0", 0,
                         1 / rate);
}

/* From r^2. With s = r sqrt(2 nu), the polynomial 1 + s + s^2 / 3 is written with one s. */
static const char *write_correlation(Writer *writer, Smoothness smoothness, const char *squares) {
    if (smoothness == SMOOTHNESS_INFINITE)
        return write_text(writer, "exp(-0.5*(%s))", squares);
    const double nu = matern_nu(smoothness);
    const char *s = write_text(writer, "sqrt(%s*(%s))", write_number(writer, 2 * nu), squares);
    if (nu > 2)
        return write_text(writer, "(0.25 + pow(1.5 + %s, 2)/3.0)*exp(-%s)", s, s);
    return nu > 1 ? write_text(writer, "(1.0 + %s)*exp(-%s)", s, s)
                  : write_text(writer, "exp(-%s)", s);
}

/* Entry d of R y. */
static const char *write_slanted(const Pair *pair, int d) {
    const Covariance *covariance = pair->covariance;
    const char *text = pair->y[d];
    for (int i = covariance->n_inputs; covariance_has_slant(covariance, i); i++) {
        const CovarianceParameter *slant = &covariance->parameters[i];
        if (slant->input == d || slant->other == d)
            text =
                write_text(pair->writer, "%s %c %s*%s", text, covariance->values[i] < 0 ? '-' : '+',
                           write_number(pair->writer, fabs(covariance->values[i])),
                           pair->y[slant->input == d ? slant->other : slant->input]);
    }
    return text;
}

static const char *write_radial(const Pair *pair, const CovarianceTerm *term) {
    const int n_inputs = pair->covariance->n_inputs;
    const double *rates = pair->covariance->values + term->first;
    for (int d = 0; d < n_inputs; d++)
        pair->y[d] = write_difference(pair, d, rates[term->kind == TERM_ISOTROPIC ? 0 : d]);
    for (int d = 0; d < n_inputs; d++)
        pair->pieces[d] = write_power(
            pair->writer, term->kind == TERM_OBLIQUE ? write_slanted(pair, d) : pair->y[d], 2);
    return write_correlation(pair->writer, term->smoothness,
                             write_sum(pair->writer, pair->pieces, n_inputs));
}

static const char *write_product(const Pair *pair, const CovarianceTerm *term) {
    Writer *writer = pair->writer;
    const int n_inputs = pair->covariance->n_inputs;
    const double *rates = pair->covariance->values + term->first, *shares = rates + n_inputs;
    const char *text = "";
    for (int d = 0; d < n_inputs; d++) {
        const char *squared = write_power(writer, write_difference(pair, d, rates[d]), 2);
        text = write_text(writer, "%s%s(%s + %s*%s)", text, d > 0 ? "*" : "",
                          write_number(writer, 1 - shares[d]), write_number(writer, shares[d]),
                          write_correlation(writer, term->smoothness, squared));
    }
    return text;
}

static const char *write_season(const Pair *pair, const CovarianceTerm *term) {
    const double *rates = pair->covariance->values + term->first;
    return write_text(pair->writer, "exp(-%s*pow(sin(%s), 2) - 0.5*pow(%s, 2))",
                      write_number(pair->writer, 2 * square(rates[0])),
                      write_difference(pair, term->input, M_PI / pair->covariance->period),
                      write_difference(pair, term->input, rates[1]));
}

/* A product of operands, without the term's weight. */
static const char *write_covariance_term(const Pair *pair, const CovarianceTerm *term) {
    switch (term->kind) {
    case TERM_RADIAL:
    case TERM_OBLIQUE:
    case TERM_ISOTROPIC:
        return write_radial(pair, term);
    case TERM_PRODUCT:
        return write_product(pair, term);
    case TERM_INTERCEPT:
        return write_text(pair->writer, "(1.0 - %s)", write_difference(pair, term->input, 1));
    case TERM_SEASON:
        return write_season(pair, term);
    }
    return "";
}

const char *write_process_mean(Writer *self, const Fitted *fitted) {
    Covariance covariance;
    KernelSum mean;
    double w0 = 0;
    marlik_status status =
        process_tuned_covariance(&fitted->model, fitted_hyperparameters(fitted), &covariance);
    if (status == MARLIK_OK)
        status = posterior_type(fitted)->kernel_sum(fitted, &self->pool, &w0, &mean);
    if (status != MARLIK_OK)
        return write_failure(self, status);
    Pair pair = {self, &covariance, mean.points,
                 .y = POOL_NEW(&self->pool, const char *, covariance.n_inputs),
                 .pieces = POOL_NEW(&self->pool, const char *, covariance.n_inputs)};
    const char **terms =
        POOL_NEW(&self->pool, const char *, 1 + (int64_t)mean.points->n * covariance.n_terms);
    if (self->pool.exhausted)
        return write_failure(self, MARLIK_NO_MEMORY);
    int count = 0;
    terms[count++] = write_number(self, w0);
    for (; pair.point < mean.points->n && self->status == MARLIK_OK; pair.point++)
        for (int i = 0; i < covariance.n_terms && mean.weights[pair.point] != 0; i++) {
            const CovarianceTerm *term = &covariance.terms[i];
            const double weight = mean.weights[pair.point] * covariance_weight(&covariance, term);
            terms[count++] = write_text(self, "%s*%s", write_number(self, weight),
                                        write_covariance_term(&pair, term));
        }
    return write_sum(self, terms, count);
}
