/* Expanding a grid, and choosing the default one, on tables that are made up as they are read. */
#include <string.h>

#include "check.h"
#include "grid/grid.h"
#include "io/config/config.h"
#include "prepare/race.h"

/* One letter a column: uniform on (-1, 1), skewed over six decades, binary, three levels, or
 * constant. The pattern repeats, and the columns are named u0, s1 and so on. */
typedef struct {
    RowSource source;
    const char *pattern;
    Dataset dataset;
    Config config;
    Grid grid;
    Referee *referee;
    Error error;
} Trial;

static double cell(const Trial *trial, int64_t row, int column) {
    uint64_t seed = (uint64_t)(row + 1) * (uint64_t)(row + 7919 * column + 3) * 0x9e3779b97f4a7c15U;
    const double u = test_uniform(&seed);
    switch (trial->pattern[column % strlen(trial->pattern)]) {
    case 'u':
        return 2 * u - 1;
    case 's':
        return pow(10, 6 * u);
    case 'b':
        return (double)(row >> column % 3 & 1);
    case 't':
        return (double)(row % 3);
    default:
        return 7;
    }
}

static bool read_rows(RowSource *self, Span rows, RowBlock *block, Error *error) {
    (void)error;
    for (int d = 0; d < self->n_inputs; d++)
        for (int64_t i = 0; i < rows.count; i++)
            block->x[d * block->capacity + i] = cell((const Trial *)self, rows.first + i, d);
    return true;
}

static marlik_scale scale_of(const Trial *trial, int column, bool logged) {
    const int64_t n_rows = MIN(trial->source.n_rows, 500);
    marlik_scale scale = {INFINITY, -INFINITY, .log = logged};
    double sum = 0, squares = 0;
    for (int64_t row = 0; row < n_rows; row++) {
        const double x = logged ? log(cell(trial, row, column)) : cell(trial, row, column);
        scale.min = fmin(scale.min, x);
        scale.max = fmax(scale.max, x);
        sum += x;
        squares += x * x;
    }
    scale.mean = sum / n_rows;
    scale.sd = sqrt(fmax(0, squares / n_rows - square(scale.mean)));
    return scale;
}

static void make_table(Trial *trial, const char *pattern, int n_inputs, int64_t n_rows) {
    *trial = (Trial){{n_rows, n_inputs, .read = read_rows}, .pattern = pattern};
    Dataset *dataset = &trial->dataset;
    *dataset =
        (Dataset){&trial->source, .n_inputs = n_inputs, .n_distinct = MIN(n_rows, DISTINCT_LIMIT)};
    dataset->inputs = POOL_NEW(&dataset->pool, Column, n_inputs);
    for (int d = 0; d < n_inputs; d++) {
        dataset->inputs[d].name =
            pool_printf(&dataset->pool, "%c%d", pattern[d % strlen(pattern)], d);
        dataset->inputs[d].scale = scale_of(trial, d, false);
        if (dataset->inputs[d].scale.min > 0)
            dataset->inputs[d].log_scale = scale_of(trial, d, true);
    }
}

static bool expand(Trial *trial, const char *models) {
    grid_free(&trial->grid);
    config_free(&trial->config);
    const char *text =
        pool_printf(&trial->dataset.pool, "data: {file: /a, target: t}\nmodels: [%s]", models);
    assert_true(config_parse(text, "job.yaml", &trial->config, &trial->error));
    trial->dataset.verdicts = (Verdicts){0};
    const Race race = {&trial->config, &trial->dataset, trial->referee, 1,
                       SCALE_BIT(TRANSFORM_NONE)};
    assert_true(race_run(&race, &trial->error));
    return grid_create(&trial->config, &trial->dataset, &trial->grid, &trial->error);
}

static void end(Trial *trial) {
    grid_free(&trial->grid);
    config_free(&trial->config);
    pool_release(&trial->dataset.pool);
}

/* Each model as LABEL:M:SERIES, with a star if it is at the edge. */
static void assert_grid(Trial *trial, const char *models, const char *expected) {
    if (!expand(trial, models))
        fail_msg("%s", trial->error.message);
    const char *text = "";
    for (int m = 0; m < trial->grid.n_models; m++) {
        const Model *model = &trial->grid.models[m];
        text = pool_printf(&trial->dataset.pool, "%s%s%s:%d:%d%s", text, m ? " " : "", model->label,
                           model->n_basis, model->series, model->at_edge ? "*" : "");
    }
    assert_string_equal(text, expected);
}

