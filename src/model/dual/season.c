/* Frequencies are counted in cycles over the rows' range, so powers one cycle apart are nearly
 * independent. If a peak and k neighbours are noise of one level, then
 *
 *   P(peak > r x the neighbours' sum) = (1 + r)^-k
 *
 * A peak is clear if that, times the number of frequencies, is under FALSE_ALARM. Neighbours set
 * the level because a trend's remains and correlated noise are far from white; those above the peak
 * are raised as if the level fell as 1 / frequency.
 *
 * A jagged season, such as a peak each December, is a comb of lines that hide each other, and any
 * of them may be the highest. Each line is set against the powers between it and the next, and
 * Fisher's method combines their chances. */
#include "model/dual/season.h"

#include <cblas.h>
#include <lapacke.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/status.h"

enum {
    TREND_DEGREE = 3,
    MIN_ROWS = 16,
    MIN_CYCLES = 3,
    MAX_CYCLES = 8192,
    STEPS = 4,       /* of the periodogram, in a cycle */
    NEIGHBOURS = 16, /* on each side */
    HARMONICS = 3,   /* that refine a period, at least */
    MAX_LINES = 12,  /* of a comb */
    ROWS_PER_COLUMN = 10,
};
#define FALSE_ALARM 1e-3
#define MOST_ROW_SHARE 0.4
#define CONTRAST 8.0     /* of a peak to the powers two and three cycles away */
#define RIDGE 1e-10      /* lets the trend have columns that repeat each other */
#define LEAST_LEFT 1e-12 /* of the sum of squares: less may be the work of that ridge */

static int most_columns(int n_inputs) {
    return 1 + TREND_DEGREE * n_inputs;
}

SeasonWork season_work_new(Pool *pool, int max_rows, int n_inputs) {
    const int64_t padded = round_up(max_rows, MAX_LANES), columns = most_columns(n_inputs);
    return (SeasonWork){
        .times = POOL_NEW(pool, double, padded),
        .residuals = POOL_NEW(pool, double, padded),
        .trend = POOL_NEW(pool, double, padded *columns),
        .gram = POOL_NEW(pool, double, columns *columns),
        .coefficients = POOL_NEW(pool, double, columns),
        .powers = POOL_NEW(pool, double, STEPS *MAX_CYCLES + 1),
    };
}

static double root_weight(const ProcessRows *rows, int i) {
    return rows->weights ? sqrt(rows->weights[i]) : 1;
}

/* Sets the times, and returns the most cycles that the closest tenth of their gaps can show. */
static double map_times(SeasonWork *work, const double *u, int n) {
    double *sorted = work->trend;
    memcpy(sorted, u, sizeof(double) * n);
    sort_doubles(sorted, n);
    const double first = sorted[0], range = sorted[n - 1] - first;
    int n_gaps = 0;
    for (int i = 1; i < n; i++)
        if (sorted[i] > sorted[i - 1])
            sorted[n_gaps++] = sorted[i] - sorted[i - 1];
    if (n_gaps < MIN_ROWS - 1)
        return 0;
    sort_doubles(sorted, n_gaps);
    for (int i = 0; i < n; i++)
        work->times[i] = (u[i] - first) / range;
    work->range = range;
    return fmin(range / sorted[n_gaps / 10] / 2, MAX_CYCLES);
}

static int add_powers(SeasonWork *work, const double *u, int n, int n_columns) {
    for (int64_t k = n_columns; k < n_columns + TREND_DEGREE; k++) {
        const double *lower = work->trend + (k == n_columns ? 0 : k - 1) * n;
        for (int i = 0; i < n; i++)
            work->trend[k * n + i] = lower[i] * (2 * u[i] - 1);
    }
    return n_columns + TREND_DEGREE;
}

