/* A mixture's quantile takes many values of one distribution function, so that is tabulated once.
 * In u = z / (STRETCH + z) the density is smooth on [0, 1] for any whole degrees of freedom, tails
 * included. Simpson's rule integrates it, and cubic Hermite interpolation reads it back. */
#include "predict/mixture.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"

static const double LEVELS[LEVEL_COUNT] = {0.5, 0.75, 0.975};

/* Less its value at 0. */
static double log_density(double z, double degrees) {
    return isinf(degrees) ? -square(z) / 2 : -(degrees + 1) / 2 * log1p(square(z) / degrees);
}

/* Up to a constant factor. */
static double density_in_u(double u, double degrees) {
    const double rest = fmax(1 - u, DBL_EPSILON);
    return exp(log_density(STRETCH * u / rest, degrees)) / square(rest);
}

/* How many components from `first` on share its table. The lanes take one such run at a time. */
static int run_length(Mixture mixture, int first) {
    int end = first + 1;
    while (end < mixture.count &&
           mixture.components[end].student == mixture.components[first].student)
        end++;
    return end - first;
}

static MixtureSums sums_at(Mixture mixture, int side, double point) {
    MixtureSums total = {0};
    for (int first = 0, count = 0; first < mixture.count; first += count) {
        const Component *run = mixture.components + first;
        count = run_length(mixture, first);
        const MixtureSums own = LANES_PICK(mixture_sums)(run->student, run, count, side, point);
        total =
            (MixtureSums){total.mass + own.mass, total.slope + own.slope, total.bend + own.bend};
    }
    return total;
}

/* Where a quantile is sought, and the scale of the narrowest component. */
typedef struct {
    double low, high, point, narrowest;
} QuantileSearch;

/* Halley's method, kept inside the bracket by bisection. It leaves an error near the cube of its
 * last step, in units of the scale, so a step of LAST_STEP needs no checking. */
static double solve(Mixture mixture, Level level, int side, QuantileSearch at) {
    enum { HALLEY_STEPS = 30 }; /* after which it only bisects, and so must end */
    const double LAST_STEP = 1e-4;
    for (int step = 0;; step++) {
        const MixtureSums sums = sums_at(mixture, side, at.point);
        const double excess = sums.mass - LEVELS[level], newton = excess / sums.slope;
        *(excess < 0 ? &at.low : &at.high) = at.point;
        const double brake = newton * sums.bend / (2 * sums.slope);
        double next = at.point - (fabs(brake) < 0.5 ? newton / (1 - brake) : newton);
        if (fabs(newton) < LAST_STEP * at.narrowest)
            return next;
        if (fabs(excess) < 1e-14 || next == at.point)
            return at.point;
        if (step >= HALLEY_STEPS || !(next > at.low && next < at.high))
            next = at.low / 2 + at.high / 2;
        if (!(next > at.low && next < at.high))
            return at.point;
        at.point = next;
    }
}

void student_tabulate(Student *student, double degrees_of_freedom) {
    student->mass[0] = 0;
    student->slope[0] = density_in_u(0, degrees_of_freedom);
    for (int i = 1; i <= STUDENT_PANELS; i++) {
        const double middle = density_in_u((i - 0.5) / STUDENT_PANELS, degrees_of_freedom);
        student->slope[i] = density_in_u((double)i / STUDENT_PANELS, degrees_of_freedom);
        student->mass[i] =
            student->mass[i - 1] + (student->slope[i - 1] + 4 * middle + student->slope[i]) / 6;
    }
    const double total = 2 * student->mass[STUDENT_PANELS];
    for (int i = 0; i <= STUDENT_PANELS; i++) {
        student->mass[i] /= total;
        student->slope[i] /= total;
    }
    student->degrees = degrees_of_freedom;
    student->log_peak = log(student->slope[0] * STUDENT_PANELS / STRETCH);
    const Mixture alone = {&(Component){1, 0, 1, student}, 1};
    student->quantiles[LEVEL_MEDIAN] = 0;
    for (Level level = LEVEL_QUARTILE; level < LEVEL_COUNT; level++)
        student->quantiles[level] = solve(alone, level, 1, (QuantileSearch){0, DBL_MAX, 1, 0});
}

static double own_quantile(const Component *component, Level level, int side) {
    return side * component->mean + component->student->quantiles[level] * component->scale;
}

/* It lies among the components' own quantiles: near their mean unless those are far apart. */
double mixture_quantile(Mixture mixture, Level level, int side) {
    const Component *components = mixture.components, *end = components + mixture.count;
    QuantileSearch at = {INFINITY, -INFINITY, 0, INFINITY};
    const Component *heaviest = components;
    for (const Component *each = components; each < end; each++) {
        const double own = own_quantile(each, level, side);
        at.low = MIN(at.low, own);
        at.high = MAX(at.high, own);
        at.point += each->share * own;
        at.narrowest = MIN(at.narrowest, each->scale);
        heaviest = each->share > heaviest->share ? each : heaviest;
    }
    const double likeliest = own_quantile(heaviest, level, side);
    if (!(at.point > at.low && at.point < at.high && fabs(at.point - likeliest) < heaviest->scale))
        at.point = likeliest;
    return side * (at.low < at.high ? solve(mixture, level, side, at) : likeliest);
}

double mixture_log_density(Mixture mixture, double y) {
    double total = -INFINITY;
    for (int first = 0, count = 0; first < mixture.count; first += count) {
        const Component *run = mixture.components + first;
        count = run_length(mixture, first);
        const double own =
            run->student->log_peak + LANES_PICK(mixture_log_sum)(run->student, run, count, y);
        total = first == 0 ? own : fmax(total, own) + log1p(exp(-fabs(total - own)));
    }
    return total;
}

double mixture_log_mass(Mixture mixture, int side, double y) {
    const double mass = sums_at(mixture, side, side * y).mass;
    return log(fmax(mass, DBL_EPSILON)); /* the table resolves no less */
}

/* The median lies among the means, and the quartiles are at least as far apart as those of the
 * narrowest component. So on most rows nothing can be clipped, and they need not be found. */
Centre mixture_centre(Mixture mixture) {
    enum { FENCE = 3 };
    const Component *components = mixture.components, *end = components + mixture.count;
    double low = INFINITY, high = -INFINITY, narrowest = INFINITY, widest = 0;
    for (const Component *each = components; each < end; each++) {
        widest = MAX(widest, each->scale);
        low = MIN(low, each->mean);
        high = MAX(high, each->mean);
        narrowest = MIN(narrowest, 2 * each->student->quantiles[LEVEL_QUARTILE] * each->scale);
    }
    if (MAX(high - low, widest) > FENCE * narrowest) {
        const double first = mixture_quantile(mixture, LEVEL_QUARTILE, -1);
        const double third = mixture_quantile(mixture, LEVEL_QUARTILE, 1);
        low = first - FENCE * (third - first);
        high = third + FENCE * (third - first);
        widest = FENCE * (third - first);
    }
    Centre centre = {0, 0, widest};
    for (const Component *each = components; each < end; each++)
        centre.mean += each->share * MIN(MAX(each->mean, low), high);
    for (const Component *each = components; each < end; each++)
        centre.spread += each->share * square(MIN(MAX(each->mean, low), high) - centre.mean);
    return centre;
}
