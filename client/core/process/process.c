#include "client/core/process/process.h"

#include "client/core/system/settings.h"
#include "client/support/mapping.h"
#include "proto/own_proc.h"
#include "proto/time_namespace.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/resource.h>

/* Not wiped by fork(). A child needs an epoch that differs from the one cached in its parent's
 * sites, and must close its parent's memfd. */
static _Atomic uint32_t epochs_used;
static struct {
    _Atomic int fd;
    _Atomic dev_t device;
    _Atomic ino_t inode;
} latest = {.fd = -1};

static bool descriptor_is(int fd, dev_t device, ino_t inode) {
    struct stat status;
    return fstat(fd, &status) == 0 && status.st_dev == device && status.st_ino == inode;
}

bool process_holds_memfd(const struct process *process) {
    return descriptor_is(process->memfd, process->memfd_device, process->memfd_inode);
}

void process_succeed(const struct process *process) {
    int fd = atomic_exchange(&latest.fd, -1);
    if (fd >= 0 && descriptor_is(fd, latest.device, latest.inode))
        system_close(fd);
    if (!process)
        return;
    latest.device = process->memfd_device;
    latest.inode = process->memfd_inode;
    latest.fd = process->memfd;
}

/* The first 256 KiB of a region are mapped as two pieces, since most programs need only the small
 * first one. */
enum { FIRST_PIECE_BYTES = ARENA_ALIGN, PIECE_BYTES = 256 << 10 };

static size_t piece_at(uint64_t offset) {
    return offset < FIRST_PIECE_BYTES ? 0 : offset / PIECE_BYTES + 1;
}

static uint64_t piece_start(size_t piece) {
    return piece < 2 ? piece * FIRST_PIECE_BYTES : (piece - 1) * PIECE_BYTES;
}

static size_t piece_bytes(const struct region *region, size_t piece) {
    uint64_t end = piece_start(piece + 1);
    return (end < region->size ? end : region->size) - piece_start(piece);
}

static void *map_shared(const struct process *process, uint64_t offset, size_t bytes) {
    if (!process_holds_memfd(process))
        return NULL;
    void *memory = mapping_new(bytes, MAP_SHARED, process->memfd, (off_t)offset);
    if (!memory)
        return NULL;
    /* Meanwhile, another thread may have closed the memfd and opened another file with the same
     * descriptor number. */
    if (!process_holds_memfd(process)) {
        munmap(memory, bytes);
        return NULL;
    }
    madvise(memory, bytes, MADV_DONTFORK);
    return memory;
}

/* Maps the @bytes that follow an existing mapping, without a descriptor: mremap() with an old size
 * of 0 makes a second mapping of the same file. */
static void *map_after(char *previous_end, size_t bytes) {
    char *overlap = previous_end - ARENA_ALIGN;
    char *memory = mremap(overlap, 0, ARENA_ALIGN + bytes, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED)
        return NULL;
    munmap(memory, ARENA_ALIGN);
    /* If the overlap was locked in memory, the new mapping is too. */
    munlock(memory + ARENA_ALIGN, bytes);
    return memory + ARENA_ALIGN;
}

static char *region_piece(const struct process *process, const struct region *region,
                          size_t piece) {
    void *mapped = atomic_load_explicit(&region->pieces[piece], memory_order_acquire);
    if (LIKELY(mapped))
        return mapped;
    size_t bytes = piece_bytes(region, piece);
    if (!system_can_spare_addresses(bytes))
        return NULL;
    void *mine = map_shared(process, region->offset + piece_start(piece), bytes);
    if (!mine && piece > 0 && !process_holds_memfd(process)) {
        char *previous = region_piece(process, region, piece - 1);
        mine = previous ? map_after(previous + piece_bytes(region, piece - 1), bytes) : NULL;
    }
    if (!mine || atomic_compare_exchange_strong(&region->pieces[piece], &mapped, mine))
        return mine;
    munmap(mine, bytes);
    return mapped;
}

void *region_at(const struct process *process, const struct region *region, uint64_t offset) {
    if (offset >= region->size)
        return NULL;
    /* The first piece is mapped from the start. */
    if (offset < FIRST_PIECE_BYTES)
        return (char *)LOAD(&region->pieces[0]) + offset;
    size_t piece = piece_at(offset);
    char *memory = region_piece(process, region, piece);
    return memory ? memory + (offset - piece_start(piece)) : NULL;
}

