/* postmortem: how each process ended, and what its threads were doing. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/event_text.h"
#include "query/locks/deadlocks.h"
#include "query/locks/lock_place.h"
#include "query/postmortem/final_state.h"
#include "query/warnings.h"
#include "store/db/schema.h"
#include "store/read/attributes.h"
#include "store/read/call_stack.h"
#include "store/where/matches.h"
#include "table/top_n.h"
#include "trace/crash.h"

#include <inttypes.h>

enum { USUAL_THREADS = 12, USUAL_LAST = 5, USUAL_FRAMES = 24, MAX_LAST = 100000 };

/* One row. What does not apply is left zero, and becomes null. */
struct line {
    const char *kind, *name, *state, *text;
    const struct site *site;
    const struct track_info *track;
    int64_t time;
    struct cell duration, depth, value;
    uint64_t address;
    bool has_address; /* even if that is 0 */
    const char *attributes;
};

struct postmortem_report {
    struct table *table;
    struct process *process;
    int64_t limit; /* of threads and of spans; if there is one, deep stacks are shortened too */
};

static void add_columns(struct catalog *catalog, struct table *table) {
    TABLE_COLUMNS(table, {"label", "WHAT", .style = STYLE_FOR_PEOPLE},
                  {"ago", "    AGO", .style = STYLE_FOR_PEOPLE | STYLE_IF_ANY}, {"kind"}, {"name"},
                  {"state"}, {"text"}, {"time_ns"}, {"duration_ns"}, {"depth"}, {"value"},
                  {"address"}, {"file"}, {"line"}, WHERE_COLUMN, {"tid"}, {"thread"},
                  {"run", catalog->runs->len > 1 ? "RUN" : NULL}, {"pid"}, {"process"},
                  {"attributes"});
}

static __attribute__((format(printf, 3, 4))) void
add_line(const struct postmortem_report *report, struct line line, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *label = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    const struct process *process = report->process;
    const struct site *site = line.site;
    int64_t ago = MAX(process_range_end(process) - line.time, 0);
    g_autofree char *age = g_strdup_printf("%7s", text_duration(ago).text);
    TABLE_ROW(
        report->table, CELL_STRING(label), CELL_STRING(site && line.time ? age : ""),
        CELL_STRING(line.kind), CELL_STRING(site && !line.name ? site->name : line.name),
        CELL_STRING(line.state), CELL_STRING(line.text),
        line.time ? CELL_TIME(process, line.time) : CELL_NONE, line.duration, line.depth,
        line.value,
        CELL_STRING(line.address || line.has_address ? label_of_address(line.address).text : NULL),
        CELL_STRING(site ? site->file : NULL), site ? CELL_INT(site->line) : CELL_NONE,
        CELL_STRING(site ? label_of_place(site).text : ""),
        line.track ? CELL_INT(line.track->tid) : CELL_NONE,
        CELL_STRING(line.track ? line.track->name : NULL), PROCESS_CELLS(process),
        CELL_STRING(line.attributes));
}

/* Adds an open zone or span, with its text, value and attributes. */
static void add_open_line(const struct postmortem_report *report, struct line line, int indent,
                          const char *words, const struct zone_extras *extras) {
    g_autofree char *text = extras && extras->text.length
                                ? g_strndup((const char *)extras->text.data, extras->text.length)
                                : NULL;
    g_autofree char *json = attributes_json(report->process, extras);
    g_autofree char *attributes = attributes_text(report->process, extras);
    line.state = "open";
    line.text = text;
    line.value = extras && extras->has_value ? CELL_INT(extras->value) : CELL_NONE;
    line.attributes = json;
    add_line(report, line, "%*s%s %s%s%s%s%s%s", indent, "", words, line.site->name,
             json ? " [" : "", attributes ?: "", json ? "]" : "", text ? ": " : "", text ?: "");
}