static void tuned_models_are_distinct_and_labelled(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "usu", 3, 3000);
    assert_grid(&trial, "{family: legendre, degree: 1..2, shrinkage: [uniform, relevance, sparse]}",
                "legendre_1:3:0 legendre_2:9:0* legendre_1_rel:3:1 legendre_2_rel:9:1* "
                "legendre_1_sparse:3:2 legendre_2_sparse:9:2*");
    assert_true(!trial.grid.models[1].type->is_tuned && trial.grid.models[2].type->is_tuned);
    assert_grid(&trial, "{sum: [{family: linear}, {family: bspline, count: 4}], shrinkage: sparse}",
                "linear_3+bspline_4_sparse:15:0");
    assert_grid(&trial,
                "{family: gp, form: [product, two_scale], smoothness: [1.5, infinite]}, {family: "
                "gp}, {family: gp, form: radial}",
                "gp_product_1.5:2000:0* gp_product_infinite:2000:1* gp_two_scale_1.5:2000:2* "
                "gp_two_scale_infinite:2000:3* gp_radial_2.5:2000:4*");
    assert_grid(&trial,
                "{family: gp, centres: [50, 4000], period: [none, auto, 0.5], inputs: s1, log: s1}",
                "gp_radial_2.5_c50_of_s1_log_s1:50:0 gp_radial_2.5_c50_pauto_of1_log1:50:1 "
                "gp_radial_2.5_c50_p0.5_of1_log1:50:2 gp_radial_2.5_c4000_of_s1_log_s1:3000:0 "
                "gp_radial_2.5_c4000_pauto_of1_log1:3000:1 "
                "gp_radial_2.5_c4000_p0.5_of1_log1:3000:2");
    assert_true(!trial.grid.models[2].is_dual && trial.grid.models[3].is_dual);
    end(&trial);

    make_table(&trial, "u", 2000, 100);
    assert_grid(&trial, "{family: linear, shrinkage: sparse}", "linear_2000_sparse:2000:0");
    assert_false(expand(&trial, "{family: linear, shrinkage: relevance}"));
    assert_non_null(strstr(trial.error.message, "linear_2000_rel is past the limit of 1024"));
    assert_false(expand(&trial, "{family: gp}"));
    assert_non_null(strstr(trial.error.message, "gp_radial_2.5 is past the limit of 256"));
    end(&trial);
}

static void models_come_in_order_with_labels_and_series(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "usu", 3, 50);
    assert_grid(&trial, "{family: gaussian, count: [9, 4], width: [1, 2.5]}",
                "gaussian_9:27:0* gaussian_9_w2.5:27:1* gaussian_4:12:0 gaussian_4_w2.5:12:1");
    assert_false(spec_is_nested(&trial.grid.models->spec));
    assert_grid(&trial,
                "{family: legendre, degree: 2}, {family: legendre, degree: 2, log: S1},"
                "{family: legendre, degree: 3}, {family: legendre, degree: 3, interactions: 2}",
                "legendre_2:9:0 legendre_2_log_S1:9:1 legendre_3:19:0* legendre_3_i2:18:2");
    assert_true(spec_is_nested(&trial.grid.models->spec) && isnan(trial.grid.models[0].width));
    const marlik_scale *scales = trial.grid.models[1].scales;
    assert_true(!scales[0].log && scales[1].log && scales[1].max < log(1e6));
    assert_grid(&trial, "{family: linear, count: 1..2}, {family: linear}",
                "linear_1:1:0 linear_2:2:0 linear_3:3:0");
    assert_grid(&trial,
                "{family: linear, count: 1..2, inputs: [u0, u2]},"
                "{family: linear, count: 1, inputs: [u2, u0]}",
                "linear_1_of_u0_u2:1:0 linear_2_of_u0_u2:2:0 linear_1_of_u2_u0:1:1");
    assert_grid(&trial,
                "{sum: [{family: bspline, count: 4..5, layout: tensor},"
                "       {family: fourier, harmonics: 1, period: [0.5, 1], inputs: u2}]}",
                "bspline_4_tensor+fourier_1_p0.5_of_u2:66:0 "
                "bspline_4_tensor+fourier_1_p1_of_u2:66:1 "
                "bspline_5_tensor+fourier_1_p0.5_of_u2:127:0* "
                "bspline_5_tensor+fourier_1_p1_of_u2:127:1*");
    assert_string_equal(trial.grid.models[0].family, "bspline+fourier");
    assert_true(trial.grid.models[0].size == 66 && !spec_is_nested(&trial.grid.models->spec));
    end(&trial);
}

