#include "basis/family.h"
#include "vector/lanes.h"

FamilyPointer LANES_NAME(family_of)(marlik_family family) {
    static const Family *const families[MARLIK_FAMILY_COUNT] = {
        [MARLIK_POLYNOMIAL] = &LANES_NAME(polynomial_family),
        [MARLIK_LEGENDRE] = &LANES_NAME(legendre_family),
        [MARLIK_GAUSSIAN] = &LANES_NAME(gaussian_family),
        [MARLIK_SIGMOID] = &LANES_NAME(sigmoid_family),
        [MARLIK_LINEAR] = &LANES_NAME(linear_family),
        [MARLIK_BSPLINE] = &LANES_NAME(bspline_family),
        [MARLIK_FOURIER] = &LANES_NAME(fourier_family),
        [MARLIK_CUSTOM] = &LANES_NAME(custom_family),
    };
    return (unsigned)family < MARLIK_FAMILY_COUNT ? families[family] : NULL;
}
