/* Every key of a config. docs/config.md describes them for users. */
#include "io/config/keys.h"

#include <string.h>

#include "base/numbers.h"
#include "infer/estimator/estimator.h"
#include "model/inducing/centres.h"

#define KEYS(table) .keys = (table), .n_keys = COUNT_OF(table)

#define CHOICES(function, ...)                                                                     \
    static const char *function(int value) {                                                       \
        static const char *const names[] = {__VA_ARGS__, NULL};                                    \
        return names[value];                                                                       \
    }

/* Each in the order of its enum. */
CHOICES(function_name, "sine", "polynomial", "friedman")
CHOICES(spacing_name, "random", "even")
CHOICES(duplicates_name, "auto", "keep", "merge", "drop")
CHOICES(outliers_name, "keep", "auto")
CHOICES(layout_name, "additive", "tensor")
CHOICES(keep_models_name, "plausible", "all", "none")

static const char *family_name(int value) {
    if (value == FAMILY_PROCESS)
        return "gp";
    return value < MARLIK_FAMILY_COUNT ? marlik_family_describe(value)->name : NULL;
}

static const char *method_name(int value) {
    return estimator_type(value) ? marlik_method_name(value) : NULL;
}

static bool is(const Key *key, const char *name) {
    return strcmp(key->name, name) == 0;
}

/* Numbers stay so far from overflow and underflow that their squares and products do too. */
#define POSITIVE .min = 1e-100, .max = 1e100
#define SIGNED .min = -1e100, .max = 1e100
#define LN_LAMBDA .min = -200, .max = 200

/* data */

static bool function_takes(const void *record, const Key *key) {
    const GeneratorFunction function = ((const Generator *)record)->function;
    return is(key, "range") ? function != GENERATE_FRIEDMAN : function == GENERATE_POLYNOMIAL;
}

static const char *generator_subject(const void *record) {
    return function_name(((const Generator *)record)->function);
}

static bool finish_generator(const ConfigReader *reader, const Node *map, void *record) {
    Generator *generator = record;
    if (generator->range[0] == generator->range[1])
        generator->range[1] = 1;
    if (generator->function == GENERATE_FRIEDMAN && generator->spacing == SPACING_EVEN)
        return BAD_NODE(node_find(map, "spacing"), reader->error,
                        "friedman has five inputs, so its spacing cannot be even");
    return generator->coefficients.count <= MAX_COEFFICIENTS ||
           BAD_NODE(node_find(map, "coefficients"), reader->error,
                    "the polynomial is past the limit of %d coefficients", MAX_COEFFICIENTS);
}

static const Key generator_keys[] = {
    {"function", &type_choice, FIELD(Generator, function), .required = true,
     .choice = function_name},
    {"coefficients", &type_numbers, FIELD(Generator, coefficients), .required = true,
     .applies = function_takes, SIGNED},
    {"range", &type_interval, FIELD(Generator, range), .applies = function_takes, SIGNED},
    {"rows", &type_integer, FIELD(Generator, rows), "25", .min = 1, .max = 1e12},
    {"noise", &type_number, FIELD(Generator, noise), "0.3", .max = 1e90},
    {"spacing", &type_choice, FIELD(Generator, spacing), "random", .choice = spacing_name},
};
static const Section generator_section = {KEYS(generator_keys), generator_subject,
                                          finish_generator};

static bool source_takes(const void *record, const Key *key) {
    return is(key, "generate") == !((const DataConfig *)record)->file;
}

static const char *data_subject(const void *record) {
    return ((const DataConfig *)record)->file ? "data from a file" : "data without a file";
}

