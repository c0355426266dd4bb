/* fast_attribute.h: the fast path of an attribute, under the rules of fast.h. It reads no clock. */
#pragma once

#include "client/core/api/fast.h"
#include "client/core/ring/pending_spans.h"

enum { FAST_STRING_BYTES = 256 };

/* Not memcpy(), which a sanitizer replaces: it would take a block that threads reuse for a race.
 * The barriers keep the compiler from turning the loops into that call. */
FAST void copy_string(char *to, const char *from, size_t length) {
    if (length < 8) {
        for (size_t at = 0; at < length; at++) {
            to[at] = from[at];
            __asm__ volatile("");
        }
        return;
    }
    for (size_t at = 0; at < length - 8; at += 8) {
        __builtin_memcpy(to + at, from + at, 8);
        __asm__ volatile("");
    }
    __builtin_memcpy(to + length - 8, from + length - 8, 8);
}

/* @key is the state of the key's site. Rules switch off zones, so they do not apply to it. */
FAST bool attribute_fast(struct ring *ring, uint64_t handle, uint64_t key, enum record_note type,
                         uint64_t value, const char *text, size_t length) {
    uint64_t site = (key ^ LOAD(ring->generation)) & ~SITE_STATE_OFF;
    if (type == RECORD_STRING && text && length == PROFD_TO_NUL)
        length = strnlen(text, FAST_STRING_BYTES + 1);
    size_t text_words = (length + 7) / 8;
    uint64_t *next = ring->next;
    if (UNLIKELY(site > SITE_STATE_ID_MASK) ||
        (type == RECORD_STRING && UNLIKELY(!text || length > FAST_STRING_BYTES ||
                                           next + text_words >= ring_block_limit(ring))))
        return false;
    const struct zone_stack *stack = ring->stack;
    if (LOAD(&LOAD(&stack->top)->key) == handle) {
        next[0] = record_event(RECORD_ZONE_ATTRIBUTE, type, site, length);
        next[1] = 0;
        next[3] = stack_depth(stack) - stack->n_unwritten - 1;
    } else {
        struct ring_event note;
        if (handle_stack(handle) != HANDLE_SPAN_STACK ||
            !pending_spans_note(ring->process, handle, &note))
            return false;
        next[0] = record_event(RECORD_SPAN_NOTE, type, site, length);
        next[1] = note.ticks;
        next[3] = note.b;
    }
    next[2] = value;
    copy_string((char *)next + RECORD_EVENT_WORDS * sizeof(*next), text, length);
    ring_publish(ring, next + RECORD_EVENT_WORDS + text_words);
    return true;
}
