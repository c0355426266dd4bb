#include "client/core/system/loaded_module.h"

#include "client/support/hash.h"

#include <link.h>
#include <sys/auxv.h>

enum { FIRST_PAGE_BYTES = 4096 };

/* Linkers put the note in the first page, which is sure to be mapped. */
struct build_id loaded_module_build_id(const struct dl_find_object *object) {
    const char *start = object->dlfo_map_start;
    const ElfW(Ehdr) *elf = object->dlfo_map_start;
    if (!start || memcmp(start, ELFMAG, SELFMAG) != 0 ||
        elf->e_phoff + elf->e_phnum * sizeof(ElfW(Phdr)) > FIRST_PAGE_BYTES)
        return (struct build_id){"", 0};
    const ElfW(Phdr) *segments = (const void *)(start + elf->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + elf->e_phnum; segment++) {
        uint64_t at = segment->p_offset, end = at + segment->p_filesz;
        while (segment->p_type == PT_NOTE && end <= FIRST_PAGE_BYTES &&
               at + sizeof(ElfW(Nhdr)) <= end) {
            const ElfW(Nhdr) *note = (const void *)(start + at);
            uint64_t body = at + sizeof(*note) + ((note->n_namesz + 3ULL) & ~3ULL);
            if (note->n_type == NT_GNU_BUILD_ID && body + note->n_descsz <= end)
                return (struct build_id){start + body, note->n_descsz};
            at = body + ((note->n_descsz + 3ULL) & ~3ULL);
        }
    }
    return (struct build_id){"", 0};
}

struct fingerprint loaded_module_fingerprint(const struct dl_find_object *object) {
    struct build_id id = loaded_module_build_id(object);
    const char *path = object->dlfo_link_map->l_name;
    return id.length ? (struct fingerprint){hash_text(id.bytes, id.length, 0), true}
                     : (struct fingerprint){hash_text(path, strlen(path), 0), false};
}

/* Libraries that come before the loader in its list were loaded with the program. That part of the
 * list does not change, and can be read without its lock. */
bool loaded_module_is_permanent(const struct dl_find_object *object) {
    struct dl_find_object loader;
    bool is_program = !object->dlfo_link_map->l_name[0];
    if (is_program)
        return true;
    if (_dl_find_object((void *)getauxval(AT_BASE), &loader) != 0)
        return false;
    const struct link_map *earlier = loader.dlfo_link_map;
    while (earlier && earlier != object->dlfo_link_map)
        earlier = earlier->l_prev;
    return earlier;
}
