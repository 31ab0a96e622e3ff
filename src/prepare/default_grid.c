/* The table at the end lists the candidates: modest ladders of textbook models, which show evidence
 * and bias-variance against size; Legendre series with tuned priors; and Gaussian processes. Sizes
 * are limited by the functions that a model has beyond the linear one. */
#include "prepare/default_grid.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "model/neighbours/near_process.h"
#include "prepare/default_inputs.h"
#include "rows/survey.h"

enum {
    PLAIN_TERMS = 200,
    TUNED_TERMS = 500,
    MOST_TUNED_TERMS = 1500,
    TUNED_TERMS_PER_ROW = 15,
    MAX_PLAIN_DEGREE = 12,
    MAX_TUNED_DEGREE = 16,
    MAX_ADDITIVE_DEGREE = 8,
    MAX_LOGGED_DEGREE = 6, /* of a plain polynomial: the logarithm still has tails */
    MIN_TUNED_ROWS = 6,
    USUAL_THETA = 200,
    MAX_OBLIQUE_INPUTS = 12,
    MAX_PRODUCT_INPUTS = 24,
    MAX_TWO_SCALE_INPUTS = 60,
    MAX_RADIAL_INPUTS = MAX_COVARIANCE_THETA - SEASON_THETA,
};

#define SERIES_WORK 3e8 /* N^2 M, under which a series is kept */

static const int ladder[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 24, 32, 48, 64};

typedef struct {
    Config *config;
    const Dataset *dataset;
    Candidates *candidates;
    InputProfile inputs;
    bool logged; /* whether the entries now being added take logarithms */
} Chooser;

typedef struct Kind {
    void (*add)(const Chooser *chooser, const struct Kind *kind);
    int fewest_inputs, most_inputs;
    bool takes_skew; /* it is also tried on skewed inputs as they are, beside their logarithms */
    Shrinkage shrinkage;
    CovarianceForm form;
    Smoothness smoothness;
    bool is_for_curves; /* only for the job of a component */
} Kind;

/* ---- Entries ---- */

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

static void add_entry(const Chooser *chooser, PartEntry part, Shrinkage shrinkage, Cost cost) {
    Config *config = chooser->config;
    Candidates *candidates = chooser->candidates;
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
    candidates->costs[candidates->count] = cost;
    candidates->entries[candidates->count++] = (ModelEntry){
        .parts = parts,
        .n_parts = apart ? 2 : 1,
        .log = chooser->logged ? inputs->skewed : (Names){0},
        .where = config_where(config, "models"),
        .shrinkages = shrinkage == SHRINKAGE_UNIFORM ? (Sizes){0} : one_size(chooser, shrinkage)};
}

/* ---- Sizes ---- */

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

/* ---- Textbook models ---- */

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
        add_entry(chooser, part, SHRINKAGE_UNIFORM, COST_SLIGHT);
}

/* With several inputs or levels, degree 1 is left to `linear`, which takes them all however few the
 * rows. */
static void add_polynomials(const Chooser *chooser, const Kind *kind) {
    const bool several = linear_terms(chooser) > 1;
    add_ladder(chooser, (PartEntry){.family = MARLIK_POLYNOMIAL}, !chooser->logged, 1 + several,
               most_degree(chooser, chooser->logged ? MAX_LOGGED_DEGREE : MAX_PLAIN_DEGREE));
    if (several && chooser->dataset->train->n_rows > 2)
        add_entry(chooser, (PartEntry){.family = MARLIK_LINEAR}, kind->shrinkage, COST_SLIGHT);
}

static void add_bumps(const Chooser *chooser, const Kind *kind) {
    (void)kind;
    if (chooser->inputs.fewest_values > COARSE_VALUES && !faces_tail(chooser))
        add_ladder(chooser, (PartEntry){.family = MARLIK_GAUSSIAN}, false, 4,
                   linear_terms(chooser) > 1 ? 16 : 64);
}

