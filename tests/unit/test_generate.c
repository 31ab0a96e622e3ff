#include "check.h"

#include "grid/config.h"
#include "rows/generate.h"

typedef struct {
    Config config;
    Dataset dataset;
} Generated;

static void create(Generated *job, Generator generator) {
    Survey survey = {0};
    Error error;
    *job = (Generated){.config = {.data.generate = generator, .seed = 7}};
    assert_true(
        generate_sources(&job->config.data.generate, job->config.seed, &job->dataset, &error));
    assert_true(survey_source(&survey, job->dataset.train, &error));
    assert_true(generate_describe(&generator, &survey, &job->dataset, &error));
    assert_true(survey_logarithms(&job->dataset, &error));
    survey_free(&survey);
}

static RowBlock read_span(RowSource *source, Span rows, Pool *pool) {
    RowBlock block = row_block_create(pool, rows.count, source->n_inputs);
    Error error;
    assert_true(source->read(source, rows, &block, &error));
    return block;
}

static void any_span_of_a_set_stands_alone_and_sets_differ(UNUSED_STATE) {
    const Generator generator = {GENERATE_FRIEDMAN, 100, 1, .range = {0, 1}};
    GeneratedRows sets[] = {generated_rows(&generator, 1, 3), generated_rows(&generator, 1, 4),
                            generated_rows(&generator, 2, 3),
                            generated_rows(&generator, 1, FULL_DATA)};
    Pool pool = {0};
    const RowBlock whole = read_span(&sets[0].source, (Span){0, 100}, &pool);
    for (size_t s = 0; s < COUNT_OF(sets); s++) {
        const RowBlock part = read_span(&sets[s].source, (Span){37, 9}, &pool);
        for (int column = 0; column < 6; column++)
            for (int i = 0; i < 9; i++)
                assert_int_equal(part.x[9 * column + i] == whole.x[100 * column + 37 + i], s == 0);
    }
    pool_release(&pool);
}

static void sine_rows_have_uniform_inputs_and_normal_noise(UNUSED_STATE) {
    enum { N = 100000 };
    Generated job;
    create(&job, (Generator){GENERATE_SINE, N, 0.3, .range = {0, 1}});
    const RowBlock rows = read_span(job.dataset.train, (Span){0, N}, &job.dataset.pool);
    double second = 0, fourth = 0, with_x = 0;
    for (int i = 0; i < N; i++) {
        const double z = (rows.t[i] - sin(2 * M_PI * rows.x[i])) / 0.3;
        second += square(z) / N;
        fourth += square(square(z)) / N;
        with_x += z * rows.x[i] / N;
    }
    assert_close(second, 1, 0.02);
    assert_close(fourth, 3, 0.13);
    assert_close(with_x, 0, 0.008);
    const marlik_scale scale = job.dataset.inputs[0].scale;
    assert_true(scale.min == 0 && scale.max == 1);
    assert_close(scale.mean, 0.5, 0.004);
    assert_close(scale.sd, sqrt(1.0 / 12), 0.002);
    pool_release(&job.dataset.pool);
}

static void even_rows_and_evaluation_points_include_both_ends(UNUSED_STATE) {
    double cubic[] = {0, -25, 0, 1};
    Generated job;
    create(&job, (Generator){GENERATE_POLYNOMIAL, 5, 10, SPACING_EVEN, {1, 5}, {cubic, 4}});
    const RowBlock rows = read_span(job.dataset.train, (Span){0, 5}, &job.dataset.pool);
    const RowBlock truth = read_span(job.dataset.test, (Span){0, 1000}, &job.dataset.pool);
    for (int i = 0; i < 5; i++)
        assert_close(rows.x[i], 1 + i, 0);
    for (int i = 0; i < 1000; i++) {
        assert_close(truth.x[i], 1 + 4.0 * i / 999, 1e-15);
        assert_close(truth.t[i], pow(truth.x[i], 3) - 25 * truth.x[i], 1e-12);
    }
    assert_true(job.dataset.inputs[0].log_scale.log &&
                job.dataset.inputs[0].log_scale.log_unit == 0);
    assert_close(job.dataset.inputs[0].log_scale.mean, log(120) / 5, 1e-15);
    assert_close(job.dataset.inputs[0].scale.sd, sqrt(2), 1e-15);
    pool_release(&job.dataset.pool);
}

/* E sin(pi x y) = Cin(pi) / pi, with Cin(pi) = 1.6482776. */
static void friedman_has_its_known_mean(UNUSED_STATE) {
    enum { N = 100000 };
    Generated job;
    create(&job, (Generator){GENERATE_FRIEDMAN, N, 0, .range = {0, 1}});
    const RowBlock rows = read_span(job.dataset.train, (Span){0, N}, &job.dataset.pool);
    double mean = 0;
    for (int i = 0; i < N; i++)
        mean += rows.t[i] / N;
    assert_int_equal(job.dataset.n_inputs, 5);
    assert_int_equal(job.dataset.n_distinct, N);
    assert_close(mean, 10 * 1.6482776 / M_PI + 20.0 / 12 + 5 + 2.5, 0.06);
    pool_release(&job.dataset.pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_span_of_a_set_stands_alone_and_sets_differ),
        cmocka_unit_test(sine_rows_have_uniform_inputs_and_normal_noise),
        cmocka_unit_test(even_rows_and_evaluation_points_include_both_ends),
        cmocka_unit_test(friedman_has_its_known_mean),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
