#include "client/core/system/tables.h"

#include "client/core/system/system.h"

void *tables_get(struct tables *tables, enum table which, size_t bytes) {
    void *memory = tables_find(tables, which);
    if (LIKELY(memory))
        return memory;
    atomic_store(&tables->bytes[which], bytes);
    memory = system_map_once(&tables->memory[which], bytes);
    /* tables_make_resident() sets the flag and then looks for tables, so either it sees this table
     * or this thread sees the flag. */
    if (memory && atomic_load(&tables->are_resident)) {
        struct residency residency = residency_for_tables();
        residency_add(&residency, memory, bytes);
    }
    return memory;
}

void tables_make_resident(struct tables *tables, struct residency *residency) {
    atomic_store(&tables->are_resident, true);
    for (int which = 0; which < TABLES; which++) {
        void *memory = atomic_load(&tables->memory[which]);
        if (memory)
            residency_add(residency, memory, atomic_load(&tables->bytes[which]));
    }
}
