/* explain: why one frame or call took longer than they usually do. */
#include "query/answers.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/explain/call_details.h"
#include "query/explain/nearby_events.h"
#include "query/explain/request.h"
#include "query/explain/rows.h"
#include "query/frame_summary.h"
#include "query/locks/deadlocks.h"
#include "query/suggestion.h"
#include "query/warnings.h"
#include "store/read/sampled_threads.h"
#include "store/retention/watches.h"
#include "table/top_n.h"

#include <errno.h>
#include <inttypes.h>

enum { USUAL_ROWS = 5 };

static const char *const kind_names[] = {"frame", "zone", "span", "wait"};

struct case_file {
    struct baseline baseline;
    struct breakdown *breakdown;
    unsigned n_peers;
    struct call_details call;
    struct request request; /* under --where */
};

static bool has_parts(const struct case_file *file) {
    return file->request.parts && file->request.parts->len;
}

static int64_t count_of(const struct baseline *baseline) {
    return MAX((int64_t)histogram_count(&baseline->durations) + baseline->chosen.is_open, 1);
}

static bool has_number(const struct instance *instance) {
    return instance->kind == INSTANCE_FRAME || instance->number;
}

static void append_standing(GString *title, const struct baseline *baseline) {
    const struct instance *chosen = &baseline->chosen;
    int64_t count = count_of(baseline), over = chosen->duration - baseline->median;
    if (chosen->kind == INSTANCE_FRAME && chosen->number == 0) {
        g_string_append(title, ", from the process's start");
        return;
    }
    if (count == 1) {
        g_string_append(title, "; the only one");
        return;
    }
    g_string_append_printf(title, ", %s %s the median; ", text_duration(ABS(over)).text,
                           over < 0 ? "under" : "over");
    if (chosen->duration >= baseline->durations.max)
        g_string_append(title, "worst");
    else
        g_string_append_printf(title, "slower than %" PRId64 "%%",
                               100 * baseline_count_below(&baseline->durations, chosen->duration) /
                                   count);
    g_string_append_printf(title, " of %s", text_count(count).text);
}

static void set_title(const struct case_file *file, struct table *table) {
    const struct baseline *baseline = &file->baseline;
    const struct instance *chosen = &baseline->chosen;
    const struct process *process = chosen->process;
    g_autoptr(GString) title = g_string_new(chosen->kind == INSTANCE_STRETCH ? "wait for " : "");
    g_string_append(title, chosen->site->name);
    if (has_number(chosen))
        g_string_append_printf(title, " %" PRId64, chosen->number);
    call_details_append(title, &file->call);
    g_string_append_printf(title, ": %s%s", text_duration(chosen->duration).text,
                           chosen->is_open ? " and not ended" : "");
    append_standing(title, baseline);
    table_set_title(table, "%s; %s lost", title->str,
                    text_count(warnings_count_lost(process->catalog)).text);
}