static const Key data_keys[] = {
    {"file", &type_input_path, FIELD(DataConfig, file), .not_identity = true},
    {"target", &type_targets, .required = true, .applies = source_takes},
    {"together", &type_flag, FIELD(DataConfig, together), "false", .terse = true,
     .applies = source_takes},
    {"inputs", &type_names, FIELD(DataConfig, inputs), .applies = source_takes, .min = 1},
    {"exclude", &type_names, FIELD(DataConfig, exclude), .not_identity = true,
     .applies = source_takes},
    {"categories", &type_names, FIELD(DataConfig, categories), .applies = source_takes},
    {"lines", &type_lines, FIELD(DataConfig, lines), .not_identity = true, .applies = source_takes},
    {"missing", &type_missing, FIELD(DataConfig, missing), "auto", .older = "none",
     .not_identity = true, .applies = source_takes, .min = -1e308, .max = 1e308},
    {"group_by", &type_name, FIELD(DataConfig, group_by), .applies = source_takes},
    {"random_intercept", &type_flag, FIELD(DataConfig, random_intercept), "false", .terse = true,
     .applies = source_takes},
    {"test", &type_input_path, FIELD(DataConfig, test), .not_identity = true,
     .applies = source_takes},
    {"weights", &type_name, FIELD(DataConfig, weights), .applies = source_takes},
    {"sigma", &type_name, FIELD(DataConfig, sigma), .applies = source_takes},
    {"duplicates", &type_choice, FIELD(DataConfig, duplicates), "auto", .applies = source_takes,
     .choice = duplicates_name},
    {"transform", &type_choice, FIELD(DataConfig, transform), "none", .older = "none",
     .applies = source_takes, .choice = transform_name},
    {"bounds", &type_bounds, FIELD(DataConfig, bounds), "none", .older = "none",
     .applies = source_takes, SIGNED},
    {"outliers", &type_choice, FIELD(DataConfig, outliers), "keep", .older = "keep",
     .applies = source_takes, .choice = outliers_name},
    {"generate", &type_section, FIELD(DataConfig, generate), .required = true,
     .missing = "data needs a file and a target, or generate", .applies = source_takes,
     .section = &generator_section},
};
static const Section data_section = {KEYS(data_keys), data_subject, NULL};

/* models */

static bool model_takes(const void *record, const Key *key) {
    const ModelForm *form = record;
    if (is(key, "shrinkage"))
        return form->part.family != FAMILY_PROCESS;
    if (form->sum.count > 0)
        return false;
    if (form->part.family == FAMILY_PROCESS)
        return key->bit;
    const marlik_family_info *family = marlik_family_describe(form->part.family);
    return is(key, "family") || (is(key, "inputs") && form->part.family != MARLIK_CUSTOM) ||
           is(key, family->size_name) || (is(key, "width") && family->has_width) ||
           (is(key, "period") && family->has_period) ||
           (is(key, "interactions") && family->has_interactions) ||
           (is(key, "raw") && family->has_raw) || (is(key, "layout") && family->has_tensor);
}

static const char *model_subject(const void *record) {
    const ModelForm *form = record;
    return form->sum.count > 0 ? "a sum" : family_name(form->part.family);
}

static bool has_any(Sizes sizes) {
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i] != 0)
            return true;
    return false;
}

static bool finish_model(const ConfigReader *reader, const Node *map, void *record) {
    const ModelForm *form = record;
    if (form->part.family == FAMILY_PROCESS)
        return !has_any(form->part.sizes) || !has_any(form->part.neighbours) ||
               BAD_NODE(
                   node_find(map, "neighbours"), reader->error,
                   "a gp takes centres or neighbours, not both; list it twice to compare them");
    for (int i = 0; i < form->part.periods.count; i++)
        if (form->part.periods.items[i] <= 0)
            return BAD_NODE(node_find(map, "period"), reader->error,
                            "only gp takes a period of auto or none");
    const marlik_family_info *family = marlik_family_describe(form->part.family);
    const Sizes sizes = form->part.sizes;
    if (sizes.count == 0 && form->part.terms.count == 0 && form->sum.count == 0 &&
        form->part.family != MARLIK_LINEAR)
        return BAD_NODE(map, reader->error, "%s needs '%s'", family->name, family->size_name);
    for (int i = 0; i < sizes.count; i++)
        if (sizes.items[i] < family->min_size)
            return BAD_NODE(node_find(map, family->size_name), reader->error,
                            "the %s of %s must be at least %d, not %d", family->size_name,
                            family->name, family->min_size, sizes.items[i]);
    return true;
}

static bool finish_part(const ConfigReader *reader, const Node *map, void *record) {
    return ((const ModelForm *)record)->part.family == FAMILY_PROCESS
               ? BAD_NODE(map, reader->error, "gp cannot be part of a sum; list it by itself")
               : finish_model(reader, map, record);
}

#define PART(member) FIELD(ModelForm, part.member), .applies = model_takes

#define ALSO_PROCESS .bit = 1