static void add_open_zones(const struct postmortem_report *report,
                           const struct thread_state *thread_state,
                           const struct track_info *track) {
    enum { MAX_INDENT = 8, OUTER_SHOWN = 8, INNER_SHOWN = 16 };
    struct process *process = report->process;
    bool picked = false;
    uint32_t open = thread_state->zone_tracker ? thread_state->zone_tracker->depth : 0;
    bool shortened = report->limit < INT64_MAX && open > OUTER_SHOWN + INNER_SHOWN;
    if (shortened)
        table_note(report->table, NOTE_MORE_ROWS,
                   "%s had %s zones open; --top 0 shows those in the middle too.",
                   label_of_thread(track).text, text_count(open).text);
    for (uint32_t depth = 0; depth < open; depth++) {
        struct zone zone;
        zone_tracker_measure(thread_state->zone_tracker, depth, process_range_end(process), &zone);
        const struct site *site = process_site(process, zone.site);
        picked |= process_picks_site(process, zone.site);
        if (!picked || zone.state != ZONE_OPEN ||
            !process_picks_position(process, position_of_zone(track->id, &zone)) ||
            (shortened && depth >= OUTER_SHOWN && depth < open - INNER_SHOWN))
            continue;
        add_open_line(report,
                      (struct line){"zone", .site = site, .track = track, .time = zone.start,
                                    .duration = CELL_INT(zone.duration), .depth = CELL_INT(depth)},
                      4 + (int)MIN(depth, MAX_INDENT), "in", zone.extras);
    }
}

static void add_lock(const struct postmortem_report *report, const struct lock_thread *thread,
                     const struct lock_start *start) {
    const struct lock *lock = thread->lock;
    const char *name = process_site(lock->process, lock->site)->name;
    struct lock_place place = lock_place_of_start(start);
    bool waits = start == &thread->wait;
    const struct lock_thread *holder =
        waits && lock->holders.head ? lock->holders.head->data : NULL;
    g_autoptr(GString) text = g_string_new(start->mode == MODE_SHARED ? "shared" : "");
    if (holder)
        g_string_append_printf(
            text, "%sheld by %s%s", text->len ? ", " : "",
            label_of_thread_beside(process_track(lock->process, holder->key.track),
                                   process_track(lock->process, thread->key.track))
                .text,
            lock->holders.length > 1 ? " and others" : "");
    add_line(report,
             (struct line){"lock", name, waits ? "waiting" : "held", text->len ? text->str : NULL,
                           &place.site, process_track(lock->process, thread->key.track),
                           start->time,
                           CELL_INT(MAX(process_range_end(lock->process) - start->time, 0)),
                           .address = lock->address},
             "    %s %s@%06x%s%s", waits ? "WAITS for" : "HOLDS", name,
             (unsigned)(lock->address & 0xffffff), text->len ? ", " : "", text->str);
}

static bool may_be_deadlocked(const struct final_state *final_state) {
    POINTERS_FOR_EACH(const struct lock_thread, thread, final_state->locks->threads)
        if (thread->wait.call_site)
            return true;
    return final_state->locks_from && deadlocks_are_possible(final_state->process);
}

/* The rows of one deadlock have the same value. */
static void add_deadlocks(const struct postmortem_report *report) {
    struct deadlocks deadlocks = deadlocks_read(report->process);
    for (guint i = 0; i < deadlocks.found->len; i++) {
        const struct deadlock *deadlock = &g_array_index(deadlocks.found, struct deadlock, i);
        ARRAY_FOR_EACH(const struct deadlock_link, link, deadlock->links) {
            const struct lock_thread *waiter = link->waiter;
            struct process *process = waiter->lock->process;
            const char *name = process_site(process, waiter->lock->site)->name;
            struct lock_place place = lock_place_of_start(&waiter->wait);
            const struct track_info *waiting = process_track(process, waiter->key.track),
                                    *blocking = process_track(process, link->blocker->key.track);
            g_autofree char *text = deadlock_link_text(deadlock, link);
            add_line(report,
                     (struct line){"deadlock", name, deadlock_kind_name(deadlock->kind), text,
                                   &place.site, waiting, waiter->wait.time,
                                   CELL_INT(process_range_end(report->process) - waiter->wait.time),
                                   .value = CELL_INT(i + 1), .address = waiter->lock->address},
                     "  %8s %s → %s → %s%s",
                     link == (void *)deadlock->links->data ? "DEADLOCK" : "",
                     label_of_thread_beside(waiting, blocking).text, name,
                     label_of_thread_beside(blocking, waiting).text,
                     deadlock->kind == DEADLOCK_ORPHANED ? " (exited)" : "");
        }
    }
    deadlocks_note_found(&deadlocks, report->process, report->table);
    deadlocks_clear(&deadlocks);
}

