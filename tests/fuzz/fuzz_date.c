/* Any text as a date, and as the units of a CF time. A date that is read prints as text that reads
 * back as the same instant. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/date.h"

static void require(bool condition) {
    if (!condition)
        abort();
}

static void check_printing(double days) {
    enum { YEAR_1 = -719162, YEAR_9999 = 2932532 };
    const double resolution = 1e-4 / 86400; /* of the latest dates */
    DateReading again;
    if (!(days >= YEAR_1 && days < YEAR_9999))
        return;
    require(date_read(date_text_of_input(days, 0, days).text, &again) && !again.short_year);
    require(fabs(again.days[DAY_FIRST] - days) <= resolution);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    char *text = strndup((const char *)bytes, size);
    require(text);
    DateReading date;
    if (date_read(text, &date)) {
        require(isfinite(date.days[DAY_FIRST]) || isfinite(date.days[MONTH_FIRST]));
        check_printing(date.days[DAY_FIRST]);
        check_printing(date.days[MONTH_FIRST]);
    }
    TimeUnits units;
    if (date_read_units(text, size % 2, &units)) {
        require(isfinite(date_of_steps(&units, 1.5)));
        check_printing(date_of_steps(&units, 1.5));
    }
    check_printing(date_of_stamp(strtod(text, NULL)));
    free(text);
    return 0;
}