static void labels_are_plain_and_unique(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "u", 3, 50);
    for (int d = 0; d < 3; d++)
        trial.dataset.inputs[d].name = (const char *[]){"温度", "湿度", "m/s (air)"}[d];
    assert_grid(&trial,
                "{family: linear, inputs: 温度}, {family: linear, inputs: 湿度},"
                "{family: linear, inputs: m/s (air)},"
                "{family: sigmoid, count: 2, width: [2.0000001, 2.0000002]}",
                "linear_1_of1:1:0 linear_1_of1-2:1:1 linear_1_of_msair:1:2 "
                "sigmoid_2_w2:6:3 sigmoid_2_w2-2:6:4");
    end(&trial);
}

static void repeats_are_dropped_and_equivalents_named(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "u", 2, 50);
    assert_grid(&trial,
                "{family: legendre, degree: [2, 3, 2]},"
                "{family: legendre, degree: 3..4, inputs: [u1, u0]}",
                "legendre_2:5:0 legendre_3:9:0* legendre_4_of_u1_u0:14:1");
    assert_int_equal(trial.grid.notes.count, 1);
    assert_non_null(strstr(trial.grid.notes.items[0], "legendre_2 is in the grid twice"));
    assert_true(expand(&trial, "{family: polynomial, degree: 0..2}, {family: legendre, degree: "
                               "0..2}, {family: linear}"));
    assert_int_equal(trial.grid.n_models, 7);
    assert_string_equal(trial.grid.notes.items[0],
                        "polynomial_0 and legendre_0 have the same basis, so its probability "
                        "counts twice (and so for 1 more).");
    end(&trial);
}

static void what_the_data_cannot_support_is_refused(UNUSED_STATE) {
    static const char *const cases[][2] = {
        {"{family: legendre, degree: 1}", "the input 'c2' is constant"},
        {"{family: linear, count: 4, raw: true}", "a count of 4, but only 3 inputs"},
        {"{family: linear, inputs: u0, log: s1}", "log names 's1', which this model does not use"},
        {"{family: linear, inputs: [u0, U0]}", "inputs names 'U0' twice"},
        {"{family: linear, inputs: t}", "'t', which is not among the job's inputs: u0, s1, c2"},
        {"{family: polynomial, degree: 24, raw: true}", "raw power 24 is past the limit of 1e+140"},
        {"{family: fourier, harmonics: 1, period: 1e-7, inputs: s1}", "1e-07 is too short"},
        {"{family: gaussian, count: 1001, layout: tensor, inputs: [u0, s1]}",
         "has 1002001 basis functions, past the limit of 1000000"},
    };
    Trial trial;
    make_table(&trial, "usc", 3, 500);
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_false(expand(&trial, cases[i][0]));
        assert_int_equal(trial.error.code, EXIT_BAD_INPUT);
        assert_memory_equal(trial.error.message, "job.yaml:2: ", 12);
        if (!strstr(trial.error.message, cases[i][1]))
            fail_msg("'%s' should say '%s'", trial.error.message, cases[i][1]);
    }
    assert_true(expand(&trial, "{family: polynomial, degree: 23, raw: true}, {family: legendre, "
                               "degree: 0}, {family: linear, count: 2}"));
    end(&trial);
}

static const Model *find_model(const Trial *trial, const char *label) {
    for (int m = 0; m < trial->grid.n_models; m++)
        if (strcmp(trial->grid.models[m].label, label) == 0)
            return &trial->grid.models[m];
    return NULL;
}

