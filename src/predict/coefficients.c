/* The coefficients are T (w0, w), where column j of T is basis function j multiplied out. So each
 * row of T is predicted like a row of features. */
#include "predict/coefficients.h"

#include <cblas.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"
#include "base/text.h"
#include "basis/scale.h"
#include "model/primal/terms.h"
#include "predict/mixture.h"

#define MOST_CANCELLATION 1e10

/* Of the terms' sds to that of their sum. A variance cancels as its square, to four digits. */
#define MOST_SD_CANCELLATION 1e6

enum { USUAL_DIGITS = 7 };

/* A category's "power" is the level that it indicates. A custom term is an input of its own, whose
 * number is that of the real ones plus its place among the parts. */
typedef struct {
    int count, degree;
    int inputs[MAX_TERM_ATOMS], powers[MAX_TERM_ATOMS];
} Monomial;

typedef struct {
    const Fitted *fitted;
    int most_terms, n_terms, n_columns;
    int room; /* for one input's polynomial */
    bool is_centred;
    Monomial *monomials;
    double *map;         /* T [most_terms x n_columns] */
    double *polynomials; /* [MAX_TERM_ATOMS + 1][room] */
} MonomialMap;

bool model_has_formula(const Model *model) {
    for (int p = 0; p < model->spec.n_parts; p++) {
        const marlik_family family = model->spec.parts[p].family;
        if (family != MARLIK_POLYNOMIAL && family != MARLIK_LEGENDRE && family != MARLIK_LINEAR &&
            family != MARLIK_CUSTOM)
            return false;
    }
    return model->type->posterior->weighs_terms;
}

/* What is taken off an input before its powers: 0, or a round number near the middle of its range.
 */
static double origin_of(const MonomialMap *self, int input) {
    const marlik_scale *scale = &self->fitted->model.scales[input];
    if (!self->is_centred || scale->n_levels > 0)
        return 0;
    return round_to_unit((scale->min + scale->max) / 2, (scale->max - scale->min) / 4);
}

/* By P_k = a_k v P_(k-1) - b_k P_(k-2), with v = slope (x - origin) + shift. */
static void expand_number(const marlik_part *part, const marlik_scale *scale, double origin,
                          int degree, double *now, double *before) {
    const bool legendre = part->family == MARLIK_LEGENDRE, raw = part->raw && !legendre;
    const bool linear = part->family == MARLIK_LINEAR;
    const double slope = raw ? 1 : linear ? 1 / scale->sd : 2 / (scale->max - scale->min);
    const double shift = slope * (origin - (raw      ? 0
                                            : linear ? scale->mean
                                                     : (scale->max + scale->min) / 2));
    memset(before, 0, sizeof(double) * (degree + 1));
    memset(now, 0, sizeof(double) * (degree + 1));
    now[0] = legendre ? sqrt(2 * degree + 1) : 1;
    for (int k = 1; k <= degree; k++) {
        const double a = legendre ? 2 - 1.0 / k : 1, b = a - 1;
        for (int p = k; p >= 0; p--) {
            const double next =
                a * (shift * now[p] + (p > 0 ? slope * now[p - 1] : 0)) - b * before[p];
            before[p] = now[p];
            now[p] = next;
        }
    }
}

/* The first level's indicator is 1 less all the others. */
static void expand_level(int level, int n_levels, double *now) {
    for (int p = 1; p < n_levels; p++)
        now[p] = level == 0 ? -1 : p == level;
    now[0] = (level == 0) - 1.0 / n_levels;
}

/* By degree, and then as x1^2, x1 x2, x2^2. */
static int compare_monomials(const Monomial *a, const Monomial *b, const marlik_scale *scales) {
    if (a->degree != b->degree)
        return a->degree - b->degree;
    for (int k = 0; k < a->count && k < b->count; k++) {
        if (a->inputs[k] != b->inputs[k])
            return a->inputs[k] - b->inputs[k];
        if (a->powers[k] != b->powers[k])
            return (a->powers[k] - b->powers[k]) * (scales[a->inputs[k]].n_levels > 0 ? 1 : -1);
    }
    return 0;
}

static void multiply_by(Monomial *monomial, int input, int power, bool is_level) {
    int at = monomial->count++;
    for (; at > 0 && monomial->inputs[at - 1] > input; at--) {
        monomial->inputs[at] = monomial->inputs[at - 1];
        monomial->powers[at] = monomial->powers[at - 1];
    }
    monomial->inputs[at] = input;
    monomial->powers[at] = power;
    monomial->degree += is_level ? 1 : power;
}