/* ---- Tuned series ---- */

/* The highest degrees of a Legendre series. */
typedef struct {
    int whole, cut; /* with interactions: that the rows support, and that they can afford */
    int additive;
    int lower_additive; /* a second degree to try beside that */
} Degrees;

static Degrees highest_degrees(const Chooser *chooser) {
    const PartEntry full = {.family = MARLIK_LEGENDRE};
    const PartEntry additive = {.family = MARLIK_LEGENDRE, .interactions = 1};
    const double n_rows = (double)chooser->dataset->train->n_rows;
    const double usual_terms = (double)linear_terms(chooser) + TUNED_TERMS;
    const double by_rows = MAX(TUNED_TERMS_PER_ROW * n_rows, (double)linear_terms(chooser));
    Degrees most;
    most.whole = largest_size(chooser, &full, most_degree(chooser, MAX_TUNED_DEGREE),
                              fmin(by_rows, fmax(usual_terms, MOST_TUNED_TERMS)));
    most.cut =
        largest_size(chooser, &full, most.whole, fmax(usual_terms, SERIES_WORK / square(n_rows)));
    most.additive = largest_size(chooser, &additive, most_degree(chooser, MAX_ADDITIVE_DEGREE),
                                 fmin(by_rows, usual_terms));
    most.lower_additive = MIN(MAX(most.cut + 1, most.additive / 2), most.additive - 1);
    return most;
}

/* Degrees that do not rise are skipped, and those past `cut` cost more than is usual. */
static void add_degrees(const Chooser *chooser, const Kind *kind, int interactions,
                        const int degrees[4], int cut) {
    /* With more hyperparameters than rows, the evidence of relevance is too low to win. */
    const int64_t most_theta = MIN(MAX(chooser->dataset->train->n_rows, USUAL_THETA), MAX_THETA);
    PartEntry part = {.family = MARLIK_LEGENDRE, .interactions = interactions};
    for (int i = 0, last = 0; i < 4; i++) {
        const marlik_part sized = part_at(&part, MAX(degrees[i], 1));
        const BasisOutline outline =
            basis_outline(&sized, 1, chooser->inputs.kinds, chooser->dataset->n_inputs);
        if (degrees[i] <= last ||
            (kind->shrinkage == SHRINKAGE_RELEVANCE && traits_most_theta(&outline) > most_theta))
            continue;
        part.sizes = one_size(chooser, last = degrees[i]);
        add_entry(chooser, part, kind->shrinkage, last > cut ? COST_HIGH : COST_USUAL);
    }
}

/* The relevance prior learns how fast the weights fall with degree, so a middle degree would give
 * nearly the same fit as the highest. Only the ends are tried. */
static void add_series(const Chooser *chooser, const Kind *kind) {
    const Degrees most = highest_degrees(chooser);
    const bool several = chooser->dataset->n_inputs > 1;
    /* Degree 1 is the same model with or without interactions, so only one series gets it. */
    const bool is_additive = is_favoured(chooser) && most.cut == 1 && most.lower_additive == 1;
    const int cut = several ? is_additive ? 0 : most.cut : most.cut >= 2 ? most.cut : 0;
    add_degrees(chooser, kind, 0,
                (int[]){several ? MIN(cut, 1) : 0, MIN(cut, 2), cut,
                        most.whole > most.cut ? most.whole : 0},
                most.cut);
}

/* Among many correlated inputs, as in a spectrum, a sparse prior picks a few that win the evidence
 * by luck, and predicts worse than all of them together. */
static void add_sparse_series(const Chooser *chooser, const Kind *kind) {
    const Degrees most = highest_degrees(chooser);
    if (chooser->dataset->n_inputs <= MAX_PROBES || 2 * chooser->inputs.n_collinear < MAX_PROBES)
        add_degrees(chooser, kind, 0, (int[4]){1, most.cut, most.whole}, MAX(most.cut, 1));
}

