#include "store/read/call_stack.h"

char *call_stack_text(struct process *process, const struct bytes *stack) {
    GString *lines = g_string_new(NULL);
    for (size_t at = 0; at < stack->length; at += sizeof(uint32_t)) {
        uint32_t id;
        memcpy(&id, stack->data + at, sizeof(id));
        const struct site *site = process_site(process, id);
        g_string_append_printf(lines, "%s%s", at ? "\n" : "", site->name);
        if (site->line)
            g_string_append_printf(lines, " (%s:%u)", site->file, site->line);
    }
    return g_string_free(lines, FALSE);
}
