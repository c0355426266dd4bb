/* The entry points of allocators, and the hook that records a call of any of them. */
#include "blocks.h"

#define ALLOCATOR_API EXPORT
#include "allocator_calls.h"

#include <string.h>
#include <unistd.h>
#include <unwind.h>

// clang-format off
#define ALLOC(name) {name, CALL_ALLOCATES, 1}
#define NEW(name) {name, CALL_NEW, 1}
#define DELETE(name) {name, CALL_FREES, .block = 1}
#define OPERATOR(kind, name, array_name, rest) kind(name rest), kind(array_name rest)
#define OPERATORS(kind, name, array_name)                                                          \
    OPERATOR(kind, name, array_name, ""), OPERATOR(kind, name, array_name, "RKSt9nothrow_t"),      \
    OPERATOR(kind, name, array_name, "St11align_val_t"),                                           \
    OPERATOR(kind, name, array_name, "St11align_val_tRKSt9nothrow_t")
#define TC_OPERATOR(kind, name, rest) OPERATOR(kind, "tc_" name, "tc_" name "array", rest)
#define TC_OPERATORS(kind, name)                                                                   \
    TC_OPERATOR(kind, name, ""), TC_OPERATOR(kind, name, "_nothrow"),                              \
    TC_OPERATOR(kind, name, "_aligned"), TC_OPERATOR(kind, name, "_aligned_nothrow")
#define STANDARD(prefix)                                                                           \
    ALLOC(prefix "malloc"), ALLOC(prefix "valloc"), DELETE(prefix "free"), DELETE(prefix "cfree"), \
    {prefix "calloc", CALL_ALLOCATES, 2, 1}, {prefix "realloc", CALL_REALLOCATES, 2, 0, 1},        \
    {prefix "memalign", CALL_ALLOCATES, 2}, {prefix "aligned_alloc", CALL_ALLOCATES, 2},           \
    {prefix "posix_memalign", CALL_ALLOCATES_INTO, 3}, {prefix "pvalloc", CALL_ALLOCATES_PAGES, 1},\
    {prefix "reallocarray", CALL_REALLOCATES, 3, 2, 1}, DELETE(prefix "free_sized"),               \
    DELETE(prefix "free_aligned_sized")
#define JEMALLOC(prefix)                                                                           \
    STANDARD(prefix), ALLOC(prefix "mallocx"), DELETE(prefix "dallocx"), DELETE(prefix "sdallocx"),\
    {prefix "rallocx", CALL_REALLOCATES, 2, 0, 1}, {prefix "xallocx", CALL_RESIZES, 2, 0, 1}
/* Most of mimalloc's calls have a second form, whose first argument is a heap. */
#define MI(name, effect, size, count, block)                                                       \
    {"mi_" name, effect, size, count, block},                                                      \
    {"mi_heap_" name, effect, (size) + !!(size), (count) + !!(count), (block) + !!(block)}
#define MI_ALIGNED(name, ...)                                                                      \
    MI(name, __VA_ARGS__), MI(name "_aligned", __VA_ARGS__), MI(name "_aligned_at", __VA_ARGS__)

static const struct allocator_call calls[] = {
    OPERATORS(NEW, "_Znwm", "_Znam"), OPERATORS(DELETE, "_ZdlPv", "_ZdaPv"),
    OPERATOR(DELETE, "_ZdlPv", "_ZdaPv", "m"),
    OPERATOR(DELETE, "_ZdlPv", "_ZdaPv", "mSt11align_val_t"),

    JEMALLOC(""), JEMALLOC("je_"), JEMALLOC("_rjem_"), STANDARD("__libc_"),

    STANDARD("tc_"), ALLOC("tc_malloc_skip_new_handler"),
    TC_OPERATORS(NEW, "new"), TC_OPERATORS(DELETE, "delete"),
    TC_OPERATOR(DELETE, "delete", "_sized"), TC_OPERATOR(DELETE, "delete", "_sized_aligned"),

    MI_ALIGNED("malloc", CALL_ALLOCATES, 1, 0, 0), MI_ALIGNED("zalloc", CALL_ALLOCATES, 1, 0, 0),
    MI_ALIGNED("calloc", CALL_ALLOCATES, 2, 1, 0), MI("mallocn", CALL_ALLOCATES, 2, 1, 0),
    MI("malloc_small", CALL_ALLOCATES, 1, 0, 0), ALLOC("mi_zalloc_small"),
    MI_ALIGNED("realloc", CALL_REALLOCATES, 2, 0, 1),
    MI_ALIGNED("rezalloc", CALL_REALLOCATES, 2, 0, 1),
    MI_ALIGNED("recalloc", CALL_REALLOCATES, 3, 2, 1), MI("reallocn", CALL_REALLOCATES, 3, 2, 1),
    MI("reallocf", CALL_REALLOCATES_OR_FREES, 2, 0, 1),
    {"reallocf", CALL_REALLOCATES_OR_FREES, 2, 0, 1},
    MI("strdup", CALL_ALLOCATES_TEXT, 0, 0, 0), MI("strndup", CALL_ALLOCATES_TEXT, 0, 0, 0),
    STANDARD("mi_"), DELETE("mi_free_size"), DELETE("mi_free_aligned"),
    DELETE("mi_free_size_aligned"), DELETE("vfree"), NEW("mi_new"), NEW("mi_new_nothrow"),
    NEW("mi_new_aligned"), NEW("mi_new_aligned_nothrow"), {"mi_new_n", CALL_NEW, 2, 1},
    {"mi_heap_alloc_new", CALL_NEW, 2}, {"mi_heap_alloc_new_n", CALL_NEW, 3, 2},
    {"mi_new_realloc", CALL_REALLOCATES, 2, 0, 1}, {"mi_new_reallocn", CALL_REALLOCATES, 3, 2, 1},
    {"mi_heap_destroy", CALL_UNKNOWN}, MI("realpath", CALL_UNKNOWN, 0, 0, 0),
    {"mi_expand", CALL_UNKNOWN}, {"mi_reallocarr", CALL_UNKNOWN}, {"reallocarr", CALL_UNKNOWN},
};
// clang-format on

