#include "client/core/api/new_stack.h"

#include "client/core/connect/modules.h"
#include "client/core/process/names.h"
#include "client/core/process/stack_table.h"
#include "client/core/ring/thread.h"

uint32_t new_stack_write(struct ring *ring, const struct request *request) {
    struct process *process = ring->process;
    uint64_t hash = request->a;
    uint32_t number = hash ? stack_table_find(process, hash) : 0, room = stack_table_room(process);
    if (number || !room || !thread_catch_up(ring))
        return number;
    const uintptr_t *addresses = request->text;
    size_t count = request->text_length < room ? request->text_length : room;
    uint32_t sites[RECORD_STACK_FRAMES];
    for (size_t i = 0; i < count; i++) {
        const struct address_slot *slot =
            modules_find_slot(process, addresses[i], ARENA_SITE_RETURN, 0);
        sites[i] = slot ? LOAD(&slot->state) & SITE_STATE_ID_MASK : ARENA_SITE_NONE;
    }
    struct ring_event event = {.type = RECORD_STACK,
                               .flags = request->flags || count < request->text_length,
                               .text = sites,
                               .text_bytes = count * sizeof(*sites)};
    if (!hash || count < request->text_length) {
        hash = names_hash(event.text, event.text_bytes, event.flags);
        if ((number = stack_table_find(process, hash)))
            return number;
    }
    event.a = number = stack_table_new_number();
    if (!ring_write_event(ring, &event))
        return 0;
    stack_table_add(process, hash, number);
    return number;
}
