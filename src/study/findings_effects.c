#include "study/findings_effects.h"

#include "study/effect_words.h"

typedef bool EffectTest(const Effect *effect);

static bool is_member(const Effect *effect) {
    return effect->in_set;
}

static bool is_stand_in(const Effect *effect) {
    return effect->stands_in_for >= 0;
}

static bool is_idle(const Effect *effect) {
    return !is_member(effect) && !is_stand_in(effect);
}

/* A member that the other inputs, taken together, make up for. */
static bool is_replaceable(const Effect *effect) {
    return effect->set_evidence > CLEAR_NATS && effect->evidence <= CLEAR_NATS;
}

static bool has_set(const Summary *summary) {
    return summary_has_effects(summary) && !isnan(summary->effects.set_loss);
}

typedef struct {
    int count;
    const char *names; /* "a, b and c" */
} InputList;

static InputList list_inputs(Summary *summary, EffectTest *test) {
    const Effects *effects = &summary->effects;
    const char *names[MAX_EFFECTS];
    int count = 0;
    for (const Effect *each = effects->inputs; each < effects->inputs + effects->count; each++)
        if (test(each))
            names[count++] = each->name;
    return (InputList){count, text_list(&summary->pool, names, count, count)};
}

static const char *line_of(Summary *summary, const Effect *effect) {
    if (is_member(effect))
        return effect_in_words(summary, effect);
    if (is_stand_in(effect))
        return pool_printf(&summary->pool, "could stand in for %s",
                           summary->facts.input_names[effect->stands_in_for]);
    if (effect->evidence == 0)
        return "not in the best model";
    return summary->effects.dependent ? "none seen, given the above" : "none seen";
}

/* Those that the table has room for, in its order. Without a set, no input is known to be idle. */
static int list_lines(const Summary *summary, const Effect **lines) {
    EffectTest *const tests[] = {is_member, is_stand_in, is_idle};
    const Effects *effects = &summary->effects;
    const int n_tests = has_set(summary) ? (int)COUNT_OF(tests) : summary_has_effects(summary);
    int count = 0;
    for (int t = 0; t < n_tests; t++)
        for (const Effect *each = effects->inputs; each < effects->inputs + effects->count; each++)
            if (count < TABULATED_INPUTS && tests[t](each))
                lines[count++] = each;
    return count;
}

void find_effects(Summary *summary) {
    const Effect *lines[TABULATED_INPUTS];
    const int count = list_lines(summary, lines);
    for (int i = 0; i < count; i++) {
        const Effect *effect = lines[i];
        const bool has_share = is_member(effect) && summary->facts.n_inputs > 1;
        summary_add(
            summary,
            NUMBERS(effect->column, has_share ? effect->total.value : NAN, effect->set_evidence),
            line_of(summary, effect));
    }
}

void find_inputs_that_matter(Summary *summary) {
    const InputList members = list_inputs(summary, is_member);
    if (summary_has_effects(summary) && summary->facts.n_inputs > 1 && members.count > 0)
        SAY(summary, NUMBERS(members.count, CLEAR_NATS, summary->effects.set_loss), "%s: %s.",
            members.count == 1 ? "The input that matters" : "The inputs that matter",
            members.names);
}

void find_idle_inputs(Summary *summary) {
    const InputList idle = list_inputs(summary, is_idle);
    if (has_set(summary) && idle.count > 0)
        SAY(summary, NUMBERS(idle.count, CLEAR_NATS), "The fit loses under %g nats without %s.",
            CLEAR_NATS, idle.names);
}

void find_more_inputs(Summary *summary) {
    const Effect *lines[TABULATED_INPUTS];
    const int n_lines = list_lines(summary, lines), n_more = summary->facts.n_inputs - n_lines;
    const int n_mattering = MAX(list_inputs(summary, is_member).count - n_lines, 0);
    if (n_lines == 0 || (has_set(summary) ? n_more : n_mattering) == 0)
        return;
    if (n_mattering > 0)
        SAY(summary, NUMBERS(n_more, n_mattering),
            "%d more %s too; 'marlik effects RESULTS' lists %s.", n_mattering,
            n_mattering == 1 ? "input matters" : "inputs matter", n_mattering == 1 ? "it" : "them");
    else if (n_more == 1)
        SAY(summary, NUMBERS(n_more, 0), "The one other input is not needed.");
    else
        SAY(summary, NUMBERS(n_more, 0), "The other %d inputs are not needed.", n_more);
}

void find_no_small_set(Summary *summary) {
    if (summary_has_effects(summary) && !has_set(summary) && summary->facts.n_inputs > MAX_EFFECTS)
        SAY(summary, NUMBERS(MAX_EFFECTS),
            "The information is spread over many inputs: the %d most useful of the %d are not "
            "enough.",
            MAX_EFFECTS, summary->facts.n_inputs);
}

void find_stand_ins(Summary *summary) {
    const InputList members = list_inputs(summary, is_member);
    const InputList stand_ins = list_inputs(summary, is_stand_in);
    const InputList replaceable = list_inputs(summary, is_replaceable);
    if (!has_set(summary) || stand_ins.count + replaceable.count == 0)
        return;
    const double *numbers = NUMBERS(stand_ins.count, replaceable.count);
    const char *others = stand_ins.count > 0 ? stand_ins.names : "The other inputs together";
    SAY(summary, numbers,
        "%s %s enough. %s %s much of the same information, so the data cannot say which is the "
        "cause.",
        members.names, members.count == 1 ? "is" : "are", others,
        stand_ins.count == 1 ? "carries" : "carry");
    if (replaceable.count > 0)
        SAY(summary, numbers, "Predictions may split the effect of %s among them.",
            replaceable.names);
}

void find_dependent_inputs(Summary *summary) {
    if (summary_has_effects(summary) && summary->effects.dependent)
        SAY(summary, NUMBERS(NAN),
            "No shares of the variance are given, since %s can largely be predicted from the other "
            "inputs.",
            summary->effects.dependent);
}
