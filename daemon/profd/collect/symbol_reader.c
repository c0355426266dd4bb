/* The child process that reads ELF files. It keeps the last few open. */
#include "collect/symbols.h"

#include "collect/elf_module.h"
#include "proto/passing.h"

#include <sys/stat.h>

enum { MODULES_KEPT = 32, MAX_NAME_BYTES = 16 << 10 };

struct module {
    struct stat status;
    struct elf_module *elf;
};

static void module_free(struct module *module) {
    elf_module_free(module->elf);
    g_free(module);
}

static struct module *module_new(int fd, const struct stat *status) {
    struct module *module = g_new(struct module, 1);
    *module = (struct module){*status, elf_module_new(fd, dwfl_build_id_find_debuginfo, NULL)};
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
    if (!module || !module->elf)
        return false;
    struct reader own = elf_module_build_id(module->elf);
    return length == 0 || (reader_left(&own) == length && memcmp(own.at, build_id, length) == 0);
}

static void describe(const struct module *module, uint64_t address, struct bytes *reply) {
    g_autofree char *name = module ? elf_module_function(module->elf, address) : NULL;
    struct source_place place =
        module ? elf_module_place(module->elf, address, true) : (struct source_place){0};
    bytes_add_sized(reply, name, name ? strnlen(name, MAX_NAME_BYTES) : 0);
    bytes_add_sized(reply, place.file, place.file ? strnlen(place.file, MAX_NAME_BYTES) : 0);
    bytes_add_unsigned(reply, (unsigned)place.line);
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
    CLEANUP(close) int fd = -1;
    if (passing_receive(STDIN_FILENO, &request, sizeof(request), MSG_WAITALL, &fd) !=
            sizeof(request) ||
        fd < 0)
        return false;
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
