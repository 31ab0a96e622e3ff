#include "check.h"

#include "base/date.h"
#include "base/numbers.h"

static double days_of(const char *text, DayOrder order) {
    DateReading date;
    return date_read(text, &date) && !date.short_year ? date.days[order] : NAN;
}

static void every_form_gives_the_same_instant(UNUSED_STATE) {
    const char *days[] = {"2024-12-31",        "2024/12/31",       "2024.12.31",  "31.12.2024",
                          "31/12/2024",        "31-12-2024",       "31 Dec 2024", "31-DEC-2024",
                          "December 31, 2024", "2024-12-30T24:00", "31dec2024",   "20241231",
                          "2024-Dec-31"};
    for (size_t i = 0; i < COUNT_OF(days); i++)
        assert_close(days_of(days[i], DAY_FIRST), 20088, 0);
    const char *times[] = {"2024-12-31T18:00",
                           "2024-12-31 18:00:00.000Z",
                           "12/31/2024 6:00 PM",
                           "2025-01-01T03:30:00+09:30",
                           "2024-12-31 13:00:00 -0500",
                           "2024123118",
                           "202412311800",
                           "20241231T180000Z",
                           "31DEC2024:18:00:00"};
    for (size_t i = 0; i < COUNT_OF(times); i++)
        assert_close(days_of(times[i], MONTH_FIRST), 20088.75, 0);
    const char *months[] = {"1970-04", "1970/04", "Apr 1970", "April-1970", "1970 Apr", "197004",
                            "1970m4",  "1970Q2",  "1970-Q2",  "Q2 1970",    "04/1970",  "04-1970"};
    for (size_t i = 0; i < COUNT_OF(months); i++)
        assert_close(days_of(months[i], DAY_FIRST), 90, 0);
    assert_close(date_of_stamp(4.1970), 90, 0);
    assert_true(isnan(date_of_stamp(4.19705)) && isnan(date_of_stamp(4.5)));
    assert_close(days_of("6:00 PM", DAY_FIRST), 0.75, 0);
    assert_close(days_of("36:00:00", DAY_FIRST), 1.5, 0);
    assert_close(days_of("1 day, 12:00:00", DAY_FIRST), 1.5, 0);
    assert_close(days_of("20000 days 12:00:00", DAY_FIRST), 20000.5, 0);
    assert_close(days_of("-1 days +18:00:00", DAY_FIRST), -0.25, 0);
    assert_close(days_of("01/02/1970", DAY_FIRST), 31, 0);
    assert_close(days_of("01/02/1970 12:00 AM", MONTH_FIRST), 1, 0);
}

static void other_text_is_no_date(UNUSED_STATE) {
    const char *texts[] = {"",
                           "2023-02-29",
                           "2024-13-01",
                           "13/13/2024",
                           "1.2.10",
                           "2024",
                           "May",
                           "45:30",
                           "1:23.4",
                           "0:30.0",
                           "2024-12-31T25:00",
                           "2024-12-31x",
                           "1001-02",
                           "2024-12/31",
                           "1/2/24",
                           "20241232",
                           "2024123",
                           "12345678",
                           "2024Q5",
                           "1:100",
                           "Apr-23",
                           "Mar1",
                           "2024.12",
                           "2024 12",
                           "13:00 PM",
                           "1/2000",
                           "13/2024",
                           "01/3000",
                           "3 days"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_true(isnan(days_of(texts[i], DAY_FIRST)));
}

/* date_text takes its calendar from the C library, and date_read has its own. */
static void printed_dates_read_back(UNUSED_STATE) {
    for (int day = -719162; day < 2900000; day += 367)
        assert_close(days_of(date_text(day).text, DAY_FIRST), day, 0);
    const char *texts[] = {"1969-12-31T23:59:59", "2024-02-29T01:02:03.000004", "1900-03-01",
                           "2500-01-01T00:00:00.5"};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        assert_string_equal(date_text(days_of(texts[i], DAY_FIRST)).text, texts[i]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_gives_the_same_instant),
        cmocka_unit_test(other_text_is_no_date),
        cmocka_unit_test(printed_dates_read_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
