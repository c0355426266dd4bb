#include "sample/debug_files.h"

#include "base/cleanup.h"
#include "sample/code_files.h"

#include <elfutils/libdwelf.h>
#include <zlib.h>

#define DEBUG_FOLDER "/usr/lib/debug"

static bool belongs_to(int fd, Dwfl_Module *module, GElf_Word crc) {
    const unsigned char *wanted;
    const void *found;
    GElf_Addr address;
    int length = dwfl_module_build_id(module, &wanted, &address);
    Elf *elf = elf_begin(fd, ELF_C_READ_MMAP, NULL);
    size_t size = 0;
    const char *content = elf ? elf_rawfile(elf, &size) : NULL;
    bool belongs = content && (length > 0 ? dwelf_elf_gnu_build_id(elf, &found) == length &&
                                                memcmp(found, wanted, (size_t)length) == 0
                                          : crc32_z(0, (const Bytef *)content, size) == crc);
    elf_end(elf);
    return belongs;
}

static GPtrArray *list_places(Dwfl_Module *module, const char *path, const char *link) {
    GPtrArray *places = g_ptr_array_new_with_free_func(g_free);
    const unsigned char *id;
    GElf_Addr address;
    int length = dwfl_module_build_id(module, &id, &address);
    if (length > 1) {
        GString *by_id = g_string_new(DEBUG_FOLDER "/.build-id/");
        for (int i = 0; i < length; i++)
            g_string_append_printf(by_id, "%02x%s", id[i], i == 0 ? "/" : "");
        g_ptr_array_add(places, g_string_free(g_string_append(by_id, ".debug"), FALSE));
    }
    if (link && !strchr(link, '/')) {
        g_autofree char *folder = g_path_get_dirname(path);
        g_ptr_array_add(places, g_build_filename(folder, link, NULL));
        g_ptr_array_add(places, g_build_filename(folder, ".debug", link, NULL));
        g_ptr_array_add(places, g_build_filename(DEBUG_FOLDER, folder, link, NULL));
    }
    return places;
}

int debug_files_find(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                     const char *file_name, const char *link, GElf_Word link_crc,
                     char **debug_file_name) {
    int found = dwfl_build_id_find_debuginfo(module, user_data, name, base, file_name, link,
                                             link_crc, debug_file_name);
    /* libdwfl also calls this for the file that dwz shares between programs. */
    Dwarf_Addr debug_bias;
    dwfl_module_info(module, NULL, NULL, NULL, &debug_bias, NULL, NULL, NULL);
    if (found >= 0 || debug_bias != (Dwarf_Addr)-1)
        return found;
    const struct debug_origin *origin = *user_data;
    g_autoptr(GPtrArray) places = list_places(module, origin->path, link);
    for (guint i = 0; i < places->len; i++) {
        CLEANUP(close) int fd = code_open_in_root(origin->root_fd, places->pdata[i]);
        if (fd >= 0 && belongs_to(fd, module, link_crc))
            return steal_fd(&fd);
    }
    return -1;
}
