/* Modest ladders of textbook models, which show evidence and bias-variance against size; Legendre
 * series with tuned priors; and Gaussian processes. With skewed inputs, each comes with their
 * logarithms, and the cheaper ones also without. Sizes are limited by the functions that a model
 * has beyond the linear one. */
#include "prepare/default_grid.h"

#include <math.h>
#include <string.h>

#include "prepare/default_inputs.h"

enum {
    PLAIN_TERMS = 200,
    TUNED_TERMS = 500,
    MOST_TUNED_TERMS = 1500,
    TUNED_TERMS_PER_ROW = 15,
    FEWEST_LEADING_CENTRES = 500,
    CENTRES_STEP = 100,
    MAX_PLAIN_DEGREE = 12,
    MAX_TUNED_DEGREE = 16,
    MAX_ADDITIVE_DEGREE = 8,
    MAX_LOGGED_DEGREE = 6, /* of a plain polynomial: the logarithm still has tails */
    MIN_TUNED_ROWS = 6,
    USUAL_THETA = 200,
    MAX_OBLIQUE_INPUTS = 12,
    MAX_PRODUCT_INPUTS = 24,
    MAX_TWO_SCALE_INPUTS = 60,
    MAX_ENTRIES = 24,
};

/* Sizes are cut to keep the work under these, unless the trial of sizes finds more is needed. */
#define SERIES_WORK 3e8     /* N^2 M, among the rows */
#define CENTRES_WORK 2.5e11 /* N M^2, of a pass over the rows */

static const int ladder[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 24, 32, 48, 64};

typedef struct {
    Config *config;
    const Dataset *dataset;
    const Detail *detail;
    bool *is_cut;
    InputProfile inputs;
    bool logged; /* whether the entries now being added take logarithms */
} Chooser;

static Sizes sizes_of(const Chooser *chooser, const int *sizes, int count) {
    Sizes copy = {POOL_NEW(&chooser->config->pool, int, count), count};
    if (copy.items)
        memcpy(copy.items, sizes, (size_t)count * sizeof *sizes);
    return copy;
}

static Sizes one_size(const Chooser *chooser, int size) {
    return sizes_of(chooser, &size, 1);
}

static bool is_additive(const PartEntry *part) {
    return part->family == MARLIK_GAUSSIAN || part->interactions == 1;
}

/* In an additive model, coarse inputs get a part of their own, so as not to limit the others. */
static bool sets_coarse_apart(const Chooser *chooser, const PartEntry *part) {
    return is_additive(part) && chooser->inputs.coarse.count > 0;
}

static void add_entry(const Chooser *chooser, PartEntry part, Shrinkage shrinkage) {
    Config *config = chooser->config;
    const InputProfile *inputs = &chooser->inputs;
    PartEntry *parts = POOL_NEW(&config->pool, PartEntry, 2);
    if (!parts)
        return;
    parts[0] = part;
    const bool apart = sets_coarse_apart(chooser, &part);
    if (apart) {
        parts[0].inputs = inputs->others;
        parts[1] = (PartEntry){.family = MARLIK_LEGENDRE,
                               .sizes = one_size(chooser, inputs->fewest_values - 1),
                               .interactions = inputs->fewest_values > 2,
                               .inputs = inputs->coarse};
    }
    config->entries[config->n_entries++] = (ModelEntry){
        .parts = parts,
        .n_parts = apart ? 2 : 1,
        .log = chooser->logged ? inputs->skewed : (Names){0},
        .where = config_where(config, "models"),
        .shrinkages = shrinkage == SHRINKAGE_UNIFORM ? (Sizes){0} : one_size(chooser, shrinkage)};
}

static int64_t linear_terms(const Chooser *chooser) {
    return chooser->inputs.n_numbers + chooser->inputs.n_indicators;
}

static marlik_part part_at(const PartEntry *part, int size) {
    return (marlik_part){.family = part->family, .size = size, .interactions = part->interactions};
}

static double count_terms(const Chooser *chooser, const PartEntry *part, int size) {
    const InputProfile *inputs = &chooser->inputs;
    const int n_apart = sets_coarse_apart(chooser, part) ? inputs->coarse.count : 0;
    const marlik_part sized = part_at(part, size);
    const int n_inputs = chooser->dataset->n_inputs - n_apart;
    return (double)basis_outline(&sized, 1, inputs->kinds, n_inputs).n_terms +
           n_apart * (inputs->fewest_values - 1);
}

