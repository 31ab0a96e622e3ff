/* Up to five rows, and 5%, are outliers if the other rows are predicted much better without them:
 *
 *   suspect                                                  with it, the others' error grows
 *   isolated: far from all other values of a column          1.4 times, for the polynomials
 *   discordant: carries much of the sample's squared error   2 times, for them or the best model
 *
 * A row whose inputs are ordinary must also be 6 sd from its prediction on every scale of the
 * target, which spares the largest values of a skewed one. Where the others show no noise, it may
 * be a feature of the function, and stays unless it is isolated and 100 sd out. */
#include "prepare/outliers.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "prepare/pilot_models.h"

#define OUTLIER_Z 6.0
#define OUTLIER_Z_WITHOUT_NOISE 100.0

enum { ROWS_PER_OUTLIER = 20 };

/* ---- Isolated values ---- */

/* One end of a column. */
typedef struct {
    double median, spread; /* of the sample; the spread is between the quartiles, and signed */
    double log_spread;     /* the same of the logarithms, at the upper end of a positive column */
    struct {
        double distance; /* from the median, in spreads */
        int64_t row;
    } farthest[MAX_OUTLIERS + 1];
} Extremes;

static int by_value(const void *first, const void *second) {
    const double a = *(const double *)first, b = *(const double *)second;
    return (a > b) - (a < b);
}

static int by_number(const void *first, const void *second) {
    const int64_t a = *(const int64_t *)first, b = *(const int64_t *)second;
    return (a > b) - (a < b);
}

/* A value is isolated if it lies this far out, where its inner neighbour lies at `distance`. Even
 * in a Cauchy tail, the distance is seldom squared from one value to the next. */
static double isolating_distance(double distance) {
    return square(M_E * MAX(distance, 1));
}

/* Sets the lower end and the upper. The spread is 0 where the range rules an isolated value out. */
static void start_extremes(const Trial *trial, int column, Extremes ends[2]) {
    const Dataset *dataset = trial->dataset;
    const Column *described =
        column < dataset->n_inputs ? &dataset->inputs[column] : &dataset->target;
    double values[TRIAL_CAPACITY];
    const int n = trial->n_rows;
    memcpy(values, trial->rows.x + column * trial->rows.capacity, sizeof *values * (size_t)n);
    qsort(values, (size_t)n, sizeof *values, by_value);
    const double median = values[n / 2], spread = values[n - 1 - n / 4] - values[n / 4];
    const double least =
        described->kind == COLUMN_CATEGORY ? INFINITY : isolating_distance(0) * spread;
    ends[0] = (Extremes){median, .spread = median - described->scale.min > least ? -spread : 0};
    ends[1] = (Extremes){median, .spread = described->scale.max - median > least ? spread : 0};
    if (described->scale.min > 0)
        ends[1].log_spread = log(values[n - 1 - n / 4] / values[n / 4]);
}

static void rank_values(Extremes *extremes, const double *values, Span rows) {
    for (int64_t i = 0; i < rows.count; i++) {
        const double distance = (values[i] - extremes->median) / extremes->spread;
        for (int k = MAX_OUTLIERS; k >= 0 && distance > extremes->farthest[k].distance; k--) {
            if (k < MAX_OUTLIERS)
                extremes->farthest[k + 1] = extremes->farthest[k];
            extremes->farthest[k].distance = distance;
            extremes->farthest[k].row = rows.first + i;
        }
    }
}

static int count_isolated(const Extremes *extremes, int most) {
    while (most > 0 && !(extremes->farthest[most - 1].distance >
                         isolating_distance(extremes->farthest[most].distance)))
        most--;
    return most;
}

/* Whether a logarithm would bring the innermost of these isolated values near the others. */
static bool is_a_long_tail(const Extremes *extremes, int count) {
    double distances[2];
    for (int k = 0; k < 2; k++)
        distances[k] = log1p(extremes->farthest[count - 1 + k].distance * extremes->spread /
                             extremes->median) /
                       extremes->log_spread;
    return extremes->log_spread > 0 && distances[0] < isolating_distance(distances[1]);
}

