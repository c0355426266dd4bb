#include "sample/perf_rings.h"

#include "base/map.h"
#include "base/procfs.h"

#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

/* USUAL_RING_BYTES is what perf_event_mlock_kb gives every user for each CPU. */
enum { USUAL_RING_BYTES = 512 << 10, LARGE_RING_BYTES = 8 << 20, LARGEST_RECORD = 1 << 16 };
/* A fitted stack copy lets a ring hold a tenth of a second of samples. */
enum { FITTED_FILLS_PER_S = 10, MIN_FITTED_BYTES = 512, MAX_FITTED_BYTES = 32 << 10 };
enum { ALL_FITTED_RINGS_BYTES = 128 << 20 };
enum { LOOKS_FOR_THREADS = 8, FORMAT_LOST = 1 << 4 };
/* The rate of samples at context switches on each CPU, and how much of it may be saved up. */
enum {
    SWITCH_SAMPLE_EVERY_NS = 1000000,
    SWITCH_BURST_NS = 500000000,
    SHORTEST_PAUSE_NS = 50000000
};

/* DWARF's number for each of perf's registers, or -1 for one that is not wanted. */
#if defined(__x86_64__)
static const int dwarf_numbers[] = {0,  3,  2,  1,  4, 5, 6,  7,  16, -1, -1, -1,
                                    -1, -1, -1, -1, 8, 9, 10, 11, 12, 13, 14, 15};
/* Enough to find the caller of a leaf function, which sets up no frame pointer. */
enum { LEAF_STACK_BYTES = 192 };
#else
static const int dwarf_numbers[] = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10,
                                    11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21,
                                    22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32};
enum { LEAF_STACK_BYTES = 0 };
#endif

struct perf_ring {
    int fd; /* one of the events', or -1 */
    struct perf_event_mmap_page *page;
    uint64_t bytes, head, tail;
    int64_t next_time;
    int64_t paid_until; /* when the rate will have made up for the samples at switches so far */
    bool is_paused;
};

struct perf_event {
    int fd;
    const struct perf_ring *ring;
};

struct perf_rings {
    struct perf_event_attr attr;
    GArray *rings; /* by CPU */
    GArray *events, *polls;
    GHashTable *call_sites; /* tids, by event id */
    uint64_t lost_told, lost_given;
    struct perf_rings *of_switches; /* for the samples at context switches; or NULL */
    uint64_t record[LARGEST_RECORD / 8];
};

struct identity {
    uint32_t pid, tid;
    uint64_t time;
};

void perf_rings_free(struct perf_rings *rings) { // NOLINT(misc-no-recursion)
    if (!rings)
        return;
    ARRAY_FOR_EACH(const struct perf_ring, ring, rings->rings)
        if (ring->page)
            munmap(ring->page, ring->bytes + (size_t)getpagesize());
    ARRAY_FOR_EACH(const struct perf_event, event, rings->events)
        close(event->fd);
    g_array_unref(rings->rings);
    g_array_unref(rings->events);
    g_array_unref(rings->polls);
    g_hash_table_unref(rings->call_sites);
    perf_rings_free(rings->of_switches);
    g_free(rings);
}

static bool copies_register(const struct sampling_settings *settings, size_t index) {
    return settings->stack_bytes ? dwarf_numbers[index] >= 0 : dwarf_numbers[index] == REGISTER_SP;
}

static uint64_t fitted_stack_bytes(const struct sampling_settings *settings, uint64_t ring_bytes) {
    return CLAMP(ring_bytes * FITTED_FILLS_PER_S / (uint64_t)settings->hz, MIN_FITTED_BYTES,
                 MAX_FITTED_BYTES);
}

