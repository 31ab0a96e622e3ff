/* Reading and writing configs. tests/job/test_config_files.py has the files and the messages. */
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"
#include "check.h"
#include "io/config/config.h"
#include "io/config/keys.h"

#define SINE "data: {generate: {function: sine}}\n"

static Config parse(const char *text) {
    Config config;
    Error error;
    if (!config_parse(text, "job.yaml", &config, &error))
        fail_msg("%s", error.message);
    return config;
}

static const char *format(const Config *config, ConfigView view, Pool *pool) {
    const char *text = NULL;
    Error error;
    assert_true(config_format(config, view, pool, &text, &error));
    return text;
}

static void defaults_are_filled_in(UNUSED_STATE) {
    Config config = parse(SINE "prior:\nmodels:\nseed: null\n");
    assert_int_equal(config.n_entries, 0);
    assert_string_equal(
        format(&config, CONFIG_WHOLE, &config.pool),
        "data:\n  generate:\n    function: sine\n    range: [0, 1]\n    rows: 25\n"
        "    noise: 0.3\n    spacing: random\n"
        "prior:\n  intercept: flat\n  alpha: auto\n  beta: auto\n"
        "replicates: auto\nfolds: 10\ncheck: true\ncalibrate: true\nrestrain: true\n"
        "effects: true\nseed: 1\n"
        "resources:\n  memory: auto\n  group_size: auto\n  time_limit: none\n"
        "  checkpoint_every: 60\n"
        "output:\n  file: \"results.h5\"\n  keep_data: false\n"
        "  keep_models: plausible\n");
    config_free(&config);
}

typedef struct {
    int folds;
    Sizes sizes;
} LaterKeys;

static void assert_later_keys(LaterKeys record, ConfigView view, const char *expected) {
    static const Key keys[] = {
        {"folds", &type_integer, offsetof(LaterKeys, folds), sizeof(int), .older = "10"},
        {"sizes", &type_sizes, offsetof(LaterKeys, sizes), sizeof(Sizes), "3", .terse = true},
    };
    Pool pool = {0};
    Error error;
    const char *text = NULL;
    YamlWriter *writer = writer_new();
    section_write(writer, &(Section){.keys = keys, .n_keys = COUNT_OF(keys)}, &record, view, true);
    assert_true(writer_finish(writer, &pool, &text, &error));
    assert_string_equal(text, expected);
    pool_release(&pool);
}

static void a_later_key_enters_the_identity_only_when_changed(UNUSED_STATE) {
    int sizes[] = {3, 5};
    assert_later_keys((LaterKeys){10, {sizes, 1}}, CONFIG_IDENTITY, "{}\n");
    assert_later_keys((LaterKeys){10, {sizes, 1}}, CONFIG_WHOLE, "{folds: 10}\n");
    assert_later_keys((LaterKeys){1, {sizes, 2}}, CONFIG_IDENTITY, "{folds: 1, sizes: [3, 5]}\n");
    assert_later_keys((LaterKeys){100, {NULL, 0}}, CONFIG_IDENTITY, "{folds: 100}\n");
}

static void tuned_models_are_written_as_they_are_read(UNUSED_STATE) {
#define MODELS                                                                                     \
    "models:\n"                                                                                    \
    "- {family: legendre, degree: 1..6, shrinkage: [uniform, relevance]}\n"                        \
    "- {family: linear}\n"                                                                         \
    "- {family: gp, form: [radial, two_scale], smoothness: infinite, centres: [auto, 50], "        \
    "period: [none, auto, 1]}\n"
    Config config = parse(SINE MODELS "replicates: auto\nfolds: 0\n");
    const char *text = format(&config, CONFIG_IDENTITY, &config.pool);
    assert_true(strstr(text, MODELS) && strstr(text, "replicates: 200\nfolds: 0\n"));
    config_free(&config);

    static const char *const faults[][2] = {
        {"folds: 1", "at least 2"},
        {"models: {family: gp, shrinkage: sparse}", "gp does not take 'shrinkage'"},
        {"models: {family: gp, degree: 2}", "gp does not take 'degree'"},
        {"models: {family: gp, smoothness: 2}", "smoothness"},
        {"models: {family: gp, centres: 10001}", "from 1 to 10000"},
        {"models: {family: linear, form: radial}", "linear does not take 'form'"},
        {"models: {family: fourier, harmonics: 1, period: auto}", "only gp"},
        {"models: {sum: [{family: gp}]}", "cannot be part of a sum"},
        {"models: {sum: [{family: linear, shrinkage: sparse}]}", "beside sum"},
    };
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        char job[160];
        Error error;
        (void)snprintf(job, sizeof job, SINE "%s\n", faults[i][0]);
        assert_false(config_parse(job, "job.yaml", &config, &error));
        if (!strstr(error.message, faults[i][1]))
            fail_msg("%s", error.message);
    }
}

