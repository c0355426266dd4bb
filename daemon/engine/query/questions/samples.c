/* samples: code ranked by how often it was found running, or by how long it was blocked. */
#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/profile/sampled_stacks.h"
#include "query/warnings.h"
#include "store/read/sampled_threads.h"
#include "table/top_n.h"

#define SORT_KEYS "self total"
#define GROUPINGS "function inlined line module zone thread process"
enum sample_grouping {
    PER_FUNCTION,
    PER_INLINED,
    PER_LINE,
    PER_MODULE,
    PER_ZONE,
    PER_THREAD,
    PER_PROCESS
};
enum { USUAL_ROWS = 20 };
/* A few samples lack callers in any run, such as those in the middle of an exec. */
enum { NOTABLE_PART = 20, MIN_NOTABLE_SAMPLES = 10 };

struct hot_row {
    char *name;
    struct site place;
    const char *module;
    bool is_inlined;
    int64_t pid, tid;
    int64_t self, total, self_ns, total_ns, key;
    int64_t last_sample; /* the last sample added to the total, so that recursion counts once */
};

struct hot_code {
    enum sample_grouping grouping;
    struct sampled_stacks *stacks;
    GHashTable *rows;       /* by what tells them apart, as text */
    GHashTable *by_address; /* the same, by the frame, site, track or process */
    bool has_entry_files;   /* the current sample has */
    int64_t without_callers, truncated, bare_kernel; /* samples whose stacks are not whole */
};

static void hot_row_free(void *data) {
    g_free(((struct hot_row *)data)->name);
    g_free(data);
}

static struct hot_row *add_like(struct hot_code *hot, const void *address, const char *name,
                                struct hot_row like) {
    bool by_line = hot->grouping == PER_LINE || hot->grouping == PER_ZONE;
    char *key =
        g_strdup_printf("%s\n%s\n%s\n%u %lld %lld", name, like.module ? like.module : "",
                        by_line || hot->has_entry_files ? like.place.file : "",
                        by_line ? like.place.line : 0, (long long)like.pid, (long long)like.tid);
    struct hot_row *row = g_hash_table_lookup(hot->rows, key);
    if (row) {
        g_free(key);
    } else {
        like.name = g_strdup(name);
        g_hash_table_insert(hot->rows, key, row = g_memdup2(&like, sizeof(like)));
    }
    /* A function is shown at the earliest of its lines that was seen. */
    if (like.place.line && like.place.line < row->place.line &&
        strcmp(like.place.file, row->place.file) == 0)
        row->place.line = like.place.line;
    g_hash_table_insert(hot->by_address, (void *)address, row);
    return row;
}

static struct hot_row *row_of_frame(struct hot_code *hot, const struct stack_frame *frame) {
    struct hot_row *row = g_hash_table_lookup(hot->by_address, frame);
    if (row)
        return row;
    if (hot->grouping == PER_MODULE)
        return add_like(hot, frame, frame->module[0] ? frame->module : frame->name,
                        (struct hot_row){.place.file = "", .module = frame->module});
    return add_like(hot, frame, frame->name,
                    (struct hot_row){.place = {.file = frame->file, .line = frame->line},
                                     .module = frame->module,
                                     .is_inlined = frame->is_inlined});
}

static struct hot_row *row_of_zone(struct hot_code *hot, const struct site *site) {
    struct hot_row *row = g_hash_table_lookup(hot->by_address, site);
    return row ? row : add_like(hot, site, site->name, (struct hot_row){.place = *site});
}

static struct hot_row *row_of_owner(struct hot_code *hot, const struct item *item) {
    const struct track_info *track =
        hot->grouping == PER_THREAD ? process_track(item->process, item->track) : NULL;
    const void *address = track ? (const void *)track : item->process;
    struct hot_row *row = g_hash_table_lookup(hot->by_address, address);
    return row ? row
               : add_like(hot, address, track ? label_of_thread(track).text : item->process->name,
                          (struct hot_row){.place.file = "",
                                           .pid = item->process->pid,
                                           .tid = track ? track->tid : 0});
}

static void count_in(struct hot_code *hot, struct hot_row *row, int64_t ns, bool is_own) {
    bool is_new = row->last_sample != hot->stacks->count;
    row->last_sample = hot->stacks->count;
    row->self += is_own;
    row->self_ns += is_own * ns;
    row->total += is_new;
    row->total_ns += is_new * ns;
}

