#include "base/clock_time.h"

#include "base/flags.h"
#include "proto/quantity.h"

#include <errno.h>
#include <locale.h>
#include <time.h>

#define SECOND INT64_C(1000000000)

enum { LONGEST_TEXT = 100, FIRST_YEAR = 1970, LAST_YEAR = 2200, NO_YEAR = -1 };
enum { JULIAN_1970 = 719163 }; /* GDate's number for that year's first day */

/* The time of day and its zone, wherever they are in the text. What is left is the date. */
static const char time_pattern[] =
    "(?:^|(?<=\\d)[T_]|(?<=\\d{4}):|,? +(?:at +)?)(?<hour>\\d\\d?)"
    "(?::(?<minute>\\d\\d)(?::(?<second>\\d\\d)(?:[.,](?<fraction>\\d{1,9}))?)?|(?= ?[ap]m))"
    "(?: ?(?<half>[ap])m)?"
    "(?: *(?:(?:UTC|GMT)?(?<sign>[+-])(?<hours>\\d\\d?)(?::?(?<minutes>[0-5]\\d))?"
    "|(?<utc>Z|UTC|GMT)|(?<place>[a-z]+(?:/[a-z][\\w+-]*)+)|(?<short>(?-i)[A-Z]{3,4})))?(?= |$)";

static const char *const date_formats[] = {
    "%Y-%m-%d", "%Y/%m/%d",  "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d %b, %Y",
    "%b %d %Y", "%b %d, %Y", "%d/%b/%Y", "%d-%b-%Y", "%b %d",    "%d %b",
};
/* Countries differ over these, so they are taken only if one alone fits or both agree. */
static const char *const rival_formats[][2] = {{"%d/%m/%Y", "%m/%d/%Y"}, {"%d-%m-%Y", "%m-%d-%Y"}};

void clock_time_clear(struct clock_time *time) {
    g_clear_pointer(&time->zone, g_time_zone_unref);
}

static int interval_at(GTimeZone *zone, int64_t unix_ns) {
    return g_time_zone_find_interval(zone, G_TIME_TYPE_UNIVERSAL, unix_ns / SECOND);
}

int64_t clock_time_offset(GTimeZone *zone, int64_t unix_ns) {
    return g_time_zone_get_offset(zone, interval_at(zone, unix_ns)) * SECOND;
}

int64_t clock_time_day_of(GTimeZone *zone, int64_t unix_ns) {
    return (unix_ns + clock_time_offset(zone, unix_ns)) / NS_IN_A_DAY;
}

static GDate date_of(int64_t day) {
    GDate date = {0};
    g_date_set_julian(&date, (guint32)(day + JULIAN_1970));
    return date;
}

char *clock_time_format_day(int64_t day) {
    GDate date = date_of(day);
    return g_strdup_printf("%d-%02d-%02d", g_date_get_year(&date), g_date_get_month(&date),
                           g_date_get_day(&date));
}

/* Fills @moments with those at which the zone's clocks showed @shown, in order, and returns how
 * many there are. The offset can only be that of the day before or of the day after. */
static int find_moments(GTimeZone *zone, int64_t shown, int64_t moments[2]) {
    int count = 0;
    for (int side = -1; side <= 1; side += 2) {
        int64_t moment = shown - clock_time_offset(zone, shown + side * NS_IN_A_DAY);
        if (moment + clock_time_offset(zone, moment) == shown &&
            (count == 0 || moment != moments[0]))
            moments[count++] = moment;
    }
    return count;
}

int64_t clock_time_first(GTimeZone *zone, int64_t day, int64_t of_day) {
    int64_t shown = day * NS_IN_A_DAY + of_day, moments[2];
    return find_moments(zone, shown, moments)
               ? moments[0]
               : shown - clock_time_offset(zone, shown - NS_IN_A_DAY);
}

static char *format_offset(GTimeZone *zone, int64_t unix_ns) {
    int minutes = (int)(clock_time_offset(zone, unix_ns) / SECOND / 60);
    return g_strdup_printf("%c%02d:%02d", minutes < 0 ? '-' : '+', ABS(minutes) / 60,
                           ABS(minutes) % 60);
}

