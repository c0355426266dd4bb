/* progress.h: a progress bar on standard error, if that is a terminal. */
#pragma once

/* Draws at most ten times a second. A negative @share leaves the bar out. */
void progress_show(const char *stage, double share, const char *detail);
void progress_clear(void);
