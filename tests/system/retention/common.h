/* common.h: daemons with a cap, and what is left in their stores. */
#pragma once

#include "harness.h"

enum { SMALL_CAP = 4 << 20 };

pid_t start_configured_daemon(const char *configuration);
pid_t start_small_daemon(void);
/* Records twice the small cap, as a run of its own. */
void turn_the_store_over(void);
int64_t store_bytes(void);
/* The first column of the first row of SQL over one run's events. */
int64_t number_in_run(int run, const char *sql);
/* With what is still in the WAL, and without free pages. */
int64_t used_bytes(void);
/* And until all that has been written is stored. */
void wait_until_within_cap(void);
/* Stops the daemon. */
void assert_within_cap_and_sound(pid_t daemon);
