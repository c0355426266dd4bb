/* wording.h: one event, in words. */
#pragma once

#include "store/read/selection.h"

/* A short phrase for people. The event's text must end in NUL. The caller frees it. */
char *wording_of_event(struct process *process, const struct event *event, int64_t duration);
