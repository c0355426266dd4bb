#include "client/core/unwind/unwinder.h"

#include "client/core/system/loaded_module.h"
#include "client/core/unwind/unwind_tables.h"
#include "client/support/context.h"
#include "client/support/hash.h"
#include "proto/patching.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>

/* A saved register must lie within these distances of the stack pointer. If assembly code has wrong
 * tables, the walk then ends instead of using some other value as an address. */
enum { RED_ZONE_BYTES = 128, LARGEST_FRAME_BYTES = 64 << 20 };
enum { MAX_SKIPPED_FRAMES = 32 };

#if defined(__x86_64__)
static uintptr_t without_signature(uintptr_t address) {
    return address;
}

static void load_context(struct call_frame *frame, const ucontext_t *context) {
    static const uint8_t places[REGISTERS] = {REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI,
                                              REG_RBP, REG_RSP, REG_R8,  REG_R9,  REG_R10, REG_R11,
                                              REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP};
    *frame = (struct call_frame){.pc = context_pc(context), .was_interrupted = true};
    for (size_t i = 0; i < REGISTERS; i++)
        frame->registers[i] = (uintptr_t)context->uc_mcontext.gregs[places[i]];
}

/* For a frame whose function has not run its first instruction. */
static uintptr_t pop_return_address(struct call_frame *frame) {
    frame->registers[STACK_REGISTER] += sizeof(uintptr_t);
    return ((const uintptr_t *)frame->registers[STACK_REGISTER])[-1];
}

/* libc's tables describe the signal frame. */
static bool step_out_of_handler(struct call_frame *frame) {
    (void)frame;
    return false;
}

/* A linker may leave its PLT without tables. An entry there is one jump, which changes no register,
 * so the return address is on top of the stack. */
static bool step_out_of_plt(struct call_frame *frame) {
    struct dl_find_object object;
    if (_dl_find_object((void *)frame->pc, &object) != 0 ||
        memcmp((const void *)frame->pc, "\xff\x25", 2) != 0)
        return false;
    frame->pc = pop_return_address(frame);
    frame->was_interrupted = false;
    return true;
}
#else
static uintptr_t without_signature(uintptr_t address) {
    register uintptr_t link __asm__("x30") = address;
    __asm__("hint 7" : "+r"(link)); /* xpaclri, which older processors ignore */
    return link;
}

static void load_context(struct call_frame *frame, const ucontext_t *context) {
    *frame = (struct call_frame){.pc = context_pc(context), .was_interrupted = true};
    for (size_t i = 0; i < STACK_REGISTER; i++)
        frame->registers[i] = context->uc_mcontext.regs[i];
    frame->registers[STACK_REGISTER] = context_sp(context);
}

static uintptr_t pop_return_address(struct call_frame *frame) {
    return without_signature(frame->registers[RETURN_REGISTER]);
}

/* The kernel's return from a handler has no full tables, and is known by its two instructions. */
static bool step_out_of_handler(struct call_frame *frame) {
    const uint32_t *code = (const uint32_t *)frame->pc;
    if (frame->pc % 4 || code[0] != 0xd2801168 || code[1] != 0xd4000001)
        return false;
    load_context(frame, (const ucontext_t *)(frame->registers[STACK_REGISTER] + sizeof(siginfo_t)));
    return true;
}

static bool step_out_of_plt(struct call_frame *frame) {
    (void)frame;
    return false;
}
#endif

enum step {
    STEP_MADE,
    STEP_THROUGH_STUB, /* the frame was a patched function's return stub, and not the program's */
    STEP_OUTERMOST,
    STEP_FAILED,
    STEP_NEEDS_REGISTERS, /* it may have failed for want of those that cached rules pass over */
};

/* The library that the walk last met, of those that may be unloaded. */
struct library {
    uintptr_t start, bytes;
    uint64_t salt; /* added to its addresses, so that a later library in its place has other keys */
    bool can_be_cached;
};

struct walk {
    struct rule_cache cache;
    bool uses_cache;
    struct call_frame frame;
    struct library library;
    uint64_t key; /* of the frame that step_slowly() last left */
};

static uintptr_t address_behind_stub(uintptr_t pc) {
    return *(const uintptr_t *)(pc - pc % RETURN_STUB_BYTES +
                                (uintptr_t)RETURN_STUBS * RETURN_STUB_BYTES);
}

