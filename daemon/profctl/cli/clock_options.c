#include "cli/clock_options.h"

#include "base/clock_time.h"
#include "base/map.h"
#include "cli/ask.h"
#include "proto/quantity.h"
#include "query/answers.h"

#include <errno.h>
#include <inttypes.h>

#define LAST_DATE (INT64_MAX / 2) /* as in run_unix_offset() */

struct clock_option {
    const char *name;
    const char *text; /* NULL unless it is given, and is no duration */
    struct clock_time time;
};

struct clock_options {
    GHashTable *values;
    const char *store;
    bool is_fleet;
    GStringChunk *texts;
    struct clock_option since, until, at;
};

static void clock_options_clear(struct clock_options *options) {
    clock_time_clear(&options->since.time);
    clock_time_clear(&options->until.time);
    clock_time_clear(&options->at.time);
}

static int blame(const struct clock_option *option, int result, struct error *err) {
    if (result == -EINVAL)
        return error_set(err, result,
                         "--%s takes a time with a unit, such as 1.5s or -10min, or a clock time, "
                         "such as 07:00:20 or '2027-01-04 07:00', not '%s'",
                         option->name, option->text);
    struct error cause = *err;
    return error_set(err, -EINVAL, "--%s '%s': %s", option->name, option->text, cause.text);
}

static int parse(struct clock_option *option, GHashTable *values, int64_t now, struct error *err) {
    const char *text = g_hash_table_lookup(values, option->name);
    const char *length = text && text[0] == '-' ? text + 1 : text;
    if (!text || quantity_parse_time(length, strlen(length), &(uint64_t){0}))
        return 0;
    option->text = text;
    g_autoptr(GTimeZone) local = g_time_zone_new_local();
    int result = clock_time_parse(&option->time, text, local, now, err);
    return result < 0 ? blame(option, result, err) : 0;
}

static bool lacks_day(const struct clock_option *option) {
    return option->text && !option->time.has_day;
}

static int64_t on_day(const struct clock_option *option, int64_t day) {
    return clock_time_first(option->time.zone, day, option->time.of_day);
}

/* Gives @option the day on which it comes next after @other, or with a @direction of -1, last
 * before it. If that is over half a day away, the two are more likely in the wrong order. */
static int64_t day_beside(const struct clock_option *option, int64_t other, int direction) {
    int64_t day = clock_time_day_of(option->time.zone, other);
    bool is_in_order = (on_day(option, day) - other) * direction >= 0;
    bool crosses_midnight = ABS(on_day(option, day + direction) - other) <= NS_IN_A_DAY / 2;
    return !is_in_order && crosses_midnight ? day + direction : day;
}

/* Adds the times of the runs that the other options pick to @runs, as struct time_range. */
static int list_runs(const struct clock_options *options, GArray *runs, struct error *err) {
    g_autoptr(GHashTable) filters = g_hash_table_new(g_str_hash, g_str_equal);
    for (const struct flag *flag = question_options; flag->name; flag++)
        if (question_kind_takes(&question_runs, flag->name) && strcmp(flag->name, "top") != 0 &&
            g_hash_table_contains(options->values, flag->name))
            g_hash_table_insert(filters, (void *)flag->name,
                                g_hash_table_lookup(options->values, flag->name));
    CLEANUP(table_free) struct table *table = table_new(NULL);
    TRY(ask_question(&question_runs, filters, options->store, table, err));
    for (size_t row = 0; row < table_rows(table); row++) {
        int64_t start = CLAMP(table_get(table, row, "start_unix_ns").integer, 0, LAST_DATE);
        int64_t end = CLAMP(table_get(table, row, "end_unix_ns").integer, start, LAST_DATE);
        g_array_append_vals(runs, &(struct time_range){true, start, end}, 1);
    }
    return 0;
}

/* What @option would pick of @day. A bound that stands alone reaches to that day's start or end. */
static struct time_range reading_on(const struct clock_options *options,
                                    const struct clock_option *option, int64_t day) {
    int64_t moment = on_day(option, day);
    struct time_range range = {true, moment, moment};
    if (option == &options->until)
        range.start = clock_time_first(option->time.zone, day, 0);
    else if (option == &options->since && lacks_day(&options->until))
        range.end = on_day(&options->until, day_beside(&options->until, moment, 1)) +
                    options->until.time.precision;
    else if (option == &options->since)
        range.end = clock_time_first(option->time.zone, day + 1, 0) - 1;
    return range;
}

static bool overlaps(struct time_range range, int64_t start, int64_t end) {
    return range.start <= end && range.end >= start;
}

/* The days on which @option would pick a part of some run. A day on which it lies before or after
 * all the runs, and so would leave nothing out, yields to one on which it lies inside a run. */