static void count_frames(struct hot_code *hot, const struct sample *sample, int64_t ns) {
    bool shows_inlined = hot->grouping == PER_INLINED || hot->grouping == PER_LINE;
    uint32_t counted = 0, functions = 0;
    const struct stack_frame *frame = NULL;
    for (uint32_t i = 0; i < sample->n_frames; i++) {
        frame = sample_cursor_frame(hot->stacks->cursor, sample->item.process, sample->frames[i]);
        functions += !frame->is_inlined;
        if (shows_inlined || !frame->is_inlined)
            count_in(hot, row_of_frame(hot, frame), ns, counted++ == 0);
    }
    if (counted == 0)
        count_in(hot, row_of_frame(hot, sample_cursor_function(hot->stacks->cursor, sample)), ns,
                 true);
    if (frame && strcmp(frame->name, SAMPLE_TRUNCATED_NAME) == 0)
        hot->truncated++;
    else if (frame && strcmp(frame->name, SAMPLE_KERNEL_NAME) == 0)
        hot->bare_kernel++;
    else
        hot->without_callers += functions <= 2;
}

static void count_sample(struct hot_code *hot, const struct sample *sample) {
    static const struct site no_zone = {.name = "(no zone)", .file = ""};
    const struct item *item = &sample->item;
    const struct zone_tracker *zones = item->zone_tracker;
    int64_t ns = sample_ns(sample);
    hot->has_entry_files = hot->stacks->are_waits || item->event.flags & SAMPLE_HAS_ENTRY_FILES;
    if (hot->grouping < PER_ZONE)
        count_frames(hot, sample, ns);
    else if (hot->grouping > PER_ZONE)
        count_in(hot, row_of_owner(hot, item), ns, true);
    else if (zones->depth == 0)
        count_in(hot, row_of_zone(hot, &no_zone), ns, true);
    else
        for (uint32_t depth = 1; depth <= zones->depth; depth++)
            count_in(hot, row_of_zone(hot, process_site(item->process, zones->zones[depth].site)),
                     ns, depth == zones->depth);
}

static int compare_rows(gconstpointer left, gconstpointer right) {
    const struct hot_row *a = *(struct hot_row *const *)left, *b = *(struct hot_row *const *)right;
    if (a->key != b->key || a->total != b->total)
        return a->key < b->key || (a->key == b->key && a->total < b->total) ? 1 : -1;
    int by_name = strcmp(a->name, b->name);
    return by_name ? by_name : (int)a->place.line - (int)b->place.line;
}

static void add_columns(struct table *table, enum sample_grouping grouping, bool by_total,
                        bool are_waits) {
    bool has_self_bar = !by_total && !are_waits;
    static const char *const titles[] = {"FUNCTION", "FUNCTION", "FUNCTION", "MODULE",
                                         "ZONE",     "THREAD",   "PROCESS"};
    TABLE_COLUMNS(
        table, {"label", titles[grouping], .style = STYLE_FOR_PEOPLE}, {"name"},
        {"samples", are_waits ? "WAITS" : "SAMPLES", UNIT_COUNT, has_self_bar ? STYLE_BAR : 0},
        {"share", "SELF", .style = STYLE_FOR_PEOPLE},
        {"total_samples", by_total && !are_waits ? "WITHIN" : NULL, UNIT_COUNT, STYLE_BAR},
        {"total_share", grouping > PER_ZONE ? NULL : "TOTAL", .style = STYLE_FOR_PEOPLE},
        {"self_ns", are_waits && !by_total ? "BLOCKED" : NULL, UNIT_DURATION, STYLE_BAR},
        {"total_ns", are_waits && by_total ? "WITHIN" : NULL, UNIT_DURATION, STYLE_BAR},
        {"inlined"}, {"pid", "PID", .style = STYLE_IF_ANY}, {"tid", "TID", .style = STYLE_IF_ANY},
        {"module"}, PLACE_COLUMNS,
        {"module_label", grouping < PER_MODULE ? "MODULE" : NULL,
         .style = STYLE_FOR_PEOPLE | STYLE_OPTIONAL});
}

static struct short_text share_of(int64_t part, int64_t whole) {
    struct short_text share;
    g_snprintf(share.text, sizeof(share.text), "%5.1f%%",
               100 * (double)part / (double)MAX(whole, 1));
    return share;
}

static void add_row(struct table *table, const struct hot_code *hot, const struct hot_row *row) {
    const char *slash = row->module ? strrchr(row->module, '/') : NULL;
    const char *module = slash ? slash + 1 : row->module ? row->module : "";
    g_autofree char *label = g_strconcat(hot->grouping == PER_MODULE && slash ? module : row->name,
                                         row->is_inlined ? " (inlined)" : "", NULL);
    TABLE_ROW(table, CELL_STRING(label), CELL_STRING(row->name), CELL_INT(row->self),
              CELL_STRING(share_of(row->self_ns, hot->stacks->ns).text), CELL_INT(row->total),
              CELL_STRING(share_of(row->total_ns, hot->stacks->ns).text), CELL_INT(row->self_ns),
              CELL_INT(row->total_ns), CELL_BOOL(row->is_inlined),
              row->pid ? CELL_INT(row->pid) : CELL_NONE, row->tid ? CELL_INT(row->tid) : CELL_NONE,
              row->module ? CELL_STRING(row->module) : CELL_NONE, PLACE_CELLS(&row->place),
              CELL_STRING(module));
}

