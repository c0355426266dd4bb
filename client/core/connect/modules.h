/* modules.h: sites for code addresses. The daemon names them from the module's file, which it is
 * sent as a descriptor. */
#pragma once

#include "client/core/process/process.h"

enum { ADDRESS_SLOTS = 1 << 18 };

/* The key is an address, with ADDRESS_UNLOADABLE unless it was loaded with the program: the fast
 * path must miss those, because another library may be loaded in the same place. */
struct address_slot {
    _Atomic uint64_t key;
    _Atomic uint64_t state;
};

/* Functions that are near each other share a cache line. */
static inline size_t address_home(uintptr_t address) {
    return address / 32 % ADDRESS_SLOTS;
}

/* Maps the tables that the first call stacks need. */
bool modules_reserve(struct process *process);
/* Returns a state as names_find_site() does. */
uint64_t modules_find_address(struct process *process, uintptr_t address,
                              enum arena_site_kind kind);
void modules_send_all(struct process *process);