static struct site site_of_frame(const struct stack_frame *frame) {
    return (struct site){.name = frame->name, .file = frame->file, .line = frame->line};
}

static void add_frames(const struct postmortem_report *report, const struct call_stack *stack,
                       const struct track_info *track) {
    for (int depth = 0; stack; stack = stack->callers, depth++) {
        if (depth == USUAL_FRAMES && report->limit < INT64_MAX) {
            table_note(report->table, NOTE_MORE_ROWS,
                       "The stack of %s goes on; --top 0 shows all of it.",
                       label_of_thread(track).text);
            return;
        }
        struct site site = site_of_frame(stack->frame);
        add_line(report,
                 (struct line){"frame", .state = stack->frame->is_inlined ? "inlined" : NULL,
                               .site = &site, .track = track, .depth = CELL_INT(depth)},
                 "    #%d %s", depth, site.name);
    }
}

/* The crash's own place is the innermost line of the user's code, and not one in abort(). */
static void add_crash(const struct postmortem_report *report, const struct saved_event *crash) {
    const struct event *event = &crash->event;
    const struct track_info *track = process_track(report->process, crash->track);
    const struct call_stack *stack = call_stack_of(report->process, event->stack);
    const struct site *signal = process_site(report->process, event->site);
    struct site site = stack ? site_of_frame(call_stack_own_part(stack)->frame) : *signal;
    bool has_address = crash_has_address(event);
    add_line(report,
             (struct line){"crash", signal->name, crash_reason(event), stack ? site.name : NULL,
                           &site, track, event->time, .value = CELL_INT(event->flags),
                           .address = event->a, .has_address = has_address},
             "  CRASH %s on %s: %s%s%s", signal->name, label_of_thread(track).text,
             crash_reason(event), has_address ? " at " : "",
             has_address ? label_of_address(event->a).text : "");
    add_frames(report, stack, track);
}

static void add_last_event(const struct postmortem_report *report, const struct last_event *last,
                           const struct track_info *track) {
    const struct event *event = &last->event;
    g_autofree char *words = event_describe(report->process, event, last->duration);
    bool has_address = EVENT_BIT(event->type) &
                       (EVENT_BIT(EVENT_ALLOC) | EVENT_BIT(EVENT_FREE) | EVENT_BIT(EVENT_LOCK));
    add_line(report,
             (struct line){"event", .state = event_words(event)->name, .text = words,
                           .site = process_site(report->process, event->site), .track = track,
                           .time = event->time,
                           .duration = last->duration < 0 ? CELL_NONE : CELL_INT(last->duration),
                           .value = event->type == EVENT_PLOT ? cell_plotted(event) : CELL_NONE,
                           .address = has_address ? event->a : 0},
             "    · %s", words);
}

