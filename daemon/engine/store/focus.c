#include "store/focus.h"

#include "base/map.h"

struct focus {
    struct process *process;
    int64_t usual_since, usual_until;
    struct selection alone; /* the process's own, without the other processes */
    struct cursor *cursor;
};

struct focus *focus_new(struct process *process, int64_t since, int64_t until, uint32_t types,
                        unsigned flags) {
    struct focus *focus = g_new(struct focus, 1);
    *focus = (struct focus){process, process->since, process->until, *process->selection};
    g_ptr_array_add(focus->alone.processes = g_ptr_array_new(), process);
    map_set(focus->alone.processes_by_id = map_new(NULL), (uint64_t)process->id, process);
    process->since = MAX(since, 0);
    process->until = until;
    focus->cursor = cursor_new(&focus->alone, types, flags);
    return focus;
}

void focus_free(struct focus *focus) {
    if (!focus)
        return;
    cursor_free(focus->cursor);
    g_ptr_array_unref(focus->alone.processes);
    g_hash_table_unref(focus->alone.processes_by_id);
    const struct time_range *trimmed = &focus->alone.trimmed;
    if (trimmed->set)
        time_range_widen(&focus->process->selection->trimmed, trimmed->start, trimmed->end);
    focus->process->since = focus->usual_since;
    focus->process->until = focus->usual_until;
    g_free(focus);
}

const struct item *focus_next(struct focus *focus) {
    return cursor_next(focus->cursor);
}

struct focus_extent focus_extent(struct process *process, int64_t since, int64_t until) {
    struct focus_extent extent = {0};
    QUERY(chunks, process->selection->database,
          "SELECT types FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND end_ns >= ? AND start_ns <= ?",
          INTEGER(process->id), INTEGER(since), INTEGER(until));
    for (; rows_next(&chunks); extent.chunks++)
        extent.types |= (uint32_t)rows_integer(&chunks, 0);
    return extent;
}

struct totals focus_totals(struct process *process, int64_t since, int64_t until,
                           unsigned options) {
    int64_t usual_since = process->since, usual_until = process->until, reset = process->reset;
    process->since = since;
    process->until = until;
    process->reset = 0;
    struct totals totals = totals_read(process, options);
    process->since = usual_since;
    process->until = usual_until;
    process->reset = reset;
    return totals;
}
