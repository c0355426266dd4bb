/* reservation.h: preparing a thread to record with no system call and no page fault. */
#pragma once

#include "client/core/ring/lane.h"

/* Sets aside @bytes of ring. Returns 0 or -ENOMEM. */
int reservation_make(struct lane *lane, size_t bytes);
