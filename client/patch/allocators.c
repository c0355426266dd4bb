/* Finds the entry points of an allocator, for libprofd-memory.so. A patch changes scratch
 * registers, which a compiler may count on a simple function to keep. So in a program it is made
 * only to allocators that are known. */
#include "client/patch/module.h"

#include <string.h>

bool allocators_are_wanted(void) {
    return profd_allocator_call;
}

enum allocator_kind allocators_kind_shown_by(const ElfW(Sym) * symbol, const char *name) {
    static const char *const known[] = {"mallocx", "je_mallocx", "_rjem_mallocx", "tc_malloc",
                                        "mi_malloc"};
    for (size_t i = 0; i < sizeof(known) / sizeof(*known); i++)
        if (name[0] == known[i][0] && strcmp(name, known[i]) == 0)
            return ALLOCATOR_KNOWN;
    return name[0] == 'm' && ELF64_ST_BIND(symbol->st_info) != STB_LOCAL && !strcmp(name, "malloc")
               ? ALLOCATOR_OTHER
               : ALLOCATOR_NONE;
}

/* Another library's malloc() is seen from outside, but its operator new may not call that. */
void allocators_note_symbol(struct module *module, struct function *function, const char *name) {
    bool is_operator = name[0] == '_' && name[1] == 'Z';
    const struct allocator_call *call =
        module->allocator == ALLOCATOR_KNOWN || (module->allocator == ALLOCATOR_OTHER &&
                                                 is_operator && module->loaded->dlpi_name[0])
            ? profd_allocator_call(name)
            : NULL;
    if (call && !function)
        module->unpatched_allocator_call = name;
    else if (call && !function->allocator_call)
        function->allocator_call = call;
}

void allocators_report(const struct module *module) {
    const char *obstacle = module->hazard;
    char text[FUNCTION_NAME_BYTES + 32];
    if (!obstacle && module->allocator == ALLOCATOR_OTHER && !module->loaded->dlpi_name[0])
        obstacle = "it is inside the program, which is stripped or has an unknown allocator";
    if (!obstacle && module->unpatched_allocator_call) {
        function_name(text, module->unpatched_allocator_call, true);
        stpcpy(text + strlen(text), " cannot be patched");
        obstacle = text;
    }
    profd_allocator_found(module->name, obstacle);
}
