/* suspension.h: putting off Ctrl-Z while this process holds a lock that others wait for. The stop
 * takes effect at the last suspension_allow(), unless SIGCONT has come first.
 *
 * The kernel gives a signal to any thread that accepts it. So start other threads between these two
 * calls: they then refuse it for life. */
#pragma once

/* They nest. */
void suspension_defer(void);
void suspension_allow(void);
