/* memory: what each pool held, and where the blocks that are still allocated came from. */
#include "query/answers.h"

#include "base/map.h"
#include "base/text.h"
#include "query/columns.h"
#include "query/heap_summary.h"
#include "query/warnings.h"
#include "table/top_n.h"

#define VIEWS "pool path"
enum view { PER_POOL, PER_PATH };
#define SORT_KEYS "live total count"
enum sort_key { BY_LIVE, BY_TOTAL, BY_COUNT };
enum { USUAL_ROWS = 20, PATHS_NOTED = 5, NOTED_PATH_WIDTH = 38 };

static int64_t saturated(__int128 bytes) {
    return (int64_t)MIN(bytes, INT64_MAX);
}

static int64_t sort_value(const struct heap_usage *usage, enum sort_key key) {
    return key == BY_COUNT ? usage->allocations
                           : saturated(key == BY_LIVE ? usage->live_bytes : usage->total_bytes);
}

static struct top_n *list_allocators(const struct heap_summary *heap, enum sort_key key,
                                     int64_t limit) {
    struct top_n *top_n = top_n_new(limit, 0);
    MAP_FOR_EACH(const struct allocator, allocator, heap->allocators)
        if (key != BY_LIVE || allocator->usage.live_blocks)
            top_n_add(top_n, allocator, sort_value(&allocator->usage, key),
                      -(int64_t)allocator->call_site->number);
    return top_n;
}

static void note_all_freed(const struct heap_summary *heap, struct table *table) {
    if (g_hash_table_size(heap->allocators) > 0)
        table_note(table, NOTE_EMPTY, "Every block that was seen allocated was freed.");
}

static void note_live_paths(const struct heap_summary *heap, struct table *table) {
    CLEANUP(top_n_free) struct top_n *top_n = list_allocators(heap, BY_LIVE, PATHS_NOTED);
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
    POINTERS_FOR_EACH(const struct allocator, allocator, rows) {
        const struct heap_usage *usage = &allocator->usage;
        const struct site *site = allocator->call_site->site;
        g_autofree char *whole = call_site_path(allocator->call_site);
        g_autofree char *path = text_clip(PATH_OR_NONE(whole), NOTED_PATH_WIDTH, TRUE);
        table_note(table, NOTE_LEAK, "- %s in %s %s: %s (%s%s%s)%s",
                   text_bytes(saturated(usage->live_bytes)).text,
                   text_count(usage->live_blocks).text,
                   text_plural(usage->live_blocks, "block", "blocks"), path, site->name,
                   site->file[0] ? ", " : "", label_of_place(site).text,
                   label_of_owner(allocator->call_site->process).text);
    }
}

static void add_pools(struct catalog *catalog, const struct heap_summary *heap, enum sort_key key,
                      int64_t limit, struct table *table) {
    CLEANUP(top_n_free) struct top_n *top_n = top_n_new(limit, 0);
    POINTERS_FOR_EACH(const struct pool_stats, pool, heap->pools)
        if (pool->usage.allocations || pool->unmatched_frees)
            top_n_add(top_n, pool, sort_value(&pool->usage, key), saturated(pool->peak_bytes));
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
                  CELL_INT(saturated(pool->peak_bytes)), CELL_INT(saturated(usage->live_bytes)),
                  CELL_INT(usage->live_blocks), CELL_INT(usage->allocations),
                  CELL_INT(usage->frees), CELL_INT(saturated(usage->total_bytes)),
                  CELL_INT(pool->unmatched_frees), CELL_INT(pool->double_allocations),
                  usage->allocations ? CELL_TIME(pool->name->process, pool->peak_time) : CELL_NONE);
    }
    note_live_paths(heap, table);
}

