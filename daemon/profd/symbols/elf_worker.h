/* elf_worker.h: the child process that reads ELF files, for the daemon and for the sampler. A bad
 * file may crash or hang the child, which has no capability, and no environment but debuginfod's.
 * The child is started when needed, and one thread owns it. elf_protocol.h has the messages. */
#pragma once

#include "base/bytes.h"
#include "symbols/elf_protocol.h"
#include "symbols/module_file.h"

#include <sys/types.h>

#define ELF_WORKER_FLAG "--read-symbols"

/* All zeroes to begin with. */
struct elf_worker {
    pid_t pid; /* 0 while there is no child */
    int socket;
    struct bytes message;
};

/* The readers point into the worker, and are good until its next use. */
struct elf_reply {
    enum elf_status status;
    struct reader build_id, answers;
};

struct elf_frame {
    char *name, *file; /* valid UTF-8, "" if unknown; the caller frees both */
    uint32_t line;
};

/* If the child fails or takes too long, this stops it and returns false and an empty reply. A NULL
 * @file means the same as in the last call, which must have read the file; that is quicker. */
bool elf_worker_ask(struct elf_worker *worker, const struct module_file *file,
                    enum elf_lookup lookup, const uint64_t *addresses, uint32_t count,
                    struct elf_reply *reply);
/* Whether the answers are about the code that ran, since its file may have been replaced. The
 * @build_id of that code decides; if that is NULL or empty, the file's mtime does. */
bool elf_reply_is_about(const struct elf_reply *reply, GBytes *build_id);
struct elf_frame elf_reply_read_frame(struct elf_reply *reply);
void elf_worker_stop(struct elf_worker *worker);

/* The child's main(). It serves the socket that is its standard input. */
int elf_worker_main(void);
