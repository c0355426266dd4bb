#include "support.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <time.h>

void fail(const char *condition, const char *file, int line) {
    fprintf(stderr, "%s:%d: failed: %s (errno %d)\n", file, line, condition, errno);
    _exit(99);
}

/* One write for each line, so that threads and forks neither mix nor repeat them. */
void report(const char *name, long long value) {
    char line[256];
    int length = snprintf(line, sizeof(line), "%s %lld\n", name, value);
    CHECK(write(STDOUT_FILENO, line, (size_t)length) == length);
}

/* With no @key, the number of lines. */
static long long read_figure(const char *path, const char *key) {
    FILE *file = fopen(path, "re");
    CHECK(file);
    long long figure = 0;
    for (char line[1024]; fgets(line, sizeof(line), file);)
        if (!key || strncmp(line, key, strlen(key)) == 0)
            figure += key ? atoll(line + strlen(key)) : 1;
    fclose(file);
    return figure;
}

static long long count_descriptors(void) {
    DIR *folder = opendir("/proc/self/fd");
    CHECK(folder);
    long long count = 0;
    for (struct dirent *entry; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count - 1;
}

void report_usage(const char *label) {
    const struct {
        const char *name;
        long long value;
    } figures[] = {
        {"rss", read_figure("/proc/self/status", "VmRSS:")},
        {"locked", read_figure("/proc/self/status", "VmLck:")},
        {"arena", read_figure("/proc/self/status", "RssShmem:")},
        {"threads", read_figure("/proc/self/status", "Threads:")},
        {"mappings", read_figure("/proc/self/maps", NULL)},
        {"descriptors", count_descriptors()},
    };
    for (size_t i = 0; i < COUNT_OF(figures); i++) {
        char name[128];
        snprintf(name, sizeof(name), "%s.%s", label, figures[i].name);
        report(name, figures[i].value);
    }
}

long long now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

long long sleep_us(long microseconds) {
    long long start = now_ns();
    usleep((useconds_t)microseconds);
    return now_ns() - start;
}

bool file_exists(const char *path) {
    return access(path, F_OK) == 0;
}

void touch(const char *path) {
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    CHECK(fd >= 0);
    close(fd);
}

void await_file(const char *path) {
    for (long long deadline = now_ns() + 100000000000; !file_exists(path); sleep_us(1000))
        CHECK(now_ns() < deadline);
}

int run_scenario(const struct scenario *scenarios, char **argv) {
    CHECK(argv[1]);
    while (scenarios->name && strcmp(scenarios->name, argv[1]) != 0)
        scenarios++;
    CHECK(scenarios->name);
    scenarios->run();
    return 0;
}
