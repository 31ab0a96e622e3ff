#include "predict/odds.h"

#include "base/numbers.h"

#define SLOPE_SD 2.5  /* of its prior; it is about 1 for a mean that is already a probability */
#define SOFTNESS 0.25 /* of the share of the rarer value */

/* logit = level + slope (h(y) - h(rate)) */
typedef struct {
    double level, slope;
} Line;

typedef struct {
    const OddsRows *rows;
    double mean_weight, rate, softness;
} Regression;

/* The log posterior at a line, and Newton's step from there. */
typedef struct {
    double score;
    Line step;
} Assessment;

double logistic(double logit) {
    return 1 / (1 + exp(-logit));
}

static double soft_logit(double y, double softness) {
    return asinh(y / softness) - asinh((1 - y) / softness);
}

double odds_logit(Odds odds, double mean) {
    return odds.intercept + odds.slope * soft_logit(mean, odds.softness);
}

static Assessment assess(const Regression *self, Line line) {
    const OddsRows *rows = self->rows;
    const double precision = 1 / square(SLOPE_SD), base = soft_logit(self->rate, self->softness);
    double score = -precision * square(line.slope) / 2;
    double gradient[2] = {0, -precision * line.slope};
    double curvature[3] = {0, 0, precision}; /* one triangle */
    for (int64_t i = 0; i < rows->n_rows; i++) {
        const double lift = soft_logit(self->rate + rows->lifts[i], self->softness) - base;
        const double weight = rows->weights[i] / self->mean_weight;
        if (!isfinite(lift))
            continue;
        const double logit = line.level + line.slope * lift, p = logistic(logit);
        score += weight * (rows->outcomes[i] * logit - fmax(logit, 0) - log1p(exp(-fabs(logit))));
        gradient[0] += weight * (rows->outcomes[i] - p);
        gradient[1] += weight * (rows->outcomes[i] - p) * lift;
        curvature[0] += weight * p * (1 - p);
        curvature[1] += weight * p * (1 - p) * lift;
        curvature[2] += weight * p * (1 - p) * square(lift);
    }
    const double determinant = curvature[0] * curvature[2] - square(curvature[1]);
    return (Assessment){score,
                        {(curvature[2] * gradient[0] - curvature[1] * gradient[1]) / determinant,
                         (curvature[0] * gradient[1] - curvature[1] * gradient[0]) / determinant}};
}

/* Newton's method, with the step halved until the score rises. */
static Line maximise(const Regression *self, Line line) {
    enum { MAX_TRIALS = 60 };
    Assessment here = assess(self, line);
    double length = 1;
    for (int trial = 0; trial < MAX_TRIALS; trial++) {
        const Line next = {line.level + length * here.step.level,
                           line.slope + length * here.step.slope};
        const Assessment there = assess(self, next);
        if (fabs(there.score - here.score) < 1e-9)
            return next;
        if (there.score > here.score) {
            line = next;
            here = there;
            length = 1;
        } else {
            length /= 2;
        }
    }
    return line;
}

Odds odds_fit(const OddsRows *rows) {
    double count = 0, total = 0, events = 0;
    for (int64_t i = 0; i < rows->n_rows; i++)
        if (isfinite(rows->lifts[i])) {
            count++;
            total += rows->weights[i];
            events += rows->weights[i] * rows->outcomes[i];
        }
    const double rate = events / total;
    if (!(rate > 0 && rate < 1))
        return (Odds){0};
    const double softness = SOFTNESS * fmin(rate, 1 - rate);
    const Regression regression = {rows, total / count, rate, softness};
    const Line flat = {log(rate / (1 - rate)), 0}, found = maximise(&regression, flat);
    /* The score is concave, so if its peak has a negative slope, the best allowed is 0. */
    const Line line = found.slope > 0 ? found : flat;
    return (Odds){true, line.level - line.slope * soft_logit(rate, softness), line.slope, softness};
}
