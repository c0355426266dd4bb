/* mistakes: what the program got wrong in its instrumentation, where, and what that means. The
 * store counts some kinds by site. A scan finds the zones that those happened in, and finds the
 * other kinds. */
#include "query/answers.h"

#include "analysis/frame_tracker.h"
#include "analysis/heap_tracker.h"
#include "analysis/lock_tracker.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/warnings.h"
#include "store/read/counts.h"
#include "table/top_n.h"

#include <assert.h>
#include <math.h>

enum { USUAL_ROWS = 40 };

/* The events that show a stored kind; those that the client reports are EVENT_MISTAKE. */
static const uint64_t events_of_kind[MISTAKES] = {
    [MISTAKE_ABANDONED] = EVENT_BIT(EVENT_ABANDON),
    [MISTAKE_ENDED_ELSEWHERE] = EVENT_BIT(EVENT_LATE_END),
    [MISTAKE_PLOT_NOT_FINITE] = EVENT_BIT(EVENT_PLOT),
    [MISTAKE_INVALID_UTF8] = EVENT_BIT(EVENT_MESSAGE) | EVENT_BIT(EVENT_ZONE_TEXT),
    [MISTAKE_UNBALANCED_PAUSE] = EVENT_BIT(EVENT_PAUSE) | EVENT_BIT(EVENT_RESUME),
};

struct mistake_row {
    unsigned kind;
    struct process *process;
    const struct site *site;
    const struct call_site *call_site; /* NULL if only the store's count tells of it */
    int64_t count, first_time;
    uint32_t first_track;
};

struct mistake_search {
    struct heap_tracker *heap;
    struct lock_tracker *locks;
    struct frame_tracker *frames;
    struct call_sites *call_sites;
    GPtrArray *findings;
    GHashTable *by_call_site; /* and kind */
    /* Stored counts by process, site and kind, less those that the scan has found. */
    GHashTable *unplaced;
    GHashTable *paused; /* a set of processes and tracks */
    int64_t left_out;
};

static uint64_t key_of_site(const struct process *process, uint32_t site, unsigned kind) {
    static_assert(TRACE_MAX_SITES < 1 << 24, "a site and a kind must fit in 32 bits");
    return map_pair((uint32_t)process->id, site << 8 | kind);
}

static struct mistake_row *finding_new(struct mistake_search *search, struct mistake_row finding) {
    g_ptr_array_add(search->findings, g_memdup2(&finding, sizeof(finding)));
    return search->findings->pdata[search->findings->len - 1];
}

/* Returns the events worth scanning for them. */
static uint64_t load_stored(struct mistake_search *search, struct process *process) {
    uint64_t events = 0;
    g_autoptr(GArray) mistakes = counts_mistakes(process);
    ARRAY_FOR_EACH(const struct mistake_count, mistake, mistakes) {
        uint32_t site = mistake->site, kind = mistake->kind & 255;
        map_set(search->unplaced, key_of_site(process, site, kind),
                finding_new(search, (struct mistake_row){kind, process, process_site(process, site),
                                                         .count = mistake->count}));
        events |= EVENT_BIT(EVENT_MISTAKE) | (kind < MISTAKES ? events_of_kind[kind] : 0);
    }
    return events;
}

static bool is_unbalanced_pause(struct mistake_search *search, const struct item *item) {
    void *track = GSIZE_TO_POINTER(map_pair((uint32_t)item->process->id, item->track));
    return item->event.type == EVENT_PAUSE ? !g_hash_table_add(search->paused, track)
                                           : !g_hash_table_remove(search->paused, track);
}

/* A program may write U+FFFD itself, so count no more of these than the store says were mended. */
static bool was_mended(struct mistake_search *search, const struct item *item) {
    static const char replacement[] = "\uFFFD";
    const struct event *event = &item->event;
    const struct mistake_row *stored =
        map_get(search->unplaced, key_of_site(item->process, event->site, MISTAKE_INVALID_UTF8));
    return stored && stored->count > 0 && event->text_length &&
           memmem(event->text, event->text_length, replacement, strlen(replacement));
}

