#include "store/write/wall_clock.h"

#include "store/db/schema.h"

#include "proto/ticks.h"
#include "proto/time_namespace.h"

/* A smaller difference is drift, or a delay between two readings. */
#define MIN_STEP_NS INT64_C(2000000000)
#define MIN_SLEEP_NS INT64_C(500000000)
#define MAX_READING_NS INT64_C(10000000)
#define COMPARE_EVERY_NS INT64_C(1000000000)

/* What turns the latest times of a row of `run` into dates. */
#define RUN_OFFSET                                                                                 \
    "(start_unix_ns - start_ns + (SELECT ifnull(sum(slept_ns), 0) FROM suspend s WHERE s.run = "   \
    "run.id))"

/* The runs whose offset is behind ?1 by over ?2: those that are running, and those from ?3 on that
 * were being recorded at ?4. A run that began after the wake is not behind. */
#define FROM_RUNS_BEHIND                                                                           \
    " FROM run WHERE id IN (SELECT run FROM process WHERE state = '" PROCESS_RUNNING "'"           \
    "  UNION ALL SELECT run FROM process WHERE run >= ?3 AND end_ns >= ?4"                         \
    "  UNION ALL SELECT id FROM run WHERE id >= ?3 AND recorded AND ifnull(end_ns, ?4) >= ?4)"     \
    " AND ?1 - " RUN_OFFSET " > ?2"

/* CLOCK_BOOTTIME runs on through a suspend, so only a step moves the time of the boot. */
static void read_clocks(struct wall_clock *clock) {
    int64_t since_boot, monotonic;
    do {
        since_boot = (int64_t)clock_ns(CLOCK_BOOTTIME);
        clock->unix_ns = (int64_t)clock_ns(CLOCK_REALTIME);
        monotonic = (int64_t)clock_ns(CLOCK_MONOTONIC);
    } while ((int64_t)clock_ns(CLOCK_BOOTTIME) - since_boot > MAX_READING_NS);
    clock->boot_unix_ns = clock->unix_ns - since_boot;
    clock->time = monotonic - clock->namespace_offset;
    clock->slept = since_boot - monotonic;
}

struct wall_clock wall_clock_start(struct database *database) {
    struct wall_clock clock = {.first_run = 1 + database_last_id(database, "run"),
                               .namespace_offset = time_namespace_offset_ns()};
    if (database_check(database, &(struct error){0}) < 0)
        clock.first_run = INT64_MAX;
    read_clocks(&clock);
    return clock;
}

/* Returns false if it could not commit. */
static bool follow_step(const struct wall_clock *clock, const struct wall_clock *now,
                        struct database *database) {
    int64_t step = now->boot_unix_ns - clock->boot_unix_ns, offset = now->unix_ns - now->time;
    if (ABS(step) < MIN_STEP_NS)
        return true;
    /* Each statement skips the rows that were stored after the step, which already have the new
     * time. Assigning to `pinned` fires the trigger that gives the accounts the run's new date. */
    database_begin_writing(database);
    EXECUTE(database,
            "UPDATE run SET start_unix_ns = start_unix_ns + ?1, pinned = pinned"
            " WHERE id >= ?2 AND abs(" RUN_OFFSET " - ?3) > ?4",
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
            INTEGER(now->unix_ns));
    return database_commit(database, &(struct error){0}) == 0;
}

/* The suspend came after the last check, and is placed there. A run may also have slept while no
 * daemon had it, so on a machine that has ever slept, running ones are compared now and then.
 * Returns false if it could not commit. */
static bool follow_suspend(const struct wall_clock *clock, struct wall_clock *now,
                           struct database *database) {
    bool has_woken = now->slept - clock->slept > MIN_SLEEP_NS;
    if (!has_woken &&
        (now->slept < MIN_SLEEP_NS || now->time - now->compared_at < COMPARE_EVERY_NS))
        return true;
    now->compared_at = now->time;
    int64_t offset = now->unix_ns - now->time, first = has_woken ? clock->first_run : INT64_MAX;
    if (!EXECUTE(database, "SELECT 1" FROM_RUNS_BEHIND, INTEGER(offset), INTEGER(MIN_SLEEP_NS),
                 INTEGER(first), INTEGER(clock->time)))
        return database_check(database, &(struct error){0}) == 0;
    database_begin_writing(database);
    EXECUTE(database,
            "INSERT OR IGNORE INTO suspend SELECT id, max(?4, start_ns + 1), ?1 - " RUN_OFFSET
                FROM_RUNS_BEHIND,
            INTEGER(offset), INTEGER(MIN_SLEEP_NS), INTEGER(first), INTEGER(clock->time));
    return database_commit(database, &(struct error){0}) == 0;
}

void wall_clock_follow(struct wall_clock *clock, struct database *database) {
    struct wall_clock now = *clock;
    read_clocks(&now);
    if (!follow_step(clock, &now, database))
        return;
    clock->boot_unix_ns = now.boot_unix_ns;
    if (follow_suspend(clock, &now, database))
        *clock = now;
}
