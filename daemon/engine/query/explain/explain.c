/* explain: why one frame or call took longer than they usually do. */
#include "query/answers.h"

#include "analysis/event_filter.h"
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/explain/lock_holder.h"
#include "query/explain/nearby_events.h"
#include "query/explain/slow_paths.h"
#include "query/frame_summary.h"
#include "query/suggestion.h"
#include "query/warnings.h"
#include "store/retention/watches.h"
#include "table/top_n.h"

#include <errno.h>
#include <inttypes.h>

/* Each search for a holder reads events again, so only the first rows get one. */
enum { HOLDERS_SOUGHT = 8 };
enum { USUAL_ROWS = 5, PATH_WIDTH = 80 };

static const char *const kind_names[] = {"frame", "zone", "span"};

struct case_file {
    struct baseline baseline;
    struct breakdown *breakdown;
    unsigned n_peers;
};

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

static void set_title(const struct baseline *baseline, struct table *table) {
    const struct instance *chosen = &baseline->chosen;
    const struct process *process = chosen->process;
    g_autoptr(GString) title = g_string_new(chosen->site->name);
    if (has_number(chosen))
        g_string_append_printf(title, " %" PRId64, chosen->number);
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
    };
    for (size_t i = 0; i < G_N_ELEMENTS(fields); i++)
        table_set_field(table, fields[i].key, fields[i].value);
}

static struct label label_of_time(const struct path_time *time, bool with_count) {
    struct label label = {"0"};
    if (time->self)
        g_snprintf(label.text, sizeof(label.text), "%s%s%s", text_duration(time->self).text,
                   with_count ? " x " : "", with_count ? text_count(time->count).text : "");
    return label;
}

static char *explain_row(const struct case_file *file, const struct excess *excess,
                         const char *lock, struct holder holder) {
    g_autofree char *wording = cause_text(excess);
    bool is_plain = excess->cause == CAUSE_MORE_CALLS || excess->cause == CAUSE_SLOWER_CALLS;
    GString *why = g_string_new(file->n_peers || !is_plain ? wording : "");
    if (lock)
        g_string_append_printf(why, " %s", lock);
    if (holder.track)
        g_string_append_printf(why, ", held by %s", label_of_thread(holder.track).text);
    if (holder.zone)
        g_string_append_printf(why, " in %s", holder.zone);
    return g_string_free(why, FALSE);
}

static void add_columns(struct table *table) {
    TABLE_COLUMNS(table, {"extra", "EXTRA", .style = STYLE_FOR_PEOPLE},
                  {"own", "THIS ONE", .style = STYLE_FOR_PEOPLE | STYLE_OPTIONAL},
                  {"usual", "USUAL", .style = STYLE_FOR_PEOPLE | STYLE_OPTIONAL},
                  {"path_label", "ZONE PATH", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END}, {"name"},
                  {"path"}, {"file"}, {"line"}, {"extra_ns"}, {"self_ns"}, {"usual_self_ns"},
                  {"count"}, {"usual_count"}, {"cause"},
                  {"why", "WHY", .style = STYLE_IF_ANY | STYLE_WRAP}, {"lock_wait_ns"}, {"lock"},
                  {"holder_tid"}, {"holder_thread"}, {"holder_zone"}, {"blocked_ns"},
                  {"preempted_ns"});
}

static void add_row(const struct case_file *file, const struct excess *excess,
                    struct table *table) {
    const struct instance *chosen = &file->baseline.chosen;
    const struct path_time *own = &excess->own;
    const struct site *site = breakdown_site(file->breakdown, chosen, own->path);
    bool waited = excess->cause == CAUSE_LOCK,
         is_sampled = breakdown_is_sampled(file->breakdown, chosen);
    const char *lock = waited ? process_site(chosen->process, own->longest_wait.site)->name : NULL;
    struct holder holder = waited && table->rows_added < HOLDERS_SOUGHT
                               ? holder_during(chosen, &own->longest_wait)
                               : (struct holder){0};
    g_autofree char *path = breakdown_path(file->breakdown, chosen, own->path);
    g_autofree char *path_label = text_clip(PATH_OR_NONE(path), PATH_WIDTH, TRUE);
    g_autofree char *why = explain_row(file, excess, lock, holder);
    g_autofree char *extra = g_strconcat("+", text_duration(excess->extra).text, NULL);
    bool with_counts = MAX(own->count, excess->usual.count) > 1;
    TABLE_ROW(table, CELL_STRING(extra), CELL_STRING(label_of_time(own, with_counts).text),
              CELL_STRING(label_of_time(&excess->usual, with_counts).text), CELL_STRING(path_label),
              CELL_STRING(site ? site->name : NULL), CELL_STRING(path),
              CELL_STRING(site ? site->file : NULL), site ? CELL_INT(site->line) : CELL_NONE,
              CELL_INT(excess->extra), CELL_INT(own->self), CELL_INT(excess->usual.self),
              CELL_INT(own->count), CELL_INT(excess->usual.count),
              CELL_STRING(why[0] ? cause_name(excess->cause) : NULL), CELL_STRING(why),
              CELL_INT(own->parts[PART_LOCK]), CELL_STRING(lock),
              holder.track ? CELL_INT(holder.track->tid) : CELL_NONE,
              CELL_STRING(holder.track ? holder.track->name : NULL), CELL_STRING(holder.zone),
              is_sampled ? CELL_INT(own->parts[PART_BLOCKED]) : CELL_NONE,
              is_sampled ? CELL_INT(own->parts[PART_PREEMPTED]) : CELL_NONE);
}

