#include "query/memory/heap_groups.h"

#include "base/map.h"

/* Such as xmalloc, b2Alloc, Pool::allocate, g_strdup or mem_alloc_zeroed; but not allocate_mesh. */
static bool is_named_like_allocator(const char *name) {
    static const char *const anywhere[] = {"malloc", "calloc",  "realloc",  "memalign",
                                           "strdup", "strndup", "memalloc", "mem_alloc"};
    const char *colon = strrchr(name, ':');
    g_autofree char *lower = g_ascii_strdown(colon ? colon + 1 : name, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(anywhere); i++)
        if (strstr(lower, anywhere[i]))
            return true;
    return g_str_has_suffix(lower, "alloc") || g_str_has_suffix(lower, "allocate");
}

/* Every block of a program may come through its one wrapper, whose line then tells nothing. */
static const struct call_stack *own_part_above_wrappers(const struct call_stack *stack) {
    const struct call_stack *own = call_stack_own_part(stack);
    while (own && is_named_like_allocator(own->frame->name)) {
        const struct call_stack *caller = call_stack_own_part(own->callers);
        if (!caller || stack_frame_is_system_code(caller->frame))
            break;
        own = caller;
    }
    return own;
}

static guint hash_group(gconstpointer key) {
    const struct heap_group *group = key;
    return map_hash(GSIZE_TO_POINTER(group->key)) + g_direct_hash(group->first->pool) +
           group->first->track;
}

static gboolean groups_are_equal(gconstpointer left, gconstpointer right) {
    const struct heap_group *a = left, *b = right;
    return a->key == b->key && a->first->pool == b->first->pool &&
           a->first->track == b->first->track;
}

GPtrArray *heap_groups_new(const struct heap_summary *summary, enum heap_grouping grouping) {
    GPtrArray *groups = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) known = g_hash_table_new(hash_group, groups_are_equal);
    POINTERS_FOR_EACH(const struct heap_origin, origin, summary->origins) {
        struct heap_group new = {origin, call_stack_of(origin->call_site->process, origin->stack),
                                 .number = groups->len};
        new.own = own_part_above_wrappers(new.stack);
        new.key = grouping == HEAP_BY_STACK &&new.stack
                      ? new.stack->number
                      : map_pair(origin->call_site->number, new.own ? new.own->frame_number : 0);
        struct heap_group *group = g_hash_table_lookup(known, &new);
        if (!group) {
            group = g_memdup2(&new, sizeof(new));
            g_hash_table_add(known, group);
            g_ptr_array_add(groups, group);
        }
        for (int measure = 0; measure < HEAP_MEASURES; measure++) {
            group->usage.of[measure].bytes += origin->usage.of[measure].bytes;
            group->usage.of[measure].weight += origin->usage.of[measure].weight;
        }
    }
    return groups;
}

struct site heap_group_place(const struct heap_group *group) {
    const struct site *site = group->first->call_site->site;
    if (!group->own)
        return *site;
    const struct stack_frame *frame = group->own->frame;
    return (struct site){
        .name = site->name, .file = frame->line ? frame->file : frame->module, .line = frame->line};
}
