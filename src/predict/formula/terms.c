/* The functions of each family, as docs/families.md defines them. */
#include "model/primal/terms.h"
#include "predict/formula/writer.h"

/* One function of one input. A constant factor goes to the weight, in place of the text. */
typedef struct {
    const marlik_part *part;
    const marlik_scale *scale;
    const char *x; /* the input, on its scale */
    int index;     /* among the input's atoms */
    double *weight;
} Atom;

/* v, from -1 to 1. */
static const char *write_signed_position(Writer *self, Atom atom) {
    const marlik_scale *scale = atom.scale;
    return write_centred(self, atom.x, (scale->min + scale->max) / 2,
                         (scale->max - scale->min) / 2);
}

/* The k-th largest root of P_n, from 0, by Newton's method. */
static double legendre_root(int n, int k) {
    enum { STEPS = 8 };
    double v = cos(M_PI * (k + 0.75) / (n + 0.5));
    for (int step = 0; step < STEPS; step++) {
        double value = v, before = 1;
        for (int degree = 2; degree <= n; degree++) {
            const double next = ((2 * degree - 1) * v * value - (degree - 1) * before) / degree;
            before = value;
            value = next;
        }
        v -= value * (square(v) - 1) / (n * (v * value - before));
    }
    return v;
}

/* As a product over its roots, which come in pairs. Multiplied out, a high degree would cancel. */
static const char *write_legendre(Writer *self, Atom atom) {
    const int degree = atom.index + 1;
    const char *v = write_signed_position(self, atom), *text = degree % 2 ? v : "";
    *atom.weight *= sqrt(2 * degree + 1);
    for (int k = 1; k <= degree; k++)
        *atom.weight *= 2 - 1.0 / k;
    for (int k = 0; k < degree / 2; k++)
        text = write_text(
            self, "%s%s%s", text, *text ? "*" : "",
            write_centred(self, write_power(self, v, 2), square(legendre_root(degree, k)), 1));
    return text;
}

/* The distance from a Gaussian's or a sigmoid's centre, in units of this many widths. */
static const char *write_distance(Writer *self, Atom atom, double widths) {
    const double spacing = (atom.scale->max - atom.scale->min) / (atom.part->size - 1);
    return write_centred(self, atom.x, atom.scale->min + atom.index * spacing,
                         widths * atom.part->width * spacing);
}

static const char *write_positive_cube(Writer *self, int reach, const char *distance) {
    const char *left = write_text(self, "(%d.0 - %s)", reach, distance);
    return write_power(self, write_clipped(self, left, 0, INFINITY), 3);
}

/* Only the three splines at each end are not 0 beyond it, where they follow their tangents. */
static const char *write_bspline(Writer *self, Atom atom) {
    const int intervals = atom.part->size - 3, k = atom.index;
    const char *position = write_centred(self, atom.x, atom.scale->min,
                                         (atom.scale->max - atom.scale->min) / intervals);
    const char *inside =
        write_clipped(self, position, k < 3 ? 0 : -INFINITY, k >= intervals ? intervals : INFINITY);
    const char *distance = write_text(self, "fabs(%s)", write_centred(self, inside, k - 1, 1));
    const char *text = write_text(self, "%s - 4.0*%s", write_positive_cube(self, 2, distance),
                                  write_positive_cube(self, 1, distance));
    if (k == 0 || k == 2)
        text = write_text(self, "%s %c 3.0*%s", text, k == 0 ? '-' : '+',
                          write_clipped(self, position, -INFINITY, 0));
    if (k == intervals || k == intervals + 2)
        text = write_text(
            self, "%s %c 3.0*%s", text, k == intervals ? '-' : '+',
            write_clipped(self, write_centred(self, position, intervals, 1), 0, INFINITY));
    *atom.weight /= 6;
    return write_text(self, "(%s)", text);
}

static const char *write_fourier(Writer *self, Atom atom) {
    const marlik_scale *scale = atom.scale;
    const double period = atom.part->period > 0 ? atom.part->period : scale->max - scale->min;
    const int harmonic = atom.index / 2 + 1;
    return write_text(self, "%s(%s*%s)", atom.index % 2 ? "cos" : "sin",
                      write_number(self, 2 * M_PI * harmonic / period),
                      write_centred(self, atom.x, scale->min, 1));
}

static const char *write_atom(Writer *self, Atom atom) {
    const bool raw = atom.part->raw;
    switch (atom.part->family) {
    case MARLIK_POLYNOMIAL:
        return write_power(self, raw ? atom.x : write_signed_position(self, atom), atom.index + 1);
    case MARLIK_LEGENDRE:
        return write_legendre(self, atom);
    case MARLIK_GAUSSIAN:
        return write_text(self, "exp(-0.5*pow(%s, 2))", write_distance(self, atom, 1));
    case MARLIK_SIGMOID: /* by tanh, since Python's exp raises an error where it overflows */
        *atom.weight /= 2;
        return write_text(self, "(1.0 + tanh(%s))", write_distance(self, atom, 2));
    case MARLIK_BSPLINE:
        return write_bspline(self, atom);
    case MARLIK_FOURIER:
        return write_fourier(self, atom);
    case MARLIK_LINEAR:
    case MARLIK_CUSTOM:
        *atom.weight /= raw ? 1 : atom.scale->sd;
        return write_centred(self, atom.x, raw ? 0 : atom.scale->mean, 1);
    case MARLIK_FAMILY_COUNT:
        break;
    }
    return "";
}

/* NULL if it is always 0. */
static const char *write_term(Writer *self, const Fitted *fitted, int term, double weight) {
    TermAnatomy anatomy;
    basis_term_anatomy(fitted->basis, term, &anatomy);
    const marlik_term *custom = NULL;
    const marlik_part *part = spec_part_at(&fitted->model.spec, anatomy.part, &custom);
    const char *text = "";
    for (int k = 0; k < (custom ? 1 : anatomy.n_inputs); k++) {
        const int input = anatomy.inputs[k];
        const marlik_scale *scale = &fitted->model.scales[input];
        const char *factor = NULL;
        if (custom) {
            const marlik_scale own = {.mean = custom->mean, .sd = custom->sd};
            factor = write_atom(
                self, (Atom){part, &own, write_custom(self, custom->formula), 0, &weight});
        } else if (scale->n_levels == 0) {
            factor = write_atom(self, (Atom){part, scale, write_input(self, input, scale),
                                             anatomy.atoms[k], &weight});
        } else {
            const char *indicator = write_indicator(self, input, anatomy.levels[k]);
            if (!indicator)
                return NULL;
            factor = write_centred(self, indicator, 1.0 / scale->n_levels, 1);
        }
        text = write_text(self, "%s*%s", text, factor);
    }
    return write_text(self, "%s%s", write_number(self, weight), text);
}

const char *write_basis_mean(Writer *self, const Fitted *fitted) {
    const int n_basis = fitted->model.n_basis;
    const double *weights = basis_full_weights(fitted, &self->pool);
    const char **terms = POOL_NEW(&self->pool, const char *, n_basis + 1);
    if (self->pool.exhausted)
        return write_failure(self, MARLIK_NO_MEMORY);
    int count = 0;
    terms[count++] = write_number(self, weights[0]);
    for (int term = 0; term < n_basis && self->status == MARLIK_OK; term++) {
        const double weight = weights[term + 1];
        terms[count] = weight == 0 ? NULL : write_term(self, fitted, term, weight);
        count += terms[count] != NULL;
    }
    return write_sum(self, terms, count);
}