static marlik_status add_monomial(MonomialMap *self, const Monomial *monomial, int64_t column,
                                  double coefficient) {
    int row = 0;
    while (row < self->n_terms &&
           compare_monomials(&self->monomials[row], monomial, self->fitted->model.scales) != 0)
        row++;
    if (row == self->most_terms)
        return MARLIK_TOO_LARGE;
    self->monomials[row] = *monomial;
    self->n_terms = MAX(self->n_terms, row + 1);
    self->map[column * self->most_terms + row] += coefficient;
    return MARLIK_OK;
}

static marlik_status expand_term(MonomialMap *self, int term, int column) {
    const Fitted *fitted = self->fitted;
    TermAnatomy anatomy;
    basis_term_anatomy(fitted->basis, term, &anatomy);
    const marlik_term *custom = NULL;
    const marlik_part *part = spec_part_at(&fitted->model.spec, anatomy.part, &custom);
    if (custom) {
        const Monomial own = {1, 1, {fitted->model.n_inputs + anatomy.part}, {1}};
        PASS(add_monomial(self, &own, column, part->raw ? 1 : 1 / custom->sd));
        return add_monomial(self, &(Monomial){0}, column,
                            part->raw ? 0 : -custom->mean / custom->sd);
    }
    int sizes[MAX_TERM_ATOMS], powers[MAX_TERM_ATOMS] = {0}, k = 0;
    for (k = 0; k < anatomy.n_inputs; k++) {
        const marlik_scale *scale = &fitted->model.scales[anatomy.inputs[k]];
        double *polynomial = self->polynomials + k * self->room;
        sizes[k] = scale->n_levels > 0 ? scale->n_levels : anatomy.degrees[k] + 1;
        if (sizes[k] > self->room)
            return MARLIK_TOO_LARGE;
        if (scale->n_levels > 0)
            expand_level(anatomy.levels[k], scale->n_levels, polynomial);
        else
            expand_number(part, scale, origin_of(self, anatomy.inputs[k]), anatomy.degrees[k],
                          polynomial, polynomial + self->room);
    }
    do {
        Monomial monomial = {0};
        double coefficient = 1;
        for (k = 0; k < anatomy.n_inputs; k++) {
            coefficient *= self->polynomials[k * self->room + powers[k]];
            if (powers[k] > 0)
                multiply_by(&monomial, anatomy.inputs[k], powers[k], anatomy.levels[k] >= 0);
        }
        if (coefficient != 0)
            PASS(add_monomial(self, &monomial, column, coefficient));
        for (k = 0; k < anatomy.n_inputs && ++powers[k] == sizes[k]; k++)
            powers[k] = 0;
    } while (k < anatomy.n_inputs);
    return MARLIK_OK;
}

static const char *name_of(Pool *pool, const Monomial *monomial, const MonomialMap *self,
                           const char *const *input_names, const Names *levels) {
    const Fitted *fitted = self->fitted;
    const marlik_scale *scales = fitted->model.scales;
    if (monomial->inputs[0] >= fitted->model.n_inputs) {
        const marlik_term *custom = NULL;
        spec_part_at(&fitted->model.spec, monomial->inputs[0] - fitted->model.n_inputs, &custom);
        return pool_printf(pool, "%s",
                           !custom        ? ""
                           : custom->name ? custom->name
                                          : custom->formula);
    }
    const char *name = monomial->count == 0 ? "1" : "";
    for (int k = 0; name && k < monomial->count; k++) {
        const int input = monomial->inputs[k], power = monomial->powers[k];
        const ScaleName map = scale_name(&scales[input]);
        const double origin = origin_of(self, input);
        name = pool_printf(pool, "%s%s%s%s%s%s", name, k > 0 ? "*" : "", origin != 0 ? "(" : "",
                           map.before, input_names[input], map.after);
        if (name && origin != 0)
            name = pool_printf(pool, "%s%c%s)", name, origin < 0 ? '+' : '-',
                               number_text(fabs(origin)).text);
        if (name && scales[input].n_levels > 0)
            name = pool_printf(pool, "%s=%s", name, levels[input].items[power]);
        else if (name && power > 1)
            name = pool_printf(pool, "%s^%d", name, power);
    }
    return name;
}

