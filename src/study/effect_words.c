#include "study/effect_words.h"

#include <ctype.h>

#include "base/date.h"

#define NOTABLE_SWING 0.15 /* of the curve's whole range */

/* Bounds on the part of its total share that an input has by itself. */
#define MOSTLY_TOGETHER 0.25
#define PARTLY_TOGETHER 0.7

typedef struct {
    Summary *summary;
    Pool *pool;
    int column, n_points;
    const CurvePoint *points;
    const CurvePoint *lowest, *highest;
    double origin; /* the modelled target where the curve is 0 */
    double margin; /* how much of its 95% band a swing must exceed */
} Curve;

static Curve curve_of(Summary *summary, int column) {
    const Effects *effects = &summary->effects;
    Curve curve = {summary, &summary->pool, column, .origin = effects->centre, .margin = 1};
    double sum = 0;
    for (const CurvePoint *at = effects->points; at < effects->points + effects->n_points; at++) {
        if (at->column != column)
            continue;
        if (curve.n_points++ == 0)
            curve.points = curve.lowest = curve.highest = at;
        curve.lowest = at->y.value < curve.lowest->y.value ? at : curve.lowest;
        curve.highest = at->y.value > curve.highest->y.value ? at : curve.highest;
        sum += at->y.value;
    }
    if (summary->facts.input_kinds[column] == COLUMN_CATEGORY) /* its curve is not centred */
        curve.origin -= sum / curve.n_points;
    return curve;
}

static bool is_logarithmic(const Curve *curve) {
    return curve->summary->facts.transform == TRANSFORM_LOG;
}

/* How far apart two points are for an average row. */
static const char *difference(const Curve *curve, const CurvePoint *a, const CurvePoint *b) {
    const JobFacts *facts = &curve->summary->facts;
    const Bounds ends = bounds_ends(facts->bounds);
    double (*back)(double) = transform_types[facts->transform].back;
    const double size = facts->transform == TRANSFORM_NONE
                            ? a->y.value - b->y.value
                            : back(curve->origin + a->y.value) - back(curve->origin + b->y.value);
    return text_rounded(curve->pool, fmin(fabs(size), ends.high - ends.low), INFINITY);
}

/* "rises by 2.9"; or for a logarithm, "falls by 30%" or "rises 4.5-fold". */
static const char *change(const Curve *curve, const CurvePoint *from, const CurvePoint *to) {
    const double step = to->y.value - from->y.value;
    const char *verb = step > 0 ? "rises" : "falls";
    Pool *pool = curve->pool;
    if (!is_logarithmic(curve))
        return pool_printf(pool, "%s by %s", verb, difference(curve, from, to));
    if (fabs(step) < M_LN2)
        return pool_printf(pool, "%s by %s%%", verb,
                           text_rounded(pool, 100 * fabs(expm1(step)), INFINITY));
    return pool_printf(pool, "%s %s-fold", verb, text_rounded(pool, exp(fabs(step)), INFINITY));
}

/* One that looks like a number is quoted. */
static const char *level(const Curve *curve, const CurvePoint *point) {
    const char *name = curve->summary->facts.input_levels[curve->column].items[(int)point->x];
    const char *quote = isdigit((unsigned char)name[0]) ? "'" : "";
    return pool_printf(curve->pool, "%s%s%s", quote, text_excerpt(name).text, quote);
}

static const char *place(const Curve *curve, const CurvePoint *point) {
    const JobFacts *facts = &curve->summary->facts;
    const double min = facts->input_min[curve->column], max = facts->input_max[curve->column];
    const double range = max - min;
    const bool is_logged = curve->summary->is_logged && curve->summary->is_logged[curve->column];
    const bool is_about_0 = !is_logged && fabs(point->x) < range / 500;
    if (facts->input_kinds[curve->column] != COLUMN_DATE)
        return text_rounded(curve->pool, is_about_0 ? 0 : point->x, range / 50);
    const double steps_a_day = range > 20 ? 1 : range > 0.02 ? 24 * 60 : 24 * 60 * 60;
    const double days = round(point->x * steps_a_day) / steps_a_day;
    return pool_printf(curve->pool, "%s", date_text_of_input(days, min, max).text);
}

static const char *stretch(const Curve *curve, const CurvePoint *from, const CurvePoint *to) {
    return pool_printf(curve->pool, "%s from %s to %s", change(curve, from, to), place(curve, from),
                       place(curve, to));
}

static bool is_notable(const Curve *curve, double size) {
    return size > NOTABLE_SWING * (curve->highest->y.value - curve->lowest->y.value);
}

static bool swings(const Curve *curve, const CurvePoint *a, const CurvePoint *b) {
    const double size = fabs(a->y.value - b->y.value);
    return is_notable(curve, size) &&
           size > curve->margin * hypot(a->y.upper - a->y.value, b->y.upper - b->y.value);
}

