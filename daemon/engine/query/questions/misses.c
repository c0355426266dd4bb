/* misses: the deadline misses that watches have found. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/warnings.h"
#include "store/retention/watches.h"
#include "store/where/matches.h"

#include <inttypes.h>

struct listed_miss {
    struct stored_miss stored;
    struct process *process;
};

struct miss_search {
    struct catalog *catalog;
    int64_t limit, count; /* of those that are listed, and of all that the filters pick */
    GArray *listed;
};

/* A miss does not say whether it is of a zone or a span, nor how deep the zone was. */
static bool meets_conditions(struct process *process, const struct miss *miss) {
    return process_picks_position(process, (struct position){POSITION_INTERVAL, miss->track,
                                                             miss->site, .start = miss->start,
                                                             .end = miss->start + miss->duration});
}

static void list_if_picked(const struct stored_miss *stored, void *data) {
    struct miss_search *search = data;
    const struct miss *miss = &stored->miss;
    struct process *process = map_get(search->catalog->processes_by_id, (uint64_t)miss->process);
    if (process && miss->start <= process->until &&
        miss->start + miss->duration >= process->since &&
        process_picks_track(process, miss->track) && process_picks_site(process, miss->site) &&
        meets_conditions(process, miss) && ++search->count <= search->limit)
        g_array_append_vals(search->listed, &(struct listed_miss){*stored, process}, 1);
}

static void add_row(struct table *table, const struct stored_miss *stored,
                    struct process *process) {
    const struct miss *miss = &stored->miss;
    const struct track_info *track = process_track(process, miss->track);
    const char *name = process_site(process, miss->site)->name;
    TABLE_ROW(table, CELL_INT(stored->id), CELL_INT(miss->start_unix_ns),
              CELL_INT(process->run->id), CELL_INT(miss->start - process->run->start),
              CELL_INT(miss->duration), CELL_INT(stored->over), CELL_STRING(name),
              CELL_INT(process->pid), CELL_STRING(process->name), CELL_INT(track->tid),
              CELL_STRING(track->name),
              CELL_STRING(!stored->has_events ? "gone"
                          : stored->is_kept   ? "kept"
                                              : "stored"),
              CELL_INT(stored->watch));
}

static void note_counts(struct catalog *catalog, struct table *table) {
    g_autoptr(GArray) watches = watches_load(catalog->database);
    ARRAY_FOR_EACH(const struct watch, watch, watches) {
        int64_t listed = watches_count_listed(catalog->database, watch->id);
        g_autofree char *unlisted =
            listed < watch->missed
                ? g_strdup_printf("; %s of those are listed", text_count(listed).text)
                : g_strdup("");
        g_autofree char *where = g_strdelimit(g_strdup(watch->rule.where), "\n", ' ');
        table_note(table, NOTE_DETAIL, "Watch %" PRId64 ": %s of %s %s named %s%s%s ran over %s%s.",
                   watch->id, text_count(watch->missed).text, text_count(watch->seen).text,
                   watch->rule.of_frames ? "frames" : "zones", watch->rule.name,
                   where[0] ? " with " : "", where, text_duration(watch->rule.over).text, unlisted);
    }
    if (watches->len == 0 && table->rows_added == 0)
        table_note(table, NOTE_EMPTY,
                   "Nothing is being watched. Try `profctl watch --zone NAME --over 500us`.");
}

static int answer_misses(struct catalog *catalog, const struct question *question,
                         struct table *table, struct error *err) {
    (void)err;
    g_autoptr(GArray) misses = g_array_new(FALSE, FALSE, sizeof(struct listed_miss));
    struct miss_search search = {catalog, question_limit(question), .listed = misses};
    watches_visit_misses(catalog->database, list_if_picked, &search);
    int64_t count = search.count;
    table_set_title(table, "%s deadline %s%s", text_count(count).text,
                    text_plural(count, "miss", "misses"),
                    count > misses->len ? "; the newest are shown" : "");
    TABLE_COLUMNS(table, {"miss", "MISS"}, {"start_unix_ns", "WHEN", UNIT_DATE}, {"run", "RUN"},
                  {"start_ns", "STARTED", UNIT_TIME, STYLE_OPTIONAL},
                  {"duration_ns", "LASTED", UNIT_DURATION},
                  {"over_ns", "DEADLINE", UNIT_DURATION, STYLE_OPTIONAL}, {"name", "NAME"}, {"pid"},
                  {"process", "PROCESS", .style = STYLE_OPTIONAL}, {"tid"},
                  {"thread", "THREAD", .style = STYLE_OPTIONAL}, {"events", "EVENTS"}, {"watch"});
    int64_t to_look_at = 0;
    for (guint i = misses->len; i-- > 0;) {
        const struct listed_miss *miss = &g_array_index(misses, struct listed_miss, i);
        add_row(table, &miss->stored, miss->process);
        to_look_at = miss->stored.has_events ? miss->stored.id : to_look_at;
    }
    note_counts(catalog, table);
    if (to_look_at) {
        struct short_text miss = text_integer(to_look_at);
        note_suggest(table_note(table, NOTE_NEXT, "Next:"), "explain", "--miss", miss.text);
        note_suggest(table_note(table, NOTE_NEXT, "To save it:"), "export", "--miss", miss.text,
                     "--format", "profd", "-o", "miss.profd");
    }
    return 0;
}

const struct question_kind question_misses = {
    .name = "misses",
    .summary = "list the deadline misses that watches have found, oldest first",
    .options = OPTIONS_OF_EVENTS "top",
    .examples = "profctl misses\nprofctl misses --zone tx_slot --top 5",
    .answer = answer_misses,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_FRAMES,
    .spans_all_runs = true,
    .rows_on_a_terminal = 20,
};