static uint64_t wanted_ring_bytes(const struct sampling_settings *settings) {
    uint64_t bytes = settings->stack_bytes ? LARGE_RING_BYTES : USUAL_RING_BYTES;
    while (settings->stack_bytes == SAMPLING_FITTED_STACK && bytes > USUAL_RING_BYTES &&
           (fitted_stack_bytes(settings, bytes / 2) == MAX_FITTED_BYTES ||
            bytes * (uint64_t)sysconf(_SC_NPROCESSORS_CONF) > ALL_FITTED_RINGS_BYTES))
        bytes /= 2;
    return bytes;
}

static bool may_sample_kernel(void) {
    struct perf_event_attr attr = {.size = sizeof(attr), .type = PERF_TYPE_SOFTWARE, .disabled = 1};
    CLEANUP(close)
    int fd = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
    return fd >= 0;
}

static struct perf_event_attr describe_event(const struct sampling_settings *settings,
                                             uint64_t ring_bytes) {
    bool samples_kernel = may_sample_kernel();
    uint64_t stack_bytes = settings->stack_bytes == SAMPLING_FITTED_STACK
                               ? fitted_stack_bytes(settings, ring_bytes)
                               : (uint64_t)settings->stack_bytes;
    struct perf_event_attr attr = {
        .size = sizeof(attr),
        .type = PERF_TYPE_SOFTWARE,
        .config = PERF_COUNT_SW_CPU_CLOCK,
        .sample_period = 1000000000 / (uint64_t)settings->hz,
        .sample_type = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                       PERF_SAMPLE_TIME | PERF_SAMPLE_CALLCHAIN,
        .read_format = FORMAT_LOST,
        .disabled = 1,
        .enable_on_exec = settings->from_exec,
        .inherit = 1,
        .exclude_kernel = !samples_kernel,
        .exclude_hv = 1,
        .exclude_callchain_kernel = 1,
        .mmap = 1,
        .mmap2 = 1,
        .comm = 1,
        .comm_exec = 1,
        .task = 1,
        /* missed_ticks.h needs the switches, even if they are not stored. */
        .context_switch = settings->switches || !samples_kernel,
        .sample_id_all = 1,
        .use_clockid = 1,
        .clockid = CLOCK_MONOTONIC,
        .watermark = 1,
        .wakeup_watermark = (uint32_t)(ring_bytes / 4),
        .sample_stack_user = stack_bytes ? (uint32_t)stack_bytes & ~7U : LEAF_STACK_BYTES,
    };
    for (size_t i = 0; attr.sample_stack_user && i < G_N_ELEMENTS(dwarf_numbers); i++)
        attr.sample_regs_user |= (uint64_t)copies_register(settings, i) << i;
    if (attr.sample_stack_user)
        attr.sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    return attr;
}

static int open_event(struct perf_event_attr *attr, int tid, int cpu) {
    int fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    /* Before Linux 6.0 there is no PERF_FORMAT_LOST, and a loss is reported only with the next
     * record. */
    if (fd < 0 && errno == EINVAL && attr->read_format) {
        attr->read_format = 0;
        fd = (int)syscall(SYS_perf_event_open, attr, tid, cpu, -1, PERF_FLAG_FD_CLOEXEC);
    }
    return fd < 0 ? -errno : fd;
}

static int explain_refusal(struct perf_rings *rings, int pid, int cause, struct error *err) {
    if (cause == -ESRCH)
        return error_set(err, cause, "there is no process %d", pid);
    if (cause == -EMFILE)
        return error_set(err, cause,
                         "sampling takes a descriptor for each thread on each CPU, which is more "
                         "than `ulimit -Hn` allows");
    if (cause == -ENOSYS || cause == -ENOENT)
        return error_set(err, cause,
                         "perf_event_open is not available: the kernel lacks CONFIG_PERF_EVENTS, "
                         "or a sandbox hides it");
    if (cause != -EACCES && cause != -EPERM)
        return error_set(err, cause, "perf_event_open failed: %s", g_strerror(-cause));
    CLEANUP(close) int own = open_event(&rings->attr, 0, -1);
    if (own >= 0)
        return error_set(err, -EACCES,
                         "process %d is another user's, or is not dumpable, so sampling it takes "
                         "CAP_SYS_PTRACE",
                         pid);
    int64_t paranoid = procfs_setting("perf_event_paranoid");
    if (paranoid > 2)
        return error_set(err, -EACCES,
                         "kernel.perf_event_paranoid is %d; sampling takes 2 or less (sudo sysctl "
                         "kernel.perf_event_paranoid=2), or CAP_SYS_ADMIN",
                         (int)paranoid);
    return error_set(err, -EPERM,
                     "a seccomp filter or a security module forbids perf_event_open; allow that "
                     "call, give a container CAP_PERFMON, or sample it from the host");
}

