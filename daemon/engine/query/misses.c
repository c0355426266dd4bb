/* misses: what the flight recorder has found. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/caveats.h"
#include "store/watches.h"

#include <inttypes.h>

struct listed_miss {
    int64_t id, watch, start, duration, unix_start, over;
    struct process *process;
    uint32_t track, site;
    bool is_kept, has_events;
};

/* The newest that the filters pick, newest first. Returns how many they pick in all. */
static int64_t find_misses(struct selection *selection, int64_t limit, GArray *misses) {
    int64_t count = 0;
    QUERY(rows, selection->database,
          "SELECT m.id, watch, start_ns, duration_ns, start_unix_ns, over_ns, m.process, track,"
          " site, keep_end_ns IS NOT NULL, NOT EXISTS (SELECT 1 FROM window w"
          "  INDEXED BY window_trimmed WHERE leaf AND kept < 2 AND w.process = m.process"
          "  AND w.end_ns >= m.start_ns AND w.start_ns <= m.start_ns + duration_ns)"
          " FROM miss m JOIN watch ON watch.id = watch ORDER BY m.id DESC");
    while (rows_next(&rows)) {
        struct listed_miss miss = {
            rows_integer(&rows, 0),
            rows_integer(&rows, 1),
            rows_integer(&rows, 2),
            rows_integer(&rows, 3),
            rows_integer(&rows, 4),
            rows_integer(&rows, 5),
            map_get(selection->processes_by_id, (uint64_t)rows_integer(&rows, 6)),
            (uint32_t)rows_integer(&rows, 7),
            (uint32_t)rows_integer(&rows, 8),
            rows_integer(&rows, 9),
            rows_integer(&rows, 10)};
        if (miss.process && miss.start <= miss.process->until &&
            miss.start + miss.duration >= miss.process->since &&
            process_picks_track(miss.process, miss.track) &&
            process_picks_site(miss.process, miss.site) && ++count <= limit)
            g_array_append_val(misses, miss);
    }
    return count;
}

static void add_row(struct table *table, const struct listed_miss *miss) {
    const struct track_info *track = process_track(miss->process, miss->track);
    const char *name = process_site(miss->process, miss->site)->name;
    TABLE_ROW(table, CELL_INT(miss->id), CELL_INT(miss->unix_start),
              CELL_INT(miss->process->run->id), CELL_INT(miss->start - miss->process->run->start),
              CELL_INT(miss->duration), CELL_INT(miss->over), CELL_STRING(name),
              CELL_INT(miss->process->pid), CELL_STRING(miss->process->name), CELL_INT(track->tid),
              CELL_STRING(track->name),
              CELL_STRING(!miss->has_events ? "gone"
                          : miss->is_kept   ? "kept"
                                            : "stored"),
              CELL_INT(miss->watch));
}

static void note_counts(struct selection *selection, struct table *table) {
    g_autoptr(GArray) watches = watches_load(selection->database);
    ARRAY_FOR_EACH(const struct watch, watch, watches) {
        int64_t listed = EXECUTE(selection->database, "SELECT count(*) FROM miss WHERE watch = ?",
                                 INTEGER(watch->id));
        g_autofree char *unlisted =
            listed < watch->missed
                ? g_strdup_printf("; %s of those are listed", text_count(listed).text)
                : g_strdup("");
        table_note(table, "Watch %" PRId64 ": %s of %s %s named %s ran over %s%s.", watch->id,
                   text_count(watch->missed).text, text_count(watch->seen).text,
                   watch->rule.of_frames ? "frames" : "zones", watch->rule.name,
                   text_duration(watch->rule.over).text, unlisted);
    }
    if (watches->len == 0 && table->rows_added == 0)
        table_note(table,
                   "Nothing is being watched. Try `profctl watch --zone NAME --over 500us`.");
}

static int answer_misses(struct selection *selection, const struct question *question,
                         struct table *table, struct error *err) {
    (void)err;
    g_autoptr(GArray) misses = g_array_new(FALSE, FALSE, sizeof(struct listed_miss));
    int64_t count = find_misses(selection, question_limit(question), misses);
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
        add_row(table, miss);
        to_look_at = miss->has_events ? miss->id : to_look_at;
    }
    note_counts(selection, table);
    if (to_look_at)
        table_note(table,
                   "Next: `profctl explain --miss %" PRId64 "`, or `profctl export --miss %" PRId64
                   " --format profd -o miss.profd`.",
                   to_look_at, to_look_at);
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