static void assert_every_key(const Config *config) {
    assert_string_equal(config->data.file, "/a.csv");
    assert_string_equal(config->data.inputs.items[1], "2");
    assert_string_equal(config->data.test, "/b.csv");
    assert_string_equal(config->data.weights, "w");
    assert_int_equal(config->data.duplicates, DUPLICATES_MERGE);

    assert_int_equal(config->n_entries, 3);
    const PartEntry *first = config->entries[0].parts, *second = config->entries[1].parts;
    assert_int_equal(first->sizes.count, 4);
    assert_memory_equal(first->sizes.items, ((int[]){0, 1, 2, 7}), 4 * sizeof(int));
    assert_true(first->raw && first->interactions == 2);
    assert_string_equal(config->entries[0].log.items[0], "x");
    assert_true(second->layout == LAYOUT_TENSOR && second->widths.items[1] == 2.3);
    assert_int_equal(config->entries[2].n_parts, 2);
    assert_int_equal(entry_count_models(&config->entries[2]), 6);

    assert_int_equal(config->prior.intercept, MARLIK_INTERCEPT_NONE);
    assert_true(config->prior.alpha == 0.001 && config->prior.beta == 0);
    assert_true(config->replicates == 1000 && config->seed == UINT64_MAX);
    assert_int_equal(config->n_estimators, 33);
    assert_close(config->estimators[16].ln_lambda, 0, 1e-15);
    assert_true(config->estimators[29].ln_lambda == 2.6 && config->estimators[30].q == 1.5);
    assert_true(config->estimators[31].q == 3 && config->estimators[32].passes == 20);
    assert_int_equal(config->resources.memory, 1536 << 20);
    assert_true(config->resources.group_size == 4 && config->resources.time_limit == 93784);
    assert_true(config->output.keep_data && config->output.keep_models == KEEP_ALL);
}

static void every_key_is_read_and_written(UNUSED_STATE) {
    Config config = parse(
        "data: {file: /a.csv, target: t, inputs: [x, 2], test: /b.csv, weights: w,\n"
        "       duplicates: merge}\n"
        "models:\n"
        "  - {family: polynomial, degree: [0 .. 2, 7], raw: yes, interactions: 2, log: x}\n"
        "  - {family: Gaussian, count: &few '2..4', width: [1, 2.3], layout: tensor}\n"
        "  - sum: [{family: legendre, degree: *few},\n"
        "          {family: fourier, harmonics: 2, period: [0.9, 1], inputs: [x]}]\n"
        "prior: {intercept: none, alpha: 1e-3, beta: auto}\n"
        "replicates: 1e3\nseed: 18446744073709551615\n"
        "estimators: [{method: least_squares},\n"
        "  {method: ridge, ln_lambda: {from: -3, to: 2.6, count: 29}},\n"
        "  {method: lq, q: 1.5, ln_lambda: 0}, {method: lq, q: 3, ln_lambda: 0}, {method: lms}]\n"
        "resources: {memory: 1.5 GiB, group_size: 4, time_limit: 1-02:03:04}\n"
        "output: {keep_data: true, keep_models: all}\n");
    assert_every_key(&config);
    assert_string_equal(config.entries[1].where, "job.yaml:5");
    assert_string_equal(config_where(&config, "data.duplicates"), "job.yaml:2");
    assert_string_equal(config_where(&config, "output.file"), "job.yaml");
    Config again = parse(format(&config, CONFIG_WHOLE, &config.pool));
    assert_every_key(&again);
    config_free(&again);
    config_free(&config);
}

