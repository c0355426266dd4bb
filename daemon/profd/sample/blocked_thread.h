/* blocked_thread.h: reads where a blocked thread is, from /proc. That costs the thread nothing, and
 * works where the kernel takes no samples at context switches. It takes the right to ptrace the
 * thread, and gives no registers but the stack pointer and the address. */
#pragma once

#include "sample/perf_rings.h"

/* Appends to @copy, unless the thread is running or has gone. Returns false if that is forbidden.
 * The thread may wake at any moment, and the copy is then worthless. */
bool blocked_thread_copy(uint32_t tid, struct bytes *copy);
void blocked_thread_parse(struct reader copy, struct raw_sample *out);