/* Returns whether the event is a mistake. */
static bool judge(struct mistake_search *search, const struct item *item, unsigned *kind) {
    switch (item->event.type) {
    case EVENT_MISTAKE:
        *kind = item->event.flags;
        return true;
    case EVENT_ABANDON:
        *kind = MISTAKE_ABANDONED;
        return item->event.flags != LATE_ALLOWED;
    case EVENT_LATE_END:
        *kind = MISTAKE_ENDED_ELSEWHERE;
        return item->event.flags != LATE_ALLOWED;
    case EVENT_PLOT:
        *kind = isfinite(event_plot_value(&item->event)) ? MISTAKES : MISTAKE_PLOT_NOT_FINITE;
        break;
    case EVENT_PAUSE:
    case EVENT_RESUME:
        *kind = MISTAKE_UNBALANCED_PAUSE;
        return is_unbalanced_pause(search, item);
    case EVENT_MESSAGE:
    case EVENT_ZONE_TEXT:
        *kind = MISTAKE_INVALID_UTF8;
        return was_mended(search, item);
    case EVENT_LOCK:
        *kind = lock_tracker_apply(search->locks, item).mistake;
        break;
    case EVENT_FRAME:
        *kind = frame_tracker_apply(search->frames, item).is_unbalanced ? MISTAKE_UNBALANCED_FRAME
                                                                        : MISTAKES;
        break;
    default:
        *kind = heap_tracker_apply(search->heap, item).mistake;
    }
    return *kind != MISTAKES;
}

static void place_mistake(struct mistake_search *search, const struct item *given, unsigned kind) {
    struct item item = *given;
    if (item.event.type == EVENT_ABANDON)
        item.event.site = item.zone.site;
    struct mistake_row *stored =
        map_get(search->unplaced, key_of_site(item.process, item.event.site, kind));
    if (stored)
        stored->count--;
    if (!event_is_picked(&item))
        return;
    const struct call_site *call_site = call_sites_find(search->call_sites, &item, item.event.site);
    struct mistake_row *finding = map_get(search->by_call_site, map_pair(call_site->number, kind));
    if (!finding) {
        finding =
            finding_new(search, (struct mistake_row){kind, item.process, call_site->site, call_site,
                                                     0, item.event.time, item.track});
        map_set(search->by_call_site, map_pair(call_site->number, kind), finding);
    }
    finding->count++;
}

static bool is_shown(struct mistake_search *search, const struct mistake_row *finding) {
    const struct filter *filter = &finding->process->catalog->filter;
    if (finding->call_site || finding->count <= 0)
        return finding->count > 0;
    if (!process_picks_site(finding->process, finding->site->id))
        return false;
    bool needs_event = filter->thread || filter->where || filter->since.set || filter->until.set;
    bool has_no_event =
        finding->kind == MISTAKE_INVALID_UTF8 || finding->kind == MISTAKE_TIME_BACKWARDS;
    search->left_out += needs_event && has_no_event ? finding->count : 0;
    return !needs_event;
}

static void add_finding(struct table *table, const struct mistake_row *finding) {
    const struct call_site *call_site = finding->call_site;
    g_autofree char *path = call_site ? call_site_path(call_site) : NULL;
    const struct track_info *track =
        call_site ? process_track(finding->process, finding->first_track) : NULL;
    TABLE_ROW(table, PROCESS_CELLS(finding->process), CELL_STRING(mistake_name(finding->kind)),
              CELL_INT(finding->count), CELL_STRING(finding->site->name),
              CELL_STRING(finding->site->file), CELL_INT(finding->site->line),
              CELL_STRING(label_of_place(finding->site).text),
              CELL_STRING(call_site ? call_site_zone_name(call_site) : NULL), CELL_STRING(path),
              call_site ? CELL_TIME(finding->process, finding->first_time) : CELL_NONE,
              track ? CELL_INT(track->tid) : CELL_NONE, CELL_STRING(track ? track->name : NULL),
              CELL_STRING(mistake_advice(finding->kind)));
}

