#include "base/date.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

enum { DAY_SECONDS = 86400 };

/* Each take_ function moves *at past what it accepts. */
static bool take_char(const char **at, const char *choices) {
    const bool found = **at && strchr(choices, **at);
    *at += found;
    return found;
}

static bool take_word(const char **at, const char *word) {
    const bool found = strncasecmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

/* Returns how many digits there were, up to `most`. */
static int take_number(const char **at, int most, int *value) {
    int count = 0;
    for (*value = 0; count < most && **at >= '0' && **at <= '9'; count++)
        *value = 10 * *value + *(*at)++ - '0';
    return count;
}

static bool take_month_name(const char **at, int *month) {
    static const char *const names[] = {"january",   "february", "march",    "april",
                                        "may",       "june",     "july",     "august",
                                        "september", "october",  "november", "december"};
    size_t length = 0;
    while (((*at)[length] | 0x20) >= 'a' && ((*at)[length] | 0x20) <= 'z')
        length++;
    for (int m = 0; length >= 3 && m < 12; m++)
        if (strncasecmp(*at, names[m], length) == 0) {
            *month = m + 1;
            *at += length;
            return true;
        }
    return false;
}

/* In the Gregorian calendar; NaN if there is no such day. */
static double day_number(int year, int month, int day) {
    static const int before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365};
    const bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if (year < 1 || month < 1 || month > 12 || day < 1 ||
        day > before[month] - before[month - 1] + (leap && month == 2))
        return NAN;
    const int past = year - 1, days_to_1970 = 719162;
    const int count = 365 * past + past / 4 - past / 100 + past / 400 + before[month - 1] +
                      (leap && month > 2) + day - 1;
    return count - days_to_1970;
}

static bool take_year(const char **at, int *year, DateReading *reading) {
    const int n_digits = take_number(at, 4, year);
    reading->short_year = n_digits == 2;
    *year += reading->short_year ? 2000 : 0;
    return n_digits == 4 || reading->short_year;
}

static bool set_day(DateReading *reading, int year, int month, int day) {
    reading->days[DAY_FIRST] = reading->days[MONTH_FIRST] = day_number(year, month, day);
    return true;
}

/* After the year of 2024-12-31, 2024/12/31, 2024.12.31 or 2024-12. */
static bool take_after_year(const char **at, int year, DateReading *reading) {
    const char mark[] = {**at, '\0'};
    int month = 0, day = 1;
    const int n_digits = take_char(at, "-/.") ? take_number(at, 2, &month) : 0;
    const bool is_month = !**at && *mark == '-' && n_digits == 2 && year >= 1800 && year < 2200;
    return (is_month || (take_char(at, mark) && take_number(at, 2, &day))) &&
           set_day(reading, year, month, day);
}

/* After the first number of 31 Dec 2024, 31-Dec-2024, 31.12.2024, 31/12/2024 or 12/31/2024. */
static bool take_after_number(const char **at, int first, DateReading *reading) {
    const char mark[] = {**at, '\0'};
    int second = 0, year = 0;
    if (!take_char(at, "-/. "))
        return false;
    if (take_month_name(at, &second))
        return take_char(at, mark) && take_year(at, &year, reading) &&
               set_day(reading, year, second, first);
    const int n_digits = *mark == ' ' ? 0 : take_number(at, 2, &second);
    if (n_digits == 0 || !take_char(at, mark) || !take_year(at, &year, reading))
        return false;
    reading->days[DAY_FIRST] = day_number(year, second, first);
    reading->days[MONTH_FIRST] = *mark == '.' ? NAN : day_number(year, first, second);
    return !reading->short_year || *mark == '/' || n_digits == 2; /* 1.2.10 is a version */
}

