/* A process needs a few centres for each well-determined weight. Its weights grow at most in
 * proportion to the rows, and usually as their root. */
#include "prepare/default_centres.h"

#include <math.h>

#include "model/dual/process.h"

enum {
    CENTRES_PER_WEIGHT = 3, /* what they leave out is then a few percent of the noise */
    FEWEST_CENTRES = 300,
    MOST_EXACT_ROWS = 3300,
    ROWS_PER_CENTRE = 3, /* with fewer, the exact process is quicker */
};

/* A function that needs half of the usual centres is rough, and gains from every one. But past
 * twice what the rows afford, neighbours give that detail for far less. */
static double earned_by_best(double gamma, double raced_rows, int64_t n_rows) {
    const double centres = CENTRES_PER_WEIGHT * gamma * sqrt(TUNING_ROWS / raced_rows);
    const double most = MIN(2 * affordable_centres(n_rows), USUAL_CENTRES);
    return 2 * centres > USUAL_CENTRES ? most : CENTRES_STEP * round(centres / CENTRES_STEP);
}

static int count_centres(double afforded, double most_weights, int64_t n_rows) {
    const double enough =
        fmax(CENTRES_STEP * ceil(CENTRES_PER_WEIGHT * most_weights / CENTRES_STEP), FEWEST_CENTRES);
    if (n_rows <= MOST_EXACT_ROWS && ROWS_PER_CENTRE * enough > (double)n_rows)
        return (int)n_rows;
    return centres_as_size((int)fmin(afforded, enough));
}

void default_centres_allot(const Candidates *candidates, const Dataset *dataset, bool has_raced) {
    const Verdicts *verdicts = &dataset->verdicts;
    const int64_t n_rows = dataset->train->n_rows;
    if (n_rows <= USUAL_CENTRES || (has_raced && verdicts->last_rows == 0))
        return;
    int last = 0; /* it has the fewest, and so the most to gain */
    for (int c = 0; c < candidates->count; c++)
        last = entry_may_have_centres(&candidates->entries[c]) ? c : last;
    for (int c = 0, next = 0; c < candidates->count; c++) {
        if (!entry_may_have_centres(&candidates->entries[c]))
            continue;
        int *size = candidates->entries[c].parts[0].sizes.items;
        const double rows = has_raced ? (double)verdicts->last_rows : TUNING_ROWS;
        const double gamma = has_raced ? verdicts->process_gammas[next++] : TUNING_ROWS;
        const bool is_best = c == (has_raced ? verdicts->best_process : last);
        const double afforded = fmax(*size > 0 ? *size : USUAL_CENTRES,
                                     is_best ? earned_by_best(gamma, rows, n_rows) : 0);
        *size = count_centres(afforded, gamma * (double)n_rows / rows, n_rows);
    }
}
