/* names.h: copies each site into the arena's names table, once. A run-time name is found again by
 * its content. When the table is full, a new site is written to the ring with each of its events
 * instead. */
#pragma once

#include "client/core/process/process.h"
#include "profd/profd.h"

enum { NAMES_MAX_INTERNED = 1 << 16, SCOPED_NAME_BYTES = 256 };

struct site_draft {
    struct arena_site head;
    const char *texts[SITE_TEXTS];
    bool cut;                            /* a text was longer than its limit */
    char scoped_name[SCOPED_NAME_BYTES]; /* holds the name of a PROFD_SITE_SIGNATURE */
};

void site_draft_set(struct site_draft *draft, enum arena_site_text which, const char *text,
                    size_t length);
void site_draft_from(struct site_draft *draft, const profd_site *site, const char *name,
                     size_t length);
void site_draft_from_entry(struct site_draft *draft, const struct process *process, uint32_t id);
/* Returns the bytes written, at most ARENA_SITE_MAX_BYTES. */
size_t site_draft_write(const struct site_draft *draft, void *out);

/* These map the tables, and the part of the arena, that the next 256 KiB of names need. */
bool names_reserve(struct process *process);
void names_make_resident(struct process *process, struct residency *residency);
/* Returns the new id, or 0 if the table is full. */
uint32_t names_append(struct process *process, const struct site_draft *draft);
const struct arena_site *names_at(const struct process *process, uint32_t id);
/* These three return a state: generation | SITE_STATE_OFF | id, with an id of 0 if the table is
 * full. */
uint64_t names_state_of(const struct process *process, uint32_t id);
uint64_t names_find_site(struct process *process, profd_site *site);
uint64_t names_find_content(struct process *process, const struct site_draft *draft);
bool names_draft_is_off(const struct process *process, const struct site_draft *draft);

static inline _Atomic uint64_t *site_state(profd_site *site) {
    return (_Atomic uint64_t *)&site->state;
}

static inline bool state_is_current(const struct process *process, uint64_t state) {
    return (state ^ LOAD(&process->header->generation)) >> GENERATION_RULES_SHIFT == 0;
}

uint64_t names_hash(const char *text, size_t length, uint64_t seed);
