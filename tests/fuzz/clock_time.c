/* Dates and times of day. Whatever is accepted must be a moment at which the zone's clocks showed
 * that date and time. */
#include "fuzz.h"

#include "base/clock_time.h"

static GTimeZone *local;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autofree char *text = g_strndup((const char *)data, size) ?: g_strdup("");
    __attribute__((cleanup(clock_time_clear))) struct clock_time time;
    struct error err;
    int64_t ns;
    if (clock_time_parse(&time, text, local, INT64_C(1799046020000000000), &err) < 0)
        return 0;
    g_assert(time.of_day >= 0 && time.of_day <= NS_IN_A_DAY && time.precision > 0);
    if (time.day < 2 || clock_time_to_unix(&time, &ns, &err) < 0 || time.precision == NS_IN_A_DAY)
        return 0;
    g_autoptr(GDateTime) utc = g_date_time_new_from_unix_utc(ns / 1000000000);
    g_autoptr(GDateTime) shown = g_date_time_to_timezone(utc, time.zone);
    g_assert(ns + g_date_time_get_utc_offset(shown) * 1000 == time.day * NS_IN_A_DAY + time.of_day);
    return 0;
}

void fuzz_start(void) {
    local = g_time_zone_new_identifier("CET-1CEST,M3.5.0,M10.5.0/3");
    static const char *const texts[] = {"2026-10-25T02:30:20.123456+05:30",
                                        "Mon Jan  4 07:00:20 CET 2027",
                                        "03/04/2027 7pm",
                                        "yesterday 24:00 Asia/Tokyo",
                                        "04/Jan/2027:07:00:20 -0700",
                                        "@1799046020.5",
                                        "10 minutes ago",
                                        "Feb 29 UTC"};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) {
        struct bytes seed = {0};
        bytes_add(&seed, texts[i], strlen(texts[i]));
        fuzz_add_seed(&seed);
    }
}
