#include "study/findings_effects.h"

enum { NAMED = 8 };
#define MATTERS 3.0 /* nats: odds of 20 to 1 */

/* With one input, or a model no better than a constant, the lead over a constant says it all. */
static bool has_choice(const Summary *summary) {
    return summary->effects.count > 0 && summary->facts.n_inputs > 1 &&
           summary_may_beat_constant(summary);
}

static const char *with_share(Pool *pool, const Effect *effect) {
    const double percent = 100 * effect->total.value;
    if (isnan(percent))
        return effect->name;
    return percent < 0.5 ? pool_printf(pool, "%s (under 1%%)", effect->name)
                         : pool_printf(pool, "%s (%.0f%%)", effect->name, percent);
}

/* NULL if there is none. */
static const char *list_inputs(Summary *summary, bool mattering, int *count) {
    const Effects *effects = &summary->effects;
    const char *names[NAMED];
    *count = 0;
    for (const Effect *each = effects->inputs; each < effects->inputs + effects->count; each++)
        if ((each->evidence > MATTERS) == mattering && ++*count <= NAMED)
            names[*count - 1] = mattering ? with_share(&summary->pool, each) : each->name;
    if (*count == 0 || !has_choice(summary) || summary->pool.exhausted)
        return NULL;
    return text_list(&summary->pool, names, MIN(*count, NAMED), *count);
}

void find_inputs_that_matter(Summary *summary) {
    int count = 0;
    const char *list = list_inputs(summary, true, &count);
    const char *lead = count == 1 ? "The input that matters" : "The inputs that matter";
    const char *target = modelled_target(&summary->pool, &summary->facts);
    if (!list || !target)
        return;
    if (summary->effects.dependent && count < summary->effects.count)
        SAY(summary, NUMBERS(count, MATTERS), "%s even beside the others: %s.", lead, list);
    else if (isnan(summary->effects.inputs[0].total.value))
        SAY(summary, NUMBERS(count, MATTERS), "%s: %s.", lead, list);
    else
        SAY(summary, NUMBERS(count, MATTERS),
            "%s, with %s total share of the variance of the fitted %s: %s.", lead,
            count == 1 ? "its" : "each one's", target, list);
}

void find_idle_inputs(Summary *summary) {
    int count = 0;
    const char *list = list_inputs(summary, false, &count);
    if (list)
        SAY(summary, NUMBERS(count, MATTERS), "The fit loses under %g nats without %s%s%s.",
            MATTERS, count > 1 ? "any one of " : "", list,
            count > 1 && summary->effects.dependent ? ", but may not do without them all" : "");
}

void find_dependent_inputs(Summary *summary) {
    if (summary->effects.dependent)
        SAY(summary, NUMBERS(NAN),
            "%s can largely be predicted from the other inputs, so one may stand in for another, "
            "and shares of the variance are left out.",
            summary->effects.dependent);
}