static int by_monomial(const void *left, const void *right, void *expansion) {
    const MonomialMap *self = expansion;
    return compare_monomials(&self->monomials[*(const int *)left],
                             &self->monomials[*(const int *)right], self->fitted->model.scales);
}

/* `rows` (n_terms x n_columns) are those of T, and are destroyed. */
static marlik_status predict_rows(Pool *scratch, const Fitted *fitted, double *rows,
                                  Coefficients *formula) {
    const Posterior *posterior = &basis_posterior_of(fitted)->posterior;
    const RowSpan *span = &basis_posterior_of(fitted)->span;
    const int n = formula->n_terms;
    double *features = rows;
    if (span->rank > 0) {
        features = POOL_NEW(scratch, double, (int64_t)n * posterior->n_weights);
        PASS(pool_status(scratch));
        memcpy(features, rows, sizeof(double) * n);
        row_span_project(span, rows + n, n, n, features + n, n, formula->sd);
        cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, span->n_basis,
                    1 / fitted->fit.alpha, rows + n, n, rows + n, n, 0, formula->covariance, n);
    }
    cblas_dgemv(CblasColMajor, CblasNoTrans, n, posterior->n_weights, 1, features, n,
                posterior->weights, 1, 0, formula->estimate, 1);
    posterior_leverages(posterior, features, n, n, formula->sd); /* which leaves features T^-1 */
    const double *whitened = features + (int64_t)posterior->first_free * n;
    cblas_dgemm(CblasColMajor, CblasNoTrans, CblasTrans, n, n, posterior->n_free,
                1 / posterior->beta, whitened, n, whitened, n, 1, formula->covariance, n);
    Student *student = POOL_NEW(scratch, Student, 1);
    PASS(pool_status(scratch));
    student_tabulate(student, fitted->degrees_of_freedom);
    const double reach = student->quantiles[LEVEL_INTERVAL];
    for (int64_t i = 0; i < n; i++) {
        formula->sd[i] = sqrt(formula->covariance[i * (n + 1)]);
        formula->lower[i] = formula->estimate[i] - reach * formula->sd[i];
        formula->upper[i] = formula->estimate[i] + reach * formula->sd[i];
    }
    return MARLIK_OK;
}

/* The most that a monomial reaches over the training range, or for a custom term about that. */
static double size_of(const MonomialMap *self, const Monomial *monomial) {
    const Model *model = &self->fitted->model;
    const marlik_term *custom = NULL;
    if (monomial->inputs[0] >= model->n_inputs)
        spec_part_at(&model->spec, monomial->inputs[0] - model->n_inputs, &custom);
    if (custom)
        return fabs(custom->mean) + 2 * custom->sd;
    double size = 1;
    for (int k = 0; k < monomial->count; k++) {
        const marlik_scale *scale = &model->scales[monomial->inputs[k]];
        const double origin = origin_of(self, monomial->inputs[k]);
        if (scale->n_levels == 0)
            size *= pow(fmax(fabs(scale->min - origin), fabs(scale->max - origin)),
                        monomial->powers[k]);
    }
    return size;
}

/* No prediction is surer than w0 would be if the other weights were known. */
static double least_sd(const Fitted *fitted) {
    const Posterior *posterior = &basis_posterior_of(fitted)->posterior;
    const bool has_w0 = posterior->first_free == 0 && posterior->n_free > 0;
    return 1 / (sqrt(posterior->beta) * (has_w0 ? fabs(posterior->root[0]) : sqrt(fitted->n)));
}

/* High powers of an input that is far from 0, such as a date, are huge and nearly cancel. Mapped
 * functions are of order 1, so their weights give the size of what should be left. */
