/* event_text.h: one event, in words. */
#pragma once

#include "store/read/catalog.h"

/* A short phrase for people. The event's text must end in NUL. The caller frees it. */
char *event_describe(struct process *process, const struct event *event, int64_t duration);
