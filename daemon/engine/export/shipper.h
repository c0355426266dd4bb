/* shipper.h: what the exporters that ship to a server share: rounds of shipping, with pauses
 * between them, and longer ones after failures. Unsent data waits in the store. */
#pragma once

#include "export/export.h"

/* clang-format off */
#define SHIPPER_FLAGS \
    {"url", 0, "URL", "the server's HTTP address; for a ClickHouse cluster, several with commas"}, \
    {"host", 0, "NAME", "what to call this machine, in place of its host name"}, \
    {"zones", 0, NULL, "single zones too: those that the filters choose, or for otlp each request's"}, \
    {"interval", 0, "TIME", "with --follow, ship this often; 10s by default"}
/* clang-format on */

struct shipping_round {
    struct catalog *catalog;
    int64_t store;         /* another one, if the daemon was restarted with another store */
    int64_t last_numbered; /* the highest process id given out before the catalog was made */
};

struct shipper {
    struct export_job *job;
    /* It is tried again if it fails, unless the error is -EINVAL. */
    int (*ship_round)(void *data, const struct shipping_round *round, struct error *err);
    void *data;
    const char *host;    /* from the flags */
    int64_t interval_us; /* the same */
};

int shipper_read_flags(struct shipper *shipper, struct error *err);
/* Ships one round or, with --follow, until a last round after SIGINT or SIGTERM. */
int shipper_run(const struct shipper *shipper, struct error *err);

/* The failures since the last success. A zeroed one has none. */
struct backoff {
    int failures;
    struct error logged;
};

/* Waits twice as long as the last time, up to a minute, and at least @asked_us. It returns early if
 * the export is asked to stop. With --follow it logs @failure, unless that is the same again. */
void backoff_wait(struct backoff *backoff, const struct export_job *job,
                  const struct error *failure, int64_t asked_us);
void backoff_succeed(struct backoff *backoff);
/* Failures that differ only in numbers, such as how long the attempt took, are logged once. */
bool shipper_says_the_same(const char *a, const char *b);
