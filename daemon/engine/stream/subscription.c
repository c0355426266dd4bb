#include "stream/subscription.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "query/coverage.h"
#include "query/message_filter.h"
#include "query/values/attribute_notes.h"
#include "query/warnings.h"
#include "store/read/follow.h"
#include "store/where/matches.h"
#include "stream/subscription_state.h"
#include "trace/stack_frames.h"

#include <errno.h>
#include <inttypes.h>

#define KIND(kind) (1U << (kind))
#define ALL_KINDS (KIND(EVENT_GROUPS) - KIND(EVENT_GROUP_ZONE))
#define TIMED_KINDS (KIND(EVENT_GROUP_ZONE) | KIND(EVENT_GROUP_SPAN) | KIND(EVENT_GROUP_FRAME))

struct subscription {
    struct follow follow;
    struct reply *reply;
    unsigned kinds;
    uint64_t types;
    struct message_filter message_filter;
    int64_t over_ns;
    struct subscription_state *subscription_state;
    char *trouble;
    bool follows, from_now;
};

static void subscription_clear(struct subscription *subscription) {
    reply_free(subscription->reply);
    message_filter_clear(&subscription->message_filter);
    subscription_state_free(subscription->subscription_state);
    g_free(subscription->trouble);
}

/* A filter that applies to only some kinds, such as --grep, leaves out the other kinds. */
static unsigned usual_kinds(const struct question *question) {
    const struct filter *filter = &question->filter;
    unsigned implied = (question->over_ns ? TIMED_KINDS : 0) |
                       (question->grep || question->severity ? KIND(EVENT_GROUP_MESSAGE) : 0);
    bool is_narrow = filter->thread || filter->name || filter->category || filter->where;
    unsigned left_out = is_narrow ? KIND(EVENT_GROUP_PROCESS) : 0;
    for (int kind = 0; kind < EVENT_GROUPS; kind++)
        left_out |= event_groups[kind].only_if_asked ? KIND(kind) : 0;
    return implied ? implied : ALL_KINDS & ~left_out;
}

static int choose_kinds(struct subscription *subscription, const struct question *question,
                        struct error *err) {
    g_autoptr(GString) choices = g_string_new(NULL);
    for (int kind = EVENT_GROUP_ZONE; kind < EVENT_GROUPS; kind++)
        g_string_append_printf(choices, "%s ", event_groups[kind].name);
    g_string_append(choices, "all");
    subscription->kinds =
        KIND(EVENT_GROUP_LOSS) | (question->event_kinds ? 0 : usual_kinds(question));
    if (question->event_kinds && !question->event_kinds[0])
        return question_choice("kind", "", choices->str, err);
    g_auto(GStrv) names = g_strsplit(question->event_kinds ? question->event_kinds : "", ",", -1);
    for (char **name = names; *name; name++) {
        int kind;
        TRY(kind = question_choice("kind", g_strstrip(*name), choices->str, err));
        kind += EVENT_GROUP_ZONE;
        subscription->kinds |= kind == EVENT_GROUPS ? ALL_KINDS : KIND(kind);
    }
    for (int kind = 0; kind < EVENT_GROUPS; kind++)
        if (subscription->kinds & KIND(kind))
            subscription->types |=
                event_group_types(kind == EVENT_GROUP_VITAL ? EVENT_GROUP_PLOT : kind);
    /* A viewer that is told of begins must be told of every way in which a zone can leave. */
    if (subscription->kinds & KIND(EVENT_GROUP_BEGIN) &&
        subscription->kinds & KIND(EVENT_GROUP_ZONE))
        subscription->types |= EVENT_BIT(EVENT_MOVED);
    return 0;
}

static enum event_group kind_of(const struct item *item) {
    if (item->event.type == EVENT_PLOT)
        return item->track == 0 &&
                       g_str_has_prefix(process_site(item->process, item->event.site)->name,
                                        "process.")
                   ? EVENT_GROUP_VITAL
                   : EVENT_GROUP_PLOT;
    return item->event.type == EVENT_MOVED ? EVENT_GROUP_ZONE : event_kinds[item->event.type].group;
}