static void doubles_and_names_come_back_exactly(UNUSED_STATE) {
    static const char *const pieces[] = {
        " ",    "\t",   "\n",       "\r",           "\"",          "'", "\\", "#",
        ": ",   ",",    "[",        "null",         "~",           "é", "温", "😀",
        "\x01", "\x7f", "\xc2\x85", "\xe2\x80\xa8", "\xef\xbb\xbf"};
    uint64_t seed = 5;
    for (int trial = 0; trial < 500; trial++) {
        Config config = parse("data: {file: /a, target: t}");
        const char *name = "";
        for (int i = 0; i < trial % 6; i++)
            name = pool_printf(&config.pool, "%s%s", name,
                               pieces[(size_t)(test_uniform(&seed) * 1e6) % COUNT_OF(pieces)]);
        config.data.target = name;
        config.data.file = pool_printf(&config.pool, "/%s", name);
        config.data.inputs = (Names){&name, 1};
        config.prior.alpha = pow(10, 200 * test_uniform(&seed) - 100);
        Config again = parse(format(&config, CONFIG_WHOLE, &config.pool));
        assert_string_equal(again.data.target, name);
        assert_string_equal(again.data.file, config.data.file);
        assert_string_equal(again.data.inputs.items[0], name);
        assert_true(again.prior.alpha == config.prior.alpha);
        config_free(&again);
        config_free(&config);
    }
}

static bool same_identity(const char *one, const char *other) {
    Config a = parse(one), b = parse(other);
    const bool same =
        strcmp(format(&a, CONFIG_IDENTITY, &a.pool), format(&b, CONFIG_IDENTITY, &b.pool)) == 0;
    config_free(&a);
    config_free(&b);
    return same;
}

static void identity_is_what_decides_the_numbers(UNUSED_STATE) {
    assert_true(same_identity("data: {file: /a, target: t, test: /b}",
                              "data: {file: /c, target: t, test: /d}\noutput: {file: x}\n"
                              "resources: {memory: 1G}\nseed: 1"));
    assert_true(same_identity(SINE "models: {family: legendre, degree: [1, 2, 3]}",
                              SINE "models: [{degree: 1..3, family: legendre}]"));
    static const char *const changed[] = {SINE "seed: 2", SINE "replicates: 201",
                                          SINE "prior: {beta: 1}", SINE "estimators: {method: lms}",
                                          "data: {generate: {function: sine, noise: 0.30000001}}"};
    for (size_t i = 0; i < COUNT_OF(changed); i++)
        assert_false(same_identity(SINE, changed[i]));
}

static void options_override_in_order(UNUSED_STATE) {
    const char *settings[] = {"replicates=5",  "models=[{family: linear}]",
                              "prior.alpha=2", "prior={beta: 3}",
                              "replicates=0",  "output.file=lost.h5"};
    const JobRequest request = {"/data/my mixes.csv", "a: #1", " x , y z", .output = "null",
                                .settings = {settings, COUNT_OF(settings)}};
    Config config;
    Error error;
    assert_true(config_load(&request, &config, &error));
    assert_string_equal(config.data.file, "/data/my mixes.csv");
    assert_string_equal(config.data.target, "a: #1");
    assert_int_equal(config.data.inputs.count, 2);
    assert_string_equal(config.data.inputs.items[0], "x");
    assert_string_equal(config.data.inputs.items[1], "y z");
    assert_string_equal(config.output.file, "null");
    assert_true(config.replicates == 0 && config.prior.alpha == 0 && config.prior.beta == 3);
    assert_string_equal(config.entries[0].where, "--set models");
    assert_string_equal(config_where(&config, "data.target"), "--target");
    config_free(&config);
}