static void add_notes(struct catalog *catalog, struct table *table, const struct hot_code *hot) {
    const struct sampled_stacks *stacks = hot->stacks;
    if (stacks->count > 0 && stacks->are_waits)
        table_note(table, NOTE_DETAIL, "%s %s: %s blocked.", text_count(stacks->count).text,
                   text_plural(stacks->count, "wait", "waits"), text_duration(stacks->ns).text);
    else if (stacks->count > 0)
        table_note(table, NOTE_DETAIL, "%s %s: %s on a CPU.", text_count(stacks->count).text,
                   text_plural(stacks->count, "sample", "samples"), text_duration(stacks->ns).text);
    sampled_stacks_note(stacks, table);
    if (catalog->filter.process && catalog_lost_samples(catalog)) {
        table_set_field(table, "exact", CELL_BOOL(false));
        table_note_inexact(table, NOTE_LOST,
                           "samples of this run were lost, and any process may lack some.");
    }
    if (!stacks->are_waits && hot->without_callers > hot->stacks->count / 2)
        table_note(table, NOTE_DETAIL,
                   "Most stacks end at once, so totals are too low. Build with "
                   "-fno-omit-frame-pointer, or sample without --stacks fp.");
    int64_t notable = MAX(hot->stacks->count / NOTABLE_PART, MIN_NOTABLE_SAMPLES);
    if (!stacks->are_waits && hot->truncated > notable)
        table_note(table, NOTE_DETAIL,
                   "%s stacks were truncated, so the totals of outer callers are too low. Build "
                   "with -fno-omit-frame-pointer, or sample with --stack-copy 63K.",
                   text_count(hot->truncated).text);
    if (hot->bare_kernel > notable)
        table_note(table, NOTE_DETAIL,
                   "%s samples in the kernel have no callers, so totals lack that time. To see the "
                   "callers, sample as root, or with kernel.perf_event_paranoid at 1.",
                   text_count(hot->bare_kernel).text);
    if (hot->grouping == PER_ZONE || catalog->filter.name || catalog->filter.category)
        warnings_of_zone_paths(catalog, table);
}

static int answer_samples(struct catalog *catalog, const struct question *question,
                          struct table *table, struct error *err) {
    int by_total, grouping;
    TRY(by_total = question_choice("sort", question->sort, SORT_KEYS, err));
    TRY(grouping = question_choice("by", question->by, GROUPINGS, err));
    CLEANUP(sampled_stacks_free)
    struct sampled_stacks *stacks = sampled_stacks_new(catalog, question->blocked);
    g_autoptr(GHashTable) by_key =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, hot_row_free);
    g_autoptr(GHashTable) by_address = map_new(NULL);
    struct hot_code hot = {grouping, stacks, by_key, by_address};
    for (const struct sample *sample; (sample = sampled_stacks_next(stacks));)
        count_sample(&hot, sample);
    TRY(catalog_check(catalog, err));

    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    MAP_FOR_EACH(struct hot_row, row, by_key) {
        row->key = by_total ? row->total_ns : row->self_ns;
        g_ptr_array_add(rows, row);
    }
    g_ptr_array_sort(rows, compare_rows);
    add_columns(table, grouping, by_total, question->blocked);
    int64_t limit = question_limit(question);
    for (guint i = 0; i < rows->len && i < limit; i++)
        add_row(table, &hot, rows->pdata[i]);
    table_set_field(table, "samples", CELL_INT(stacks->count));
    add_notes(catalog, table, &hot);
    top_n_tell_count(table, rows->len, limit);
    return 0;
}

const struct question_kind question_samples = {
    .name = "samples",
    .summary = "rank sampled functions; --sort self or total; --by function, inlined, line, "
               "module, zone, thread or process",
    .options = OPTIONS_OF_EVENTS "top sort by blocked",
    .examples = "profctl samples --top 20\n"
                "profctl samples --zone physics --by line\n"
                "profctl samples --blocked --sort total\n"
                "profctl samples --sort total --thread 'worker*' --format json",
    .answer = answer_samples,
    .inexact_after = 1 << LOSS_SAMPLES,
    .rows_on_a_terminal = USUAL_ROWS,
};
