/* A basis is evaluated a strip of rows at a time: first every atom, then the products. */
#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/pool.h"
#include "base/status.h"
#include "basis/anatomy.h"
#include "basis/formula.h"
#include "basis/scale.h"
#include "basis/terms.h"

/* A strip's atoms should stay in the cache, and its columns be long enough to stream. */
enum { STRIP_VALUES = 16384, MIN_STRIP = 32, MAX_STRIP = 256 };

/* One input of one part, or one formula. */
typedef struct {
    marlik_part part; /* without its list of inputs */
    const Family *family;
    marlik_scale scale;
    int part_index, column, first_atom;
    int group;        /* its TermAnatomy.part */
    Formula *formula; /* or NULL */
    const char *name; /* of the formula */
} Axis;

struct marlik_basis {
    int n_parts, n_groups, n_axes, n_atoms, strip;
    Axis *axes;
    int *axis_of; /* [n_atoms] */
    Terms terms;
    bool offset_unseen; /* during basis_unseen_values */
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

int64_t marlik_part_size(const marlik_part *part, int n_inputs) {
    const marlik_family_info *info = part ? marlik_family_describe(part->family) : NULL;
    return info && part->size >= info->min_size && n_inputs >= 0
               ? part_shape((PartPlace){part, 0, NULL, n_inputs}).n_terms
               : 0;
}

BasisOutline basis_outline(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                           int n_inputs) {
    BasisOutline outline = {.n_parts = n_parts, .n_columns = n_inputs};
    for (int p = 0; p < n_parts; p++) {
        const PartShape shape = part_shape((PartPlace){parts, p, scales, n_inputs});
        const int degree = atom_degree(family_of(parts[p].family), shape.n_atoms - 1);
        outline.n_terms += MIN(shape.n_terms, INT64_MAX - outline.n_terms);
        outline.n_used += MIN(shape.n_used, n_inputs - outline.n_used);
        outline.most_inputs = MAX(outline.most_inputs, shape.most_atoms);
        outline.most_degree = MAX(outline.most_degree, degree);
        if (parts[p].family == MARLIK_CUSTOM) {
            outline.n_parts += parts[p].size - 1;
            outline.most_inputs = MAX(outline.most_inputs, MIN(n_inputs, MAX_TERM_ATOMS));
            outline.n_used =
                (int)MIN(n_inputs, outline.n_used + MAX_TERM_ATOMS * (int64_t)parts[p].size);
        }
    }
    outline.most_together = MAX(outline.most_degree, outline.most_inputs);
    return outline;
}

BasisOutline basis_outline_of(const marlik_basis *basis) {
    return basis->outline;
}

static bool scale_suits(const marlik_scale *scale, const marlik_part *part, const Family *family) {
    if (scale->n_levels != 0)
        return scale->n_levels > 0 && !scale->log;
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
                part_inputs_used(part, n_inputs) <= (part->n_inputs ? part->n_inputs : n_inputs),
            "parts[%d].size is %d", p, part->size);
    REQUIRE(!info->has_width || is_positive(part->width), "parts[%d].width is %g", p, part->width);
    REQUIRE(!info->has_period || part->period == 0 || is_positive(part->period),
            "parts[%d].period is %g", p, part->period);
    REQUIRE(!info->has_interactions || part->interactions >= 0, "parts[%d].interactions < 0", p);
    REQUIRE(part->family != MARLIK_CUSTOM || part->terms, "parts[%d].terms is NULL", p);
    for (int k = 0; part->family == MARLIK_CUSTOM && !part->raw && k < part->size; k++)
        REQUIRE(isfinite(part->terms[k].mean) && is_positive(part->terms[k].sd),
                "parts[%d].terms[%d] has no spread", p, k);
    for (int input = 0, n_used = part_inputs_used(part, n_inputs); input < n_used; input++) {
        const int column = part_column(part, input);
        REQUIRE(column >= 0 && column < n_inputs, "parts[%d].inputs[%d] is %d", p, input, column);
        const double unit = scales[column].log ? scales[column].log_unit : 0;
        REQUIRE(unit == 0 || is_positive(unit), "scales[%d].log_unit is %g", column, unit);
        REQUIRE(scale_suits(&scales[column], part, family), "scales[%d] has no spread", column);
    }
    return MARLIK_OK;
}

