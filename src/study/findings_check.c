#include "study/findings_check.h"

static const char *rival_of(const Summary *summary, int model) {
    const double rival = summary_value(summary, "check_rival", model);
    return rival >= 0 && rival < summary->n_models ? summary->label[(int)rival] : "a constant";
}

/* Only models that the evidence preferred are worth a word. */
void find_passed_over(Summary *summary) {
    const double *evidence = summary->log_evidence, best = evidence[summary->facts.best_model];
    int count = 0, first = -1;
    for (int m = 0; m < summary->n_models; m++)
        if (summary_is_passed_over(summary, m) && evidence[m] > best) {
            count++;
            first = first < 0 || evidence[m] > evidence[first] ? m : first;
        }
    const double ratio = count > 0 ? summary_value(summary, "check_ratio", first) : NAN;
    if (isnan(ratio))
        return;
    SAY(summary, NUMBERS(first, evidence[first] - best, ratio),
        "%s has %.1f nats more evidence, but it was passed over: on held-out rows its error is "
        "%.2f times that of %s.",
        summary->label[first], evidence[first] - best, ratio, rival_of(summary, first));
    if (count > 1)
        SAY(summary, NUMBERS(count - 1),
            "%d more with higher evidence %s passed over for the same reason.", count - 1,
            count == 2 ? "was" : "were");
}

void find_failed_check(Summary *summary) {
    const int best = summary->facts.best_model;
    const double ratio = summary_value(summary, "check_ratio", best);
    if (!isnan(ratio))
        SAY(summary, NUMBERS(ratio),
            "On held-out rows its error is %.2f times that of %s, so its evidence may mislead. "
            "With 'check: true', a model that does that is passed over if another does better.",
            ratio, rival_of(summary, best));
}
