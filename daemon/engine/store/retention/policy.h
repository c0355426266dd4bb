/* policy.h: what the daemon keeps of its store, as the configuration sets it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define POLICY_DEFAULT_BYTES (INT64_C(2) << 30)
#define POLICY_MIN_BYTES (INT64_C(4) << 20)
#define WATCH_DEFAULT_KEEP_NS INT64_C(2000000000)
#define WATCH_DEFAULT_EVERY_NS INT64_C(10000000000)

enum { WATCH_MAX_RULES = 64 };

struct watch_rule {
    bool of_frames;
    const char *name;    /* a glob of zones or frames */
    const char *process; /* a glob, or "" for all */
    int64_t over;        /* ns */
    int64_t keep;        /* half before a miss, and half after */
    int64_t every;       /* the least time from one kept miss to the next */
    const char *where;   /* conditions, a line each; NULL or "" for none */
};

struct policy {
    int64_t max_bytes, max_age_ns; /* 0 for no cap */
    const struct watch_rule *watches;
    size_t n_watches;
};
