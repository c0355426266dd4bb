/* uftrace. It records only calls, so its zone is an empty function. */
#include "tool.h"

__attribute__((no_instrument_function)) void tool_wait_for_collector(void) {}

__attribute__((noinline)) static void empty(void) {
    __asm__ volatile("");
}

__attribute__((no_instrument_function)) void tool_write_zones(long count) {
    for (long i = 0; i < count; i++)
        empty();
}
