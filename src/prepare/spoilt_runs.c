#include "prepare/spoilt_runs.h"

#include <inttypes.h>

#include "base/text.h"
#include "prepare/outliers.h"
#include "prepare/suspects.h"

#define ODD_SHAPE 5.0 /* a suspect's flaw is so many times that of any other run */

/* A lone cell that leaves its neighbours, or cells that equal theirs. */
typedef enum { SPIKE, STUCK } Flaw;

typedef struct {
    Trial trial;
    const HeldRows *curves;
    double *weights;
    double *means;   /* of the runs that stay */
    double *targets; /* [n_rows] for the trial */
    bool is_known;   /* from the verdicts */
    uint64_t convictions;
    int n_tried; /* at most MAX_OUTLIERS (MAX_OUTLIERS + 1), so each has a bit */
    RowList found;
} Search;

static const double *curve_of(const Search *self, int64_t row) {
    return self->curves->values + row * self->curves->width;
}

static void find_means(Search *self) {
    double total = 0;
    for (int j = 0; j < self->curves->width; j++)
        self->means[j] = 0;
    for (int64_t row = 0; row < self->curves->n_rows; row++) {
        total += self->weights[row];
        for (int j = 0; self->weights[row] > 0 && j < self->curves->width; j++)
            self->means[j] +=
                self->weights[row] / total * (curve_of(self, row)[j] - self->means[j]);
    }
}

/* Past either end, a curve is taken to lie on the mean. */
static double centred(const Search *self, const double *curve, int j) {
    return j >= 0 && j < self->curves->width ? curve[j] - self->means[j] : 0;
}

static bool is_stuck(const Search *self, const double *curve, int j) {
    return (j > 0 && curve[j] == curve[j - 1]) ||
           (j + 1 < self->curves->width && curve[j] == curve[j + 1]);
}

/* The part of a cell that the flaw would account for. */
static double excess(const Search *self, Flaw flaw, const double *curve, int j) {
    const double own = centred(self, curve, j);
    if (flaw == STUCK)
        return is_stuck(self, curve, j) ? own : 0;
    const double left = centred(self, curve, j - 1), right = centred(self, curve, j + 1);
    return own - fmin(fmax(own, fmin(left, right)), fmax(left, right));
}

static int worst_cell(const Search *self, Flaw flaw, const double *curve) {
    int worst = 0;
    double most = 0;
    for (int j = 0; j < self->curves->width; j++) {
        const double size = fabs(excess(self, flaw, curve, j));
        worst = size > most ? j : worst;
        most = fmax(most, size);
    }
    return worst;
}

/* A flat run comes first, even where every curve has a flat stretch. */
static double size_of_flaw(const Search *self, Flaw flaw, const double *curve) {
    if (flaw == SPIKE)
        return fabs(excess(self, flaw, curve, worst_cell(self, flaw, curve)));
    double squares = 0;
    bool is_flat = true;
    for (int j = 0; j < self->curves->width; j++) {
        squares += square(excess(self, flaw, curve, j));
        is_flat &= curve[j] == curve[0];
    }
    return is_flat && squares > 0 ? INFINITY : sqrt(squares);
}

/* What the inputs must predict: the spike's own target, or how far a curve lies toward the stuck
 * cells. */
static void choose_targets(Search *self, Flaw flaw, const double *suspect) {
    const int worst = worst_cell(self, flaw, suspect);
    const double unit = fabs(excess(self, flaw, suspect, worst));
    for (int64_t row = 0; row < self->curves->n_rows; row++) {
        const double *curve = curve_of(self, row);
        self->targets[row] = flaw == SPIKE ? curve[worst] : 0;
        for (int j = 0; flaw == STUCK && j < self->curves->width; j++)
            self->targets[row] += excess(self, flaw, suspect, j) / unit * centred(self, curve, j);
    }
}

/* Several may hide each other, so it takes the most that stand apart. */
static RowList find_suspects(const Search *self, Flaw flaw) {
    Ranks ranks = {.unit = 1};
    for (int64_t row = 0; row < self->curves->n_rows; row++)
        if (self->weights[row] > 0)
            ranks_add(&ranks,
                      sqrt(self->weights[row]) * size_of_flaw(self, flaw, curve_of(self, row)),
                      row);
    const int room = (int)MIN(self->curves->n_rows / ROWS_PER_OUTLIER, MAX_OUTLIERS);
    RowList suspects = {0};
    for (int k = 0; k < room - self->found.count; k++) {
        suspects.rows[k] = ranks.rows[k];
        if (ranks.distances[k] > ODD_SHAPE * ranks.distances[k + 1])
            suspects.count = k + 1;
    }
    return suspects;
}

