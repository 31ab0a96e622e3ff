#include "base/date.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#include "base/numbers.h"

enum { DAY_SECONDS = 86400 };

static const char DIGITS[] = "0123456789";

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

/* Of a form that could also be a code or a plain number. */
static bool is_likely_year(int year) {
    return year >= 1800 && year < 2200;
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

/* Q4 stands for October. */
static bool take_quarter(const char **at, int *month) {
    int quarter = 0;
    const bool found = take_char(at, "Qq") && take_number(at, 1, &quarter);
    *month = 3 * quarter - 2;
    return found;
}

/* After the year of 2024-12-31, 2024/12/31, 2024.12.31 or 2024-Dec-31, or of a month or quarter:
 * 2024-12, 2024 Dec, 2024M12 or 2024Q4. */
static bool take_after_year(const char **at, int year, DateReading *reading) {
    const char mark[] = {**at, '\0'};
    int month = 0, day = 1;
    const bool has_mark = take_char(at, "-/. ");
    bool may_end = true;
    if (strchr("Qq", **at)) {
        may_end = take_quarter(at, &month);
    } else if (!has_mark) {
        may_end = take_char(at, "Mm") && take_number(at, 2, &month);
    } else if (!take_month_name(at, &month)) {
        may_end = *mark != ' ' && take_number(at, 2, &month) == 2 && strchr("-/", *mark);
    }
    const bool is_month = !**at && may_end && is_likely_year(year);
    return (is_month || (has_mark && take_char(at, mark) && take_number(at, 2, &day))) &&
           set_day(reading, year, month, day);
}

/* After the first number of 31 Dec 2024, 31dec2024, 31.12.2024, 31/12/2024 or 12/31/2024. */
static bool take_after_number(const char **at, int first, DateReading *reading) {
    const char mark[] = {**at, '\0'};
    int second = 0, year = 0;
    const bool has_mark = take_char(at, "-/. ");
    if (take_month_name(at, &second))
        return (!has_mark || take_char(at, mark)) && take_year(at, &year, reading) &&
               set_day(reading, year, second, first);
    const int n_digits = !has_mark || *mark == ' ' ? 0 : take_number(at, 2, &second);
    if (n_digits == 0 || !take_char(at, mark) || !take_year(at, &year, reading))
        return false;
    reading->days[DAY_FIRST] = day_number(year, second, first);
    reading->days[MONTH_FIRST] = *mark == '.' ? NAN : day_number(year, first, second);
    return !reading->short_year || *mark == '/' || n_digits == 2; /* 1.2.10 is a version */
}

/* After the month of Dec 31, 2024, or of Dec 2024 or Dec-24. */
static bool take_after_month(const char **at, int month, DateReading *reading) {
    int day = 1, year = 0;
    const bool has_space = take_char(at, " "), has_mark = has_space || take_char(at, "-");
    const size_t n_digits = strspn(*at, DIGITS);
    if (has_space && n_digits <= 2) {
        take_number(at, 2, &day);
        take_char(at, ",");
        return take_char(at, " ") && take_year(at, &year, reading) &&
               set_day(reading, year, month, day);
    }
    return (has_mark || n_digits == 4) && take_year(at, &year, reading) && is_likely_year(year) &&
           !**at && set_day(reading, year, month, day);
}

/* The /2024 that ends 01/2024. */
static bool take_final_year(const char **at, int *year) {
    const char *rest = *at;
    const bool found = take_char(&rest, "-/.") && take_number(&rest, 4, year) == 4 && !*rest;
    *at = found ? rest : *at;
    return found;
}

static bool take_day(const char **at, DateReading *reading) {
    int number = 0, month = 0, year = 0;
    const int n_digits = take_number(at, 4, &number);
    if (n_digits == 2 && take_final_year(at, &year)) /* two digits, as 1/2000 may be a dilution */
        return is_likely_year(year) && set_day(reading, year, number, 1);
    if (n_digits > 0)
        return n_digits == 4 ? take_after_year(at, number, reading)
                             : take_after_number(at, number, reading);
    return (strchr("Qq", **at) ? take_quarter(at, &month) : take_month_name(at, &month)) &&
           take_after_month(at, month, reading);
}

/* 202412, 20241231, or that with hours, minutes or seconds, which may follow a T. */
static bool take_stamp(const char **at, DateReading *reading, double *seconds) {
    enum { MONTH, DAY, HOUR, MINUTE, SECOND, PARTS };
    int year = 0, parts[PARTS] = {[DAY] = 1};
    take_number(at, 4, &year);
    for (int part = MONTH; part < PARTS && **at && **at != 'Z'; part++) {
        take_char(at, part == HOUR ? "T" : "");
        if (take_number(at, 2, &parts[part]) != 2)
            return false;
    }
    take_char(at, "Z");
    *seconds = 3600 * parts[HOUR] + 60 * parts[MINUTE] + parts[SECOND];
    return is_likely_year(year) && *seconds <= DAY_SECONDS && parts[MINUTE] < 60 &&
           parts[SECOND] <= 60 && set_day(reading, year, parts[MONTH], parts[DAY]);
}

/* Z, UTC, +02, +0200 or +02:00, if there is one. */
static bool take_zone(const char **at, double *seconds) {
    if (take_char(at, "Z") || take_word(at, "UTC") || take_word(at, "GMT"))
        return true;
    const int sign = **at == '-' ? -1 : 1;
    int hours = 0, minutes = 0;
    if (!take_char(at, "+-"))
        return true;
    const bool has_hours = take_number(at, 2, &hours) > 0, has_colon = take_char(at, ":");
    const int n_digits = take_number(at, 2, &minutes);
    *seconds -= sign * (3600 * hours + 60 * minutes);
    return has_hours && hours < 24 && minutes < 60 && (n_digits == 2 || n_digits + has_colon == 0);
}

/* Of a second; 0 if there is none. */
static double take_fraction(const char **at) {
    int digits = 0, rest = 0;
    const int places = take_char(at, ".,") ? take_number(at, 9, &digits) : 0;
    take_number(at, places ? 9 : 0, &rest);
    return digits / pow(10, places);
}

static bool take_time(const char **at, double *seconds) {
    int hour = 0, minute = 0, second = 0;
    if (!take_number(at, 4, &hour) || !take_char(at, ":") || take_number(at, 2, &minute) != 2 ||
        (take_char(at, ":") && take_number(at, 2, &second) != 2))
        return false;
    const double fraction = take_fraction(at);
    take_char(at, " ");
    const bool after_noon = take_word(at, "PM");
    if (after_noon || take_word(at, "AM")) {
        if (hour > 12)
            return false;
        hour = hour % 12 + 12 * after_noon;
        take_char(at, " ");
    }
    *seconds = 3600 * hour + 60 * minute + second + fraction;
    return minute < 60 && second <= 60;
}

/* The start of a duration: pandas' "2 days 05:00:00" or "-1 days +05:00:00", or Python's
 * "2 days, 5:00:00". */
static bool take_whole_days(const char **at, DateReading *reading) {
    const char *rest = *at;
    const int sign = take_char(&rest, "-") ? -1 : 1;
    int days = 0;
    if (!take_number(&rest, 6, &days) || !take_word(&rest, " day"))
        return false;
    take_char(&rest, "s");
    take_char(&rest, ",");
    take_char(&rest, " ");
    take_char(&rest, "+");
    *at = rest;
    reading->days[DAY_FIRST] = reading->days[MONTH_FIRST] = sign * days;
    return true;
}

static bool take_instant(const char **at, DateReading *reading, double *seconds) {
    if (take_whole_days(at, reading))
        return take_time(at, seconds);
    const size_t n_digits = strspn(*at, DIGITS);
    if (n_digits > 4)
        return take_stamp(at, reading, seconds);
    if ((*at)[n_digits] == ':') {
        /* 45:30 and 1:23.4 are likelier minutes and seconds, so neither is read. */
        const bool has_seconds = strchr(*at + n_digits + 1, ':');
        const bool has_fraction = strchr(*at, '.');
        return take_time(at, seconds) &&
               (has_seconds || (*seconds <= DAY_SECONDS && !has_fraction));
    }
    return take_day(at, reading) &&
           (!take_char(at, "T :") ||
            (take_time(at, seconds) && *seconds <= DAY_SECONDS && take_zone(at, seconds)));
}

bool date_read(const char *text, DateReading *reading) {
    double seconds = 0;
    *reading = (DateReading){0};
    if (!take_instant(&text, reading, &seconds) || *text)
        return false;
    /* Whole seconds are exact up to the division, so one instant is one double in any zone. */
    for (DayOrder order = DAY_FIRST; order <= MONTH_FIRST; order++)
        reading->days[order] = (reading->days[order] * DAY_SECONDS + seconds) / DAY_SECONDS;
    return !isnan(reading->days[DAY_FIRST]) || !isnan(reading->days[MONTH_FIRST]);
}

/* Of a number such as 12.2024, or NaN. */
static double month_of_decimal(double number) {
    const int digits = (int)lround(number * 1e4), year = digits % 10000;
    return number == digits / 1e4 && is_likely_year(year) ? day_number(year, digits / 10000, 1)
                                                          : NAN;
}

double date_of_stamp(double number) {
    if (number >= 1 && number < 13)
        return month_of_decimal(number);
    if (!(number > 0 && number < 1e14) || number != floor(number))
        return NAN;
    NumberText digits;
    DateReading reading;
    (void)snprintf(digits.text, sizeof digits.text, "%lld", (long long)number);
    return date_read(digits.text, &reading) ? reading.days[DAY_FIRST] : NAN;
}

/* Unlike a date in a table, its fields have any number of digits: 1-1-1 0:0:0.0 -6:00. */
static bool read_origin(const char *text, bool is_proleptic, double *seconds) {
    int year = 0, month = 0, day = 0, field = 0;
    if (!take_number(&text, 4, &year) || !take_char(&text, "-") || !take_number(&text, 2, &month) ||
        !take_char(&text, "-") || !take_number(&text, 2, &day))
        return false;
    double days = day_number(year, month, day);
    const int march_year = year - (month <= 2);
    const int julian_lag = march_year / 100 - march_year / 400 - 2;
    days += !is_proleptic && days < day_number(1582, 10, 15) ? julian_lag : 0;
    *seconds = days * DAY_SECONDS;
    for (int unit = 3600; unit > 0 && take_char(&text, unit == 3600 ? "T " : ":"); unit /= 60)
        *seconds += take_number(&text, 2, &field) ? unit * field : 0;
    *seconds += take_fraction(&text);
    take_char(&text, " ");
    return take_zone(&text, seconds) && !*text && !isnan(*seconds);
}

bool date_read_units(const char *text, bool is_proleptic, TimeUnits *units) {
    static const struct {
        const char *name;
        double seconds, per_second;
    } steps[] = {
        {"day", DAY_SECONDS, 1}, {"d", DAY_SECONDS, 1}, {"hour", 3600, 1},       {"hr", 3600, 1},
        {"h", 3600, 1},          {"minute", 60, 1},     {"min", 60, 1},          {"second", 1, 1},
        {"sec", 1, 1},           {"s", 1, 1},           {"millisecond", 1, 1e3}, {"ms", 1, 1e3},
        {"microsecond", 1, 1e6}, {"us", 1, 1e6},        {"nanosecond", 1, 1e9},  {"ns", 1, 1e9}};
    for (size_t i = 0; i < COUNT_OF(steps); i++) {
        const char *at = text;
        *units = (TimeUnits){steps[i].seconds, steps[i].per_second, 0};
        if (take_word(&at, steps[i].name) &&
            (take_word(&at, " since ") || take_word(&at, "s since ")))
            return read_origin(at + strspn(at, " "), is_proleptic, &units->origin);
    }
    return false;
}

double date_of_steps(const TimeUnits *units, double steps) {
    /* Each way is exact up to its last operation, so an instant is the double that its text is. */
    if (units->seconds == DAY_SECONDS && fmod(units->origin, DAY_SECONDS) == 0)
        return units->origin / DAY_SECONDS + steps;
    return (units->origin + steps * units->seconds / units->per_second) / DAY_SECONDS;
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

NumberText date_text_of_input(double days, double min, double max) {
    NumberText date = date_text(days);
    if (min < 0 || max > 1 || !(days >= 0 && days < 1))
        return date;
    const char *time = strchr(date.text, 'T');
    NumberText clock = {""};
    (void)snprintf(clock.text, sizeof clock.text, "%s", time ? time + 1 : "00:00:00");
    return clock;
}