static int open_thread(struct perf_rings *rings, int tid) {
    for (guint cpu = 0; cpu < rings->rings->len; cpu++) {
        int fd = open_event(&rings->attr, tid, (int)cpu);
        if (fd == -ENODEV) /* the CPU is offline */
            continue;
        TRY(fd);
        struct perf_ring *ring = &g_array_index(rings->rings, struct perf_ring, cpu);
        g_array_append_vals(rings->events, &(struct perf_event){fd, ring}, 1);
        uint64_t id = 0;
        ioctl(fd, PERF_EVENT_IOC_ID, &id);
        map_set(rings->call_sites, id, GINT_TO_POINTER(tid));
        if (!ring->page) {
            ring->fd = fd;
            void *page = mmap(NULL, ring->bytes + (size_t)getpagesize(), PROT_READ | PROT_WRITE,
                              MAP_SHARED, fd, 0);
            if (page == MAP_FAILED)
                return -ENOBUFS;
            ring->page = page;
            g_array_append_vals(rings->polls, &(struct pollfd){fd, POLLIN, 0}, 1);
        } else if (ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) != 0) {
            return -errno;
        }
        if (!rings->attr.enable_on_exec)
            ioctl(fd, PERF_EVENT_IOC_ENABLE, 0);
    }
    return 0;
}

/* The kernel may refuse such a thread as it would another user's. */
static bool is_zombie_main_thread(int pid, int tid) {
    uint32_t live = tid == pid ? procfs_live_thread((uint32_t)pid) : 0;
    return live && live != (uint32_t)pid;
}

/* A thread may start another before it has an event to pass on, so this looks until none is new. */
static int open_threads(struct perf_rings *rings, int pid) {
    g_autoptr(GHashTable) tried = map_new(NULL);
    bool any_new = true;
    for (int look = 0; any_new && look < LOOKS_FOR_THREADS; look++) {
        g_autoptr(GArray) tids = procfs_threads(pid);
        if (tids->len == 0) /* hidden, perhaps; the kernel knows */
            g_array_append_val(tids, pid);
        any_new = false;
        ARRAY_FOR_EACH(const int, tid, tids) {
            if (!g_hash_table_add(tried, GINT_TO_POINTER(*tid)))
                continue;
            any_new = true;
            int result = open_thread(rings, *tid);
            if (result < 0 && result != -ESRCH && !is_zombie_main_thread(pid, *tid))
                return result;
        }
    }
    return rings->events->len > 0 ? 0 : -ESRCH;
}

static struct perf_rings *rings_of_size(struct perf_event_attr attr, uint64_t bytes) {
    struct perf_rings *rings = g_new0(struct perf_rings, 1);
    rings->attr = attr;
    rings->rings = g_array_new(FALSE, FALSE, sizeof(struct perf_ring));
    rings->events = g_array_new(FALSE, FALSE, sizeof(struct perf_event));
    rings->polls = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct pollfd)), 1);
    rings->call_sites = map_new(NULL);
    for (long cpu = sysconf(_SC_NPROCESSORS_CONF); cpu > 0; cpu--)
        g_array_append_vals(rings->rings, &(struct perf_ring){.fd = -1, .bytes = bytes}, 1);
    return rings;
}

