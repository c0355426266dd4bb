/* The client's reader of unwind tables. An input is taken both as an .eh_frame section and as an
 * .eh_frame_hdr followed by one; each function that is found is unwound over a small stack. */
#include "client/core/unwind/call_frame.h"
#include "fuzz.h"

#include <dlfcn.h>
#include <glib.h>
#include <string.h>

enum { STACK_WORDS = 64, MAX_FUNCTIONS = 32, SEED_BYTES = 512 };

static void unwind_each(const struct eh_index *index) {
    static uintptr_t stack[STACK_WORDS];
    for (size_t i = 0; i < STACK_WORDS; i++)
        stack[i] = (uintptr_t)&stack[i * 7 % STACK_WORDS];
    for (size_t i = 0; i < index->count && i < MAX_FUNCTIONS; i++) {
        struct eh_function function;
        if (!eh_index_find(index, index->base + (uintptr_t)index->entries[i].start, &function))
            continue;
        struct call_frame frame = {.pc = function.end};
        for (size_t number = 0; number < REGISTERS; number++)
            frame.registers[number] = stack[number];
        call_frame_step(&frame, &function,
                        (struct eh_reader){(uintptr_t)stack, (uintptr_t)(stack + STACK_WORDS)},
                        (struct eh_reader){0}, &(struct simple_rule){0});
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct eh_reader bounds = {(uintptr_t)data, (uintptr_t)data + size};
    struct eh_index index = eh_index_from_header(bounds, bounds.at);
    unwind_each(&index);

    g_autofree struct eh_entry *entries = g_new(struct eh_entry, eh_index_count(bounds));
    index = eh_index_build(bounds, entries);
    for (size_t i = 1; i < index.count; i++)
        g_assert(entries[i - 1].start <= entries[i].start);
    unwind_each(&index);
    return 0;
}

/* The first records of a module, with and without a header. libc's begin with a PLT's expression.
 */
static void add_seeds_from(void *code) {
    struct dl_find_object object;
    g_assert(_dl_find_object(code, &object) == 0);
    const int32_t *header = object.dlfo_eh_frame;
    const char *section = (const char *)&header[1] + header[1];
    struct eh_reader records = {(uintptr_t)section, (uintptr_t)section + SEED_BYTES};
    struct eh_entry entries[SEED_BYTES / 8];
    g_assert(eh_index_build(records, entries).count > 0);

    struct bytes seed = {0};
    bytes_add(&seed, section, SEED_BYTES);
    fuzz_add_seed(&seed);
    enum { HEADER_BYTES = 5 * sizeof(int32_t) };
    int32_t own_header[] = {header[0], 0, 1, entries[0].start + HEADER_BYTES,
                            entries[0].fde + HEADER_BYTES};
    bytes_add(&seed, own_header, sizeof(own_header));
    bytes_add(&seed, section, SEED_BYTES);
    fuzz_add_seed(&seed);
}

void fuzz_start(void) {
    add_seeds_from(fuzz_start);
    add_seeds_from(dlsym(RTLD_NEXT, "getpid"));
}
