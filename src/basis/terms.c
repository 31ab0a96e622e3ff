#include "basis/terms.h"

#include <string.h>

#include "base/numbers.h"
#include "basis/anatomy.h"

static int64_t saturating_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* C(n, k) from C(n, k - 1), without a larger intermediate. */
static int64_t next_binomial(int64_t last, int n, int k) {
    const int64_t whole = saturating_product(last / k, n - k + 1),
                  part = last % k * (n - k + 1) / k;
    return whole > INT64_MAX - part ? INT64_MAX : whole + part;
}

/* There are C(D, k) ways to pick k inputs, and C(degree, k) to give each a positive power. */
static int64_t count_monomials(int n_inputs, int degree, int most_atoms) {
    int64_t total = 0, picks = 1, powers = 1;
    for (int k = 1; k <= most_atoms && total < INT64_MAX; k++) {
        picks = next_binomial(picks, n_inputs, k);
        powers = next_binomial(powers, degree, k);
        total += MIN(saturating_product(picks, powers), INT64_MAX - total);
    }
    return total;
}

PartShape part_shape(const marlik_part *part, const Family *family, int n_inputs) {
    PartShape shape = {.n_inputs = n_inputs, .n_atoms = part->size, .most_atoms = 1};
    switch (family->layout) {
    case LAYOUT_TOTAL_DEGREE:
        shape.n_inputs = part->size > 0 ? n_inputs : 0;
        shape.most_atoms = MIN(n_inputs, part->size);
        if (part->interactions > 0)
            shape.most_atoms = MIN(shape.most_atoms, part->interactions);
        shape.n_terms = count_monomials(n_inputs, part->size, shape.most_atoms);
        return shape;
    case LAYOUT_BY_INPUT:
        break;
    case LAYOUT_BY_PAIR:
        shape.n_atoms *= 2;
        break;
    case LAYOUT_FIRST_INPUTS:
        shape.n_inputs = part->size;
        shape.n_atoms = 1;
        break;
    }
    shape.n_terms = shape.n_inputs * shape.n_atoms;
    if (part->tensor && family->info.has_tensor && n_inputs > 0) {
        shape.most_atoms = n_inputs;
        shape.n_terms = 1;
        for (int i = 0; i < n_inputs && shape.n_terms < INT64_MAX; i++)
            shape.n_terms = saturating_product(shape.n_terms, shape.n_atoms);
    }
    return shape;
}

int atom_degree(const Family *family, int64_t atom) {
    if (family->layout == LAYOUT_TOTAL_DEGREE)
        return (int)atom + 1;
    return family->layout == LAYOUT_BY_PAIR ? (int)(atom / 2) + 1 : 1;
}

typedef struct {
    Terms *terms;
    PartShape shape;
    int first_atom;
    int term[MAX_TERM_ATOMS]; /* the one being built */
} Builder;

static void choose(Builder *builder, int position, int input, int atom) {
    builder->term[position] = builder->first_atom + input * (int)builder->shape.n_atoms + atom;
}

static void emit(Builder *builder, int length) {
    Terms *terms = builder->terms;
    const int64_t start = terms->start[terms->count];
    memcpy(terms->atoms + start, builder->term, (size_t)length * sizeof(int));
    terms->start[++terms->count] = start + length;
}

/* Completes the first `length` atoms with `degree` more, spread over the inputs from `first` on.
 * Every call emits a term, so the cost is linear in their number. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MAX_TERM_ATOMS
static void emit_monomials(Builder *builder, int length, int first, int degree) {
    const PartShape shape = builder->shape;
    for (int input = first; input < shape.n_inputs; input++) {
        choose(builder, length, input, degree - 1);
        emit(builder, length + 1);
        if (length + 1 == shape.most_atoms || input + 1 == shape.n_inputs)
            continue;
        for (int power = degree - 1; power > 0; power--) {
            choose(builder, length, input, power - 1);
            emit_monomials(builder, length + 1, input + 1, degree - power);
        }
    }
}

/* The last input varies fastest. */
static void emit_tensor(Builder *builder) {
    const PartShape shape = builder->shape;
    for (int64_t index = 0; index < shape.n_terms; index++) {
        int64_t digits = index;
        for (int input = shape.n_inputs - 1; input >= 0; input--, digits /= shape.n_atoms)
            choose(builder, input, input, (int)(digits % shape.n_atoms));
        builder->terms->tensor[builder->terms->count] = true;
        emit(builder, shape.n_inputs);
    }
}

/* Single atoms, taking `run` of them from each input in turn. */
static void emit_singles(Builder *builder, int run) {
    for (int first = 0; first < builder->shape.n_atoms; first += run)
        for (int input = 0; input < builder->shape.n_inputs; input++)
            for (int atom = first; atom < first + run; atom++) {
                choose(builder, 0, input, atom);
                emit(builder, 1);
            }
}

void terms_append(Terms *terms, const marlik_part *part, const Family *family, PartShape shape,
                  int first_atom) {
    Builder builder = {.terms = terms, .shape = shape, .first_atom = first_atom};
    if (family->layout == LAYOUT_TOTAL_DEGREE)
        for (int degree = 0; degree < part->size; degree++)
            emit_monomials(&builder, 0, 0, degree + 1);
    else if (shape.most_atoms > 1)
        emit_tensor(&builder);
    else
        emit_singles(&builder, family->layout == LAYOUT_BY_PAIR ? 2 : (int)shape.n_atoms);
}
