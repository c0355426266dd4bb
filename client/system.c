#include "client/system.h"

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

bool system_can_spare_addresses(size_t bytes) {
    struct rlimit limit;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur == RLIM_INFINITY)
        return true;
    char text[32], path[OWN_PROC_PATH_BYTES];
    system_read_file(own_proc_path(path, "statm"), text, sizeof(text));
    uint64_t pages = 0;
    for (const char *digit = text; *digit >= '0' && *digit <= '9'; digit++)
        pages = pages * 10 + (uint64_t)(*digit - '0');
    return pages * getauxval(AT_PAGESZ) + bytes <= limit.rlim_cur / 4 * 3;
}

bool system_can_spare_descriptor(int fd) {
    enum { LEFT_TO_THE_PROGRAM = 64 };
    struct rlimit limit;
    return getrlimit(RLIMIT_NOFILE, &limit) != 0 ||
           (rlim_t)fd + LEFT_TO_THE_PROGRAM < limit.rlim_cur;
}

void *system_map_private(size_t bytes) {
    if (!system_can_spare_addresses(bytes))
        return NULL;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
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
