#include "symbols/symbols.h"

#include "base/error.h"
#include "base/map.h"
#include "symbols/elf_worker.h"
#include "trace/stack_codec.h"

#include <signal.h>

enum { WORKER_IDLE_S = 30 };
enum { MAX_WAITING_FILES = 2048, MAX_WAITING_SYMBOLS = 1 << 21 };

struct symbols {
    GThread *thread;
    GAsyncQueue *waiting, *done;
    GMutex mutex;
    GCond progress;
    uint64_t submitted, finished, waiting_files, waiting_symbols;
    void (*on_done)(void *data);
    void *data;
    struct elf_worker worker;
};

static void symbol_clear(void *data) {
    struct symbol *symbol = data;
    g_free(symbol->name);
    g_free(symbol->file);
}

struct symbol_job *symbol_job_new(int64_t process, int fd, GBytes *build_id) {
    struct symbol_job *job = g_new(struct symbol_job, 1);
    *job = (struct symbol_job){process,
                               {.fd = fd, .root_fd = -1},
                               build_id,
                               g_array_new(FALSE, FALSE, sizeof(struct symbol))};
    g_array_set_clear_func(job->symbols, symbol_clear);
    return job;
}

void symbol_job_free(struct symbol_job *job) {
    module_file_clear(&job->file);
    g_bytes_unref(job->build_id);
    g_array_unref(job->symbols);
    bytes_clear(&job->frames);
    g_free(job);
}

static void name_symbol(struct symbol *symbol, struct elf_frame frame) {
    *symbol = (struct symbol){symbol->place, frame.name, frame.file, frame.line};
    if (!symbol->name[0])
        g_clear_pointer(&symbol->name, g_free);
}

/* The symbol gets the last of its @count frames, which is the one that was not inlined. @module has
 * the path and the build id for them. */
static void read_frames(struct elf_reply *reply, uint32_t count, const struct stack_frame *module,
                        struct symbol *symbol, struct site_frames_writer *writer) {
    struct stack_frame frames[ELF_MAX_INLINED + 1];
    g_autoptr(GPtrArray) texts = g_ptr_array_new_with_free_func(g_free);
    for (uint32_t i = 0; i < count; i++) {
        struct elf_frame frame = elf_reply_read_frame(reply);
        frames[i] = (struct stack_frame){frame.name, frame.file,    module->module,
                                         frame.line, i + 1 < count, module->build_id};
        if (frames[i].is_inlined) {
            g_ptr_array_add(texts, frame.name);
            g_ptr_array_add(texts, frame.file);
        } else {
            name_symbol(symbol, frame);
        }
    }
    if (symbol->name)
        site_frames_add(writer, symbol->place.site, frames, count);
}

/* A function has one frame, which is stored to tell its module. */
static bool read_code(struct symbol_job *job, struct elf_reply *reply, enum arena_site_kind kind,
                      struct site_frames_writer *writer) {
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", job->file.fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    g_autofree char *valid_path = g_utf8_make_valid(path ? path : "", -1);
    g_autofree char *build_id = build_id_text(reply->build_id);
    struct stack_frame module = {.module = valid_path, .build_id = build_id};
    ARRAY_FOR_EACH(struct symbol, symbol, job->symbols) {
        if (symbol->place.kind != kind)
            continue;
        uint64_t count =
            kind == ARENA_SITE_RETURN ? reader_at_most(&reply->answers, ELF_MAX_INLINED + 1) : 1;
        read_frames(reply, (uint32_t)count, &module, symbol, writer);
    }
    return !reply->answers.broken;
}

/* Looks up the job's addresses of one kind. */
static bool look_up(struct elf_worker *worker, struct symbol_job *job, enum arena_site_kind kind,
                    struct site_frames_writer *writer) {
    static const enum elf_lookup lookups[] = {[ARENA_SITE_FUNCTION] = ELF_LOOKUP_FUNCTION,
                                              [ARENA_SITE_RETURN] = ELF_LOOKUP_CALL,
                                              [ARENA_SITE_VARIABLE] = ELF_LOOKUP_VARIABLE};
    bool returns = kind == ARENA_SITE_RETURN;
    g_autofree uint64_t *addresses = g_new(uint64_t, job->symbols->len);
    uint32_t count = 0;
    /* A return address is that of the instruction after the call. */
    ARRAY_FOR_EACH(const struct symbol, symbol, job->symbols)
        if (symbol->place.kind == kind)
            addresses[count++] = symbol->place.address - returns;
    if (kind != ARENA_SITE_FUNCTION && count == 0)
        return true;
    struct elf_reply reply;
    if (!elf_worker_ask(worker, &job->file, lookups[kind], addresses, count, &reply))
        return false;
    job->is_no_elf = reply.status == ELF_NOT_ELF;
    if (!elf_reply_is_about(&reply, job->build_id))
        return true;
    if (kind != ARENA_SITE_VARIABLE)
        return read_code(job, &reply, kind, writer);
    ARRAY_FOR_EACH(struct symbol, symbol, job->symbols)
        if (symbol->place.kind == kind)
            name_symbol(symbol, elf_reply_read_frame(&reply));
    return !reply.answers.broken;
}

