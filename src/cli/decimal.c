/* A double m 2^e stands for an interval, half a unit in its last place to either side. Times a
 * power of ten that gives it 17 digits, the ends of that interval are exact in 128-bit integers.
 * Digits are then dropped for as long as a whole number lies between the ends. */
#include "cli/decimal.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "base/numbers.h"

__extension__ typedef unsigned __int128 Wide;

static Wide power_of_five(int exponent) {
    Wide power = 1;
    for (Wide factor = 5; exponent > 0; exponent /= 2, factor *= factor)
        if (exponent % 2)
            power *= factor;
    return power;
}

/* The value is about digits / 10^places. */
static uint64_t shortest_digits(double value, int *places) {
    const uint64_t lead = (uint64_t)1 << 52;
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t quarters = 4 * (bits % lead + lead);
    const int exponent = (int)(bits >> 52) - 1023;
    *places = 16 - (int)floor(exponent * (M_LN2 / M_LN10));
    const int shift = 54 - exponent - *places;
    const Wide scale = power_of_five(*places);
    /* Whole numbers in (below, last] read back as the value. Below a power of 2 the gap halves. */
    uint64_t below = (uint64_t)((quarters - (bits % lead ? 2 : 1)) * scale >> shift);
    uint64_t last = (uint64_t)(((quarters + 2) * scale - 1) >> shift);
    uint64_t doubled = (uint64_t)(quarters * scale >> (shift - 1));
    for (; *places > 0 && last / 10 > below / 10; --*places) {
        below /= 10;
        last /= 10;
        doubled /= 10;
    }
    const uint64_t nearest = (doubled + 1) / 2;
    return nearest <= below ? below + 1 : MIN(nearest, last);
}

int decimal_format(double value, char text[DECIMAL_SIZE]) {
    const double size = fabs(value);
    if (size != 0 && !(size >= 1e-15 && size < 1e15))
        return snprintf(text, DECIMAL_SIZE, "%.17g", value);
    int places = 0;
    uint64_t digits = size == 0 ? 0 : shortest_digits(size, &places);

    /* Written backwards. */
    char buffer[DECIMAL_SIZE], *const end = buffer + sizeof buffer, *start = end;
    if (size != 0 && size < 1e-4) {
        int exponent = places;
        for (uint64_t rest = digits / 10; rest > 0; rest /= 10)
            exponent--;
        places -= exponent;
        start -= 4;
        memcpy(start, (char[]){'e', '-', (char)('0' + exponent / 10), (char)('0' + exponent % 10)},
               4);
    }
    for (int place = 0; digits > 0 || place <= places; place++, digits /= 10) {
        if (place == places && place > 0)
            *--start = '.';
        *--start = (char)('0' + digits % 10);
    }
    if (signbit(value))
        *--start = '-';
    memcpy(text, start, (size_t)(end - start));
    return (int)(end - start);
}
