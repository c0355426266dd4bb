#include "query/explain/rows.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/explain/call_details.h"
#include "query/explain/lock_holder.h"
#include "query/explain/path_samples.h"
#include "query/explain/waker.h"

/* A row's holder and text are found by reading events again, so only the first rows get them. */
enum { PATHS_IN_DETAIL = 8 };
/* MAX_WAITS bounds the whole answer, and MAX_HOPS one chain of threads. */
enum { MAX_WAITS = 12, MAX_HOPS = 6, PATHS_OF_A_WAIT = 3, FUNCTIONS_OF_A_PATH = 3 };
enum { PATH_WIDTH = 80 };

static const char *const evidence_names[] = {"timing", "flow", "condition", "lock"};
static const char *const evidence_words[] = {"by timing", "by a flow", "by a condition's mutex"};
static const char *const confidence_names[] = {NULL, "possible", "likely", "certain"};

struct row_writer {
    struct table *table;
    struct breakdown *breakdown;
    unsigned waits_followed;
};

/* One thread in a chain of waits. The first is the one that is explained. */
struct hop {
    const struct instance *instance;
    const struct hop *waiter; /* the one before, or NULL */
    struct waker link;        /* how it was found */
    unsigned level;
    const struct instance *peers;
    unsigned n_peers;
    struct path_samples *samples, *waits; /* NULL until needed */
    bool is_part, is_whole_span;          /* see rows_add_of_part() */
};

struct path_row {
    struct hop *hop;
    struct excess excess;
    bool is_sampled;
    uint32_t depth;
    struct call_details call;
    const char *lock;
    struct holder holder;
    struct lock_place asked_at; /* for that lock; else zeroes */
};

void rows_add_columns(struct table *table) {
    TABLE_COLUMNS(table, {"extra", "EXTRA", .style = STYLE_FOR_PEOPLE},
                  {"own", "THIS ONE", .style = STYLE_FOR_PEOPLE},
                  {"usual", "USUAL", .style = STYLE_FOR_PEOPLE | STYLE_OPTIONAL},
                  {"path_label", "ZONE PATH", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END}, {"name"},
                  {"path"}, {"file"}, {"line"},
                  {"place", "WHERE", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END | STYLE_IF_ANY},
                  {"extra_ns"}, {"self_ns"}, {"usual_self_ns"}, {"count"}, {"usual_count"},
                  {"cause"}, {"why", "WHY", .style = STYLE_IF_ANY | STYLE_WRAP}, {"lock_wait_ns"},
                  {"lock"}, {"holder_tid"}, {"holder_thread"}, {"holder_zone"}, {"blocked_ns"},
                  {"preempted_ns"}, {"causes"}, {"kind"}, {"level"}, {"evidence"}, {"confidence"},
                  {"process_key"}, {"thread_key"}, {"pid"}, {"tid"}, {"thread"}, {"start_ns"},
                  {"duration_ns"}, {"depth"}, {"text"}, {"value"}, {"attributes"});
}

/* The cells from "process_key" on, which a path's row and its functions' rows have in common. */
#define CALL_CELLS(row, instance, track)                                                           \
    CELL_INT((instance)->process->id), CELL_INT((instance)->track),                                \
        CELL_INT((instance)->process->pid), CELL_INT((track)->tid), CELL_STRING((track)->name),    \
        (row)->call.time.end ? CELL_TIME((instance)->process, (row)->call.time.start) : CELL_NONE, \
        (row)->call.time.end ? CELL_INT(stretch_length((row)->call.time)) : CELL_NONE,             \
        (row)->depth ? CELL_INT((row)->depth - 1) : CELL_NONE, CELL_STRING((row)->call.text),      \
        (row)->call.value, CELL_STRING((row)->call.attributes)

static struct label label_of_time(int64_t time, int64_t count) {
    struct label label = {"0"};
    if (time)
        g_snprintf(label.text, sizeof(label.text), "%s%s%s", text_duration(time).text,
                   count ? " x " : "", count ? text_count(count).text : "");
    return label;
}

static const struct track_info *track_of(const struct hop *hop) {
    return process_track(hop->instance->process, hop->instance->track);
}

static void append_link(GString *why, const struct hop *hop) {
    if (hop->link.evidence == EVIDENCE_LOCK)
        g_string_append(why, "held the lock");
    else
        g_string_append_printf(why, "%s what it waited for, %s",
                               hop->link.confidence == CONFIDENCE_LIKELY ? "likely" : "possibly",
                               evidence_words[hop->link.evidence]);
}