static void set_fields(const struct case_file *file, struct table *table) {
    const struct baseline *baseline = &file->baseline;
    const struct instance *chosen = &baseline->chosen;
    const struct track_info *track = process_track(chosen->process, chosen->track);
    const struct field fields[] = {
        {"kind", CELL_STRING(kind_names[chosen->kind])},
        {"name", CELL_STRING(chosen->site->name)},
        {"number", has_number(chosen) ? CELL_INT(chosen->number) : CELL_NONE},
        {"pid", CELL_INT(chosen->process->pid)},
        {"tid", CELL_INT(track->tid)},
        {"thread", CELL_STRING(track->name)},
        {"start_ns", CELL_TIME(chosen->process, chosen->start)},
        {"duration_ns", CELL_INT(chosen->duration)},
        {"open", CELL_BOOL(chosen->is_open)},
        {"p50_ns", cell_percentile(&baseline->durations, 50)},
        {"count", CELL_INT(count_of(baseline))},
        {"peers", CELL_INT(file->n_peers)},
        {"process_key", CELL_INT(chosen->process->id)},
        {"thread_key", CELL_INT(chosen->track)},
        {"text", CELL_STRING(file->call.text)},
        {"value", file->call.value},
        {"attributes", CELL_STRING(file->call.attributes)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_set_field(table, fields[i].key, fields[i].value);
}

static void note_limits(const struct case_file *file, const struct excess *first,
                        struct table *table) {
    const struct instance *chosen = &file->baseline.chosen;
    if (table->rows_added == 0)
        table_note(table, NOTE_EMPTY, "No call path took longer than usual.");
    if (!file->n_peers && chosen->kind != INSTANCE_STRETCH)
        table_note(table, NOTE_DETAIL,
                   "There is no usual one to hold it against, so all of its time is extra.");
    if (chosen->kind == INSTANCE_SPAN && !has_parts(file) && !file->request.has_inside)
        table_note(table, NOTE_DETAIL,
                   "A span has no zones inside; these are of the thread that it ended on.");
    if (first && first->causes[0] == CAUSE_SLOWER_CALLS &&
        !breakdown_is_sampled(file->breakdown, chosen))
        table_note(table, NOTE_DETAIL,
                   "Slower may mean asleep or preempted; `profctl record --sample` tells.");
    warnings_of_short_zones(chosen->process->catalog, table, false);
    /* The slowest call of a dropped function may be among those that have no zone. */
    overhead_note_untraced(chosen->process->catalog, table, chosen->process->catalog->filter.name);
    if (chosen->kind == INSTANCE_FRAME)
        warnings_of_lost_halves(chosen->process->catalog, table, LOSS_FRAMES,
                                FRAME_LOSS_CONSEQUENCE);
}

static void note_export(const struct instance *chosen, struct table *table) {
    const struct process *process = chosen->process;
    int64_t start = chosen->start - process->run->start;
    table_note(table, NOTE_DETAIL,
               "It began %.6f s into run %" PRId64 ", on thread %s%s. To see that moment:",
               (double)start / 1e9, process->run->id,
               label_of_thread(process_track(chosen->process, chosen->track)).text,
               label_of_owner(process).text);
    struct note *note = table_note(table, NOTE_COMMAND, "%s", "");
    note_suggest(note, "export", "--format", "perfetto", "-o", "slow.pftrace");
    suggestion_add_run(note, process);
    suggestion_add_range(note, process, chosen->start, chosen->end);
    g_autofree char *line = note_command_line(note);
    table_set_field(table, "export", CELL_STRING(line));
}

/* What is explained when there are no frames, and the user has picked nothing. */
struct stand_in {
    struct catalog *catalog;
    struct wanted wanted;
    int64_t miss, missed_by; /* 0 if it is no miss */
};

static void see_miss(const struct stored_miss *stored, void *data) {
    struct stand_in *stand_in = data;
    const struct miss *miss = &stored->miss;
    struct process *process = map_get(stand_in->catalog->processes_by_id, (uint64_t)miss->process);
    if (!process || !stored->has_events || miss->duration - stored->over <= stand_in->missed_by ||
        miss->start > process->until || miss->start + miss->duration < process->since ||
        !process_picks_track(process, miss->track))
        return;
    stand_in->miss = stored->id;
    stand_in->missed_by = miss->duration - stored->over;
    stand_in->wanted = (struct wanted){.at = {.set = true, .ns = miss->start - process->run->start},
                                       .process = miss->process,
                                       .track = miss->track,
                                       .name = process_site(process, miss->site)->name};
}

static void find_stand_in(struct baseline *baseline, struct stand_in *stand_in) {
    watches_visit_misses(stand_in->catalog->database, see_miss, stand_in);
    if (!stand_in->miss)
        stand_in->wanted.name = baseline_worst_outlier(stand_in->catalog);
    if (stand_in->wanted.name)
        baseline_of_zones(baseline, stand_in->catalog, &stand_in->wanted);
    else
        baseline_of_locks(baseline, stand_in->catalog);
}

static void note_stand_in(const struct stand_in *stand_in, const struct instance *chosen,
                          struct table *table) {
    if (stand_in->miss)
        note_set(table_note(table, NOTE_WORST,
                            "There are no frames, so this is miss %" PRId64
                            ", the furthest over its deadline. --miss or --zone picks another.",
                            stand_in->miss),
                 "miss", stand_in->miss);
    else if (stand_in->wanted.name)
        table_note(table, NOTE_WORST,
                   "There are no frames, so this is the call that is furthest over its zone's "
                   "median. --zone picks another.");
    else if (chosen->kind == INSTANCE_STRETCH)
        table_note(
            table, NOTE_WORST,
            "There are no frames or repeated zones, so this is the longest wait for a lock.");
}

/* With a name, look for a zone first and then for a frame. With no name, look for a frame first. */
static void find_instance(struct baseline *baseline, struct catalog *catalog,
                          const struct wanted *wanted, struct stand_in *stand_in) {
    bool is_named = catalog->filter.name || catalog->filter.category;
    if (is_named && !wanted->is_frame)
        baseline_of_zones(baseline, catalog, wanted);
    if (!baseline->chosen.process)
        baseline_of_frames(baseline, catalog, wanted);
    if (baseline->chosen.process || is_named || wanted->has_number)
        return;
    if (wanted->at.set)
        baseline_of_zones(baseline, catalog, wanted);
    else
        find_stand_in(baseline, stand_in);
}

static int explain_nothing(struct catalog *catalog, const struct baseline *baseline,
                           const struct wanted *wanted, struct table *table, struct error *err) {
    if (wanted->has_number && baseline->n_seen)
        return error_suggest(err,
                             error_set(err, -ENOENT, "there is no frame %" PRId64 "%s",
                                       wanted->number,
                                       warnings_has_filters(catalog) ? " in the filters" : ""),
                             "frames --by frame");
    if (wanted->process)
        table_note(table, NOTE_TRIMMED, "The events of that miss are no longer stored.");
    else if (wanted->at.set && catalog->processes->len)
        table_note(table, NOTE_EMPTY, "No frame or zone%s was running at that time.",
                   warnings_has_filters(catalog) ? " that matches the filters" : "");
    else if (!warnings_has_filters(catalog) && catalog_was_sampled(catalog))
        note_suggest(table_note(table, NOTE_EMPTY,
                                "There are no frames or repeated zones to explain. For where the "
                                "sampled time went, see"),
                     "samples");
    else
        warnings_explain_nothing(catalog, table,
                                 catalog->conditions    ? "calls"
                                 : catalog->filter.name ? "zones or frames"
                                                        : "frames",
                                 "Mark them with PROFD_FRAME, or name a zone with --zone.");
    return 0;
}

/* A miss is compared with all that is stored of its run, not just the time kept around it. */
static void widen_miss(const struct question *question, struct database *database,
                       struct filter *filter) {
    struct miss_place miss;
    if (!filter->miss || !watches_find_miss(database, filter->miss, question->texts, &miss))
        return;
    filter->miss = 0;
    filter->run = miss.run;
    filter->name = miss.name;
}

static int read_wanted(struct wanted *wanted, const struct question *question,
                       struct database *database, struct error *err) {
    *wanted = (struct wanted){question->frame.set, question->frame.value, question->at,
                              .is_frame = question->frame.set};
    if (question->frame.set + question->at.set + !!question->filter.miss > 1)
        return error_set(err, -EINVAL, "give only one of --frame, --at and --miss");
    if (question->filter.where && (question->frame.set || question->filter.miss))
        return error_set(err, -EINVAL, "--where picks a call, so it takes no --frame or --miss");
    if (!question->filter.miss)
        return 0;
    struct miss_place miss;
    if (!watches_find_miss(database, question->filter.miss, question->texts, &miss))
        return error_set(err, -ENOENT, "the process of miss %" PRId64 " is no longer stored",
                         question->filter.miss);
    *wanted = (struct wanted){.at = {.set = true, .ns = miss.start_in_run},
                              .process = miss.process,
                              .track = miss.track,
                              .is_frame = miss.is_frame};
    return 0;
}

static int answer_explain(struct catalog *catalog, const struct question *question,
                          struct table *table, struct error *err) {
    struct wanted wanted;
    TRY(read_wanted(&wanted, question, catalog->database, err));
    CLEANUP(breakdown_free) struct breakdown *breakdown = breakdown_new(catalog);
    struct case_file file = {.breakdown = breakdown};
    CLEANUP(baseline_clear) struct baseline *baseline = &file.baseline;
    struct stand_in stand_in = {catalog};
    __attribute__((cleanup(request_clear))) struct request request = {0};
    if (catalog->conditions)
        file.request = request = request_find(baseline, catalog, question);
    else
        find_instance(baseline, catalog, &wanted, &stand_in);
    TRY(catalog_check(catalog, err));
    rows_add_columns(table);
    if (!baseline->chosen.process)
        return explain_nothing(catalog, baseline, &wanted, table, err);

    __attribute__((cleanup(slow_paths_clear))) struct slow_paths paths =
        slow_paths_find(breakdown, baseline, question_limit(question));
    TRY(catalog_check(catalog, err));
    file.n_peers = paths.peers->len;
    CLEANUP(call_details_clear) struct call_details *call = &file.call;
    *call = baseline->chosen.kind == INSTANCE_SPAN
                ? call_details_of_span(&baseline->chosen)
                : call_details_find(&baseline->chosen, baseline->chosen.level,
                                    (struct stretch){baseline->chosen.start, baseline->chosen.end});
    set_title(&file, table);
    set_fields(&file, table);
    GPtrArray *rows = top_n_rows(paths.ranking, has_parts(&file) ? NULL : table);
    if (has_parts(&file))
        request_add_rows(&request, breakdown, baseline, &paths, question_limit(question), table);
    else
        rows_add(table, breakdown, baseline, &paths, rows);
    if (catalog->conditions)
        request_note(&request, baseline, table);
    struct excess first =
        rows->len ? slow_paths_excess(&paths, rows->pdata[0]) : (struct excess){0};
    note_stand_in(&stand_in, &baseline->chosen, table);
    struct process *process = baseline->chosen.process;
    if (baseline->chosen.end >= process->end && deadlocks_are_possible(process))
        deadlocks_note(process, table);
    nearby_events_note(baseline, table);
    note_limits(&file, rows->len ? &first : NULL, table);
    note_export(&baseline->chosen, table);
    return 0;
}

const struct question_kind question_explain = {
    .name = "explain",
    .summary =
        "say why a frame or a call was slow; the worst frame, miss, outlier or lock wait, unless "
        "--frame, --zone, --where or --at picks another",
    .options = "run process label thread zone category where since until top frame at miss",
    .examples = "profctl explain\nprofctl explain --frame 8812\nprofctl explain --zone request\n"
                "profctl explain --where id=70\n"
                "profctl explain --at 12.5s --zone request --thread worker-3",
    .answer = answer_explain,
    .adjust = widen_miss,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_LOCKS | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES,
    .rows_on_a_terminal = USUAL_ROWS,
};
