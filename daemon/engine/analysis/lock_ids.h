/* lock_ids.h: gives each lock an id that lasts for a whole scan. The lock tracker cannot, because
 * it forgets idle locks. Programs reuse memory, so an address that goes idle and is then used under
 * another name is a new lock. */
#pragma once

#include "analysis/lock_tracker.h"

struct lock_identity {
    struct process *process;
    uint64_t address;
    uint32_t site;         /* of its first event */
    uint32_t same_address; /* the next id in a ring of the locks that have had this address */
};

struct lock_ids {
    GArray *identities;    /* by id, from 1 */
    GHashTable *addresses; /* for each process, the id that was last used at each address */
};

struct lock_ids *lock_ids_new(void);
void lock_ids_free(struct lock_ids *ids);
uint32_t lock_ids_get(struct lock_ids *ids, struct lock *lock);

/* Good until the next lock_ids_get(). */
static inline struct lock_identity *lock_ids_identity(const struct lock_ids *ids, uint32_t id) {
    return &g_array_index(ids->identities, struct lock_identity, id - 1);
}
