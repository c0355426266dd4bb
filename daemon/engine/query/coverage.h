/* coverage.h: what an answer says of the runs and the running programs that it leaves out. */
#pragma once

#include "store/read/catalog.h"
#include "table/table.h"

/* Adds the notes, and the field "running_left_out" if there are any such processes. */
void coverage_note(const struct catalog *catalog, struct table *table);
