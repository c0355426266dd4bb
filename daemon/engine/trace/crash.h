/* crash.h: what an EVENT_CRASH says, and the words for a signal. */
#pragma once

#include "trace/event.h"

/* In the event's `b`, above the signal's si_code. */
enum { CRASH_IS_OVERFLOW = 1 << 8 };

/* Such as "address not mapped". */
const char *crash_reason(const struct event *event);
bool crash_has_address(const struct event *event);
/* A process's cause, such as "signal 9 (Killed)". The caller frees it. */
char *crash_signal_text(int signal);