static void add_additive_series(const Chooser *chooser, const Kind *kind) {
    const Degrees most = highest_degrees(chooser);
    if (most.additive > most.cut)
        add_degrees(chooser, kind, 1, (int[4]){most.lower_additive, most.additive}, most.additive);
}

/* ---- Processes ---- */

static bool is_long(const Chooser *chooser) {
    return chooser->dataset->train->n_rows > USUAL_CENTRES;
}

/* Where inputs are collinear, oblique makes the most of a limited number of centres. And as a curve
 * shifts, its scores swing along some mixture of the inputs, such as a ratio that sets its pace. */
static bool suits_oblique(const Chooser *chooser) {
    return chooser->dataset->n_inputs <= MAX_OBLIQUE_INPUTS &&
           (is_long(chooser) ? chooser->inputs.n_collinear > 0 : chooser->config->component > 0);
}

int affordable_centres(int64_t n_rows) {
    enum { FEWEST = 500 };
    const double work = 2.5e11; /* N M^2, of a pass over the rows */
    const int steps = (int)sqrt(work / (double)n_rows) / CENTRES_STEP;
    return MIN(MAX(steps * CENTRES_STEP, FEWEST), USUAL_CENTRES);
}

int centres_as_size(int count) {
    return count == USUAL_CENTRES ? 0 : count;
}

/* One process gets as many centres as the rows afford, and the others half as many, at a
 * quarter of the cost. */
static int count_centres(const Chooser *chooser, const Kind *kind) {
    const bool leads =
        is_favoured(chooser) &&
        (suits_oblique(chooser) ? kind->form == FORM_OBLIQUE : kind->smoothness == SMOOTHNESS_5_2);
    const int affordable = affordable_centres(chooser->dataset->train->n_rows);
    return is_long(chooser) ? centres_as_size(leads ? affordable : affordable / 2) : 0;
}

static bool suits_process(const Chooser *chooser) {
    const InputProfile *inputs = &chooser->inputs;
    return chooser->dataset->n_inputs > 1 ||
           (inputs->n_numbers > 0 && inputs->fewest_values > COARSE_VALUES);
}

static PartEntry process_part(const Chooser *chooser, const Kind *kind, int centres) {
    return (PartEntry){.family = FAMILY_PROCESS,
                       .sizes = one_size(chooser, centres),
                       .forms = one_size(chooser, kind->form),
                       .smoothnesses = one_size(chooser, kind->smoothness)};
}

static void add_exact_or_on_centres(const Chooser *chooser, const Kind *kind, Cost cost) {
    const bool is_alone = chooser->dataset->n_inputs == 1;
    PartEntry part = process_part(chooser, kind, count_centres(chooser, kind));
    const bool has_time = chooser->inputs.has_date || (is_alone && !chooser->logged);
    if (kind->smoothness == SMOOTHNESS_5_2 && has_time) {
        part.periods = (Numbers){POOL_NEW(&chooser->config->pool, double, 1), 1};
        if (part.periods.items)
            part.periods.items[0] = AUTO;
    }
    add_entry(chooser, part, SHRINKAGE_UNIFORM, cost);
}

static void add_process(const Chooser *chooser, const Kind *kind) {
    const bool is_costly = is_long(chooser) && chooser->dataset->n_inputs > 1;
    if (suits_process(chooser) && (is_favoured(chooser) || !is_costly) &&
        (kind->form != FORM_OBLIQUE || suits_oblique(chooser)))
        add_exact_or_on_centres(chooser, kind, COST_USUAL);
}

/* On a long table it is on neighbours. On others it differs little from two_scale, so it is tried
 * only where the race has the rows to tell them apart. */
