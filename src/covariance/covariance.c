#include "covariance/covariance.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "covariance/pairs.h"
#include "covariance/terms/term.h"

/* A form is one term at the smoothness asked for, and may add a radial one for finer detail. */
static const struct {
    int first_term;
    bool has_fine_term;
    Smoothness fine_smoothness;
    bool lacks_intercepts; /* so that theta does not grow with the inputs */
} forms[] = {
    [FORM_RADIAL] = {.first_term = TERM_RADIAL},
    [FORM_PRODUCT] = {.first_term = TERM_PRODUCT},
    [FORM_TWO_SCALE] = {.first_term = TERM_RADIAL,
                        .has_fine_term = true,
                        .fine_smoothness = SMOOTHNESS_3_2},
    [FORM_ROUGH] = {.first_term = TERM_RADIAL,
                    .has_fine_term = true,
                    .fine_smoothness = SMOOTHNESS_1_2},
    [FORM_OBLIQUE] = {.first_term = TERM_OBLIQUE},
    [FORM_ISOTROPIC] = {.first_term = TERM_ISOTROPIC, .lacks_intercepts = true},
};

/* The parameters of a term, with its weight. */
static int64_t term_theta_count(int kind, int64_t n_inputs, int64_t n_numbers) {
    const TermType *type = term_type(kind);
    return 1 + type->theta_fixed + type->theta_per_input * n_inputs +
           type->theta_per_pair * triangle(n_numbers - 1);
}

int64_t covariance_theta_count(const CovarianceSpec *spec) {
    const int64_t n = spec->n_inputs;
    int64_t n_numbers = n;
    for (int input = 0; input < n; input++)
        n_numbers -= input_is_category(spec->kinds, input);
    const int64_t n_intercepts = forms[spec->form].lacks_intercepts ? 0 : n - n_numbers;
    const int64_t first = term_theta_count(forms[spec->form].first_term, n, n_numbers) - 1;
    return first + forms[spec->form].has_fine_term * term_theta_count(TERM_RADIAL, n, n_numbers) +
           n_intercepts * term_theta_count(TERM_INTERCEPT, n, n_numbers) +
           (spec->period > 0) * term_theta_count(TERM_SEASON, n, n_numbers);
}

void covariance_add_parameter(Covariance *covariance, CovarianceParameter parameter) {
    covariance->theta[covariance->n_theta] = parameter.prior_mean;
    covariance->parameters[covariance->n_theta++] = parameter;
}

void covariance_add_for_each_input(Covariance *covariance, CovarianceParameter parameter) {
    for (parameter.input = 0; parameter.input < covariance->n_inputs; parameter.input++)
        covariance_add_parameter(covariance, parameter);
}

static void add_term(Covariance *covariance, CovarianceTerm term) {
    const TermType *type = term_type(term.kind);
    term.weight = covariance->n_terms > 0 ? covariance->n_theta : -1;
    if (term.weight >= 0)
        covariance_add_parameter(
            covariance, (CovarianceParameter){PARAMETER_WEIGHT, type->weight_name, term.input,
                                              type->weight_mean, type->weight_sd, -1});
    term.first = covariance->n_theta;
    covariance->terms[covariance->n_terms++] = term;
    if (type->add_parameters)
        type->add_parameters(covariance, &term);
}

static bool is_valid(const CovarianceSpec *spec) {
    const int input = spec->season_input;
    const bool has_time =
        input >= 0 && input < spec->n_inputs && !input_is_category(spec->kinds, input);
    return spec->n_inputs > 0 && (unsigned)spec->form < COUNT_OF(forms) &&
           (unsigned)spec->smoothness <= SMOOTHNESS_INFINITE &&
           (spec->period == 0 || (spec->period > 0 && isfinite(spec->period) && has_time));
}

