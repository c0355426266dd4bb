#include "client/core/unwind/rule_cache.h"

enum { CLASHES_BEFORE_GROWING = 64 };

static uint64_t rule_field(int64_t bytes) {
    return (uint64_t)bytes / 8 % (1 << RULE_FIELD_BITS);
}

static bool rule_equals(uint64_t entry, struct simple_rule rule) {
    return (int64_t)rule_cfa_words(entry) * 8 == rule.cfa_offset &&
           (int64_t)rule_return_slot(entry) * -8 == rule.return_offset &&
           (!rule.fp_offset || (int64_t)rule_fp_slot(entry) * -8 == rule.fp_offset);
}

static _Atomic uint64_t *map_later(struct tables *tables) {
    return tables_get(tables, TABLE_LATER_RULES, RULE_WAYS * sizeof(uint64_t) << RULE_SET_BITS);
}

bool rule_cache_reserve(struct tables *tables) {
    return rule_cache_in(tables).first && map_later(tables);
}

void rule_cache_add(struct rule_cache cache, uint64_t key, struct simple_rule rule) {
    uint64_t entry = key >> RULE_SET_BITS << RULE_KEY_SHIFT |
                     rule_field(rule.cfa_offset) << RULE_CFA_SHIFT |
                     rule_field(-(int64_t)rule_offset_of_slot(rule)) << RULE_SLOT_SHIFT |
                     (rule.fp_offset ? RULE_SAVES_FP : 0) | rule.kind;
    bool has_offsets = rule.kind == RULE_FROM_SP || rule.kind == RULE_FROM_FP;
    if (key >> RULE_KEY_BITS || rule.kind == RULE_NOT_SIMPLE ||
        (has_offsets && !rule_equals(entry, rule)))
        return;
    static _Atomic uint32_t clashes;
    _Atomic uint64_t *first = &cache.first[rule_set(key)], *later = NULL;
    if (LOAD(first) && atomic_fetch_add(&clashes, 1) >= CLASHES_BEFORE_GROWING)
        later = map_later(cache.tables);
    if (!later) {
        STORE(first, entry);
        return;
    }
    /* The newest entry goes first, and pushes out the oldest. */
    _Atomic uint64_t *set = later + rule_set(key) * RULE_WAYS;
    for (int way = RULE_WAYS - 1; way > 0; way--)
        STORE(&set[way], LOAD(&set[way - 1]));
    STORE(&set[0], entry);
}
