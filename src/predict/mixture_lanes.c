#include <float.h>

#include "predict/mixture.h"
#include "vector/elementary.h"

typedef struct {
    Lanes share, mean, scale;
} Components;

/* from[index[lane]] */
LANES_INLINE Lanes gather(const double *from, Bits index) {
#if LANES == 8
    return (Lanes){from[index[0]], from[index[1]], from[index[2]], from[index[3]],
                   from[index[4]], from[index[5]], from[index[6]], from[index[7]]};
#elif LANES == 4
    return (Lanes){from[index[0]], from[index[1]], from[index[2]], from[index[3]]};
#else
    return (Lanes){from[index[0]], from[index[1]]};
#endif
}

/* Lanes past the last component repeat it with no share. */
LANES_INLINE Components load(const Component *components, int first, int count) {
    static const double lanes[MAX_LANES] = {0, 1, 2, 3, 4, 5, 6, 7};
    const Lanes wanted = lanes_load(lanes) + (double)first,
                taken = lanes_min(wanted, lanes_of(count - 1));
    const Bits index =
        (Bits)(taken * ((double)sizeof(Component) / sizeof(double)) + ROUNDING_SHIFT) & UINT32_MAX;
    return (Components){(Lanes)((Mask)gather(&components->share, index) & (wanted == taken)),
                        gather(&components->mean, index), gather(&components->scale, index)};
}

/* Cubic Hermite interpolation in the table, and f' = -f z (nu + 1) / (nu + z^2). */
MixtureSums LANES_NAME(mixture_sums)(const Student *student, const Component *components, int count,
                                     int side, double point) {
    const double per_degree = 1 / student->degrees;
    Lanes mass = {0}, slope = {0}, bend = {0};
    for (int first = 0; first < count; first += LANES) {
        const Components each = load(components, first, count);
        const Lanes per_scale = 1 / each.scale, z = (point - (double)side * each.mean) * per_scale;
        const Lanes rest = STRETCH / (STRETCH + lanes_abs(z)),
                    position = (1 - rest) * (double)STUDENT_PANELS;
        const Lanes shifted =
            lanes_min(position - 0.5, lanes_of(STUDENT_PANELS - 1)) + ROUNDING_SHIFT;
        const Bits panel = (Bits)shifted % STUDENT_PANELS;
        const Lanes base = gather(student->mass, panel),
                    rise = gather(student->mass + 1, panel) - base;
        const Lanes left = gather(student->slope, panel), right = gather(student->slope + 1, panel);
        const Lanes s = position - (shifted - ROUNDING_SHIFT);
        const Lanes c2 = 3 * rise - 2 * left - right, c3 = left + right - 2 * rise;
        const Lanes half = base + s * (left + s * (c2 + s * c3));
        const Lanes density = (left + s * (2 * c2 + 3 * s * c3)) * rest * rest *
                              (STUDENT_PANELS / STRETCH) * each.share * per_scale;
        mass += each.share * (0.5 + (Lanes)((Bits)half ^ ((Bits)z ^ (Bits)lanes_abs(z))));
        slope += density;
        bend -= density * per_scale * z * (1 + per_degree) / (1 + per_degree * z * z);
    }
    return (MixtureSums){lanes_sum(mass), lanes_sum(slope), lanes_sum(bend)};
}

/* ln(1 + x), corrected for the rounding of 1 + x. */
LANES_INLINE Lanes lanes_log1p(Lanes x) {
    const Lanes sum = 1 + x;
    return lanes_log(sum) + (x - (sum - 1)) / sum;
}

/* Each lane sums relative to its largest exponent so far, since far from the means all underflow.
 */
double LANES_NAME(mixture_log_sum)(const Student *student, const Component *components, int count,
                                   double y) {
    const double degrees = student->degrees;
    Lanes largest = lanes_of(-DBL_MAX), sum = {0};
    for (int first = 0; first < count; first += LANES) {
        const Components each = load(components, first, count);
        const Lanes z = (y - each.mean) / each.scale, z2 = lanes_min(z * z, lanes_of(1e300));
        const Lanes exponent =
            isinf(degrees) ? -z2 / 2 : -(degrees + 1) / 2 * lanes_log1p(z2 / degrees);
        const Lanes higher = lanes_max(exponent, largest);
        sum = sum * lanes_exp(largest - higher) +
              each.share / each.scale * lanes_exp(exponent - higher);
        largest = higher;
    }
    double top = largest[0];
    for (int lane = 1; lane < LANES; lane++)
        top = largest[lane] > top ? largest[lane] : top;
    return top + log(lanes_sum(sum * lanes_exp(largest - top)));
}
