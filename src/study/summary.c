#include "study/summary.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "study/curve.h"

ModelColumn summary_column(const Summary *summary, const char *name) {
    for (int c = 0; c < summary->n_columns; c++)
        if (strcmp(summary->columns[c].name, name) == 0)
            return summary->columns[c];
    return (ModelColumn){0};
}

double summary_value(const Summary *summary, const char *name, int model) {
    const double *values = summary_column(summary, name).numbers;
    return values ? values[model] : NAN;
}

bool summary_best_is(const Summary *summary, const char *name, const char *text) {
    const char **texts = summary_column(summary, name).texts;
    return texts && strcmp(texts[summary->facts.best_model], text) == 0;
}

bool summary_needs_folds(const Summary *summary, int model) {
    const double *cv = summary_column(summary, "cv_mse").numbers;
    const double *loo = summary_column(summary, "loo_mse").numbers;
    return cv && loo && cv[model] != loo[model] && !(isnan(cv[model]) && isnan(loo[model]));
}

bool summary_is_passed_over(const Summary *summary, int model) {
    return summary_value(summary, "passed_over", model) > 0;
}

bool summary_shows_signal(const Summary *summary) {
    if (summary->curve)
        return !(summary->curve->rmse * CHECK_MARGIN > summary->curve->baseline_rmse);
    return effects_have_signal(summary_lead_over_constant(summary),
                               summary_of_best(summary, "beats_constant"));
}

/* A constant target has the status no_signal, but its noise is at the floor, far above its error.
 */
bool summary_is_exact(const Summary *summary) {
    const double noise = 1 / sqrt(summary_of_best(summary, "beta") * summary->facts.mean_weight);
    return summary_best_is(summary, "status", "exact_fit") ||
           (isinf(summary_of_best(summary, "alpha")) && isfinite(summary->degrees_of_freedom) &&
            sqrt(summary_of_best(summary, "train_mse")) < noise / 2);
}

static int by_evidence(const void *first, const void *second, void *context) {
    const Summary *summary = context;
    const int a = *(const int *)first, b = *(const int *)second, best = summary->facts.best_model;
    if (a == best || b == best)
        return (b == best) - (a == best);
    const int passed = summary_is_passed_over(summary, a) - summary_is_passed_over(summary, b);
    if (passed != 0)
        return passed;
    const double *evidence = summary->log_evidence;
    return evidence[a] != evidence[b] ? (evidence[a] < evidence[b] ? 1 : -1) : a - b;
}

void summary_sort(Summary *summary) {
    for (int m = 0; m < summary->n_models; m++)
        summary->order[m] = m;
    qsort_r(summary->order, (size_t)summary->n_models, sizeof(int), by_evidence, summary);
}

void summary_add(Summary *summary, const double *numbers, const char *text) {
    assert(summary->n_findings < MAX_FINDINGS);
    Finding *finding = &summary->findings[summary->n_findings++];
    finding->text = text;
    memcpy(finding->numbers, numbers, sizeof finding->numbers);
}

const char *text_list(Pool *pool, const char *const *items, int n_named, int count) {
    const char *list = "";
    for (int i = 0; i < n_named && !pool->exhausted; i++)
        list = pool_printf(pool, "%s%s%s", list,
                           i == 0           ? ""
                           : i == count - 1 ? " and "
                                            : ", ",
                           items[i]);
    if (n_named < count && !pool->exhausted)
        list = pool_printf(pool, "%s and %d more", list, count - n_named);
    return pool->exhausted ? "" : list;
}

const char *text_rounded(Pool *pool, double value, double resolution) {
    const double step = pow(10, floor(log10(fmin(fabs(value) / 10, resolution))));
    const double rounded = isnormal(step) ? round(value / step) * step : value;
    const char *text = pool_printf(pool, "%.12g", rounded + 0.0); /* and not -0 */
    return text ? text : "";
}
