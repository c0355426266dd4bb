#include "sample/stacks.h"

#include "base/map.h"
#include "base/procfs.h"
#include "proto/patching.h"

#include <fcntl.h>

#if defined(__aarch64__)
/* The higher bits may hold a pointer authentication code. */
#define RETURN_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)
#else
#define RETURN_ADDRESS_BITS UINT64_MAX
#endif

#if defined(__x86_64__)
/* For code without tables, such as a JIT compiler's: the frame pointer leads to the caller's frame
 * pointer, the return address, and then the caller's stack. */
static const struct unwind_rule *const rule_without_table = &(const struct unwind_rule){
    .frame = {REGISTER_FP, .offset = 16},
    .return_register = 16,
    .count = 2,
    .saved = {{BASE_FRAME, REGISTER_FP, true, -16}, {BASE_FRAME, 16, true, -8}},
};
#else
/* Here the frame pointer does not say where the caller's stack begins. */
static const struct unwind_rule *const rule_without_table = NULL;
#endif

struct stacks {
    struct frame_writer *frames;
    uint32_t kernel_frame, truncated_frame; /* 0 until needed */
    struct symbol_cache *symbols;
    GHashTable *spaces;    /* by pid: arrays of struct mapping, in order, none overlapping */
    GHashTable *perf_maps; /* by pid */
    int returns_fd;        /* the file of proto/patching.h, or -1 */
    GHashTable *returns;   /* what has been read from that file, by stub; it never changes */
};

struct stack_walk {
    struct stacks *stacks;
    const GArray *space;
    struct perf_map *perf_map; /* or NULL */
    int64_t time;
    uint32_t *frames, count;
    const struct unwind_rule *rule; /* at the last address added */
    bool is_truncated;
};

/* A running process has the file's path in its environment. One that has yet to exec will get the
 * sampler's own value. */
static int open_returns(const struct sampling_settings *settings) {
    uint32_t thread = procfs_live_thread((uint32_t)settings->pid);
    g_auto(GStrv) environment = settings->from_exec ? g_get_environ() : procfs_environment(thread);
    const char *named = g_environ_getenv(environment, RETURN_STUBS_VARIABLE);
    if (!named || !g_str_has_prefix(named, "/proc/"))
        return -1;
    g_autofree char *root = settings->from_exec ? g_strdup("") : procfs_path(thread, "root");
    g_autofree char *path = g_strconcat(root, named, NULL);
    CLEANUP(close) int place = open(path, O_PATH | O_CLOEXEC);
    struct stat status;
    return fstat(place, &status) == 0 && status.st_size == RETURN_STUBS_FILE_BYTES
               ? module_file_reopen(steal_fd(&place))
               : -1;
}

struct stacks *stacks_new(struct frame_writer *frames, const struct sampling_settings *settings) {
    struct stacks *stacks = g_new(struct stacks, 1);
    *stacks = (struct stacks){.frames = frames,
                              .symbols = symbol_cache_new(frames),
                              .spaces = map_new((GDestroyNotify)g_array_unref),
                              .perf_maps = map_new((GDestroyNotify)perf_map_free),
                              .returns_fd = open_returns(settings),
                              .returns = map_new(NULL)};
    return stacks;
}

