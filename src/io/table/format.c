#include "io/table/format.h"

#include <string.h>

/* Without its sign, a double orders as its bits do, with NaN last. Integers become vector code. */
bool table_values_are_ordinary(const double *values, int64_t count) {
    const double limit = TABLE_MAX_VALUE;
    int64_t limit_bits = 0, margins = 0;
    memcpy(&limit_bits, &limit, sizeof limit);
    for (int64_t i = 0; i < count; i++) {
        int64_t bits = 0;
        memcpy(&bits, &values[i], sizeof bits);
        margins |= limit_bits - (bits & INT64_MAX);
    }
    return margins >= 0;
}

Excerpt table_excerpt(const char *text) {
    Excerpt excerpt = {{0}};
    const size_t most = sizeof excerpt.text - sizeof "...";
    size_t length = strnlen(text, most);
    while (length > 0 && (text[length] & 0xc0) == 0x80) /* not inside a character */
        length--;
    for (size_t i = 0; i < length; i++)
        excerpt.text[i] = (unsigned char)text[i] < ' ' || text[i] == '\x7f' ? '?' : text[i];
    if (text[length])
        memcpy(excerpt.text + length, "...", sizeof "...");
    return excerpt;
}
