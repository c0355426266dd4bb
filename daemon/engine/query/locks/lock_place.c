#include "query/locks/lock_place.h"

#include "query/columns.h"

struct lock_place lock_place_of_event(struct process *process, uint32_t site_id, uint32_t stack) {
    struct lock_place place = {*process_site(process, site_id), NULL,
                               call_stack_of(process, stack)};
    struct site *site = &place.site;
    if (place.stack) {
        const struct stack_frame *frame = call_stack_own_part(place.stack)->frame;
        site->function = frame->name;
        site->file = frame->line ? frame->file : frame->module;
        site->line = frame->line;
    }
    /* A site without a line is a variable's, and has no function. */
    site->name = place.stack || site->line ? site->function : "";
    return place;
}

struct lock_place lock_place_of(const struct call_site *call_site, uint32_t stack) {
    struct lock_place place = lock_place_of_event(call_site->process, call_site->site->id, stack);
    place.zone = call_site_zone_name(call_site);
    return place;
}

struct lock_place lock_place_of_start(const struct lock_start *start) {
    return lock_place_of(lock_start_call_site(start), start->stack);
}

char *lock_place_text(const struct lock_place *place) {
    const char *name = place->zone ? place->zone : place->site.name;
    if (!place->site.name[0] || !place->site.line || (place->zone && !place->stack))
        return name[0] ? g_strdup(name) : NULL;
    return g_strdup_printf("%s (%s)", name, label_of_place(&place->site).text);
}

char *lock_place_stack(const struct lock_place *place) {
    return place->stack ? call_stack_path(place->stack) : g_strdup(place->site.name);
}