static void assert_refused(const char *text, const char *start) {
    Config config;
    Error error;
    if (config_parse(text, "job.yaml", &config, &error))
        fail_msg("accepted: %.200s", text);
    assert_int_equal(error.code, EXIT_BAD_INPUT);
    if (strncmp(error.message, "job.yaml:", 9) != 0 ||
        strncmp(error.message + 9, start, strlen(start)) != 0)
        fail_msg("'%s' should say '%s'", error.message, start);
}

static void faults_are_named_with_their_line(UNUSED_STATE) {
    static const char *const cases[][2] = {
        {"", "1: data is missing"},
        {"- a", "1: a config is a map"},
        {"\ndata: {target: t}", "2: data without a file does not take 'target'"},
        {"\ndata:\n  file: a", "2: data.target is missing"},
        {"data: {}", "1: data needs a file and a target, or generate"},
        {"data: a.csv", "1: data must be a map"},
        {"data: {file: a, target: t, generate: {}}", "1: data from a file does not take 'gen"},
        {"data: {file: a, target: [t, u]}", "1: data.target must be a name, not a list"},
        {"data: {file: a, target: t, inputs: []}", "1: data.inputs must be a list of columns"},
        {"data: {file: a, target: \"\\0\"}", "1: a text holds a NUL"},
        {"data:\n  seed: 1", "2: unknown key 'seed' here; it belongs at the top level"},
        {"data: {generate: {function: polynomial}}", "1: data.generate.coefficients is missing"},
        {"data: {generate: {function: sine, range: [1, 1]}}", "1: data.generate.range must go"},
        {"data: {generate: {function: friedman, spacing: even}}", "1: friedman has five inputs"},
        {"data: {generate: {function: sine, noise: -1}}", "1: data.generate.noise must be"},
        {SINE "replicate: 3", "2: unknown key 'replicate'; did you mean 'replicates'?"},
        {SINE "SEED: 3", "2: unknown key 'SEED'; did you mean 'seed'?"},
        {SINE "alpha: 3", "2: unknown key 'alpha' here; it belongs under prior"},
        {SINE "prior: {xyz: 3}", "2: unknown key 'xyz'; the keys here are intercept, alpha and b"},
        {SINE "seed: 1\n\nseed: 1", "4: the key 'seed' is given twice"},
        {SINE "seed: -1", "2: seed must be a whole number"},
        {SINE "seed: 18446744073709551616", "2: seed must be a whole number"},
        {SINE "replicates:", "2: replicates has no value"},
        {SINE "replicates: 2.5", "2: replicates must be auto or a whole number from 0 to 1000000"},
        {SINE "replicates: 1000001",
         "2: replicates must be auto or a whole number from 0 to 1000000"},
        {SINE "replicates: 1,000", "2: replicates must be auto or a whole number"},
        {SINE "replicates: 0x10", "2: replicates must be auto or a whole number"},
        {SINE "prior: {alpha: 0}", "2: prior.alpha must be auto or a number from 1e-100"},
        {SINE "prior: {beta: nan}", "2: prior.beta must be auto or"},
        {SINE "prior: {beta: 1e101}", "2: prior.beta must be auto or"},
        {SINE "resources: {memory: 2X}", "2: resources.memory must be auto or a size"},
        {SINE "resources: {time_limit: 10:30}", "2: resources.time_limit must be none or"},
        {SINE "resources: {time_limit: 1:60:00}", "2: resources.time_limit must be none or"},
        {SINE "output: {keep_data: maybe}", "2: output.keep_data must be true or false"},
        {SINE "models: [legendre]", "2: models must be a list of maps"},
        {SINE "models: {family: gausian}", "2: unknown family 'gausian'; did you mean 'gaussian'?"},
        {SINE "models: {degree: 3}", "2: family is missing"},
        {SINE "models: {family: sigmoid}", "2: sigmoid needs 'count'"},
        {SINE "models: {family: sigmoid, degree: 3}", "2: sigmoid does not take 'degree'; it t"},
        {SINE "models: {family: legendre, degree: 3, raw: true}", "2: legendre does not take 'r"},
        {SINE "models: {family: bspline, count: 3..9}", "2: the count of bspline must be at le"},
        {SINE "models: {family: legendre, degree: 9..1}", "2: degree must be a whole number, a"},
        {SINE "models: {family: legendre, degree: 1-9}", "2: degree must be a whole number, a"},
        {SINE "models: {family: legendre, degree: -1}", "2: degree must be a whole number, a"},
        {SINE "models: {family: legendre, degree: []}", "2: degree must be at least one size"},
        {SINE "models: {family: gaussian, count: 3, width: 0}", "2: width must be a number"},
        {SINE "models: {sum: [{family: linear}], family: linear}", "2: a sum does not take 'fa"},
        {SINE "models: {sum: [{family: linear, log: x}]}", "2: log holds for a whole model"},
        {SINE "models: {sum: []}", "2: a sum must have 1 to 64 parts"},
        {SINE "estimators: {method: lq, q: 0.5, ln_lambda: 0}", "2: q must be at least 1 (below"},
        {SINE "estimators: {method: ridge}", "2: ln_lambda is missing"},
        {SINE "estimators: {method: ridge, lambda: 1}", "2: unknown key 'lambda'; did you mean 'l"},
        {SINE "estimators: {method: lasso, ln_lambda: [0, 201]}", "2: ln_lambda must be a number"},
        {SINE "estimators: {method: lms, ln_lambda: 0}", "2: lms does not take 'ln_lambda'"},
        {SINE "prior:\n\talpha: 1", "3: bad YAML: found a tab"},
        {SINE "models: [\nseed: 1\nprior: 2", "4: bad YAML"},
        {SINE "\n# caf\xe9 \n", "3: not UTF-8 text"},
        {SINE "seed:\xc2\xa0 1\nprior: 2", "2: bad YAML in 'seed:\xc2\xa0 1' (it holds a no-break"},
        {"```yaml\n" SINE,
         "1: bad YAML: found character that cannot start any token, at column 1 of '```yaml'"},
        {SINE "---\nseed: 2", "2: a second YAML document"},
        {SINE "models: &self [*self]", "2: the alias *self has no anchor"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_refused(cases[i][0], cases[i][1]);
}

static void limits_hold(UNUSED_STATE) {
    Config config = parse(SINE "models: {family: legendre, degree: 0..99999}");
    assert_int_equal(entry_count_models(config.entries), MAX_MODELS);
    assert_refused(SINE "models: {family: legendre, degree: 0..1000000000}",
                   "2: degree 0..1000000000 is past the limit of 100000 models");
    assert_refused(SINE "models: {family: legendre, degree: 99999999999999999999999}",
                   "2: degree 99999999999999999999999 is past the limit of 1000000 basis");
    assert_refused(SINE "models: {family: gaussian, count: 2..60000, width: [1, 2]}",
                   "2: the grid is past the limit of 100000 models");
    assert_refused(SINE "estimators: [&a {method: ridge, ln_lambda: {from: 0, to: 1, count: 6000}},"
                        "\n *a]",
                   "3: the list is past the limit of 10000 estimators");
    assert_refused(SINE "models: [[[[[[[[[[[[[[[[[[[[", "2: the nesting is past the limit of 16");
    const char *text = "a0: &a0 [x, x]";
    for (int i = 1; i < 40; i++)
        text = pool_printf(&config.pool, "%s, a%d: &a%d [*a%d, *a%d]", text, i, i, i - 1, i - 1);
    assert_refused(pool_printf(&config.pool, "{%s}", text), "1: the config is past the limit of");
    config_free(&config);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(defaults_are_filled_in),
        cmocka_unit_test(tuned_models_are_written_as_they_are_read),
        cmocka_unit_test(a_later_key_enters_the_identity_only_when_changed),
        cmocka_unit_test(every_key_is_read_and_written),
        cmocka_unit_test(doubles_and_names_come_back_exactly),
        cmocka_unit_test(identity_is_what_decides_the_numbers),
        cmocka_unit_test(options_override_in_order),
        cmocka_unit_test(faults_are_named_with_their_line),
        cmocka_unit_test(limits_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