static void *symbols_run(void *data) {
    struct symbols *symbols = data;
    /* The worker inherits this mask, since the daemon still needs names after a Ctrl-C. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (;;) {
        void *next = symbols->worker.pid
                         ? g_async_queue_timeout_pop(symbols->waiting,
                                                     (guint64)WORKER_IDLE_S * G_USEC_PER_SEC)
                         : g_async_queue_pop(symbols->waiting);
        if (!next || next == symbols)
            elf_worker_stop(&symbols->worker);
        if (next == symbols)
            return NULL;
        if (!next)
            continue;
        struct symbol_job *job = next;
        struct site_frames_writer writer = {0};
        if (!look_up(&symbols->worker, job, ARENA_SITE_FUNCTION, &writer) ||
            !look_up(&symbols->worker, job, ARENA_SITE_RETURN, &writer) ||
            !look_up(&symbols->worker, job, ARENA_SITE_VARIABLE, &writer)) {
            log_line("cannot read a module's symbols; its functions keep their addresses as names");
            elf_worker_stop(&symbols->worker);
        }
        site_frames_finish(&writer, &job->frames);
        size_t n_files = 1 + job->file.n_debug_fds;
        module_file_clear(&job->file);
        g_mutex_lock(&symbols->mutex);
        symbols->waiting_files -= n_files;
        symbols->waiting_symbols -= job->symbols->len;
        g_async_queue_push(symbols->done, job);
        symbols->finished++;
        g_cond_broadcast(&symbols->progress);
        g_mutex_unlock(&symbols->mutex);
        symbols->on_done(symbols->data);
    }
}

struct symbols *symbols_new(void (*on_done)(void *data), void *data) {
    struct symbols *symbols = g_new0(struct symbols, 1);
    symbols->waiting = g_async_queue_new();
    symbols->done = g_async_queue_new_full((GDestroyNotify)symbol_job_free);
    symbols->on_done = on_done;
    symbols->data = data;
    g_mutex_init(&symbols->mutex);
    g_cond_init(&symbols->progress);
    symbols->thread = g_thread_new("symbols", symbols_run, symbols);
    return symbols;
}

void symbols_free(struct symbols *symbols) {
    g_async_queue_push(symbols->waiting, symbols);
    g_thread_join(symbols->thread);
    g_async_queue_unref(symbols->waiting);
    g_async_queue_unref(symbols->done);
    g_mutex_clear(&symbols->mutex);
    g_cond_clear(&symbols->progress);
    g_free(symbols);
}

bool symbols_have_room(struct symbols *symbols) {
    g_mutex_lock(&symbols->mutex);
    bool room = symbols->waiting_files < MAX_WAITING_FILES &&
                symbols->waiting_symbols < MAX_WAITING_SYMBOLS;
    g_mutex_unlock(&symbols->mutex);
    return room;
}

void symbols_submit(struct symbols *symbols, struct symbol_job *job) {
    g_mutex_lock(&symbols->mutex);
    symbols->submitted++;
    symbols->waiting_files += 1 + job->file.n_debug_fds;
    symbols->waiting_symbols += job->symbols->len;
    g_mutex_unlock(&symbols->mutex);
    g_async_queue_push(symbols->waiting, job);
}

struct symbol_job *symbols_take_done(struct symbols *symbols) {
    return g_async_queue_try_pop(symbols->done);
}

bool symbols_have_done(struct symbols *symbols) {
    return g_async_queue_length(symbols->done) > 0;
}

bool symbols_are_idle(struct symbols *symbols) {
    g_mutex_lock(&symbols->mutex);
    bool idle = symbols->finished == symbols->submitted && !symbols_have_done(symbols);
    g_mutex_unlock(&symbols->mutex);
    return idle;
}

bool symbols_wait(struct symbols *symbols) {
    g_mutex_lock(&symbols->mutex);
    uint64_t goal = symbols->submitted;
    bool any = symbols->finished < goal || symbols_have_done(symbols);
    while (symbols->finished < goal)
        g_cond_wait(&symbols->progress, &symbols->mutex);
    g_mutex_unlock(&symbols->mutex);
    return any;
}
