/* The child process that reads ELF files. It keeps the last few open. */
#include "collect/symbols.h"

#include "base/map.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <libiberty/demangle.h>
#include <sys/socket.h>
#include <sys/stat.h>

enum { MODULES_KEPT = 32, MAX_NAME_BYTES = 16 << 10 };

/* libdw's own look-ups scan every symbol each time, and miss lines in files without
 * .debug_aranges, which is how clang writes them. So both are indexed here. */
struct range {
    uint64_t start, end;
    const void *what; /* a symbol's name, or a unit's Dwarf_Die */
};

struct module {
    struct stat status;
    Dwfl *session;
    Dwfl_Module *module;
    Dwarf_Addr dwarf_bias;
    GArray *functions, *units;
};

static int compare_ranges(gconstpointer left, gconstpointer right) {
    const struct range *a = left, *b = right;
    if (a->start != b->start)
        return a->start < b->start ? -1 : 1;
    return a->end < b->end ? -1 : a->end > b->end;
}

static const void *find_range(const GArray *ranges, uint64_t address) {
    guint low = 0, high = ranges->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(ranges, struct range, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    const struct range *range = low ? &g_array_index(ranges, struct range, low - 1) : NULL;
    return range && address < range->end ? range->what : NULL;
}

static void index_module(struct module *module) {
    for (int i = 0, count = dwfl_module_getsymtab(module->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dwfl_module_getsym_info(module->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && address)
            g_array_append_vals(module->functions,
                                &(struct range){address, address + MAX(symbol.st_size, 1), name},
                                1);
    }
    for (Dwarf_Die *unit = NULL;
         (unit = dwfl_module_nextcu(module->module, unit, &module->dwarf_bias));) {
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(unit, at, &base, &start, &end)) > 0;)
            if (start)
                g_array_append_vals(module->units, &(struct range){start, end, unit}, 1);
    }
    g_array_sort(module->functions, compare_ranges);
    g_array_sort(module->units, compare_ranges);
}

static void module_free(struct module *module) {
    dwfl_end(module->session);
    g_array_unref(module->functions);
    g_array_unref(module->units);
    g_free(module);
}

static struct module *module_new(int fd, const struct stat *status) {
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_build_id_find_elf,
                                             .find_debuginfo = dwfl_build_id_find_debuginfo};
    struct module *module = g_new0(struct module, 1);
    module->status = *status;
    module->functions = g_array_new(FALSE, FALSE, sizeof(struct range));
    module->units = g_array_new(FALSE, FALSE, sizeof(struct range));
    module->session = dwfl_begin(&callbacks);
    int own = dup(fd);
    module->module = dwfl_report_elf(module->session, "module", "module", own, 0, true);
    dwfl_report_end(module->session, NULL, NULL);
    if (module->module)
        index_module(module);
    else
        close(own);
    return module;
}

