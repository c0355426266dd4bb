#include "store/where/matches.h"

static uint32_t label_call(void *conditions, struct process *process,
                           const struct zone_extras *extras) {
    return conditions_met_by(conditions, process, extras);
}

struct matches *matches_new(const struct conditions *conditions) {
    struct matches *matches = g_new(struct matches, 1);
    *matches = (struct matches){conditions, scopes_new(label_call, (void *)conditions), -1};
    return matches;
}

void matches_free(struct matches *matches) {
    if (matches)
        scopes_free(matches->scopes);
    g_free(matches);
}

void matches_update(struct matches *matches, struct scan_range range) {
    struct process *process = range.process;
    if (matches->last_chunk == process->last_chunk)
        return;
    if (matches->last_chunk >= 0)
        range.after_chunk = matches->last_chunk;
    matches->last_chunk = process->last_chunk;
    scopes_read(matches->scopes, &process->catalog->status, &range);
}

bool matches_have(const struct matches *matches, const struct position *position) {
    return scopes_at(matches->scopes, position).all == conditions_all(matches->conditions);
}

bool matches_have_own(const struct matches *matches, const struct position *position) {
    struct scope_labels labels = scopes_at(matches->scopes, position);
    return labels.own && labels.all == conditions_all(matches->conditions);
}

const struct matches *process_matches(struct process *process) {
    const struct catalog *catalog = process->catalog;
    if (!catalog->conditions)
        return NULL;
    if (!process->matches)
        process->matches = matches_new(catalog->conditions);
    matches_update(process->matches, (struct scan_range){process, process->since, process->until,
                                                         catalog->followed_chunk});
    return process->matches;
}