/* Both ends of each input, and then of the target. */
static bool find_extremes(const Trial *trial, Extremes *extremes, Pool *pool, Error *error) {
    enum { BLOCK = 256 };
    RowSource *source = trial->dataset->train;
    bool any = false;
    const int n_ends = 2 * (source->n_inputs + 1);
    for (int e = 0; e < n_ends; e += 2) {
        start_extremes(trial, e / 2, &extremes[e]);
        any |= extremes[e].spread != 0 || extremes[e + 1].spread != 0;
    }
    RowBlock block = row_block_create(pool, BLOCK, source->n_inputs);
    TRY(succeeded(pool_status(pool), error));
    FOR_PARTS (rows, ((Span){0, any ? source->n_rows : 0}), BLOCK) {
        TRY(source->read(source, rows, &block, error));
        for (int e = 0; e < n_ends; e++)
            if (extremes[e].spread != 0)
                rank_values(&extremes[e], block.x + e / 2 * block.capacity, rows);
    }
    return true;
}

/* ---- The verdict ---- */

/* How many times larger the error of the rows that stay is, when those up to `end` are
 * fitted with them. */
static double growth_with(Trial *trial, int end, TrialModels models) {
    const TrialFit without = trial_fit(trial, TRANSFORM_NONE, models);
    const int first = trial->n_fitted;
    trial->n_fitted = end;
    const TrialFit with = trial_fit(trial, TRANSFORM_NONE, models);
    trial->n_fitted = first;
    double worse = 0, better = 0;
    for (int i = 0; i < first; i++) {
        worse += square(with.errors[i]);
        better += square(without.errors[i]);
    }
    return better > 0 ? sqrt(worse / better) : 0;
}

static bool takes_fitted_rows(const Trial *trial, Transform g) {
    for (int i = 0; i < trial->n_fitted; i++)
        TRY(trial->rows.t[i] > 0 || g == TRANSFORM_NONE);
    return true;
}

/* Whether each row up to `end` is far from its prediction on every scale that takes it. */
static bool are_unexplained(Trial *trial, int end, double z_without_noise) {
    for (Transform g = 0; g < TRANSFORM_AUTO && takes_fitted_rows(trial, g); g++) {
        const TrialFit fit = trial_fit(trial, g, ALL_MODELS);
        for (int i = trial->n_fitted; i < end; i++)
            TRY(!(fit.z[i] < (fit.has_noise ? OUTLIER_Z : z_without_noise)));
    }
    return true;
}

/* Declares the suspects, from n_fitted up to `end`, outliers if the error grows enough with them.
 * Otherwise they are fitted again. */
static void settle(Trial *trial, int end, double growth, OutlierRows *outliers) {
    if (growth > M_SQRT2) {
        for (int i = trial->n_fitted; i < end; i++)
            outliers->rows[outliers->count++] = trial->numbers[i];
        outliers->growth = MAX(outliers->growth, growth);
    } else {
        trial->n_fitted = end;
    }
}

/* Isolated values are judged by the polynomials alone. A Gaussian process can absorb one with a
 * short length scale, but few models of the grid can. */
static bool judge_isolated(Trial *trial, const Extremes *extremes, bool is_target, int most,
                           OutlierRows *outliers, Error *error) {
    const int count = count_isolated(extremes, most - outliers->count);
    if (count == 0 || trial->n_rows + count > TRIAL_CAPACITY)
        return true;
    int64_t suspects[MAX_OUTLIERS];
    for (int k = 0; k < count; k++)
        suspects[k] = extremes->farthest[k].row;
    int end = 0;
    TRY(trial_leave_out(trial, suspects, count, &end, error));
    double growth = 0;
    if (end > trial->n_fitted &&
        (!is_target || are_unexplained(trial, end, OUTLIER_Z_WITHOUT_NOISE)))
        growth = growth_with(trial, end,
                             is_target || is_a_long_tail(extremes, count) ? POLYNOMIALS
                                                                          : POLYNOMIALS_OF_INPUTS);
    settle(trial, end, growth, outliers);
    return true;
}

/* The fitted row with the largest error, if that is over a tenth of the sum of squares and about
 * 2.5 times the rms. Otherwise -1. */