/* A file past RLIMIT_FSIZE would raise SIGXFSZ, so the arena shrinks to fit. */
static bool size_arena(struct arena_identity *identity) {
    enum { MIN_BLOCKS = 4 };
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0)
        return false;
    uint64_t blocks = settings.memory_bytes / ARENA_BLOCK_BYTES;
    blocks = blocks < MIN_BLOCKS         ? MIN_BLOCKS
             : blocks > ARENA_MAX_BLOCKS ? ARENA_MAX_BLOCKS
                                         : blocks;
    identity->names_bytes = ARENA_MAX_NAMES_BYTES;
    for (;;) {
        identity->block_capacity = (uint32_t)blocks;
        /* Each ring always holds one block. Limit the rings, so that a quarter of the blocks stay
         * free to move between them. */
        identity->ring_capacity =
            blocks * 3 / 4 < ARENA_MAX_RINGS ? blocks * 3 / 4 : ARENA_MAX_RINGS;
        if (arena_layout_of(identity).size <= limit.rlim_cur)
            return true;
        if (identity->names_bytes > blocks * ARENA_BLOCK_BYTES / 4 &&
            identity->names_bytes > ARENA_ALIGN)
            identity->names_bytes /= 2;
        else if (blocks > MIN_BLOCKS)
            blocks = blocks / 2 < MIN_BLOCKS ? MIN_BLOCKS : blocks / 2;
        else
            return false;
    }
}

static bool counter_is_trusted(void) {
    char sources[256];
    system_read_file(TICKS_CLOCKSOURCES_PATH, sources, sizeof(sources));
    return strstr(sources, TICKS_CLOCKSOURCE);
}

/* AT_RANDOM also seeds the stack guard, so only the XOR of its words is shared. */
static uint32_t image_identity(void) {
    uint32_t words[4] = {0};
    const void *bytes = (const void *)getauxval(AT_RANDOM);
    if (bytes)
        memcpy(words, bytes, sizeof(words));
    return words[0] ^ words[1] ^ words[2] ^ words[3];
}

static void describe(struct arena_identity *identity, bool uses_counter, uint64_t ticks) {
    identity->magic = ARENA_MAGIC;
    identity->version = ARENA_VERSION;
    identity->clock = uses_counter ? ARENA_CLOCK_COUNTER : ARENA_CLOCK_MONOTONIC;
    identity->id = system_random();
    identity->run_token = settings.run_token;
    identity->started_ticks = ticks;
    identity->image = image_identity();
    identity->pid = getpid();
    identity->min_duration_ns = settings.min_duration_ns;
    memcpy(identity->labels, settings.labels, sizeof(identity->labels));
    char path[OWN_PROC_PATH_BYTES];
    size_t length = system_read_file(own_proc_path(path, "cmdline"), identity->command,
                                     sizeof(identity->command));
    /* libc has not named the program yet when .preinit_array runs. */
    const char *name = program_invocation_short_name;
    if (!name || !name[0])
        name = basename(identity->command);
    memcpy(identity->name, name, strnlen(name, sizeof(identity->name) - 1));
    for (size_t at = 0; at + 1 < length; at++)
        if (!identity->command[at])
            identity->command[at] = ' ';
}

void process_describe_without_arena(struct arena_identity *identity) {
    describe(identity, false, clock_ns(CLOCK_MONOTONIC) - (uint64_t)time_namespace_offset_ns());
}

static void write_first_rules(char *rules) {
    const char *end = rules + ARENA_RULES_BYTES;
    for (const char *patterns = settings.switched_off; *patterns;) {
        patterns += strspn(patterns, ", ");
        size_t length = strcspn(patterns, ",");
        if (length == 0 || rules + length + 3 > end)
            return;
        *rules++ = '-';
        rules = (char *)mempcpy(rules, patterns, length) + 1;
        patterns += length;
    }
}

