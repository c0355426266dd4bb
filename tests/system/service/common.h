/* common.h: what the tests of the service share. */
#pragma once

#include "../daemon/load.h"

#include <signal.h>
#include <unistd.h>

#define AS_NOBODY "setpriv --reuid 65534 --regid 65534 --clear-groups "

/* Each skips the test if it cannot be had. */
void require_root(void);
void require_namespaces(void);
void require_tool(const char *name);

void write_file(const char *path, const char *content);
/* Copies programs and the client into the test's folder, where any user can run them. */
void share_programs(const char *names);
/* Starts a command that ends in `idler`, waits until that is idle, and returns the command's pid.
 */
pid_t start_idler(const char *command);
/* The pid of its only child. */
pid_t child_of(pid_t pid);