static enum step step_by_tables(struct call_frame *frame, struct simple_rule *rule) {
    struct eh_function function;
    bool has_tables = unwind_tables_find(call_frame_address(frame), &function);
    if ((!has_tables || function.is_signal_frame) && !frame->was_interrupted &&
        step_out_of_handler(frame))
        return STEP_MADE;
    if (!has_tables)
        return frame->was_interrupted && step_out_of_plt(frame) ? STEP_MADE : STEP_FAILED;
    uintptr_t top = frame->registers[STACK_REGISTER], pc = frame->pc;
    bool has_called = !frame->was_interrupted;
    struct eh_reader stack = {top - RED_ZONE_BYTES, top + LARGEST_FRAME_BYTES};
    /* The return stubs of patched functions keep the real addresses inside their own range. */
    struct eh_reader code = {function.start, function.end};
    if (!call_frame_step(frame, &function, stack, code, rule))
        return rule->kind == RULE_OUTERMOST ? STEP_OUTERMOST
               : frame->has_only_pointers   ? STEP_NEEDS_REGISTERS
                                            : STEP_FAILED;
    frame->pc = without_signature(frame->pc);
    /* Only a return stub has made a call, and yet takes no stack. */
    if (!has_called || frame->registers[STACK_REGISTER] != top)
        return STEP_MADE;
    if (function.end - pc > (uintptr_t)RETURN_STUBS * RETURN_STUB_BYTES &&
        without_signature(address_behind_stub(pc)) == frame->pc)
        *rule = (struct simple_rule){RULE_RETURN_STUB};
    return STEP_THROUGH_STUB;
}

/* The three values that a cached rule reads and changes. */
struct pointers {
    uintptr_t pc, sp, fp;
};

static inline __attribute__((always_inline)) enum step step_by_entry(uint64_t entry,
                                                                     struct pointers *at) {
    const uintptr_t *cfa = (const uintptr_t *)at->sp + rule_cfa_words(entry);
    if (UNLIKELY(rule_kind(entry) != RULE_FROM_SP)) {
        if (rule_kind(entry) == RULE_OUTERMOST)
            return STEP_OUTERMOST;
        if (rule_kind(entry) == RULE_RETURN_STUB) {
            at->pc = without_signature(address_behind_stub(at->pc));
            return STEP_THROUGH_STUB;
        }
        cfa = (const uintptr_t *)at->fp + rule_cfa_words(entry);
        if ((uintptr_t)cfa - at->sp > LARGEST_FRAME_BYTES)
            return STEP_FAILED;
    }
    if (entry & RULE_SAVES_FP)
        at->fp = *(cfa - rule_fp_slot(entry));
    at->pc = without_signature(*(cfa - rule_return_slot(entry)));
    at->sp = (uintptr_t)cfa;
    return STEP_MADE;
}

static struct pointers pointers_of(const struct call_frame *frame) {
    return (struct pointers){frame->pc, frame->registers[STACK_REGISTER],
                             frame->registers[FRAME_REGISTER]};
}

static void set_pointers(struct call_frame *frame, struct pointers at) {
    frame->pc = frame->registers[RETURN_REGISTER] = at.pc;
    frame->registers[STACK_REGISTER] = at.sp;
    frame->registers[FRAME_REGISTER] = at.fp;
    frame->was_interrupted = false;
    frame->has_only_pointers = true;
}

static uint64_t key_in(const struct library *library, uintptr_t address) {
    return (address + library->salt) % (UINT64_C(1) << RULE_KEY_BITS);
}

static struct library library_of(const struct dl_find_object *object) {
    uintptr_t start = (uintptr_t)object->dlfo_map_start;
    struct fingerprint fingerprint = loaded_module_fingerprint(object);
    return (struct library){start, (uintptr_t)object->dlfo_map_end - start,
                            hash_word(fingerprint.hash, start) >> (64 - RULE_KEY_BITS),
                            fingerprint.is_of_content};
}

/* Sets the frame's key. Returns whether its rule may be cached. */
static bool find_key(struct walk *walk) {
    uintptr_t address = call_frame_address(&walk->frame);
    struct dl_find_object object;
    walk->key = address + 1;
    if (_dl_find_object((void *)address, &object) != 0)
        return false;
    if (loaded_module_is_permanent(&object))
        return true;
    walk->library = library_of(&object);
    walk->key = key_in(&walk->library, walk->key);
    return walk->library.can_be_cached;
}

