#include "systemd/descriptor_store.h"

#include "base/cleanup.h"
#include "base/map.h"
#include "proto/arena.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <systemd/sd-daemon.h>

/* A name is all that systemd returns with a descriptor. Names are short and in hexadecimal, because
 * systemd joins them into one variable of at most 128 KiB.
 *
 * An arena and its pidfd are "aSERIAL-UID-PID", or "dSERIAL-UID-PID" if the process was already
 * dead. A module is "mSERIAL-ID", and a connection is "cSERIAL". */
enum { NAME_BYTES = 32, MAX_CONNECTIONS = 256 };

struct numbered_fd {
    uint32_t id;
    int fd; /* only between adoption and replay, as are a hello request's */
};

struct held_arena {
    uint32_t serial;
    char name[NAME_BYTES];
    int n_fds;
    GArray *modules;
    struct hello_request hello_request;
};

static struct {
    GHashTable *by_arena;
    GTree *adopted;      /* by serial */
    GArray *connections; /* of struct numbered_fd, adopted */
    uint32_t next_serial;
    int n_fds, n_connections;
    bool said_full;
} store;

static struct held_arena *held_new(uint32_t serial) {
    struct held_arena *held = g_new(struct held_arena, 1);
    *held = (struct held_arena){
        .serial = serial,
        .modules = g_array_new(FALSE, FALSE, sizeof(struct numbered_fd)),
        .hello_request = {.socket = -1, .arena_fd = -1, .module_fd = -1, .pidfd = -1}};
    store.next_serial = MAX(store.next_serial, serial + 1);
    return held;
}

static void close_adopted(struct held_arena *held) {
    close_cleanup(&(int){steal_fd(&held->hello_request.arena_fd)});
    close_cleanup(&(int){steal_fd(&held->hello_request.pidfd)});
    ARRAY_FOR_EACH(struct numbered_fd, module, held->modules)
        close_cleanup(&(int){steal_fd(&module->fd)});
}

static void held_free(void *data) {
    struct held_arena *held = data;
    close_adopted(held);
    g_array_unref(held->modules);
    g_free(held);
}

static int compare_serials(gconstpointer a, gconstpointer b, void *unused) {
    (void)unused;
    return (a > b) - (a < b);
}

void descriptor_store_open(void) {
    store.by_arena = map_new(held_free);
    store.connections = g_array_new(FALSE, FALSE, sizeof(struct numbered_fd));
    store.next_serial = 1;
    store.adopted = g_tree_new_full(compare_serials, NULL, NULL, held_free);
}

void descriptor_store_close(void) {
    g_clear_pointer(&store.by_arena, g_hash_table_unref);
    g_clear_pointer(&store.adopted, g_tree_unref);
    g_clear_pointer(&store.connections, g_array_unref);
}

static char *module_name(const struct held_arena *held, uint32_t module) {
    return g_strdup_printf("m%x-%x", held->serial, module);
}

static bool add(const char *name, const int *fds, int count) {
    /* FDPOLL=0, or systemd would drop a pidfd when its process is reaped, and a connection when it
     * is closed. */
    g_autofree char *message = g_strdup_printf("FDSTORE=1\nFDPOLL=0\nFDNAME=%s", name);
    if (sd_pid_notify_with_fds(0, 0, message, fds, (unsigned)count) <= 0)
        return false;
    store.n_fds += count;
    return true;
}

/* Remove the arena last, so that a kill in between cannot leave a module without its arena. */
static void remove_all(const struct held_arena *held) {
    ARRAY_FOR_EACH(const struct numbered_fd, module, held->modules) {
        g_autofree char *name = module_name(held, module->id);
        sd_notifyf(0, "FDSTOREREMOVE=1\nFDNAME=%s", name);
    }
    if (held->name[0])
        sd_notifyf(0, "FDSTOREREMOVE=1\nFDNAME=%s", held->name);
    store.n_fds -= held->n_fds;
}

static struct held_arena *find_held(uint64_t arena_id) {
    return store.by_arena ? map_get(store.by_arena, arena_id) : NULL;
}

bool descriptor_store_holds(uint64_t arena_id) {
    return find_held(arena_id);
}

