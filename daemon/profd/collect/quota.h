/* quota.h: how much of the daemon's memory each user's programs may take. Names have a quota
 * of their own, in name_quota.h. */
#pragma once

#include <glib.h>

/* For each uid, whose producers may also hold half of the descriptors that the daemon can open. */
enum {
    QUOTA_PROCESSES = 4096,
    QUOTA_RINGS = 1 << 18,
    QUOTA_MODULES = 1 << 16,
    QUOTA_BYTES = 512 << 20,
    QUOTA_WINDOW_BYTES = 512 << 20, /* past this, windows are stored early */
};

/* For each user who is over a quota, cuts off the producers that use the most of it. */
void quota_enforce(GPtrArray *producers);
