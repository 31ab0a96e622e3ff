/* What each input does to a fitted function. */
#pragma once

#include "predict/effects/surface.h"

enum { MAX_EFFECTS = 30, CURVE_NODES = 33, MAX_CURVE_LEVELS = 256 };

#define CLEAR_NATS 3.0 /* odds of 20 to 1 */

typedef struct {
    double value, lower, upper; /* with its 95% interval */
} Estimate95;

/* At most MAX_EFFECTS columns, the most important first. */
typedef struct {
    int count;
    int inputs[MAX_EFFECTS];
} ChosenInputs;

/* Of those that the model was given. */
marlik_status effects_choose(Surface *surface, ChosenInputs *chosen);

/* The next two look at no more rows than this. */
enum { TESTED_ROWS = 512 };

/* Whether each is more than half predictable from the others, beyond chance. */
marlik_status effects_find_dependent(const InputSample *sample, const ChosenInputs *chosen,
                                     bool *is_dependent);

/* The place in `among` of the one that goes most closely with the input, or -1 if none does. */
marlik_status effects_most_alike(const InputSample *sample, const ChosenInputs *among, int input,
                                 int *alike);

/* Sobol's shares of the variance of the mean, with the inputs independent and each spread as in the
 * sample. NaN if the mean does not vary. It costs (count + 2) SHARE_POINTS means for each of
 * n_rounds, from 2 to MAX_SHARE_ROUNDS, and (count + 2) DRAWN_POINTS rows of draws. */
enum { SHARE_POINTS = 1021, DRAWN_POINTS = 251, MAX_SHARE_ROUNDS = 8 };
marlik_status effects_shares(Surface *surface, const ChosenInputs *chosen, int n_rounds,
                             uint64_t seed, Estimate95 *main, Estimate95 *total);

/* The mean at the points of that quadrature: values [count + 2][n_rounds SHARE_POINTS] gets it at
 * the rows A, B and each A_i of shares.c. They depend on the sample and not on the model. */
marlik_status effects_means(Surface *surface, const ChosenInputs *chosen, int n_rounds,
                            uint64_t seed, double *values);

static inline int curve_most_points(int n_levels) {
    return n_levels > 0 ? MIN(n_levels, MAX_CURVE_LEVELS) : CURVE_NODES;
}

/* The accumulated local effect (Apley and Zhu 2020) of a number, with mean 0 over the sample; or
 * each level of a category against the first. It costs about 2 n_pairs rows of draws. Returns how
 * many points it wrote, or -1 if memory ran out. */
int effects_curve(Surface *surface, int input, int n_pairs, double *x, Estimate95 *y);

/* ---- As the results hold them ---- */

typedef struct {
    const char *name;
    int column;
    double evidence;        /* nats lost when the model is fitted again without it */
    Estimate95 main, total; /* NaN if there are no shares */
    bool in_set;            /* it is one of the small set of inputs that suffices */
    double set_evidence; /* for a member: `evidence` if that is clear, else the set's loss without
                            it */
    int stands_in_for;   /* the column of the member whose place it could take, or -1 */
} Effect;

typedef struct {
    int column;
    double x; /* for a category, its level */
    Estimate95 y;
} CurvePoint;

typedef struct {
    int count; /* 0 if there are none */
    Effect inputs[MAX_EFFECTS];
    const char *dependent; /* the input that rules shares out, or NULL */
    double set_loss;       /* nats against all inputs; NaN if no set among these suffices */
    double centre;         /* the mean of the modelled target, about which the curves vary */
    int n_points;
    CurvePoint *points;
} Effects;

/* Puts the most important input first. */
void effects_sort(Effects *effects);

/* Whether any input can matter, given the model's lead in nats over a constant, and whether it
 * beats one on held-out rows. Either may be NaN, if it is not known. */
static inline bool effects_have_signal(double lead, double beats_constant) {
    return !(lead < CLEAR_NATS) && beats_constant != 0;
}
