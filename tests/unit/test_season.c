/* Finding the period of a season, and finding none where there is none. */
#include "check.h"

#include "model/dual/season.h"

static Pool pool;

static double period_of(Points times, const double *targets) {
    SeasonWork work = season_work_new(&pool, times.n, 1);
    double period = -1;
    assert_int_equal(
        season_find(&work, &(ProcessRows){times, targets, NULL}, (InputKinds){0}, 0, &period),
        MARLIK_OK);
    return period;
}

/* A trend, a season with a second harmonic, and noise with the given memory, at even or random
 * times. Returns the cycles that are found in the range. */
static double cycles_found(int n, double cycles, const double sizes[2], double memory, bool even,
                           uint64_t seed) {
    Points times = points_new(&pool, n, 1);
    double *targets = POOL_NEW(&pool, double, n), noise = 0, u = 0;
    for (; times.n < n; times.n++) {
        times.u[times.n] = u += (even ? 1 : -log(test_uniform(&seed))) / n;
        noise = memory * noise + 0.3 * test_normal(&seed);
        targets[times.n] = exp(3 * u) + noise + sizes[0] * sin(2 * M_PI * cycles * u + 1) +
                           sizes[1] * sin(4 * M_PI * cycles * u);
    }
    const double period = period_of(times, targets);
    return period == 0 ? 0 : 1 / period;
}

static void a_season_is_found_only_where_there_is_one(UNUSED_STATE) {
    int alarms = 0;
    for (int seed = 0; seed < 20; seed++) {
        assert_close(cycles_found(400, 31.4, (double[]){1, 0.3}, 0.7, true, seed), 31.4, 0.06);
        assert_close(cycles_found(400, 31.4, (double[]){1, 1.5}, 0, false, seed), 31.4, 0.06);
        assert_close(cycles_found(72, 6, (double[]){1, 0.3}, 0, true, seed), 6, 0.12);
        const double memories[] = {0, 0.8, 1};
        for (int k = 0; k < 6; k++)
            alarms += cycles_found(40 + 15 * seed, 0, (double[]){0, 0}, memories[k / 2], k % 2,
                                   100 + 6 * seed + k) != 0;
        assert_close(cycles_found(1 + seed, 0, (double[]){0, 0}, 0, true, seed), 0, 0);
    }
    assert_in_range(alarms, 0, 1);
}

/* A trend and a pattern that repeats, at even times. Returns the period that is found, in rows. */
static double period_found(int n, const double *pattern, int length, uint64_t seed) {
    Points times = points_new(&pool, n, 1);
    double *targets = POOL_NEW(&pool, double, n);
    for (; times.n < n; times.n++) {
        times.u[times.n] = times.n;
        targets[times.n] = 0.1 * times.n + pattern[times.n % length] + 0.1 * test_normal(&seed);
    }
    return period_of(times, targets);
}

static void a_jagged_season_has_its_whole_period(UNUSED_STATE) {
    const double quarters[] = {1, -1, 0.5, -0.5}, weekend[7] = {1.5, 1.5},
                 december[12] = {[11] = 2};
    for (int seed = 0; seed < 10; seed++) {
        assert_close(period_found(40 + seed, quarters, 4, seed), 4, 0.05);
        assert_close(period_found(56 + seed, weekend, 7, seed), 7, 0.05);
        assert_close(period_found(48 + 12 * seed, december, 12, seed), 12, 0.1);
        double outliers[120] = {0};
        outliers[20 + seed] = outliers[50 + 3 * seed] = 5;
        assert_close(period_found(120, outliers, 120, seed), 0, 0);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_season_is_found_only_where_there_is_one),
        cmocka_unit_test(a_jagged_season_has_its_whole_period),
    };
    const int n_failed = cmocka_run_group_tests(tests, NULL, NULL);
    pool_release(&pool);
    return n_failed;
}