static void add_rough_process(const Chooser *chooser, const Kind *kind) {
    const int64_t n_rows = chooser->dataset->train->n_rows;
    if (!suits_process(chooser) || n_rows < 2 * TELLING_ROWS || n_rows > MAX_NEIGHBOUR_ROWS)
        return;
    if (is_long(chooser)) {
        PartEntry part = process_part(chooser, kind, 0);
        part.neighbours = one_size(chooser, AUTO);
        add_entry(chooser, part, SHRINKAGE_UNIFORM, COST_USUAL);
    } else if (is_favoured(chooser)) {
        add_exact_or_on_centres(chooser, kind, COST_HIGH);
    }
}

/* ---- The table ---- */

/* two_scale wins most real tables, product 3/2 the rest, and the smoothest wins on simulators. */
static const Kind kinds[] = {
    {add_polynomials, 1, INT_MAX, .takes_skew = true},
    {add_bumps, 1, INT_MAX, .takes_skew = false},
    {add_series, 1, INT_MAX, .takes_skew = true, SHRINKAGE_RELEVANCE},
    {add_sparse_series, 2, INT_MAX, .shrinkage = SHRINKAGE_SPARSE},
    {add_additive_series, 2, INT_MAX, .shrinkage = SHRINKAGE_RELEVANCE},
    {add_process, 1, MAX_TWO_SCALE_INPUTS, true, .form = FORM_TWO_SCALE, SMOOTHNESS_5_2},
    {add_process, MAX_TWO_SCALE_INPUTS + 1, MAX_RADIAL_INPUTS, true, .form = FORM_RADIAL,
     SMOOTHNESS_5_2},
    {add_process, MAX_RADIAL_INPUTS + 1, INT_MAX, true, .form = FORM_ISOTROPIC, SMOOTHNESS_5_2},
    {add_process, 2, MAX_OBLIQUE_INPUTS, .form = FORM_OBLIQUE, SMOOTHNESS_3_2},
    {add_process, 2, MAX_OBLIQUE_INPUTS, .form = FORM_OBLIQUE, SMOOTHNESS_INFINITE, true},
    {add_process, 2, MAX_PRODUCT_INPUTS, .form = FORM_PRODUCT, SMOOTHNESS_3_2},
    {add_process, 2, MAX_PRODUCT_INPUTS, .form = FORM_PRODUCT, SMOOTHNESS_INFINITE},
    {add_process, 1, 1, .form = FORM_RADIAL, SMOOTHNESS_INFINITE},
    {add_process, MAX_PRODUCT_INPUTS + 1, MAX_RADIAL_INPUTS, .form = FORM_RADIAL,
     SMOOTHNESS_INFINITE},
    {add_rough_process, 1, MAX_TWO_SCALE_INPUTS, true, .form = FORM_ROUGH, SMOOTHNESS_5_2},
};

static bool suits(const Chooser *chooser, const Kind *kind) {
    const int n_inputs = chooser->dataset->n_inputs;
    /* A category has two parameters in a covariance, which may bring it to their limit. */
    const int n_lengths = 2 * n_inputs - chooser->inputs.n_numbers;
    const int counted = n_lengths > MAX_RADIAL_INPUTS ? n_lengths : n_inputs;
    const bool is_textbook = kind->add == add_polynomials || kind->add == add_bumps;
    return counted >= kind->fewest_inputs && counted <= kind->most_inputs &&
           (kind->takes_skew || is_favoured(chooser)) &&
           (!kind->is_for_curves || chooser->config->component > 0) &&
           (is_textbook || chooser->dataset->train->n_rows >= MIN_TUNED_ROWS);
}

bool default_candidates(Config *config, Dataset *dataset, Candidates *candidates, Error *error) {
    Chooser chooser = {config, dataset, .candidates = candidates};
    candidates->count = 0;
    TRY(survey_logarithms(dataset, error));
    TRY(profile_inputs(dataset, &config->pool, &chooser.inputs, error));
    for (int logged = 0; logged <= (chooser.inputs.skewed.count > 0); logged++) {
        chooser.logged = logged;
        for (const Kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++)
            if (suits(&chooser, kind))
                kind->add(&chooser, kind);
    }
    return succeeded(pool_status(&config->pool), error);
}
