/* Stands in for rpgpt's profiling.h, and makes the same calls of spall's older API. Each reading of
 * its clock is 10 us later. */
#pragma once

#include <stdio.h>

#define SPALL_IMPLEMENTATION
#include <spall.h>

static SpallProfile profile;
static SpallBuffer buffer;
static double clock_us;

static void init_profiling(const char *file_name) {
    profile = spall_init_file(file_name, 1);
}

static void init_profiling_mythread(uint32_t id) {
    static char bytes[4096];
    (void)id;
    buffer = (SpallBuffer){.data = bytes, .length = sizeof(bytes)};
    spall_buffer_init(&profile, &buffer);
}

static void end_profiling_mythread(void) {
    spall_buffer_quit(&profile, &buffer);
}

static void end_profiling(void) {
    spall_quit(&profile);
}

static bool begin_scope(int line, const char *name) {
    char label[64];
    int length = snprintf(label, sizeof(label), "L%d %s", line, name);
    return spall_buffer_begin(&profile, &buffer, label, length, clock_us += 10);
}

#define SCOPE_WITH(is_open, line, name)                                                            \
    for (bool is_open = begin_scope(line, name); is_open;                                          \
         is_open = !spall_buffer_end(&profile, &buffer, clock_us += 10))
#define PASTE(a, b) a##b
#define SCOPE_AT(line, name) SCOPE_WITH(PASTE(is_open_, line), line, name)
#define PROFILE_SCOPE(name) SCOPE_AT(__LINE__, name)
