/* return_stubs.h: how returns are caught. A return address is replaced by the address of a stub
 * that stands for it for good. No stack of saved addresses is kept, so longjmp(), ucontext, fork()
 * and signals cannot put one out of step. The stubs' unwind tables read the real address from the
 * table, so exceptions, cancellation and debuggers pass through. Any thread may call these, also in
 * a signal handler. */
#pragma once

#include "proto/patching.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* A row of the table, which follows the stubs and is as long as they are. */
struct return_row {
    _Atomic uintptr_t address; /* 0 if the row is free */
    _Atomic uintptr_t landing; /* in the stub; 0 if the return address must not be replaced */
};

enum { RETURN_STUBS_BYTES = RETURN_STUBS * RETURN_STUB_BYTES, RETURN_STUB_PROBES = 128 };

extern __attribute__((visibility("hidden"))) char profd_return_stubs[];

static inline bool return_stubs_hold(uintptr_t address) {
    return address - (uintptr_t)profd_return_stubs < RETURN_STUBS_BYTES;
}

static inline struct return_row *return_row_at(uintptr_t place) {
    return (struct return_row *)(profd_return_stubs + RETURN_STUBS_BYTES) + place % RETURN_STUBS;
}

/* Calls that are near each other get stubs that are, so a small program touches few pages. */
static inline uintptr_t return_stubs_probe(uintptr_t address, unsigned attempt) {
    return (address / 8 + attempt * attempt) % RETURN_STUBS;
}

/* What replaces @address; 0 if return_stubs_add() must be asked. */
static inline uintptr_t return_stubs_find(uintptr_t address) {
    for (unsigned attempt = 0; attempt < RETURN_STUB_PROBES; attempt++) {
        struct return_row *row = return_row_at(return_stubs_probe(address, attempt));
        if (atomic_load_explicit(&row->address, memory_order_relaxed) == address)
            return atomic_load_explicit(&row->landing, memory_order_acquire);
    }
    return 0;
}

/* Makes the table writable. @shared_path, if not NULL, names the sampler's copy. */
bool return_stubs_prepare(const char *shared_path);
/* What replaces @address; 0 if the table is full, or if the caller might notice. */
uintptr_t return_stubs_add(uintptr_t address);
