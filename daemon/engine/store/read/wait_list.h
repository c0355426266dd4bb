/* wait_list.h: the times that sampled threads were blocked, each with its stack where that is
 * known. A wait's length is exact, since it comes from the context switches.
 *
 * The sampler takes only so many stacks a second. So a short wait that has none borrows the stack
 * of an earlier wait of its thread that was about as long, or else of a later one. Waits of one
 * length stand only for each other, so many short waits do not take the time of a few long ones. */
#pragma once

#include "store/read/scan.h"

struct wait {
    /* Its middle, which lies in the right zone even if the two clocks differ a little. */
    int64_t time;
    int64_t ns; /* within the range */
    struct process *process;
    uint32_t track;
    uint32_t stack : 31; /* an index of `stacks` */
    bool is_borrowed : 1;
};

struct wait_list {
    GArray *waits;  /* in time order */
    GArray *stacks; /* of struct event; the first has no frames */
    GStringChunk *texts;
};

/* With @from_start it also finds the waits that began before their range, which takes a scan from
 * the process's start. Errors are left for catalog_check(). */
struct wait_list *wait_list_read(const GArray *ranges, bool from_start);
void wait_list_free(struct wait_list *list);
