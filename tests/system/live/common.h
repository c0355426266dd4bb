#pragma once

#include "harness.h"

#include <signal.h>

/* Debian's own interpreter is the one that finds python3-msgpack. */
#define PYTHON "/usr/bin/python3 -B "

/* One or two events of each kind. */
static inline void record_every_kind(void) {
    run_ok("profctl record -o run.profd -- every-kind");
}
