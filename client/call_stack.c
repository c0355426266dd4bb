/* Apart, so that a static program that takes no call stacks does not link the unwinder. */
#include "client/request.h"
#include "client/sanitizers.h"
#include "proto/record.h"

#include <errno.h>
#include <stdbool.h>
#include <unwind.h>

struct walk {
    uintptr_t addresses[RECORD_STACK_FRAMES];
    size_t count, limit;
    bool past_own_frame;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *frame, void *data) {
    struct walk *walk = data;
    uintptr_t address = _Unwind_GetIP(frame);
    if (walk->past_own_frame && address)
        walk->addresses[walk->count++] = address;
    walk->past_own_frame = true;
    return walk->count < walk->limit ? _URC_NO_REASON : _URC_END_OF_STACK;
}

void profd_zone_stack(profd_zone zone, int depth) {
    if (!zone || depth <= 0)
        return;
    struct walk walk = {.limit = depth < RECORD_STACK_FRAMES ? (size_t)depth : RECORD_STACK_FRAMES};
    int saved_errno = errno;
    sanitizers_pause();
    _Unwind_Backtrace(visit_frame, &walk);
    sanitizers_resume();
    errno = saved_errno;
    SUBMIT(.operation = REQUEST_NOTE, .type = RECORD_ZONE_STACK, .b = zone, .text = walk.addresses,
           .text_length = walk.count);
}
