/* Periods, held against the model, before and after retention. */
#include "stream.h"

#include "base/map.h"
#include "store/read/periods.h"
#include "store/retention/removal.h"

#include <criterion/criterion.h>

struct checker {
    struct stream *stream;
    int64_t offset;
    int64_t count, total, longest; /* of the present period; the last is of closed zones */
    int64_t all_counts, all_totals, exact_periods, divided_periods;
};

static void add(void *data, struct process *process, const struct site_stats *stats) {
    (void)process;
    struct checker *checker = data;
    checker->count += stats->sums[STAT_COUNT];
    checker->total += stats->sums[STAT_TOTAL];
    checker->longest = MAX(checker->longest, stats->finished.max);
}

/* Returns the count of the calls that ended in that time. */
static int64_t ask_model(const struct model *model, int64_t since, int64_t until, int64_t *total,
                         int64_t *longest) {
    int64_t count = *total = *longest = 0;
    POINTERS_FOR_EACH(const struct model_zone, zone, model->zones) {
        if (zone->state == ZONE_OPEN || zone->end < since || zone->end > until)
            continue;
        int64_t duration = model_measure(zone, 0, TRACE_MAX_TIME).duration;
        count++;
        *total += duration;
        *longest = MAX(*longest, zone->state == ZONE_CLOSED ? duration : 0);
    }
    for (int track = 0; track < MODEL_TRACKS; track++) {
        ARRAY_FOR_EACH(const struct event, event, model->tracks[track].events) {
            bool is_late = event->type == EVENT_LATE_END;
            if ((event->type != EVENT_SPAN_END && !is_late) || event->time < since ||
                event->time > until)
                continue;
            /* An abandoned zone was counted then, with the time that it had run. */
            bool was_counted = is_late && event->flags == LATE_AFTER_ABANDON;
            int64_t duration = (int64_t)(is_late ? event->a : event->b);
            count += !was_counted;
            *total += duration - (was_counted ? (int64_t)event->b : 0);
            *longest = MAX(*longest, duration);
        }
    }
    return count;
}

static void end_period(void *data, const struct period *period) {
    struct checker *checker = data;
    int64_t total, longest;
    int64_t count = ask_model(&checker->stream->model, period->start - checker->offset,
                              period->end - 1 - checker->offset, &total, &longest);
    if (!period->coarsest &&
        (checker->count != count || checker->total != total || checker->longest != longest))
        cr_assert_fail("seed %u, at %ld: %ld calls of %ld ns, not %ld of %ld",
                       checker->stream->shape.seed, (long)period->start, (long)checker->count,
                       (long)checker->total, (long)count, (long)total);
    ++*(period->coarsest ? &checker->divided_periods : &checker->exact_periods);
    checker->all_counts += checker->count;
    checker->all_totals += checker->total;
    checker->count = checker->total = checker->longest = 0;
}

static struct checker check(struct stream *stream, int64_t since, int64_t until, int n_periods) {
    CLEANUP(catalog_free) struct catalog *catalog = stream_select(stream, since, until);
    struct checker checker = {stream, run_unix_offset(catalog->runs->pdata[0])};
    struct time_range span = periods_span(catalog);
    int64_t length = (span.end - span.start) / n_periods + 1;
    struct periods periods = {span.start - length / 3, length};
    cr_assert_not(
        periods_read(catalog, periods, &(struct period_visitor){add, end_period, &checker}));
    cr_assert_eq(checker.exact_periods + checker.divided_periods, periods_count(catalog, periods));
    cr_assert_eq(g_hash_table_size(catalog->status.damage), 0);
    int64_t total, longest, count = ask_model(&stream->model, since, until, &total, &longest);
    if (since == 0 || !checker.divided_periods)
        cr_assert(checker.all_counts == count && checker.all_totals == total,
                  "seed %u: %ld, not %ld", stream->shape.seed, (long)checker.all_counts,
                  (long)count);
    return checker;
}

static void take_some(struct stream *stream, const char *windows,
                      void (*take)(struct database *database, int64_t window)) {
    database_begin_writing(stream->database);
    for (int64_t id; (id = EXECUTE(stream->database, windows));)
        take(stream->database, id);
    cr_assert_eq(database_commit(stream->database, &(struct error){0}), 0);
}

Test(periods, each_call_counts_once_in_the_period_in_which_it_ends) {
    for (uint32_t seed = 1; seed <= 4; seed++) {
        CLEANUP(stream_free)
        struct stream *stream = stream_new((struct stream_shape){seed, 3000, 3, 8 * (int)seed});
        /* A damaged summary gives way to what it was made from. */
        EXECUTE(stream->database, "UPDATE window SET tallies = x'00' WHERE ? AND id % 3 = 0",
                INTEGER(seed == 4));
        for (int n_periods = 1; n_periods < 500; n_periods *= 7) {
            int64_t a = stream_random_time(stream), b = stream_random_time(stream);
            cr_assert_eq(check(stream, 0, TRACE_MAX_TIME, n_periods).divided_periods, 0);
            cr_assert_eq(check(stream, MIN(a, b), MAX(a, b), n_periods).divided_periods, 0);
        }
    }
}

Test(periods, a_period_that_rests_on_divided_summaries_is_marked_and_no_call_is_lost) {
    CLEANUP(stream_free) struct stream *stream = stream_new((struct stream_shape){5, 3000, 3, 8});
    take_some(stream, "SELECT id FROM window WHERE leaf AND kept = 2 AND id < 80",
              removal_drop_events);
    for (int round = 0; round < 2; round++) {
        struct checker checker = check(stream, 0, TRACE_MAX_TIME, 50);
        cr_assert(checker.exact_periods > 0 && checker.divided_periods > 0);
        take_some(stream, "SELECT id FROM window WHERE NOT leaf AND kept = 1", removal_coarsen);
    }
    CLEANUP(stream_free)
    struct stream *thinned = stream_new((struct stream_shape){6, 3000, 3, 40, .min_duration = 500});
    cr_assert_gt(check(thinned, 0, TRACE_MAX_TIME, 50).divided_periods, 0);
}
