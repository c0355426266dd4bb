/* clock_time.h: dates and times of day as people type them, and as logs print them. It never
 * guesses: a text with two meanings is an error. Only profctl reads these, since it has the user's
 * time zone, and a zone's name is the name of a file. */
#pragma once

#include "base/error.h"

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

#define NS_IN_A_DAY INT64_C(86400000000000)

struct clock_time {
    bool has_day;
    int64_t day;       /* since 1970, by the zone's calendar */
    int64_t of_day;    /* the ns that the clock shows */
    int64_t precision; /* the ns that its last digit stands for */
    GTimeZone *zone;
    enum {
        ZONE_ASSUMED,
        ZONE_NAMED,
        ZONE_NOT_NEEDED
    } zone_source;        /* the last is for "now" and the like */
    char abbreviation[8]; /* such as CET, if one was given; the zone must have it at that time */
};

/* @local and @now are for what the text leaves out. Fails with -EINVAL if the text is no date or
 * time, and with -EDOM if it looks like one. Clear @out either way. */
int clock_time_parse(struct clock_time *out, const char *text, GTimeZone *local, int64_t now,
                     struct error *err);
void clock_time_clear(struct clock_time *time);

/* As ns since 1970. Fails if the zone's clocks skipped that time, or showed it twice. */
int clock_time_to_unix(const struct clock_time *time, int64_t *unix_ns, struct error *err);
/* The first moment of @day at which the clocks of @zone have reached @of_day. */
int64_t clock_time_first(GTimeZone *zone, int64_t day, int64_t of_day);
int64_t clock_time_day_of(GTimeZone *zone, int64_t unix_ns);
int64_t clock_time_offset(GTimeZone *zone, int64_t unix_ns); /* from UTC, in ns */
/* 2027-01-04. The caller frees it. */
char *clock_time_format_day(int64_t day);