/* Returns NULL if there are no descriptors or no locked memory left for them. */
static struct perf_rings *sample_switches(struct perf_event_attr attr, int pid, uint64_t bytes) {
    attr.config = PERF_COUNT_SW_CONTEXT_SWITCHES;
    attr.sample_period = 1;
    attr.mmap = attr.mmap2 = attr.comm = attr.comm_exec = attr.task = attr.context_switch = 0;
    attr.wakeup_watermark = (uint32_t)(bytes / 4);
    CLEANUP(perf_rings_free) struct perf_rings *rings = rings_of_size(attr, bytes);
    return open_threads(rings, pid) < 0 ? NULL : STEAL(rings);
}

int perf_rings_new(struct perf_rings **out, const struct sampling_settings *settings,
                   struct error *err) {
    int64_t most_hz = procfs_setting("perf_event_max_sample_rate");
    if (most_hz > 0 && settings->hz > most_hz)
        return error_set(err, -ERANGE, "%d Hz is more than kernel.perf_event_max_sample_rate (%d)",
                         settings->hz, (int)most_hz);
    for (uint64_t bytes = wanted_ring_bytes(settings); bytes >= 2 * (uint64_t)LARGEST_RECORD;
         bytes /= 2) {
        CLEANUP(perf_rings_free)
        struct perf_rings *rings = rings_of_size(describe_event(settings, bytes), bytes);
        int result = open_threads(rings, settings->pid);
        if (result == -ENOBUFS)
            continue;
        if (result < 0)
            return explain_refusal(rings, settings->pid, result, err);
        /* The event happens in the kernel. */
        if (settings->switches && perf_rings_sample_kernel(rings))
            rings->of_switches = sample_switches(rings->attr, settings->pid, bytes / 2);
        if (rings->of_switches)
            g_array_append_vals(rings->polls, (struct pollfd *)rings->of_switches->polls->data + 1,
                                rings->of_switches->polls->len - 1);
        *out = STEAL(rings);
        return 0;
    }
    return error_set(err, -ENOBUFS,
                     "the kernel's buffers for samples need more locked memory than "
                     "kernel.perf_event_mlock_kb and `ulimit -l` leave");
}

bool perf_rings_sample_kernel(const struct perf_rings *rings) {
    return !rings->attr.exclude_kernel;
}

void perf_rings_wait(struct perf_rings *rings, int fd, int timeout_ms) {
    struct pollfd *polls = (struct pollfd *)rings->polls->data;
    polls[0] = (struct pollfd){fd, POLLIN, 0};
    poll(polls, rings->polls->len, timeout_ms);
    /* Its own thread has ended, but others may still write to the ring. */
    ARRAY_FOR_EACH(struct pollfd, each, rings->polls)
        if (each->revents & POLLHUP)
            each->fd = -1;
}

static void copy_out(const struct perf_ring *ring, uint64_t position, void *out, size_t length) {
    const char *data = (const char *)ring->page + getpagesize();
    size_t offset = position & (ring->bytes - 1), first = MIN(length, ring->bytes - offset);
    memcpy(out, data + offset, first);
    memcpy((char *)out + first, data, length - first);
}

/* A sample begins with its event's id, an address and its identity. Others end with the identity
 * and the id. */
static size_t identity_offset(struct perf_event_header header) {
    return header.type == PERF_RECORD_SAMPLE ? 3 * sizeof(uint64_t)
                                             : header.size - 3 * sizeof(uint64_t);
}

static void peek(struct perf_ring *ring) {
    ring->next_time = INT64_MAX;
    if (ring->tail >= ring->head)
        return;
    struct perf_event_header header;
    struct identity identity;
    copy_out(ring, ring->tail, &header, sizeof(header));
    copy_out(ring, ring->tail + identity_offset(header), &identity, sizeof(identity));
    ring->next_time = (int64_t)identity.time;
}

static uint64_t read_word(struct reader *in) {
    uint64_t word = 0;
    struct reader bytes = reader_take(in, sizeof(word));
    memcpy(&word, bytes.at, reader_left(&bytes));
    return word;
}

/* A sample ends with room for the stack's copy, and then how much of the room was filled. This
 * leaves out what was not. */
