#include "client/core/unwind/unwind_tables.h"

#include "client/core/system/system.h"
#include "proto/own_proc.h"

#include <dlfcn.h>
#include <link.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>

/* gcc leaves .eh_frame_hdr out of a fully static program. */
static bool program_lacks_index(void) {
    const ElfW(Phdr) *segments = (const void *)getauxval(AT_PHDR);
    for (size_t i = 0; i < getauxval(AT_PHNUM); i++)
        if (segments[i].p_type == PT_GNU_EH_FRAME || segments[i].p_type == PT_INTERP)
            return false;
    return true;
}

static bool read_at(int fd, void *buffer, size_t bytes, uint64_t offset) {
    return syscall(SYS_pread64, fd, buffer, bytes, offset) == (long)bytes;
}

/* Only the file has the section headers. */
static struct eh_reader find_section(int fd) {
    ElfW(Ehdr) elf;
    ElfW(Shdr) names, section;
    char name[sizeof(".eh_frame")];
    bool readable =
        read_at(fd, &elf, sizeof(elf), 0) &&
        read_at(fd, &names, sizeof(names), elf.e_shoff + elf.e_shstrndx * sizeof(names));
    for (size_t i = 0; readable && i < elf.e_shnum; i++) {
        if (read_at(fd, &section, sizeof(section), elf.e_shoff + i * sizeof(section)) &&
            section.sh_flags & SHF_ALLOC &&
            read_at(fd, name, sizeof(name), names.sh_offset + section.sh_name) &&
            memcmp(name, ".eh_frame", sizeof(name)) == 0) {
            uintptr_t start = getauxval(AT_ENTRY) - elf.e_entry + section.sh_addr;
            return (struct eh_reader){start, start + section.sh_size};
        }
    }
    return (struct eh_reader){0};
}

static size_t index_bytes(size_t count) {
    return sizeof(struct eh_index) + count * sizeof(struct eh_entry);
}

static struct eh_index *index_program(void) {
    char path[OWN_PROC_PATH_BYTES];
    int fd = system_open(own_proc_path(path, "exe"));
    struct eh_reader section = find_section(fd);
    system_close(fd);
    size_t count = eh_index_count(section);
    struct eh_index *index = count ? system_map_private(index_bytes(count)) : NULL;
    if (index)
        *index = eh_index_build(section, (struct eh_entry *)(index + 1));
    return index;
}

/* Threads that get here together each make an index, and the first to publish wins. In a forked
 * child the index has been wiped, and has no entries. */
static const struct eh_index *program_index(void) {
    static struct eh_index *_Atomic shared;
    struct eh_index *known = atomic_load(&shared);
    if ((known && known->entries) || !program_lacks_index())
        return known;
    struct eh_index *mine = index_program();
    if (!mine || atomic_compare_exchange_strong(&shared, &known, mine))
        return mine;
    munmap(mine, index_bytes(mine->count));
    return known;
}

bool unwind_tables_find(uintptr_t address, struct eh_function *out) {
    struct dl_find_object object;
    if (_dl_find_object((void *)address, &object) != 0 || !object.dlfo_eh_frame) {
        const struct eh_index *index = program_index();
        return index && eh_index_find(index, address, out);
    }
    /* The tables are trusted as the module's code is. dlfo_map_end cannot bound them, since it may
     * be that of the code's segment alone. */
    struct eh_index index =
        eh_index_from_header((struct eh_reader){0, UINTPTR_MAX}, (uintptr_t)object.dlfo_eh_frame);
    return eh_index_find(&index, address, out);
}