/* The weighted columns of a cubic in time, and in each other number that the rows can afford. */
static int make_trend(SeasonWork *work, const ProcessRows *rows, InputKinds kinds, int time) {
    const int n = rows->inputs.n;
    for (int i = 0; i < n; i++)
        work->trend[i] = root_weight(rows, i);
    int n_columns = add_powers(work, work->times, n, 1);
    const bool affordable = n >= ROWS_PER_COLUMN * most_columns(rows->inputs.n_inputs);
    for (int input = 0; affordable && input < rows->inputs.n_inputs; input++)
        if (input != time && !input_is_category(kinds, input))
            n_columns = add_powers(work, points_column(&rows->inputs, input), n, n_columns);
    return n_columns;
}

/* Sets the residuals, and says whether anything is left. */
static marlik_status remove_trend(SeasonWork *work, const ProcessRows *rows, int m, bool *left) {
    const int n = rows->inputs.n;
    double *residuals = work->residuals;
    for (int i = 0; i < n; i++)
        residuals[i] = root_weight(rows, i) * (rows->targets[i] - rows->targets[0]);
    const double total = cblas_dnrm2(n, residuals, 1);
    cblas_dsyrk(CblasColMajor, CblasLower, CblasTrans, m, n, 1, work->trend, n, 0, work->gram, m);
    for (int i = m - 1; i >= 0; i--)
        work->gram[i * (m + 1)] += RIDGE * work->gram[0];
    cblas_dgemv(CblasColMajor, CblasTrans, n, m, 1, work->trend, n, residuals, 1, 0,
                work->coefficients, 1);
    PASS_LAPACK(
        LAPACKE_dposv_work(LAPACK_COL_MAJOR, 'L', m, 1, work->gram, m, work->coefficients, m));
    cblas_dgemv(CblasColMajor, CblasNoTrans, n, m, -1, work->trend, n, work->coefficients, 1, 1,
                residuals, 1);
    *left = square(cblas_dnrm2(n, residuals, 1) / total) > LEAST_LEFT;
    work->n_padded = (int)round_up(n, MAX_LANES);
    for (int i = 0; i < work->n_padded; i++)
        residuals[i] = i < n ? residuals[i] * (root_weight(rows, i) / total) : 0;
    return MARLIK_OK;
}

static double power_at(const SeasonWork *work, double cycles) {
    return LANES_PICK(season_power)(work->times, work->residuals, work->n_padded, cycles);
}

static bool is_clear(const double *powers, int peak, int last) {
    if (peak < MIN_CYCLES * STEPS || peak >= last || powers[peak] < powers[peak - 1] ||
        powers[peak] < powers[peak + 1])
        return false;
    double sum = 0;
    int count = 0;
    for (int away = -NEIGHBOURS - 1; away <= NEIGHBOURS + 1; away++) {
        const int at = peak + away * STEPS;
        if (abs(away) < 2 || at < STEPS || at > last)
            continue;
        if (abs(away) <= 3 && CONTRAST * powers[at] > powers[peak])
            return false;
        sum += powers[at] * fmax(1, (double)at / peak);
        count++;
    }
    return last * pow(1 + powers[peak] / sum, -count) < FALSE_ALARM;
}

/* The highest peak, or the highest clear one; or 0. */
static int find_peak(const double *powers, int last, bool clear) {
    int highest = 0;
    for (int peak = MIN_CYCLES * STEPS - 1; peak <= last; peak++)
        if ((highest == 0 || powers[peak] > powers[highest]) &&
            (!clear || is_clear(powers, peak, last)))
            highest = peak;
    return highest;
}

/* Halves the step towards the most power in the first harmonics. */
static double refine(const SeasonWork *work, double cycles, int n_harmonics, double step) {
    n_harmonics = (int)fmin(n_harmonics, fmax(work->max_cycles / cycles, 1));
    for (int halving = 1; halving <= 16; halving++) {
        step /= 2;
        double rise = 0;
        for (int k = 1; k <= n_harmonics; k++)
            rise += power_at(work, k * (cycles + step)) - power_at(work, k * (cycles - step));
        cycles += copysign(step, rise);
    }
    return cycles;
}

