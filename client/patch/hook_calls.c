/* For a module built with -finstrument-functions. The client traces such a module
 * through the compiler's hooks, but writes no code and knows no names. So this tells it which
 * functions the user chose, and turns the hook calls of a dropped function into no-ops. */
#include "client/patch/code.h"
#include "client/patch/hook_scan.h"
#include "client/support/hash.h"

#include <dlfcn.h>
#include <profd/function.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

struct hooked_function {
    uintptr_t address;
    _Atomic unsigned flags; /* as a profd_function's */
    struct listed_call *calls;
};

struct listed_call {
    struct code_edit edit;
    struct listed_call *next; /* of the same function */
};

/* It is never freed, since any thread may be reading it. */
struct hooked_module {
    struct hooked_module *next;
    uintptr_t start;
    uint64_t fingerprint;
    struct listed_call *next_call, *calls_end;
    size_t n_slots, n_functions;
    struct hooked_function slots[]; /* a hash table, followed by the calls */
};

static struct hooked_module *_Atomic hooked_modules;

/* The first page holds the program headers and the build id. */
static uint64_t fingerprint_at(uintptr_t start) {
    return hash_text((const char *)start, 1024, 0);
}

static bool is_loaded(const struct hooked_module *module) {
    struct dl_find_object object;
    return _dl_find_object((void *)module->start, &object) == 0 &&
           (uintptr_t)object.dlfo_map_start == module->start &&
           fingerprint_at(module->start) == module->fingerprint;
}

/* Returns the function's slot, or the empty one where it would go. */
static struct hooked_function *slot_of(struct hooked_module *module, uintptr_t address) {
    size_t at = (hash_word(0, address) >> 32) % module->n_slots;
    while (module->slots[at].address && module->slots[at].address != address)
        at = (at + 1) % module->n_slots;
    return &module->slots[at];
}

/* NULL if the table is full. */
static struct hooked_function *add_function(struct hooked_module *module, uintptr_t address) {
    struct hooked_function *function = slot_of(module, address);
    if (!function->address && module->n_functions >= module->n_slots / 4 * 3)
        return NULL;
    module->n_functions += !function->address;
    function->address = address;
    return function;
}

static void add_call(void *data, const struct hook_call *call) {
    struct hooked_module *module = data;
    struct hooked_function *function = add_function(module, call->function);
    if (!function || module->next_call == module->calls_end)
        return;
    *module->next_call = (struct listed_call){{call->at, call->replacement}, function->calls};
    function->calls = module->next_call++;
}

static void disable_calls(const struct hooked_function *function) {
    enum { BATCH = 32 };
    struct code_edit edits[BATCH];
    for (const struct listed_call *call = function->calls; call;) {
        size_t count = 0;
        for (; call && count < BATCH; call = call->next)
            edits[count++] = call->edit;
        code_edit_bytes(edits, count);
    }
}

/* A function may be inlined into several modules. */
static unsigned flags_of(const void *address) {
    unsigned flags = 0;
    for (struct hooked_module *module = hooked_modules; module; module = module->next) {
        unsigned own = slot_of(module, (uintptr_t)address)->flags;
        flags |= own && is_loaded(module) ? own : 0;
    }
    return flags;
}

/* The flag is for a forked child, which has this code but none of the client's state. */
static void leave_out(const void *address) {
    for (struct hooked_module *module = hooked_modules; module; module = module->next) {
        struct hooked_function *function = slot_of(module, (uintptr_t)address);
        if (function->address && is_loaded(module)) {
            function->flags |= PROFD_FUNCTION_LEFT_OUT;
            disable_calls(function);
        }
    }
}

static struct hooked_module *list_module(struct module *module) {
    /* Functions of other modules may be inlined here, and a call takes at least five bytes. */
    size_t n_slots = 4 * module->tables.count + 4;
    size_t most_calls = (module->code_end - module->code_start) / 5;
    struct hooked_module *hooked =
        mmap(NULL,
             sizeof(*hooked) + n_slots * sizeof(*hooked->slots) +
                 most_calls * sizeof(struct listed_call),
             PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (hooked == MAP_FAILED)
        return NULL;
    struct listed_call *calls = (struct listed_call *)(hooked->slots + n_slots);
    *hooked =
        (struct hooked_module){hooked_modules, module->start,      fingerprint_at(module->start),
                               calls,          calls + most_calls, n_slots};
    for (size_t i = 0; i < module->tables.count; i++) {
        unsigned flags = function_flags(&module->functions[i]);
        if (flags)
            add_function(hooked, module->functions[i].start)->flags = flags;
    }
    hook_scan_module(module, add_call, hooked);
    hooked_modules = hooked;
    return hooked;
}

void __cyg_profile_func_enter(void *function, void *caller); // NOLINT(bugprone-reserved-identifier)

/* A program that has hooks of its own must keep its calls of them. */
static bool hooks_are_the_clients(void) {
    struct dl_find_object hooks, client;
    return _dl_find_object((void *)__cyg_profile_func_enter, &hooks) == 0 &&
           _dl_find_object((void *)profd_set_hook_editor, &client) == 0 &&
           hooks.dlfo_link_map == client.dlfo_link_map;
}

void hook_calls_add_module(struct module *module) {
    if (!hooks_are_the_clients())
        return;
    static const profd_hook_editor editor = {sizeof(editor), flags_of, leave_out};
    /* A library that is loaded again in the same place has its old list. */
    struct hooked_module *hooked = hooked_modules;
    while (hooked && !(hooked->start == module->start && is_loaded(hooked)))
        hooked = hooked->next;
    if (!hooked && !(hooked = list_module(module)))
        return;
    for (size_t i = 0; i < hooked->n_slots; i++)
        if (hooked->slots[i].flags & PROFD_FUNCTION_LEFT_OUT)
            disable_calls(&hooked->slots[i]);
    profd_set_hook_editor(&editor);
}

bool hook_calls_are_in(const struct dl_phdr_info *loaded) {
    static const char name[] = "__cyg_profile_func_enter";
    uintptr_t names = imports_dynamic_entry(loaded, DT_STRTAB);
    size_t bytes = imports_dynamic_entry(loaded, DT_STRSZ);
    /* The loader has relocated the entry, unless the section is read-only. */
    return module_readable_bytes(&(struct module){loaded}, names) >= bytes && bytes &&
           memmem((const void *)names, bytes, name, sizeof(name));
}