static int most_discordant(const Trial *trial, const TrialFit *fit) {
    int worst = 0;
    double total = 0;
    for (int i = 0; i < trial->n_fitted; i++) {
        total += square(fit->errors[i]);
        worst = fabs(fit->errors[i]) > fabs(fit->errors[worst]) ? i : worst;
    }
    return square(fit->errors[worst]) > total * MAX(0.1, 6.0 / trial->n_fitted) ? worst : -1;
}

/* Leaves out one row after another, since several may hide each other. */
static bool judge_discordant(Trial *trial, int most, OutlierRows *outliers, Error *error) {
    const int end = trial->n_fitted;
    const int room = most - outliers->count;
    TrialFit fit = trial_fit(trial, TRANSFORM_NONE, ALL_MODELS);
    int n_ordinary = end, worst = 0, ignored = 0;
    double growth = 0;
    while (end - trial->n_fitted < room && (worst = most_discordant(trial, &fit)) >= 0) {
        TRY(trial_leave_out(trial, &(int64_t){trial->numbers[worst]}, 1, &ignored, error));
        fit = trial_fit(trial, TRANSFORM_NONE, ALL_MODELS);
        if (!fit.has_noise || !(fit.z[trial->n_fitted] > OUTLIER_Z))
            continue;
        const double own =
            fmax(growth_with(trial, end, POLYNOMIALS), growth_with(trial, end, ALL_MODELS));
        if (own > 2 && own > 1.2 * growth && are_unexplained(trial, end, INFINITY)) {
            growth = own;
            n_ordinary = trial->n_fitted;
        }
    }
    trial->n_fitted = n_ordinary;
    settle(trial, end, growth, outliers);
    return true;
}

bool outliers_find(const Dataset *dataset, OutlierRows *outliers, Error *error) {
    *outliers = (OutlierRows){0};
    LOCAL_POOL pool = {0};
    Trial trial;
    Extremes *extremes = POOL_NEW(&pool, Extremes, 2 * (int64_t)dataset->n_inputs + 2);
    TRY(trial_create(&trial, dataset, &pool, error));
    const int most = MIN(trial.n_rows / ROWS_PER_OUTLIER, MAX_OUTLIERS);
    if (most == 0)
        return true;
    TRY(find_extremes(&trial, extremes, &pool, error));
    for (int e = 2 * dataset->n_inputs + 1; e >= 0; e--)
        TRY(judge_isolated(&trial, &extremes[e], e / 2 == dataset->n_inputs, most, outliers,
                           error));
    TRY(judge_discordant(&trial, most, outliers, error));
    qsort(outliers->rows, (size_t)outliers->count, sizeof *outliers->rows, by_number);
    return true;
}

static bool choose_outliers(const LoadedRows *train, Dataset *dataset, Error *error) {
    OutlierRows found;
    TRY(outliers_find(dataset, &found, error));
    dataset->verdicts = (Verdicts){dataset->hash, found.count, .growth = found.growth};
    for (int i = 0; i < found.count; i++)
        TRY(train->store->line_of(train, found.rows[i], &dataset->verdicts.outlier_lines[i],
                                  error));
    return true;
}

bool outliers_set_aside(LoadedRows *train, Dataset *dataset, Error *error) {
    const Verdicts *verdicts = &dataset->verdicts;
    TRY(verdicts->outlier_hash == dataset->hash || choose_outliers(train, dataset, error));
    if (verdicts->n_outliers == 0)
        return true;
    Revision revision = {.n_lines = (int)verdicts->n_outliers};
    const char *list = "";
    for (int i = 0; i < revision.n_lines && list; i++) {
        revision.lines[i] = verdicts->outlier_lines[i];
        const char *joint = i + 1 < revision.n_lines ? ", " : " and ";
        list = pool_printf(&dataset->pool, "%s%s%" PRId64, list, i ? joint : "", revision.lines[i]);
    }
    const bool one = revision.n_lines == 1;
    TRY(succeeded(pool_status(&dataset->pool), error));
    TRY(ADD_NOTE(
        dataset, error,
        "Set aside %s%s %s: with %s, the error in predicting the other rows is %.*f times "
        "as large. Check for a mistyped value ('--set data.outliers=keep' fits every row).",
        train->row_word, one ? "" : "s", list, one ? "it" : "them", verdicts->growth < 10,
        verdicts->growth));
    return train->store->revise(train, revision, error);
}
