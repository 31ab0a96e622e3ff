#include "covariance/covariance.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "covariance/pairs.h"

int64_t covariance_theta_count(const CovarianceSpec *spec) {
    const int64_t n = spec->n_inputs;
    int64_t n_numbers = n;
    for (int input = 0; spec->is_category && input < n; input++)
        n_numbers -= spec->is_category[input];
    const int64_t beyond_lengths[] = {[FORM_RADIAL] = 0,
                                      [FORM_PRODUCT] = n,
                                      [FORM_TWO_SCALE] = n + 1,
                                      [FORM_OBLIQUE] = triangle(n_numbers - 1)};
    return n + beyond_lengths[spec->form] + (n - n_numbers) + (spec->period > 0 ? SEASON_THETA : 0);
}

static void add_parameter(Covariance *covariance, CovarianceParameter parameter) {
    covariance->theta[covariance->n_theta] = parameter.prior_mean;
    covariance->parameters[covariance->n_theta++] = parameter;
}

static void add_for_each_input(Covariance *covariance, CovarianceParameter parameter) {
    for (parameter.input = 0; parameter.input < covariance->n_inputs; parameter.input++)
        add_parameter(covariance, parameter);
}

static CovarianceParameter length(const char *name, int input, double mean, double sd) {
    return (CovarianceParameter){PARAMETER_LENGTH, name, input, mean, sd, -1};
}

/* A weight, if it has one, is the parameter just added. */
static void add_term(Covariance *covariance, CovarianceTerm term) {
    term.weight = covariance->n_theta - 1;
    term.first = covariance->n_theta;
    covariance->terms[covariance->n_terms++] = term;
}

static void add_weight(Covariance *covariance, const char *name, int input, double mean,
                       double sd) {
    add_parameter(covariance, (CovarianceParameter){PARAMETER_WEIGHT, name, input, mean, sd, -1});
}

static void add_slants(Covariance *covariance) {
    const bool *is_category = covariance->is_category;
    for (int d = 0; d < covariance->n_inputs; d++)
        for (int e = d + 1; e < covariance->n_inputs; e++)
            if (!is_category[d] && !is_category[e])
                add_parameter(covariance,
                              (CovarianceParameter){PARAMETER_SLANT, "slant", d, 0, 1.5, e});
}

static void add_form(Covariance *covariance, const CovarianceSpec *spec) {
    const double ln_radial_length = log(sqrt(spec->n_inputs) / 2);
    if (spec->form == FORM_PRODUCT) {
        add_term(covariance,
                 (CovarianceTerm){.kind = TERM_PRODUCT, .smoothness = spec->smoothness});
        add_for_each_input(covariance, length("ln_length", 0, log(0.5), 1.5));
        add_for_each_input(covariance, (CovarianceParameter){PARAMETER_SHARE, "logit_share", 0,
                                                             log(2.0 / spec->n_inputs), 2.5, -1});
        return;
    }
    const bool oblique = spec->form == FORM_OBLIQUE;
    add_term(covariance, (CovarianceTerm){.kind = oblique ? TERM_OBLIQUE : TERM_RADIAL,
                                          .smoothness = spec->smoothness});
    add_for_each_input(covariance, length("ln_length", 0, ln_radial_length, 2));
    if (oblique)
        add_slants(covariance);
    if (spec->form == FORM_TWO_SCALE) {
        add_weight(covariance, "ln_fine_weight", -1, -2, 2.5);
        add_term(covariance, (CovarianceTerm){.kind = TERM_RADIAL, .smoothness = SMOOTHNESS_3_2});
        add_for_each_input(covariance, length("ln_fine_length", 0, ln_radial_length - 1, 2));
    }
}

static void add_season(Covariance *covariance, int input) {
    add_weight(covariance, "ln_season_weight", input, -4, 3);
    add_term(covariance, (CovarianceTerm){.kind = TERM_SEASON, .input = input});
    add_parameter(covariance, length("ln_season_width", input, 0, 1));
    add_parameter(covariance, length("ln_season_memory", input, 1, 2));
}

static bool is_valid(const CovarianceSpec *spec) {
    const int input = spec->season_input;
    const bool has_time =
        input >= 0 && input < spec->n_inputs && !(spec->is_category && spec->is_category[input]);
    return spec->n_inputs > 0 && (unsigned)spec->form <= FORM_OBLIQUE &&
           (unsigned)spec->smoothness <= SMOOTHNESS_INFINITE &&
           (spec->period == 0 || (spec->period > 0 && isfinite(spec->period) && has_time));
}

marlik_status covariance_init(Covariance *covariance, const CovarianceSpec *spec) {
    if (!is_valid(spec))
        return MARLIK_BAD_ARGUMENT;
    if (covariance_theta_count(spec) > MAX_COVARIANCE_THETA)
        return MARLIK_TOO_LARGE;
    *covariance = (Covariance){.n_inputs = spec->n_inputs, .period = spec->period};
    if (spec->is_category)
        memcpy(covariance->is_category, spec->is_category, sizeof(bool) * spec->n_inputs);
    add_form(covariance, spec);
    for (int input = 0; spec->is_category && input < spec->n_inputs; input++) {
        if (!spec->is_category[input])
            continue;
        add_weight(covariance, "ln_intercept_weight", input, 0, 3);
        add_term(covariance, (CovarianceTerm){.kind = TERM_INTERCEPT, .input = input});
    }
    if (spec->period > 0)
        add_season(covariance, spec->season_input);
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

void covariance_between(const Covariance *covariance, const Points *a, const Points *b, double *out,
                        int64_t ld) {
    for (int j = 0; j < b->n; j++)
        LANES_PICK(pairs_fill)(covariance, a, b->u + j, b->ld, out + j * ld);
}

void covariance_among(const Covariance *covariance, const Points *points, double *out, int64_t ld) {
    for (int j = 0; j < points->n; j++) {
        const Points rest = points_view(points, j, points->n - j);
        LANES_PICK(pairs_fill)(covariance, &rest, rest.u, rest.ld, out + j * ld + j);
    }
}

int64_t covariance_work_size(int max_rows, int n_theta) {
    return (PAIRS_TILE + 2 * MAX_LANES + round_up(max_rows, MAX_LANES)) * n_theta;
}

void covariance_contract(const Covariance *covariance, const Points *points, const double *p,
                         int64_t ld, const double *a, double *traces, double *products,
                         double *work) {
    LANES_PICK(pairs_contract)(covariance, points, p, ld, a, traces, products, work);
}

double covariance_seconds(const Covariance *covariance) {
    const double per_input = covariance->terms[0].kind == TERM_RADIAL ? 1e-10 : 7e-10;
    return covariance->n_terms * 1.5e-9 + covariance->n_theta * per_input;
}
