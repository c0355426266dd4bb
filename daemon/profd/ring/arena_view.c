#include "ring/arena_view.h"

#include "base/labels.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/vfs.h>

void arena_view_free(struct arena_view *view) {
    if (!view)
        return;
    if (view->header)
        munmap(view->header, view->layout.names);
    close(view->fd);
    g_free(view);
}

int arena_check_identity(struct arena_identity *identity, struct error *err) {
    identity->name[sizeof(identity->name) - 1] = '\0';
    identity->command[sizeof(identity->command) - 1] = '\0';
    char labels[ARENA_LABELS_BYTES] = "";
    labels_normalize(identity->labels, strnlen(identity->labels, sizeof(labels) - 1), labels);
    memcpy(identity->labels, labels, sizeof(labels));
    if (identity->version != ARENA_VERSION)
        return error_set(err, -EPROTONOSUPPORT,
                         "its arena has version %u, and this profd reads version %d; upgrade profd",
                         identity->version, ARENA_VERSION);
    if (identity->ring_capacity > ARENA_MAX_RINGS || identity->block_capacity > ARENA_MAX_BLOCKS ||
        identity->names_bytes > ARENA_MAX_NAMES_BYTES || identity->min_duration_ns > INT64_MAX ||
        (identity->clock != ARENA_CLOCK_COUNTER && identity->clock != ARENA_CLOCK_MONOTONIC))
        return error_set(err, -EINVAL, "its arena's header is past the limits");
    return 0;
}

int arena_read_identity(int fd, struct arena_identity *identity, struct error *err) {
    /* A file that can shrink, or one of huge pages, could make a read of our mapping fault. */
    int seals = fcntl(fd, F_GET_SEALS);
    struct statfs filesystem;
    if (seals < 0 || !(seals & F_SEAL_SHRINK) || fstatfs(fd, &filesystem) != 0 ||
        filesystem.f_type != TMPFS_MAGIC)
        return error_set(err, -EINVAL, "its arena is not a memfd sealed against shrinking");
    if (pread(fd, identity, sizeof(*identity), 0) != sizeof(*identity))
        return error_set(err, -EINVAL, "its arena is too short for a header");
    if (identity->magic != ARENA_MAGIC)
        return error_set(err, -EINVAL, "its memory is not an arena");
    return 0;
}

void arena_refuse(int fd) {
    uint32_t status = ARENA_REFUSED;
    /* Only a producer that has sealed its own arena against writing makes this fail. */
    if (pwrite(fd, &status, sizeof(status), offsetof(struct arena_header, status)) < 0)
        return;
}

int arena_view_new(struct arena_view **out, int fd, struct error *err) {
    CLEANUP(arena_view_free) struct arena_view *view = g_new0(struct arena_view, 1);
    view->fd = fd;
    TRY(arena_read_identity(fd, &view->identity, err));
    TRY(arena_check_identity(&view->identity, err));
    view->layout = arena_layout_of(&view->identity);
    struct stat status;
    if (fstat(fd, &status) != 0 || (uint64_t)status.st_size < view->layout.size)
        return error_set(err, -EINVAL, "its arena is shorter than its header says");
    void *memory = mmap(NULL, view->layout.names, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (memory == MAP_FAILED)
        return error_set(err, -errno, "its arena cannot be mapped: %s", g_strerror(errno));
    view->header = memory;
    view->rings = (struct arena_ring *)((char *)memory + view->layout.rings);
    *out = STEAL(view);
    return 0;
}

bool arena_view_read_block(const struct arena_view *view, uint32_t block, size_t offset, void *out,
                           size_t bytes) {
    off_t at = (off_t)(view->layout.blocks + (uint64_t)block * ARENA_BLOCK_BYTES + offset);
    return block < view->identity.block_capacity &&
           pread(view->fd, out, bytes, at) == (ssize_t)bytes;
}

size_t arena_view_read_site(const struct arena_view *view, uint32_t id, void *out, size_t bytes) {
    uint64_t offset = (uint64_t)id * ARENA_SITE_ALIGN;
    if (id < ARENA_SITE_FIRST || offset >= view->identity.names_bytes)
        return 0;
    ssize_t length = pread(view->fd, out, MIN(bytes, view->identity.names_bytes - offset),
                           (off_t)(view->layout.names + offset));
    return length < 0 ? 0 : (size_t)length;
}

void arena_view_switch_site(const struct arena_view *view, uint32_t id, bool off) {
    uint8_t byte = off;
    uint64_t at = view->layout.names + (uint64_t)id * ARENA_SITE_ALIGN +
                  offsetof(struct arena_site, switched_off);
    /* Only a producer that has sealed its own arena against writing makes this fail. */
    if (pwrite(view->fd, &byte, 1, (off_t)at) != 1)
        return;
}

void arena_view_copy_rules(const struct arena_view *view, char rules[ARENA_RULES_BYTES]) {
    uint64_t generation = atomic_load(&view->header->generation);
    memcpy(rules, view->header->rules[generation >> GENERATION_RULES_SHIFT & 1], ARENA_RULES_BYTES);
    rules[ARENA_RULES_BYTES - 2] = rules[ARENA_RULES_BYTES - 1] = '\0';
}

void arena_view_set_rules(struct arena_view *view, const char rules[ARENA_RULES_BYTES]) {
    uint64_t generation = atomic_load(&view->header->generation);
    uint64_t next = (generation + (UINT64_C(1) << GENERATION_RULES_SHIFT)) & GENERATION_RULES_MASK;
    memcpy(view->header->rules[next >> GENERATION_RULES_SHIFT & 1], rules, ARENA_RULES_BYTES);
    /* Release pairs with the client's acquire of the generation, before it reads the rules. */
    atomic_store_explicit(&view->header->generation, (generation & ~GENERATION_RULES_MASK) | next,
                          memory_order_release);
}

void arena_view_start_over(struct arena_view *view) {
    atomic_compare_exchange_strong(&view->header->status, &(uint32_t){ARENA_ACCEPTED},
                                   ARENA_START_OVER);
    /* New rules send each thread's next event down the slow path, which reads the status. */
    char rules[ARENA_RULES_BYTES];
    arena_view_copy_rules(view, rules);
    arena_view_set_rules(view, rules);
}

bool arena_view_add_rule(struct arena_view *view, const char *pattern, bool off) {
    char old[ARENA_RULES_BYTES], rules[ARENA_RULES_BYTES] = "", *end = rules;
    arena_view_copy_rules(view, old);
    for (const char *rule = old; *rule; rule += strlen(rule) + 1)
        if (strcmp(rule + 1, pattern) != 0 && strcmp(pattern, "*") != 0)
            end = stpcpy(end, rule) + 1;
    if ((size_t)(end - rules) + strlen(pattern) + 3 > sizeof(rules))
        return false;
    *end++ = off ? '-' : '+';
    stpcpy(end, pattern);
    arena_view_set_rules(view, rules);
    return true;
}

void arena_view_discard(const struct arena_view *view) {
    fallocate(view->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)view->layout.blocks,
              (off_t)(view->layout.size - view->layout.blocks));
}