static void append_cause(GString *why, const struct path_row *row, enum cause cause) {
    const struct excess *excess = &row->excess;
    bool is_work = cause == CAUSE_MORE_CALLS || cause == CAUSE_SLOWER_CALLS;
    /* With no peers, nothing is known to be slower or more frequent. */
    g_autofree char *wording = !is_work || row->hop->n_peers ? cause_text(excess, cause)
                               : row->is_sampled             ? g_strdup("on the CPU")
                                                             : NULL;
    if (!wording)
        return;
    g_string_append_printf(why, "%s%s", why->len ? "; " : "", wording);
    if (cause == CAUSE_LOCK) {
        g_string_append_printf(why, " %s", row->lock);
        g_autofree char *held_in = row->holder.track ? lock_place_text(&row->holder.place) : NULL;
        if (row->depth && row->asked_at.stack && row->asked_at.site.line)
            g_string_append_printf(why, " at %s", label_of_place(&row->asked_at.site).text);
        if (row->holder.track)
            g_string_append_printf(
                why, ", held by %s",
                label_of_thread_beside(row->holder.track, track_of(row->hop)).text);
        if (held_in)
            g_string_append_printf(why, " in %s", held_in);
    }
    if (excess->n_causes > 1)
        g_string_append_printf(why, " (%s)", text_duration(excess->by_cause[cause]).text);
}

/* Outside all zones, a lock's event may tell where the thread was. Returns NULL if none does. */
static const struct site *site_outside_zones(const struct path_row *row) {
    const struct site *site = row->lock ? &row->asked_at.site : &row->hop->link.place.site;
    return site->name && site->name[0] ? site : NULL;
}

static char *label_of_path(const struct path_row *row, const char *path) {
    const struct hop *hop = row->hop;
    const struct instance *instance = hop->instance;
    g_autofree char *clipped = text_clip(PATH_OR_NONE(path), PATH_WIDTH, TRUE);
    GString *label = g_string_new(NULL);
    if (hop->waiter)
        g_string_printf(label, "%*s%s%s: ", 2 * (int)hop->level, "",
                        label_of_thread_beside(track_of(hop), track_of(hop->waiter)).text,
                        instance->process == hop->waiter->instance->process
                            ? ""
                            : label_of_owner(instance->process).text);
    else if (hop->is_part && !hop->is_whole_span)
        g_string_printf(label, "%s%s: ", label_of_thread(track_of(hop)).text,
                        label_of_owner(instance->process).text);
    g_string_append(label, clipped);
    /* The title has those of the explained call. */
    if (row->excess.own.path)
        call_details_append(label, &row->call);
    return g_string_free(label, FALSE);
}

static void add_path_row(const struct row_writer *writer, const struct path_row *row) {
    const struct hop *hop = row->hop;
    const struct instance *instance = hop->instance;
    const struct excess *excess = &row->excess;
    const struct path_time *own = &excess->own, *usual = &excess->usual;
    const struct site *site = breakdown_site(writer->breakdown, instance, own->path);
    site = site ? site : hop->is_whole_span ? instance->site : site_outside_zones(row);
    const struct track_info *track = process_track(instance->process, instance->track),
                            *holder = row->holder.track;
    g_autofree char *path = breakdown_path(writer->breakdown, instance, own->path);
    g_autofree char *label = label_of_path(row, !path[0] && site ? site->name : path);
    g_autofree char *extra = g_strconcat("+", text_duration(excess->extra).text, NULL);
    g_autoptr(GString) why = g_string_new(NULL);
    g_autoptr(GString) causes = g_string_new(NULL);
    if (hop->waiter)
        append_link(why, hop);
    for (unsigned i = 0; i < excess->n_causes; i++) {
        append_cause(why, row, excess->causes[i]);
        g_string_append_printf(causes, "%s%s", i ? "," : "", cause_name(excess->causes[i]));
    }
    bool with_counts = MAX(own->count, usual->count) > 1, is_first = !hop->waiter;
    TABLE_ROW(
        writer->table, CELL_STRING(is_first ? extra : ""),
        CELL_STRING(label_of_time(own->self, with_counts * own->count).text),
        CELL_STRING(is_first ? label_of_time(usual->self, with_counts * usual->count).text : ""),
        CELL_STRING(label), CELL_STRING(site ? site->name : NULL), CELL_STRING(path),
        CELL_STRING(site ? site->file : NULL), site ? CELL_INT(site->line) : CELL_NONE,
        CELL_STRING(site ? label_of_place(site).text : ""),
        is_first ? CELL_INT(excess->extra) : CELL_NONE, CELL_INT(own->self),
        is_first ? CELL_INT(usual->self) : CELL_NONE, CELL_INT(own->count),
        is_first ? CELL_INT(usual->count) : CELL_NONE,
        CELL_STRING(why->len ? cause_name(excess->causes[0]) : NULL), CELL_STRING(why->str),
        CELL_INT(own->parts[PART_LOCK]), CELL_STRING(row->lock),
        holder ? CELL_INT(holder->tid) : CELL_NONE, CELL_STRING(holder ? holder->name : NULL),
        CELL_STRING(row->holder.place.zone),
        row->is_sampled ? CELL_INT(own->parts[PART_BLOCKED]) : CELL_NONE,
        row->is_sampled ? CELL_INT(own->parts[PART_PREEMPTED]) : CELL_NONE,
        CELL_STRING(why->len ? causes->str : NULL), CELL_STRING(is_first ? "path" : "wait"),
        CELL_INT(hop->level), CELL_STRING(is_first ? NULL : evidence_names[hop->link.evidence]),
        CELL_STRING(confidence_names[hop->link.confidence]), CALL_CELLS(row, instance, track));
}

