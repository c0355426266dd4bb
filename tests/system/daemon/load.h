/* load.h: an honest program to record while something else goes wrong, and what must hold of it. */
#pragma once

#include "harness.h"

/* Starts `steady ARGUMENTS` with @variables, and waits for its first zone. One at a time. */
pid_t load_start(const char *variables, const char *arguments);
/* The same with a light load that waits for room, and so must lose nothing. */
pid_t neighbour_start(void);
/* Stops it, and returns how many rounds it made. */
int64_t load_stop(pid_t pid);
/* Stops it, and requires that every zone of it is stored. */
void neighbour_check(pid_t pid);
/* @options pick the store and the run. */
void assert_rounds_stored(const char *options, int64_t rounds);
void assert_store_is_sound(void);
/* Like start_daemon(), after the shell commands or variables in @prefix. */
pid_t start_daemon_with(const char *prefix);
int64_t number_from(const char *command);
