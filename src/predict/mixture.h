/* Quantiles of a mixture of Student's t distributions that share their degrees of freedom. */
#pragma once

#include "vector/dispatch.h"

enum { STUDENT_PANELS = 4096 };

/* One distribution function, tabulated to about 1e-14, and the one quantile that is wanted. */
typedef struct {
    double mass[STUDENT_PANELS + 1], slope[STUDENT_PANELS + 1];
    double level, quantile;
    double degrees, log_peak; /* the log density at 0 */
} Student;

/* At least 1 degree of freedom, or infinitely many for a Gaussian; `level` is in (1/2, 1). */
void student_tabulate(Student *student, double degrees_of_freedom, double level);

double student_distribution(const Student *student, double z, double *density);

typedef struct {
    double share; /* positive; the shares sum to 1 */
    double mean, scale;
} Component;

/* With `side` 1, the point that has student->level of the mass below it; with -1, above it. */
double mixture_quantile(const Student *student, const Component *components, int count, int side);

double mixture_median(const Student *student, const Component *components, int count);
double mixture_log_density(const Student *student, const Component *components, int count,
                           double y);
double mixture_log_mass_below(const Student *student, const Component *components, int count,
                              double y);

typedef struct {
    double mean, spread; /* of the components' means; the spread is their variance */
    double widest;       /* the most that a component's scale should count for */
} Centre;

/* So that an improbable component cannot run away with the mean, each is first clipped to the
 * quartiles widened by three times their distance, and its scale to three times that distance.
 * `quartile` has the level 3/4. */
Centre mixture_centre(const Student *quartile, const Component *components, int count);

/* ---- The vector code behind these ---- */

/* The table is in u = z / (STRETCH + z). */
#define STRETCH 4.0

/* A distribution function at one point, with its first two derivatives. */
typedef struct {
    double mass, slope, bend;
} MixtureSums;

/* With `side` -1, of the mixture's mirror image. */
LANES_DECLARE(MixtureSums, mixture_sums,
              (const Student *student, const Component *components, int count, int side,
               double point));

/* The log density at y, less student->log_peak. */
LANES_DECLARE(double, mixture_log_sum,
              (const Student *student, const Component *components, int count, double y));