static bool has_every_level(const Curve *curve) {
    return curve->n_points >= curve->summary->facts.input_levels[curve->column].count;
}

static const char *levels_in_words(const Curve *curve) {
    const CurvePoint *low = curve->lowest, *high = curve->highest;
    const double step = high->y.value - low->y.value;
    Pool *pool = curve->pool;
    if (!has_every_level(curve) && !swings(curve, low, high)) /* the effect lies in the others */
        return NULL;
    if (is_logarithmic(curve) && step >= M_LN2)
        return pool_printf(pool, "%s is %s times as high as %s", level(curve, high),
                           text_rounded(pool, exp(step), INFINITY), level(curve, low));
    return pool_printf(pool, "%s is %s%s above %s", level(curve, high),
                       is_logarithmic(curve) ? text_rounded(pool, 100 * expm1(step), INFINITY)
                                             : difference(curve, low, high),
                       is_logarithmic(curve) ? "%" : "", level(curve, low));
}

/* The points between which it swings up and down in turn. Returns how many, which is 0 if it never
 * swings. */
static int find_turns(const Curve *curve, const CurvePoint **turns) {
    const CurvePoint *low = curve->points, *high = low; /* since the last turn */
    int count = 0, direction = 0;
    for (const CurvePoint *at = low; at < curve->points + MIN(curve->n_points, CURVE_NODES); at++) {
        low = at->y.value < low->y.value ? at : low;
        high = at->y.value > high->y.value ? at : high;
        if (direction <= 0 && swings(curve, low, at)) {
            turns[count++] = low;
            direction = 1;
            high = at;
        } else if (direction >= 0 && swings(curve, high, at)) {
            turns[count++] = high;
            direction = -1;
            low = at;
        }
    }
    if (count > 0)
        turns[count++] = direction > 0 ? high : low;
    return count;
}

static const CurvePoint *end_if_level(const Curve *curve, const CurvePoint *turn,
                                      const CurvePoint *end) {
    return is_notable(curve, fabs(turn->y.value - end->y.value)) ? turn : end;
}

/* NULL if the curve may be flat. */
static const char *shape_in_words(const Curve *curve) {
    const CurvePoint *turns[CURVE_NODES + 1];
    const int count = find_turns(curve, turns);
    Pool *pool = curve->pool;
    if (count == 0)
        return NULL;
    if (count == 2)
        return stretch(curve, end_if_level(curve, turns[0], curve->points),
                       end_if_level(curve, turns[1], curve->points + curve->n_points - 1));
    if (count == 3)
        return pool_printf(pool, "%s until about %s, then %s", change(curve, turns[0], turns[1]),
                           place(curve, turns[1]), change(curve, turns[1], turns[2]));
    return pool_printf(
        pool, "goes up and down, and %s",
        stretch(curve, MIN(curve->lowest, curve->highest), MAX(curve->lowest, curve->highest)));
}

/* Half of the band is one standard deviation. */
static const char *probable_shape(Curve curve) {
    const char *words = shape_in_words(&curve);
    if (words)
        return words;
    curve.margin = 0.5;
    words = shape_in_words(&curve);
    return words ? pool_printf(curve.pool, "probably %s", words) : NULL;
}

/* The part of an input's variance V that it has by itself. Without shares, this is an upper bound:
 * its curve has at most range^2 / 4, and the evidence for it is N/2 ln(1 + V / noise) or less. */
static double part_alone(const Curve *curve, const Effect *effect) {
    if (!isnan(effect->total.value))
        return effect->main.value / effect->total.value;
    if (!(effect->evidence > CLEAR_NATS) || !curve->points || !has_every_level(curve))
        return 1;
    const Summary *summary = curve->summary;
    const double noise = square(noise_sd(summary, summary_of_best(summary, "beta")));
    const double range = curve->highest->y.value - curve->lowest->y.value;
    return square(range) /
           (4 * noise * expm1(2 * effect->evidence / (double)summary->facts.n_rows));
}

const char *effect_in_words(Summary *summary, const Effect *effect) {
    const Curve curve = curve_of(summary, effect->column);
    const double alone = part_alone(&curve, effect);
    if (alone < MOSTLY_TOGETHER)
        return "acts mainly together with other inputs";
    const bool is_category = summary->facts.input_kinds[effect->column] == COLUMN_CATEGORY;
    const char *words = NULL;
    if (curve.lowest != curve.highest)
        words = is_category ? levels_in_words(&curve) : probable_shape(curve);
    if (!words)
        return is_category ? "differs between its levels" : "matters, in no clear direction";
    return alone < PARTLY_TOGETHER ? pool_printf(curve.pool, "%s, on average", words) : words;
}