/* A part of a sum takes all but the first and the last two. */
static const Key model_keys[] = {
    {"sum", &type_parts, FIELD(ModelForm, sum)},
    {"family", &type_choice, PART(family), ALSO_PROCESS, .required = true, .choice = family_name},
    {"degree", &type_sizes, PART(sizes)},
    {"count", &type_sizes, PART(sizes)},
    {"harmonics", &type_sizes, PART(sizes)},
    {"terms", &type_names, PART(terms)},
    {"width", &type_numbers, PART(widths), .min = 1e-6, .max = 1e6},
    {"form", &type_choices, PART(forms), ALSO_PROCESS, .fallback = "radial", .choice = form_name},
    {"smoothness", &type_choices, PART(smoothnesses), ALSO_PROCESS, .fallback = "2.5",
     .choice = smoothness_name},
    {"centres", &type_choices, PART(sizes), ALSO_PROCESS, .fallback = "auto", .min = 1,
     .max = MAX_CENTRES, .zero_word = "auto"},
    {"neighbours", &type_choices, PART(neighbours), ALSO_PROCESS, .fallback = "none", .terse = true,
     .min = 1, .max = MAX_CENTRES, .zero_word = "none", .takes_auto = true},
    {"period", &type_numbers, PART(periods), ALSO_PROCESS, POSITIVE, .zero_word = "none",
     .takes_auto = true},
    {"interactions", &type_integer, PART(interactions), .fallback = "all", .terse = true, .min = 1,
     .max = MAX_BASIS, .zero_word = "all"},
    {"raw", &type_flag, PART(raw), .fallback = "false", .terse = true},
    {"layout", &type_choice, PART(layout), .fallback = "additive", .terse = true,
     .choice = layout_name},
    {"inputs", &type_names, PART(inputs), ALSO_PROCESS, .min = 1},
    {"shrinkage", &type_choices, FIELD(ModelForm, shrinkages), "uniform", .terse = true,
     .applies = model_takes, .choice = shrinkage_name},
    {"log", &type_names, FIELD(ModelForm, log)},
};
const Section model_section = {KEYS(model_keys), model_subject, finish_model};
const Section part_section = {model_keys + 1, COUNT_OF(model_keys) - 3, model_subject, finish_part};

/* estimators */

static const Key sweep_keys[] = {
    {"from", &type_number, FIELD(Sweep, from), .required = true, LN_LAMBDA},
    {"to", &type_number, FIELD(Sweep, to), .required = true, LN_LAMBDA},
    {"count", &type_integer, FIELD(Sweep, count), .required = true, .min = 1,
     .max = MAX_ESTIMATORS},
};
const Section sweep_section = {KEYS(sweep_keys)};

static bool method_takes(const void *record, const Key *key) {
    const marlik_method method = ((const EstimatorForm *)record)->estimator.method;
    return estimator_type(method)->reads & key->bit;
}

static const char *estimator_subject(const void *record) {
    return method_name(((const EstimatorForm *)record)->estimator.method);
}

#define READS(field) .applies = method_takes, .bit = READS_##field

static const Key estimator_keys[] = {
    {"method", &type_choice, FIELD(EstimatorForm, estimator.method), .required = true,
     .choice = method_name},
    {"q", &type_number, FIELD(EstimatorForm, estimator.q), .required = true, READS(Q), .min = 1,
     .max = 1e6, .why = "below 1 the penalty is not convex"},
    {"ln_lambda", &type_sweep, FIELD(EstimatorForm, ln_lambdas), .required = true, READS(LAMBDA),
     LN_LAMBDA},
    {"rate", &type_number, FIELD(EstimatorForm, estimator.rate), "auto", READS(RATE), POSITIVE,
     .zero_word = "auto"},
    {"passes", &type_integer, FIELD(EstimatorForm, estimator.passes), "20", READS(PASSES), .min = 1,
     .max = 1e6},
};
const Section estimator_section = {KEYS(estimator_keys), estimator_subject, NULL};

/* the rest */

static const Key prior_keys[] = {
    {"intercept", &type_choice, FIELD(marlik_prior, intercept), "flat", .choice = intercept_name},
    {"alpha", &type_number, FIELD(marlik_prior, alpha), "auto", POSITIVE, .zero_word = "auto"},
    {"beta", &type_number, FIELD(marlik_prior, beta), "auto", POSITIVE, .zero_word = "auto"},
};
static const Section prior_section = {KEYS(prior_keys)};

