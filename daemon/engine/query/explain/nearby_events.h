/* nearby_events.h: the messages and plots that an instance's process reported around it. "Near"
 * means within half a median duration of the instance. The most severe messages come first.
 *
 * A plot is unusual if a value near the instance lies outside the middle 90% of its other values by
 * more than the width of that band, and by at least 10%. */
#pragma once

#include "query/explain/baseline.h"
#include "table/table.h"

/* Notes the plots that were unusual during the chosen one, and the messages near it. */
void nearby_events_note(const struct baseline *baseline, struct table *table);
