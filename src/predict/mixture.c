/* A mixture's quantile takes many values of one distribution function, so that is tabulated once.
 * In u = z / (STRETCH + z) the density is smooth on [0, 1] for any whole degrees of freedom, tails
 * included. Simpson's rule integrates it, and cubic Hermite interpolation reads it back. */
#include "predict/mixture.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"

#define STRETCH 4.0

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
    const double rest = STRETCH / (STRETCH + fabs(z)), position = (1 - rest) * STUDENT_PANELS;
    const int panel = (int)fmin(position, STUDENT_PANELS - 1);
    const double s = position - panel, rise = student->mass[panel + 1] - student->mass[panel];
    const double left = student->slope[panel], right = student->slope[panel + 1];
    const double c2 = 3 * rise - 2 * left - right, c3 = left + right - 2 * rise;
    *density = (left + s * (2 * c2 + 3 * s * c3)) * square(rest) * (STUDENT_PANELS / STRETCH);
    return 0.5 + copysign(student->mass[panel] + s * (left + s * (c2 + s * c3)), z);
}

/* Newton's method from `point`, kept inside [low, high] by bisection. */
static double solve(const Student *student, const Component *components, int count, int side,
                    double level, double low, double high, double point) {
    enum { NEWTON_STEPS = 30 }; /* after which it only bisects, and so must end */
    for (int step = 0;; step++) {
        double excess = -level, slope = 0;
        for (const Component *each = components; each < components + count; each++) {
            double density = 0;
            const double z = (point - side * each->mean) / each->scale;
            excess += each->share * student_distribution(student, z, &density);
            slope += each->share * density / each->scale;
        }
        *(excess < 0 ? &low : &high) = point;
        double next = point - excess / slope;
        if (fabs(excess) < 1e-14 || next == point)
            return point;
        if (step >= NEWTON_STEPS || !(next > low && next < high))
            next = low / 2 + high / 2;
        if (!(next > low && next < high))
            return point;
        point = next;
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
    student->quantile = solve(student, &(Component){1, 0, 1}, 1, 1, level, 0, DBL_MAX, 1);
}

/* `z` is the quantile of one standard component at that level. */
static double quantile_at(const Student *student, const Component *components, int count, int side,
                          double level, double z) {
    /* It lies among the components' own quantiles, and most likely near the heaviest one's. */
    double low = INFINITY, high = -INFINITY, start = 0, heaviest = 0;
    for (const Component *each = components; each < components + count; each++) {
        const double own = side * each->mean + z * each->scale;
        low = MIN(low, own);
        high = MAX(high, own);
        if (each->share > heaviest) {
            heaviest = each->share;
            start = own;
        }
    }
    return side *
           (low < high ? solve(student, components, count, side, level, low, high, start) : start);
}

double mixture_quantile(const Student *student, const Component *components, int count, int side) {
    return quantile_at(student, components, count, side, student->level, student->quantile);
}

double mixture_median(const Student *student, const Component *components, int count) {
    return quantile_at(student, components, count, 1, 0.5, 0);
}

/* Summed relative to the largest term so far, since far from the means all of them underflow. */
double mixture_log_density(const Student *student, const Component *components, int count,
                           double y) {
    double largest = -DBL_MAX, sum = 0;
    for (const Component *each = components; each < components + count; each++) {
        const double term = log(each->share / each->scale) +
                            log_density((y - each->mean) / each->scale, student->degrees);
        sum = term > largest ? sum * exp(largest - term) + 1 : sum + exp(term - largest);
        largest = MAX(largest, term);
    }
    return student->log_peak + largest + log(sum);
}

double mixture_log_mass_below(const Student *student, const Component *components, int count,
                              double y) {
    double mass = 0, density = 0;
    for (const Component *each = components; each < components + count; each++)
        mass +=
            each->share * student_distribution(student, (y - each->mean) / each->scale, &density);
    return log(fmax(mass, DBL_EPSILON)); /* the table resolves no less */
}

/* The median lies among the means, and the quartiles are at least as far apart as those of the
 * narrowest component. So on most rows nothing can be clipped, and they need not be found. */
Centre mixture_centre(const Student *quartile, const Component *components, int count) {
    enum { FENCE = 3 };
    double low = INFINITY, high = -INFINITY, narrowest = INFINITY;
    for (const Component *each = components; each < components + count; each++) {
        low = MIN(low, each->mean);
        high = MAX(high, each->mean);
        narrowest = MIN(narrowest, each->scale);
    }
    if (high - low > FENCE * 2 * quartile->quantile * narrowest) {
        const double first = mixture_quantile(quartile, components, count, -1);
        const double third = mixture_quantile(quartile, components, count, 1);
        low = first - FENCE * (third - first);
        high = third + FENCE * (third - first);
    }
    Centre centre = {0, 0};
    for (const Component *each = components; each < components + count; each++)
        centre.mean += each->share * MIN(MAX(each->mean, low), high);
    for (const Component *each = components; each < components + count; each++)
        centre.spread += each->share * square(MIN(MAX(each->mean, low), high) - centre.mean);
    return centre;
}
