/* fibers: how long each ran, apart from how long it lasted, and on which threads. */
#include "query/answers.h"

#include "analysis/by_name_map.h"
#include "analysis/fiber_tracker.h"
#include "base/map.h"
#include "query/columns.h"
#include "query/warnings.h"
#include "table/top_n.h"

#define VIEWS "name fiber"
enum view { PER_NAME, PER_FIBER };
enum { USUAL_ROWS = 20, THREADS_NAMED = 8 };

/* A row: one fiber, or all that have a name. */
struct fiber_group {
    struct named_record name;
    uint32_t track;
    int64_t count, switches, moves, open, running, elapsed, longest_turn;
    GArray *threads; /* tracks, sorted */
};

struct fiber_summary {
    enum view view;
    struct by_name_map *named;
    GPtrArray *single;
};

static void group_free(void *data) {
    struct fiber_group *group = data;
    if (group->threads)
        g_array_unref(group->threads);
    g_free(group);
}

static void add_thread(struct fiber_group *group, uint32_t thread) {
    if (!group->threads)
        group->threads = g_array_new(FALSE, FALSE, sizeof(thread));
    guint place = group->threads->len;
    while (place > 0 && g_array_index(group->threads, uint32_t, place - 1) > thread)
        place--;
    if (place == 0 || g_array_index(group->threads, uint32_t, place - 1) != thread)
        g_array_insert_val(group->threads, place, thread);
}

static struct fiber_group *find_group(struct fiber_summary *summary, const struct interval *turn) {
    if (summary->view == PER_NAME)
        return by_name_map_get(summary->named, turn->process, turn->site);
    struct fiber_group *group = g_new(struct fiber_group, 1);
    *group = (struct fiber_group){{turn->process, process_site(turn->process, turn->site)},
                                  .track = turn->track};
    g_ptr_array_add(summary->single, group);
    return group;
}

/* A fiber's data is its group, from its first picked turn. */
static void count_turn(struct fiber_summary *summary, struct fiber *fiber) {
    const struct interval *turn = &fiber->turn;
    int64_t start = MAX(turn->start, turn->process->since), end = turn->end;
    if (!fiber->is_picked || end < start)
        return;
    struct fiber_group *group = fiber->data;
    if (!group) {
        group = fiber->data = find_group(summary, turn);
        group->count++;
        fiber->counted_until = start;
    }
    group->switches++;
    group->moves += fiber->thread != fiber->previous_thread;
    group->open += turn->is_open;
    group->running += end - start;
    group->elapsed += end - fiber->counted_until;
    group->longest_turn = MAX(group->longest_turn, end - start);
    fiber->counted_until = end;
    add_thread(group, fiber->thread);
}

static void scan(struct catalog *catalog, struct fiber_summary *summary) {
    CLEANUP(fiber_tracker_free) struct fiber_tracker *tracker = fiber_tracker_new();
    CLEANUP(cursor_free)
    struct cursor *cursor = cursor_new(catalog, EVENT_BITS_FIBERS, CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));) {
        struct fiber *fiber = fiber_tracker_apply(tracker, item);
        if (fiber && fiber->turn.is_open)
            fiber->is_picked =
                event_zone_is_picked(item) && (process_picks_track(item->process, item->track) ||
                                               process_picks_track(item->process, fiber->thread));
        else if (fiber)
            count_turn(summary, fiber);
    }
    MAP_FOR_EACH(struct fiber, fiber, tracker->fibers)
        if (fiber->turn.is_open)
            count_turn(summary, fiber);
}

static char *name_threads(const struct fiber_group *group) {
    GString *names = g_string_new(NULL);
    for (guint i = 0; i < MIN(group->threads->len, THREADS_NAMED); i++) {
        const struct track_info *track =
            process_track(group->name.process, g_array_index(group->threads, uint32_t, i));
        g_string_append_printf(names, "%s%s", i ? ", " : "", label_of_thread(track).text);
    }
    g_string_append(names, group->threads->len > THREADS_NAMED ? ", …" : "");
    return g_string_free(names, FALSE);
}

static void add_group(struct table *table, const struct fiber_group *group) {
    g_autofree char *threads = name_threads(group);
    struct process *process = group->name.process;
    TABLE_ROW(table, PROCESS_CELLS(process), CELL_STRING(group->name.site->name),
              group->track ? CELL_INT(process_track(process, group->track)->tid) : CELL_NONE,
              CELL_INT(group->count), CELL_INT(group->running), CELL_INT(group->elapsed),
              CELL_INT(group->switches), CELL_INT(group->moves), CELL_INT(group->threads->len),
              CELL_STRING(threads), CELL_INT(group->longest_turn), CELL_INT(group->open),
              PLACE_CELLS(group->name.site));
}

static int answer_fibers(struct catalog *catalog, const struct question *question,
                         struct table *table, struct error *err) {
    int view;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    g_autoptr(GPtrArray) single = g_ptr_array_new_with_free_func(group_free);
    CLEANUP(by_name_map_free)
    struct by_name_map *named = by_name_map_new(sizeof(struct fiber_group), group_free);
    scan(catalog, &(struct fiber_summary){view, named, single});
    TRY(catalog_check(catalog, err));

    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(question_limit(question), 0);
    GPtrArray *groups = view == PER_NAME ? named->records : single;
    POINTERS_FOR_EACH(const struct fiber_group, group, groups)
        top_n_add(top_n, group, group->running, group->elapsed);
    TABLE_COLUMNS(table, PROCESS_COLUMNS(catalog), {"name", "FIBER"},
                  {"tid", view == PER_FIBER ? "TID" : NULL},
                  {"count", view == PER_NAME ? "COUNT" : NULL, UNIT_COUNT},
                  {"running_ns", "RUNNING", UNIT_DURATION},
                  {"elapsed_ns", "ELAPSED", UNIT_DURATION}, {"switches", "SWITCHES", UNIT_COUNT},
                  {"moves", "MOVES", UNIT_COUNT}, {"threads"}, {"thread_names", "RAN ON"},
                  {"turn_max_ns", "MAX TURN", UNIT_DURATION, STYLE_OPTIONAL},
                  {"open", "OPEN", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL}, PLACE_COLUMNS);
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct fiber_group, group, rows)
        add_group(table, group);
    if (rows->len == 0)
        warnings_explain_nothing(catalog, table, "fibers",
                                 "Put PROFD_FIBER_ENTER and PROFD_FIBER_LEAVE around each switch.");
    return 0;
}

const struct question_kind question_fibers = {
    .name = "fibers",
    .summary = "show fibers' running and elapsed time, and their threads; --by name or fiber",
    .options = OPTIONS_OF_EVENTS "top by",
    .examples = "profctl fibers\nprofctl fibers --by fiber --zone 'job*' --thread worker-1",
    .answer = answer_fibers,
    .inexact_after = 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_FIBERS,
    .rows_on_a_terminal = USUAL_ROWS,
};
