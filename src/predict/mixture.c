/* A mixture's quantile takes many values of one distribution function, so that is tabulated once.
 * In u = z / (STRETCH + z) the density is smooth on [0, 1] for any whole degrees of freedom, tails
 * included. Simpson's rule integrates it, and cubic Hermite interpolation reads it back. */
#include "predict/mixture.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"

/* Less its value at 0. */
static double log_density(double z, double degrees) {
    return isinf(degrees) ? -square(z) / 2 : -(degrees + 1) / 2 * log1p(square(z) / degrees);
}

/* Up to a constant factor. */
static double density_in_u(double u, double degrees) {
    const double rest = fmax(1 - u, DBL_EPSILON);
    return exp(log_density(STRETCH * u / rest, degrees)) / square(rest);
}

double student_distribution(const Student *student, double z, double *density) {
    const MixtureSums sums = LANES_PICK(mixture_sums)(student, &(Component){1, 0, 1}, 1, 1, z);
    *density = sums.slope;
    return sums.mass;
}

/* Where a quantile is sought, and the scale of the narrowest component. */
typedef struct {
    double low, high, point, narrowest;
} QuantileSearch;

/* Halley's method, kept inside the bracket by bisection. It leaves an error near the cube of its
 * last step, in units of the scale, so a step of LAST_STEP needs no checking. */
static double solve(const Student *student, const Component *components, int count, int side,
                    double level, QuantileSearch at) {
    enum { HALLEY_STEPS = 30 }; /* after which it only bisects, and so must end */
    const double LAST_STEP = 1e-4;
    for (int step = 0;; step++) {
        const MixtureSums sums =
            LANES_PICK(mixture_sums)(student, components, count, side, at.point);
        const double excess = sums.mass - level, newton = excess / sums.slope;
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

void student_tabulate(Student *student, double degrees_of_freedom, double level) {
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
    student->level = level;
    student->quantile =
        solve(student, &(Component){1, 0, 1}, 1, 1, level, (QuantileSearch){0, DBL_MAX, 1, 0});
}

/* `z` is the quantile of one standard component at that level. */
static double quantile_at(const Student *student, const Component *components, int count, int side,
                          double level, double z) {
    /* It lies among the components' own quantiles: near their mean unless those are far apart. */
    QuantileSearch at = {INFINITY, -INFINITY, 0, INFINITY};
    const Component *heaviest = components;
    for (const Component *each = components; each < components + count; each++) {
        const double own = side * each->mean + z * each->scale;
        at.low = MIN(at.low, own);
        at.high = MAX(at.high, own);
        at.point += each->share * own;
        at.narrowest = MIN(at.narrowest, each->scale);
        heaviest = each->share > heaviest->share ? each : heaviest;
    }
    const double likeliest = side * heaviest->mean + z * heaviest->scale;
    if (!(at.point > at.low && at.point < at.high && fabs(at.point - likeliest) < heaviest->scale))
        at.point = likeliest;
    return side *
           (at.low < at.high ? solve(student, components, count, side, level, at) : likeliest);
}

double mixture_quantile(const Student *student, const Component *components, int count, int side) {
    return quantile_at(student, components, count, side, student->level, student->quantile);
}

double mixture_median(const Student *student, const Component *components, int count) {
    return quantile_at(student, components, count, 1, 0.5, 0);
}

double mixture_log_density(const Student *student, const Component *components, int count,
                           double y) {
    return student->log_peak + LANES_PICK(mixture_log_sum)(student, components, count, y);
}

double mixture_log_mass_below(const Student *student, const Component *components, int count,
                              double y) {
    const double mass = LANES_PICK(mixture_sums)(student, components, count, 1, y).mass;
    return log(fmax(mass, DBL_EPSILON)); /* the table resolves no less */
}

/* The median lies among the means, and the quartiles are at least as far apart as those of the
 * narrowest component. So on most rows nothing can be clipped, and they need not be found. */
Centre mixture_centre(const Student *quartile, const Component *components, int count) {
    enum { FENCE = 3 };
    double low = INFINITY, high = -INFINITY, narrowest = INFINITY, widest = 0;
    for (const Component *each = components; each < components + count; each++) {
        widest = MAX(widest, each->scale);
        low = MIN(low, each->mean);
        high = MAX(high, each->mean);
        narrowest = MIN(narrowest, each->scale);
    }
    if (MAX(high - low, widest) > FENCE * 2 * quartile->quantile * narrowest) {
        const double first = mixture_quantile(quartile, components, count, -1);
        const double third = mixture_quantile(quartile, components, count, 1);
        low = first - FENCE * (third - first);
        high = third + FENCE * (third - first);
        widest = FENCE * (third - first);
    }
    Centre centre = {0, 0, widest};
    for (const Component *each = components; each < components + count; each++)
        centre.mean += each->share * MIN(MAX(each->mean, low), high);
    for (const Component *each = components; each < components + count; each++)
        centre.spread += each->share * square(MIN(MAX(each->mean, low), high) - centre.mean);
    return centre;
}
