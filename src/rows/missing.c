#include "rows/missing.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

int missing_code_digits(double value) {
    const double size = fabs(value);
    if (!(size >= 9 && size < 1e15) || size < 0.76 * pow(10, ceil(log10(size))))
        return 0; /* far quicker than printing it */
    char text[32];
    (void)snprintf(text, sizeof text, "%.*g", size < 1e7 && size == (float)size ? 7 : 15, size);
    const int length = (int)strlen(text);
    const int like = (int)strspn(text, (char[]){*text, 0});
    if (size == floor(size) &&
        (like == length || (*text == '9' && like == length - 1 && text[like] >= '7')))
        return length;
    return (int)strspn(text, "9.") == length ? length - (strchr(text, '.') != NULL) : 0;
}

static bool is_listed(const MissingCodes *missing, double value) {
    for (const double *code = missing->codes; code < missing->codes + missing->count; code++)
        if (value == *code || (fabs(*code) < 0x1p127 && value == (float)*code))
            return true;
    return false;
}

bool missing_is_code(const MissingCodes *missing, double limit, double value) {
    return missing->is_auto ? value < limit && missing_is_repeated(value)
                            : is_listed(missing, value);
}

void missing_blank(const MissingCodes *missing, double limit, double *values, int64_t count) {
    if (missing->is_auto ? limit == -INFINITY : missing->count == 0)
        return;
    for (int64_t i = 0; i < count; i++)
        values[i] = missing_is_code(missing, limit, values[i]) ? NAN : values[i];
}

void missing_record(MissingCodes *missing, double code) {
    if (missing->count < MAX_MISSING_CODES && !is_listed(missing, code))
        missing->codes[missing->count++] = code;
}
