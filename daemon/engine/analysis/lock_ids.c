#include "analysis/lock_ids.h"

#include "base/map.h"

/* An address that has had more names than this starts a new lock for each. */
enum { NAMES_SEARCHED = 32 };

struct lock_ids *lock_ids_new(void) {
    struct lock_ids *ids = g_new(struct lock_ids, 1);
    *ids = (struct lock_ids){g_array_new(FALSE, FALSE, sizeof(struct lock_identity)),
                             map_new((GDestroyNotify)g_hash_table_unref)};
    return ids;
}

void lock_ids_free(struct lock_ids *ids) {
    if (!ids)
        return;
    g_array_unref(ids->identities);
    g_hash_table_unref(ids->addresses);
    g_free(ids);
}

/* A site without a name of its own has its function's name, which says nothing of the lock. */
static bool may_be_same(const struct lock *lock, const struct lock_identity *known) {
    if (lock->site == known->site)
        return true;
    const struct site *a = process_site(lock->process, lock->site),
                      *b = process_site(lock->process, known->site);
    return strcmp(a->name, b->name) == 0 || strcmp(a->name, a->function) == 0 ||
           strcmp(b->name, b->function) == 0;
}

uint32_t lock_ids_get(struct lock_ids *ids, struct lock *lock) {
    if (lock->id)
        return lock->id;
    GHashTable *addresses = map_get(ids->addresses, (uint64_t)lock->process->id);
    if (!addresses)
        map_set(ids->addresses, (uint64_t)lock->process->id, addresses = map_new(NULL));
    uint32_t last = GPOINTER_TO_UINT(map_get(addresses, lock->address)), id = last;
    for (int tried = 0; id && !may_be_same(lock, lock_ids_identity(ids, id)); tried++) {
        id = lock_ids_identity(ids, id)->same_address;
        id = tried < NAMES_SEARCHED && id != last ? id : 0;
    }
    if (!id) {
        id = ids->identities->len + 1;
        struct lock_identity identity = {lock->process, lock->address, lock->site,
                                         last ? lock_ids_identity(ids, last)->same_address : id};
        g_array_append_val(ids->identities, identity);
        if (last)
            lock_ids_identity(ids, last)->same_address = id;
    }
    if (id != last)
        map_set(addresses, lock->address, GUINT_TO_POINTER(id));
    return lock->id = id;
}
