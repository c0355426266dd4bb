/* hello.h: the one message that a client sends: connect, send, close. It carries the arena's
 * descriptor, and is harmless to repeat, so it also serves to wake the daemon and to rejoin one. */
#pragma once

#include <assert.h>
#include <stdint.h>

#define HELLO_MAGIC UINT32_C(0x6f6c6870)

enum { HELLO_VERSION = 1 };

enum hello_flags {
    HELLO_HAS_ARENA = 1,  /* the first descriptor; absent if the daemon has it already */
    HELLO_HAS_MODULE = 2, /* the last descriptor */
    /* With either of these there is no descriptor, and a struct arena_identity follows. */
    HELLO_COULD_NOT_SEND = 4, /* the arena, which a later hello may bring */
    HELLO_COULD_NOT_START = 8,
    HELLO_HAS_IDENTITY = HELLO_COULD_NOT_SEND | HELLO_COULD_NOT_START,
};

/* Later versions keep magic and version where they are, and the arena as the first descriptor. */
struct hello {
    uint32_t magic;
    uint32_t version;
    uint64_t arena_id;
    uint32_t flags;
    uint32_t module; /* its id in the names table, or a hello_debug_file_id() */
};

static_assert(sizeof(struct hello) == 24, "hello ABI changed");

/* A possible debug file is sent before its module, in the same way as a module. Its id is one that
 * no entry of the names table can have. @which is an enum debug_path. */
static inline uint32_t hello_debug_file_id(uint32_t module, unsigned which) {
    return module | (which + 1) << 28;
}