void stacks_free(struct stacks *stacks) {
    symbol_cache_free(stacks->symbols);
    g_hash_table_unref(stacks->spaces);
    g_hash_table_unref(stacks->perf_maps);
    g_hash_table_unref(stacks->returns);
    if (stacks->returns_fd >= 0)
        close(stacks->returns_fd);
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

void stacks_add_perf_map(struct stacks *stacks, uint32_t pid, struct perf_map *map) {
    map_set(stacks->perf_maps, pid, map);
}

void stacks_fork(struct stacks *stacks, uint32_t pid, uint32_t parent) {
    map_set(stacks->spaces, pid, g_array_copy(space_of(stacks, parent)));
}

void stacks_forget(struct stacks *stacks, uint32_t pid) {
    map_remove(stacks->spaces, pid);
    map_remove(stacks->perf_maps, pid);
}

static const struct mapping *mapping_at(const struct stack_walk *walk, uint64_t address) {
    guint at = find_mapping(walk->space, address);
    const struct mapping *mapping =
        at < walk->space->len ? &g_array_index(walk->space, struct mapping, at) : NULL;
    return mapping && mapping->start <= address ? mapping : NULL;
}

/* If @address is in the return stub of a patched function, returns the real return address. */
static uint64_t behind_stub(const struct stack_walk *walk, uint64_t address) {
    struct stacks *stacks = walk->stacks;
    const struct mapping *mapping = stacks->returns_fd < 0 ? NULL : mapping_at(walk, address);
    if (!mapping || !mapping->file || !mapping->file->path ||
        !g_str_has_suffix(mapping->file->path, "/" PATCH_LIBRARY))
        return 0;
    uint64_t stub = address - address % RETURN_STUB_BYTES;
    uint64_t real = GPOINTER_TO_SIZE(map_get(stacks->returns, stub));
    if (!real && pread(stacks->returns_fd, &real, sizeof(real), (off_t)stub) > 0 && real)
        map_set(stacks->returns, stub, GSIZE_TO_POINTER(real));
    return real;
}

/* Returns false, and adds nothing, if the address is not in code or there is no more room. */
static bool add_address(struct stack_walk *walk, uint64_t address) {
    const struct mapping *mapping = mapping_at(walk, address);
    if (!mapping)
        return false;
    const struct code_place *place = symbol_cache_find(walk->stacks->symbols, mapping->file,
                                                       address - mapping->start + mapping->offset);
    walk->is_truncated = walk->count + place->n_frames >= SAMPLE_MAX_FRAMES;
    if (walk->is_truncated)
        return false;
    memcpy(walk->frames + walk->count, place->frames, place->n_frames * sizeof(*place->frames));
    uint32_t generated =
        place->is_outside_elf && walk->perf_map
            ? perf_map_find(walk->perf_map, walk->stacks->frames, address, walk->time)
            : 0;
    if (generated)
        walk->frames[walk->count] = generated;
    walk->count += place->n_frames;
    walk->rule = place->rule;
    return true;
}

/* A return address is that of the instruction after the call. */
static bool add_caller(struct stack_walk *walk, uint64_t address) {
    bool was_interrupted = walk->rule && walk->rule->is_signal;
    uint64_t real = behind_stub(walk, address & RETURN_ADDRESS_BITS);
    return add_address(walk, real ? real - 1 : (address & RETURN_ADDRESS_BITS) - !was_interrupted);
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

enum step { STEP_MADE, STEP_IMPOSSIBLE, STEP_BEYOND_COPY };

/* If it can, turns @registers, which has room for BASE_FRAME, into the caller's. */
static enum step step_out(const struct unwind_rule *rule, const struct stack_copy *stack,
                          uint64_t *registers) {
    if (!rule)
        return STEP_IMPOSSIBLE;
    if (!evaluate(rule->frame, registers, stack, &registers[BASE_FRAME]))
        return STEP_BEYOND_COPY;
    if (registers[BASE_FRAME] < registers[REGISTER_SP])
        return STEP_IMPOSSIBLE;
    uint64_t values[CPU_REGISTERS];
    for (uint8_t i = 0; i < rule->count; i++) {
        const struct value_rule *saved = &rule->saved[i];
        /* In an epilogue, a register that has been popped is still said to be on the stack. */
        values[i] = registers[saved->target];
        if (!evaluate(*saved, registers, stack, &values[i]) &&
            saved->target == rule->return_register)
            return saved->base == BASE_NONE ? STEP_IMPOSSIBLE : STEP_BEYOND_COPY;
    }
    for (uint8_t i = 0; i < rule->count; i++)
        registers[rule->saved[i].target] = values[i];
    registers[REGISTER_SP] = registers[BASE_FRAME];
    return STEP_MADE;
}

static void follow_chain(struct stack_walk *walk, struct reader chain) {
    for (uint64_t address; reader_left(&chain) >= sizeof(address); chain.at += sizeof(address)) {
        memcpy(&address, chain.at, sizeof(address));
        if (!add_caller(walk, address))
            return;
    }
}

/* Whether the frame pointer points to where the function saved its caller's. */
static bool keeps_frame_pointer(const struct unwind_rule *rule, const uint64_t *registers) {
    for (const struct value_rule *saved = rule->saved; saved < rule->saved + rule->count; saved++)
        if (saved->target == REGISTER_FP && saved->is_stored && saved->base != BASE_NONE)
            return registers[saved->base] + (uint64_t)saved->offset == registers[REGISTER_FP];
    return false;
}

/* The part of the kernel's chain that lies beyond @frame_pointer. It is empty if the chain went
 * astray before that. */
static struct reader chain_from(const struct raw_sample *sample, uint64_t frame_pointer) {
    struct reader chain = sample->chain;
    for (uint64_t link = sample->stack.registers[REGISTER_FP]; link != frame_pointer;) {
        reader_take(&chain, sizeof(link));
        if (!reader_left(&chain) ||
            !evaluate((struct value_rule){.is_stored = true}, &link, &sample->stack, &link))
            return reader_of(NULL, 0);
    }
    return chain;
}

/* Tables are right with or without frame pointers, but they reach only as far as the stack's copy.
 * The chain of frame pointers goes on from there, if it can. */
static void walk_by_tables(struct stack_walk *walk, const struct raw_sample *sample,
                           uint64_t *registers) {
    enum step step;
    for (;;) {
        const struct unwind_rule *rule = walk->rule ? walk->rule : rule_without_table;
        if ((step = step_out(rule, &sample->stack, registers)) != STEP_MADE)
            break;
        if (!add_caller(walk, registers[rule->return_register]))
            return;
    }
    /* The outermost function's rule has no return address, and needs no other register. */
    walk->is_truncated |=
        sample->has_unknown_registers && (!walk->rule || walk->rule->frame.base != REGISTER_SP);
    if (walk->rule && step == STEP_IMPOSSIBLE)
        return;
    bool has_table = walk->rule;
    uint32_t count_before = walk->count;
    if (!has_table || keeps_frame_pointer(walk->rule, registers))
        follow_chain(walk, chain_from(sample, registers[REGISTER_FP]));
    walk->is_truncated |= has_table && walk->count == count_before;
}

/* The chain lacks the callers of functions that have not set up their frame pointers. */
static void walk_by_frame_pointers(struct stack_walk *walk, const struct raw_sample *sample,
                                   uint64_t *registers) {
    while (reader_left(&sample->stack.bytes) && walk->rule &&
           walk->rule->frame.base == REGISTER_SP &&
           step_out(walk->rule, &sample->stack, registers) == STEP_MADE &&
           add_caller(walk, registers[walk->rule->return_register]))
        continue;
    follow_chain(walk, sample->chain);
}

static void add_mark(struct stack_walk *walk, uint32_t *frame, const char *name,
                     const char *module) {
    if (!*frame)
        *frame = frame_writer_add(walk->stacks->frames, &(struct stack_frame){name, "", module});
    walk->frames[walk->count++] = *frame;
}

uint32_t stacks_walk(struct stacks *stacks, uint32_t pid, int64_t time, struct raw_sample *sample,
                     uint32_t *frames) {
    struct stack_walk walk = {stacks, space_of(stacks, pid), map_get(stacks->perf_maps, pid), time,
                              frames};
    if (sample->is_in_kernel)
        add_mark(&walk, &stacks->kernel_frame, SAMPLE_KERNEL_NAME, SAMPLE_KERNEL_MODULE);
    if (!add_address(&walk, sample->address)) {
        if (!sample->is_in_kernel)
            frames[0] = symbol_cache_find(stacks->symbols, NULL, 0)->frames[0];
        return 1;
    }
    uint64_t registers[BASE_FRAME + 1] = {0};
    memcpy(registers, sample->stack.registers, sizeof(sample->stack.registers));
    /* A stub has no frame, but on x86-64 it ends by pushing the real address. */
    if (behind_stub(&walk, sample->address) && add_caller(&walk, sample->address) &&
        sample->address % RETURN_STUB_BYTES >= RETURN_STUB_PUSHED)
        registers[REGISTER_SP] += sizeof(uint64_t);
    if (sample->has_all_registers)
        walk_by_tables(&walk, sample, registers);
    else
        walk_by_frame_pointers(&walk, sample, registers);
    if (walk.is_truncated)
        add_mark(&walk, &stacks->truncated_frame, SAMPLE_TRUNCATED_NAME, "");
    return walk.count;
}
