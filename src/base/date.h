/* Dates and times as days since 1970-01-01 00:00. A time with a zone is moved to UTC. */
#pragma once

#include "base/text.h"

typedef enum { DAY_FIRST, MONTH_FIRST } DayOrder;

typedef struct {
    double
        days[2]; /* by DayOrder, NaN where that gives no date; they differ only as in 01/02/2024 */
    bool short_year; /* the year has two digits, so `days` means nothing */
} DateReading;

/* False unless all of `text` is a date, a time, or both. A time alone or a duration counts
 * from day 0, and a month or a quarter stands for its first day. docs/data.md lists the forms. */
bool date_read(const char *text, DateReading *reading);

/* The date that a number such as 20241231, 202412311800 or 12.2024 spells, or NaN. */
double date_of_stamp(double number);

/* What a count of steps means in the CF conventions. A step is seconds / per_second long. */
typedef struct {
    double seconds, per_second;
    double origin; /* in seconds since 1970 */
} TimeUnits;

/* Reads units such as "hours since 1900-01-01". Unless the calendar is proleptic, an origin before
 * October 1582 is a Julian date. False for months and years, whose lengths vary. */
bool date_read_units(const char *text, bool is_proleptic, TimeUnits *units);
double date_of_steps(const TimeUnits *units, double steps);

/* In ISO 8601, to the microsecond, and without the time at midnight. Outside the years 1 to 9999,
 * it is the number. */
NumberText date_text(double days);

/* The same for an input with this range, but only the time if the input is a time of day. */
NumberText date_text_of_input(double days, double min, double max);
