/* decode_slots.h: subscriptions take turns to decode events, so that together they use at most half
 * of the processors. A viewer that falls behind loses nothing, but a collector that is short of CPU
 * would. A lower priority for viewers would also protect the collector, but would make them late
 * whenever the machine is busy. */
#pragma once

#include <stdbool.h>

/* First come, first served. If no slot comes free for a long time, returns false, and the caller
 * goes on without one. */
bool decode_slots_take(void);
/* Only after decode_slots_take() returned true. */
void decode_slots_give_back(void);
