/* elf_protocol.h: the messages between elf_worker.c and its child, on a stream socket. Each starts
 * with its 64-bit length, and only one is under way at a time.
 *
 * Request: a struct elf_request, the addresses (64 bits each), and the module's path. With it come
 *          descriptors: the module's, then either the root's or those of the debug candidates.
 *          A request without descriptors and path is about the same module as the one before.
 * Reply:   as in bytes.h, an enum elf_status, the sized build id, and an
 *          answer for each address, or none at all unless the module was read.
 * Frame:   a sized name, a sized file name, and a line. */
#pragma once

#include "base/bytes.h"

enum { ELF_MAX_INLINED = 32, ELF_MAX_TEXT_BYTES = 16 << 10 };

enum elf_lookup {
    /* For an address as the module numbers them, the answer is one frame: the function's. */
    ELF_LOOKUP_FUNCTION,
    /* For an offset in the file, the answer is a struct unwind_rule, a count, and that many frames,
     * innermost first. All but the last were inlined. */
    ELF_LOOKUP_STACK,
    /* For an address as the module numbers them, the answer is such a count and frames. */
    ELF_LOOKUP_CALL,
    /* For such an address in a variable, the answer is one frame that has only a name. */
    ELF_LOOKUP_VARIABLE,
};

/* ELF_READ_MODIFIED: the file was read, but its mtime is no longer that of the request. */
enum elf_status { ELF_NOT_ELF, ELF_UNREADABLE, ELF_READ_MODIFIED, ELF_READ };

struct elf_request {
    uint64_t modified_ns;
    uint32_t lookup, count, path_bytes;
    uint16_t n_fds, has_root;
};

/* Empties @message, for its content to be added. */
void elf_message_start(struct bytes *message);
bool elf_message_send(int socket, struct bytes *message, const int *fds, size_t n_fds);
/* @content points into @message, and is aligned for 64 bits. *@n_fds is the room in @fds before the
 * call, and the number received after it. */
bool elf_message_receive(int socket, struct bytes *message, struct reader *content, int *fds,
                         size_t *n_fds);