/* As in `query`, zones and spans are picked by their own names alone. */
static int is_picked(const struct subscription *subscription, enum event_group kind,
                     const struct item *item, struct error *err) {
    const struct event *event = &item->event;
    struct process *process = item->process;
    if (!item_meets_conditions(item))
        return false;
    if (kind == EVENT_GROUP_ZONE && event->type != EVENT_LATE_END) {
        /* Zones under the minimum duration stay in the newest chunks until those are thinned, so
         * skip them here. */
        const struct zone *zone = &item->zone;
        return zone->duration >= subscription->over_ns && process_picks_site(process, zone->site) &&
               (zone->state != ZONE_CLOSED || zone->end - zone->start >= process->min_duration);
    }
    if (kind == EVENT_GROUP_ZONE || kind == EVENT_GROUP_SPAN) {
        int64_t duration = event->type == EVENT_SPAN_BEGIN ? 0 : event_duration(event);
        return duration >= subscription->over_ns && process_picks_site(process, event->site);
    }
    if (kind == EVENT_GROUP_BEGIN)
        return process_picks_site(process, event->site);
    if (!event_zone_is_picked(item))
        return false;
    return kind == EVENT_GROUP_MESSAGE
               ? message_filter_passes(&subscription->message_filter, event, err)
               : true;
}

/* Zones that are still open are sent only when no more events can come for their process. */
static bool tells_open_zones(const struct subscription *subscription,
                             const struct process *process) {
    return !subscription->follows ||
           subscription_state_sees_end(subscription->subscription_state, process);
}

/* Sends @next and the cursor's further frames, up to @until. Returns the first frame after that. */
static const struct item *tell_frames(struct subscription *subscription, struct cursor *frames,
                                      const struct item *next, int64_t until) {
    for (; next && next->event.time <= until && !reply_failure(subscription->reply);
         next = cursor_next(frames))
        subscription_state_tell_frame(subscription->subscription_state, next,
                                      subscription->over_ns);
    return next;
}

static int tell_events(struct subscription *subscription, struct error *err) {
    struct catalog *catalog = subscription->follow.catalog;
    unsigned flags = 0;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        flags |= tells_open_zones(subscription, process) ? CURSOR_OPEN_ZONES : 0;
    /* A frame may start on a thread that --thread leaves out, so frames then get their own cursor.
     */
    uint64_t apart = catalog->filter.thread ? subscription->types & EVENT_BIT(EVENT_FRAME) : 0;
    CLEANUP(cursor_free)
    struct cursor *frames = apart ? follow_cursor(&subscription->follow, apart,
                                                  CURSOR_ALL_THREADS | CURSOR_WITHOUT_ZONES)
                                  : NULL;
    const struct item *next_frame = frames ? cursor_next(frames) : NULL;
    CLEANUP(cursor_free)
    struct cursor *cursor =
        follow_cursor(&subscription->follow, subscription->types & ~apart, flags);
    for (const struct item *item;
         !reply_failure(subscription->reply) && (item = cursor_next(cursor));) {
        next_frame = tell_frames(subscription, frames, next_frame, item->event.time);
        enum event_group kind = kind_of(item);
        if (kind == EVENT_GROUP_LOSS) {
            subscription_state_tell_loss(subscription->subscription_state, item);
            continue;
        }
        if (kind == EVENT_GROUP_FRAME) {
            subscription_state_tell_frame(subscription->subscription_state, item,
                                          subscription->over_ns);
            continue;
        }
        if (item->event.type == EVENT_END && item->zone.state == ZONE_OPEN &&
            !tells_open_zones(subscription, item->process))
            continue;
        int picked;
        TRY(picked =
                subscription->kinds & KIND(kind) ? is_picked(subscription, kind, item, err) : 0);
        if (picked && kind == EVENT_GROUP_SAMPLE)
            subscription_state_tell_sample(subscription->subscription_state, item);
        else if (picked && !event_is_wait_stack(&item->event))
            reply_add_item(subscription->reply, kind, item);
    }
    tell_frames(subscription, frames, next_frame, INT64_MAX);
    return 0;
}

static void tell_gaps(struct subscription *subscription) {
    struct catalog *catalog = subscription->follow.catalog;
    const struct time_range *trimmed = &catalog->status.trimmed;
    const struct run *run = NULL;
    POINTERS_FOR_EACH(const struct process, process, catalog->processes)
        if (!run || (subscription->follow.after_chunk < process->last_chunk &&
                     process->run->start <= trimmed->start))
            run = process->run;
    struct table *notes = reply_notes(subscription->reply);
    if (trimmed->set && run) {
        int64_t start = trimmed->start - run->start, end = trimmed->end - run->start;
        struct note *note =
            table_note_inexact(notes, NOTE_TRIMMED,
                               "retention took events before they were read, from %.3f s to %.3f s "
                               "into run %" PRId64 ".",
                               (double)start / 1e9, (double)end / 1e9, run->id);
        note_set(note_set(note_set(note, "run", run->id), "start_ns", start), "end_ns", end);
    }
    if (subscription->follow.missed_processes)
        table_note_inexact(notes, NOTE_TRIMMED, FOLLOW_MISSED_PROCESSES);
    bool damaged = warnings_of_damage(catalog, notes);
    if (trimmed->set || subscription->follow.missed_processes || damaged)
        reply_mark_gap(subscription->reply);
    g_hash_table_remove_all(catalog->status.damage);
    catalog->status.trimmed.set = false;
}