static const Key resource_keys[] = {
    {"memory", &type_bytes, FIELD(Resources, memory), "auto", .min = 1, .max = 1e15,
     .zero_word = "auto"},
    {"group_size", &type_integer, FIELD(Resources, group_size), "auto", .min = 1, .max = 1e6,
     .zero_word = "auto"},
    {"time_limit", &type_seconds, FIELD(Resources, time_limit), "none", .min = 1e-9, .max = 1e9,
     .zero_word = "none"},
    {"checkpoint_every", &type_seconds, FIELD(Resources, checkpoint_every), "60", .max = 1e9},
};
static const Section resource_section = {KEYS(resource_keys)};

static const Key output_keys[] = {
    {"file", &type_output_path, FIELD(OutputConfig, file), .fallback = "results.h5"},
    {"keep_data", &type_flag, FIELD(OutputConfig, keep_data), .fallback = "false"},
    {"keep_models", &type_choice, FIELD(OutputConfig, keep_models), "plausible",
     .choice = keep_models_name},
};
static const Section output_section = {KEYS(output_keys)};

static bool finish_config(const ConfigReader *reader, const Node *map, void *record) {
    Config *config = record;
    if (config->replicates == AUTO && config->n_entries > 0)
        config->replicates = USUAL_REPLICATES;
    if (config->output.keep_data && config->output.keep_models == KEEP_NONE)
        return BAD_NODE(node_find(node_find(map, "output"), "keep_data"), reader->error,
                        "keep_data stores the rows, which keep_models: none is meant to leave out");
    if (config->data.sigma && config->data.weights)
        return BAD_NODE(node_find(node_find(map, "data"), "sigma"), reader->error,
                        "sigma takes the place of weights; give only one of them");
    const Node *data = node_find(map, "data"), *transform = node_find(data, "transform");
    const Node *bounds = node_find(data, "bounds");
    if (config->data.file && config->n_entries == 0) { /* listed models are fitted as written */
        config->data.transform = transform ? config->data.transform : TRANSFORM_AUTO;
        config->data.outliers = node_find(data, "outliers") ? config->data.outliers : OUTLIERS_AUTO;
        config->data.bounds = bounds && !node_is_null(bounds) ? config->data.bounds : AUTO_BOUNDS;
    }
    TRY(!config->data.together || targets_finish_curve(reader, map, config));
    const Node *intercept = node_find(data, "random_intercept");
    if (config->data.random_intercept && !config->data.group_by)
        return BAD_NODE(intercept, reader->error, "random_intercept needs group_by");
    config->data.random_intercept |= config->data.group_by && config->n_entries == 0 && !intercept;
    config->restrain |= config->n_entries == 0 && !node_find(map, "restrain");
    config->check |= config->n_entries == 0 && !node_find(map, "check");
    config->prior.max_beta = config->data.sigma ? 1 : 0; /* stated errors are a floor */
    return config->folds != 1 || BAD_NODE(node_find(map, "folds"), reader->error,
                                          "folds must be 0 for none, or at least 2");
}

/* `models` and `estimators` each fill two fields, so they are handed the whole Config. */
static const Key config_keys[] = {
    {"data", &type_section, FIELD(Config, data), .required = true, .section = &data_section},
    {"models", &type_models, .section = &model_section},
    {"prior", &type_section, FIELD(Config, prior), .section = &prior_section},
    {"replicates", &type_integer, FIELD(Config, replicates), "auto", .max = MAX_REPLICATES,
     .takes_auto = true},
    {"folds", &type_integer, FIELD(Config, folds), "10", .older = "10", .max = MAX_FOLDS},
    {"check", &type_flag, FIELD(Config, check), "false", .older = "false"},
    {"calibrate", &type_flag, FIELD(Config, calibrate), "true", .older = "true"},
    {"restrain", &type_flag, FIELD(Config, restrain), "false", .older = "false"},
    {"effects", &type_flag, FIELD(Config, effects), "true", .not_identity = true},
    {"seed", &type_seed, FIELD(Config, seed), .fallback = "1"},
    {"estimators", &type_estimators, .section = &estimator_section},
    {"resources", &type_section, FIELD(Config, resources), .not_identity = true,
     .section = &resource_section},
    {"output", &type_section, FIELD(Config, output), .not_identity = true,
     .section = &output_section},
};
const Section config_section = {KEYS(config_keys), NULL, finish_config};
