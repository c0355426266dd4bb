/* nearby_events.h: what else an instance's process reported around it.
 *
 * It notes what lies within half a median of the instance, the most severe messages first. A plot
 * is unusual if a value lies outside the middle nine tenths of its nearby values by more than the
 * width of those, and by 10% or more. */
#pragma once

#include "query/explain/baseline.h"
#include "table/table.h"

/* Notes the plots that were unusual during the chosen one, and the messages near it. */
void nearby_events_note(const struct baseline *baseline, struct table *table);