static void add_thread_state(const struct postmortem_report *report,
                             const struct thread_state *thread_state) {
    const struct track_info *track = process_track(report->process, thread_state->history.track);
    const struct zone_tracker *zone_tracker = thread_state->zone_tracker;
    const char *kind = track->kind == TRACK_FIBER ? "fiber" : "thread";
    const char *state = !zone_tracker             ? "ended"
                        : zone_tracker->suspended ? "suspended"
                        : zone_tracker->paused    ? "paused"
                                                  : NULL;
    add_line(report, (struct line){kind, track->name, state ? state : "alive", .track = track},
             "  %s %s (tid %" PRId64 ")%s%s", kind, track->name, track->tid, state ? ", " : "",
             state ? state : "");
    add_open_zones(report, thread_state, track);
    POINTERS_FOR_EACH(const struct lock_thread, thread, thread_state->lock_threads)
        if (thread->hold.call_site)
            add_lock(report, thread, &thread->hold);
    POINTERS_FOR_EACH(const struct lock_thread, thread, thread_state->lock_threads)
        if (thread->wait.call_site)
            add_lock(report, thread, &thread->wait);
    for (guint i = thread_state->history.events->len; i-- > 0;)
        add_last_event(report, &g_array_index(thread_state->history.events, struct last_event, i),
                       track);
}

static void add_open_spans(const struct postmortem_report *report,
                           const struct final_state *final_state) {
    struct process *process = report->process;
    g_autoptr(GArray) spans = span_tracker_open(final_state->spans);
    for (guint i = 0; i < MIN(spans->len, report->limit); i++) {
        const struct interval *span = &g_array_index(spans, struct interval, i);
        const struct site *site = process_site(process, span->site);
        add_open_line(
            report,
            (struct line){"span", .site = site, .track = process_track(process, span->track),
                          .time = span->start, .duration = CELL_INT(span->end - span->start)},
            2, "in span", span->extras);
    }
    if (spans->len > report->limit)
        table_note(report->table, NOTE_MORE_ROWS, "%s spans were open; --top 0 shows all.",
                   text_count(spans->len).text);
}

static void add_messages_and_plots(const struct postmortem_report *report,
                                   const struct final_state *final_state) {
    struct process *process = report->process;
    for (GList *link = final_state->messages.head; link; link = link->next) {
        const struct saved_event *saved_event = link->data;
        const struct event *event = &saved_event->event;
        add_line(report,
                 (struct line){"message", .state = severity_name(event->flags), .text = event->text,
                               .site = process_site(process, event->site),
                               .track = process_track(process, saved_event->track),
                               .time = event->time},
                 "  %s: %s", severity_name(event->flags), event->text);
    }
    POINTERS_FOR_EACH(const struct last_value, last, final_state->plots->records) {
        const struct event *event = &last->saved_event.event;
        const struct site *site = process_site(process, event->site);
        struct label value = label_of_value(cell_plotted(event), site->unit);
        add_line(report,
                 (struct line){"plot", .text = value.text, .site = site,
                               .track = process_track(process, last->saved_event.track),
                               .time = event->time, .value = cell_plotted(event)},
                 "  plot %s = %s", site->name, value.text);
    }
}

static void note_limits(const struct postmortem_report *report,
                        const struct final_state *final_state) {
    const struct process *process = report->process;
    int64_t more = final_state->n_threads - final_state->threads->len;
    if (more)
        table_note(report->table, NOTE_MORE_ROWS,
                   "%s (pid %" PRId64 ") had %s more %s; --top 0 shows all.", process->name,
                   process->pid, text_count(more).text, text_plural(more, "thread", "threads"));
    if (final_state->locks_from) {
        table_set_field(report->table, "exact", CELL_BOOL(false));
        table_note_inexact(report->table, NOTE_LEFT_OUT,
                           "locks taken before %s were not looked for; --since 0 reads all.",
                           text_duration(final_state->locks_from - process->run->start).text);
    }
    if (final_state->others_from)
        table_note(report->table, NOTE_LEFT_OUT,
                   "Plots, spans and messages before %s may be left out; --since 0 reads all.",
                   text_duration(final_state->others_from - process->run->start).text);
}

static bool ended_well(const struct process *process) {
    return strcmp(process->state, PROCESS_REPLACED) == 0 ||
           (strcmp(process->state, PROCESS_EXITED) == 0 &&
            (!process->cause[0] || strcmp(process->cause, "status 0") == 0));
}