/* No input gets more functions than it has values. Two-valued ones still get their products. */
static int largest_for_values(const Chooser *chooser, const PartEntry *part) {
    const InputProfile *inputs = &chooser->inputs;
    if (inputs->n_numbers == 0)
        return chooser->dataset->n_inputs > 1 && !is_additive(part) ? 2 : 1;
    if (is_additive(part))
        return inputs->fewest_fine - (part->family != MARLIK_GAUSSIAN);
    return MAX(inputs->fewest_values - 1, MIN(chooser->dataset->n_inputs, 2));
}

/* The largest size up to `most` that has no more than so many terms; 0 if there is none. */
static int largest_size(const Chooser *chooser, const PartEntry *part, int most, double terms) {
    int size = MIN(most, largest_for_values(chooser, part));
    while (size > 0 && count_terms(chooser, part, size) > terms)
        size--;
    return size;
}

/* Fewer terms than three quarters of the distinct rows. One row must also be left for the
 * intercept, and one for the noise unless repeated rows measure it. */
static int64_t most_plain_terms(const Chooser *chooser) {
    const int64_t n_distinct = chooser->dataset->n_distinct;
    const bool repeated = chooser->dataset->train->n_rows >= 2 * n_distinct;
    const int64_t by_rows =
        repeated ? n_distinct - 1 : MIN((3 * n_distinct - 1) / 4, n_distinct - 2);
    return MIN(by_rows, linear_terms(chooser) + PLAIN_TERMS);
}

static void add_ladder(const Chooser *chooser, PartEntry part, bool with_constant, int smallest,
                       int most) {
    const int largest = largest_size(chooser, &part, most, (double)most_plain_terms(chooser));
    int sizes[COUNT_OF(ladder) + 1] = {0}, count = with_constant;
    for (size_t rung = 0; rung < COUNT_OF(ladder); rung++)
        if (ladder[rung] >= smallest && ladder[rung] <= largest)
            sizes[count++] = ladder[rung];
    /* A single size gets a smaller one beside it, so that the summary can warn if the largest
     * wins. */
    if (count == 1 && sizes[0] > 1) {
        sizes[count++] = sizes[0];
        sizes[0]--;
    }
    part.sizes = sizes_of(chooser, sizes, count);
    if (count > 0)
        add_entry(chooser, part, SHRINKAGE_UNIFORM);
}

/* Whether these entries take the inputs in the form that usually does better: with logarithms if
 * any input is skewed. */
static bool is_favoured(const Chooser *chooser) {
    return chooser->logged || chooser->inputs.skewed.count == 0;
}

/* In a long tail, high powers diverge beyond the last row, and Gaussian bumps fall to 0 between the
 * sparse rows. */
static bool faces_tail(const Chooser *chooser) {
    return !is_favoured(chooser) || chooser->inputs.keeps_tail;
}

static int most_degree(const Chooser *chooser, int usual) {
    return faces_tail(chooser) ? 2 : usual;
}

/* With several inputs or levels, degree 1 is left to `linear`, which takes them all however few the
 * rows. */
static void add_textbook_models(const Chooser *chooser) {
    const bool several = linear_terms(chooser) > 1;
    add_ladder(chooser, (PartEntry){.family = MARLIK_POLYNOMIAL}, !chooser->logged, 1 + several,
               most_degree(chooser, chooser->logged ? MAX_LOGGED_DEGREE : MAX_PLAIN_DEGREE));
    if (several && chooser->dataset->train->n_rows > 2)
        add_entry(chooser, (PartEntry){.family = MARLIK_LINEAR}, SHRINKAGE_UNIFORM);
    if (chooser->inputs.fewest_values > COARSE_VALUES && !faces_tail(chooser))
        add_ladder(chooser, (PartEntry){.family = MARLIK_GAUSSIAN}, false, 4, several ? 16 : 64);
}