marlik_status basis_check(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                          int n_inputs) {
    REQUIRE(n_parts == 0 || (n_parts > 0 && parts), "there is no list of %d parts", n_parts);
    REQUIRE(n_inputs == 0 || (n_inputs > 0 && scales), "there is no list of %d scales", n_inputs);
    for (int p = 0; p < n_parts; p++)
        PASS(check_part(&parts[p], p, scales, n_inputs));
    return MARLIK_OK;
}

static marlik_status allocate(marlik_basis *basis, const marlik_part *parts,
                              const marlik_scale *scales, int n_inputs) {
    int64_t n_axes = 0, n_atoms = 0, n_terms = 0, n_factors = 0;
    for (int p = 0; p < basis->n_parts; p++) {
        const PartShape shape = part_shape((PartPlace){parts, p, scales, n_inputs});
        n_atoms += shape.n_inputs * shape.n_atoms + shape.n_levels;
        if (shape.n_terms > INT_MAX - 2 - n_terms || n_atoms > INT_MAX)
            return MARLIK_TOO_LARGE;
        n_axes += parts[p].family == MARLIK_CUSTOM ? parts[p].size : shape.n_used;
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

static void add_axis(marlik_basis *basis, PartPlace place, int input, int n_atoms) {
    const marlik_part *part = &place.parts[place.index];
    const int column = part_column(part, input);
    Axis *axis = &basis->axes[basis->n_axes];
    *axis = (Axis){*part,  family_of(part->family), place.scales[column],    place.index,
                   column, basis->n_atoms,          .group = basis->n_groups};
    axis->part.inputs = NULL;
    for (int atom = 0; atom < n_atoms; atom++)
        basis->axis_of[basis->n_atoms++] = basis->n_axes;
    basis->n_axes++;
}

static marlik_status add_formula(marlik_basis *basis, PartPlace place, const marlik_term *term) {
    const marlik_part *part = &place.parts[place.index];
    GIVEN(term->formula);
    Axis *axis = &basis->axes[basis->n_axes];
    *axis = (Axis){.scale = {.mean = part->raw ? 0 : term->mean, .sd = part->raw ? 1 : term->sd},
                   .part_index = place.index,
                   .first_atom = basis->n_atoms,
                   .group = basis->n_groups++,
                   .formula = POOL_NEW(&basis->pool, Formula, 1),
                   .name = pool_printf(&basis->pool, part->raw ? "%s" : "z(%s)",
                                       term->name ? term->name : term->formula)};
    basis->axis_of[basis->n_atoms++] = basis->n_axes++;
    PASS(pool_status(&basis->pool));
    return formula_open(axis->formula, term->formula, place.n_columns);
}

static marlik_status add_part(marlik_basis *basis, PartPlace place) {
    const marlik_part *part = &place.parts[place.index];
    const PartShape shape = part_shape(place);
    terms_append(&basis->terms, place, shape, basis->n_atoms);
    for (int input = 0; input < shape.n_used; input++)
        if (part_levels(place, input) == 0)
            add_axis(basis, place, input, (int)shape.n_atoms);
    for (int input = 0; input < shape.n_used; input++)
        if (part_levels(place, input) > 0)
            add_axis(basis, place, input, part_levels(place, input));
    for (int k = 0; part->family == MARLIK_CUSTOM && k < part->size; k++)
        PASS(add_formula(basis, place, &part->terms[k]));
    basis->n_groups += part->family != MARLIK_CUSTOM;
    return MARLIK_OK;
}

marlik_status marlik_basis_create(const marlik_part *parts, int n_parts, const marlik_scale *scales,
                                  int n_inputs, marlik_basis **basis) {
    GIVEN(basis);
    *basis = NULL;
    PASS(basis_check(parts, n_parts, scales, n_inputs));

    marlik_basis *made = calloc(1, sizeof *made);
    if (!made)
        return MARLIK_NO_MEMORY;
    made->n_parts = n_parts;
    made->outline = basis_outline(parts, n_parts, scales, n_inputs);
    marlik_status status = allocate(made, parts, scales, n_inputs);
    for (int p = 0; p < n_parts && status == MARLIK_OK; p++)
        status = add_part(made, (PartPlace){parts, p, scales, n_inputs});
    if (status != MARLIK_OK) {
        marlik_basis_free(made);
        return status;
    }
    *basis = made;
    return MARLIK_OK;
}

void marlik_basis_free(marlik_basis *basis) {
    for (int a = 0; basis && a < basis->n_axes; a++)
        if (basis->axes[a].formula)
            formula_close(basis->axes[a].formula);
    if (basis)
        pool_release(&basis->pool);
    free(basis);
}

int marlik_basis_size(const marlik_basis *basis) {
    return basis->terms.count;
}

static bool is_level(double code, int n_levels) {
    return code >= 0 && code < n_levels;
}

/* An unseen level gets 0, which is the mean of each indicator over the levels. */
static void evaluate_indicators(int n_levels, bool offset_unseen, const double *x, int n_rows,
                                double *atoms) {
    const double share = 1.0 / n_levels;
    for (int row = 0; row < n_rows; row++)
        atoms[row] = isnan(x[row]) ? NAN : offset_unseen || is_level(x[row], n_levels) ? -share : 0;
    for (int64_t level = 1; level < n_levels; level++)
        memcpy(atoms + level * n_rows, atoms, n_rows * sizeof *atoms);
    for (int row = 0; row < n_rows; row++)
        if (is_level(x[row], n_levels))
            atoms[(int64_t)x[row] * n_rows + row] += 1;
}

/* The last vector is padded, so that every row goes through the same instructions. */
static void evaluate_atoms(marlik_basis *basis, int n_rows, const double *x, int64_t ldx) {
    const int padded = (int)round_up(n_rows, MAX_LANES);
    for (const Axis *axis = basis->axes; axis < basis->axes + basis->n_axes; axis++) {
        double *atoms = basis->atoms + (int64_t)axis->first_atom * padded;
        if (axis->formula) {
            formula_evaluate(axis->formula, x, ldx, n_rows, atoms);
            for (int row = 0; row < padded; row++)
                atoms[row] = row < n_rows ? (atoms[row] - axis->scale.mean) / axis->scale.sd : 0;
            continue;
        }
        const double *values = x + axis->column * ldx;
        if (axis->scale.log || n_rows < padded) {
            for (int row = 0; row < padded; row++)
                basis->x[row] = values[MIN(row, n_rows - 1)];
            for (int row = 0; axis->scale.log && row < padded; row++)
                basis->x[row] = scale_forward(&axis->scale, basis->x[row]);
            values = basis->x;
        }
        if (axis->scale.n_levels > 0)
            evaluate_indicators(axis->scale.n_levels, basis->offset_unseen, values, padded, atoms);
        else
            axis->family->evaluate(&axis->part, &axis->scale, values, padded, atoms);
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
    const Axis *lead = &basis->axes[basis->axis_of[basis->terms.atoms[first]]];
    const Formula *formula = lead->formula;
    anatomy->part = lead->group;
    anatomy->n_inputs = formula ? formula->n_inputs : (int)(basis->terms.start[term + 1] - first);
    for (int k = 0; formula && k < anatomy->n_inputs; k++) {
        anatomy->inputs[k] = formula->columns[k];
        anatomy->degrees[k] = 1;
        anatomy->atoms[k] = 0;
        anatomy->levels[k] = -1;
    }
    for (int k = 0; !formula && k < anatomy->n_inputs; k++) {
        const int atom = basis->terms.atoms[first + k];
        const Axis *axis = &basis->axes[basis->axis_of[atom]];
        anatomy->inputs[k] = axis->column;
        const bool is_category = axis->scale.n_levels > 0;
        anatomy->degrees[k] = is_category ? 1 : atom_degree(axis->family, atom - axis->first_atom);
        anatomy->atoms[k] = atom - axis->first_atom;
        anatomy->levels[k] = is_category ? anatomy->atoms[k] : -1;
    }
}

const char *basis_undefined_term(marlik_basis *basis, const double *x, int64_t ldx) {
    for (const Axis *axis = basis->axes; axis < basis->axes + basis->n_axes; axis++) {
        double value = 0;
        if (axis->formula)
            formula_evaluate(axis->formula, x, ldx, 1, &value);
        if (isnan(value))
            return axis->name;
    }
    return NULL;
}

void basis_unseen_values(marlik_basis *basis, const double *x, int64_t ldx, double *values) {
    basis->offset_unseen = true;
    marlik_basis_evaluate(basis, 1, x, ldx, values, 1);
    basis->offset_unseen = false;
}

/* A new level's effect minus the mean of L known ones has variance 1 + 1/L. The values give only L
 * (1/L)^2 = 1/L, so the factor is L + 1. The factors of several categories multiply. */
double basis_unseen_factor(const marlik_basis *basis, int term, const double *x, int64_t ldx) {
    double whole = 1;
    for (int64_t k = basis->terms.start[term]; k < basis->terms.start[term + 1]; k++) {
        const Axis *axis = &basis->axes[basis->axis_of[basis->terms.atoms[k]]];
        if (axis->scale.n_levels > 0 && !is_level(x[axis->column * ldx], axis->scale.n_levels))
            whole *= axis->scale.n_levels + 1;
    }
    return whole > 1 ? whole : 0;
}

static AtomName atom_name(const Axis *axis, int atom) {
    AtomName name = {.after = ")"};
    if (axis->scale.n_levels > 0)
        (void)snprintf(name.after, sizeof name.after, "=%d", atom);
    else if (axis->family->symbol)
        (void)snprintf(name.before, sizeof name.before, "%s%d(", axis->family->symbol, atom + 1);
    else
        axis->family->name(&axis->part, atom, &name);
    return name;
}

size_t basis_term_name(const marlik_basis *basis, int term, const char *const *input_names,
                       const Names *levels, char *name, size_t size) {
    if (size > 0)
        name[0] = '\0';
    if (term < 0 || term >= basis->terms.count)
        return 0;
    size_t length = 0;
    const int64_t first = basis->terms.start[term];
    for (int64_t k = first; k < basis->terms.start[term + 1]; k++) {
        const int atom = basis->terms.atoms[k];
        const Axis *axis = &basis->axes[basis->axis_of[atom]];
        const AtomName text =
            axis->formula ? (AtomName){"", ""} : atom_name(axis, atom - axis->first_atom);
        /* Two parts of a sum may have like terms, so each name opens with its part's number. */
        char lead[16] = "", numbered[16];
        if (k > first)
            lead[0] = '*';
        else if (basis->n_parts > 1)
            (void)snprintf(lead, sizeof lead, "%d:", axis->part_index + 1);
        (void)snprintf(numbered, sizeof numbered, "x%d", axis->column + 1);
        const char *level = levels && axis->scale.n_levels > 0
                                ? levels[axis->column].items[atom - axis->first_atom]
                                : NULL;
        const ScaleName map = scale_name(&axis->scale);
        const size_t room = length < size ? size - length : 0;
        const int added = snprintf(room ? name + length : NULL, room, "%s%s%s%s%s%s", lead,
                                   text.before, map.before,
                                   axis->formula ? axis->name
                                   : input_names ? input_names[axis->column]
                                                 : numbered,
                                   level ? "=" : map.after, level ? level : text.after);
        length += (size_t)MAX(added, 0);
    }
    return length;
}

size_t marlik_basis_term_name(const marlik_basis *basis, int term, const char *const *input_names,
                              char *name, size_t size) {
    return basis_term_name(basis, term, input_names, NULL, name, size);
}