static void note_limits(const struct case_file *file, const struct excess *first,
                        struct table *table) {
    const struct instance *chosen = &file->baseline.chosen;
    if (!first)
        table_note(table, NOTE_EMPTY, "No call path took longer than usual.");
    if (!file->n_peers)
        table_note(table, NOTE_DETAIL,
                   "There is no usual one to hold it against, so all of its time is extra.");
    if (chosen->kind == INSTANCE_SPAN)
        table_note(table, NOTE_DETAIL,
                   "A span has no zones inside; these are of the thread that it ended on.");
    if (first && first->cause == CAUSE_SLOWER_CALLS &&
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
    int64_t start = chosen->start - process->run->start, end = chosen->end - process->run->start;
    table_note(table, NOTE_DETAIL,
               "It began %.6f s into run %" PRId64 ", on thread %s%s. To see that moment:",
               (double)start / 1e9, process->run->id,
               label_of_thread(process_track(chosen->process, chosen->track)).text,
               label_of_owner(process).text);
    struct note *note = table_note(table, NOTE_COMMAND, "%s", "");
    note_suggest(note, "export", "--format", "perfetto", "-o", "slow.pftrace");
    suggestion_add_run(note, process);
    /* Round outwards to whole microseconds, so that the range includes the marks at the frame's
     * ends. */
    g_autofree char *since = g_strdup_printf("%" PRId64 "us", MAX(start - 1, 0) / 1000);
    g_autofree char *until = g_strdup_printf("%" PRId64 "us", MAX(end, 0) / 1000 + 1);
    g_autofree char *line =
        note_command_line(note_suggest(note, "--since", since, "--until", until));
    table_set_field(table, "export", CELL_STRING(line));
}

/* With a name, look for a zone first and then for a frame. With no name, look for a frame first. */
static void find_instance(struct baseline *baseline, struct catalog *catalog,
                          const struct wanted *wanted) {
    bool is_named = catalog->filter.name || catalog->filter.category;
    if (is_named && !wanted->is_frame)
        baseline_of_zones(baseline, catalog, wanted);
    if (!baseline->chosen.process)
        baseline_of_frames(baseline, catalog, wanted);
    if (!baseline->chosen.process && !is_named && wanted->at.set)
        baseline_of_zones(baseline, catalog, wanted);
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
    else
        warnings_explain_nothing(catalog, table,
                                 catalog->filter.name ? "zones or frames" : "frames",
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
    find_instance(baseline, catalog, &wanted);
    TRY(catalog_check(catalog, err));
    add_columns(table);
    if (!baseline->chosen.process)
        return explain_nothing(catalog, baseline, &wanted, table, err);

    __attribute__((cleanup(slow_paths_clear))) struct slow_paths paths =
        slow_paths_find(breakdown, baseline, question_limit(question));
    TRY(catalog_check(catalog, err));
    file.n_peers = paths.peers->len;
    set_title(baseline, table);
    set_fields(&file, table);
    GPtrArray *rows = top_n_rows(paths.ranking, table);
    struct excess first = {0};
    POINTERS_FOR_EACH(const struct path_time, own, rows) {
        struct excess excess = slow_paths_excess(&paths, own);
        if (own == rows->pdata[0])
            first = excess;
        add_row(&file, &excess, table);
    }
    nearby_events_note(baseline, table);
    note_limits(&file, rows->len ? &first : NULL, table);
    note_export(&baseline->chosen, table);
    return 0;
}

const struct question_kind question_explain = {
    .name = "explain",
    .summary = "say why a frame or a call was slow; the worst frame, unless --frame, --zone or "
               "--at picks another",
    .options = "run process thread zone category since until top frame at miss",
    .examples = "profctl explain\nprofctl explain --frame 8812\nprofctl explain --zone request\n"
                "profctl explain --at 12.5s --zone request --thread worker-3",
    .answer = answer_explain,
    .adjust = widen_miss,
    .inexact_after = 1 << LOSS_ZONES | 1 << LOSS_LOCKS | 1 << LOSS_OTHER,
    .notes_mistakes = MISTAKES_OF_ZONES,
    .rows_on_a_terminal = USUAL_ROWS,
};
