/* The child process that reads ELF files. It keeps the modules that it used last open. */
#include "symbols/elf_worker.h"

#include "base/cleanup.h"
#include "symbols/elf_module.h"
#include "symbols/unwind_rule.h"

#include <inttypes.h>
#include <sys/stat.h>

enum { MODULES_KEPT = 128 };

struct kept_module {
    struct bytes key;
    char *path;
    struct elf_module *module; /* NULL if the file is unreadable */
};

static void kept_module_free(void *data) {
    struct kept_module *kept = data;
    bytes_clear(&kept->key);
    g_free(kept->path);
    elf_module_free(kept->module);
    g_free(kept);
}

static void add_file_id(struct bytes *key, int fd, bool with_ctime) {
    struct stat status = {0};
    fstat(fd, &status);
    bytes_add_unsigned(key, status.st_dev);
    bytes_add_unsigned(key, status.st_ino);
    struct timespec changed = with_ctime ? status.st_ctim : status.st_mtim;
    if (S_ISREG(status.st_mode))
        bytes_add(key, &changed, sizeof(changed));
}

/* The key covers the debug candidates too, so one user's cannot name another user's functions.
 * Deleting a file changes its ctime. A sampled module must stay open then, since the debug file
 * under its root may be gone as well. */
static struct bytes key_of(const struct module_file *file) {
    struct bytes key = {0};
    add_file_id(&key, file->fd, file->root_fd < 0);
    if (file->root_fd >= 0)
        add_file_id(&key, file->root_fd, false);
    for (size_t i = 0; i < file->n_debug_fds; i++)
        add_file_id(&key, file->debug_fds[i], true);
    bytes_add(&key, file->path, strlen(file->path));
    return key;
}

/* Puts the file's module at the head of @recent. */
static void use_module(GQueue *recent, const struct module_file *file) {
    struct bytes key = key_of(file);
    for (GList *link = recent->head; link; link = link->next) {
        struct kept_module *kept = link->data;
        if (kept->key.length == key.length && memcmp(kept->key.data, key.data, key.length) == 0) {
            g_queue_unlink(recent, link);
            g_queue_push_head_link(recent, link);
            bytes_clear(&key);
            return;
        }
    }
    if (recent->length == MODULES_KEPT)
        kept_module_free(g_queue_pop_tail(recent));
    struct kept_module *kept = g_new(struct kept_module, 1);
    *kept = (struct kept_module){key, g_strdup(file->path), elf_module_new(file)};
    g_queue_push_head(recent, kept);
}

static enum elf_status status_of(const struct elf_module *module, int fd) {
    if (module)
        return ELF_READ;
    struct stat status;
    char magic[SELFMAG] = {0};
    bool is_not_elf = fstat(fd, &status) == 0 &&
                      (!S_ISREG(status.st_mode) ||
                       (pread(fd, magic, SELFMAG, 0) >= 0 && memcmp(magic, ELFMAG, SELFMAG) != 0));
    return is_not_elf ? ELF_NOT_ELF : ELF_UNREADABLE;
}

static void add_text(struct bytes *reply, const char *text) {
    bytes_add_sized(reply, text, text ? strnlen(text, ELF_MAX_TEXT_BYTES) : 0);
}

static void add_frame(struct bytes *reply, const char *name, struct source_place place) {
    add_text(reply, name);
    add_text(reply, place.file);
    bytes_add_unsigned(reply, (unsigned)place.line);
}

static void look_up_function(struct elf_module *module, uint64_t address, struct bytes *reply) {
    add_frame(reply, elf_module_function(module, address), elf_module_place(module, address, true));
}

static void look_up_stack(struct elf_module *module, const char *path, uint64_t offset,
                          struct bytes *reply) {
    struct unwind_rule rule = {.frame.base = BASE_NONE};
    uint64_t address;
    bool is_code = elf_module_address(module, offset, &address);
    if (is_code)
        unwind_rule_find(module, address, &rule);
    bytes_add(reply, &rule, sizeof(rule));
    if (!is_code)
        return bytes_add_unsigned(reply, 0);
    struct inlined_call calls[ELF_MAX_INLINED];
    struct source_place place = elf_module_place(module, address, false);
    size_t n_calls = elf_module_inlined(module, address, calls, ELF_MAX_INLINED);
    bytes_add_unsigned(reply, n_calls + 1);
    for (size_t i = n_calls; i-- > 0;) {
        add_frame(reply, calls[i].name, place);
        place = calls[i].called_at;
        g_free(calls[i].name);
    }
    const char *name = elf_module_function(module, address);
    if (name || rule.is_signal)
        return add_frame(reply, name ? name : "(signal)", place);
    g_autofree char *file_name = g_path_get_basename(path);
    g_autofree char *stand_in =
        g_strdup_printf("%s+0x%" PRIx64, file_name, elf_module_function_start(module, address));
    add_frame(reply, stand_in, place);
}

static bool send_reply(const struct kept_module *kept, int fd, const struct elf_request *request,
                       const uint64_t *addresses) {
    struct elf_module *module = kept->module;
    struct reader id = module ? elf_module_build_id(module) : reader_of(NULL, 0);
    CLEANUP(bytes_clear) struct bytes reply = {0};
    elf_message_start(&reply);
    bytes_add_unsigned(&reply, status_of(module, fd));
    bytes_add_sized(&reply, id.at, reader_left(&id));
    for (uint32_t i = 0; module && i < request->count; i++) {
        if (request->lookup == ELF_LOOKUP_FUNCTION)
            look_up_function(module, addresses[i], &reply);
        else
            look_up_stack(module, kept->path, addresses[i], &reply);
    }
    return elf_message_send(STDIN_FILENO, &reply, (int[]){-1}, 0);
}

static bool serve_request(GQueue *recent, struct bytes *message) {
    struct reader content;
    int fds[1 + DEBUG_PATHS];
    size_t n_fds = G_N_ELEMENTS(fds);
    if (!elf_message_receive(STDIN_FILENO, message, &content, fds, &n_fds))
        return false;
    const struct elf_request *request = (const void *)content.at;
    const uint64_t *addresses = (const void *)(request + 1);
    /* The kernel leaves out descriptors for which this process has no room. */
    if (n_fds < request->n_fds)
        return false;
    if (n_fds == 0)
        return send_reply(recent->head->data, -1, request, addresses);
    struct module_file file = {
        fds[0], g_strndup((const char *)(addresses + request->count), request->path_bytes),
        request->has_root ? fds[1] : -1};
    for (size_t i = 1 + request->has_root; i < n_fds; i++)
        file.debug_fds[file.n_debug_fds++] = fds[i];
    use_module(recent, &file);
    bool sent = send_reply(recent->head->data, file.fd, request, addresses);
    module_file_clear(&file);
    return sent;
}

int elf_worker_main(void) {
    GQueue recent = G_QUEUE_INIT;
    CLEANUP(bytes_clear) struct bytes message = {0};
    while (serve_request(&recent, &message))
        continue;
    g_queue_clear_full(&recent, kept_module_free);
    return 0;
}
