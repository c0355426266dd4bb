#include "base/clock_time.h"

#include <criterion/criterion.h>
#include <errno.h>

/* A Tuesday. Clocks here are an hour ahead of UTC, and two in the summer. */
#define NOW "2027-01-05T12:00:00Z"
#define ZONE "CET-1CEST,M3.5.0,M10.5.0/3"

static int64_t ns_of(const char *iso) {
    g_autoptr(GDateTime) date = g_date_time_new_from_iso8601(iso, NULL);
    return g_date_time_to_unix(date) * 1000000000 + g_date_time_get_microsecond(date) * 1000L;
}

static int read_text(const char *text, int64_t *ns, struct error *err) {
    g_autoptr(GTimeZone) zone = g_time_zone_new_identifier(ZONE);
    __attribute__((cleanup(clock_time_clear))) struct clock_time time;
    TRY(clock_time_parse(&time, text, zone, ns_of(NOW), err));
    return time.has_day ? clock_time_to_unix(&time, ns, err) : 1;
}

Test(clock_time, dates_are_read_as_people_and_logs_write_them) {
    static const char *const cases[][2] = {
        {"2027-01-04 07:00:20", "2027-01-04T06:00:20Z"},
        {" 2027-1-4 7:00 ", "2027-01-04T06:00:00Z"},
        {"2027-01-04T07:00:20.25Z", "2027-01-04T07:00:20.25Z"},
        {"2027-01-04t07:00:20,5+05:30", "2027-01-04T01:30:20.5Z"},
        {"2027-01-04 07:00 utc", "2027-01-04T07:00:00Z"},
        {"2027-01-04 07:00 UTC-8", "2027-01-04T15:00:00Z"},
        {"2027-01-04 07:00 Asia/Tokyo", "2027-01-03T22:00:00Z"},
        {"2027/01/04", "2027-01-03T23:00:00Z"},
        {"2027-01-04 UTC", "2027-01-04T00:00:00Z"},
        {"2027-01-04 24:00", "2027-01-04T23:00:00Z"},
        {"4.1.2027 07:00", "2027-01-04T06:00:00Z"},
        {"25/12/2026", "2026-12-24T23:00:00Z"},
        {"12/25/2026 7:30 PM", "2026-12-25T18:30:00Z"},
        {"03/03/2027", "2027-03-02T23:00:00Z"},
        {"January 4, 2027 at 12am", "2027-01-03T23:00:00Z"},
        {"Mon, 04 Jan 2027 07:00:20 +0100", "2027-01-04T06:00:20Z"},
        {"Mon Jan  4 07:00:20 CET 2027", "2027-01-04T06:00:20Z"},
        {"04/Jan/2027:07:00:20 -0700", "2027-01-04T14:00:20Z"},
        {"Dec 31 23:00:00", "2026-12-31T22:00:00Z"},
        {"today", "2027-01-04T23:00:00Z"},
        {"Yesterday 22:15", "2027-01-04T21:15:00Z"},
        {"7am yesterday", "2027-01-04T06:00:00Z"},
        {"now", NOW},
        {"90 minutes ago", "2027-01-05T10:30:00Z"},
        {"@1799046020.5", "2027-01-04T07:00:20.5Z"},
        {"2027-07-01 12:00", "2027-07-01T10:00:00Z"},
        {"2026-10-25 02:30 CEST", "2026-10-25T00:30:00Z"},
        {"2026-10-25 02:30 CET", "2026-10-25T01:30:00Z"},
        {"2026-10-25 03:00", "2026-10-25T02:00:00Z"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        int64_t ns;
        struct error err = {0};
        cr_assert_eq(read_text(cases[i][0], &ns, &err), 0, "%s: %s", cases[i][0], err.text);
        cr_assert_eq(ns, ns_of(cases[i][1]), "%s is %ld", cases[i][0], (long)ns);
    }
}

Test(clock_time, a_text_with_two_meanings_or_none_is_refused) {
    static const char *const cases[][2] = {
        {"03/04/2027", "write 2027-04-03 or 2027-03-04"},
        {"2026-10-25 02:30", "add +02:00 for the first, or +01:00 for the second"},
        {"2027-03-28 02:30", "the clocks went forward"},
        {"2027-01-04 07:00 IST", "such names are ambiguous"},
        {"2027-02-30", "no such day"},
        {"1969-12-31", "no such day"},
        {"Tue 2027-01-04", "another day of the week"},
        {"25:00", "no such time"},
        {"13pm", "no such time"},
        {"07:00 +25", "no time zone"},
        {"07:00 Nowhere/Town", "no time zone Nowhere/Town"},
        {"01/02/03", "no date"},
        {"Jan 2027", "no date"},
        {"7", "no date"},
        {"", "no date"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        struct error err = {0};
        cr_assert_lt(read_text(cases[i][0], &(int64_t){0}, &err), 0, "%s", cases[i][0]);
        cr_assert_not_null(strstr(err.text, cases[i][1]), "%s: %s", cases[i][0], err.text);
    }
}
