/* function.h: for a library that traces a program's functions, such as a code patcher or a
 * language's binding. These zones are under the client's budget: it drops the functions that cost
 * most for what they tell. docs/api.md is the manual. */
#ifndef PROFD_FUNCTION_H
#define PROFD_FUNCTION_H

#include "profd.h"

/* A function's flags. The library reads them at its first call. */
#define PROFD_FUNCTION_PICKED 1U   /* the budget never drops it */
#define PROFD_FUNCTION_OFF 2U      /* PROFD_OFF matches its name, which the library does not know */
#define PROFD_FUNCTION_LEFT_OUT 4U /* it is never traced */

/* One for each function. It must be writable, and may be freed once no thread uses it. */
typedef struct profd_function {
    void *state;   /* the library's own; start it at NULL */
    uint32_t size; /* sizeof(profd_function) */
    uint16_t flags;
    uint16_t extra_ns;      /* what the tracer itself adds to one call and its return */
    const void *address;    /* of its entry, from which the daemon names it */
    const profd_site *site; /* its name and place, if the address is NULL */
} profd_function;

/* In place of a handle: no call of this function will be recorded again, so stop tracing it. Its
 * zones that are open still end as usual. */
#define PROFD_FUNCTION_DROPPED PROFD_CAST_(profd_zone, 2)

/* What profd_call_begin() returns. Only profd_call_try_begin() returns PROFD_CALL_NOT_DONE. */
enum { PROFD_CALL_SKIPPED, PROFD_CALL_BEGUN, PROFD_CALL_DROPPED, PROFD_CALL_NOT_DONE };
/* For profd_call_end(). */
enum {
    PROFD_CALL_RETURNED,
    PROFD_CALL_UNTIMED, /* its return will not be seen, so the call counts but has no duration */
    PROFD_CALL_CAUGHT   /* the function with this stack pointer caught an exception from its callees
                         */
};

/* For a library that knows the names in a -finstrument-functions build, and can change its code.
 * Both callbacks must be safe in a signal handler. */
typedef struct profd_hook_editor {
    uint32_t size; /* sizeof(profd_hook_editor) */
    unsigned (*flags_of)(const void *function);
    /* The function was dropped and has no zone open, so any of its hook calls may be removed. */
    void (*leave_out)(const void *function);
} profd_hook_editor;

#ifndef PROFD_DISABLE
#ifdef __cplusplus
extern "C" {
#endif

/* Returns a handle for profd_zone_end(), 0, or PROFD_FUNCTION_DROPPED. */
PROFD_API profd_zone profd_function_begin(profd_function *function);
/* @editor must last as long as the process. */
PROFD_API void profd_set_hook_editor(const profd_hook_editor *editor);

/* For a code patcher, which keeps no handles. A call is known by its frame, which is the caller's
 * stack pointer; a tail call has the frame of the function that made it. The `try` functions touch
 * only general registers. If one returns PROFD_CALL_NOT_DONE or 0, call the other of its pair. */
PROFD_API int profd_call_try_begin(profd_function *function, uintptr_t frame, int is_tail);
PROFD_API int profd_call_begin(profd_function *function, uintptr_t frame, int is_tail);
PROFD_API int profd_call_try_end(uintptr_t frame);
PROFD_API void profd_call_end(uintptr_t frame, int how);

#ifdef __cplusplus
}
#endif
#else
#define profd_function_begin(...) PROFD_NONE_(__VA_ARGS__)
#define profd_call_try_begin(...) PROFD_NONE_(__VA_ARGS__)
#define profd_call_begin(...) PROFD_NONE_(__VA_ARGS__)
#define profd_call_try_end(...) PROFD_NONE_(__VA_ARGS__)
#define profd_call_end(...) PROFD_SKIP_(__VA_ARGS__)
#define profd_set_hook_editor(...) PROFD_SKIP_(__VA_ARGS__)
#endif

#endif