/* A run is guilty if the others predict it far worse than any of themselves. But one that they
 * predict beyond its stuck value has only met a limit. */
static bool try_run(Search *self, Flaw flaw, const RowList *suspects, int64_t row, bool *guilty,
                    Error *error) {
    Trial *trial = &self->trial;
    RowList absent = self->found;
    for (int k = 0; k < suspects->count; k++)
        absent.rows[absent.count++] = suspects->rows[k];
    TRY(trial_seat(trial, &absent, &(RowList){1, {row}}, error));
    choose_targets(self, flaw, curve_of(self, row));
    trial_take_targets(trial, self->targets);
    TrialFit fit;
    TRY(trial_fit(trial, &trial->whole, SUSPECTS_PREDICTED, PROCESSES, &fit, error));
    double worst = 0;
    for (int i = 0; i < trial->n_others; i++)
        worst = fmax(worst, fabs(fit.residuals[i]));
    const double own = fit.residuals[trial->n_others];
    *guilty = (flaw == STUCK ? own : fabs(own)) > (fit.has_noise ? CLEAR_GAP : GROSS_GAP) * worst;
    if (isnan(own) && worst == 0) /* the others all have one value */
        *guilty = self->targets[row] != trial_target(trial, 0);
    return true;
}

static bool note(const Search *self, Flaw flaw, int64_t row, int64_t line, Dataset *dataset,
                 Error *error) {
    const double *curve = curve_of(self, row);
    const int worst = worst_cell(self, flaw, curve);
    return ADD_NOTE(dataset, error,
                    "Set aside %s %" PRId64 ": it %s %.7g %s '%s', far from what the other runs "
                    "predict. Check for %s ('--set data.outliers=keep' fits every row).",
                    self->trial.train->row_word, line, flaw == SPIKE ? "jumps to" : "stays at",
                    curve[worst], flaw == SPIKE ? "at" : "around",
                    text_excerpt(self->trial.config->data.targets.items[worst]).text,
                    flaw == SPIKE ? "a mistyped value" : "a failed run");
}

/* Sets aside at most one. */
static bool search_for(Search *self, Flaw flaw, Dataset *dataset, Error *error) {
    const LoadedRows *train = self->trial.train;
    const RowList suspects = find_suspects(self, flaw);
    bool guilty = false;
    for (const int64_t *row = suspects.rows; !guilty && row < suspects.rows + suspects.count;
         row++) {
        int64_t line = 0;
        TRY(train->store->line_of(train, *row, &line, error));
        if (self->is_known)
            guilty = dataset->verdicts.convictions >> self->n_tried & 1;
        else
            TRY(try_run(self, flaw, &suspects, *row, &guilty, error));
        self->convictions |= (uint64_t)guilty << self->n_tried++;
        if (!guilty)
            continue;
        TRY(note(self, flaw, *row, line, dataset, error));
        self->weights[*row] = 0;
        self->found.rows[self->found.count++] = *row;
    }
    return true;
}

bool spoilt_runs_find(Config *config, Referee *referee, LoadedRows *train, const HeldRows *curves,
                      double *weights, Dataset *dataset, Error *error) {
    LOCAL_POOL pool = {0};
    Search self = {.curves = curves,
                   weights,
                   POOL_NEW(&pool, double, curves->width),
                   POOL_NEW(&pool, double, curves->n_rows),
                   .is_known = dataset->verdicts.outlier_hash == dataset->hash};
    TRY(succeeded(pool_status(&pool), error));
    if (config->data.outliers == OUTLIERS_KEEP || (!referee && !self.is_known)) {
        dataset->verdicts = (Verdicts){0};
        return true;
    }
    TRY(trial_create(&self.trial, config, referee, train, dataset, &pool, error));
    /* A gross flaw moves the means, and hides smaller ones. */
    for (int before = -1; before < self.found.count;) {
        before = self.found.count;
        find_means(&self);
        for (Flaw flaw = SPIKE; flaw <= STUCK && before == self.found.count; flaw++)
            TRY(search_for(&self, flaw, dataset, error));
    }
    TRY(outliers_record(train, self.found, dataset, error));
    dataset->verdicts.convictions = self.convictions;
    return true;
}
