#pragma once

#include "harness.h"

#define SAMPLING_SUITE(name) TestSuite(name, .init = sampling_setup, .fini = harness_teardown)
#define RECORD "profctl record -o run.profd --sample "
#define ASK(question, ...) ask(question " --db run.profd", ##__VA_ARGS__)
#define PLUGINS "$BUILD/tests/programs/sampling/"

/* Skips the test where the kernel does not let us sample. */
void sampling_setup(void);
/* The row's own samples, or 0 if there is no such row. */
int64_t samples_of(yajl_val answer, const char *name);
/* The one cell of a query's answer. */
const char *sql_cell(const char *where, const char *query);
/* The stack that most of a function's samples have, as "inner < outer". */
const char *usual_stack(const char *function);

/* Of a function that burns that long. A host that takes the CPU away can add or drop a few. */
#define assert_burnt(answer, name, milliseconds)                                                   \
    assert_between(samples_of(answer, name), (milliseconds) / 2.0, (milliseconds)*2)
