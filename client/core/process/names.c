#include "client/core/process/names.h"

#include "client/core/process/signature.h"
#include "client/support/hash.h"
#include "proto/rules.h"

/* Run-time names go into a small table until that is full, so that most programs never map the
 * large one. */
enum { FIRST_NAMES = 8192, SLOTS_PER_NAME = 2 };
/* What a reserved thread can add with no page fault. */
enum { RESERVED_BYTES = 256 << 10, RESERVED_NAMES = RESERVED_BYTES / (2 * ARENA_SITE_ALIGN) };

void site_draft_set(struct site_draft *draft, enum arena_site_text which, const char *text,
                    size_t length) {
    static const uint16_t limits[SITE_TEXTS] = {
        ARENA_NAME_BYTES, ARENA_PATH_BYTES, ARENA_PATH_BYTES, ARENA_LABEL_BYTES, ARENA_LABEL_BYTES};
    if (!text)
        length = 0;
    else if (length == PROFD_TO_NUL)
        length = strnlen(text, limits[which] + 1U);
    draft->cut |= length > limits[which];
    draft->head.lengths[which] = length > limits[which] ? limits[which] : (uint16_t)length;
    draft->texts[which] = text ? text : "";
}

static void add_scope(struct site_draft *draft, const char *signature) {
    size_t length = draft->head.lengths[SITE_NAME];
    if (length >= SCOPED_NAME_BYTES)
        return;
    size_t scope = signature_scope(signature, draft->scoped_name, SCOPED_NAME_BYTES - length);
    memcpy(draft->scoped_name + scope, draft->texts[SITE_NAME], length);
    draft->texts[SITE_NAME] = draft->scoped_name;
    draft->head.lengths[SITE_NAME] = (uint16_t)(scope + length);
}

void site_draft_from(struct site_draft *draft, const profd_site *site, const char *name,
                     size_t length) {
    static const profd_site nowhere;
    site = site ? site : &nowhere;
    draft->head =
        (struct arena_site){.kind = ARENA_SITE_SOURCE, .line = site->line, .color = site->color};
    draft->cut = false;
    if (name)
        site_draft_set(draft, SITE_NAME, name, length);
    else
        site_draft_set(draft, SITE_NAME, site->name ? site->name : site->function, PROFD_TO_NUL);
    if (!name && site->flags & PROFD_SITE_SIGNATURE && site->function)
        add_scope(draft, site->function);
    site_draft_set(draft, SITE_FUNCTION, site->function, PROFD_TO_NUL);
    site_draft_set(draft, SITE_FILE, site->file, PROFD_TO_NUL);
    site_draft_set(draft, SITE_CATEGORY, site->category, PROFD_TO_NUL);
    site_draft_set(draft, SITE_UNIT, site->unit, PROFD_TO_NUL);
}

void site_draft_from_entry(struct site_draft *draft, const struct process *process, uint32_t id) {
    site_draft_from(draft, NULL, NULL, 0);
    if (id < ARENA_SITE_FIRST)
        return;
    const struct arena_site *entry = names_at(process, id);
    const char *text = (const char *)(entry + 1);
    draft->head = *entry;
    draft->head.switched_off = false;
    for (int which = 0; which < SITE_TEXTS; text += entry->lengths[which++])
        draft->texts[which] = text;
}

size_t site_draft_write(const struct site_draft *draft, void *out) {
    char *end = mempcpy(out, &draft->head, sizeof(draft->head));
    for (int which = 0; which < SITE_TEXTS; which++)
        if (draft->head.lengths[which])
            end = mempcpy(end, draft->texts[which], draft->head.lengths[which]);
    return (size_t)(end - (char *)out);
}

static size_t slots_of(enum table which) {
    return (size_t)SLOTS_PER_NAME * (which == TABLE_FIRST_NAMES ? FIRST_NAMES : NAMES_MAX_INTERNED);
}

static _Atomic uint64_t *name_table(struct process *process, enum table which) {
    return tables_get(&process->tables, which, slots_of(which) * sizeof(uint64_t));
}

bool names_reserve(struct process *process) {
    return name_table(process, TABLE_FIRST_NAMES) &&
           (LOAD(&process->names_interned) + RESERVED_NAMES <= FIRST_NAMES ||
            name_table(process, TABLE_LATER_NAMES));
}

void names_make_resident(struct process *process, struct residency *residency) {
    uint64_t used = LOAD(&process->names_used);
    for (uint64_t at = used - used % ARENA_ALIGN; at < used + RESERVED_BYTES; at += ARENA_ALIGN) {
        void *memory = region_at(process, &process->names, at);
        if (memory)
            residency_add(residency, memory, ARENA_ALIGN);
    }
}

uint32_t names_append(struct process *process, const struct site_draft *draft) {
    uint64_t bytes = (arena_site_bytes(&draft->head) + ARENA_SITE_ALIGN - 1) & -ARENA_SITE_ALIGN;
    uint64_t used = LOAD(&process->names_used), offset;
    void *entry;
    do {
        /* An entry must lie within one piece of the region. */
        uint64_t room = ARENA_ALIGN - used % ARENA_ALIGN;
        offset = bytes <= room ? used : used + room;
        if (offset + bytes > process->names.size ||
            !(entry = region_at(process, &process->names, offset)))
            return 0;
    } while (!atomic_compare_exchange_weak(&process->names_used, &used, offset + bytes));
    site_draft_write(draft, entry);
    return (uint32_t)(offset / ARENA_SITE_ALIGN);
}

