#pragma once

#include "harness.h"

/* Writes @json as the file "trace", with double quotes for its single ones. */
void write_json(const char *json);
/* Imports the file "trace" into run.profd, and returns its row of the summary. */
yajl_val import_trace(void);
yajl_val import_json(const char *json);
/* The rows of a query of run.profd as CSV, without their heading. */
const char *rows_of(const char *query);

#define assert_rows(query, expected) cr_assert_str_eq(rows_of(query), expected)
#define NEWEST " run = (SELECT max(run) FROM runs) "
#define ZONES "SELECT name, start_ns, duration_ns, depth FROM zones WHERE" NEWEST "ORDER BY 2, 4, 1"
