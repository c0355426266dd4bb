/* system.h: the client's small services from the kernel. They use syscall() where libc's wrapper is
 * a cancellation point, since an event must never be where a thread is cancelled. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define LOAD(atomic) atomic_load_explicit(atomic, memory_order_relaxed)
#define STORE(atomic, value) atomic_store_explicit(atomic, value, memory_order_relaxed)
#define STACK_POINTER() ((uintptr_t)__builtin_dwarf_cfa())

/* The last quarter of RLIMIT_AS, and the last 64 descriptors, are left to the program. */
bool system_can_spare_addresses(size_t bytes);
bool system_can_spare_descriptor(int fd);
/* Zeroed memory that a forked child sees zeroed again. Returns NULL on failure. */
void *system_map_private(size_t bytes);
/* Returns the table in *@slot. The first thread to ask maps it. */
void *system_map_once(void *_Atomic *slot, size_t bytes);
int system_open(const char *path);
void system_close(int fd);
/* Reads up to @size - 1 bytes and ends them with a NUL. Returns how many. */
size_t system_read_file(const char *path, char *buffer, size_t size);
/* For the kernel's decimal numbers. strtoull() is not safe in a signal handler. */
uint64_t system_parse_number(const char *digits);
uint64_t system_random(void);
uint64_t system_coarse_ms(void);
void system_sleep_us(long microseconds);
bool system_thread_is_real_time(void);