/* Anyone can send a descriptor, and systemd must not be given one that could block it. */
static bool is_plain_file(int fd) {
    struct statfs filesystem;
    struct stat status;
    return fstatfs(fd, &filesystem) == 0 && filesystem.f_type != FUSE_SUPER_MAGIC &&
           fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

void descriptor_store_hold_arena(const struct hello_request *hello_request) {
    if (!store.by_arena || hello_request->socket < 0 || find_held(hello_request->hello.arena_id) ||
        fcntl(hello_request->arena_fd, F_GET_SEALS) < 0)
        return;
    if (store.n_fds + 2 > DESCRIPTOR_STORE_CAPACITY) {
        if (!store.said_full)
            log_line("systemd's descriptor store is full; a program that joins while it is, and "
                     "then dies while the daemon is down, loses its last events");
        store.said_full = true;
        return;
    }
    CLEANUP(close) int pidfd = hello_request_open_pidfd(hello_request);
    struct held_arena *held = held_new(store.next_serial);
    held->n_fds = pidfd < 0 ? 1 : 2;
    g_snprintf(held->name, sizeof(held->name), "%c%x-%x-%x", pidfd < 0 ? 'd' : 'a', held->serial,
               hello_request->uid, (unsigned)hello_request->pid);
    if (add(held->name, (const int[]){hello_request->arena_fd, pidfd}, held->n_fds))
        map_set(store.by_arena, hello_request->hello.arena_id, held);
    else
        held_free(held);
}

void descriptor_store_hold_module(uint64_t arena_id, uint32_t module, int fd) {
    struct held_arena *held = find_held(arena_id);
    /* Half of the room is kept for arenas: without its module, a function only lacks its name. */
    if (!held || store.n_fds >= DESCRIPTOR_STORE_CAPACITY / 2 || !is_plain_file(fd))
        return;
    ARRAY_FOR_EACH(const struct numbered_fd, known, held->modules)
        if (known->id == module)
            return;
    g_autofree char *name = module_name(held, module);
    if (!add(name, &fd, 1))
        return;
    held->n_fds++;
    g_array_append_vals(held->modules, &(struct numbered_fd){module, -1}, 1);
}

uint32_t descriptor_store_hold_connection(int socket) {
    if (!store.by_arena || store.n_connections >= MAX_CONNECTIONS ||
        store.n_fds + 3 > DESCRIPTOR_STORE_CAPACITY)
        return 0;
    g_autofree char *name = g_strdup_printf("c%x", store.next_serial);
    if (!add(name, &socket, 1))
        return 0;
    store.n_connections++;
    return store.next_serial++;
}

void descriptor_store_release_connection(uint32_t ticket) {
    if (!ticket)
        return;
    sd_notifyf(0, "FDSTOREREMOVE=1\nFDNAME=c%x", ticket);
    store.n_connections--;
    store.n_fds--;
}

int descriptor_store_take_connection(uint32_t *ticket) {
    if (!store.connections || store.connections->len == 0)
        return -1;
    struct numbered_fd first = g_array_index(store.connections, struct numbered_fd, 0);
    g_array_remove_index(store.connections, 0);
    *ticket = first.id;
    return first.fd;
}

void descriptor_store_release(uint64_t arena_id) {
    const struct held_arena *held = find_held(arena_id);
    if (!held)
        return;
    remove_all(held);
    map_remove(store.by_arena, arena_id);
}

/* Returns how many numbers follow the name's letter, or 0 if anything else does. */
static guint read_numbers(const char *name, uint32_t numbers[3]) {
    g_auto(GStrv) parts = g_strsplit(name + (name[0] != '\0'), "-", 3);
    for (guint i = 0; parts[i]; i++) {
        guint64 number;
        if (!g_ascii_string_to_unsigned(parts[i], 16, 0, UINT32_MAX, &number, NULL))
            return 0;
        numbers[i] = (uint32_t)number;
    }
    return g_strv_length(parts);
}

bool descriptor_store_adopt(int fd, const char *name) {
    uint32_t numbers[3] = {0};
    guint count = read_numbers(name, numbers);
    if (store.connections && name[0] == 'c' && count == 1) {
        g_array_append_vals(store.connections, &(struct numbered_fd){numbers[0], fd}, 1);
        store.next_serial = MAX(store.next_serial, numbers[0] + 1);
        store.n_connections++;
        store.n_fds++;
        return true;
    }
    bool is_module = name[0] == 'm' && count == 2;
    if (!store.adopted || (!is_module && !(count == 3 && strchr("ad", name[0]))))
        return false;
    struct held_arena *held = g_tree_lookup(store.adopted, GUINT_TO_POINTER(numbers[0]));
    if (!held)
        g_tree_insert(store.adopted, GUINT_TO_POINTER(numbers[0]), held = held_new(numbers[0]));
    held->n_fds++;
    store.n_fds++;
    if (is_module) {
        g_array_append_vals(held->modules, &(struct numbered_fd){numbers[1], fd}, 1);
        return true;
    }
    g_strlcpy(held->name, name, sizeof(held->name));
    held->hello_request.uid = numbers[1];
    held->hello_request.pid = (pid_t)numbers[2];
    held->hello_request.is_gone = name[0] == 'd';
    int *place =
        fcntl(fd, F_GET_SEALS) >= 0 ? &held->hello_request.arena_fd : &held->hello_request.pidfd;
    close_cleanup(place);
    *place = fd;
    return true;
}

static bool replay(struct held_arena *held,
                   bool (*on_hello)(void *data, struct hello_request *hello_request), void *data) {
    struct hello_request *hello_request = &held->hello_request;
    uint64_t *id = &hello_request->hello.arena_id;
    if (pread(hello_request->arena_fd, id, sizeof(*id), offsetof(struct arena_identity, id)) !=
            sizeof(*id) ||
        find_held(*id) || !on_hello(data, hello_request))
        return false;
    ARRAY_FOR_EACH(struct numbered_fd, module, held->modules) {
        hello_request->hello.module = module->id;
        hello_request->module_fd = module->fd;
        on_hello(data, hello_request);
        module->fd = steal_fd(&hello_request->module_fd);
    }
    return true;
}

void descriptor_store_replay(bool (*on_hello)(void *data, struct hello_request *hello_request),
                             void *data) {
    for (GTreeNode *first; store.adopted && (first = g_tree_node_first(store.adopted));) {
        struct held_arena *held = g_tree_node_value(first);
        g_tree_steal(store.adopted, g_tree_node_key(first));
        if (replay(held, on_hello, data)) {
            close_adopted(held);
            map_set(store.by_arena, held->hello_request.hello.arena_id, held);
        } else {
            remove_all(held);
            held_free(held);
        }
    }
}