/* `degrees` rise, but may repeat or be 0. */
static void add_degrees(const Chooser *chooser, PartEntry part, const int *degrees, int count,
                        Shrinkage shrinkage) {
    /* With more hyperparameters than rows, the evidence of relevance is too low to win. */
    const int64_t most_theta = MIN(MAX(chooser->dataset->train->n_rows, USUAL_THETA), MAX_THETA);
    part.sizes = sizes_of(chooser, degrees, count);
    part.sizes.count = 0;
    for (int i = 0, last = 0; i < count && part.sizes.items; i++) {
        const marlik_part sized = part_at(&part, MAX(degrees[i], 1));
        const BasisOutline outline =
            basis_outline(&sized, 1, chooser->inputs.kinds, chooser->dataset->n_inputs);
        const bool affordable =
            shrinkage == SHRINKAGE_SPARSE || traits_most_theta(&outline) <= most_theta;
        if (degrees[i] > last && affordable)
            part.sizes.items[part.sizes.count++] = last = degrees[i];
    }
    if (part.sizes.count > 0)
        add_entry(chooser, part, shrinkage);
}

/* `whole` if the series must also be tried at that uncut degree, and otherwise 0. */
static int uncut_degree(const Chooser *chooser, Shrinkage shrinkage, int whole) {
    const Detail *detail = chooser->detail;
    return !detail || (detail->shrinkage == shrinkage && detail->degree == whole) ? whole : 0;
}

/* The relevance prior learns how fast the weights fall with degree, so a middle degree would give
 * nearly the same fit as the highest. Only the ends are tried. */
static void add_tuned_series(const Chooser *chooser) {
    const PartEntry full = {.family = MARLIK_LEGENDRE};
    const PartEntry additive = {.family = MARLIK_LEGENDRE, .interactions = 1};
    const double n_rows = (double)chooser->dataset->train->n_rows;
    const double usual_terms = (double)linear_terms(chooser) + TUNED_TERMS;
    const double by_rows = MAX(TUNED_TERMS_PER_ROW * n_rows, (double)linear_terms(chooser));
    const int whole = largest_size(chooser, &full, most_degree(chooser, MAX_TUNED_DEGREE),
                                   fmin(by_rows, fmax(usual_terms, MOST_TUNED_TERMS)));
    const int top =
        largest_size(chooser, &full, whole, fmax(usual_terms, SERIES_WORK / square(n_rows)));
    *chooser->is_cut |= top < whole;
    const bool several = chooser->dataset->n_inputs > 1;
    if (!several) {
        if (top >= 2)
            add_degrees(chooser, full, (int[]){2, top}, 2, SHRINKAGE_RELEVANCE);
        return;
    }
    const int reach = largest_size(chooser, &additive, most_degree(chooser, MAX_ADDITIVE_DEGREE),
                                   fmin(by_rows, usual_terms));
    const int lower = MIN(MAX(top + 1, reach / 2), reach - 1);
    /* Degree 1 is the same model with or without interactions, so only one series gets it. */
    const int cut = is_favoured(chooser) && top == 1 && lower == 1 ? 0 : top;
    add_degrees(
        chooser, full,
        (int[]){MIN(cut, 1), MIN(cut, 2), cut, uncut_degree(chooser, SHRINKAGE_RELEVANCE, whole)},
        4, SHRINKAGE_RELEVANCE);
    if (!is_favoured(chooser))
        return;
    /* Among many correlated inputs, as in a spectrum, a sparse prior picks a few that win the
     * evidence by luck, and predicts worse than all of them together. */
    if (chooser->dataset->n_inputs <= MAX_PROBES || 2 * chooser->inputs.n_collinear < MAX_PROBES)
        add_degrees(chooser, full, (int[]){1, top, uncut_degree(chooser, SHRINKAGE_SPARSE, whole)},
                    3, SHRINKAGE_SPARSE);
    if (reach > top)
        add_degrees(chooser, additive, (int[]){lower, reach}, 2, SHRINKAGE_RELEVANCE);
}

/* The number of centres (inducing points). The leading process gets as many as CENTRES_WORK allows,
 * and the others half as many, at a quarter of the cost. The winner of the trial of sizes gets at
 * least what it needs. */