static void add_paths(struct catalog *catalog, const struct heap_summary *heap, enum sort_key key,
                      int64_t limit, struct table *table) {
    CLEANUP(top_n_free) struct top_n *top_n = list_allocators(heap, key, limit);
    TABLE_COLUMNS(table, PROCESS_COLUMNS(catalog), {"name", "POOL"},
                  {"live_bytes", "LIVE", UNIT_BYTES}, {"live_blocks", "BLOCKS", UNIT_COUNT},
                  {"count", "ALLOCS", UNIT_COUNT}, {"frees"}, {"zone"}, {"path"},
                  {"label", "ZONE PATH", .style = STYLE_FOR_PEOPLE | STYLE_KEEP_END}, PLACE_COLUMNS,
                  {"total_bytes", "ALLOCATED", UNIT_BYTES, key == BY_TOTAL ? 0 : STYLE_OPTIONAL});
    GPtrArray *rows = top_n_rows(top_n, table);
    POINTERS_FOR_EACH(const struct allocator, allocator, rows) {
        const struct call_site *call_site = allocator->call_site;
        const struct heap_usage *usage = &allocator->usage;
        g_autofree char *path = call_site_path(call_site);
        TABLE_ROW(table, PROCESS_CELLS(call_site->process), CELL_STRING(call_site->site->name),
                  CELL_INT(saturated(usage->live_bytes)), CELL_INT(usage->live_blocks),
                  CELL_INT(usage->allocations), CELL_INT(usage->frees),
                  CELL_STRING(call_site_zone_name(call_site)), CELL_STRING(path),
                  CELL_STRING(PATH_OR_NONE(path)), PLACE_CELLS(call_site->site),
                  CELL_INT(saturated(usage->total_bytes)));
    }
    if (rows->len == 0)
        note_all_freed(heap, table);
    warnings_of_zone_paths(catalog, table);
}

/* Returns whether the filters picked any event. */
static bool note_doubts(struct catalog *catalog, const struct heap_summary *heap,
                        struct table *table) {
    int64_t unmatched = 0, doubled = 0, allocations = 0;
    const struct process *with_past = NULL;
    bool past_shows = false;
    POINTERS_FOR_EACH(const struct pool_stats, pool, heap->pools) {
        allocations += pool->usage.allocations;
        unmatched += pool->unmatched_frees;
        doubled += pool->double_allocations;
        if (!past_shows && (pool->unmatched_frees || (!with_past && pool->usage.allocations)) &&
            warnings_may_have_past(pool->name->process)) {
            with_past = pool->name->process;
            past_shows = pool->unmatched_frees > 0;
        }
    }
    warnings_of_found_mistakes(table, MISTAKE_UNMATCHED_FREE, unmatched);
    warnings_of_found_mistakes(table, MISTAKE_DOUBLE_ALLOC, doubled);
    if (with_past)
        warnings_of_past(table, with_past, past_shows, "Blocks allocated");
    warnings_of_lost_halves(catalog, table, LOSS_MEMORY,
                            "a lost free looks like a leak, and a lost allocation like a bad free");
    return allocations || unmatched;
}

static int answer_memory(struct catalog *catalog, const struct question *question,
                         struct table *table, struct error *err) {
    int view, key;
    TRY(view = question_choice("by", question->by, VIEWS, err));
    TRY(key = question_choice("sort", question->sort, SORT_KEYS, err));
    CLEANUP(heap_summary_free) struct heap_summary *heap = heap_summary_new();
    CLEANUP(cursor_free) struct cursor *cursor = cursor_new(catalog, HEAP_EVENTS, CURSOR_REPLAY);
    for (const struct item *item; (item = cursor_next(cursor));)
        heap_summary_add(heap, item);
    TRY(catalog_check(catalog, err));
    (view == PER_POOL ? add_pools : add_paths)(catalog, heap, key, question_limit(question), table);
    if (!note_doubts(catalog, heap, table))
        warnings_explain_nothing(catalog, table, "memory events",
                                 "Use `profctl record --memory`, or PROFD_ALLOC and PROFD_FREE.");
    return 0;
}

const struct question_kind question_memory = {
    .name = "memory",
    .summary = "show peak and live memory; --by pool or path; --sort live, total or count",
    .options = OPTIONS_OF_EVENTS "top sort by",
    .examples = "profctl memory\nprofctl memory --by path --since 10s\n"
                "profctl memory --by path --sort count --zone update",
    .answer = answer_memory,
    .inexact_after = 1 << LOSS_MEMORY,
    .rows_on_a_terminal = USUAL_ROWS,
};
