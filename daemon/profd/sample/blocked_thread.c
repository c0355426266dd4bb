#include "sample/blocked_thread.h"

#include "base/procfs.h"

#include <fcntl.h>

enum { STACK_BYTES = 32 << 10 };

struct position {
    uint64_t stack_pointer, address;
};

/* The file `syscall` says "running", or ends with the stack pointer and the address. */
static bool read_position(uint32_t tid, struct position *out) {
    g_autofree char *text = procfs_read(tid, "syscall", NULL);
    g_auto(GStrv) words = g_strsplit(text, " ", -1);
    guint count = g_strv_length(words);
    if (count < 3)
        return false;
    *out = (struct position){g_ascii_strtoull(words[count - 2], NULL, 16),
                             g_ascii_strtoull(words[count - 1], NULL, 16)};
    return out->address != 0;
}

bool blocked_thread_copy(uint32_t tid, struct bytes *copy) {
    g_autofree char *path = procfs_path(tid, "mem");
    CLEANUP(close) int memory = open(path, O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        return errno != EACCES && errno != EPERM;
    struct position position;
    if (!read_position(tid, &position))
        return true;
    bytes_add(copy, &position, sizeof(position));
    ssize_t length =
        pread(memory, bytes_reserve(copy, STACK_BYTES), STACK_BYTES, (off_t)position.stack_pointer);
    copy->length += (size_t)MAX(length, 0);
    return true;
}

void blocked_thread_parse(struct reader copy, struct raw_sample *out) {
    struct position position;
    memcpy(&position, reader_take(&copy, sizeof(position)).at, sizeof(position));
    *out = (struct raw_sample){.address = position.address,
                               .has_all_registers = true,
                               .has_unknown_registers = true,
                               .stack.bytes = copy};
    out->stack.registers[REGISTER_SP] = position.stack_pointer;
}
