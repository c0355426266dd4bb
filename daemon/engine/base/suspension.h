/* suspension.h: delays Ctrl-Z while this process holds a lock that other processes wait for. The
 * stop takes effect at the last suspension_allow(), unless SIGCONT has come first.
 *
 * The kernel delivers a signal to any thread that has not blocked it. So start other threads
 * between suspension_defer() and suspension_allow(), where they inherit the blocked signals for
 * life. */
#pragma once

/* They nest. */
void suspension_defer(void);
void suspension_allow(void);