static bool open_memfd(struct process *process, uint64_t size) {
    /* MFD_NOEXEC_SEAL is new in Linux 6.3, which logs a warning, or may refuse the call, if the
     * flag is left out. */
    enum { NOEXEC_SEAL = 8 };
    int fd = memfd_create("profd", MFD_CLOEXEC | MFD_ALLOW_SEALING | NOEXEC_SEAL);
    if (fd < 0 && errno == EINVAL)
        fd = memfd_create("profd", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    /* A program that runs with a standard stream closed must not print into the arena. */
    if (fd >= 0 && fd <= STDERR_FILENO) {
        int low = fd;
        fd = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        system_close(low);
    }
    process->memfd = fd;
    struct stat status;
    if (fd < 0 || ftruncate(fd, (off_t)size) != 0 || fstat(fd, &status) != 0 ||
        fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) != 0)
        return false;
    process->memfd_device = status.st_dev;
    process->memfd_inode = status.st_ino;
    return true;
}

static size_t pieces_in(uint64_t bytes) {
    return piece_at(bytes - 1) + 1;
}

static void *_Atomic *place_region(struct region *region, uint64_t offset, uint64_t end,
                                   void *_Atomic *pieces) {
    *region = (struct region){.offset = offset, .size = end - offset, .pieces = pieces};
    return pieces + pieces_in(region->size);
}

struct process *process_new(size_t ring_bytes, size_t stack_bytes) {
    struct arena_identity identity = {0};
    if (!size_arena(&identity))
        return NULL;
    struct arena_layout layout = arena_layout_of(&identity);
    size_t n_pieces = pieces_in(layout.names - layout.rings) +
                      pieces_in(layout.blocks - layout.names) +
                      pieces_in(layout.size - layout.blocks);
    size_t bytes = sizeof(struct process) + n_pieces * sizeof(void *) +
                   identity.block_capacity * sizeof(uint32_t);
    struct process *process = system_map_private(bytes);
    if (!process)
        return NULL;
    process->mapped_bytes = bytes;
    void *_Atomic *rest = (void *_Atomic *)(process + 1);
    rest = place_region(&process->shared_rings, layout.rings, layout.names, rest);
    rest = place_region(&process->names, layout.names, layout.blocks, rest);
    rest = place_region(&process->blocks, layout.blocks, layout.size, rest);
    process->block_successors = (_Atomic uint32_t *)rest;
    process->block_capacity = identity.block_capacity;
    process->rings.object_bytes = ring_bytes;
    process->rings.capacity = identity.ring_capacity;
    process->stacks.object_bytes = stack_bytes;
    process->stacks.capacity = POOL_MAX_PIECES * (POOL_PIECE_BYTES / stack_bytes);
    process->uses_counter = !settings.wants_monotonic_clock && counter_is_trusted();
    process->clock_offset_ns = time_namespace_offset_ns();
    STORE(&process->names_used, (uint64_t)ARENA_SITE_FIRST * ARENA_SITE_ALIGN);

    /* Map each region's first piece now, so that map_after() can reach later pieces without the
     * descriptor. */
    if (!open_memfd(process, layout.size) ||
        !(process->header = map_shared(process, 0, sizeof(*process->header))) ||
        !region_piece(process, &process->shared_rings, 0) ||
        !region_piece(process, &process->names, 0) || !region_piece(process, &process->blocks, 0)) {
        process_free(process);
        return NULL;
    }
    uint64_t epochs = (UINT64_C(1) << (64 - GENERATION_EPOCH_SHIFT)) - 1;
    process->epoch = (atomic_fetch_add(&epochs_used, 1) % epochs + 1) << GENERATION_EPOCH_SHIFT;
    describe(&identity, process->uses_counter, process_ticks(process));
    process->header->identity = identity;
    write_first_rules(process->header->rules[0]);
    STORE(&process->header->generation, process->epoch);
    return process;
}

void process_discard_rings(const struct process *process) {
    for (size_t piece = 0; piece < pieces_in(process->blocks.size); piece++) {
        void *memory = atomic_load(&process->blocks.pieces[piece]);
        if (memory)
            madvise(memory, piece_bytes(&process->blocks, piece), MADV_REMOVE);
    }
}

void process_free(struct process *process) {
    const struct region *regions[] = {&process->shared_rings, &process->names, &process->blocks};
    for (size_t i = 0; i < sizeof(regions) / sizeof(regions[0]); i++)
        if (LOAD(&regions[i]->pieces[0]))
            munmap(LOAD(&regions[i]->pieces[0]), piece_bytes(regions[i], 0));
    if (process->header)
        munmap(process->header, sizeof(*process->header));
    system_close(process->memfd);
    munmap(process, process->mapped_bytes);
}