int clock_time_to_unix(const struct clock_time *time, int64_t *unix_ns, struct error *err) {
    GTimeZone *zone = time->zone;
    if (time->precision == NS_IN_A_DAY) {
        *unix_ns = clock_time_first(zone, time->day, 0);
        return 0;
    }
    int64_t moments[2];
    int count = find_moments(zone, time->day * NS_IN_A_DAY + time->of_day, moments);
    if (count == 0)
        return error_set(err, -EDOM, "there was no such time, since the clocks went forward");
    for (int i = 0; i < count; i++) {
        const char *name = g_time_zone_get_abbreviation(zone, interval_at(zone, moments[i]));
        if (time->abbreviation[0] ? strcmp(name, time->abbreviation) == 0 : count == 1) {
            *unix_ns = moments[i];
            return 0;
        }
    }
    if (time->abbreviation[0])
        return error_set(err, -EDOM,
                         "your clock did not show %s then, and such names are ambiguous; give an "
                         "offset such as +01:00, or a place such as Europe/Paris",
                         time->abbreviation);
    g_autofree char *first = format_offset(zone, moments[0]);
    g_autofree char *second = format_offset(zone, moments[1]);
    return error_set(err, -EDOM,
                     "it is ambiguous, since the clocks went back and showed that time twice; add "
                     "%s for the first, or %s for the second",
                     first, second);
}

/* Returns the group's text, which is empty if it did not match. */
static char *group(const GMatchInfo *match, const char *name) {
    return g_match_info_fetch_named(match, name) ?: g_strdup("");
}

/* Returns -1 if the group did not match. */
static int64_t number(const GMatchInfo *match, const char *name) {
    g_autofree char *text = group(match, name);
    return text[0] ? g_ascii_strtoll(text, NULL, 10) : -1;
}

static int read_zone(struct clock_time *time, const GMatchInfo *match, struct error *err) {
    g_autofree char *sign = group(match, "sign"), *utc = group(match, "utc");
    g_autofree char *place = group(match, "place"), *abbreviation = group(match, "short");
    g_strlcpy(time->abbreviation, abbreviation, sizeof(time->abbreviation));
    if (sign[0] || utc[0] || place[0] || abbreviation[0])
        time->zone_source = ZONE_NAMED;
    if (!sign[0] && !utc[0] && !place[0])
        return 0;
    int minutes = (int)(MAX(number(match, "hours"), 0) * 60 + MAX(number(match, "minutes"), 0));
    if (minutes > 14 * 60)
        return error_set(err, -EDOM, "no time zone has that offset");
    clock_time_clear(time);
    time->zone = place[0] ? g_time_zone_new_identifier(place)
                          : g_time_zone_new_offset((sign[0] == '-' ? -60 : 60) * minutes);
    return time->zone ? 0 : error_set(err, -EDOM, "there is no time zone %s", place);
}

static int read_time(struct clock_time *time, const GMatchInfo *match, struct error *err) {
    int64_t hour = number(match, "hour"), minute = number(match, "minute"),
            second = number(match, "second");
    g_autofree char *half = group(match, "half"), *fraction = group(match, "fraction");
    bool is_hour = half[0] ? hour >= 1 && hour <= 12 : hour <= 24;
    if (half[0])
        hour = hour % 12 + (g_ascii_tolower(half[0]) == 'p' ? 12 : 0);
    time->of_day = ((hour * 60 + MAX(minute, 0)) * 60 + MAX(second, 0)) * SECOND;
    time->precision = SECOND * (minute < 0 ? 3600 : second < 0 ? 60 : 1);
    for (const char *digit = fraction; *digit; digit++)
        time->of_day += (*digit - '0') * (time->precision /= 10);
    if (!is_hour || minute > 59 || second > 59 || time->of_day > NS_IN_A_DAY)
        return error_set(err, -EDOM, "there is no such time of day");
    return read_zone(time, match, err);
}

/* Returns what follows the part that fits @format, or NULL. Names are English in any locale. */
static const char *scan(const char *text, const char *format, struct tm *parts) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
    const char *rest = strptime_l(text, format, parts, plain);
    freelocale(plain);
    return rest;
}

/* Returns the day, -EINVAL if @text does not fit @format, or -EDOM if there is no such day. Without
 * a year it is the last such day. */
static int64_t read_day(const char *text, const char *format, int64_t today) {
    struct tm parts = {.tm_year = NO_YEAR};
    const char *rest = scan(text, format, &parts);
    /* strptime() would read "Jan 2027" as the 20th of the year 27. */
    if (!rest || *rest || (strstr(format, "%Y") && parts.tm_year < 0))
        return -EINVAL;
    GDate date = date_of(today);
    bool has_year = parts.tm_year != NO_YEAR;
    int last = has_year ? parts.tm_year + 1900 : g_date_get_year(&date);
    for (int year = last; year >= (has_year ? last : FIRST_YEAR); year--) {
        if (year < FIRST_YEAR || year > LAST_YEAR ||
            !g_date_valid_dmy(parts.tm_mday, parts.tm_mon + 1, year))
            continue;
        g_date_set_dmy(&date, parts.tm_mday, parts.tm_mon + 1, year);
        int64_t day = (int64_t)g_date_get_julian(&date) - JULIAN_1970;
        if (has_year || day <= today)
            return day;
    }
    return -EDOM;
}

