/* A basis is evaluated a strip of rows at a time: first every atom, then the products. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/pool.h"
#include "base/status.h"
#include "basis/anatomy.h"
#include "basis/terms.h"

/* A strip's atoms should stay in the cache, and its columns be long enough to stream. */
enum { STRIP_VALUES = 16384, MIN_STRIP = 32, MAX_STRIP = 256 };

/* One input of one part. */
typedef struct {
    marlik_part part; /* without its list of inputs */
    const Family *family;
    marlik_scale scale;
    int part_index, column, first_atom;
} Axis;

struct marlik_basis {
    int n_parts, n_axes, n_atoms, strip;
    Axis *axes;
    int *axis_of; /* [n_atoms] */
    Terms terms;
    BasisOutline outline;
    double *x;     /* [strip] */
    double *atoms; /* [strip x n_atoms] */
    Pool pool;
};

static const Family *family_of(marlik_family family) {
    return LANES_PICK(family_of)(family);
}

const marlik_family_info *marlik_family_describe(marlik_family family) {
    const Family *found = family_of(family);
    return found ? &found->info : NULL;
}

static int inputs_given(const marlik_part *part, int n_inputs) {
    return part->n_inputs > 0 ? part->n_inputs : n_inputs;
}

static int column_of(const marlik_part *part, int input) {
    return part->n_inputs > 0 ? part->inputs[input] : input;
}

static PartShape shape_of(const marlik_part *part, int n_inputs) {
    return part_shape(part, family_of(part->family), inputs_given(part, n_inputs));
}

int64_t marlik_part_size(const marlik_part *part, int n_inputs) {
    const marlik_family_info *info = part ? marlik_family_describe(part->family) : NULL;
    return info && part->size >= info->min_size && n_inputs >= 0 ? shape_of(part, n_inputs).n_terms
                                                                 : 0;
}

BasisOutline basis_outline(const marlik_part *parts, int n_parts, int n_inputs) {
    BasisOutline outline = {.n_parts = n_parts, .n_columns = n_inputs};
    for (int p = 0; p < n_parts; p++) {
        const PartShape shape = shape_of(&parts[p], n_inputs);
        const int degree = atom_degree(family_of(parts[p].family), shape.n_atoms - 1);
        outline.n_terms += MIN(shape.n_terms, INT64_MAX - outline.n_terms);
        outline.n_used += MIN(shape.n_inputs, n_inputs - outline.n_used);
        outline.most_inputs = MAX(outline.most_inputs, shape.most_atoms);
        outline.most_degree = MAX(outline.most_degree, degree);
    }
    outline.most_together = MAX(outline.most_degree, outline.most_inputs);
    return outline;
}

BasisOutline basis_outline_of(const marlik_basis *basis) {
    return basis->outline;
}

static bool scale_suits(const marlik_scale *scale, const marlik_part *part, const Family *family) {
    if (part->raw && family->info.has_raw)
        return true;
    if (family->layout == LAYOUT_FIRST_INPUTS)
        return isfinite(scale->mean) && is_positive(scale->sd);
    return is_positive(scale->max - scale->min);
}

static marlik_status check_part(const marlik_part *part, int p, const marlik_scale *scales,
                                int n_inputs) {
    const Family *family = family_of(part->family);
    REQUIRE(family, "parts[%d].family is %d", p, part->family);
    const marlik_family_info *info = &family->info;
    REQUIRE(part->n_inputs == 0 || (part->n_inputs > 0 && part->inputs),
            "parts[%d] has no list of %d inputs", p, part->n_inputs);
    REQUIRE(part->size >= info->min_size &&
                shape_of(part, n_inputs).n_inputs <= inputs_given(part, n_inputs),
            "parts[%d].size is %d", p, part->size);
    REQUIRE(!info->has_width || is_positive(part->width), "parts[%d].width is %g", p, part->width);
    REQUIRE(!info->has_period || part->period == 0 || is_positive(part->period),
            "parts[%d].period is %g", p, part->period);
    REQUIRE(!info->has_interactions || part->interactions >= 0, "parts[%d].interactions < 0", p);
    for (int input = 0, n_used = shape_of(part, n_inputs).n_inputs; input < n_used; input++) {
        const int column = column_of(part, input);
        REQUIRE(column >= 0 && column < n_inputs, "parts[%d].inputs[%d] is %d", p, input, column);
        REQUIRE(scale_suits(&scales[column], part, family), "scales[%d] has no spread", column);
    }
    return MARLIK_OK;
}