static struct time_range possible_days(const struct clock_options *options,
                                       const struct clock_option *option, const GArray *runs,
                                       struct time_range all) {
    struct time_range days = {0}, inner_days = {0};
    bool is_in_a_run = false, stands_alone = !lacks_day(&options->since) || !options->until.text;
    GTimeZone *zone = option->time.zone;
    ARRAY_FOR_EACH(const struct time_range, run, runs) {
        int64_t last = clock_time_day_of(zone, run->end);
        for (int64_t day = clock_time_day_of(zone, run->start) - 1; day <= last; day++) {
            if (!overlaps(reading_on(options, option, day), run->start, run->end))
                continue;
            int64_t moment = on_day(option, day);
            time_range_widen(&days, day, day);
            if (overlaps(all, moment, moment))
                time_range_widen(&inner_days, day, day);
            is_in_a_run |= overlaps(*run, moment, moment);
        }
    }
    return is_in_a_run && stands_alone ? inner_days : days;
}

static int64_t nearest_day(const struct clock_option *option, int64_t moment) {
    return clock_time_day_of(option->time.zone, moment - option->time.of_day + NS_IN_A_DAY / 2);
}

static int choose_day(const struct clock_options *options, struct clock_option *option,
                      struct error *err) {
    if (options->is_fleet)
        return blame(option, error_set(err, -EDOM, "it is ambiguous in a fleet; add a date"), err);
    g_autoptr(GArray) runs = g_array_new(FALSE, FALSE, sizeof(struct time_range));
    TRY(list_runs(options, runs, err));
    struct time_range all = {0};
    ARRAY_FOR_EACH(const struct time_range, run, runs)
        time_range_widen(&all, run->start, run->end);
    struct time_range days = possible_days(options, option, runs, all);
    if (days.start != days.end) {
        g_autofree char *first = clock_time_format_day(days.start);
        g_autofree char *last = clock_time_format_day(days.end);
        error_format(err,
                     "it is ambiguous, since the recordings run from %s to %s; add a date, as "
                     "in '%s %s'",
                     first, last, last, option->text);
        return blame(option, -EDOM, err);
    }
    option->time.day =
        days.set ? days.start : nearest_day(option, all.set ? all.end : g_get_real_time() * 1000);
    option->time.has_day = true;
    return 0;
}

static int choose_days(struct clock_options *options, struct error *err) {
    struct clock_option *since = &options->since, *until = &options->until;
    if (lacks_day(since) && until->time.has_day)
        since->time.day = day_beside(since, on_day(until, until->time.day), -1);
    else if (lacks_day(since))
        TRY(choose_day(options, since, err));
    if (lacks_day(until) && since->text)
        until->time.day = day_beside(until, on_day(since, since->time.day), 1);
    else if (lacks_day(until))
        TRY(choose_day(options, until, err));
    return lacks_day(&options->at) ? choose_day(options, &options->at, err) : 0;
}

/* In "07:00..08:00 UTC", the zone may be meant for both times or for one. */
static int check_zone(const struct clock_option *option, const struct clock_option *other,
                      struct error *err) {
    if (!option->text || option->time.zone_source != ZONE_ASSUMED ||
        other->time.zone_source != ZONE_NAMED)
        return 0;
    int64_t moment = on_day(other, other->time.day);
    if (clock_time_offset(option->time.zone, moment) == clock_time_offset(other->time.zone, moment))
        return 0;
    error_format(err, "it is ambiguous, since only --%s names a time zone; name one in both",
                 other->name);
    return blame(option, -EDOM, err);
}

/* An --until is the last moment before the time that it names. With @is_whole, it is the last of
 * that day, minute or second. */
static int rewrite(struct clock_options *options, struct clock_option *option, bool is_whole,
                   struct error *err) {
    if (!option->text)
        return 0;
    bool is_day = option->time.precision == NS_IN_A_DAY;
    option->time.day += is_whole && is_day;
    int64_t ns;
    int result = clock_time_to_unix(&option->time, &ns, err);
    if (result < 0)
        return blame(option, result, err);
    ns += (is_whole && !is_day ? option->time.precision : 0) - (option == &options->until);
    ns = MAX(ns, 0);
    g_autofree char *text =
        g_strdup_printf("@%" PRId64 ".%09" PRId64, ns / 1000000000, ns % 1000000000);
    g_hash_table_insert(options->values, (void *)option->name,
                        g_string_chunk_insert(options->texts, text));
    return 0;
}

int clock_options_resolve(GHashTable *values, const char *store, bool is_fleet, GStringChunk *texts,
                          struct error *err) {
    __attribute__((cleanup(clock_options_clear))) struct clock_options options = {
        values, store, is_fleet, texts, {"since"}, {"until"}, {"at"}};
    int64_t now = g_get_real_time() * 1000;
    TRY(parse(&options.since, values, now, err));
    TRY(parse(&options.until, values, now, err));
    TRY(parse(&options.at, values, now, err));
    TRY(choose_days(&options, err));
    TRY(check_zone(&options.since, &options.until, err));
    TRY(check_zone(&options.until, &options.since, err));
    /* `tail` and `misses` cut their times short, and the event that they printed must be picked. */
    bool is_whole =
        options.until.time.precision <= 1000 || !g_strcmp0(options.since.text, options.until.text);
    TRY(rewrite(&options, &options.since, false, err));
    TRY(rewrite(&options, &options.until, is_whole, err));
    return rewrite(&options, &options.at, false, err);
}
