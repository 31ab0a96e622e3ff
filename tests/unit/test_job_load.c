#include "check.h"

#include <string.h>

#include "io/job.h"
#include "memory_file.h"

static Error error;

/* `settings` ends with NULL. */
static bool load(const char *text, int64_t memory, const char **settings, Job *job) {
    const MemoryFile file = memory_file(text, strlen(text));
    JobRequest request = {file.path, "t", .settings.items = settings, .memory = memory};
    while (settings[request.settings.count])
        request.settings.count++;
    const bool ok = job_load(&request, job, &error);
    close(file.descriptor);
    return ok;
}

#define LINEAR "models=[{family: linear}]"
#define LOAD(text, job, ...) load(text, 0, (const char *[]){__VA_ARGS__, NULL}, job)

static void assert_located(const Job *job, int64_t row, const char *expected) {
    char place[64];
    job_locate_row(job, row, place, sizeof place);
    assert_string_equal(place, expected);
}

/* Row i has x = 1e9 + i. With `gaps`, unusable rows stand between, some in runs past a slab. */
static char *long_text(int n_rows, bool gaps) {
    char *text = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&text, &size);
    fputs("x,t\n", stream);
    for (int i = 0; i < n_rows; i++) {
        for (int k = 0; gaps && k < (i == 1000 ? 50000 : i % 7 == 0); k++)
            fputs(k % 2 ? "1,\n" : "NA,1\n", stream);
        fprintf(stream, "%d,%d\n", 1000000000 + i, i % 10);
    }
    fclose(stream);
    return text;
}

static void gaps_change_nothing_but_the_lines(UNUSED_STATE) {
    enum { N = 50000 };
    Job jobs[2];
    for (int gaps = 0; gaps < 2; gaps++) {
        char *text = long_text(N, gaps);
        assert_true(LOAD(text, &jobs[gaps], LINEAR));
        free(text);
    }
    const Dataset *clean = &jobs[0].dataset, *gappy = &jobs[1].dataset;
    assert_int_equal(gappy->train->n_rows, N);
    assert_int_equal(gappy->n_distinct, N);
    assert_int_equal(gappy->hash, clean->hash);
    assert_close(gappy->inputs[0].scale.sd, clean->inputs[0].scale.sd, 0);
    assert_close(gappy->inputs[0].scale.mean, 1e9 + (N - 1) / 2.0, 1e-6);
    assert_close(gappy->inputs[0].scale.sd, sqrt((square(N) - 1) / 12), 1e-6);
    assert_string_equal(gappy->notes.items[0],
                        "Left out 57143 rows with a missing value: lines 2, 10, 18, 26, 34 and "
                        "later. Missing: 32143 in 'x', 25000 in 't'.");
    assert_located(&jobs[1], 0, "line 3");
    assert_located(&jobs[1], 1000, "line 51145");
    assert_located(&jobs[1], N - 1, "line 107144");
    job_free(&jobs[0]);
    job_free(&jobs[1]);
}

static void the_hash_sees_every_value_and_the_order(UNUSED_STATE) {
    const char *files[] = {"x,t,w\n1,2,1\n2,3,1\n4,1,1\n", "x,t,w\n1,2,1\n2,3,1\n5,1,1\n",
                           "x,t,w\n1,2,1\n2,4,1\n4,1,1\n", "x,t,w\n1,2,2\n2,3,1\n4,1,1\n",
                           "x,t,w\n2,3,1\n1,2,1\n4,1,1\n"};
    uint64_t hashes[COUNT_OF(files)];
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        Job job;
        assert_true(LOAD(files[i], &job, LINEAR, "data.weights=w"));
        hashes[i] = job.dataset.hash;
        for (size_t earlier = 0; earlier < i; earlier++)
            assert_int_not_equal(hashes[i], hashes[earlier]);
        job_free(&job);
    }
}

