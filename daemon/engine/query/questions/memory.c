/* memory: what each pool held, and where the blocks that are still allocated came from. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/memory/heap_groups.h"
#include "query/memory/heap_warnings.h"
#include "query/warnings.h"
#include "table/top_n.h"

#define VIEWS "pool path stack"
enum view { PER_POOL, PER_PATH, PER_STACK };
#define SORT_KEYS "live total count peak"
enum sort_key { BY_LIVE, BY_TOTAL, BY_COUNT, BY_PEAK };
enum { USUAL_ROWS = 20, PATHS_NOTED = 5, NOTED_PATH_WIDTH = 38, LABEL_FRAMES = 4 };

static enum heap_measure measure_of(enum sort_key key) {
    return key == BY_LIVE ? HEAP_LIVE : key == BY_PEAK ? HEAP_PEAK : HEAP_ALLOCATED;
}

static int64_t sort_value(const struct heap_usage *usage, enum sort_key key) {
    return (key == BY_COUNT ? heap_blocks : heap_bytes)(usage, measure_of(key));
}

static struct top_n *rank_groups(const GPtrArray *groups, enum sort_key key, int64_t limit) {
    struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct heap_group, group, groups)
        if (heap_blocks(&group->usage, measure_of(key)))
            top_n_add(top_n, group, sort_value(&group->usage, key), -(int64_t)group->number);
    return top_n;
}

/* The zones, and then the user's function unless it is the innermost of them. */
static char *label_of_line(const struct heap_group *group) {
    g_autofree char *path = call_site_path(group->first->call_site);
    const char *function = group->own ? group->own->frame->name : NULL;
    if (!function || g_strcmp0(function, call_site_zone_name(group->first->call_site)) == 0)
        return g_strdup(PATH_OR_NONE(path));
    return g_strconcat(path, path[0] ? ", in " : "", function, NULL);
}

/* The last few of the user's frames. */
static char *label_of_stack(const struct heap_group *group) {
    GString *label = g_string_new(group->own->frame->name);
    int count = 1;
    for (const struct call_stack *at = group->own->callers; at && count < LABEL_FRAMES;
         at = at->callers)
        if (!stack_frame_is_system_code(at->frame)) {
            g_string_prepend(g_string_prepend(label, " > "), at->frame->name);
            count++;
        }
    return g_string_free(label, FALSE);
}

static void note_all_freed(const struct heap_summary *heap, struct table *table) {
    if (heap->origins->len > 0)
        table_note(table, NOTE_EMPTY, "Every block that was seen allocated was freed.");
}

static void note_live_paths(const struct heap_summary *heap, struct table *table) {
    g_autoptr(GPtrArray) groups = heap_groups_new(heap, HEAP_BY_LINE);
    CLEANUP(top_n_free) struct top_n *top_n = rank_groups(groups, BY_LIVE, PATHS_NOTED);
    int64_t count = top_n_count(top_n);
    if (count == 0)
        note_all_freed(heap, table);
    else if (count > PATHS_NOTED)
        table_note(table, NOTE_LEAK,
                   "Still allocated, the largest of %s paths (--by path lists them):",
                   text_count(count).text);
    else
        table_note(table, NOTE_LEAK, "Still allocated:");
    GPtrArray *rows = top_n_rows(top_n, NULL);
    POINTERS_FOR_EACH(const struct heap_group, group, rows) {
        struct site place = heap_group_place(group);
        int64_t blocks = heap_blocks(&group->usage, HEAP_LIVE);
        g_autofree char *whole = label_of_line(group);
        g_autofree char *label = text_clip(whole, NOTED_PATH_WIDTH, TRUE);
        table_note(table, NOTE_LEAK, "- %s in %s %s: %s (%s%s%s)%s",
                   text_bytes(heap_bytes(&group->usage, HEAP_LIVE)).text, text_count(blocks).text,
                   text_plural(blocks, "block", "blocks"), label, place.name,
                   place.file[0] ? ", " : "", label_of_place(&place).text,
                   label_of_owner(group->first->call_site->process).text);
    }
}

#define BYTES(measure) CELL_INT(heap_bytes(usage, measure))
#define BLOCKS(measure) CELL_INT(heap_blocks(usage, measure))