static void default_grids_suit_every_shape(UNUSED_STATE) {
    static const int64_t all_rows[] = {2, 3, 4, 10, 133, 5000, 20000000};
    static const int all_inputs[] = {1, 2, 5, 40, 250, 1000};
    for (size_t r = 0; r < COUNT_OF(all_rows); r++)
        for (size_t i = 0; i < COUNT_OF(all_inputs); i++) {
            const int64_t n_rows = all_rows[r];
            const int n_inputs = all_inputs[i];
            if (n_rows * n_inputs > 100000000)
                continue; /* only slow to make up */
            Trial trial;
            make_table(&trial, n_rows < 10 ? "u" : "sub", n_inputs, n_rows);
            assert_true(expand(&trial, ""));
            assert_int_equal(trial.grid.notes.count, 0);
            assert_int_equal(trial.grid.models[0].n_basis, 0);
            assert_true(n_rows < 3 ||
                        find_model(&trial, n_inputs > 1 ? pool_printf(&trial.grid.pool, "linear_%d",
                                                                      n_inputs)
                                                        : "polynomial_1"));
            assert_in_range(trial.grid.n_models, 1, 60);
            for (int m = 0; m < trial.grid.n_models; m++) {
                const Model *model = &trial.grid.models[m];
                assert_in_range(strlen(model->label), 1, 33);
                if (!model->type->is_tuned && model->n_basis != n_inputs)
                    assert_true(model->n_basis < 0.75 * n_rows && model->n_basis <= n_rows - 2);
            }
            end(&trial);
        }
}

static void with_more_rows_replicates_give_way(UNUSED_STATE) {
    Trial few, some, many;
    make_table(&few, "u", 5, 50);
    make_table(&some, "u", 5, 3000);
    make_table(&many, "u", 5, 30000);
    assert_true(expand(&few, "") && expand(&some, "") && expand(&many, ""));
    for (int m = 0; m < some.grid.n_models; m++) {
        const Model *own = &some.grid.models[m], *same = find_model(&many, own->label);
        assert_true(own->spec.is_process || (same && same->n_basis == own->n_basis));
    }
    assert_int_equal(many.grid.n_models, some.grid.n_models);
    assert_int_equal(few.config.replicates, 200);
    assert_int_equal(many.config.replicates, 20);
    end(&few);
    end(&some);
    end(&many);
}

/* Stands in for the heats: a model's evidence is a + b n on n rows, and 0 unless it is listed. */
typedef struct {
    const char *label;
    double a, b, gamma;
} Course;

typedef struct {
    Referee referee;
    Course courses[4];
    int64_t most_rows;
} Script;

static bool run_script(Referee *referee, const Config *config, const Dataset *dataset,
                       HeldRows rows, HeatResult *result, Error *error) {
    Script *self = (Script *)referee;
    Dataset sample = *dataset;
    sample.train = &(RowSource){.n_rows = rows.n_rows};
    Grid grid;
    assert_true(grid_create(config, &sample, &grid, error));
    for (const Model *model = grid.models; model < grid.models + grid.n_models; model++) {
        result->standings[model->entry] = (Standing){0};
        for (const Course *course = self->courses; course->label; course++)
            if (strcmp(course->label, model->label) == 0)
                result->standings[model->entry] =
                    (Standing){course->a + course->b * (double)rows.n_rows, course->gamma};
    }
    self->most_rows = MAX(self->most_rows, rows.n_rows);
    grid_free(&grid);
    held_free(&rows);
    return true;
}

static Trial *race_with(Trial *trial, Script script) {
    script.referee.run = run_script;
    trial->referee = &script.referee;
    assert_true(expand(trial, ""));
    trial->referee = NULL;
    assert_true(script.most_rows <= 1000 && 2 * script.most_rows <= trial->source.n_rows);
    return trial;
}

static void models_leave_only_if_far_behind_and_not_catching_up(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "u", 3, 520);
    race_with(&trial, (Script){.courses = {{"legendre_2_rel", 0, 0.02, 5}}});
    assert_non_null(find_model(&trial, "legendre_1_rel"));
    assert_non_null(strstr(trial.dataset.notes.items[0], "left: gp_rough_2.5.")); /* it must lead */

    race_with(&trial,
              (Script){.courses = {{"legendre_2_rel", 0, 1, 5}, {"gp_product_1.5", -200, 1.1, 5}}});
    assert_true(find_model(&trial, "gp_product_1.5") && find_model(&trial, "polynomial_0"));
    assert_true(!find_model(&trial, "legendre_1_rel") && !find_model(&trial, "gp_two_scale_2.5"));
    assert_non_null(strstr(trial.dataset.notes.items[1], "legendre_1_rel, "));

    /* The check may pass over one that interpolates, and another must then be there. */
    race_with(&trial, (Script){.courses = {{"gp_product_1.5", 0, 5, 290}}});
    assert_non_null(find_model(&trial, "legendre_1_rel"));
    end(&trial);
}