static void merged_rows_keep_their_first_line_and_sum_their_weights(UNUSED_STATE) {
    Job job;
    assert_true(LOAD("x,t,w\n0,5,1\n-0,5,2\n2,6,0\n3,7,1\n0,5,4\n6,9,1\n", &job,
                     "models=[{family: polynomial, degree: 2}]", "data.weights=w"));
    double values[9];
    RowBlock block = {3, values, values + 3, values + 6};
    assert_int_equal(job.dataset.n_merged, 2);
    assert_true(job.dataset.train->read(job.dataset.train, (Span){0, 3}, &block, &error));
    assert_memory_equal(values, ((double[]){0, 3, 6, 5, 7, 9, 7, 1, 1}), sizeof values);
    assert_close(job.dataset.inputs[0].scale.mean, 3, 0);
    assert_close(job.dataset.mean_weight, 3, 0);
    assert_located(&job, 1, "line 5");
    job_free(&job);
}

/* Merging frees the grid that made the note. */
static void a_note_on_the_grid_outlives_the_merging_of_copies(UNUSED_STATE) {
    Job job;
    assert_true(LOAD("x,t\n0,5\n0,5\n2,6\n3,7\n6,9\n", &job,
                     "models=[{family: polynomial, degree: 2}, {family: polynomial, degree: 2}]"));
    assert_int_equal(job.dataset.n_merged, 1);
    assert_string_equal(job.dataset.notes.items[0],
                        "polynomial_2 is in the grid twice, and is fitted once.");
    job_free(&job);
}

static void text_too_large_for_the_node_is_refused(UNUSED_STATE) {
    char *text = long_text(100000, false);
    Job job;
    assert_false(load(text, 1500000, (const char *[]){LINEAR, NULL}, &job));
    assert_int_equal(error.code, EXIT_BAD_INPUT);
    assert_non_null(strstr(error.message, "convert it to HDF5"));
    job_free(&job);
    assert_true(load(text, 2500000, (const char *[]){LINEAR, NULL}, &job));
    assert_in_range(job.dataset.held_bytes, 1600000, 1600100);
    job_free(&job);
    free(text);
}

static int by_value(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Weights that are spread out, tied, or a few ulps apart beside one far away. */
static void the_median_weight_is_that_of_a_sort(UNUSED_STATE) {
    enum { MOST = 60 };
    for (int n = 3; n <= MOST; n++) {
        double weights[MOST];
        char text[MOST * 48], *end = stpcpy(text, "x,t,w\n");
        for (int i = 0; i < n; i++) {
            const int k = (i * 37 + n) % 23;
            weights[i] = n % 3 == 0   ? exp(k - 11)
                         : n % 3 == 1 ? 1 + k % 2
                         : i          ? 1 + k * 0x1p-52
                                      : 1e-30;
            end += sprintf(end, "%d,%d,%.17g\n", i, k, weights[i]);
        }
        qsort(weights, n, sizeof *weights, by_value);
        Job job;
        assert_true(LOAD(text, &job, LINEAR, "data.weights=w"));
        assert_close(job.dataset.median_weight, (weights[(n - 1) / 2] + weights[n / 2]) / 2, 0);
        job_free(&job);
    }
}

static double origin_of(const char *text) {
    Job job;
    assert_true(LOAD(text, &job, LINEAR));
    const double origin = job.dataset.target_origin;
    job_free(&job);
    return origin;
}

static void only_a_far_or_constant_target_has_an_origin(UNUSED_STATE) {
    assert_close(origin_of("x,t\n1,101\n2,102\n4,100\n"), 0, 0);
    assert_close(origin_of("x,t\n1,0.1\n2,0.1\n4,0.1\n"), 0.1, 0);
    assert_close(origin_of("x,t\n1,-999999999\n2,-1000000001\n4,-1000000000.1\n"), -1e9, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gaps_change_nothing_but_the_lines),
        cmocka_unit_test(the_hash_sees_every_value_and_the_order),
        cmocka_unit_test(merged_rows_keep_their_first_line_and_sum_their_weights),
        cmocka_unit_test(a_note_on_the_grid_outlives_the_merging_of_copies),
        cmocka_unit_test(text_too_large_for_the_node_is_refused),
        cmocka_unit_test(the_median_weight_is_that_of_a_sort),
        cmocka_unit_test(only_a_far_or_constant_target_has_an_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