const struct allocator_call *profd_allocator_call(const char *symbol) {
    for (size_t i = 0; i < sizeof(calls) / sizeof(*calls); i++)
        if (symbol[0] == calls[i].name[0] && strcmp(symbol, calls[i].name) == 0)
            return &calls[i];
    return NULL;
}

void profd_allocator_found(const char *module, const char *obstacle) {
    patcher_found_allocator = true;
    if (obstacle)
        blocks_report_unseen(module, obstacle);
}

/* Runs when an exception, such as std::bad_alloc, passes through call_moved(). The `cleanup`
 * attribute would do the same, but would load libgcc_s into every program. */
static __attribute__((used)) _Unwind_Reason_Code on_unwinding(int version, _Unwind_Action actions) {
    (void)version;
    if (actions & _UA_CLEANUP_PHASE) {
        allocator_depth = 0;
        size_of_running_new = SIZE_MAX;
    }
    return _URC_CONTINUE_UNWIND;
}

typedef uintptr_t word;

static __attribute__((noinline)) word call_moved(const struct allocator_patch *patch,
                                                 const word *in, size_t size) {
    __asm__(".cfi_personality 0x1b, on_unwinding");
    word (*function)(word, word, word, word, word, word) = (void *)patch->moved_code;
    if (patch->call->effect != CALL_NEW)
        return FORWARD(function(in[1], in[2], in[3], in[4], in[5], in[6]));
    size_t outer = size_of_running_new;
    size_of_running_new = size;
    word result = function(in[1], in[2], in[3], in[4], in[5], in[6]);
    size_of_running_new = outer;
    return result;
}

/* xallocx() returns the block's usable size, which is less than @least if it failed. */
static void note_resized(void *block, size_t least, size_t extra, size_t usable,
                         const void *caller) {
    if (usable < least)
        return;
    block_freed(block);
    block_allocated(block, usable - least < extra ? usable : least + extra, caller);
}

static word record_call(const struct allocator_patch *patch, const word *in, const void *caller) {
    const struct allocator_call *call = patch->call;
    size_t size = in[call->size];
    if (call->count && __builtin_mul_overflow(size, in[call->count], &size))
        size = SIZE_MAX;
    void *old = (void *)in[call->block];
    bool is_moving = false;
    if (call->effect == CALL_FREES && old)
        block_freed(old);
    else if (call->effect == CALL_REALLOCATES || call->effect == CALL_REALLOCATES_OR_FREES)
        is_moving = block_move_begin(old);
    word result = call_moved(patch, in, size);
    if (is_moving)
        block_move_end(old, result || !size || call->effect == CALL_REALLOCATES_OR_FREES);
    switch (call->effect) {
    case CALL_ALLOCATES:
    case CALL_NEW:
    case CALL_REALLOCATES:
    case CALL_REALLOCATES_OR_FREES:
        block_allocated((void *)result, size, caller);
        break;
    case CALL_ALLOCATES_TEXT:
        block_allocated((void *)result, result ? strlen((const char *)result) + 1 : 0, caller);
        break;
    case CALL_ALLOCATES_INTO:
        block_allocated((int)result ? NULL : *(void **)in[1], size, caller);
        break;
    case CALL_ALLOCATES_PAGES:
        block_allocated((void *)result, whole_pages(size), caller);
        break;
    case CALL_RESIZES:
        note_resized(old, size, in[3], result, caller);
        break;
    case CALL_UNKNOWN:
        blocks_report_unseen(call->name, "this call cannot be followed");
        break;
    case CALL_FREES:
        break;
    }
    return result;
}

word profd_allocator_hook(word a, word b, word c, word d, word e, word f, double patch_bits) {
    const struct allocator_patch *patch;
    memcpy((void *)&patch, &patch_bits, sizeof(patch_bits));
    /* Place 0 stands for an argument that the function does not have. */
    const word in[] = {0, a, b, c, d, e, f};
    return is_the_programs_call() ? record_call(patch, in, __builtin_return_address(0))
                                  : call_moved(patch, in, 0);
}