/* -ln of the chance that noise makes such a line, with neighbours up to `reach` cycles away. */
static double surprise_at(const SeasonWork *work, double line, int reach) {
    double sum = 0;
    int count = 0;
    for (int away = -reach; away <= reach; away++)
        if (away != 0 && line + away <= work->max_cycles) {
            sum += power_at(work, line + away) * fmax(1, 1 + away / line);
            count++;
        }
    return count > 0 ? count * log1p(power_at(work, line) / sum) : 0;
}

/* Of the harmonics of `cycles`, but for every `skipped`-th. */
static double comb_chance(const SeasonWork *work, double cycles, int skipped) {
    const int reach = (int)fmin(fmax((cycles - 1) / 2, 1), NEIGHBOURS);
    double surprise = 0;
    int n_lines = 0;
    for (int k = 1; k <= MAX_LINES && k * cycles < work->max_cycles + 0.5; k++)
        if (k % skipped != 0) {
            surprise += surprise_at(work, k * cycles, reach);
            n_lines++;
        }
    surprise = fmin(surprise, 700); /* past which exp underflows */
    double tail = 0, term = exp(-surprise);
    for (int k = 1; k <= n_lines; k++) {
        tail += term;
        term *= surprise / k;
    }
    return tail;
}

/* Which harmonic the line is: that whose other lines are least likely to be noise, or 1. */
static int find_harmonic(const SeasonWork *work, double line) {
    int found = 1;
    double least = FALSE_ALARM / MAX_LINES;
    for (int harmonic = 2; harmonic <= MAX_LINES && line / harmonic > MIN_CYCLES - 1.0 / STEPS;
         harmonic++) {
        const double chance = comb_chance(work, line / harmonic, harmonic);
        found = chance < least ? harmonic : found;
        least = fmin(least, chance);
    }
    return found;
}

/* Two outliers make a comb too, but one of them then holds half of the squares. */
static bool has_outlier(const SeasonWork *work, int n) {
    const double largest = work->residuals[cblas_idamax(n, work->residuals, 1)];
    return square(largest / cblas_dnrm2(n, work->residuals, 1)) > MOST_ROW_SHARE;
}

marlik_status season_find(SeasonWork *work, const ProcessRows *rows, InputKinds kinds, int input,
                          double *period) {
    const int n = rows->inputs.n;
    *period = 0;
    work->max_cycles = n < MIN_ROWS ? 0 : map_times(work, points_column(&rows->inputs, input), n);
    if (work->max_cycles < MIN_CYCLES + 1)
        return MARLIK_OK;
    bool left = false;
    PASS(remove_trend(work, rows, make_trend(work, rows, kinds, input), &left));
    if (!left)
        return MARLIK_OK;
    const int last = (int)lround(STEPS * work->max_cycles);
    for (int step = 0; step <= last; step++)
        work->powers[step] = power_at(work, (double)step / STEPS);
    const int clear = find_peak(work->powers, last, true);
    if (clear == 0 && has_outlier(work, n))
        return MARLIK_OK;
    const double peak = clear > 0 ? clear : find_peak(work->powers, last, false);
    const double line = refine(work, peak / STEPS, 1, 1.0 / STEPS);
    int harmonic = 1;
    for (int further = 0; further != 1; harmonic *= further)
        further = find_harmonic(work, line / harmonic);
    if (clear > 0 || last * MAX_LINES * comb_chance(work, line / harmonic, INT_MAX) < FALSE_ALARM)
        *period = work->range /
                  refine(work, line / harmonic, MAX(harmonic, HARMONICS), 1.0 / (STEPS * harmonic));
    return MARLIK_OK;
}

double season_seconds(int n_rows) {
    return 1e-9 * n_rows * STEPS * MIN(n_rows, MAX_CYCLES);
}
