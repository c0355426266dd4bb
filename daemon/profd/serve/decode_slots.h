/* decode_slots.h: subscriptions take turns to decode events, so that however many there are they
 * use half the processors at most. A viewer that falls behind loses nothing, where a starved
 * collector would. A lower priority would do that too, but would make viewers late whenever the
 * machine is busy. */
#pragma once

#include <stdbool.h>

/* First come, first served. Returns false, and the caller goes on without a turn, if the others
 * have kept theirs for long. */
bool decode_slots_take(void);
/* Only after decode_slots_take() returned true. */
void decode_slots_give_back(void);
