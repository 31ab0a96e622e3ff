#include "study/findings_model.h"

#include "model/inducing/centres.h"

/* With as many decimals as it takes to tell it from 1. */
static const char *r_squared(Pool *pool, double unexplained) {
    enum { MOST_NINES = 6 };
    if (!(unexplained < 0.995))
        return ", so no better";
    if (unexplained < pow(10, -MOST_NINES))
        return pool_printf(pool, ": R² > %.*f", MOST_NINES, 1 - pow(10, -MOST_NINES));
    return pool_printf(pool, ": R² = %.*f", MAX(2, (int)ceil(-log10(unexplained))),
                       1 - unexplained);
}

void find_accuracy(Summary *summary) {
    const JobFacts *facts = &summary->facts;
    const double error = summary->held_out_rmse, baseline = summary->baseline_rmse;
    if (!isfinite(error) || !(baseline > 0))
        return;
    Pool *pool = &summary->pool;
    const char *rows =
        facts->grouping == GROUP_NONE
            ? "New rows are"
            : pool_printf(pool, "Rows of a new %s are", facts->input_names[facts->group_input]);
    const double unexplained = square(error / baseline);
    SAY(summary, NUMBERS(error, baseline, 1 - unexplained),
        "%s predicted to within %s (%s), against %s from the mean alone%s.", rows,
        text_rounded(pool, error, INFINITY),
        facts->sigma || facts->weights ? "weighted RMS" : "RMS",
        text_rounded(pool, baseline, INFINITY), r_squared(pool, unexplained));
}

void find_no_signal(Summary *summary) {
    const double lead = summary_lead_over_constant(summary);
    if (!summary_shows_signal(summary))
        SAY(summary, NUMBERS(lead), "These data show no clear dependence of %s on the inputs: %s.",
            summary->facts.target,
            lead < CLEAR_NATS ? "no model clearly beats a constant"
                              : "on held-out rows, the best model is not clearly better than a "
                                "constant");
}

static const char *basis_in_words(Summary *summary) {
    static const struct {
        const char *family, *words;
        bool has_degree;
    } KINDS[] = {
        {"gp", "a Gaussian process", false},
        {"linear", "linear", false},
        {"polynomial", "a polynomial", true},
        {"legendre", "a Legendre series", true},
        {"gaussian", "a sum of Gaussian bumps", false},
        {"sigmoid", "a sum of sigmoids", false},
        {"bspline", "a cubic spline", false},
        {"fourier", "a Fourier series", false},
        {"custom", "a sum of your own terms", false},
    };
    for (size_t k = 0; k < COUNT_OF(KINDS); k++)
        if (summary_best_is(summary, "family", KINDS[k].family))
            return KINDS[k].has_degree
                       ? pool_printf(&summary->pool, "%s of degree %.0f", KINDS[k].words,
                                     summary->n_kept > 0 ? summary->kept_degree
                                                         : summary_of_best(summary, "size"))
                       : KINDS[k].words;
    return "a sum of basis functions";
}

static const char *logarithms_in_words(Summary *summary) {
    enum { NAMED = 4 };
    const char *names[NAMED];
    int count = 0;
    for (int input = 0; summary->is_logged && input < summary->facts.n_inputs; input++)
        if (summary->is_logged[input] && ++count <= NAMED)
            names[count - 1] = summary->facts.input_names[input];
    if (count > NAMED)
        return pool_printf(&summary->pool, ", on the logarithms of %d inputs", count);
    return count == 0
               ? ""
               : pool_printf(&summary->pool, ", on the logarithm%s of %s", count > 1 ? "s" : "",
                             text_list(&summary->pool, names, count, count));
}

static const char *model_in_words(Summary *summary) {
    if (summary_of_best(summary, "n_basis") == 0)
        return "a constant";
    if (isinf(summary_of_best(summary, "alpha")))
        return "one that shrinks to a constant";
    const char *prior =
        summary_best_is(summary, "shrinkage", "relevance") ? " with tuned priors"
        : summary->n_kept > 0 ? pool_printf(&summary->pool, ", keeping %d of %.0f possible terms",
                                            summary->n_kept, summary_of_best(summary, "n_basis"))
        : summary_best_is(summary, "shrinkage", "sparse") ? " with only some of its terms"
                                                          : "";
    return pool_printf(&summary->pool, "%s%s%s", basis_in_words(summary), prior,
                       logarithms_in_words(summary));
}

void find_best_model(Summary *summary) {
    const int best = summary->facts.best_model;
    SAY(summary,
        NUMBERS(best, summary_of_best(summary, "n_basis"),
                summary_of_best(summary, "log_evidence")),
        "The %s model is %s (%s).", summary->n_models > 1 ? "best" : "only",
        model_in_words(summary), summary->label[best]);
}

#define NEAR_TIE 1.0 /* nats */

static int count_ranked(const Summary *summary) {
    int count = summary->n_models;
    while (count > 1 && summary_is_passed_over(summary, summary->order[count - 1]))
        count--;
    return count;
}