marlik_status covariance_init(Covariance *covariance, const CovarianceSpec *spec) {
    if (!is_valid(spec))
        return MARLIK_BAD_ARGUMENT;
    if (covariance_theta_count(spec) > MAX_COVARIANCE_THETA)
        return MARLIK_TOO_LARGE;
    *covariance =
        (Covariance){.n_inputs = spec->n_inputs, .period = spec->period, .kinds = spec->kinds};
    add_term(covariance,
             (CovarianceTerm){forms[spec->form].first_term, spec->smoothness, .input = -1});
    if (forms[spec->form].has_fine_term)
        add_term(covariance,
                 (CovarianceTerm){TERM_RADIAL, forms[spec->form].fine_smoothness, .input = -1});
    for (int input = 0; !forms[spec->form].lacks_intercepts && input < spec->n_inputs; input++)
        if (input_is_category(spec->kinds, input))
            add_term(covariance, (CovarianceTerm){TERM_INTERCEPT, .input = input});
    if (spec->period > 0)
        add_term(covariance, (CovarianceTerm){TERM_SEASON, .input = spec->season_input});
    covariance_set(covariance, covariance->theta);
    return MARLIK_OK;
}

void covariance_set(Covariance *covariance, const double *theta) {
    for (int i = 0; i < covariance->n_theta; i++) {
        const int kind = covariance->parameters[i].kind;
        covariance->theta[i] = theta[i];
        covariance->values[i] = kind == PARAMETER_LENGTH   ? exp(-theta[i])
                                : kind == PARAMETER_SHARE  ? 1 / (1 + exp(-theta[i]))
                                : kind == PARAMETER_WEIGHT ? exp(theta[i])
                                                           : SLANT_UNIT * theta[i];
    }
}

void covariance_inherit(Covariance *covariance, const Covariance *whole) {
    const InputKinds kinds = covariance->kinds;
    for (int i = 0; i < covariance->n_theta; i++)
        for (int j = 0; j < whole->n_theta; j++) {
            const CovarianceParameter *own = &covariance->parameters[i],
                                      *its = &whole->parameters[j];
            if (strcmp(own->name, its->name) == 0 &&
                input_column(kinds, own->input) == input_column(whole->kinds, its->input) &&
                input_column(kinds, own->other) == input_column(whole->kinds, its->other))
                covariance->theta[i] = whole->theta[j];
        }
    covariance_set(covariance, covariance->theta);
}

int covariance_theta_name(const Covariance *covariance, int index, const char *const *input_names,
                          char *name, size_t size) {
    const CovarianceParameter *parameter = &covariance->parameters[index];
    if (parameter->input < 0)
        return snprintf(name, size, "%s", parameter->name);
    if (parameter->other >= 0 && !input_names)
        return snprintf(name, size, "%s(x%d, x%d)", parameter->name, parameter->input + 1,
                        parameter->other + 1);
    if (parameter->other >= 0)
        return snprintf(name, size, "%s(%s, %s)", parameter->name, input_names[parameter->input],
                        input_names[parameter->other]);
    if (!input_names)
        return snprintf(name, size, "%s(x%d)", parameter->name, parameter->input + 1);
    return snprintf(name, size, "%s(%s)", parameter->name, input_names[parameter->input]);
}

double covariance_at_zero(const Covariance *covariance) {
    double sum = 0;
    for (int i = 0; i < covariance->n_terms; i++)
        sum += covariance_weight(covariance, &covariance->terms[i]);
    return sum;
}

/* Near 0, a correlation is 1 - curvature r^2 / 2. An exponential has a corner there, and takes the
 * curvature that fits it at the usual distance between neighbours. */
static double curvature_of(Smoothness smoothness) {
    static const double curvatures[] = {[SMOOTHNESS_1_2] = 10,
                                        [SMOOTHNESS_3_2] = 3,
                                        [SMOOTHNESS_5_2] = 5. / 3,
                                        [SMOOTHNESS_INFINITE] = 1};
    return curvatures[smoothness];
}