static marlik_status allocate(marlik_basis *basis, const marlik_part *parts, int n_inputs) {
    /* No part has more inputs than atoms, or more atoms than terms. */
    int64_t n_axes = 0, n_atoms = 0, n_terms = 0, n_factors = 0;
    for (int p = 0; p < basis->n_parts; p++) {
        const PartShape shape = shape_of(&parts[p], n_inputs);
        if (shape.n_terms > INT_MAX - 2 - n_terms)
            return MARLIK_TOO_LARGE;
        n_axes += shape.n_inputs;
        n_atoms += shape.n_inputs * shape.n_atoms;
        n_terms += shape.n_terms;
        n_factors += shape.n_terms * shape.most_atoms;
    }
    const int64_t strip = round_up(STRIP_VALUES / MAX(n_atoms, 1), MIN_STRIP);
    basis->strip = (int)MAX(MIN_STRIP, MIN(strip, MAX_STRIP));
    Pool *pool = &basis->pool;
    basis->axes = POOL_NEW(pool, Axis, n_axes);
    basis->axis_of = POOL_NEW(pool, int, n_atoms);
    basis->terms.start = POOL_NEW(pool, int64_t, n_terms + 1);
    basis->terms.atoms = POOL_NEW(pool, int, n_factors);
    basis->terms.tensor = POOL_NEW(pool, bool, n_terms);
    basis->x = POOL_NEW(pool, double, basis->strip);
    basis->atoms = POOL_NEW(pool, double, n_atoms * basis->strip);
    return pool_status(pool);
}

static void add_part(marlik_basis *basis, const marlik_part *part, int index,
                     const marlik_scale *scales, int n_inputs) {
    const Family *family = family_of(part->family);
    const PartShape shape = shape_of(part, n_inputs);
    terms_append(&basis->terms, part, family, shape, basis->n_atoms);
    for (int input = 0; input < shape.n_inputs; input++, basis->n_axes++) {
        const int column = column_of(part, input);
        Axis *axis = &basis->axes[basis->n_axes];
        *axis = (Axis){*part, family, scales[column], index, column, basis->n_atoms};
        axis->part.inputs = NULL;
        for (int atom = 0; atom < shape.n_atoms; atom++)
            basis->axis_of[basis->n_atoms++] = basis->n_axes;
    }
}

marlik_status marlik_basis_create(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                                  int n_inputs, marlik_basis **basis) {
    GIVEN(basis);
    *basis = NULL;
    REQUIRE(n_parts == 0 || (n_parts > 0 && parts), "there is no list of %d parts", n_parts);
    REQUIRE(n_inputs == 0 || (n_inputs > 0 && scales), "there is no list of %d scales", n_inputs);
    for (int p = 0; p < n_parts; p++)
        PASS(check_part(&parts[p], p, scales, n_inputs));

    marlik_basis *made = calloc(1, sizeof *made);
    if (!made)
        return MARLIK_NO_MEMORY;
    made->n_parts = n_parts;
    made->outline = basis_outline(parts, n_parts, n_inputs);
    const marlik_status status = allocate(made, parts, n_inputs);
    if (status != MARLIK_OK) {
        marlik_basis_free(made);
        return status;
    }
    for (int p = 0; p < n_parts; p++)
        add_part(made, &parts[p], p, scales, n_inputs);
    *basis = made;
    return MARLIK_OK;
}

void marlik_basis_free(marlik_basis *basis) {
    if (basis)
        pool_release(&basis->pool);
    free(basis);
}

int marlik_basis_size(const marlik_basis *basis) {
    return basis->terms.count;
}

