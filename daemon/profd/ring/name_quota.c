#include "ring/name_quota.h"

#include "base/map.h"
#include "store/retention/accounts.h"
#include "store/retention/retention.h"

/* The limit under any cap, or none, since the daemon keeps a key in memory for each name. */
#define MAX_BYTES (INT64_C(2) << 30)

struct name_quota {
    _Atomic int64_t free_bytes;
    GHashTable *user_bytes; /* of _Atomic int64_t, by uid */
};

struct name_quota *name_quota_new(void) {
    struct name_quota *quota = g_new(struct name_quota, 1);
    *quota = (struct name_quota){MAX_BYTES, map_new(g_free)};
    return quota;
}

void name_quota_free(struct name_quota *quota) {
    g_hash_table_unref(quota->user_bytes);
    g_free(quota);
}

static _Atomic int64_t *bytes_of_user(struct name_quota *quota, int64_t uid) {
    return map_ensure(quota->user_bytes, (uint64_t)uid, sizeof(_Atomic int64_t));
}

void name_quota_update(struct name_quota *quota, struct database *database, int64_t max_bytes) {
    accounts_open(database);
    g_autoptr(GArray) accounts = accounts_list(database);
    if (database->failure)
        return;
    MAP_FOR_EACH(_Atomic int64_t, bytes, quota->user_bytes)
        *bytes = 0;
    int64_t pinned = 0, used = 0;
    ARRAY_FOR_EACH(const struct account, account, accounts) {
        int64_t names = account->running_names + account->pinned_running_names;
        if (names)
            *bytes_of_user(quota, account->uid) = names;
        used += names;
        pinned += account->pinned - account->pinned_running_names;
    }
    int64_t limit = max_bytes ? retention_names_bytes(max_bytes, pinned) : MAX_BYTES;
    quota->free_bytes = MIN(limit, MAX_BYTES) - used;
}

struct name_share name_quota_join(struct name_quota *quota, int64_t uid) {
    return (struct name_share){quota, bytes_of_user(quota, uid)};
}

void name_share_resume(struct name_share *share, struct database *database, int64_t process) {
    accounts_open(database);
    name_share_charge(share, accounts_resume(database, process));
}

/* Each limit is a fraction of what is still free. With no other users, that gives a process a
 * quarter of the whole, and a user a third. For names from code, they get a third and a half. */
enum name_room name_share_room(const struct name_share *share) {
    if (!share->quota)
        return ROOM_FOR_ANY_NAME;
    int64_t free_bytes = share->quota->free_bytes, user_bytes = *share->user_bytes;
    if (share->bytes < free_bytes / 3 && user_bytes < free_bytes / 2)
        return ROOM_FOR_ANY_NAME;
    return share->bytes < free_bytes / 2 && user_bytes < free_bytes ? ROOM_FOR_CODE
                                                                    : ROOM_FOR_NOTHING;
}

void name_share_charge(struct name_share *share, int64_t bytes) {
    if (!share->quota)
        return;
    share->bytes += bytes;
    *share->user_bytes += bytes;
    share->quota->free_bytes -= bytes;
}
