#include "infer/shrinkage/traits.h"

#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

/* Products of smaller variances would be subnormal, and slow. */
#define LEAST_LN_VARIANCE (-200.0)

typedef enum {
    DECAY,
    DEGREE,
    INTERACTIONS,
    INPUT,
    INPUT_DECAY,
    INPUT_DEGREE,
    PART,
    TRAIT_KINDS
} TraitKind;

static const struct {
    const char *name;
    double mean, sd;
} kinds[TRAIT_KINDS] = {
    [DECAY] = {"decay", -2, 5},
    [DEGREE] = {"degree", 0, 1.5},
    [INTERACTIONS] = {"interactions", 0, 2},
    [INPUT] = {"input ", 0, 3},
    [INPUT_DECAY] = {"decay of ", 0, 2},
    [INPUT_DEGREE] = {"degree", 0, 1.5},
    [PART] = {"part", 0, 3},
};

enum { MAX_TERM_TRAITS = 4 + 3 * MAX_TERM_ATOMS };

struct TraitSurvey {
    int64_t n_terms; /* that have it */
    int times;       /* its value in the last of them */
    bool varies;
    int theta;
};

/* How many degrees of each input have a trait of their own. */
static int own_degrees(const BasisOutline *outline) {
    return outline->most_inputs > 1 ? outline->most_degree - 1 : 0;
}

/* Possible traits are numbered by kind, and then by degree, column or part. */
static int first_of(const BasisOutline *outline, TraitKind kind) {
    const int counts[TRAIT_KINDS] = {
        [DECAY] = 1,
        [DEGREE] = outline->most_together + 1,
        [INTERACTIONS] = 1,
        [INPUT] = outline->n_columns,
        [INPUT_DECAY] = outline->n_columns,
        [INPUT_DEGREE] = outline->n_columns * own_degrees(outline),
        [PART] = outline->n_parts,
    };
    int first = 0;
    for (TraitKind before = 0; before < kind; before++)
        first += counts[before];
    return first;
}

static TraitKind kind_of(const BasisOutline *outline, int candidate) {
    TraitKind kind = PART;
    while (first_of(outline, kind) > candidate)
        kind--;
    return kind;
}

int64_t traits_most_theta(const BasisOutline *outline) {
    const int64_t n_used = outline->n_used;
    return (outline->most_together > 1 ? outline->most_together : 0) + (outline->most_inputs > 1) +
           (n_used > 1 ? n_used : 0) + (outline->most_degree > 1 ? n_used : 0) +
           n_used * own_degrees(outline) + (outline->n_parts > 1 ? outline->n_parts : 0);
}

TraitTable traits_new(Pool *pool, const BasisOutline *outline) {
    const int64_t n_theta = traits_most_theta(outline), per_term = 4 + 3 * outline->most_inputs;
    return (TraitTable){
        .outline = *outline,
        .start = POOL_NEW(pool, int64_t, outline->n_terms + 1),
        .traits = POOL_NEW(pool, Trait, outline->n_terms * per_term),
        .mean = POOL_NEW(pool, double, n_theta),
        .sd = POOL_NEW(pool, double, n_theta),
        .rate = POOL_NEW(pool, double, n_theta),
        .candidates = POOL_NEW(pool, int, n_theta),
        .survey = POOL_NEW(pool, struct TraitSurvey, first_of(outline, TRAIT_KINDS)),
    };
}

/* The term's nonzero traits. Here `theta` is still a trait's number among all possible traits. */
static int traits_of_term(const BasisOutline *outline, const marlik_basis *basis, int term,
                          Trait traits[MAX_TERM_TRAITS]) {
    TermAnatomy anatomy;
    basis_term_anatomy(basis, term, &anatomy);
    int count = 0, total = 0;
    for (int k = 0; k < anatomy.n_inputs; k++) {
        const int input = anatomy.inputs[k], degree = anatomy.degrees[k];
        total += degree;
        traits[count++] = (Trait){first_of(outline, INPUT) + input, 1};
        if (degree > 1)
            traits[count++] = (Trait){first_of(outline, INPUT_DECAY) + input, degree - 1};
        if (degree > 1 && own_degrees(outline) > 0)
            traits[count++] = (Trait){
                first_of(outline, INPUT_DEGREE) + (degree - 2) * outline->n_columns + input, 1};
    }
    if (total > 1) {
        traits[count++] = (Trait){first_of(outline, DECAY), total - 1};
        traits[count++] = (Trait){first_of(outline, DEGREE) + total, 1};
    }
    if (anatomy.n_inputs > 1)
        traits[count++] = (Trait){first_of(outline, INTERACTIONS), anatomy.n_inputs - 1};
    traits[count++] = (Trait){first_of(outline, PART) + anatomy.part, 1};
    return count;
}

