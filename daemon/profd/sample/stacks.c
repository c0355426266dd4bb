#include "sample/stacks.h"

#include "base/map.h"

#if defined(__aarch64__)
/* The bits above may hold a signature. */
#define RETURN_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)
#else
#define RETURN_ADDRESS_BITS UINT64_MAX
#endif

struct stacks {
    struct symbol_cache *symbols;
    GHashTable *spaces; /* by pid: arrays of struct mapping, in order, none overlapping */
};

struct walk {
    struct stacks *stacks;
    const GArray *space;
    uint32_t *frames, count;
    const struct unwind_rule *rule; /* at the last address added */
};

struct stacks *stacks_new(struct frame_writer *frames) {
    struct stacks *stacks = g_new(struct stacks, 1);
    *stacks = (struct stacks){symbol_cache_new(frames), map_new((GDestroyNotify)g_array_unref)};
    return stacks;
}

void stacks_free(struct stacks *stacks) {
    symbol_cache_free(stacks->symbols);
    g_hash_table_unref(stacks->spaces);
    g_free(stacks);
}

static GArray *space_of(struct stacks *stacks, uint32_t pid) {
    if (!map_get(stacks->spaces, pid))
        map_set(stacks->spaces, pid, g_array_new(FALSE, FALSE, sizeof(struct mapping)));
    return map_get(stacks->spaces, pid);
}

/* The first that ends after @address. */
static guint find_mapping(const GArray *space, uint64_t address) {
    guint low = 0;
    for (guint high = space->len; low < high;) {
        guint middle = (low + high) / 2;
        if (g_array_index(space, struct mapping, middle).end <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void stacks_map(struct stacks *stacks, uint32_t pid, const struct mapping *mapping) {
    GArray *space = space_of(stacks, pid);
    guint at = find_mapping(space, mapping->start);
    while (at < space->len && g_array_index(space, struct mapping, at).start < mapping->end) {
        struct mapping old = g_array_index(space, struct mapping, at);
        struct mapping before = {old.start, mapping->start, old.offset, old.file};
        struct mapping after = {mapping->end, old.end, old.offset + mapping->end - old.start,
                                old.file};
        g_array_remove_index(space, at);
        if (before.start < before.end)
            g_array_insert_vals(space, at++, &before, 1);
        if (after.start < after.end)
            g_array_insert_vals(space, at, &after, 1);
    }
    g_array_insert_vals(space, at, mapping, 1);
}

void stacks_fork(struct stacks *stacks, uint32_t pid, uint32_t parent) {
    map_set(stacks->spaces, pid, g_array_copy(space_of(stacks, parent)));
}

void stacks_forget(struct stacks *stacks, uint32_t pid) {
    map_remove(stacks->spaces, pid);
}

/* Returns false, and adds nothing, if the address is not in code or there is no more room. */
static bool add_address(struct walk *walk, uint64_t address) {
    guint at = find_mapping(walk->space, address);
    const struct mapping *mapping =
        at < walk->space->len ? &g_array_index(walk->space, struct mapping, at) : NULL;
    if (!mapping || mapping->start > address)
        return false;
    const struct code_place *place = symbol_cache_find(walk->stacks->symbols, mapping->file,
                                                       address - mapping->start + mapping->offset);
    if (walk->count + place->n_frames > SAMPLE_MAX_FRAMES)
        return false;
    memcpy(walk->frames + walk->count, place->frames, place->n_frames * sizeof(*place->frames));
    walk->count += place->n_frames;
    walk->rule = place->rule;
    return true;
}

/* A return address is that of the instruction after the call. */
static bool add_caller(struct walk *walk, uint64_t address) {
    bool was_interrupted = walk->rule && walk->rule->is_signal;
    return add_address(walk, (address & RETURN_ADDRESS_BITS) - !was_interrupted);
}

static bool evaluate(struct value_rule rule, const uint64_t *bases, const struct stack_copy *stack,
                     uint64_t *out) {
    if (rule.base == BASE_NONE)
        return false;
    uint64_t value = bases[rule.base] + (uint64_t)rule.offset;
    uint64_t at = value - stack->registers[REGISTER_SP], size = reader_left(&stack->bytes);
    if (rule.is_stored && (at >= size || size - at < sizeof(value)))
        return false;
    if (rule.is_stored)
        memcpy(&value, stack->bytes.at + at, sizeof(value));
    *out = value;
    return true;
}

/* Turns @registers, which has room for BASE_FRAME, into the caller's. Returns its address, or 0. */
static uint64_t step_out(const struct unwind_rule *rule, const struct stack_copy *stack,
                         uint64_t *registers) {
    if (!rule || !evaluate(rule->frame, registers, stack, &registers[BASE_FRAME]) ||
        registers[BASE_FRAME] < registers[REGISTER_SP])
        return 0;
    uint64_t inner[BASE_FRAME + 1];
    memcpy(inner, registers, sizeof(inner));
    for (const struct value_rule *saved = rule->saved; saved < rule->saved + rule->count; saved++)
        /* In an epilogue, a register that has been popped is still said to be on the stack. */
        if (!evaluate(*saved, inner, stack, &registers[saved->target]) &&
            saved->target == rule->return_register)
            return 0;
    registers[REGISTER_SP] = inner[BASE_FRAME];
    return registers[rule->return_register];
}

static void follow_chain(struct walk *walk, struct reader chain) {
    bool is_first = true;
    for (uint64_t address; reader_left(&chain) >= sizeof(address); chain.at += sizeof(address)) {
        memcpy(&address, chain.at, sizeof(address));
        if (address >= (uint64_t)PERF_CONTEXT_MAX)
            continue;
        if (!is_first && !add_caller(walk, address))
            return;
        is_first = false;
    }
}

uint32_t stacks_walk(struct stacks *stacks, uint32_t pid, struct raw_sample *sample,
                     uint32_t *frames) {
    struct walk walk = {stacks, space_of(stacks, pid), frames};
    if (!add_address(&walk, sample->address)) {
        frames[0] = symbol_cache_find(stacks->symbols, NULL, 0)->frames[0];
        return 1;
    }
    uint64_t registers[BASE_FRAME + 1] = {0};
    memcpy(registers, sample->stack.registers, sizeof(sample->stack.registers));
    /* The chain of frame pointers lacks the callers of functions that have not set theirs up. */
    bool has_chain = reader_left(&sample->chain) > 0;
    while (reader_left(&sample->stack.bytes) && walk.rule &&
           (!has_chain || walk.rule->frame.base == REGISTER_SP)) {
        uint64_t caller = step_out(walk.rule, &sample->stack, registers);
        if (!caller || !add_caller(&walk, caller))
            break;
    }
    follow_chain(&walk, sample->chain);
    return walk.count;
}
