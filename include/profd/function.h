/* function.h: for a library that traces a program's functions, such as a code patcher or a
 * language's binding. These zones are under the client's budget: it drops the functions that cost
 * most for what they tell. docs/api.md is the manual. */
#ifndef PROFD_FUNCTION_H
#define PROFD_FUNCTION_H

#include "profd.h"

/* In a function's flags: the budget never drops it. */
#define PROFD_FUNCTION_PICKED 1U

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

#ifndef PROFD_DISABLE
#ifdef __cplusplus
extern "C" {
#endif

/* Returns a handle for profd_zone_end(), 0, or PROFD_FUNCTION_DROPPED. */
PROFD_API profd_zone profd_function_begin(profd_function *function);

#ifdef __cplusplus
}
#endif
#else
#define profd_function_begin(...) PROFD_NONE_(__VA_ARGS__)
#endif

#endif
