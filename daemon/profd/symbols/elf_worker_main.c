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
    uint64_t version;          /* see use_module() */
    bool was_modified;         /* before it was read */
    size_t copy_bytes;         /* 0 unless it was read from a copy in memory */
    struct elf_module *module; /* NULL if the file is unreadable */
};

struct worker {
    struct module_file file; /* of the last request */
    GQueue recent;           /* of struct kept_module, the last used first */
    size_t copied_bytes;
};

static void forget_oldest(struct worker *worker) {
    struct kept_module *kept = g_queue_pop_tail(&worker->recent);
    worker->copied_bytes -= kept->copy_bytes;
    bytes_clear(&kept->key);
    elf_module_free(kept->module);
    g_free(kept);
}

static void add_file_id(struct bytes *key, const struct stat *status, uint64_t time) {
    bytes_add(key, (uint64_t[]){status->st_dev, status->st_ino, time}, 3 * sizeof(uint64_t));
}

/* The key includes the debug candidates, so that one user's debug file cannot name another user's
 * functions. */
static struct bytes key_of(const struct module_file *file, const struct stat *status) {
    struct bytes key = {0};
    struct stat other;
    add_file_id(&key, status, file->modified_ns);
    if (file->root_fd >= 0 && fstat(file->root_fd, &other) == 0)
        add_file_id(&key, &other, 0);
    for (size_t i = 0; i < file->n_debug_fds; i++)
        if (fstat(file->debug_fds[i], &other) == 0)
            add_file_id(&key, &other, file_time_ns(other.st_ctim));
    bytes_add(&key, file->path, strlen(file->path));
    return key;
}

/* A sampler has made its own copies, as soon as it saw the files mapped. */
static void read_module(struct worker *worker, struct kept_module *kept,
                        const struct stat *status) {
    struct module_file file = worker->file;
    CLEANUP(close)
    int copy = file.root_fd < 0 ? module_file_copy(file.fd, status, &worker->copied_bytes) : -1;
    if (copy >= 0) {
        file.fd = copy;
        kept->copy_bytes = (size_t)status->st_size;
    }
    kept->module = elf_module_new(&file);
}

/* Returns the module of the worker's file. */
static const struct kept_module *use_module(struct worker *worker) {
    const struct module_file *file = &worker->file;
    struct stat status = {0};
    fstat(file->fd, &status);
    bool is_modified = file->modified_ns && file->modified_ns != file_time_ns(status.st_mtim);
    /* Only ctime cannot be forged, but deleting a file changes that too. A sampled module must stay
     * open then, since the debug file under its root may be gone as well. */
    uint64_t version = file_time_ns(file->root_fd < 0 ? status.st_ctim : status.st_mtim);
    struct bytes key = key_of(file, &status);
    for (GList *link = worker->recent.head; link; link = link->next) {
        struct kept_module *kept = link->data;
        bool is_the_original = is_modified && kept->copy_bytes && !kept->was_modified;
        if ((kept->version == version || is_the_original) && kept->key.length == key.length &&
            memcmp(kept->key.data, key.data, key.length) == 0) {
            g_queue_unlink(&worker->recent, link);
            g_queue_push_head_link(&worker->recent, link);
            bytes_clear(&key);
            return kept;
        }
    }
    if (worker->recent.length == MODULES_KEPT)
        forget_oldest(worker);
    struct kept_module *kept = g_new(struct kept_module, 1);
    *kept = (struct kept_module){key, version, is_modified};
    read_module(worker, kept, &status);
    g_queue_push_head(&worker->recent, kept);
    return kept;
}

