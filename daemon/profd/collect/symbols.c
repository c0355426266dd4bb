#include "collect/symbols.h"

#include "base/map.h"
#include "collect/reader_child.h"

#include <signal.h>

enum { READER_IDLE_S = 30, MAX_REPLY_BYTES = 256 << 20 };
enum { MAX_WAITING_JOBS = 2048, MAX_WAITING_SYMBOLS = 1 << 21 };

struct symbols {
    GThread *thread;
    GAsyncQueue *waiting, *done;
    GMutex mutex;
    GCond progress;
    uint64_t submitted, finished, waiting_symbols;
    void (*on_done)(void *data);
    void *data;
    struct reader_child reader;
};

static void symbol_clear(void *data) {
    struct symbol *symbol = data;
    g_free(symbol->name);
    g_free(symbol->file);
}

struct symbol_job *symbol_job_new(int64_t process, int fd, GBytes *build_id) {
    struct symbol_job *job = g_new(struct symbol_job, 1);
    *job = (struct symbol_job){process, fd, build_id,
                               g_array_new(FALSE, FALSE, sizeof(struct symbol))};
    g_array_set_clear_func(job->symbols, symbol_clear);
    return job;
}

void symbol_job_free(struct symbol_job *job) {
    close_cleanup(&job->fd);
    g_bytes_unref(job->build_id);
    g_array_unref(job->symbols);
    g_free(job);
}

static bool start_reader(struct symbols *symbols) {
    return symbols->reader.pid || reader_child_start(&symbols->reader, SOCK_STREAM,
                                                     (char *[]){"profd", SYMBOL_READER_FLAG, NULL});
}

static bool send_request(const struct reader_child *reader, const struct symbol_job *job) {
    CLEANUP(bytes_clear) struct bytes request = {0};
    gsize id_bytes;
    const void *id = g_bytes_get_data(job->build_id, &id_bytes);
    bytes_add(&request, &(struct symbol_request){(uint32_t)id_bytes, job->symbols->len},
              sizeof(struct symbol_request));
    bytes_add(&request, id, id_bytes);
    ARRAY_FOR_EACH(const struct symbol, symbol, job->symbols) {
        /* A return address is that of the instruction after the call. */
        uint64_t address = symbol->place.address - symbol->place.is_return;
        bytes_add(&request, &address, sizeof(address));
    }
    return reader_child_send(reader, request.data, request.length, job->fd);
}

static char *read_text(struct reader *in) {
    struct reader text = reader_sized(in);
    return g_utf8_make_valid((const char *)text.at, (gssize)reader_left(&text));
}

static bool receive_whole(const struct reader_child *reader, void *bytes, size_t length) {
    for (size_t received = 0; received < length;) {
        ssize_t more = reader_child_receive(reader, (char *)bytes + received, length - received);
        if (more <= 0)
            return false;
        received += (size_t)more;
    }
    return true;
}

static bool receive_reply(const struct reader_child *reader, struct symbol_job *job) {
    uint64_t length;
    if (!receive_whole(reader, &length, sizeof(length)) || length > MAX_REPLY_BYTES)
        return false;
    g_autofree void *reply = g_malloc(length);
    if (!receive_whole(reader, reply, length))
        return false;
    struct reader in = reader_of(reply, length);
    job->is_no_elf = reader_unsigned(&in);
    ARRAY_FOR_EACH(struct symbol, symbol, job->symbols) {
        symbol->name = read_text(&in);
        symbol->file = read_text(&in);
        symbol->line = (uint32_t)reader_unsigned(&in);
        if (!symbol->name[0])
            g_clear_pointer(&symbol->name, g_free);
    }
    return !in.broken;
}

static void *symbols_run(void *data) {
    struct symbols *symbols = data;
    /* The reader inherits this, and so outlives a Ctrl-C, after which the daemon still needs it. */
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    for (;;) {
        void *next = symbols->reader.pid
                         ? g_async_queue_timeout_pop(symbols->waiting,
                                                     (guint64)READER_IDLE_S * G_USEC_PER_SEC)
                         : g_async_queue_pop(symbols->waiting);
        if (!next || next == symbols)
            reader_child_stop(&symbols->reader);
        if (next == symbols)
            return NULL;
        if (!next)
            continue;
        struct symbol_job *job = next;
        if (!start_reader(symbols) || !send_request(&symbols->reader, job) ||
            !receive_reply(&symbols->reader, job)) {
            log_line("cannot read a module's symbols; its functions keep their addresses as names");
            reader_child_stop(&symbols->reader);
        }
        close(steal_fd(&job->fd));
        g_mutex_lock(&symbols->mutex);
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
    bool room = symbols->submitted - symbols->finished < MAX_WAITING_JOBS &&
                symbols->waiting_symbols < MAX_WAITING_SYMBOLS;
    g_mutex_unlock(&symbols->mutex);
    return room;
}

void symbols_submit(struct symbols *symbols, struct symbol_job *job) {
    g_mutex_lock(&symbols->mutex);
    symbols->submitted++;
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
