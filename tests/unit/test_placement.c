#include "check.h"

#include <limits.h>
#include <string.h>

#include "io/job.h"
#include "memory_file.h"
#include "plan/footprint.h"
#include "plan/plan.h"
#include "plan/wall_time.h"

#define MB INT64_C(1000000)
#define GB (1000 * MB)

static Error error;
static Job job;

/* A job on five inputs. It has n_rows rows as far as the planner, which reads none, can tell. */
static void load(int64_t n_rows, const char *text) {
    char config[512];
    snprintf(config, sizeof config,
             "data: {generate: {function: friedman, rows: 50, noise: 1}}\n%s\n", text);
    const MemoryFile file = memory_file(config, strlen(config));
    job_free(&job);
    if (!job_load(&(JobRequest){.path = file.path}, &job, &error))
        fail_msg("%s", error.message);
    close(file.descriptor);
    job.dataset.train->n_rows = n_rows;
}

/* The same, planned as a file is: with bootstrap replicates and no test rows. */
static void load_as_file(int64_t n_rows, const char *text) {
    load(n_rows, text);
    job.dataset.generated = false;
    job.dataset.test = NULL;
}

static int unload(UNUSED_STATE) {
    job.dataset.generated = true;
    job_free(&job);
    return 0;
}

static bool plan_after(int earlier_grouped_from, int n_ranks, int64_t memory) {
    plan_free(&job.plan);
    job.config.resources.memory = memory;
    return plan_create(
        &job, &(Machine){n_ranks, memory, .earlier_grouped_from = earlier_grouped_from}, &error);
}

static bool plan(int n_ranks, int64_t memory) {
    return plan_after(-1, n_ranks, memory);
}

static void assert_groups(int n_groups, int group_size, int grouped_from) {
    assert_int_equal(job.plan.n_groups, n_groups);
    assert_int_equal(job.plan.group_size, group_size);
    assert_int_equal(job.plan.grouped_from, grouped_from);
}

static const char *after(const char *words) {
    const char *found = strstr(error.message, words);
    if (!found)
        fail_msg("no '%s' in: %s", words, error.message);
    assert_int_equal(error.code, EXIT_BAD_INPUT);
    return found ? found + strlen(words) : "";
}

static int64_t bytes_after(const char *words) {
    char *unit = NULL;
    const double number = strtod(after(words), &unit);
    return llround(number * (unit[1] == 'T' ? 1e12 : unit[1] == 'G' ? 1e9 : 1e6));
}

#define WIDE "models: [{family: gaussian, count: [4, 8, 1200]}]\nreplicates: 0\n"

static void small_models_and_busy_ranks_use_no_groups(UNUSED_STATE) {
    load(1000, "models: [{family: legendre, degree: 1..5}]");
    assert_true(plan(64, GB));
    assert_groups(0, 1, INT_MAX);
    load(12000, "models: [{family: gaussian, count: 1200}]\nreplicates: 200");
    assert_true(plan(8, 4 * GB));
    assert_groups(0, 1, INT_MAX);
}

static void only_the_model_that_does_not_fit_is_grouped(UNUSED_STATE) {
    load(12000, WIDE);
    assert_true(plan(4, 400 * MB));
    assert_groups(1, 4, 6000);
    assert_in_range(job.plan.peak_bytes, 2 * 6000 * 6000 * 8 / 4, 400 * MB);
    for (int model = 0; model < 3; model++)
        assert_int_equal(job.plan.designs[job.plan.design_of[model]].grouped, model == 2);
}

static void idle_ranks_share_a_model_that_fits(UNUSED_STATE) {
    load(12000, WIDE);
    assert_true(plan(1, 8 * GB));
    const double alone = wall_seconds(&job, true);
    assert_true(plan(16, 8 * GB));
    assert_groups(1, 16, 6000);
    assert_true(wall_seconds(&job, true) < alone / 2);
}

static void many_wide_fits_get_several_groups(UNUSED_STATE) {
    load(12000, "models: [{family: gaussian, count: 1200}]\nreplicates: 100");
    assert_true(plan(32, 400 * MB));
    assert_true(job.plan.n_groups >= 4 && job.plan.group_size >= 2);
    assert_true(job.plan.n_groups * job.plan.group_size <= 32);
}

static void group_size_forces_or_forbids_groups(UNUSED_STATE) {
    load(12000, WIDE "resources: {group_size: 3}");
    assert_true(plan(7, 8 * GB));
    assert_groups(2, 3, 20);
    assert_false(plan(2, 8 * GB));
    after("resources.group_size is 3, but the job has only 2 ranks");
    assert_true(plan_after(20, 2, 8 * GB));
    assert_groups(1, 2, 20);

    load(12000, WIDE "resources: {group_size: 1}");
    assert_true(plan(16, 8 * GB));
    assert_groups(0, 1, INT_MAX);
    assert_false(plan(16, 400 * MB));
    after("a larger resources.group_size");
}

static void lasso_and_lq_never_go_to_a_group(UNUSED_STATE) {
    load(12000, WIDE "estimators: [{method: lasso, ln_lambda: 0}]");
    assert_true(plan(16, 8 * GB));
    assert_groups(0, 1, INT_MAX);
    assert_false(plan(16, 400 * MB));
    after("lasso cannot share a model");
    load(100, WIDE "estimators: [{method: lq, q: 1.5, ln_lambda: 0}]\nresources: {group_size: 2}");
    assert_false(plan(2, 8 * GB));
    after("lq cannot run on a group");
}

