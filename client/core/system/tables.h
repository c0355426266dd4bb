/* tables.h: a process's private tables. mlockall(MCL_CURRENT) counts every mapped byte against
 * RLIMIT_MEMLOCK. So each table is mapped only when it is first needed, and a table that few
 * programs fill starts with a small part. Once a thread has reserved a ring, all the tables are
 * resident. */
#pragma once

#include "client/core/system/residency.h"

#include <stdatomic.h>

enum table {
    TABLE_FIRST_NAMES,
    TABLE_LATER_NAMES,
    TABLE_FIRST_RETURNS,
    TABLE_ADDRESSES,
    TABLE_VARIABLES,
    TABLE_FUNCTIONS,
    TABLE_MODULES,
    TABLE_FIBERS,
    TABLE_FIRST_PENDING,
    TABLE_LATER_PENDING,
    TABLE_FIRST_STACKS,
    TABLE_LATER_STACKS,
    TABLE_FIRST_RULES,
    TABLE_LATER_RULES,
    TABLES,
};

struct tables {
    void *_Atomic memory[TABLES];
    _Atomic size_t bytes[TABLES];
    atomic_bool are_resident;
};

/* NULL until the table is mapped. */
static inline void *tables_find(struct tables *tables, enum table which) {
    /* Acquire pairs with the exchange in system_map_once(). */
    return atomic_load_explicit(&tables->memory[which], memory_order_acquire);
}

/* Maps the table, zeroed, unless it is there. Returns NULL if it cannot be. */
void *tables_get(struct tables *tables, enum table which, size_t bytes);
void tables_make_resident(struct tables *tables, struct residency *residency);
