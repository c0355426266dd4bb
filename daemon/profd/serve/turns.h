/* turns.h: subscriptions take turns to decode events, so that however many there are they use half
 * the processors at most. A viewer that falls behind loses nothing, where a starved collector
 * would. A lower priority would do that too, but would make viewers late whenever the machine is
 * busy. */
#pragma once

#include <stdbool.h>

/* First come, first served. Returns false, and the caller goes on without a turn, if the others
 * have kept theirs for long. */
bool turns_take(void);
/* Only after turns_take() returned true. */
void turns_give_back(void);
