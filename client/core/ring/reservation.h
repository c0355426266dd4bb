/* reservation.h: preparing a thread to record with no system call and no page fault. */
#pragma once

#include "client/core/ring/ring.h"

/* Sets aside @bytes of ring. Returns 0 or -ENOMEM. */
int reservation_make(struct ring *ring, size_t bytes);
