/* ticks.h: the clocks that both sides read. */
#pragma once

#include <stdint.h>
#include <time.h>

/* The kernel takes a counter that it finds unstable off this list. */
#define TICKS_CLOCKSOURCES_PATH "/sys/devices/system/clocksource/clocksource0/available_clocksource"

#if defined(__x86_64__)
#define TICKS_CLOCKSOURCE "tsc "
static inline uint64_t ticks_counter(void) {
    return __builtin_ia32_rdtsc();
}
/* Waits for earlier loads, so that an event cannot be dated before what it saw happen. */
static inline uint64_t ticks_counter_ordered(void) {
    __asm__ volatile("lfence" ::: "memory");
    return __builtin_ia32_rdtsc();
}
#elif defined(__aarch64__)
#define TICKS_CLOCKSOURCE "arch_sys_counter "
static inline uint64_t ticks_counter(void) {
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    return ticks;
}
static inline uint64_t ticks_counter_ordered(void) {
    __asm__ volatile("isb" ::: "memory");
    return ticks_counter();
}
#else
#error "profd supports x86-64 and arm64"
#endif

/* A number of ticks that lasts between a third of a second and two seconds. */
static inline uint64_t ticks_about_a_second(void) {
#if defined(__aarch64__)
    uint64_t frequency;
    __asm__("mrs %0, cntfrq_el0" : "=r"(frequency));
    return frequency / 2;
#else
    return UINT64_C(1) << 31;
#endif
}

static inline uint64_t clock_ns(clockid_t clock) {
    struct timespec now = {0, 0};
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
