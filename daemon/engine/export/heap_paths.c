#include "export/heap_paths.h"

#include "base/map.h"
#include "query/memory/heap_groups.h"
#include "query/memory/heap_warnings.h"

static int compare_threads(gconstpointer left, gconstpointer right) {
    const struct heap_origin *a = (*(const struct heap_group *const *)left)->first,
                             *b = (*(const struct heap_group *const *)right)->first;
    int64_t difference = a->call_site->process->id - b->call_site->process->id;
    return difference ? (difference > 0 ? 1 : -1) : (a->track > b->track) - (a->track < b->track);
}

static void prepend_place(GArray *path, struct global_sites *places, const struct site *site) {
    uint32_t place = global_sites_number(places, site);
    g_array_prepend_val(path, place);
}

/* A frame's place has the line of its call, so that pprof can list a function's source. */
static void list_places(GArray *path, struct global_sites *places, const struct heap_group *group) {
    g_array_set_size(path, 0);
    for (const struct call_stack *at = group->stack; at; at = at->callers)
        prepend_place(path, places,
                      &(struct site){.name = at->frame->name,
                                     .file = at->frame->line ? at->frame->file : at->frame->module,
                                     .line = at->frame->line});
    for (const struct call_site *at = group->first->call_site; at && !group->stack; at = at->zone)
        prepend_place(path, places, at->site);
}

void heap_paths_visit(struct export_job *job, enum heap_measure measure,
                      struct global_sites *places,
                      void (*visit)(void *data, const struct call_path *path), void *data) {
    CLEANUP(heap_summary_free)
    struct heap_summary *own = job->heap ? NULL : heap_summary_read(job->catalog, true);
    const struct heap_summary *heap = own ? own : job->heap;
    g_autoptr(GPtrArray) groups = heap_groups_new(heap, HEAP_BY_STACK);
    g_ptr_array_sort(groups, compare_threads);
    g_autoptr(GArray) path = g_array_new(FALSE, FALSE, sizeof(uint32_t));
    POINTERS_FOR_EACH(const struct heap_group, group, groups) {
        struct process *process = group->first->call_site->process;
        int64_t blocks = heap_blocks(&group->usage, measure);
        if (!blocks)
            continue;
        list_places(path, places, group);
        visit(data, &(struct call_path){process, process_track(process, group->first->track),
                                        (const uint32_t *)path->data, path->len, blocks,
                                        heap_bytes(&group->usage, measure)});
    }
    if (groups->len && !path->len)
        table_note(job->report, NOTE_EMPTY, "Every block that was seen allocated was freed.");
    heap_warnings_add(job->catalog, heap, job->report);
}
