/* heap.h: a binary heap of pointers in a GPtrArray, with the first in order at index 0. The
 * functions are always inlined, so that the comparison is inlined too. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef bool heap_order(const void *a, const void *b, const void *data); /* whether a comes first */

/* Moves the element at @at down to its place. Call it after that element's key has grown. */
G_ALWAYS_INLINE static inline void heap_sift_down(GPtrArray *heap, guint at, heap_order *is_before,
                                                  const void *data) {
    if (at >= heap->len)
        return;
    void **items = heap->pdata, *moved = items[at];
    for (guint child; (child = 2 * at + 1) < heap->len; at = child) {
        child += child + 1 < heap->len && is_before(items[child + 1], items[child], data);
        if (!is_before(items[child], moved, data))
            break;
        items[at] = items[child];
    }
    items[at] = moved;
}

G_ALWAYS_INLINE static inline void heap_push(GPtrArray *heap, void *item, heap_order *is_before,
                                             const void *data) {
    guint at = heap->len;
    g_ptr_array_add(heap, item);
    for (; at > 0 && is_before(item, heap->pdata[(at - 1) / 2], data); at = (at - 1) / 2)
        heap->pdata[at] = heap->pdata[(at - 1) / 2];
    heap->pdata[at] = item;
}

/* The heap must not be empty. The caller owns the element. */
G_ALWAYS_INLINE static inline void *heap_pop(GPtrArray *heap, heap_order *is_before,
                                             const void *data) {
    void *first = g_ptr_array_steal_index_fast(heap, 0);
    heap_sift_down(heap, 0, is_before, data);
    return first;
}