static void add_pools(struct catalog *catalog, const struct heap_summary *heap, enum sort_key key,
                      int64_t limit, struct table *table) {
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct pool_stats, pool, heap->pools)
        if (pool->peaks || pool->unmatched_frees)
            top_n_add(top_n, pool, sort_value(&pool->usage, key),
                      heap_bytes(&pool->usage, HEAP_PEAK));
    TABLE_COLUMNS(table, PROCESS_COLUMNS(catalog), {"name", "POOL"},
                  {"peak_bytes", "PEAK", UNIT_BYTES}, {"live_bytes", "LIVE", UNIT_BYTES},
                  {"live_blocks", "BLOCKS", UNIT_COUNT}, {"count", "ALLOCS", UNIT_COUNT},
                  {"frees", "FREES", UNIT_COUNT, STYLE_OPTIONAL},
                  {"total_bytes", "ALLOCATED", UNIT_BYTES, STYLE_OPTIONAL},
                  {"unmatched_frees", "UNMATCHED", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  {"double_allocations", "DOUBLE", UNIT_COUNT, STYLE_IF_ANY | STYLE_OPTIONAL},
                  {"peak_time_ns", "PEAK AT", UNIT_TIME, STYLE_OPTIONAL});
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct pool_stats, pool, rows) {
        const struct heap_usage *usage = &pool->usage;
        TABLE_ROW(table, PROCESS_CELLS(pool->name->process), CELL_STRING(pool->name->site->name),
                  BYTES(HEAP_PEAK), BYTES(HEAP_LIVE), BLOCKS(HEAP_LIVE), BLOCKS(HEAP_ALLOCATED),
                  BLOCKS(HEAP_FREED), BYTES(HEAP_ALLOCATED), CELL_INT(pool->unmatched_frees),
                  CELL_INT(pool->double_allocations),
                  pool->peaks ? CELL_TIME(pool->name->process, pool->peak_time) : CELL_NONE);
    }
    note_live_paths(heap, table);
}

static void add_group(const struct heap_group *group, enum view view, struct table *table) {
    const struct call_site *call_site = group->first->call_site;
    const struct heap_usage *usage = &group->usage;
    struct site place = heap_group_place(group);
    bool by_stack = view == PER_STACK && group->stack;
    g_autofree char *path = by_stack ? call_stack_path(group->stack) : call_site_path(call_site);
    g_autofree char *label = by_stack ? label_of_stack(group) : label_of_line(group);
    const char *frames = by_stack ? call_stack_text(call_site->process, group->stack) : NULL;
    TABLE_ROW(table, PROCESS_CELLS(call_site->process), CELL_STRING(place.name), BYTES(HEAP_LIVE),
              BLOCKS(HEAP_LIVE), BLOCKS(HEAP_ALLOCATED), BLOCKS(HEAP_FREED),
              CELL_STRING(view == PER_STACK ? frames : call_site_zone_name(call_site)),
              CELL_STRING(path), CELL_STRING(label), PLACE_CELLS(&place), BYTES(HEAP_ALLOCATED),
              CELL_STRING(group->own ? group->own->frame->name : NULL), BYTES(HEAP_PEAK));
}

static void add_groups(struct catalog *catalog, const struct heap_summary *heap, enum view view,
                       enum sort_key key, int64_t limit, struct table *table) {
    bool by_stack = view == PER_STACK;
    g_autoptr(GPtrArray) groups = heap_groups_new(heap, by_stack ? HEAP_BY_STACK : HEAP_BY_LINE);
    CLEANUP(top_n_free) struct top_n *top_n = rank_groups(groups, key, limit);
    TABLE_COLUMNS(
        table, PROCESS_COLUMNS(catalog), {"name", "POOL"}, {"live_bytes", "LIVE", UNIT_BYTES},
        {"live_blocks", "BLOCKS", UNIT_COUNT}, {"count", "ALLOCS", UNIT_COUNT}, {"frees"},
        {by_stack ? "frames" : "zone"}, {by_stack ? "stack" : "path"},
        {"label", by_stack ? "STACK" : "ZONE PATH", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END},
        PLACE_COLUMNS,
        {"total_bytes", "ALLOCATED", UNIT_BYTES, key == BY_TOTAL ? 0 : STYLE_OPTIONAL},
        {"function"}, {"peak_bytes", key == BY_PEAK ? "AT PEAK" : NULL, UNIT_BYTES});
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct heap_group, group, rows)
        add_group(group, view, table);
    if (rows->len == 0)
        note_all_freed(heap, table);
    if (!by_stack)
        warnings_of_zone_paths(catalog, table);
}

static int answer_memory(struct catalog *catalog, const struct question *question,
                         struct table *table, struct error *err) {
    int view, key;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    CLEANUP(heap_summary_free) struct heap_summary *heap = heap_summary_read(catalog, false);
    TRY(catalog_check(catalog, err));
    if (view == PER_POOL)
        add_pools(catalog, heap, key, question_limit(question), table);
    else
        add_groups(catalog, heap, view, key, question_limit(question), table);
    heap_warnings_add(catalog, heap, table);
    return 0;
}

const struct question_kind question_memory = {
    .name = "memory",
    .summary = "show peak and live memory; --by pool, path or stack; --sort live, total, count or "
               "peak",
    .options = OPTIONS_OF_EVENTS "top sort by",
    .examples = "profctl memory\nprofctl memory --by stack --since 10s\n"
                "profctl memory --by path --sort count --zone update",
    .answer = answer_memory,
    .inexact_after = 1 << LOSS_MEMORY,
    .rows_on_a_terminal = USUAL_ROWS,
};
