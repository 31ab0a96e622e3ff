#include "predict/formula/formula.h"

#include "base/status.h"
#include "predict/formula/writer.h"

const char formula_calls[] =
    " acos asin asinh atan cos cosh erf exp fabs log log10 log2 pow sin sinh sqrt tan tanh ";

bool fitted_has_expression(const Fitted *fitted) {
    return posterior_type(fitted)->weighs_terms || posterior_type(fitted)->kernel_sum;
}

static const char *write_mean(Writer *self, const Fitted *fitted) {
    return (posterior_type(fitted)->weighs_terms ? write_basis_mean : write_process_mean)(self,
                                                                                          fitted);
}

/* On the modelled scale; not an operand. */
static const char *write_average(Writer *self, const FittedSet *set) {
    if (set->n_models == 1)
        return write_mean(self, set->models);
    const char **terms = POOL_NEW(&self->pool, const char *, set->n_models);
    if (!terms)
        return write_failure(self, MARLIK_NO_MEMORY);
    int count = 0;
    for (const Fitted *each = set->models; each < set->models + set->n_models; each++)
        if (each->probability > 0)
            terms[count++] = write_text(self, "%s*(%s)", write_number(self, each->probability),
                                        write_mean(self, each));
    return write_sum(self, terms, count);
}

/* As own_chances, with the logistic function by tanh, which cannot overflow. */
static const char *write_chance(Writer *self, const FittedSet *set, const char *y) {
    double (*g)(double) = transform_types[set->units.transform].forward;
    const Bounds values = set->units.bounds;
    const Odds odds = set->calibration.odds;
    const char *coded = write_centred(self, y, g(values.low), g(values.high) - g(values.low));
    if (!odds.adopted)
        return write_clipped(self, coded, LEAST_PLAIN_CHANCE, 1 - LEAST_PLAIN_CHANCE);
    const char *softness = write_number(self, odds.softness);
    return write_text(self, "(0.5 + 0.5*tanh(%s + %s*(asinh(%s/%s) - asinh((1.0 - %s)/%s))))",
                      write_number(self, odds.intercept / 2), write_number(self, odds.slope / 2),
                      coded, softness, coded, softness);
}

/* As own_value. */
static const char *write_own_value(Writer *self, const FittedSet *set, const char *sum) {
    const Transform transform = set->units.transform;
    const Bounds ends = bounds_ends(set->units.bounds);
    const char *y = write_text(self, "(%s)", sum);
    if (set->units.is_two_valued)
        return write_text(self, "%s + %s*%s", write_number(self, ends.low),
                          write_number(self, ends.high - ends.low), write_chance(self, set, y));
    if (transform == TRANSFORM_NONE)
        return isinf(ends.low) && isinf(ends.high) ? sum
                                                   : write_clipped(self, y, ends.low, ends.high);
    const char *t = transform == TRANSFORM_LOG
                        ? write_text(self, "exp%s", y)
                        : write_power(self, write_clipped(self, y, 0, INFINITY), 2);
    return write_clipped(self, t, ends.low > 0 ? ends.low : -INFINITY, ends.high);
}

marlik_status formula_write(Pool *pool, const FittedSet *set, const FormulaInput *inputs,
                            const char **text) {
    Writer writer = {.inputs = inputs};
    *text = pool_printf(pool, "%s", write_own_value(&writer, set, write_average(&writer, set)));
    pool_release(&writer.pool);
    PASS(writer.status);
    return pool_status(pool);
}
