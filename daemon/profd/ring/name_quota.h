/* name_quota.h: how many names running programs may store. Retention cannot delete a name until its
 * process ends, so each name is admitted or folded when it is first seen.
 *
 * A process or a user may have only a fraction of the bytes that are still free, as in dbus-broker.
 * So there is always room for the next program, however many have reached their quota.
 *
 * The collector's thread owns the quota. A name_share is used by whichever thread makes its
 * process's batch. */
#pragma once

#include "store/db/database.h"

#include <stdatomic.h>

struct name_quota;

/* One process's part in the quota. One that is all zero has no limit. */
struct name_share {
    struct name_quota *quota;
    _Atomic int64_t *user_bytes;
    int64_t bytes;
};

enum name_room {
    ROOM_FOR_NOTHING,
    ROOM_FOR_CODE, /* only for names from the program's code: one for each place in it */
    ROOM_FOR_ANY_NAME,
};

struct name_quota *name_quota_new(void);
void name_quota_free(struct name_quota *quota);
/* Reads the used and free bytes from the store's accounts. Call it when all batches have been
 * committed. A @max_bytes of 0 means that the store has no cap. */
void name_quota_update(struct name_quota *quota, struct database *database, int64_t max_bytes);

struct name_share name_quota_join(struct name_quota *quota, int64_t uid);
/* For a @process that an earlier daemon has stored, and which now goes on. */
void name_share_resume(struct name_share *share, struct database *database, int64_t process);
enum name_room name_share_room(const struct name_share *share);
void name_share_charge(struct name_share *share, int64_t bytes);
