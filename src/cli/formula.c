#include "cli/formula.h"

#include <string.h>

#include "cli/commands.h"
#include "cli/terminal.h"
#include "io/results/read.h"
#include "predict/formula/formula.h"

/* The keywords of C and of Python, and the macros that a program with math.h is likely to have. */
static const char reserved[] =
    " alignas alignof asm auto bool break case char const constexpr continue default do double else"
    " enum extern false float for goto if inline int long nullptr register restrict return short"
    " signed sizeof static static_assert struct switch thread_local true typedef typeof union"
    " unsigned void volatile while"
    " False None True and as assert async await class def del elif except finally from global"
    " import in is lambda nonlocal not or pass raise try with yield"
    " EOF HUGE_VAL INFINITY MAXFLOAT M_E M_LN2 M_LN10 M_PI NAN NULL errno linux unix ";

typedef struct {
    JobFacts facts;
    FittedSet set; /* its pool also serves the command */
    FormulaInput *inputs;
} Printer;

static bool is_among(const char *words, const char *name) {
    const size_t length = strlen(name);
    for (const char *at = strstr(words, name); at; at = strstr(at + 1, name))
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

static bool is_identifier(const char *name) {
    return strspn(name, LETTERS) > 0 && !name[strspn(name, LETTERS "0123456789_")] &&
           !is_among(reserved, name) && !is_among(formula_calls, name);
}

static int count_names(const JobFacts *facts, int input) {
    return facts->input_kinds[input] == COLUMN_CATEGORY ? facts->input_levels[input].count : 1;
}

static bool is_taken(const Printer *self, const char *name) {
    for (int input = 0; input < facts_named_inputs(&self->facts); input++)
        for (int k = 0; k < count_names(&self->facts, input); k++)
            if (self->inputs[input].names[k] && strcmp(self->inputs[input].names[k], name) == 0)
                return true;
    return false;
}

/* Such as x2 for the second input, and site_south or site_3 for a level. NULL if memory runs out.
 */
static const char *invent_name(Printer *self, int input, int level) {
    const JobFacts *facts = &self->facts;
    Pool *pool = &self->set.pool;
    const char *stem = facts->input_names[input], *name = NULL;
    name = stem = is_identifier(stem) ? stem : pool_printf(pool, "x%d", input + 1);
    if (stem && facts->input_kinds[input] == COLUMN_CATEGORY) {
        name = pool_printf(pool, "%s_%s", stem, facts->input_levels[input].items[level]);
        if (name && !is_identifier(name))
            name = pool_printf(pool, "%s_%d", stem, level + 1);
    }
    while (name && is_taken(self, name))
        name = pool_printf(pool, "%s_", name);
    return name;
}

/* The names that can stay come first, so that an invented one never takes their place. */
static bool choose_names(Printer *self, Error *error) {
    const JobFacts *facts = &self->facts;
    Pool *pool = &self->set.pool;
    self->inputs = POOL_NEW(pool, FormulaInput, facts->n_inputs);
    for (int input = 0; input < facts_named_inputs(facts) && !pool->exhausted; input++) {
        const char **names = POOL_NEW(pool, const char *, count_names(facts, input));
        self->inputs[input] =
            (FormulaInput){names, POOL_NEW(pool, bool, count_names(facts, input))};
        if (names && facts->input_kinds[input] != COLUMN_CATEGORY &&
            is_identifier(facts->input_names[input]))
            names[0] = facts->input_names[input];
    }
    for (int input = 0; input < facts_named_inputs(facts) && !pool->exhausted; input++)
        for (int k = 0; k < count_names(facts, input); k++)
            if (!self->inputs[input].names[k])
                self->inputs[input].names[k] = invent_name(self, input, k);
    return succeeded(pool_status(pool), error);
}

static void print_name(const JobFacts *facts, int input, int level, const char *name) {
    const char *own = facts->input_names[input];
    if (facts->input_kinds[input] == COLUMN_CATEGORY)
        terminal_say(stderr, "%s = 1 if %s is %s, else 0", name, own,
                     facts->input_levels[input].items[level]);
    else if (facts->input_kinds[input] == COLUMN_DATE)
        terminal_say(stderr, "%s = %s, in days since 1970-01-01 00:00", name, own);
    else if (strcmp(name, own) != 0)
        terminal_say(stderr, "%s = %s", name, own);
}

static void print_key(const Printer *self) {
    const JobFacts *facts = &self->facts;
    const FittedSet *set = &self->set;
    if (set->n_models == 1)
        terminal_say(stderr, "This is the %s of %s by %s.",
                     facts->is_two_valued ? "mean" : "median", facts->target,
                     set->models->model.label);
    else
        terminal_say(stderr,
                     "This is %s by the models' weighted mean. Where they agree, it is close to "
                     "what 'marlik predict' gives.",
                     facts->target);
    if (facts->grouping == GROUP_HIDDEN)
        terminal_say(stderr, "It is for a new %s.", facts->input_names[facts->group_input]);
    for (int input = 0; input < facts_named_inputs(facts); input++)
        for (int k = 0; k < count_names(facts, input); k++)
            if (self->inputs[input].are_used[k])
                print_name(facts, input, k, self->inputs[input].names[k]);
}

static bool refuse(const char *path, const char *label, const char *reason, Error *error) {
    return BAD_INPUT(error,
                     "%s %s; name another model with --model, or use 'marlik predict %s DATA'",
                     label, reason, path);
}

static bool print(Printer *self, const char *path, Error *error) {
    FittedSet *set = &self->set;
    for (const Fitted *each = set->models; each < set->models + set->n_models; each++)
        if (each->probability > 0 && !fitted_has_expression(each))
            return refuse(path, each->model.label,
                          "has no formula, since each prediction takes other rows", error);
    TRY(choose_names(self, error));
    const char *text = NULL;
    const marlik_status status = formula_write(&set->pool, set, self->inputs, &text);
    if (status == MARLIK_TOO_LARGE)
        return refuse(path, set->n_models == 1 ? set->models->model.label : "the average",
                      "is too large to write out", error);
    TRY(succeeded(status, error));
    puts(text);
    TRY(finish_output(error));
    print_key(self);
    return true;
}

bool formula_print(const char *path, int component, const char *choice, Error *error) {
    Printer self = {0};
    const bool ok = fitted_set_read(path, component, choice, &self.facts, &self.set, error) &&
                    print(&self, path, error);
    fitted_set_free(&self.set);
    return ok;
}
