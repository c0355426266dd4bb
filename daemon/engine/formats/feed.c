#include "formats/feed.h"

#include "base/map.h"
#include "base/text.h"
#include "formats/feed_company.h"
#include "query/scope.h"
#include "query/sieve.h"
#include "store/follow.h"

#include <errno.h>
#include <inttypes.h>

#define KIND(kind) (1U << (kind))
#define ALL_KINDS (KIND(FEED_KINDS) - 1)
#define ONLY_IF_ASKED                                                                              \
    (KIND(FEED_BEGIN) | KIND(FEED_VITAL) | KIND(FEED_SAMPLE) | KIND(FEED_SCHEDULE))
#define TIMED_KINDS (KIND(FEED_ZONE) | KIND(FEED_SPAN) | KIND(FEED_FRAME))

const struct question_kind feed_question = {.name = "subscribe", .options = FEED_OPTIONS};

struct feed {
    struct follow follow;
    struct reply *reply;
    unsigned kinds;
    uint32_t types;
    struct sieve sieve;
    int64_t longer_ns;
    struct company *company;
    char *trouble;
    bool follows, from_now;
};

static void feed_clear(struct feed *feed) {
    reply_free(feed->reply);
    sieve_clear(&feed->sieve);
    company_free(feed->company);
    g_free(feed->trouble);
}

/* A filter that only some kinds have leaves out the others. */
static unsigned usual_kinds(const struct question *question) {
    const struct filter *filter = &question->filter;
    unsigned implied = (question->longer_ns ? TIMED_KINDS : 0) |
                       (question->grep || question->severity ? KIND(FEED_MESSAGE) : 0);
    bool is_narrow = filter->thread || filter->name || filter->category;
    return implied ? implied : ALL_KINDS & ~(ONLY_IF_ASKED | (is_narrow ? KIND(FEED_PROCESS) : 0));
}

static int choose_kinds(struct feed *feed, const struct question *question, struct error *err) {
    g_autoptr(GString) choices = g_string_new(NULL);
    for (int kind = 0; kind < FEED_KINDS; kind++)
        g_string_append_printf(choices, "%s ", feed_kinds[kind].name);
    g_string_append(choices, "all");
    feed->kinds = KIND(FEED_LOSS) | (question->event_kinds ? 0 : usual_kinds(question));
    if (question->event_kinds && !question->event_kinds[0])
        return question_choice("kind", "", choices->str, err);
    g_auto(GStrv) names = g_strsplit(question->event_kinds ? question->event_kinds : "", ",", -1);
    for (char **name = names; *name; name++) {
        int kind;
        TRY(kind = question_choice("kind", g_strstrip(*name), choices->str, err));
        feed->kinds |= kind == FEED_KINDS ? ALL_KINDS : KIND(kind);
    }
    for (int kind = 0; kind < FEED_KINDS; kind++)
        feed->types |= feed->kinds & KIND(kind) ? feed_kinds[kind].types : 0;
    /* A viewer that is told of begins must be told of every way in which a zone can leave. */
    if (feed->kinds & KIND(FEED_BEGIN) && feed->kinds & KIND(FEED_ZONE))
        feed->types |= EVENT_BIT(EVENT_MOVED);
    return 0;
}

static enum feed_kind kind_of(const struct item *item) {
    if (item->event.type == EVENT_PLOT)
        return item->track == 0 &&
                       g_str_has_prefix(process_site(item->process, item->event.site)->name,
                                        "process.")
                   ? FEED_VITAL
                   : FEED_PLOT;
    for (enum feed_kind kind = 0; kind < FEED_KINDS; kind++)
        if (feed_kinds[kind].types & EVENT_BIT(item->event.type))
            return kind;
    return FEED_ZONE;
}

/* As in `query`, zones and spans are picked by their own names alone. */
static int is_picked(const struct feed *feed, enum feed_kind kind, const struct item *item,
                     struct error *err) {
    const struct event *event = &item->event;
    struct process *process = item->process;
    if (kind == FEED_ZONE && event->type != EVENT_LATE_END) {
        /* Short zones linger in the newest chunks until those are thinned. */
        const struct zone *zone = &item->zone;
        return zone->duration >= feed->longer_ns && process_picks_site(process, zone->site) &&
               (zone->state != ZONE_CLOSED || zone->end - zone->start >= process->min_duration);
    }
    if (kind == FEED_ZONE || kind == FEED_SPAN) {
        uint64_t duration = kind == FEED_ZONE               ? event->a
                            : event->type == EVENT_SPAN_END ? event->b
                                                            : 0;
        return (int64_t)duration >= feed->longer_ns && process_picks_site(process, event->site);
    }
    if (kind == FEED_BEGIN || kind == FEED_FRAME)
        return process_picks_site(process, event->site);
    if (!scope_picks_zone(item))
        return false;
    return kind == FEED_MESSAGE ? sieve_passes(&feed->sieve, event, err) : true;
}

/* Zones that are still open are told when nothing more will be heard of them. */
static bool tells_open_zones(const struct feed *feed, const struct process *process) {
    return !feed->follows || company_sees_end(feed->company, process);
}