static struct reader trim_sample(const struct perf_event_attr *attr, struct reader body) {
    struct reader rest = body;
    reader_take(&rest, sizeof(uint64_t) + sizeof(struct identity));
    reader_take(&rest, read_word(&rest) * sizeof(uint64_t));
    if (read_word(&rest) == PERF_SAMPLE_REGS_ABI_NONE)
        return body;
    reader_take(&rest, (size_t)__builtin_popcountll(attr->sample_regs_user) * sizeof(uint64_t));
    struct reader room = reader_take(&rest, read_word(&rest));
    uint64_t filled = read_word(&rest);
    return rest.broken ? body : reader_of(body.at, (size_t)(room.at - body.at) + filled);
}

/* Only a record that wraps around is copied, since most of a sample is usually unused room. */
static const uint64_t *next_words(struct perf_rings *rings, const struct perf_ring *ring,
                                  size_t length) {
    size_t offset = ring->tail & (ring->bytes - 1);
    if (offset + length <= ring->bytes)
        return (const void *)((const char *)ring->page + getpagesize() + offset);
    copy_out(ring, ring->tail, rings->record, length);
    return rings->record;
}

static struct perf_record take_record(struct perf_rings *rings, struct perf_ring *ring) {
    struct perf_record record = {.cpu = (uint32_t)(ring - (struct perf_ring *)rings->rings->data),
                                 .time = ring->next_time};
    copy_out(ring, ring->tail, &record.header, sizeof(record.header));
    const uint64_t *words = next_words(rings, ring, record.header.size);
    ring->tail += record.header.size;
    peek(ring);
    struct identity identity;
    memcpy(&identity, (const char *)words + identity_offset(record.header), sizeof(identity));
    record.pid = identity.pid;
    record.tid = identity.tid;
    bool is_sample = record.header.type == PERF_RECORD_SAMPLE;
    record.origin = GPOINTER_TO_UINT(
        map_get(rings->call_sites, words[is_sample ? 1 : record.header.size / sizeof(*words) - 1]));
    record.body = is_sample ? reader_of(words + 2, record.header.size - 2 * sizeof(*words))
                            : reader_of(words + 1, record.header.size - 4 * sizeof(*words));
    if (is_sample)
        record.body = trim_sample(&rings->attr, record.body);
    return record;
}

static uint64_t count_lost(const struct perf_rings *rings) {
    uint64_t sum = 0;
    ARRAY_FOR_EACH(const struct perf_event, event, rings->events) {
        uint64_t values[2];
        if (read(event->fd, values, sizeof(values)) == sizeof(values))
            sum += values[1];
    }
    return sum;
}

static uint64_t lost_count_of(const struct perf_record *record) {
    return ((const uint64_t *)record->body.at)[1]; /* after the event's id */
}

static void find_heads(struct perf_rings *rings) {
    ARRAY_FOR_EACH(struct perf_ring, ring, rings->rings) {
        /* Acquire pairs with the kernel's release of data_head. */
        ring->head = ring->page ? __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) : 0;
        peek(ring);
    }
}

static struct perf_ring *earliest_ring(struct perf_rings *rings) {
    struct perf_ring *first = (struct perf_ring *)rings->rings->data;
    ARRAY_FOR_EACH(struct perf_ring, ring, rings->rings)
        first = ring->next_time < first->next_time ? ring : first;
    return first;
}

/* Samples that the kernel dropped for want of room count too, since they also cost the program. */
static void take_switch_sample(struct perf_rings *rings, struct perf_ring *ring,
                               void (*take)(void *data, const struct perf_record *record),
                               void *data) {
    struct perf_record record = take_record(rings, ring);
    record.is_leaving_cpu = true;
    uint64_t count = record.header.type == PERF_RECORD_LOST ? lost_count_of(&record) : 1;
    ring->paid_until = MAX(ring->paid_until, record.time - SWITCH_BURST_NS) +
                       (int64_t)count * SWITCH_SAMPLE_EVERY_NS;
    if (record.header.type == PERF_RECORD_SAMPLE)
        take(data, &record);
}

