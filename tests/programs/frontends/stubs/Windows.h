/* The least of Windows that rpgpt's header needs. Each reading of its clock is 10 us later. */
#pragma once

typedef struct {
    long long QuadPart;
} LARGE_INTEGER;

static inline void QueryPerformanceFrequency(LARGE_INTEGER *frequency) {
    frequency->QuadPart = 1000000;
}

static inline void QueryPerformanceCounter(LARGE_INTEGER *counter) {
    static long long ticks;
    counter->QuadPart = ticks += 10;
}

#define __debugbreak() __builtin_trap()