const struct arena_site *names_at(const struct process *process, uint32_t id) {
    return region_at(process, &process->names, (uint64_t)id * ARENA_SITE_ALIGN);
}

static const char *current_rules(const struct process *process, uint64_t *generation) {
    /* Acquire pairs with the daemon's release of the generation, which follows its writing the
     * rules. */
    *generation = atomic_load_explicit(&process->header->generation, memory_order_acquire);
    return process->header->rules[*generation >> GENERATION_RULES_SHIFT & 1];
}

bool names_draft_is_off(const struct process *process, const struct site_draft *draft) {
    uint64_t generation;
    return rules_switch_off_site(current_rules(process, &generation), draft->texts,
                                 draft->head.lengths);
}

uint64_t names_state_of(const struct process *process, uint32_t id) {
    uint64_t generation;
    const char *rules = current_rules(process, &generation);
    const struct arena_site *site = names_at(process, id);
    const char *texts[SITE_TEXTS] = {(const char *)(site + 1)};
    for (int which = 1; which < SITE_TEXTS; which++)
        texts[which] = texts[which - 1] + site->lengths[which - 1];
    bool off = site->kind == ARENA_SITE_SOURCE ? rules_switch_off_site(rules, texts, site->lengths)
                                               : site->switched_off;
    return generation | (off ? SITE_STATE_OFF : 0) | id;
}

uint64_t names_find_site(struct process *process, profd_site *site) {
    uint64_t state = atomic_load_explicit(site_state(site), memory_order_acquire);
    if (LIKELY(state_is_current(process, state)))
        return state;
    uint32_t id = state & SITE_STATE_ID_MASK;
    if ((state ^ process->epoch) >> GENERATION_EPOCH_SHIFT) {
        struct site_draft draft;
        site_draft_from(&draft, site, NULL, 0);
        if (!(id = names_append(process, &draft)))
            return 0;
    }
    state = names_state_of(process, id);
    /* Release pairs with the fast path's acquire: a thread that sees the id also sees the entry. */
    atomic_store_explicit(site_state(site), state, memory_order_release);
    return state;
}

uint64_t names_hash(const char *text, size_t length, uint64_t seed) {
    return hash_word(hash_text(text, length, seed), 0);
}

static bool entry_equals(const struct arena_site *site, const struct site_draft *draft) {
    if (site->line != draft->head.line || site->color != draft->head.color ||
        memcmp(site->lengths, draft->head.lengths, sizeof(site->lengths)) != 0)
        return false;
    const char *text = (const char *)(site + 1);
    for (int which = 0; which < SITE_TEXTS; text += site->lengths[which++])
        if (site->lengths[which] && memcmp(text, draft->texts[which], site->lengths[which]) != 0)
            return false;
    return true;
}

/* A slot holds the hash's upper bits and an id. Two threads may both add the same name; the daemon
 * merges equal entries. */
static uint64_t find_in(struct process *process, enum table which, const struct site_draft *draft,
                        uint64_t hash, bool may_add) {
    _Atomic uint64_t *table = name_table(process, which);
    size_t mask = slots_of(which) - 1;
    uint32_t added = 0;
    for (uint64_t at = hash >> 40; table; at++) {
        uint64_t slot = atomic_load_explicit(&table[at & mask], memory_order_acquire);
        uint32_t id = slot & SITE_STATE_ID_MASK;
        if (slot && (slot ^ hash) >> SITE_STATE_ID_BITS == 0 &&
            entry_equals(names_at(process, id), draft))
            return names_state_of(process, id);
        if (slot)
            continue;
        if (!may_add || (!added && !(added = names_append(process, draft))))
            return 0;
        if (atomic_compare_exchange_strong(&table[at & mask], &slot,
                                           (hash & ~SITE_STATE_ID_MASK) | added)) {
            atomic_fetch_add(&process->names_interned, 1);
            return names_state_of(process, added);
        }
    }
    return 0;
}

uint64_t names_find_content(struct process *process, const struct site_draft *draft) {
    uint64_t hash = (uint64_t)draft->head.color << 32 | draft->head.line;
    if (draft->head.lengths[SITE_CATEGORY])
        hash = names_hash(draft->texts[SITE_CATEGORY], draft->head.lengths[SITE_CATEGORY], hash);
    hash = names_hash(draft->texts[SITE_NAME], draft->head.lengths[SITE_NAME], hash);
    uint32_t count = LOAD(&process->names_interned);
    uint64_t state = find_in(process, TABLE_FIRST_NAMES, draft, hash, count < FIRST_NAMES);
    if (state || count < FIRST_NAMES)
        return state;
    return find_in(process, TABLE_LATER_NAMES, draft, hash, count < NAMES_MAX_INTERNED);
}
