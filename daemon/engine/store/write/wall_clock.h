/* wall_clock.h: when the machine's clock is set, the dates that were stored by the old clock are
 * corrected. Otherwise the age cap would delete what was just recorded, and a fleet would date it
 * wrongly. The store names no boots, so this covers only the runs that began under this daemon.
 *
 * When the machine has been suspended, each run that is still being recorded gets a row that says
 * for how long; see store/read/run_dates.h. */
#pragma once

#include "store/db/database.h"

struct wall_clock {
    int64_t first_run, namespace_offset;
    int64_t unix_ns, boot_unix_ns; /* at the last check: the time, and the time of the boot */
    int64_t time, slept; /* and the time as it is stored, and how long the machine had slept */
    int64_t compared_at; /* when the running runs' dates were last compared with the clock */
};

struct wall_clock wall_clock_start(struct database *database);
/* Call it often, outside a transaction. If its commit fails, the next call tries again. */
void wall_clock_follow(struct wall_clock *clock, struct database *database);
