#include "store/write/wall_clock.h"

#include "proto/ticks.h"

/* A smaller difference is drift, or a delay between two readings. */
#define MIN_STEP_NS INT64_C(2000000000)

/* CLOCK_BOOTTIME runs on through a suspend, so only a step moves the time of the boot. */
static void read_clocks(struct wall_clock *clock) {
    int64_t since_boot;
    do {
        since_boot = (int64_t)clock_ns(CLOCK_BOOTTIME);
        clock->unix_ns = (int64_t)clock_ns(CLOCK_REALTIME);
    } while ((int64_t)clock_ns(CLOCK_BOOTTIME) - since_boot > MIN_STEP_NS / 4);
    clock->boot_unix_ns = clock->unix_ns - since_boot;
}

struct wall_clock wall_clock_start(struct database *database) {
    struct wall_clock clock = {.first_run = 1 + database_last_id(database, "run")};
    if (database_check(database, &(struct error){0}) < 0)
        clock.first_run = INT64_MAX;
    read_clocks(&clock);
    return clock;
}

void wall_clock_follow(struct wall_clock *clock, struct database *database, int64_t monotonic_ns) {
    struct wall_clock now = *clock;
    read_clocks(&now);
    int64_t step = now.boot_unix_ns - clock->boot_unix_ns, offset = now.unix_ns - monotonic_ns;
    if (ABS(step) < MIN_STEP_NS) {
        *clock = now;
        return;
    }
    /* Each statement skips the rows that were stored after the step, which already have the new
     * time. Assigning to `pinned` fires the trigger that gives the accounts the run's new date. */
    database_begin_writing(database);
    EXECUTE(database,
            "UPDATE run SET start_unix_ns = start_unix_ns + ?1, pinned = pinned"
            " WHERE id >= ?2 AND abs(start_unix_ns - start_ns - ?3) > ?4",
            INTEGER(step), INTEGER(clock->first_run), INTEGER(offset), INTEGER(MIN_STEP_NS / 2));
    EXECUTE(database,
            "UPDATE miss SET start_unix_ns = start_unix_ns + ?1"
            " WHERE process IN (SELECT id FROM process WHERE run >= ?2)"
            " AND abs(start_unix_ns - start_ns - ?3) > ?4",
            INTEGER(step), INTEGER(clock->first_run), INTEGER(offset), INTEGER(MIN_STEP_NS / 2));
    EXECUTE(database,
            "UPDATE window SET stored_unix_ns = stored_unix_ns + ?1"
            " WHERE process IN (SELECT id FROM process WHERE run >= ?2)"
            " AND stored_unix_ns NOT BETWEEN ?3 + ?1 AND ?4",
            INTEGER(step), INTEGER(clock->first_run), INTEGER(clock->unix_ns),
            INTEGER(now.unix_ns));
    if (database_commit(database, &(struct error){0}) == 0)
        *clock = now;
}