void find_trade(Summary *summary) {
    const double least = 0.05; /* nats, so that it shows */
    const double *fit = summary_column(summary, "log_likelihood").numbers;
    const double *occam = summary_column(summary, "occam_factor").numbers;
    if (!fit || !occam || count_ranked(summary) == 1)
        return;
    Pool *pool = &summary->pool;
    const int best = summary->order[0], next = summary->order[1];
    const double gain = fit[best] - fit[next], price = occam[next] - occam[best];
    if (!(gain - price >= NEAR_TIE)) /* no part explains a lead that hardly exists */
        return;
    const bool is_close = fabs(gain - price) < 10; /* then both need a decimal */
    const char *fits = fabs(gain) < least
                           ? "as well as"
                           : pool_printf(pool, "%.*f nats %s than", fabs(gain) < 10 || is_close,
                                         fabs(gain), gain > 0 ? "better" : "worse");
    const char *pays =
        fabs(price) < least
            ? "the same"
            : pool_printf(pool, "%.*f%s %s", fabs(price) < 10 || is_close, fabs(price),
                          fabs(gain) < least ? " nats" : "", price > 0 ? "more" : "less");
    SAY(summary, NUMBERS(next, gain, price),
        "It fits %s the next, %s, %s pays %s for its flexibility.", fits, summary->label[next],
        fabs(gain) >= least && fabs(price) >= least && gain * price > 0 ? "but" : "and", pays);
}

void find_lead(Summary *summary) {
    enum { NAMED = 3 };
    const int n_ranked = count_ranked(summary);
    if (n_ranked == 1)
        return;
    const int *next = summary->order + 1;
    const double *evidence = summary->log_evidence, best = evidence[summary->order[0]];
    const double lead = best - evidence[next[0]];
    const char *rivals[NAMED];
    int count = 0;
    for (; count + 1 < n_ranked && !(best - evidence[next[count]] > CLEAR_NATS); count++)
        if (count < NAMED)
            rivals[count] = summary->label[next[count]];
    if (count > 0)
        SAY(summary, NUMBERS(lead, count, CLEAR_NATS),
            "The data do not single it out: %s %s within %g nats of it.",
            text_list(&summary->pool, rivals, MIN(count, NAMED), count), count == 1 ? "is" : "are",
            CLEAR_NATS);
    else
        SAY(summary, NUMBERS(lead, 0, CLEAR_NATS), "It leads clearly, by %.1f nats.", lead);
}

void find_simpler_choice(Summary *summary) {
    const int next = summary->order[MIN(1, count_ranked(summary) - 1)];
    const double gap = summary->log_evidence[next] - summary_of_best(summary, "log_evidence");
    if (gap >= 0.005) /* so that it shows in the table */
        SAY(summary, NUMBERS(next, gap),
            "%s has %.2f nats more, but a tuned model's evidence is good only to about 1, so the "
            "smaller wins.",
            summary->label[next], gap);
}

void find_season(Summary *summary) {
    const int column = summary->season_column;
    if (summary->season_length > 0)
        SAY(summary, NUMBERS(summary->season_length, column),
            "It has a season in %s, with a period of %.5g%s.", summary->facts.input_names[column],
            summary->season_length,
            summary->facts.input_kinds[column] == COLUMN_DATE ? " days" : "");
}

/* The fit takes what its centres miss for noise. More help only if that is a fair part of it. */
static void advise_centres(Summary *summary) {
    const double notable = 0.02; /* of the noise variance */
    const double missed = summary->usual_lack / summary_of_best(summary, "alpha") /
                          square(noise_sd(summary, summary_of_best(summary, "beta")));
    const double size = summary_of_best(summary, "n_basis");
    const double more = fmin(fmin(2 * size, MAX_CENTRES), (double)summary->facts.n_rows);
    if (!(missed > notable))
        return;
    SAY(summary, NUMBERS(size), "%s is approximated on %.0f centres, and may miss finer detail.",
        summary->label[summary->facts.best_model], size);
    SAY(summary, NUMBERS(NAN),
        "To mend that, give it %s in the output of 'marlik show RESULTS --config', and run that.",
        more > size ? pool_printf(&summary->pool, "'centres: %.0f'", more)
                    : "'neighbours: auto' in place of its centres");
}

/* The key of the best model's size, in quotes. */
static const char *size_key(Summary *summary) {
    const marlik_family_info *info = NULL;
    for (int family = 0; (info = marlik_family_describe((marlik_family)family)); family++)
        if (summary_best_is(summary, "family", info->name))
            return pool_printf(&summary->pool, "its '%s'", info->size_name);
    return "the sizes of its parts";
}

/* An even or an odd function skips every other degree. */
static bool has_terms_to_spare(const Summary *summary) {
    return summary->n_kept > 0 && 2 * summary->n_kept < summary_of_best(summary, "n_basis") &&
           summary->kept_degree < summary_of_best(summary, "size") - 1;
}

void find_edge(Summary *summary) {
    if (!(summary_of_best(summary, "at_edge") > 0) || summary_is_exact(summary))
        return;
    if (summary_best_is(summary, "family", "gp")) {
        advise_centres(summary);
        return;
    }
    if (!summary_shows_signal(summary) || has_terms_to_spare(summary))
        return;
    SAY(summary, NUMBERS(summary_of_best(summary, "size")),
        "%s is the largest of its family in the ranking, so a larger one may do better.",
        summary->label[summary->facts.best_model]);
    SAY(summary, NUMBERS(NAN),
        "To try one, raise %s in the output of 'marlik show RESULTS --config', and run that.",
        size_key(summary));
}
