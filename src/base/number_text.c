/* A double m 2^e stands for an interval, half a unit in its last place to either side. Times a
 * power of ten that gives it 17 digits, the ends of that interval are exact in 128-bit integers.
 * Digits are then dropped for as long as a whole number lies between the ends. That is several
 * times faster than printf, which serves outside 1e-14 to 1e15. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/numbers.h"
#include "base/text.h"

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

static NumberText printed(double value) {
    NumberText number;
    for (int digits = 15; digits <= 17; digits++) {
        (void)snprintf(number.text, sizeof number.text, "%.*g", digits, value);
        if (strtod(number.text, NULL) == value)
            break;
    }
    return number;
}

NumberText number_text(double value) {
    const double size = fabs(value);
    if (size != 0 && !(size >= 1e-14 && size < 1e15))
        return printed(value);
    int places = 0;
    uint64_t digits = size == 0 ? 0 : shortest_digits(size, &places);

    /* Written backwards. */
    NumberText number = {""};
    char *const end = number.text + sizeof number.text, *start = end - 1;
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
    memmove(number.text, start, (size_t)(end - start));
    return number;
}
