/* Tracy. It has no hooks for -finstrument-functions, so these give it its cheapest kind of zone:
 * inline, with a source location that is made once. They serve one thread. */
#include "tool.h"

#include <tracy/Tracy.hpp>

#include <new>
#include <stdint.h>
#include <stdio.h>
#include <unistd.h>

void tool_wait_for_collector() {
    while (!TracyIsConnected)
        usleep(1000);
}

void tool_write_zones(long count) {
    for (long i = 0; i < count; i++) {
        ZoneScopedN("empty");
    }
}

enum { SITES = 1 << 14, MOST_DEPTH = 1 << 14 };

static struct Site {
    void *function;
    tracy::SourceLocationData location;
    char name[24];
} sites[SITES];

static struct Call {
    void *function;
    alignas(tracy::ScopedZone) char zone[sizeof(tracy::ScopedZone)];
} calls[MOST_DEPTH], *top = calls;

static const tracy::SourceLocationData *locate(void *function) {
    for (uintptr_t slot = reinterpret_cast<uintptr_t>(function) / 16;; slot++) {
        Site &site = sites[slot % SITES];
        if (site.function == function)
            return &site.location;
        if (!site.function) {
            site.function = function;
            snprintf(site.name, sizeof(site.name), "%p", function);
            site.location = {nullptr, site.name, "", 0, 0};
            return &site.location;
        }
    }
}

extern "C" void __cyg_profile_func_enter(void *function, void *) {
    top->function = function;
    new (top++->zone) tracy::ScopedZone(locate(function));
}

/* It also ends the calls that longjmp skipped. */
extern "C" void __cyg_profile_func_exit(void *function, void *) {
    do
        reinterpret_cast<tracy::ScopedZone *>((--top)->zone)->~ScopedZone();
    while (top->function != function);
}