static void note_kinds(struct catalog *catalog, GPtrArray *rows, struct table *table) {
    bool noted[MISTAKES] = {0};
    const struct process *with_past = NULL;
    POINTERS_FOR_EACH(const struct mistake_row, finding, rows) {
        unsigned kind = finding->kind;
        if (kind < MISTAKES && !noted[kind]) {
            noted[kind] = true;
            table_note(table, NOTE_MISTAKES, "%s: %s.", mistake_name(kind), mistake_advice(kind));
        }
        bool is_half = kind == MISTAKE_UNMATCHED_FREE || kind == MISTAKE_UNMATCHED_UNLOCK ||
                       kind == MISTAKE_UNBALANCED_FRAME;
        if (is_half && !with_past && warnings_may_have_past(finding->process))
            with_past = finding->process;
    }
    if (with_past)
        warnings_of_past(table, with_past, true, "Events from");
    warnings_of_lost_halves(catalog, table, LOSS_MEMORY, "lost memory events look like mistakes");
    warnings_of_lost_halves(catalog, table, LOSS_LOCKS, "lost lock events look like mistakes");
    warnings_of_lost_halves(catalog, table, LOSS_FRAMES, "lost frame events look like mistakes");
}

static void add_findings(struct catalog *catalog, struct mistake_search *search, int64_t limit,
                         struct table *table) {
    TABLE_COLUMNS(table, PROCESS_COLUMNS(catalog), {"kind", "MISTAKE"},
                  {"count", "COUNT", UNIT_COUNT}, {"name", "NAME"}, {"file"}, {"line"},
                  {"place", "WHERE", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END}, {"zone"},
                  {"path", "ZONE PATH", .style = STYLE_KEEP_END | STYLE_IF_ANY},
                  {"first_time_ns", "FIRST AT", UNIT_TIME, STYLE_OPTIONAL}, {"tid"},
                  {"thread", "THREAD", .style = STYLE_OPTIONAL}, {"advice"});
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct mistake_row, finding, search->findings)
        if (is_shown(search, finding))
            top_n_add(top_n, finding, finding->count, 0);
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct mistake_row, finding, rows)
        add_finding(table, finding);
    if (rows->len == 0 && (catalog->processes->len == 0 || warnings_has_filters(catalog)))
        warnings_explain_nothing(catalog, table, "mistakes", "");
    else if (rows->len == 0)
        table_note(table, NOTE_EMPTY, "No mistakes were found.");
    if (search->left_out)
        table_note(table, NOTE_MISTAKES,
                   "Up to %s more have no known thread or time, and are left out.",
                   text_count(search->left_out).text);
    note_kinds(catalog, rows, table);
}

static int answer_mistakes(struct catalog *catalog, const struct question *question,
                           struct table *table, struct error *err) {
    CLEANUP(heap_tracker_free) struct heap_tracker *heap = heap_tracker_new(NULL, NULL);
    CLEANUP(lock_tracker_free) struct lock_tracker *locks = lock_tracker_new(NULL, NULL);
    CLEANUP(frame_tracker_free) struct frame_tracker *frames = frame_tracker_new();
    CLEANUP(call_sites_free) struct call_sites *call_sites = call_sites_new();
    g_autoptr(GPtrArray) findings = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) by_call_site = map_new(NULL);
    g_autoptr(GHashTable) unplaced = map_new(NULL);
    g_autoptr(GHashTable) paused = map_new(NULL);
    struct mistake_search search = {heap,     locks,        frames,   call_sites,
                                    findings, by_call_site, unplaced, paused};
    uint64_t events = HEAP_EVENTS | LOCK_EVENTS | FRAME_EVENTS;
    POINTERS_FOR_EACH(struct process, process, catalog->processes)
        events |= load_stored(&search, process);
    g_autoptr(GArray) ranges = scan_ranges_of(catalog);
    /* A stored count is of the whole process, and what no event accounts for has no known time. */
    if (findings->len)
        scan_ranges_extend_to_start(ranges);
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_of_scan(catalog, &(struct scan){SCAN_RANGES(ranges), events, CURSOR_REPLAY});
    unsigned kind;
    for (const struct item *item; (item = cursor_next(cursor));)
        if (judge(&search, item, &kind))
            place_mistake(&search, item, kind);
    TRY(catalog_check(catalog, err));
    add_findings(catalog, &search, question_limit(question), table);
    return 0;
}

const struct question_kind question_mistakes = {
    .name = "mistakes",
    .summary = "list mistakes in the instrumentation, with their source lines",
    .options = OPTIONS_OF_EVENTS "top",
    .examples = "profctl mistakes\nprofctl mistakes --zone load --format json",
    .answer = answer_mistakes,
    .inexact_after = (1 << LOSS_KINDS) - 1,
    .rows_on_a_terminal = USUAL_ROWS,
};
