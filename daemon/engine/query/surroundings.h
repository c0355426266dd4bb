/* surroundings.h: what else an instance's process reported around it. */
#pragma once

#include "query/lineup.h"
#include "query/table.h"

/* Notes the plots that were unusual during the chosen one, and the messages near it. */
void surroundings_note(const struct lineup *lineup, struct table *table);