static void add_process(struct process *process, const struct question *question, bool in_full,
                        struct table *table) {
    struct postmortem_report report = {table, process, question_limit(question)};
    add_line(&report,
             (struct line){"process", process->name, process->state,
                           process->cause[0] ? process->cause : NULL, .time = process->end,
                           .duration = CELL_INT(process->end - process->start)},
             "%s (pid %" PRId64 "): %s%s%s", process->name, process->pid, process->state,
             process->cause[0] ? ", " : "", process->cause);
    if (!in_full || process->until < process->start)
        return;
    CLEANUP(final_state_free)
    struct final_state *final_state = final_state_new(
        process, report.limit, question->last ? (guint)MIN(question->last, MAX_LAST) : USUAL_LAST);
    ARRAY_FOR_EACH(const struct saved_event, crash, final_state->crashes)
        add_crash(&report, crash);
    if (may_be_deadlocked(final_state))
        add_deadlocks(&report);
    POINTERS_FOR_EACH(const struct thread_state, thread_state, final_state->threads)
        add_thread_state(&report, thread_state);
    add_open_spans(&report, final_state);
    add_messages_and_plots(&report, final_state);
    note_limits(&report, final_state);
}

/* The recorded command may be a script, or a program that sent no event. */
static void tell_ending(struct catalog *catalog, const struct process *worst, struct table *table) {
    const struct run *run = catalog->runs->len == 1 ? catalog->runs->pdata[0] : NULL;
    bool known = run && run->finished;
    table_set_field(table, "state", CELL_STRING(worst ? worst->state : NULL));
    table_set_field(table, "cause", CELL_STRING(worst && worst->cause[0] ? worst->cause : NULL));
    table_set_field(table, "exit_status",
                    known && !run->signal ? CELL_INT(run->exit_status) : CELL_NONE);
    table_set_field(table, "signal", known && run->signal ? CELL_INT(run->signal) : CELL_NONE);
    if (!known || (catalog->processes->len == 1 && worst && worst->cause[0]))
        return;
    if (run->signal)
        table_note(table, NOTE_FAILED, "The recorded command was killed by signal %d (%s).",
                   run->signal, g_strsignal(run->signal));
    else
        table_note(table, NOTE_FAILED, "The recorded command exited with status %d.",
                   run->exit_status);
}

static int answer_postmortem(struct catalog *catalog, const struct question *question,
                             struct table *table, struct error *err) {
    add_columns(catalog, table);
    const struct process *worst = NULL;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        TRY(catalog_check(catalog, err));
        if (ended_well(process))
            continue;
        worst = worst ? worst : process;
        add_process(process, question, true, table);
    }
    bool all_well = !worst, abridged = false;
    POINTERS_FOR_EACH(struct process, process, catalog->processes) {
        TRY(catalog_check(catalog, err));
        if (!ended_well(process))
            continue;
        worst = worst && strcmp(worst->state, PROCESS_REPLACED) != 0 ? worst : process;
        bool is_prelude = strcmp(process->state, PROCESS_REPLACED) == 0 &&
                          catalog->processes->len > 1 && !question->filter.process;
        abridged |= !all_well || is_prelude;
        add_process(process, question, all_well && !is_prelude, table);
    }
    tell_ending(catalog, worst, table);
    if (abridged)
        table_note(table, NOTE_DETAIL, "--process PID tells more of one that ended well.");
    if (catalog->processes->len == 0)
        warnings_explain_nothing(catalog, table, "processes", HOW_TO_RECORD_ZONES);
    warnings_of_lost_halves(catalog, table, LOSS_LOCKS, "a lock whose release was lost looks held");
    return 0;
}

const struct question_kind question_postmortem = {
    .name = "postmortem",
    .summary = "show how a run ended; its crashes, deadlocks, open zones, held locks and last "
               "events; --top counts threads",
    .options = OPTIONS_OF_EVENTS "top last",
    .examples = "profctl postmortem\nprofctl postmortem --thread render --last 50\n"
                "profctl postmortem --until 12.5s",
    .answer = answer_postmortem,
    .inexact_after = (1 << LOSS_KINDS) - 1,
    .rows_on_a_terminal = USUAL_THREADS,
};