static int tell_events(struct feed *feed, struct error *err) {
    unsigned flags = 0;
    POINTERS_FOR_EACH(const struct process, process, feed->follow.selection->processes)
        flags |= tells_open_zones(feed, process) ? CURSOR_OPEN_ZONES : 0;
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_new(feed->follow.selection, feed->types, flags);
    for (const struct item *item; !reply_failure(feed->reply) && (item = cursor_next(cursor));) {
        enum feed_kind kind = kind_of(item);
        if (kind == FEED_LOSS) {
            company_tell_loss(feed->company, item);
            continue;
        }
        if (item->event.type == EVENT_END && item->zone.state == ZONE_OPEN &&
            !tells_open_zones(feed, item->process))
            continue;
        int picked;
        TRY(picked = feed->kinds & KIND(kind) ? is_picked(feed, kind, item, err) : 0);
        if (picked && kind == FEED_FRAME)
            company_tell_frame(feed->company, item, feed->longer_ns);
        else if (picked && kind == FEED_SAMPLE)
            company_tell_sample(feed->company, item);
        else if (picked)
            reply_add_item(feed->reply, kind, item);
    }
    return 0;
}

static void tell_gaps(struct feed *feed) {
    struct selection *selection = feed->follow.selection;
    const struct time_range *trimmed = &selection->trimmed;
    const struct run *run = NULL;
    POINTERS_FOR_EACH(const struct process, process, selection->processes)
        if (!run ||
            (process->after_chunk < process->last_chunk && process->run->start <= trimmed->start))
            run = process->run;
    if (trimmed->set && run)
        reply_note(feed->reply,
                   "Inexact: retention took events before they were read, from %.3f s to %.3f s "
                   "into run %" PRId64 ".",
                   (double)(trimmed->start - run->start) / 1e9,
                   (double)(trimmed->end - run->start) / 1e9, run->id);
    if (feed->follow.missed_processes)
        reply_note(feed->reply,
                   "Inexact: retention or `profctl rm` took whole processes before they "
                   "were read.");
    unsigned damaged = g_hash_table_size(selection->damage);
    if (damaged)
        reply_note(feed->reply, "Inexact: %u damaged %s of the store %s skipped.", damaged,
                   text_plural(damaged, "chunk", "chunks"), text_plural(damaged, "was", "were"));
    if (trimmed->set || feed->follow.missed_processes || damaged)
        reply_mark_gap(feed->reply);
    g_hash_table_remove_all(selection->damage);
}

static void tell_trouble(struct feed *feed, struct outlet *outlet) {
    g_autofree char *trouble = outlet->trouble ? outlet->trouble(outlet) : NULL;
    if (trouble && !feed->trouble)
        reply_note(feed->reply, "The daemon cannot store new events: %s.", trouble);
    g_free(feed->trouble);
    feed->trouble = STEAL(trouble);
}

static void explain_nothing(struct feed *feed) {
    struct selection *selection = feed->follow.selection;
    if (feed->from_now)
        reply_note(feed->reply, "That run has ended; --since 0 gives its events.");
    else if (selection->runs->len == 0)
        reply_note(feed->reply,
                   "Nothing has been recorded yet. Try `profctl record -- ./program`.");
    else
        reply_note(feed->reply, "No events match. Try fewer filters, or a glob such as '*name*'.");
}

static bool has_left(void *data) {
    struct outlet *outlet = data;
    return outlet->has_left && outlet->has_left(outlet);
}

static int keep_telling(struct feed *feed, struct outlet *outlet, struct error *err) {
    company_meet(feed->company, feed->from_now);
    for (bool is_first = true, was_quiet = true;; is_first = false) {
        TRY(tell_events(feed, err));
        if (!reply_failure(feed->reply))
            TRY(selection_check(feed->follow.selection, err));
        company_tell_endings(feed->company);
        tell_gaps(feed);
        if (was_quiet)
            tell_trouble(feed, outlet);
        bool done = !feed->follows || follow_has_ended(&feed->follow);
        if (done && is_first && reply_is_blank(feed->reply))
            explain_nothing(feed);
        reply_catch_up(feed->reply, done);
        int result = reply_failure(feed->reply);
        if (result == 0 && done)
            return 0;
        if (result < 0 || (result = outlet->wait(outlet)) < 0)
            return error_set(err, result, "cannot write the output: %s", g_strerror(-result));
        was_quiet = result == 0;
        TRY(follow_step(&feed->follow, err));
        company_meet(feed->company, false);
    }
}

int feed_run(const struct question *question, struct database *database, struct outlet *outlet,
             struct error *err) {
    __attribute__((cleanup(feed_clear))) struct feed feed = {
        .reply = reply_new(outlet),
        .longer_ns = question->longer_ns,
    };
    TRY(choose_kinds(&feed, question, err));
    TRY(sieve_init(&feed.sieve, question, err));
    struct filter filter = question->filter;
    if (filter.since.set && filter.until.set && filter.since.from_end == filter.until.from_end &&
        (filter.since.from_end ? filter.since.ns < filter.until.ns
                               : filter.since.ns > filter.until.ns))
        return error_set(err, -EINVAL, "--since is later than --until");
    feed.follows = outlet->wait && !filter.until.set;
    feed.from_now = feed.follows && !filter.since.set;
    /* From now, the runs that have ended have nothing to give. */
    filter.all_runs &= !feed.from_now;
    filter.live = feed.follows && !filter.all_runs;
    CLEANUP(selection_free) struct selection *selection = NULL;
    TRY(selection_new(&selection, database, &filter, err));
    selection->interrupted = has_left;
    selection->interrupted_data = outlet;
    feed.company = company_new(selection, feed.reply, feed.kinds & KIND(FEED_PROCESS));
    feed.follow = follow_start(selection, feed.from_now);
    POINTERS_FOR_EACH(const struct run, run, selection->runs)
        feed.follow.missed_processes |=
            !feed.from_now &&
            run->forgotten > (!filter.since.set       ? 0
                              : filter.since.from_end ? run->end - filter.since.ns
                                                      : run->start + filter.since.ns);
    return keep_telling(&feed, outlet, err);
}