/* The last vector is padded, so that every row goes through the same instructions. */
static void evaluate_atoms(marlik_basis *basis, int n_rows, const double *x, int64_t ldx) {
    const int padded = (int)round_up(n_rows, MAX_LANES);
    for (const Axis *axis = basis->axes; axis < basis->axes + basis->n_axes; axis++) {
        const double *values = x + axis->column * ldx;
        if (axis->scale.log || n_rows < padded) {
            for (int row = 0; row < padded; row++)
                basis->x[row] = values[MIN(row, n_rows - 1)];
            for (int row = 0; axis->scale.log && row < padded; row++)
                basis->x[row] = basis->x[row] > 0 ? log(basis->x[row]) : NAN;
            values = basis->x;
        }
        axis->family->evaluate(&axis->part, &axis->scale, values, padded,
                               basis->atoms + (int64_t)axis->first_atom * padded);
    }
}

void marlik_basis_evaluate_terms(marlik_basis *basis, const int *terms, int n_terms, int64_t n_rows,
                                 const double *x, int64_t ldx, double *phi, int64_t ldphi) {
    for (int64_t first = 0; first < n_rows && n_terms > 0; first += basis->strip) {
        const int count = (int)MIN(basis->strip, n_rows - first);
        evaluate_atoms(basis, count, x + first, ldx);
        LANES_PICK(terms_multiply)
        (&basis->terms, terms, n_terms, basis->atoms, count, phi + first, ldphi);
    }
}

void marlik_basis_evaluate(marlik_basis *basis, int64_t n_rows, const double *x, int64_t ldx,
                           double *phi, int64_t ldphi) {
    marlik_basis_evaluate_terms(basis, NULL, basis->terms.count, n_rows, x, ldx, phi, ldphi);
}

void basis_term_anatomy(const marlik_basis *basis, int term, TermAnatomy *anatomy) {
    const int64_t first = basis->terms.start[term];
    anatomy->n_inputs = (int)(basis->terms.start[term + 1] - first);
    for (int k = 0; k < anatomy->n_inputs; k++) {
        const int atom = basis->terms.atoms[first + k];
        const Axis *axis = &basis->axes[basis->axis_of[atom]];
        anatomy->part = axis->part_index;
        anatomy->inputs[k] = axis->column;
        anatomy->degrees[k] = atom_degree(axis->family, atom - axis->first_atom);
    }
}

static AtomName atom_name(const Axis *axis, int atom) {
    AtomName name = {.after = ")"};
    if (axis->family->symbol)
        (void)snprintf(name.before, sizeof name.before, "%s%d(", axis->family->symbol, atom + 1);
    else
        axis->family->name(&axis->part, atom, &name);
    return name;
}

size_t marlik_basis_term_name(const marlik_basis *basis, int term, const char *const *input_names,
                              char *name, size_t size) {
    if (size > 0)
        name[0] = '\0';
    if (term < 0 || term >= basis->terms.count)
        return 0;
    size_t length = 0;
    const int64_t first = basis->terms.start[term];
    for (int64_t k = first; k < basis->terms.start[term + 1]; k++) {
        const int atom = basis->terms.atoms[k];
        const Axis *axis = &basis->axes[basis->axis_of[atom]];
        const AtomName text = atom_name(axis, atom - axis->first_atom);
        /* Two parts of a sum may have like terms, so each name opens with its part's number. */
        char lead[16] = "", numbered[16];
        if (k > first)
            lead[0] = '*';
        else if (basis->n_parts > 1)
            (void)snprintf(lead, sizeof lead, "%d:", axis->part_index + 1);
        (void)snprintf(numbered, sizeof numbered, "x%d", axis->column + 1);
        const size_t room = length < size ? size - length : 0;
        const int added = snprintf(room ? name + length : NULL, room, "%s%s%s%s%s%s", lead,
                                   text.before, axis->scale.log ? "ln(" : "",
                                   input_names ? input_names[axis->column] : numbered,
                                   axis->scale.log ? ")" : "", text.after);
        length += (size_t)MAX(added, 0);
    }
    return length;
}