static int count_centres(const Chooser *chooser, CovarianceForm form, Smoothness smoothness,
                         bool leading) {
    const Detail *detail = chooser->detail;
    const double n_rows = (double)chooser->dataset->train->n_rows;
    *chooser->is_cut |= n_rows > USUAL_CENTRES;
    if (n_rows <= USUAL_CENTRES || !detail)
        return USUAL_CENTRES;
    const int steps = (int)sqrt(CENTRES_WORK / n_rows) / CENTRES_STEP;
    const int affordable = MIN(MAX(steps * CENTRES_STEP, FEWEST_LEADING_CENTRES), USUAL_CENTRES);
    const bool is_best = form == detail->form && smoothness == detail->smoothness;
    const int needed =
        is_best ? CENTRES_STEP * (int)lround((double)detail->centres / CENTRES_STEP) : 0;
    return MAX(leading ? affordable : affordable / 2, needed);
}

static void add_process(const Chooser *chooser, CovarianceForm form, Smoothness smoothness,
                        bool leading) {
    const int centres = count_centres(chooser, form, smoothness, leading);
    PartEntry part = {.family = FAMILY_PROCESS,
                      .sizes = one_size(chooser, centres < USUAL_CENTRES ? centres : 0),
                      .forms = one_size(chooser, form),
                      .smoothnesses = one_size(chooser, smoothness)};
    const bool has_time =
        chooser->inputs.has_date ||
        (chooser->dataset->n_inputs == 1 && chooser->inputs.n_numbers == 1 && !chooser->logged);
    if (form != FORM_PRODUCT && smoothness == SMOOTHNESS_5_2 && has_time) {
        part.periods = (Numbers){POOL_NEW(&chooser->config->pool, double, 1), 1};
        if (part.periods.items)
            part.periods.items[0] = AUTO;
    }
    add_entry(chooser, part, SHRINKAGE_UNIFORM);
}

/* two_scale wins most real tables, product 3/2 the rest, and the smoothest wins on simulators.
 * Where inputs are collinear, oblique makes the most of a limited number of centres. */
static void add_processes(const Chooser *chooser) {
    const int n_inputs = chooser->dataset->n_inputs;
    const int n_categories = n_inputs - chooser->inputs.n_numbers;
    const bool is_wide = n_inputs + n_categories + SEASON_THETA > MAX_COVARIANCE_THETA;
    if (is_wide)
        add_process(chooser, FORM_ISOTROPIC, SMOOTHNESS_5_2, is_favoured(chooser));
    if (is_wide ||
        (n_inputs == 1 && (n_categories == 1 || chooser->inputs.fewest_values <= COARSE_VALUES)))
        return;
    const bool is_long = chooser->dataset->train->n_rows > USUAL_CENTRES;
    if (is_long && !is_favoured(chooser) && n_inputs > 1)
        return;
    const bool oblique =
        is_long && n_inputs <= MAX_OBLIQUE_INPUTS && chooser->inputs.n_collinear > 0;
    add_process(chooser, n_inputs <= MAX_TWO_SCALE_INPUTS ? FORM_TWO_SCALE : FORM_RADIAL,
                SMOOTHNESS_5_2, is_favoured(chooser) && !oblique);
    if (!is_favoured(chooser))
        return;
    if (oblique)
        add_process(chooser, FORM_OBLIQUE, SMOOTHNESS_3_2, true);
    const bool product = n_inputs > 1 && n_inputs <= MAX_PRODUCT_INPUTS;
    if (product)
        add_process(chooser, FORM_PRODUCT, SMOOTHNESS_3_2, false);
    add_process(chooser, product ? FORM_PRODUCT : FORM_RADIAL, SMOOTHNESS_INFINITE, false);
}

bool default_grid_choose(Config *config, const Dataset *dataset, const Detail *detail, bool *is_cut,
                         Error *error) {
    Chooser chooser = {config, dataset, detail, .is_cut = is_cut};
    *is_cut = false;
    config->entries = POOL_NEW(&config->pool, ModelEntry, MAX_ENTRIES);
    config->n_entries = 0;
    TRY(profile_inputs(dataset, &config->pool, &chooser.inputs, error));
    for (int logged = 0; logged <= (chooser.inputs.skewed.count > 0); logged++) {
        chooser.logged = logged;
        add_textbook_models(&chooser);
        if (dataset->train->n_rows >= MIN_TUNED_ROWS) {
            add_tuned_series(&chooser);
            add_processes(&chooser);
        }
    }
    return succeeded(pool_status(&config->pool), error);
}
