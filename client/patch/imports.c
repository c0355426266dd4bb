/* Stands between a traced module and two functions of its runtime. It changes the module's GOT,
 * since exporting them would also capture libraries that bring a runtime of their own. */
#include "client/patch/module.h"
#include "client/patch/return_stubs.h"

#include <profd/function.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unwind.h>

/* Each is NULL unless its runtime was loaded with the program. */
__attribute__((weak)) void *__cxa_begin_catch(void *exception);
#pragma weak _Unwind_Backtrace
#pragma weak _Unwind_GetIP

/* An exception passes a return stub without running it, and clang's -finstrument-functions calls no
 * exit hook then. So the zones are ended where it is caught. */
static void *begin_catch(void *exception) {
    profd_call_end((uintptr_t)__builtin_dwarf_cfa(), PROFD_CALL_CAUGHT);
    return __cxa_begin_catch(exception);
}

struct frame_filter {
    _Unwind_Trace_Fn visit;
    void *data;
    size_t frames_seen;
};

static _Unwind_Reason_Code visit_frame(struct _Unwind_Context *context, void *data) {
    struct frame_filter *filter = data;
    bool is_ours = filter->frames_seen++ == 0 || return_stubs_hold(_Unwind_GetIP(context));
    return is_ours ? _URC_NO_REASON : filter->visit(context, filter->data);
}

/* Leaves out its own frame and the stubs', as backtrace() does. */
static _Unwind_Reason_Code walk_stack(_Unwind_Trace_Fn visit, void *data) {
    return _Unwind_Backtrace(visit_frame, &(struct frame_filter){visit, data});
}

static const struct {
    const char *name;
    const void *real, *ours;
} imports[IMPORTS] = {
    {"__cxa_begin_catch", __cxa_begin_catch, begin_catch},
    {"_Unwind_Backtrace", _Unwind_Backtrace, walk_stack},
};

void imports_note_slot(struct module *module, const char *name, uintptr_t slot) {
    for (size_t i = 0; name[0] == '_' && i < IMPORTS; i++)
        if (strcmp(name, imports[i].name) == 0)
            module->import_slots[i] = slot;
}

/* The loader protects the whole pages of PT_GNU_RELRO. */
static bool is_read_only(const struct dl_phdr_info *loaded, uintptr_t page, uintptr_t page_bytes) {
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &loaded->dlpi_phdr[i];
        uintptr_t start = loaded->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_GNU_RELRO)
            return page + page_bytes > start && page + page_bytes <= start + segment->p_memsz;
    }
    return false;
}

static bool write_slot(const struct dl_phdr_info *loaded, const void **slot, const void *value) {
    uintptr_t page_bytes = getauxval(AT_PAGESZ), page = (uintptr_t)slot & -page_bytes;
    bool is_protected = is_read_only(loaded, page, page_bytes);
    if (is_protected && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return false;
    *slot = value;
    if (is_protected)
        mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}

uintptr_t imports_dynamic_entry(const struct dl_phdr_info *loaded, int tag) {
    for (size_t i = 0; i < loaded->dlpi_phnum; i++) {
        if (loaded->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(loaded->dlpi_addr + loaded->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == tag)
                return entry->d_un.d_val;
    }
    return 0;
}

bool imports_unbind(const struct dl_phdr_info *loaded, const void *function) {
    const ElfW(Rela) *relocations = (const void *)imports_dynamic_entry(loaded, DT_RELA);
    size_t bytes = imports_dynamic_entry(loaded, DT_RELASZ);
    /* The loader has relocated the entry, unless the section is read-only. */
    if ((uintptr_t)relocations < loaded->dlpi_addr)
        relocations = (const void *)((uintptr_t)relocations + loaded->dlpi_addr);
    for (size_t i = 0; i < bytes / sizeof(*relocations); i++) {
        const void **slot = (const void **)(loaded->dlpi_addr + relocations[i].r_offset);
        uint32_t type = ELF64_R_TYPE(relocations[i].r_info);
        if ((type == R_X86_64_GLOB_DAT || type == R_AARCH64_GLOB_DAT) && *slot == function)
            return write_slot(loaded, slot, NULL);
    }
    return false;
}

static void redirect(const struct module *module, const void **slot, const void *real,
                     const void *ours) {
    if (!slot || !real || module_readable_bytes(module, (uintptr_t)real))
        return;
    /* A library that is bound lazily may yet get a runtime of its own. */
    if (*slot != real && module->loaded->dlpi_name[0])
        return;
    write_slot(module->loaded, slot, ours);
}

void imports_redirect(const struct module *module) {
    for (size_t i = 0; i < IMPORTS; i++)
        redirect(module, (const void **)module->import_slots[i], imports[i].real, imports[i].ours);
}