static void a_resumed_job_keeps_its_groups_while_they_fit(UNUSED_STATE) {
    load(12000, WIDE);
    assert_true(plan_after(6000, 2, 8 * GB));
    assert_groups(1, 2, 6000);
    assert_true(plan_after(INT_MAX, 16, 8 * GB));
    assert_groups(0, 1, INT_MAX);
    assert_true(plan_after(INT_MAX, 4, 400 * MB));
    assert_groups(1, 4, 6000);
    assert_true(plan_after(6000, 1, 8 * GB));
    assert_groups(0, 1, INT_MAX);
}

static void a_model_past_lapacks_indices_needs_a_group(UNUSED_STATE) {
    load(100000, "models: [{family: gaussian, count: 10000}]\nreplicates: 0");
    assert_false(plan(1, 1000 * GB));
    after("2^31");
    assert_true(plan(4, 1000 * GB));
    assert_groups(1, 4, 50000);

    /* Its own factor has 1.2e9 entries, but that of leave-one-out is 1.4 times as wide. */
    load(100000, "models: [{family: gaussian, count: 7000}]\nreplicates: 0");
    assert_false(plan(1, 1000 * GB));
    after("2^31");
}

static int pick(uint64_t *seed, double most) {
    return (int)pow(most + 1, test_uniform(seed));
}

/* The memory that a refusal names is enough and nearly the least, and so are the ranks. */
static void a_refusal_names_what_would_fit(UNUSED_STATE) {
    uint64_t seed = 1;
    for (int trial = 0; trial < 60; trial++) {
        const int count = 40 + pick(&seed, 4000), n_ranks = pick(&seed, 100);
        char text[256];
        snprintf(
            text, sizeof text,
            "models: [{family: legendre, degree: 1..%d}, {family: gaussian, count: [%d, %d]}]\n"
            "replicates: %d",
            pick(&seed, 12), count / 2, count, pick(&seed, 3000) - 1);
        (trial % 2 ? load : load_as_file)(10 + pick(&seed, 1e7), text);
        assert_false(plan(n_ranks, MB));
        const int64_t needed = bytes_after("needs ");
        if (!plan(n_ranks, needed))
            fail_msg("trial %d: %s", trial, error.message);
        assert_true(job.plan.peak_bytes <= needed);
        if (plan(n_ranks, needed / 10 * 9))
            fail_msg("trial %d fits in less than %g", trial, (double)needed);
        if (strstr(error.message, "would fit on"))
            assert_true(plan((int)strtol(after("would fit on "), NULL, 10), needed / 10 * 9));
        unload(NULL);
    }
}

/* What makes the results bit-identical. */
static void ranks_and_memory_do_not_change_the_tasks(UNUSED_STATE) {
    load_as_file(20000000, "models: [{family: legendre, degree: 1..4}]\nreplicates: 20");
    assert_true(plan(1, 64 * GB));
    const Design one = job.plan.designs[0];
    assert_true(one.stages[STAGE_FACTOR].n_tasks >= 16 && one.stages[STAGE_SCORE].n_tasks >= 16);
    assert_true(plan(100, 200 * MB));
    const Design *many = job.plan.designs;
    assert_memory_equal(&one.blocking, &many->blocking, sizeof one.blocking);
    for (int stage = 0; stage < STAGE_COUNT; stage++)
        assert_int_equal(one.stages[stage].n_tasks, many->stages[stage].n_tasks);
}

static void rows_past_32_bits_are_covered_in_little_memory(UNUSED_STATE) {
    const int64_t n_rows = (INT64_C(5) << 32) + 7;
    load_as_file(n_rows, "models: [{family: legendre, degree: 1..4}]\nreplicates: 200");
    assert_true(plan(4, 400 * MB));
    const Design *design = job.plan.designs;
    const Blocks cuts[] = {design->stages[STAGE_FACTOR].inner, design->stages[STAGE_RESAMPLE].inner,
                           design->stages[STAGE_SCORE].inner};
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        const Span last = block_span(cuts[i], cuts[i].n_blocks - 1);
        assert_true(last.count > 0 && last.first + last.count == n_rows);
    }
}

static void bytes_are_rounded_up_to_three_digits(UNUSED_STATE) {
    assert_string_equal(bytes_text(1.25e9).text, "1.25 GB");
    assert_string_equal(bytes_text(1.2501e9).text, "1.26 GB");
    assert_string_equal(bytes_text(400e6).text, "400 MB");
    assert_string_equal(bytes_text(999.1e6).text, "1.00 GB");
}

#define TEST(name) cmocka_unit_test_teardown(name, unload)

int main(void) {
    const struct CMUnitTest tests[] = {
        TEST(small_models_and_busy_ranks_use_no_groups),
        TEST(only_the_model_that_does_not_fit_is_grouped),
        TEST(idle_ranks_share_a_model_that_fits),
        TEST(many_wide_fits_get_several_groups),
        TEST(group_size_forces_or_forbids_groups),
        TEST(lasso_and_lq_never_go_to_a_group),
        TEST(a_resumed_job_keeps_its_groups_while_they_fit),
        TEST(a_model_past_lapacks_indices_needs_a_group),
        TEST(a_refusal_names_what_would_fit),
        TEST(ranks_and_memory_do_not_change_the_tasks),
        TEST(rows_past_32_bits_are_covered_in_little_memory),
        TEST(bytes_are_rounded_up_to_three_digits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