static struct module *find_module(GQueue *kept, int fd) {
    struct stat status;
    if (fstat(fd, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    for (GList *link = kept->head; link; link = link->next) {
        const struct stat *known = &((struct module *)link->data)->status;
        if (known->st_dev == status.st_dev && known->st_ino == status.st_ino &&
            memcmp(&known->st_ctim, &status.st_ctim, sizeof(status.st_ctim)) == 0)
            return link->data;
    }
    if (kept->length == MODULES_KEPT)
        module_free(g_queue_pop_tail(kept));
    g_queue_push_head(kept, module_new(fd, &status));
    return g_queue_peek_head(kept);
}

/* The file at a library's path may have been replaced since the program loaded it. */
static bool is_the_loaded_file(const struct module *module, const void *build_id, size_t length) {
    const unsigned char *bits;
    GElf_Addr address;
    return module && module->module &&
           (length == 0 || (dwfl_module_build_id(module->module, &bits, &address) == (int)length &&
                            memcmp(bits, build_id, length) == 0));
}

/* Of several lines at a function's first address, the first is the function's own. */
static Dwarf_Line *find_line(Dwarf_Die *unit, Dwarf_Addr address) {
    Dwarf_Lines *lines;
    size_t low = 0, count;
    if (!unit || dwarf_getsrclines(unit, &lines, &count) != 0)
        return NULL;
    Dwarf_Addr found = 0;
    for (size_t high = count; low < high;) {
        size_t middle = (low + high) / 2;
        if (dwarf_lineaddr(dwarf_onesrcline(lines, middle), &found) == 0 && found < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (bool ends; low < count && dwarf_lineaddr(dwarf_onesrcline(lines, low), &found) == 0 &&
                    found == address;
         low++)
        if (dwarf_lineendsequence(dwarf_onesrcline(lines, low), &ends) == 0 && !ends)
            return dwarf_onesrcline(lines, low);
    return dwarf_getsrc_die(unit, address);
}

static void describe(const struct module *module, uint64_t address, struct bytes *reply) {
    const char *symbol = module ? find_range(module->functions, address) : NULL;
    char *demangled = symbol ? cplus_demangle_v3(symbol, DMGL_PARAMS | DMGL_ANSI) : NULL;
    const char *name = demangled ? demangled : symbol ? symbol : "", *file = NULL;
    bytes_add_sized(reply, name, strnlen(name, MAX_NAME_BYTES));
    free(demangled);
    int number = 0;
    if (module) {
        address -= module->dwarf_bias;
        Dwarf_Line *line = find_line((Dwarf_Die *)find_range(module->units, address), address);
        file = line && dwarf_lineno(line, &number) == 0 ? dwarf_linesrc(line, NULL, NULL) : NULL;
    }
    bytes_add_sized(reply, file, file ? strnlen(file, MAX_NAME_BYTES) : 0);
    bytes_add_unsigned(reply, (unsigned)number);
}

/* A file that cannot be read gets the benefit of the doubt. */
static bool is_no_elf(int fd) {
    struct stat status;
    char magic[SELFMAG] = {0};
    return fstat(fd, &status) == 0 &&
           (!S_ISREG(status.st_mode) ||
            (pread(fd, magic, SELFMAG, 0) >= 0 && memcmp(magic, ELFMAG, SELFMAG) != 0));
}

static bool serve_request(GQueue *kept) {
    struct symbol_request request;
    union {
        char bytes[CMSG_SPACE(sizeof(int))];
        struct cmsghdr header;
    } control;
    struct msghdr message = {.msg_iov = &(struct iovec){&request, sizeof(request)},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = sizeof(control)};
    if (recvmsg(STDIN_FILENO, &message, MSG_WAITALL) != sizeof(request) || !CMSG_FIRSTHDR(&message))
        return false;
    CLEANUP(close) int fd = -1;
    memcpy(&fd, control.bytes + CMSG_LEN(0), sizeof(fd));
    size_t length = request.build_id_bytes + request.count * sizeof(uint64_t);
    g_autofree char *body = g_malloc(length);
    if (recv(STDIN_FILENO, body, length, MSG_WAITALL) != (ssize_t)length)
        return false;
    const struct module *module = find_module(kept, fd);
    if (!is_the_loaded_file(module, body, request.build_id_bytes))
        module = NULL;
    CLEANUP(bytes_clear) struct bytes reply = {0};
    bytes_add_unsigned(&reply, is_no_elf(fd));
    for (uint32_t i = 0; i < request.count; i++) {
        uint64_t address;
        memcpy(&address, body + request.build_id_bytes + i * sizeof(address), sizeof(address));
        describe(module, address, &reply);
    }
    uint64_t reply_length = reply.length;
    return send(STDIN_FILENO, &reply_length, sizeof(reply_length), MSG_NOSIGNAL) > 0 &&
           send(STDIN_FILENO, reply.data, reply.length, MSG_NOSIGNAL) == (ssize_t)reply.length;
}

int symbol_reader_main(void) {
    GQueue kept = G_QUEUE_INIT;
    while (serve_request(&kept))
        continue;
    g_queue_clear_full(&kept, (GDestroyNotify)module_free);
    return 0;
}