/* Of a term in one input, without its weight. Slants and the season are left out. */
static double term_curvature(const Covariance *covariance, const CovarianceTerm *term, int input) {
    if (term->kind == TERM_INTERCEPT || term->kind == TERM_SEASON)
        return term->kind == TERM_INTERCEPT && term->input == input ? 2 : 0;
    const double *rate =
        covariance->values + term->first + (term->kind == TERM_ISOTROPIC ? 0 : input);
    const double share = term->kind == TERM_PRODUCT ? rate[covariance->n_inputs] : 1;
    return share * curvature_of(term->smoothness) * square(*rate);
}

static int emphasis_on(const Covariance *covariance, const CovarianceTerm *term) {
    if (term->kind == TERM_INTERCEPT)
        return EMPHASIS_LEVELS;
    return term->kind == TERM_RADIAL && term > covariance->terms ? EMPHASIS_COARSE : 0;
}

int covariance_emphases(const Covariance *covariance) {
    int bits = 0;
    for (int i = 0; i < covariance->n_terms; i++)
        bits |= emphasis_on(covariance, &covariance->terms[i]);
    return bits;
}

void covariance_stretch(const Covariance *covariance, int emphasis, double *stretch) {
    static const double factors[] = {1, [EMPHASIS_COARSE] = 0, [EMPHASIS_LEVELS] = 1000};
    const CovarianceTerm *terms = covariance->terms;
    double most = DBL_MIN;
    for (int d = 0; d < covariance->n_inputs; d++) {
        stretch[d] = 0;
        for (const CovarianceTerm *term = terms; term < terms + covariance->n_terms; term++)
            stretch[d] += factors[emphasis & emphasis_on(covariance, term)] *
                          covariance_weight(covariance, term) * term_curvature(covariance, term, d);
        most = fmax(most, stretch[d]);
    }
    for (int d = 0; d < covariance->n_inputs; d++)
        stretch[d] = sqrt(stretch[d] / most);
}

/* sum Delta_d^2 into `out`, which is returned; or NULL if the covariance has no use for it. */
static const double *measure(const Covariance *covariance, const Points *a, const Points *b,
                             bool lower, double *out, int64_t ld) {
    if (!covariance_is_isotropic(covariance))
        return NULL;
    LANES_PICK(pairs_measure)(covariance->kinds, a, b, lower, out, ld);
    return out;
}

void covariance_measure(const Covariance *covariance, Points *points, double *room) {
    points->squares = measure(covariance, points, points, true, room, points->n);
}

void covariance_between(const Covariance *covariance, const Points *a, const Points *b, double *out,
                        int64_t ld) {
    const double *squares = measure(covariance, a, b, false, out, ld);
    for (int j = 0; j < b->n; j++)
        LANES_PICK(pairs_fill)
    (covariance, a, b->u + j, b->ld, squares ? squares + j * ld : NULL, out + j * ld);
}

void covariance_among(const Covariance *covariance, const Points *points, double *out, int64_t ld) {
    const double *squares =
        points->squares ? points->squares : measure(covariance, points, points, true, out, ld);
    const int64_t diagonal_step = 1 + (points->squares ? points->n : ld);
    for (int j = 0; j < points->n; j++) {
        const Points rest = points_view(points, j, points->n - j);
        LANES_PICK(pairs_fill)
        (covariance, &rest, rest.u, rest.ld, squares ? squares + j * diagonal_step : NULL,
         out + j * ld + j);
    }
}

int64_t covariance_work_size(int max_rows, int n_theta) {
    return pairs_work_size(max_rows, n_theta);
}

void covariance_contract(const Covariance *covariance, const Points *points, const double *p,
                         int64_t ld, const double *a, double *traces, double *products,
                         double *work) {
    LANES_PICK(pairs_contract)(covariance, points, p, ld, a, traces, products, work);
}

double covariance_seconds(const Covariance *covariance) {
    if (covariance_is_isotropic(covariance))
        return covariance->n_terms * 1.5e-9 + covariance->n_inputs * 5e-11;
    const double per_input = covariance->terms[0].kind == TERM_RADIAL ? 1e-10 : 7e-10;
    return covariance->n_terms * 1.5e-9 + covariance->n_theta * per_input;
}