/* Switches a CPU's events off while it has had more than its share of samples. */
static void limit_rate(struct perf_rings *rings, struct perf_ring *ring, int64_t now) {
    if (ring->is_paused == (ring->paid_until > now))
        return;
    ring->is_paused = !ring->is_paused;
    if (ring->is_paused)
        ring->paid_until = CLAMP(ring->paid_until, now + SHORTEST_PAUSE_NS, now + SWITCH_BURST_NS);
    ARRAY_FOR_EACH(const struct perf_event, event, rings->events)
        if (event->ring == ring)
            ioctl(event->fd, ring->is_paused ? PERF_EVENT_IOC_DISABLE : PERF_EVENT_IOC_ENABLE, 0);
}

/* Returns whether any ring may have been full. */
static bool give_back_room(struct perf_rings *rings) {
    bool was_full = false;
    ARRAY_FOR_EACH(const struct perf_ring, ring, rings->rings) {
        if (!ring->page)
            continue;
        uint64_t old_tail = ring->page->data_tail;
        /* Release pairs with the kernel's read of data_tail: records are read before reuse. */
        __atomic_store_n(&ring->page->data_tail, ring->tail, __ATOMIC_SEQ_CST);
        was_full |= __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE) - old_tail >=
                    ring->bytes - LARGEST_RECORD;
    }
    return was_full;
}

uint64_t perf_rings_read(struct perf_rings *rings, int64_t until,
                         void (*take)(void *data, const struct perf_record *record), void *data) {
    find_heads(rings);
    if (rings->of_switches)
        find_heads(rings->of_switches);
    uint64_t throttled = 0;
    for (;;) {
        struct perf_ring *first = earliest_ring(rings);
        struct perf_ring *leaving = rings->of_switches ? earliest_ring(rings->of_switches) : NULL;
        if (leaving && leaving->next_time <= MIN(first->next_time, until)) {
            take_switch_sample(rings->of_switches, leaving, take, data);
            continue;
        }
        if (first->next_time > until)
            break;
        struct perf_record record = take_record(rings, first);
        if (record.header.type == PERF_RECORD_LOST)
            rings->lost_told += lost_count_of(&record);
        throttled += record.header.type == PERF_RECORD_THROTTLE;
        take(data, &record);
    }
    if (rings->of_switches) {
        ARRAY_FOR_EACH(struct perf_ring, ring, rings->of_switches->rings)
            limit_rate(rings->of_switches, ring, until);
        give_back_room(rings->of_switches);
    }
    bool was_full = give_back_room(rings);
    uint64_t before = rings->lost_given, counted = was_full ? count_lost(rings) : 0;
    rings->lost_given = MAX(before, MAX(rings->lost_told, counted));
    return rings->lost_given - before + throttled;
}

void perf_parse_sample(struct reader body, const struct sampling_settings *settings,
                       struct raw_sample *out) {
    uint64_t address = read_word(&body);
    reader_take(&body, sizeof(struct identity));
    struct reader chain = reader_take(&body, read_word(&body) * sizeof(uint64_t));
    /* The chain starts with a marker, and the thread's place in user space. */
    read_word(&chain);
    uint64_t user_address = read_word(&chain);
    bool is_in_kernel = !address || address >> 63;
    *out = (struct raw_sample){is_in_kernel, is_in_kernel ? user_address : address, chain};
    /* A 32-bit program's registers have other numbers. */
    if (read_word(&body) != PERF_SAMPLE_REGS_ABI_64)
        return;
    for (size_t i = 0; i < G_N_ELEMENTS(dwarf_numbers); i++)
        if (copies_register(settings, i))
            out->stack.registers[dwarf_numbers[i]] = read_word(&body);
    out->has_all_registers = settings->stack_bytes;
    read_word(&body);
    out->stack.bytes = body;
}