static int read_calendar_date(int64_t *day, const char *text, int64_t today, struct error *err) {
    *day = -EINVAL;
    for (size_t i = 0; i < G_N_ELEMENTS(date_formats) && *day == -EINVAL; i++)
        *day = read_day(text, date_formats[i], today);
    for (size_t i = 0; i < G_N_ELEMENTS(rival_formats) && *day == -EINVAL; i++) {
        int64_t one = read_day(text, rival_formats[i][0], today),
                other = read_day(text, rival_formats[i][1], today);
        *day = one == -EINVAL || other >= 0 ? other : one;
        if (one < 0 || other < 0 || one == other)
            continue;
        g_autofree char *first = clock_time_format_day(one), *second = clock_time_format_day(other);
        return error_set(err, -EDOM, "it is ambiguous; write %s or %s", first, second);
    }
    if (*day == -EDOM)
        return error_set(err, -EDOM, "there is no such day from %d to %d", FIRST_YEAR, LAST_YEAR);
    return *day < 0 ? error_set(err, -EINVAL, "it is no date or time") : 0;
}

static int read_date(struct clock_time *time, const char *text, int64_t now, struct error *err) {
    int64_t today = clock_time_day_of(time->zone, now);
    time->has_day = true;
    static const char *const near_days[] = {"yesterday", "today", "tomorrow"};
    for (int i = 0; i < (int)G_N_ELEMENTS(near_days); i++) {
        time->day = today + i - 1;
        if (g_ascii_strcasecmp(text, near_days[i]) == 0)
            return 0;
    }
    struct tm named;
    const char *rest = scan(text, "%a", &named);
    TRY(read_calendar_date(&time->day, rest ? rest + strspn(rest, ", ") : text, today, err));
    GDate date = date_of(time->day);
    if (rest && (int)g_date_get_weekday(&date) % 7 != named.tm_wday)
        return error_set(err, -EDOM, "that date is on another day of the week");
    return 0;
}

/* "now", "10 minutes ago" and "@1799046020.5". Returns -1 for anything else. */
static int64_t read_moment(const char *text, int64_t now) {
    uint64_t ns;
    int64_t moment;
    if (g_ascii_strcasecmp(text, "now") == 0)
        return now;
    if (g_str_has_suffix(text, " ago") &&
        quantity_parse_time(text, strlen(text) - strlen(" ago"), &ns))
        return MAX(now - (int64_t)ns, 0);
    return flag_parse_unix_time(&moment, text, &(struct error){0}) == 0 ? moment : -1;
}

int clock_time_parse(struct clock_time *out, const char *text, GTimeZone *local, int64_t now,
                     struct error *err) {
    *out = (struct clock_time){.precision = NS_IN_A_DAY, .zone = g_time_zone_ref(local)};
    if (strlen(text) > LONGEST_TEXT || !g_utf8_validate(text, -1, NULL))
        return error_set(err, -EINVAL, "it is no date or time");
    g_autofree char *rest = g_strstrip(g_strdup(text));
    int64_t moment = read_moment(rest, now);
    if (moment >= 0) {
        clock_time_clear(out);
        *out = (struct clock_time){true, moment / NS_IN_A_DAY,  moment % NS_IN_A_DAY,
                                   1,    g_time_zone_new_utc(), ZONE_NOT_NEEDED};
        return 0;
    }
    g_autoptr(GRegex) regex = g_regex_new(time_pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    if (g_regex_match(regex, rest, 0, &match)) {
        TRY(read_time(out, match, err));
        int start, end;
        g_match_info_fetch_pos(match, 0, &start, &end);
        memmove(rest + start, rest + end, strlen(rest + end) + 1);
        if (!g_strstrip(rest)[0])
            return 0;
    } else if (g_str_has_suffix(rest, " UTC")) {
        rest[strlen(rest) - strlen(" UTC")] = '\0';
        clock_time_clear(out);
        out->zone = g_time_zone_new_utc();
        out->zone_source = ZONE_NAMED;
    }
    return read_date(out, rest, now, err);
}
