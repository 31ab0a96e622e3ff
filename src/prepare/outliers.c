/* Suspects are outliers if the other rows cannot explain them, and are predicted much worse with
 * them. The textbook ladders are asked first, and processes only to confirm. */
#include "prepare/outliers.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "prepare/suspects.h"

#define HARM M_SQRT2 /* the growth of the others' errors, or of their error bars */

enum { MOST_TAIL_ROWS = 20, FEWEST_TAIL_ROWS = 3 };

/* ---- The verdict ---- */

typedef struct {
    Trial trial;
    Panel panel; /* of the table without the outliers so far */
    RowList outliers;
    double median; /* of the target */
} Judge;

/* Whether the suspects' residuals lie beyond the tail of the others'. That is taken for a power law
 * of index a, fitted to its m largest, where a gap has the chance gap^-a. It must be under 1/n.
 * Where most targets are one value, such as 0, only the rest show the tail. Processes need only
 * confirm the gap, as their folds blur the tail. */
static bool are_unexplained(const Judge *self, const Suspects *suspects, Models models,
                            const TrialFit *fit) {
    const Trial *trial = &self->trial;
    const int n = trial->n_others;
    double sizes[TRIAL_ROWS], nearest = INFINITY, logs = 0;
    int n_varied = 0;
    for (int i = 0; i < n; i++) {
        sizes[i] = fmax(fabs(fit->residuals[i]), 0);
        n_varied += trial_target(trial, i) != self->median;
    }
    for (int i = n; i < trial->rows.n_rows; i++)
        nearest = MIN(nearest, fmax(fabs(fit->residuals[i]), 0));
    sort_descending(sizes, n);
    const double gap = nearest / sizes[0];
    if (!fit->has_noise)
        return suspects->column != BY_RESIDUAL && gap > GROSS_GAP;
    const int m = MIN(MIN(n / 4, n_varied - 1), MOST_TAIL_ROWS);
    if (m < FEWEST_TAIL_ROWS)
        return gap > square(GROSS_GAP);
    for (int i = 0; i < m; i++)
        logs += log(sizes[i] / sizes[m]);
    return gap > (2 * n_varied < n ? GROSS_GAP : CLEAR_GAP) &&
           (models == PROCESSES || pow(gap, m / logs) > n);
}

/* How many times larger the suspects make the others' RMSE, and their typical error bar. */
typedef struct {
    double errors, bars;
} Growth;

static bool find_growth(const Trial *trial, const Panel *with, const Panel *without, Models models,
                        Growth *growth, Error *error) {
    TrialFit worse, better;
    TRY(trial_fit(trial, with, SUSPECTS_FITTED, models, &worse, error) &&
        trial_fit(trial, without, SUSPECTS_ABSENT, models, &better, error));
    double n = 0, squares[2] = {0}, logs = 0;
    for (int i = 0; i < trial->n_others; i++) {
        if (isnan(worse.errors[i] + better.errors[i]))
            continue;
        n++;
        squares[0] += square(worse.errors[i]);
        squares[1] += square(better.errors[i]);
        logs += log(worse.sds[i] / better.sds[i]);
    }
    *growth = (Growth){sqrt(squares[0] / squares[1]), exp(logs / n)};
    return true;
}

static bool takes_logarithm(const Panel *panel, int input) {
    const Names *logged = &panel->candidates.entries[panel->candidates.count - 1].log;
    for (int i = 0; i < logged->count; i++)
        if (strcmp(logged->items[i], panel->dataset.inputs[input].name) == 0)
            return true;
    return false;
}

static bool is_harm(Growth growth) {
    return growth.errors > HARM || growth.bars > HARM;
}

/* The others cannot predict a row with a far input, and a process would absorb it, so only the
 * harm to textbook models counts. A gross gap is not excused by a logarithm that only it calls for,
 * nor by a power that bends to meet it. */
static bool try_input(const Judge *self, const Suspects *suspects, const Panel *without,
                      bool *guilty, Error *error) {
    Panel with = self->panel;
    const bool is_gross = suspects->gap > GROSS_GAP && !takes_logarithm(without, suspects->column);
    with.bars_logarithms = is_gross;
    Growth ladders, line = {0};
    TRY(find_growth(&self->trial, &with, without, LADDERS, &ladders, error));
    TRY(!is_gross || find_growth(&self->trial, &with, without, LINE, &line, error));
    *guilty = is_harm(ladders) || is_harm(line);
    return true;
}

static bool try_target(const Judge *self, const Suspects *suspects, bool *guilty, Error *error) {
    const Panel *panel = &self->panel;
    *guilty = true;
    for (Models models = LADDERS; *guilty && models <= PROCESSES; models++) {
        TrialFit fit;
        Growth growth = {0};
        TRY(trial_fit(&self->trial, panel, SUSPECTS_PREDICTED, models, &fit, error));
        TRY(!are_unexplained(self, suspects, models, &fit) ||
            find_growth(&self->trial, panel, panel, models, &growth, error));
        *guilty = is_harm(growth);
    }
    return true;
}

static bool judge_suspects(Judge *self, const Suspects *suspects, Error *error) {
    Panel without = self->panel;
    bool guilty = false;
    TRY(trial_seat(&self->trial, &self->outliers, &suspects->list, error));
    if (suspects->column == BY_RESIDUAL || suspects->column == without.dataset.n_inputs)
        TRY(try_target(self, suspects, &guilty, error));
    else
        TRY(trial_panel_of_others(&self->trial, &without, error) &&
            try_input(self, suspects, &without, &guilty, error));
    if (!guilty)
        return true;
    self->panel = without;
    for (int k = 0; k < suspects->list.count; k++)
        self->outliers.rows[self->outliers.count++] = suspects->list.rows[k];
    return true;
}

