#include "client/core/system/system.h"

#include "client/support/mapping.h"
#include "proto/own_proc.h"
#include "proto/ticks.h"

#include <fcntl.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

uint64_t system_parse_number(const char *digits) {
    uint64_t number = 0;
    for (; *digits >= '0' && *digits <= '9'; digits++)
        number = number * 10 + (uint64_t)(*digits - '0');
    return number;
}

bool system_can_spare_addresses(size_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    char text[32], path[OWN_PROC_PATH_BYTES];
    system_read_file(own_proc_path(path, "statm"), text, sizeof(text));
    return system_parse_number(text) * getauxval(AT_PAGESZ) + bytes <= limit.rlim_cur / 4 * 3;
}

bool system_can_spare_descriptor(int fd) {
    enum { LEFT_TO_THE_PROGRAM = 64 };
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
           (rlim_t)fd + LEFT_TO_THE_PROGRAM < limit.rlim_cur;
}

void *system_map_private(size_t bytes) {
    void *memory = system_can_spare_addresses(bytes) ? mapping_new_private(bytes) : NULL;
    if (memory)
        madvise(memory, bytes, MADV_WIPEONFORK);
    return memory;
}

void *system_map_once(void *_Atomic *slot, size_t bytes) {
    void *table = atomic_load(slot);
    if (table)
        return table;
    void *mine = system_map_private(bytes);
    if (!mine || atomic_compare_exchange_strong(slot, &table, mine))
        return mine;
    munmap(mine, bytes);
    return table;
}

int system_open(const char *path) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

void system_close(int fd) {
    if (fd >= 0)
        syscall(SYS_close, fd);
}

size_t system_read_file(const char *path, char *buffer, size_t size) {
    int fd = system_open(path);
    long length = fd < 0 ? 0 : syscall(SYS_read, fd, buffer, size - 1);
    system_close(fd);
    length = length < 0 ? 0 : length;
    buffer[length] = '\0';
    return (size_t)length;
}

uint64_t system_random(void) {
    uint64_t value;
    if (syscall(SYS_getrandom, &value, sizeof(value), GRND_NONBLOCK) != sizeof(value))
        value = clock_ns(CLOCK_REALTIME) * UINT64_C(0x9e3779b97f4a7c15) + (uint64_t)getpid();
    return value | 1;
}

uint64_t system_coarse_ms(void) {
    return clock_ns(CLOCK_MONOTONIC_COARSE) / 1000000;
}

void system_sleep_us(long microseconds) {
    struct timespec pause = {.tv_nsec = microseconds * 1000};
    syscall(SYS_nanosleep, &pause, NULL);
}

bool system_thread_is_real_time(void) {
    int policy = sched_getscheduler(0) & ~SCHED_RESET_ON_FORK;
    return policy == SCHED_FIFO || policy == SCHED_RR || policy == SCHED_DEADLINE;
}