static void add_function_row(const struct row_writer *writer, const struct path_row *row,
                             const struct sampled_function *function, bool is_wait) {
    const struct hop *hop = row->hop;
    const struct instance *instance = hop->instance;
    const struct track_info *track = process_track(instance->process, instance->track);
    /* A sample stands for a whole period, which may be longer than the path's time on the CPU. */
    int64_t own = MIN(function->own, row->excess.own.parts[is_wait ? PART_BLOCKED : PART_WORK]);
    g_autofree char *path = breakdown_path(writer->breakdown, instance, row->excess.own.path);
    g_autofree char *name = text_clip(function->site.name, PATH_WIDTH, FALSE);
    g_autofree char *label = g_strdup_printf("%*s%s", 2 * (int)hop->level + 2, "", name);
    TABLE_ROW(writer->table, CELL_STRING(""), CELL_STRING(label_of_time(own, 0).text),
              CELL_STRING(hop->n_peers ? label_of_time(function->usual, 0).text : ""),
              CELL_STRING(label), CELL_STRING(function->site.name), CELL_STRING(path),
              PLACE_CELLS(&function->site), CELL_NONE, CELL_INT(own),
              hop->n_peers ? CELL_INT(function->usual) : CELL_NONE, CELL_NONE, CELL_NONE, CELL_NONE,
              CELL_STRING(is_wait ? "blocked here" : "sampled"), CELL_NONE, CELL_NONE, CELL_NONE,
              CELL_NONE, CELL_NONE, CELL_NONE, CELL_NONE, CELL_NONE, CELL_STRING("function"),
              CELL_INT(hop->level + 1), CELL_NONE, CELL_NONE, CALL_CELLS(row, instance, track));
}

static void add_functions(const struct row_writer *writer, const struct path_row *row,
                          bool of_waits) {
    struct hop *hop = row->hop;
    const struct excess *excess = &row->excess;
    struct path_samples **samples = of_waits ? &hop->waits : &hop->samples;
    if (!*samples)
        *samples =
            path_samples_read(writer->breakdown, hop->instance, hop->peers, hop->n_peers, of_waits);
    g_autoptr(GPtrArray) functions = path_samples_ranked(*samples, excess->own.path);
    int part = of_waits ? PART_BLOCKED : PART_WORK;
    int64_t extra_of_path = excess->own.parts[part] - excess->usual.parts[part];
    for (guint i = 0; i < MIN(functions->len, FUNCTIONS_OF_A_PATH); i++) {
        const struct sampled_function *function = functions->pdata[i];
        int64_t extra = function->own - function->usual;
        if (i == 0 ? extra > 0 : is_large_part(extra, extra_of_path))
            add_function_row(writer, row, function, of_waits);
    }
}

static void add_path(struct row_writer *writer, struct hop *hop, struct excess excess,
                     bool in_detail, bool is_large);

static bool is_in_chain(const struct hop *hop, const struct waker *waker) {
    return hop &&
           ((hop->instance->process == waker->process && hop->instance->track == waker->track) ||
            is_in_chain(hop->waiter, waker));
}

