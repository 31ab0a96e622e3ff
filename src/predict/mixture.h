/* Quantiles of a mixture of Student's t distributions. */
#pragma once

#include "vector/dispatch.h"

enum { STUDENT_PANELS = 4096 };

/* The points that are wanted have a half, 75% and 97.5% of the mass on one side. */
typedef enum { LEVEL_MEDIAN, LEVEL_QUARTILE, LEVEL_INTERVAL, LEVEL_COUNT } Level;

/* One distribution function, tabulated to about 1e-14. */
typedef struct {
    double mass[STUDENT_PANELS + 1], slope[STUDENT_PANELS + 1];
    double quantiles[LEVEL_COUNT];
    double degrees, log_peak; /* the log density at 0 */
} Student;

/* At least 1 degree of freedom, or infinitely many for a Gaussian. */
void student_tabulate(Student *student, double degrees_of_freedom);

typedef struct {
    double share; /* positive; the shares sum to 1 */
    double mean, scale;
    const Student *student;
} Component;

typedef struct {
    const Component *components;
    int count;
} Mixture;

/* With `side` 1, the point that has that level of the mass below it; with -1, above it. */
double mixture_quantile(Mixture mixture, Level level, int side);

double mixture_log_density(Mixture mixture, double y);

/* With `side` 1, of the mass below y; with -1, above it. */
double mixture_log_mass(Mixture mixture, int side, double y);

typedef struct {
    double mean, spread; /* of the components' means; the spread is their variance */
    double widest;       /* the most that a component's scale should count for */
} Centre;

/* So that an improbable component cannot run away with the mean, each is first clipped to the
 * quartiles widened by three times their distance, and its scale to three times that distance. */
Centre mixture_centre(Mixture mixture);

/* ---- The vector code behind these, for components that share one table ---- */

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