static void rough_is_tried_where_the_race_can_tell_and_on_neighbours_when_long(UNUSED_STATE) {
    static const int64_t all_rows[] = {499, 500, 2000, 2001, 100000000, 100000001};
    for (size_t r = 0; r < COUNT_OF(all_rows); r++) {
        Trial trial;
        make_table(&trial, "u", 2, all_rows[r]);
        assert_true(expand(&trial, ""));
        assert_int_equal(find_model(&trial, "gp_rough_2.5") != NULL, r == 1 || r == 2);
        assert_int_equal(find_model(&trial, "gp_rough_2.5_nn") != NULL, r == 3 || r == 4);
        assert_int_equal(trial.dataset.notes.count, r == 5);
        assert_int_equal(expand(&trial, "{family: gp, neighbours: 20}"), r < 5);
        assert_true(r < 5 || strstr(trial.error.message, "past the limit of 100000000 rows"));
        end(&trial);
    }
}

static void what_the_sample_needs_is_never_cut(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "u", 3, 300);
    assert_non_null(find_model(race_with(&trial, (Script){0}), "legendre_16_sparse"));
    end(&trial);

    make_table(&trial, "u", 3, 1000000);
    assert_null(find_model(race_with(&trial, (Script){0}), "legendre_16_sparse"));
    assert_non_null(find_model(&trial, "gp_product_1.5_c250"));
    race_with(&trial, (Script){.courses = {{"gp_product_1.5", 1, 0, 190}}});
    assert_true(find_model(&trial, "gp_product_1.5_c800") &&
                find_model(&trial, "gp_product_infinite_c250"));
    race_with(&trial, (Script){.courses = {{"gp_product_infinite", 1, 0, 400},
                                           {"legendre_16_sparse", 0, 1, 30}}});
    assert_true(find_model(&trial, "legendre_16_sparse") && !find_model(&trial, "legendre_16_rel"));
    assert_non_null(find_model(&trial, "gp_product_infinite_c1000")); /* twice what rows afford */

    /* Without a race, the grid is the costliest that one could leave. */
    assert_true(expand(&trial, "") && find_model(&trial, "legendre_16_rel"));
    assert_non_null(find_model(&trial, "gp_product_infinite_c1000"));
    end(&trial);
}
static void many_inputs_still_get_curves(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "u", 200, 3000);
    assert_true(expand(&trial, ""));
    assert_non_null(find_model(&trial, "legendre_2_i1_rel"));
    assert_non_null(find_model(&trial, "gp_radial_2.5_c3000"));
    end(&trial);

    make_table(&trial, "u", 300, 3000);
    assert_true(expand(&trial, ""));
    assert_true(find_model(&trial, "legendre_2_i1_rel")->at_edge);
    end(&trial);

    make_table(&trial, "u", 60, 3000);
    assert_true(expand(&trial, ""));
    assert_true(find_model(&trial, "gaussian_4")->at_edge);
    end(&trial);
}

static void inputs_with_few_values_get_few_functions(UNUSED_STATE) {
    Trial trial;
    make_table(&trial, "b", 1, 100);
    trial.dataset.n_distinct = 2;
    assert_grid(&trial, "", "polynomial_0:0:0 polynomial_1:1:0");
    end(&trial);

    make_table(&trial, "t", 1, 100);
    trial.dataset.n_distinct = 3;
    assert_grid(&trial, "",
                "polynomial_0:0:0 polynomial_1:1:0 polynomial_2:2:0 legendre_2_rel:2:1");
    end(&trial);

    make_table(&trial, "ubb", 3, 100);
    assert_true(expand(&trial, ""));
    assert_int_equal(find_model(&trial, "sum_10_rel")->spec.parts[0].size, 8);
    end(&trial);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tuned_models_are_distinct_and_labelled),
        cmocka_unit_test(models_come_in_order_with_labels_and_series),
        cmocka_unit_test(labels_are_plain_and_unique),
        cmocka_unit_test(repeats_are_dropped_and_equivalents_named),
        cmocka_unit_test(what_the_data_cannot_support_is_refused),
        cmocka_unit_test(default_grids_suit_every_shape),
        cmocka_unit_test(many_inputs_still_get_curves),
        cmocka_unit_test(models_leave_only_if_far_behind_and_not_catching_up),
        cmocka_unit_test(rough_is_tried_where_the_race_can_tell_and_on_neighbours_when_long),
        cmocka_unit_test(what_the_sample_needs_is_never_cut),
        cmocka_unit_test(with_more_rows_replicates_give_way),
        cmocka_unit_test(inputs_with_few_values_get_few_functions),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