static void tell_trouble(struct subscription *subscription, struct stream_sink *sink) {
    g_autofree char *trouble = sink->trouble ? sink->trouble(sink) : NULL;
    if (trouble && !subscription->trouble)
        table_note(reply_notes(subscription->reply), NOTE_STORE_ERROR,
                   "The daemon cannot store new events: %s.", trouble);
    g_free(subscription->trouble);
    subscription->trouble = STEAL(trouble);
}

static void explain_nothing(struct subscription *subscription) {
    struct table *notes = reply_notes(subscription->reply);
    if (subscription->from_now)
        table_note(notes, NOTE_EMPTY, "That run has ended; --since 0 gives its events.");
    else if (subscription->follow.catalog->runs->len == 0)
        table_note(notes, NOTE_EMPTY, NOTHING_RECORDED);
    else
        table_note(notes, NOTE_EMPTY,
                   "No events match. Try fewer filters, or a glob such as '*name*'.");
    if (!subscription->from_now && subscription->follow.catalog->conditions)
        attribute_notes_of_filter(subscription->follow.catalog, notes);
}

static bool has_left(void *data) {
    struct stream_sink *sink = data;
    return sink->has_left && sink->has_left(sink);
}

static int keep_telling(struct subscription *subscription, struct stream_sink *sink,
                        struct error *err) {
    subscription_state_meet(subscription->subscription_state, subscription->from_now);
    for (bool is_first = true, was_quiet = true;; is_first = false) {
        TRY(tell_events(subscription, err));
        if (!reply_failure(subscription->reply))
            TRY(catalog_check(subscription->follow.catalog, err));
        subscription_state_tell_endings(subscription->subscription_state);
        tell_gaps(subscription);
        if (was_quiet)
            tell_trouble(subscription, sink);
        bool done = !subscription->follows || follow_has_ended(&subscription->follow);
        if (done && is_first && reply_is_blank(subscription->reply))
            explain_nothing(subscription);
        reply_catch_up(subscription->reply, done);
        int result = reply_failure(subscription->reply);
        if (result == 0 && done)
            return 0;
        if (result < 0 || (result = sink->wait(sink)) < 0)
            return error_set(err, result, "cannot write the output: %s", g_strerror(-result));
        was_quiet = result == 0;
        TRY(follow_step(&subscription->follow, err));
        subscription_state_meet(subscription->subscription_state, false);
    }
}

int subscription_run(const struct question *question, struct database *database,
                     struct stream_sink *sink, struct error *err) {
    __attribute__((cleanup(subscription_clear))) struct subscription subscription = {
        .reply = reply_new(sink),
        .over_ns = question->over_ns,
    };
    TRY(choose_kinds(&subscription, question, err));
    TRY(message_filter_init(&subscription.message_filter, question, err));
    struct filter filter = question->filter;
    subscription.follows = sink->wait && !filter.until.set && !filter.miss;
    subscription.from_now = subscription.follows && !filter.since.set;
    /* When starting from now, runs that have ended have nothing to send. */
    filter.all_runs &= !subscription.from_now;
    filter.live = subscription.follows && !filter.all_runs;
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, &filter, err));
    catalog->status.interrupted = has_left;
    catalog->status.interrupted_data = sink;
    subscription.subscription_state = subscription_state_new(
        catalog, subscription.reply, subscription.kinds & KIND(EVENT_GROUP_PROCESS));
    subscription.follow = follow_start(catalog, subscription.from_now);
    POINTERS_FOR_EACH(const struct run, run, catalog->runs)
        subscription.follow.missed_processes |=
            !subscription.from_now &&
            run->forgotten > (filter.since.set ? time_bound_in_run(filter.since, run) : 0);
    coverage_note(catalog, reply_notes(subscription.reply));
    return keep_telling(&subscription, sink, err);
}
