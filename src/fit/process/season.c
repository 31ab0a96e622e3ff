/* Frequencies are counted in cycles over the rows' range, so powers one cycle apart are nearly
 * independent. If a peak and k neighbours are noise of one level, then
 *
 *   P(peak > r x the neighbours' sum) = (1 + r)^-k
 *
 * A peak is clear if that, times the number of frequencies, is under FALSE_ALARM. Neighbours set
 * the level because a trend's remains and correlated noise are far from white; those above the peak
 * are raised as if the level fell as 1 / frequency. */
#include "fit/process/season.h"

#include <cblas.h>
#include <lapacke.h>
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
    HARMONICS = 3,
    ROWS_PER_COLUMN = 10,
};
#define FALSE_ALARM 1e-3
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

static int ascending(const void *a, const void *b) {
    const double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* Sets the times, and returns the most cycles that the closest tenth of their gaps can show. */
static int map_times(SeasonWork *work, const double *u, int n) {
    double *sorted = work->trend;
    memcpy(sorted, u, sizeof(double) * n);
    qsort(sorted, n, sizeof *sorted, ascending);
    const double first = sorted[0], range = sorted[n - 1] - first;
    int n_gaps = 0;
    for (int i = 1; i < n; i++)
        if (sorted[i] > sorted[i - 1])
            sorted[n_gaps++] = sorted[i] - sorted[i - 1];
    if (n_gaps < MIN_ROWS - 1)
        return 0;
    qsort(sorted, n_gaps, sizeof *sorted, ascending);
    for (int i = 0; i < n; i++)
        work->times[i] = (u[i] - first) / range;
    work->range = range;
    return (int)fmin(range / sorted[n_gaps / 10] / 2, MAX_CYCLES);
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
static int make_trend(SeasonWork *work, const ProcessRows *rows, const bool *is_category,
                      int time) {
    const int n = rows->inputs.n;
    for (int i = 0; i < n; i++)
        work->trend[i] = root_weight(rows, i);
    int n_columns = add_powers(work, work->times, n, 1);
    const bool affordable = n >= ROWS_PER_COLUMN * most_columns(rows->inputs.n_inputs);
    for (int input = 0; affordable && input < rows->inputs.n_inputs; input++)
        if (input != time && !(is_category && is_category[input]))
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

/* The highest clear peak, or the clear one that it is a harmonic of; or 0. */
static int find_peak(const double *powers, int last) {
    int highest = 0;
    for (int peak = 1; peak < last; peak++)
        if ((highest == 0 || powers[peak] > powers[highest]) && is_clear(powers, peak, last))
            highest = peak;
    for (int harmonic = HARMONICS; harmonic > 1; harmonic--)
        for (int peak = highest / harmonic; peak <= highest / harmonic + 1; peak++)
            if (is_clear(powers, peak, last))
                return peak;
    return highest;
}

/* Halves the step towards the most power in the first harmonics. */
static double refine(const SeasonWork *work, double cycles, int max_cycles) {
    const int n_harmonics = (int)fmin(HARMONICS, max_cycles / cycles);
    for (int halving = 1; halving <= 16; halving++) {
        const double step = ldexp(1.0 / STEPS, -halving);
        double rise = 0;
        for (int k = 1; k <= n_harmonics; k++)
            rise += power_at(work, k * (cycles + step)) - power_at(work, k * (cycles - step));
        cycles += copysign(step, rise);
    }
    return cycles;
}

marlik_status season_find(SeasonWork *work, const ProcessRows *rows, const bool *is_category,
                          int input, double *period) {
    const int n = rows->inputs.n;
    *period = 0;
    const int max_cycles =
        n < MIN_ROWS ? 0 : map_times(work, points_column(&rows->inputs, input), n);
    if (max_cycles <= MIN_CYCLES)
        return MARLIK_OK;
    bool left = false;
    PASS(remove_trend(work, rows, make_trend(work, rows, is_category, input), &left));
    if (!left)
        return MARLIK_OK;
    for (int step = 0; step <= STEPS * max_cycles; step++)
        work->powers[step] = power_at(work, (double)step / STEPS);
    const int peak = find_peak(work->powers, STEPS * max_cycles);
    if (peak > 0)
        *period = work->range / refine(work, (double)peak / STEPS, max_cycles);
    return MARLIK_OK;
}

double season_seconds(int n_rows) {
    return 1e-9 * n_rows * STEPS * MIN(n_rows, MAX_CYCLES);
}
