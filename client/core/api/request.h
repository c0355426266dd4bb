/* request.h: an event on the slow path. Every public call can be expressed as a request, and a
 * follower passes its events to the leader in this form (see instances.h).
 *
 * The leader and the follower may come from different releases, so the struct and the operations
 * only grow, at the end. Add a new operation with each new field or type: an older leader ignores
 * the operation, and a newer leader knows from it which fields are present. A new flag must be one
 * that an older leader can safely ignore. */
#pragma once

#include "profd/profd.h"
#include "proto/record.h"

#include <stdbool.h>
#include <stdint.h>

enum request_operation {
    REQUEST_BEGIN,
    REQUEST_BEGIN_AT, /* a: time */
    REQUEST_END,      /* a: zone; flags: 1 if zones inside it may go on */
    REQUEST_END_AT,   /* a: zone; b: time */
    REQUEST_PUSH,
    REQUEST_POP,
    REQUEST_FUNCTION_ENTER, /* a: address; b: stack pointer */
    REQUEST_FUNCTION_EXIT,  /* the same; flags: 1 if the function's frame is already gone */
    REQUEST_NOTE,           /* type: a RECORD_ZONE_*; b: zone or span */
    REQUEST_SPAN_BEGIN,
    REQUEST_SPAN_END, /* a: span */
    /* type, flags, a, b and text as in the record. A lock with any text is named by its symbol. */
    REQUEST_EVENT,
    REQUEST_FIBER_ENTER, /* a: id; flags: 1 for a timeline of the caller's own */
    REQUEST_FIBER_LEAVE,
    REQUEST_THREAD_NAME,
    REQUEST_RESERVE, /* a: bytes */
    REQUEST_IS_RECORDING,
    REQUEST_RENAME,         /* b: zone */
    REQUEST_FUNCTION_BEGIN, /* text: a profd_function */
    REQUEST_CALL_BEGIN,     /* text: a profd_function; b: frame; flags: 1 for a tail call */
    REQUEST_CALL_END,       /* b: frame; flags: how */
    /* text: return addresses, text_length of them; a: their hash, or 0; flags: 1 if cut short */
    REQUEST_STACK,
    REQUEST_ABANDON_EVENT, /* the event that a signal interrupted will never go on */
    REQUEST_ATTRIBUTE,     /* the site or name is the key; flags: record_note; a or text; b: zone or
                              span */
    REQUEST_OPERATIONS,
};

struct request {
    uint8_t operation, type, flags;
    profd_site *site;
    const char *name;
    size_t name_length;
    uint64_t a, b;
    const void *text;
    size_t text_length;
    /* The program's stack pointer at its call, which is the same whichever path the event takes. */
    uintptr_t stack_pointer;
};

static inline bool request_is_by_symbol(const struct request *request) {
    return request->type == RECORD_LOCK && request->text;
}