static marlik_status judge_cancellation(Pool *scratch, const MonomialMap *self, const int *order,
                                        Coefficients *formula) {
    const Fitted *fitted = self->fitted;
    const double *weights = basis_full_weights(fitted, scratch);
    PASS(pool_status(scratch));
    double sum = 0, sum_of_sds = 0, sum_of_powers = 0;
    for (int i = 0; i < formula->n_terms; i++) {
        const Monomial *monomial = &self->monomials[order[i]];
        const double size = size_of(self, monomial), term = fabs(formula->estimate[i]) * size;
        sum += term;
        sum_of_sds += formula->sd[i] * size;
        sum_of_powers += monomial->inputs[0] < fitted->model.n_inputs ? term : 0;
    }
    if (!(sum_of_sds <= MOST_SD_CANCELLATION * least_sd(fitted)))
        formula->covariance = NULL;
    /* Rounding to d digits moves the sum by at most 5 sum / 10^d. An exact fit stops at nine. */
    const bool is_raw = spec_is_raw(&fitted->model.spec);
    const double left = cblas_dasum(fitted->model.n_basis + 1, weights, 1);
    const double allowed =
        fmax(least_sd(fitted) / 4, is_raw ? 0 : 1e-8 * (left - fabs(weights[0])));
    formula->digits =
        (int)fmin(fmax(ceil(log10(5 * sum / allowed)), USUAL_DIGITS), DBL_DECIMAL_DIG);
    return is_raw || sum_of_powers <= MOST_CANCELLATION * left ? MARLIK_OK : MARLIK_TOO_LARGE;
}

static marlik_status create(Pool *pool, Pool *scratch, MonomialMap *self,
                            const char *const *input_names, const Names *levels,
                            Coefficients *formula) {
    const Fitted *fitted = self->fitted;
    self->monomials = POOL_NEW(scratch, Monomial, self->most_terms);
    self->map = POOL_NEW(scratch, double, (int64_t)self->most_terms * self->n_columns);
    self->polynomials = POOL_NEW(scratch, double, (MAX_TERM_ATOMS + 1) * self->room);
    PASS(pool_status(scratch));
    PASS(add_monomial(self, &(Monomial){0}, 0, 1));
    const int *terms = basis_posterior_of(fitted)->terms;
    for (int j = 1; j < self->n_columns; j++)
        PASS(expand_term(self, terms ? terms[j - 1] : j - 1, j));

    const int64_t n = self->n_terms;
    int *order = POOL_NEW(scratch, int, n);
    double *rows = POOL_NEW(scratch, double, n * self->n_columns);
    *formula = (Coefficients){fitted->model.label,
                              0,
                              self->n_terms,
                              POOL_NEW(pool, const char *, n),
                              POOL_NEW(pool, double, n),
                              POOL_NEW(pool, double, n),
                              POOL_NEW(pool, double, n),
                              POOL_NEW(pool, double, n),
                              POOL_NEW(pool, double, n *n),
                              0};
    PASS(pool_status(scratch));
    PASS(pool_status(pool));
    for (int i = 0; i < n; i++)
        order[i] = i;
    qsort_r(order, (size_t)n, sizeof(int), by_monomial, self);
    for (int i = 0; i < n; i++) {
        formula->terms[i] = name_of(pool, &self->monomials[order[i]], self, input_names, levels);
        cblas_dcopy(self->n_columns, self->map + order[i], self->most_terms, rows + i, (int)n);
    }
    PASS(pool_status(pool));
    PASS(predict_rows(scratch, fitted, rows, formula));
    return judge_cancellation(scratch, self, order, formula);
}

marlik_status coefficients_create(Pool *pool, const Fitted *fitted, const char *const *input_names,
                                  const Names *levels, int most_terms, Coefficients *formula) {
    const BasisPosterior *of = basis_posterior_of(fitted);
    const int n_columns = of->terms ? of->posterior.n_weights : fitted->model.n_basis + 1;
    if (n_columns > 2 * most_terms)
        return MARLIK_TOO_LARGE;
    LOCAL_POOL scratch = {0};
    MonomialMap plain = {fitted, most_terms, .n_columns = n_columns, .room = most_terms};
    MonomialMap centred = plain;
    centred.is_centred = true;
    const marlik_status status = create(pool, &scratch, &plain, input_names, levels, formula);
    /* Raw terms are the ones that the user asked for. */
    if ((status == MARLIK_OK && formula->covariance) || status == MARLIK_NO_MEMORY ||
        spec_is_raw(&fitted->model.spec))
        return status;
    pool_release(&scratch);
    Coefficients other = {0};
    const marlik_status second = create(pool, &scratch, &centred, input_names, levels, &other);
    const bool is_better =
        second == MARLIK_OK && (other.covariance || other.digits < formula->digits);
    if (status == MARLIK_OK && !is_better)
        return pool_status(pool);
    *formula = other;
    return second;
}
