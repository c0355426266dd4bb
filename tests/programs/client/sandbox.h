/* sandbox.h: seccomp filters that a test program puts on itself. */
#pragma once

/* Prints the name of each system call that the client makes. */
void sandbox_list_calls(void);
/* From now on that call fails with EPERM. */
void sandbox_deny(const char *name);
/* From now on any call by this thread but exit_group() kills the process with SIGSYS. */
void sandbox_forbid_all(void);
