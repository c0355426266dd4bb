/* An inline function that two files compile, with __COUNTER__ at different values. */
#pragma once

#include <profd/profd.h>

__attribute__((always_inline)) inline void shared_inline() {
    PROFD_PLOT("one", 1);
    PROFD_PLOT("two", 2);
    PROFD_PLOT("three", 3);
}

void from_other_file();
