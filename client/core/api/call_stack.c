/* In a file of its own, so that a static program that takes no call stacks does not link the
 * unwinder. */
#include "client/core/api/submit.h"
#include "client/core/unwind/unwinder.h"
#include "client/support/sanitizers.h"
#include "proto/record.h"

#include <errno.h>

void profd_zone_stack(profd_zone zone, int depth) {
    if (!zone || depth <= 0)
        return;
    uintptr_t addresses[RECORD_STACK_FRAMES];
    int saved_errno = errno;
    sanitizers_pause();
    size_t count =
        unwinder_walk(addresses, depth < RECORD_STACK_FRAMES ? (size_t)depth : RECORD_STACK_FRAMES);
    sanitizers_resume();
    errno = saved_errno;
    SUBMIT(.operation = REQUEST_NOTE, .type = RECORD_ZONE_STACK, .b = zone, .text = addresses,
           .text_length = count);
}