static void choose_thetas(TraitTable *self, const marlik_basis *basis, const int *terms) {
    const BasisOutline *outline = &self->outline;
    const int n_possible = first_of(outline, TRAIT_KINDS);
    memset(self->survey, 0, sizeof *self->survey * n_possible);
    for (int term = 0; term < outline->n_terms; term++) {
        Trait traits[MAX_TERM_TRAITS];
        for (int k = traits_of_term(outline, basis, terms ? terms[term] : term, traits) - 1; k >= 0;
             k--) {
            struct TraitSurvey *seen = &self->survey[traits[k].theta];
            seen->varies |= seen->n_terms++ > 0 && seen->times != traits[k].times;
            seen->times = traits[k].times;
        }
    }
    int size = 0;
    for (int candidate = 0; candidate < n_possible; candidate++) {
        struct TraitSurvey *seen = &self->survey[candidate];
        seen->varies |= seen->n_terms > 0 && seen->n_terms < outline->n_terms;
        if (!seen->varies)
            continue;
        self->mean[size] = kinds[kind_of(outline, candidate)].mean;
        self->sd[size] = kinds[kind_of(outline, candidate)].sd;
        self->rate[size] = 1;
        self->candidates[size] = candidate;
        seen->theta = size++;
    }
    self->prior = (ThetaPrior){size, self->mean, self->sd, self->rate};
}

void traits_fill(TraitTable *self, const marlik_basis *basis, const int *terms) {
    choose_thetas(self, basis, terms);
    int64_t end = 0;
    for (int term = 0; term < self->outline.n_terms; term++) {
        Trait traits[MAX_TERM_TRAITS];
        const int count = traits_of_term(&self->outline, basis, terms ? terms[term] : term, traits);
        for (int k = 0; k < count; k++)
            if (self->survey[traits[k].theta].varies)
                self->traits[end++] = (Trait){self->survey[traits[k].theta].theta, traits[k].times};
        self->start[term + 1] = end;
    }
}

void traits_variances(const TraitTable *self, const double *theta, double *v, double *centre) {
    const int64_t n_terms = self->outline.n_terms;
    double top = -INFINITY, sum = 0;
    for (int64_t j = 0; j < n_terms; j++) {
        v[j] = 0;
        for (int64_t k = self->start[j]; k < self->start[j + 1]; k++)
            v[j] += self->traits[k].times * theta[self->traits[k].theta];
        top = MAX(top, v[j]);
    }
    for (int64_t j = 0; j < n_terms; j++) {
        v[j] = exp(MAX(v[j] - top, LEAST_LN_VARIANCE));
        sum += v[j];
    }
    if (centre)
        memset(centre, 0, sizeof(double) * self->prior.size);
    for (int64_t j = 0; j < n_terms; j++) {
        v[j] /= sum;
        for (int64_t k = self->start[j]; centre && k < self->start[j + 1]; k++)
            centre[self->traits[k].theta] += v[j] * self->traits[k].times;
    }
}

size_t traits_theta_name(const TraitTable *self, int theta, const char *const *input_names,
                         char *name, size_t size) {
    const TraitKind kind = kind_of(&self->outline, self->candidates[theta]);
    const int index = self->candidates[theta] - first_of(&self->outline, kind);
    const int column = index % self->outline.n_columns;
    char number[24] = "", numbered[16];
    if (kind == DEGREE || kind == PART)
        (void)snprintf(number, sizeof number, " %d", index + (kind == PART));
    else if (kind == INPUT_DEGREE)
        (void)snprintf(number, sizeof number, " %d of ", index / self->outline.n_columns + 2);
    (void)snprintf(numbered, sizeof numbered, "x%d", column + 1);
    const bool of_input = kind == INPUT || kind == INPUT_DECAY || kind == INPUT_DEGREE;
    const char *input = !of_input ? "" : input_names ? input_names[column] : numbered;
    const int length = snprintf(name, size, "%s%s%s", kinds[kind].name, number, input);
    return (size_t)MAX(length, 0);
}
