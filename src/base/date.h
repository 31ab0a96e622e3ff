/* Dates and times as days since 1970-01-01 00:00. A time with a zone is moved to UTC. */
#pragma once

#include "base/text.h"

typedef enum { DAY_FIRST, MONTH_FIRST } DayOrder;

typedef struct {
    double
        days[2]; /* by DayOrder, NaN where that gives no date; they differ only as in 01/02/2024 */
    bool short_year; /* the year has two digits, so `days` means nothing */
} DateReading;

/* False unless all of `text` is a date, with or without a time. docs/data.md lists the forms. */
bool date_read(const char *text, DateReading *reading);

/* In ISO 8601, to the microsecond, and without the time at midnight. Outside the years 1 to 9999,
 * it is the number. */
NumberText date_text(double days);