/* Several may hide each other, so the most are tried first. */
static bool judge_ranks(Judge *self, const Ranks *ranks, Error *error) {
    const int before = self->outliers.count;
    const int room = (int)MIN(self->trial.sample.n_rows / ROWS_PER_OUTLIER, MAX_OUTLIERS) - before;
    for (int most = room; self->outliers.count == before;) {
        Suspects suspects = suspects_among(ranks, &self->outliers, most);
        if (suspects.list.count == 0)
            break;
        most = suspects.list.count - 1;
        TRY(ranks->column != BY_RESIDUAL ||
            suspects_add_copies(&self->trial, room, &suspects.list, error));
        TRY(suspects.list.count == 0 || judge_suspects(self, &suspects, error));
    }
    return true;
}

/* Large outliers hide smaller ones, so it looks again after each find. */
static bool find_outliers(Judge *self, Error *error) {
    Trial *trial = &self->trial;
    const int n_ends = 2 * trial->whole.dataset.n_inputs + 2;
    Ranks *ends = POOL_NEW(trial->pool, Ranks, n_ends);
    TRY(succeeded(pool_status(trial->pool), error) && rank_columns(trial, ends, error));
    self->panel = trial->whole;
    self->median = ends[n_ends - 1].centre;
    for (int before = -1; before < self->outliers.count;) {
        before = self->outliers.count;
        for (int e = n_ends - 1; e >= 0; e--)
            TRY(judge_ranks(self, &ends[e], error));
        if (before < self->outliers.count)
            continue;
        TrialFit fit;
        TRY(trial_seat(trial, &self->outliers, &(RowList){0}, error) &&
            trial_fit(trial, &self->panel, SUSPECTS_ABSENT, PLAIN_LADDERS, &fit, error));
        const Ranks residuals = rank_residuals(trial, &fit);
        TRY(judge_ranks(self, &residuals, error));
    }
    return true;
}

static int by_number(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

bool outliers_record(const LoadedRows *train, RowList found, Dataset *dataset, Error *error) {
    qsort(found.rows, (size_t)found.count, sizeof *found.rows, by_number);
    dataset->verdicts = (Verdicts){dataset->hash, .n_outliers = found.count};
    for (int k = 0; k < found.count; k++)
        TRY(train->store->line_of(train, found.rows[k], &dataset->verdicts.outlier_lines[k],
                                  error));
    return true;
}

Revision outliers_revision(const Verdicts *verdicts) {
    Revision revision = {.n_lines = (int)verdicts->n_outliers};
    for (int k = 0; k < revision.n_lines; k++)
        revision.lines[k] = verdicts->outlier_lines[k];
    return revision;
}

static bool choose_outliers(Config *config, Referee *referee, LoadedRows *train, Dataset *dataset,
                            Error *error) {
    LOCAL_POOL pool = {0};
    Judge self = {0};
    Trial *trial = &self.trial;
    TRY(trial_create(trial, config, referee, train, dataset, &pool, error) &&
        find_outliers(&self, error));
    RowList *found = &self.outliers;
    Growth growth = {0};
    /* A sample would overstate it: beside the same noise, fewer rows support only a simpler model.
     */
    TRY(found->count == 0 || trial->share < 1 ||
        (trial_seat(trial, &(RowList){0}, found, error) &&
         find_growth(trial, &trial->whole, &self.panel, PROCESSES, &growth, error)));
    TRY(outliers_record(train, *found, dataset, error));
    dataset->verdicts.growth = growth.errors;
    return true;
}

/* ---- The note ---- */

static bool note_outliers(const LoadedRows *train, Dataset *dataset, Error *error) {
    const Verdicts *verdicts = &dataset->verdicts;
    Pool *pool = &dataset->pool;
    const bool one = verdicts->n_outliers == 1;
    const char *list = "", *them = one ? "it" : "them";
    for (int k = 0; k < verdicts->n_outliers && list; k++) {
        const char *joint = k + 1 < verdicts->n_outliers ? ", " : " and ";
        list = pool_printf(pool, "%s%s%" PRId64, list, k ? joint : "", verdicts->outlier_lines[k]);
    }
    const char *harm =
        verdicts->growth > HARM
            ? pool_printf(pool, "the error in predicting the other rows is %.*f times as large",
                          verdicts->growth < 10, verdicts->growth)
            : "plain models misjudge the other rows or their noise";
    return succeeded(pool_status(pool), error) &&
           ADD_NOTE(dataset, error,
                    "Set aside %s%s %s: with %s, %s. Check for a mistyped value ('--set "
                    "data.outliers=keep' fits every row).",
                    train->row_word, one ? "" : "s", list, them, harm);
}

bool outliers_set_aside(Config *config, Referee *referee, LoadedRows *train, Dataset *dataset,
                        Error *error) {
    Verdicts *verdicts = &dataset->verdicts;
    const bool searches = referee && dataset->train->n_rows >= ROWS_PER_OUTLIER;
    if (verdicts->outlier_hash != dataset->hash) {
        verdicts->n_outliers = 0;
        TRY(!searches || choose_outliers(config, referee, train, dataset, error));
    }
    const Revision revision = outliers_revision(verdicts);
    return revision.n_lines == 0 ||
           (note_outliers(train, dataset, error) && train->store->revise(train, revision, error));
}