static enum elf_status status_of(const struct kept_module *kept, int fd) {
    if (kept->module)
        return kept->was_modified ? ELF_READ_MODIFIED : ELF_READ;
    /* A file that is being overwritten is empty for a while, which is no fault of its sender. */
    if (kept->was_modified)
        return ELF_UNREADABLE;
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

static void look_up_variable(struct elf_module *module, uint64_t address, struct bytes *reply) {
    g_autofree char *name = elf_module_variable(module, address);
    add_frame(reply, name, (struct source_place){0});
}

static char *name_function(struct elf_module *module, const char *path, uint64_t address,
                           bool is_signal) {
    const char *name = elf_module_function(module, address);
    if (name || is_signal)
        return g_strdup(name ? name : "(signal)");
    g_autofree char *file_name = g_path_get_basename(path);
    return g_strdup_printf("%s+0x%" PRIx64, file_name, elf_module_function_start(module, address));
}

/* Adds a frame for each inlined call, innermost first, and frees their names. @place is the line
 * in the innermost. Returns the line in the function that holds them all. */
static struct source_place add_inlined_frames(struct bytes *reply, struct inlined_call *calls,
                                              size_t n_calls, struct source_place place) {
    for (size_t i = n_calls; i-- > 0;) {
        add_frame(reply, calls[i].name, place);
        place = calls[i].called_at;
        g_free(calls[i].name);
    }
    return place;
}

static void look_up_call(struct elf_module *module, uint64_t address, struct bytes *reply) {
    struct inlined_call calls[ELF_MAX_INLINED];
    struct source_place place = elf_module_place(module, address, false);
    size_t n_calls = elf_module_inlined(module, address, calls, ELF_MAX_INLINED);
    while (n_calls > 0 && calls[n_calls - 1].is_artificial) {
        place = calls[--n_calls].called_at;
        g_free(calls[n_calls].name);
    }
    bytes_add_unsigned(reply, n_calls + 1);
    place = add_inlined_frames(reply, calls, n_calls, place);
    add_frame(reply, elf_module_function(module, address), place);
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
    size_t n_calls = elf_module_inlined(module, address, calls, ELF_MAX_INLINED - 1);
    /* A function is known by its name and its file, but some of its lines may be in another file,
     * through #include or #line. Those count as inlined into it. */
    struct source_place entry = elf_module_entry_place(module, address);
    const char *file = n_calls ? calls[0].called_at.file : place.file;
    bool is_elsewhere = entry.file && g_strcmp0(file, entry.file) != 0;
    bytes_add_unsigned(reply, n_calls + is_elsewhere + 1);
    place = add_inlined_frames(reply, calls, n_calls, place);
    g_autofree char *name = name_function(module, path, address, rule.is_signal);
    add_frame(reply, name, place);
    if (is_elsewhere)
        add_frame(reply, name, entry);
}

static bool send_reply(struct worker *worker, const struct elf_request *request,
                       const uint64_t *addresses) {
    const struct kept_module *kept = use_module(worker);
    struct elf_module *module = kept->module;
    struct reader id = module ? elf_module_build_id(module) : reader_of(NULL, 0);
    CLEANUP(bytes_clear) struct bytes reply = {0};
    elf_message_start(&reply);
    bytes_add_unsigned(&reply, status_of(kept, worker->file.fd));
    bytes_add_sized(&reply, id.at, reader_left(&id));
    for (uint32_t i = 0; module && i < request->count; i++) {
        if (request->lookup == ELF_LOOKUP_FUNCTION)
            look_up_function(module, addresses[i], &reply);
        else if (request->lookup == ELF_LOOKUP_VARIABLE)
            look_up_variable(module, addresses[i], &reply);
        else if (request->lookup == ELF_LOOKUP_CALL)
            look_up_call(module, addresses[i], &reply);
        else
            look_up_stack(module, worker->file.path, addresses[i], &reply);
    }
    return elf_message_send(STDIN_FILENO, &reply, (int[]){-1}, 0);
}

static bool serve_request(struct worker *worker, struct bytes *message) {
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
    if (n_fds > 0) {
        struct module_file *file = &worker->file;
        module_file_clear(file);
        *file = (struct module_file){
            fds[0], g_strndup((const char *)(addresses + request->count), request->path_bytes),
            request->has_root ? fds[1] : -1, .modified_ns = request->modified_ns};
        for (size_t i = 1 + request->has_root; i < n_fds; i++)
            file->debug_fds[file->n_debug_fds++] = fds[i];
    }
    return send_reply(worker, request, addresses);
}

int elf_worker_main(void) {
    struct worker worker = {{.fd = -1, .root_fd = -1}, G_QUEUE_INIT};
    CLEANUP(bytes_clear) struct bytes message = {0};
    while (serve_request(&worker, &message))
        continue;
    while (worker.recent.length)
        forget_oldest(&worker);
    module_file_clear(&worker.file);
    return 0;
}
