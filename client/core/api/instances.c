#include "client/core/api/instances.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <string.h>

enum { NOTE_TYPE = 1 };

__attribute__((used)) _Atomic request_handler profd_leading_instance;

/* Copies find each other through an ELF note, because a module's symbols may be hidden or local but
 * its notes can always be read. The note holds the offset to profd_leading_instance. */
__asm__(".pushsection .note.profd, \"a\", %note\n"
        ".balign 4\n"
        ".long 6, 4, 1\n"
        ".asciz \"profd\"\n"
        ".balign 4\n"
        ".long profd_leading_instance - .\n"
        ".popsection");

static size_t padded(size_t bytes) {
    return (bytes + 3) & ~(size_t)3;
}

static request_handler leader_in(const char *notes, const char *end) {
    while (notes + sizeof(ElfW(Nhdr)) <= end) {
        const ElfW(Nhdr) *note = (const void *)notes;
        const char *name = (const char *)(note + 1), *body = name + padded(note->n_namesz);
        notes = body + padded(note->n_descsz);
        if (notes <= end && note->n_type == NOTE_TYPE && note->n_namesz == sizeof("profd") &&
            note->n_descsz == sizeof(int32_t) && strcmp(name, "profd") == 0)
            return atomic_load((_Atomic request_handler *)(body + *(const int32_t *)body));
    }
    return NULL;
}

static int search_module(struct dl_phdr_info *module, size_t size, void *data) {
    (void)size;
    request_handler *leader = data;
    for (int i = 0; i < module->dlpi_phnum && !*leader; i++) {
        const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
        const char *notes = (const char *)(module->dlpi_addr + segment->p_vaddr);
        if (segment->p_type == PT_NOTE && segment->p_align == 4)
            *leader = leader_in(notes, notes + segment->p_memsz);
    }
    return *leader != NULL;
}

request_handler instances_elect(request_handler mine) {
    request_handler leader = NULL;
    dl_iterate_phdr(search_module, &leader);
    if (!leader)
        atomic_store(&profd_leading_instance, mine);
    return leader;
}

void instances_pin_leader(void) {
#ifdef PROFD_STATIC_CLIENT
    struct dl_find_object object;
    if (!atomic_load(&profd_leading_instance) ||
        _dl_find_object((void *)instances_pin_leader, &object) != 0 ||
        !object.dlfo_link_map->l_name[0])
        return;
    /* dlopen() is found with dlsym(), because a direct call makes the linker warn about any fully
     * static program that uses the client. */
    __typeof__(dlopen) *load = dlsym(RTLD_DEFAULT, "dlopen");
    if (load)
        load(object.dlfo_link_map->l_name, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
#endif
}