static __attribute__((noinline)) enum step step_slowly(struct walk *walk) {
    struct call_frame *frame = &walk->frame;
    bool can_be_cached = find_key(walk) && walk->uses_cache;
    uint64_t entry;
    if (can_be_cached && rule_cache_find(walk->cache, walk->key, &entry)) {
        struct pointers at = pointers_of(frame);
        enum step step = step_by_entry(entry, &at);
        set_pointers(frame, at);
        return step;
    }
    struct simple_rule rule = {RULE_NOT_SIMPLE};
    enum step step = step_by_tables(frame, &rule);
    if (can_be_cached)
        rule_cache_add(walk->cache, walk->key, rule);
    return step;
}

/* @start is the frame of the caller, which must not have returned. */
static enum step walk_from(struct walk *walk, const struct pointers *start, uintptr_t from,
                           uint32_t most, struct walked_stack *out) {
    struct rule_cache cache = walk->cache;
    struct call_frame *frame = &walk->frame;
    struct pointers at = *start;
    /* The symbol lookup subtracts 1 from a return address, to land inside the call. An interrupted
     * frame's pc is exact, so @address has 1 added to cancel that. */
    uintptr_t address = at.pc + 1, *next = out->addresses, *end = next + most;
    bool frame_is_current = true;
    int skips_left = MAX_SKIPPED_FRAMES;
    uint64_t hash = 0;
    enum step step = STEP_MADE;
    while (step <= STEP_THROUGH_STUB && next < end) {
        if (UNLIKELY(skips_left) && at.pc == from)
            skips_left = 0;
        uintptr_t kept = address;
        uint64_t key = address, entry;
        if (UNLIKELY(address - walk->library.start < walk->library.bytes))
            key = key_in(&walk->library, address);
        if (LIKELY(walk->uses_cache && rule_cache_find(cache, key, &entry))) {
            step = step_by_entry(entry, &at);
            address = at.pc;
            frame_is_current = false;
        } else {
            if (!frame_is_current)
                set_pointers(frame, at);
            step = at.pc ? step_slowly(walk) : STEP_OUTERMOST;
            key = walk->key;
            at = pointers_of(frame);
            address = at.pc + frame->was_interrupted;
            frame_is_current = true;
        }
        if (UNLIKELY(skips_left)) {
            step = --skips_left ? step : STEP_FAILED;
        } else if (LIKELY(step != STEP_THROUGH_STUB && kept)) {
            *next++ = kept;
            hash = hash_word(hash, key);
        }
    }
    out->count = (uint32_t)(next - out->addresses);
    out->is_cut = step != STEP_OUTERMOST && (next < end || most == RECORD_STACK_FRAMES);
    out->hash = hash_word(hash, out->is_cut);
    return step;
}

__attribute__((noinline)) void unwinder_walk(struct rule_cache cache, uintptr_t from, uint32_t most,
                                             struct walked_stack *out) {
    /* This saves the caller's other registers in this frame, where the first step finds them. */
    __builtin_unwind_init();
    struct pointers start;
#if defined(__x86_64__)
    __asm__ volatile("mov %%rbp, %1; mov %%rsp, %2; lea 0(%%rip), %0"
#else
    __asm__ volatile("str x29, %1; mov %0, sp; str %0, %2; adr %0, ."
#endif
                     : "=&r"(start.pc), "=m"(start.fp), "=m"(start.sp));
    /* The second walk uses no cached rule, and so keeps every register. */
    for (int attempt = 0; attempt < 2; attempt++) {
        struct walk walk;
        walk.cache = cache;
        walk.uses_cache = attempt == 0;
        walk.library = (struct library){0};
        set_pointers(&walk.frame, start);
        walk.frame.was_interrupted = true;
        walk.frame.has_only_pointers = false;
        if (walk_from(&walk, &start, from, most, out) != STEP_NEEDS_REGISTERS)
            break;
    }
}

/* It needs no cache, and so no memory. */
void unwinder_walk_context(const ucontext_t *context, bool has_called_no_code, uint32_t most,
                           struct walked_stack *out) {
    struct call_frame frame;
    load_context(&frame, context);
    if (has_called_no_code) {
        frame.pc = pop_return_address(&frame);
        frame.was_interrupted = false;
    }
    enum step step = STEP_MADE;
    out->count = 0;
    out->hash = 0;
    while (step <= STEP_THROUGH_STUB && frame.pc && out->count < most) {
        out->addresses[out->count] = frame.pc + frame.was_interrupted;
        step = step_by_tables(&frame, &(struct simple_rule){RULE_NOT_SIMPLE});
        out->count += step != STEP_THROUGH_STUB;
    }
    out->is_cut = step != STEP_OUTERMOST && frame.pc;
}
