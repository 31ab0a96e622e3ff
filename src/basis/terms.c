#include "basis/terms.h"

#include <string.h>

#include "base/numbers.h"
#include "basis/anatomy.h"

static int64_t saturating_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

static int64_t saturating_sum(int64_t a, int64_t b) {
    return a + MIN(b, INT64_MAX - a);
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
        total = saturating_sum(total, saturating_product(picks, powers));
    }
    return total;
}

static const Family *family_of(const marlik_part *part) {
    return LANES_PICK(family_of)(part->family);
}

int part_inputs_used(const marlik_part *part, int n_columns) {
    if (family_of(part)->layout == LAYOUT_FORMULAS)
        return 0;
    if (part->size == 0 || family_of(part)->layout == LAYOUT_FIRST_INPUTS)
        return part->size;
    return part->n_inputs > 0 ? part->n_inputs : n_columns;
}

/* A category has its indicators once in a sum: in the first part that uses it. */
static bool has_indicators(PartPlace place, int input) {
    const int column = part_column(&place.parts[place.index], input);
    for (const marlik_part *part = place.parts; part < place.parts + place.index; part++) {
        const int n_used = part_inputs_used(part, place.n_columns);
        if (part->n_inputs == 0 && column < n_used)
            return false;
        for (int i = 0; part->n_inputs > 0 && i < n_used; i++)
            if (part->inputs[i] == column)
                return false;
    }
    return true;
}

/* The family's own terms, over the part's numbers. */
static PartShape shape_of_numbers(const marlik_part *part, int n_inputs) {
    const Family *family = family_of(part);
    PartShape shape = {.n_inputs = n_inputs, .n_atoms = part->size, .most_atoms = 1};
    switch (family->layout) {
    case LAYOUT_TOTAL_DEGREE:
        shape.most_atoms = MIN(n_inputs, part->size);
        if (part->interactions > 0)
            shape.most_atoms = MIN(shape.most_atoms, part->interactions);
        shape.n_terms = count_monomials(n_inputs, part->size, shape.most_atoms);
        return shape;
    case LAYOUT_FORMULAS:
        shape.n_inputs = 1;
        break;
    case LAYOUT_BY_INPUT:
        break;
    case LAYOUT_BY_PAIR:
        shape.n_atoms *= 2;
        break;
    case LAYOUT_FIRST_INPUTS:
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

/* The most inputs in a term that holds a category. */
static int most_with_category(const marlik_part *part) {
    if (family_of(part)->layout != LAYOUT_TOTAL_DEGREE)
        return 1;
    return part->interactions > 0 ? MIN(part->interactions, part->size) : part->size;
}

PartShape part_shape(PartPlace place) {
    const marlik_part *part = &place.parts[place.index];
    const int n_used = part_inputs_used(part, place.n_columns), most = most_with_category(part);
    int n_numbers = n_used, n_few = 0;
    int64_t n_levels = 0, n_indicators = 0;
    int64_t singles = 0, pairs = 0; /* of levels, among the categories with FEW_LEVELS or fewer */
    for (int input = 0; place.scales && input < n_used; input++) {
        const int levels = part_levels(place, input), few = levels <= FEW_LEVELS ? levels : 0;
        n_numbers -= levels > 0;
        n_few += few > 0;
        n_levels += levels;
        n_indicators += levels > 0 && has_indicators(place, input) ? levels : 0;
        pairs += singles * few;
        singles += few;
    }
    PartShape shape = shape_of_numbers(part, n_numbers);
    shape.n_used = n_used;
    shape.n_levels = n_levels;
    shape.n_terms = saturating_sum(shape.n_terms, n_indicators);
    if (most > 1 && n_few > 0) {
        const int64_t after_one =
            count_monomials(n_numbers, part->size - 1, MIN(n_numbers, most - 1));
        const int64_t after_two =
            count_monomials(n_numbers, part->size - 2, MIN(n_numbers, most - 2));
        shape.n_terms = saturating_sum(shape.n_terms, saturating_product(singles, after_one));
        shape.n_terms =
            saturating_sum(shape.n_terms, saturating_product(pairs, saturating_sum(after_two, 1)));
        shape.most_atoms = MIN(most, n_numbers + MIN(n_few, 2));
    }
    shape.most_atoms = MAX(shape.most_atoms, n_levels > 0);
    return shape;
}

int atom_degree(const Family *family, int64_t atom) {
    if (family->layout == LAYOUT_TOTAL_DEGREE)
        return (int)atom + 1;
    return family->layout == LAYOUT_BY_PAIR ? (int)(atom / 2) + 1 : 1;
}

typedef struct {
    Terms *terms;
    PartPlace place;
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
    int64_t n_products = 1;
    for (int input = 0; input < shape.n_inputs; input++)
        n_products *= shape.n_atoms;
    for (int64_t index = 0; index < n_products; index++) {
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

static int first_indicator(const Builder *builder) {
    return builder->first_atom + builder->shape.n_inputs * (int)builder->shape.n_atoms;
}

/* In the order of the inputs; `with_numbers` puts each number's one atom in its place among them.
 */
static void emit_indicators(Builder *builder, bool with_numbers) {
    int atom = first_indicator(builder), number = 0;
    for (int input = 0; input < builder->shape.n_used; input++) {
        const int levels = part_levels(builder->place, input);
        if (levels == 0 && with_numbers) {
            choose(builder, 0, number++, 0);
            emit(builder, 1);
        }
        const int count = levels > 0 && has_indicators(builder->place, input) ? levels : 0;
        for (int level = 0; level < count; level++) {
            builder->term[0] = atom + level;
            emit(builder, 1);
        }
        atom += levels;
    }
}

/* Extends a term of `length` indicators by an indicator of an input from `first` on. Then fills the
 * remaining `degree` - 1 with powers of the numbers, or with a second category. */
// NOLINTNEXTLINE(misc-no-recursion): two deep
static void emit_category_products(Builder *builder, int length, int first, int atom, int degree) {
    const bool has_room = length + 1 < builder->shape.most_atoms;
    for (int input = first; input < builder->shape.n_used; input++) {
        const int levels = part_levels(builder->place, input);
        for (int level = 0; levels <= FEW_LEVELS && level < levels; level++) {
            builder->term[length] = atom + level;
            if (degree == 1)
                emit(builder, length + 1);
            else if (has_room)
                emit_monomials(builder, length + 1, 0, degree - 1);
            if (length == 0 && has_room)
                emit_category_products(builder, 1, input + 1, atom + levels, degree - 1);
        }
        atom += levels;
    }
}

void terms_append(Terms *terms, PartPlace place, PartShape shape, int first_atom) {
    const marlik_part *part = &place.parts[place.index];
    const Family *family = family_of(part);
    Builder builder = {.terms = terms, .place = place, .shape = shape, .first_atom = first_atom};
    emit_indicators(&builder, family->layout == LAYOUT_FIRST_INPUTS);
    if (family->layout == LAYOUT_TOTAL_DEGREE) {
        for (int degree = 1; degree <= part->size; degree++) {
            emit_monomials(&builder, 0, 0, degree);
            if (degree > 1 && shape.n_levels > 0 && shape.most_atoms > 1)
                emit_category_products(&builder, 0, 0, first_indicator(&builder), degree);
        }
    } else if (shape.most_atoms > 1) {
        emit_tensor(&builder);
    } else if (family->layout != LAYOUT_FIRST_INPUTS) {
        emit_singles(&builder, family->layout == LAYOUT_BY_PAIR ? 2 : (int)shape.n_atoms);
    }
}