static bool take_day(const char **at, DateReading *reading) {
    int number = 0, month = 0, year = 0;
    const int n_digits = take_number(at, 4, &number);
    if (n_digits > 0)
        return n_digits == 4 ? take_after_year(at, number, reading)
                             : take_after_number(at, number, reading);
    if (!take_month_name(at, &month) || !take_char(at, " ") || !take_number(at, 2, &number))
        return false;
    take_char(at, ",");
    return take_char(at, " ") && take_year(at, &year, reading) &&
           set_day(reading, year, month, number);
}

/* Z, UTC, +02, +0200 or +02:00, if there is one. */
static bool take_zone(const char **at, double *seconds) {
    if (take_char(at, "Z") || take_word(at, "UTC") || take_word(at, "GMT"))
        return true;
    const int sign = **at == '-' ? -1 : 1;
    int hours = 0, minutes = 0;
    if (!take_char(at, "+-"))
        return true;
    const bool has_hours = take_number(at, 2, &hours) == 2, has_colon = take_char(at, ":");
    const int n_digits = take_number(at, 2, &minutes);
    *seconds -= sign * (3600 * hours + 60 * minutes);
    return has_hours && hours < 24 && minutes < 60 && (n_digits == 2 || n_digits + has_colon == 0);
}

static bool take_time(const char **at, double *seconds) {
    int hour = 0, minute = 0, second = 0;
    if (!take_number(at, 2, &hour) || !take_char(at, ":") || take_number(at, 2, &minute) != 2 ||
        (take_char(at, ":") && take_number(at, 2, &second) != 2))
        return false;
    int fraction = 0, rest = 0;
    const int places = take_char(at, ".,") ? take_number(at, 9, &fraction) : 0;
    take_number(at, 9, &rest);
    take_char(at, " ");
    const bool after_noon = take_word(at, "PM");
    if (after_noon || take_word(at, "AM")) {
        hour = hour > 12 ? 99 : hour % 12 + 12 * after_noon;
        take_char(at, " ");
    }
    *seconds = 3600 * hour + 60 * minute + second + (places ? fraction / pow(10, places) : 0);
    return *seconds <= DAY_SECONDS && minute < 60 && second <= 60 && take_zone(at, seconds);
}

bool date_read(const char *text, DateReading *reading) {
    double seconds = 0;
    *reading = (DateReading){0};
    if (!take_day(&text, reading) || (take_char(&text, "T ") && !take_time(&text, &seconds)) ||
        *text)
        return false;
    /* Whole seconds are exact up to the division, so one instant is one double in any zone. */
    for (DayOrder order = DAY_FIRST; order <= MONTH_FIRST; order++)
        reading->days[order] = (reading->days[order] * DAY_SECONDS + seconds) / DAY_SECONDS;
    return !isnan(reading->days[DAY_FIRST]) || !isnan(reading->days[MONTH_FIRST]);
}

NumberText date_text(double days) {
    if (!(days >= day_number(1, 1, 1) && days < day_number(9999, 12, 31)))
        return number_text(days);
    /* Past 2^16 days, a double no longer resolves microseconds. */
    const int step = fabs(days) < 0x1p16 ? 1 : 100;
    const int64_t micro = llround((days - floor(days)) * DAY_SECONDS * 1e6 / step) * step;
    const time_t seconds = (time_t)floor(days) * DAY_SECONDS + micro / 1000000;
    struct tm parts = {0};
    (void)gmtime_r(&seconds, &parts);
    char full[96];
    int length = snprintf(full, sizeof full, "%04d-%02d-%02dT%02d:%02d:%02d.%06d",
                          parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday, parts.tm_hour,
                          parts.tm_min, parts.tm_sec, (int)(micro % 1000000));
    if (micro % 1000000 == 0)
        length = (int)strlen(seconds % DAY_SECONDS ? "2024-12-31T23:59:59" : "2024-12-31");
    while (micro % 1000000 != 0 && full[length - 1] == '0')
        length--;
    NumberText date = {""};
    memcpy(date.text, full, (size_t)length);
    return date;
}
