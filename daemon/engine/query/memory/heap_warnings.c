#include "query/memory/heap_warnings.h"

#include "base/map.h"
#include "base/text.h"
#include "query/warnings.h"

#include <inttypes.h>

static void note_estimates(const struct heap_summary *heap, struct table *table) {
    int64_t samples = 0, interval = 0;
    POINTERS_FOR_EACH(const struct pool_stats, pool, heap->pools) {
        samples += pool->samples;
        interval = MAX(interval, INT64_C(1) << pool->interval_bits);
    }
    if (interval <= 1)
        return;
    table_set_field(table, "exact", CELL_BOOL(false));
    struct note *note = table_note_inexact(
        table, NOTE_ESTIMATED,
        "These are estimates, from %s sampled %s: one in about every %s allocated. A figure of 100 "
        "times that is good to about 10%%.",
        text_count(samples).text, text_plural(samples, "block", "blocks"),
        text_bytes(interval).text);
    note_set(note_set(note, "samples", samples), "interval_bytes", interval);
}

static void note_unseen(const struct process *process, struct table *table) {
    table_set_field(table, "exact", CELL_BOOL(false));
    struct note *note =
        table_note_inexact(table, NOTE_UNSEEN_ALLOCATOR,
                           "Some calls to the allocator of %s (pid %" PRId64 ") could not be seen, "
                           "so leaks may be missing or false. For the reason, see",
                           process->name, process->pid);
    note_suggest(note_set(note, "pid", process->pid), "messages", "--grep", "allocator");
}

void heap_warnings_add(struct catalog *catalog, const struct heap_summary *heap,
                       struct table *table) {
    int64_t unmatched = 0, doubled = 0;
    const struct process *with_past = NULL;
    bool past_shows = false;
    POINTERS_FOR_EACH(const struct pool_stats, pool, heap->pools) {
        unmatched += pool->unmatched_frees;
        doubled += pool->double_allocations;
        if (!past_shows && (pool->unmatched_frees || (!with_past && pool->peaks)) &&
            warnings_may_have_past(pool->name->process)) {
            with_past = pool->name->process;
            past_shows = pool->unmatched_frees > 0;
        }
    }
    note_estimates(heap, table);
    if (heap->with_unseen_allocator)
        note_unseen(heap->with_unseen_allocator, table);
    warnings_of_found_mistakes(table, MISTAKE_UNMATCHED_FREE, unmatched);
    warnings_of_found_mistakes(table, MISTAKE_DOUBLE_ALLOC, doubled);
    if (with_past)
        warnings_of_past(table, with_past, past_shows, "Blocks allocated");
    warnings_of_lost_halves(catalog, table, LOSS_MEMORY,
                            "a lost free looks like a leak, and a lost allocation like a bad free");
    if (!heap->origins->len && !unmatched && !heap->with_unseen_allocator)
        warnings_explain_nothing(catalog, table, "memory events",
                                 "Use `profctl record --memory`, or PROFD_ALLOC and PROFD_FREE.");
}