/* A chain is no surer than its weakest link, but each row says how sure its own link is. */
static void add_waker(struct row_writer *writer, const struct hop *waiter, struct waker waker) {
    if (!waker.confidence || is_in_chain(waiter, &waker))
        return;
    struct instance stretch = {.process = waker.process,
                               .kind = INSTANCE_STRETCH,
                               .track = waker.track,
                               .start = waker.time.start,
                               .end = waker.time.end,
                               .duration = stretch_length(waker.time)};
    struct hop hop = {&stretch, waiter, waker, waiter->level + 1};
    g_autoptr(GArray) times = breakdown_read(writer->breakdown, &stretch);
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(PATHS_OF_A_WAIT, 0);
    ARRAY_FOR_EACH(const struct path_time, time, times)
        top_n_add(top_n, time, time->self, 0);
    GPtrArray *largest = top_n_rows(top_n, NULL);
    POINTERS_FOR_EACH(const struct path_time, time, largest)
        if (time == largest->pdata[0] || is_large_part(time->self, stretch.duration))
            add_path(writer, &hop, excess_of_all(time), true, true);
    path_samples_free(hop.samples);
    path_samples_free(hop.waits);
}

static bool may_follow(struct row_writer *writer, const struct hop *hop) {
    return hop->level < MAX_HOPS && writer->waits_followed++ < MAX_WAITS;
}

static void add_details(struct row_writer *writer, const struct path_row *row, enum cause cause) {
    const struct hop *hop = row->hop;
    const struct path_time *own = &row->excess.own;
    bool is_work = cause == CAUSE_MORE_CALLS || cause == CAUSE_SLOWER_CALLS;
    /* Without context switches, a long time with no event may have been a wait. */
    bool may_have_blocked =
        cause == CAUSE_BLOCKED || (is_work && !row->is_sampled &&
                                   stretch_length(own->longest_block) >= row->excess.extra / 2);
    if (cause == CAUSE_LOCK && row->holder.track && may_follow(writer, hop))
        add_waker(writer, hop,
                  (struct waker){hop->instance->process, row->holder.track->id, row->holder.time,
                                 EVIDENCE_LOCK, CONFIDENCE_CERTAIN, row->holder.place});
    else if (may_have_blocked && stretch_length(own->longest_block) > 0 && may_follow(writer, hop))
        add_waker(writer, hop, waker_find(writer->breakdown, hop->instance, own->longest_block));
    else if (is_work && row->is_sampled)
        add_functions(writer, row, false);
    if (cause == CAUSE_BLOCKED)
        add_functions(writer, row, true);
}

static void add_path(struct row_writer *writer, struct hop *hop, struct excess excess,
                     bool in_detail, bool is_large) {
    const struct instance *instance = hop->instance;
    const struct path_time *own = &excess.own;
    struct path_row row = {hop, excess, breakdown_is_sampled(writer->breakdown, instance),
                           breakdown_depth(writer->breakdown, instance, own->path)};
    row.call = call_details_find(instance, in_detail ? row.depth : 0, own->longest_call);
    struct lock_wait wait = breakdown_wait(writer->breakdown, own);
    if (excess_has_cause(&excess, CAUSE_LOCK)) {
        row.lock = process_site(instance->process, wait.site)->name;
        row.asked_at = lock_place_of_event(instance->process, wait.site, wait.stack);
    }
    if (row.lock && in_detail)
        row.holder = holder_during(instance, &wait);
    add_path_row(writer, &row);
    for (unsigned i = 0; is_large && i < excess.n_causes; i++)
        add_details(writer, &row, excess.causes[i]);
    call_details_clear(&row.call);
}

void rows_add(struct table *table, struct breakdown *breakdown, const struct baseline *baseline,
              const struct slow_paths *paths, const GPtrArray *ranked) {
    struct row_writer writer = {table, breakdown};
    struct hop hop = {&baseline->chosen, .peers = baseline->peers, .n_peers = paths->peers->len};
    int64_t all_extra = baseline->chosen.duration - (hop.n_peers ? baseline->median : 0);
    for (guint i = 0; i < ranked->len; i++) {
        struct excess excess = slow_paths_excess(paths, ranked->pdata[i]);
        bool in_detail = i < PATHS_IN_DETAIL;
        add_path(&writer, &hop, excess, in_detail,
                 i == 0 || (in_detail && is_large_part(excess.extra, all_extra)));
    }
    path_samples_free(hop.samples);
    path_samples_free(hop.waits);
}

void rows_add_of_part(struct table *table, struct breakdown *breakdown,
                      const struct baseline *baseline, const struct slow_paths *paths,
                      struct excess excess, bool is_large) {
    struct hop hop = {&baseline->chosen, .peers = baseline->peers,
                      .n_peers = paths ? paths->peers->len : baseline->n_peers, .is_part = true,
                      .is_whole_span = !paths};
    add_path(&(struct row_writer){table, breakdown}, &hop, excess, is_large, is_large && paths);
    path_samples_free(hop.samples);
    path_samples_free(hop.waits);
}
