/* What the drop-ins need: renamed zones, a named run, a pool freed whole, and two timelines of the
 * program's own, whose times are in the past. With `fiber`, only timelines inside a fiber. */
#include <profd/profd.h>

#include <string.h>
#include <time.h>
#include <unistd.h>

static void write_from_a_fiber(uint64_t start) {
    PROFD_FIBER_ENTER("task", 1);
    profd_zone work = PROFD_BEGIN("work");
    for (uint64_t id = 7; id <= 8; id++) {
        profd_timeline_enter("device", PROFD_TO_NUL, id);
        profd_zone_end_at(profd_zone_begin_at(NULL, "kernel", PROFD_TO_NUL, start), start + 10);
    }
    profd_timeline_leave();
    PROFD_END(PROFD_BEGIN("after"));
    PROFD_END(work);
    PROFD_FIBER_LEAVE();
    profd_timeline_enter("device", PROFD_TO_NUL, 7);
    profd_timeline_leave();
    profd_thread_name("main");
    PROFD_END(PROFD_BEGIN("outside"));
}

int main(int argc, char **argv) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t start = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    usleep(1000);
    if (argc > 1 && strcmp(argv[1], "fiber") == 0) {
        write_from_a_fiber(start);
        return 0;
    }
    PROFD_FUNCTION();
    for (int i = 0; i < 3; i++) {
        PROFD_ZONE_AS(zone, "load");
        PROFD_VALUE(zone, i);
        if (i > 0)
            profd_zone_rename(zone, "load mesh", PROFD_TO_NUL);
        PROFD_ZONE("read");
    }
    profd_zone jobs[2];
    for (uint64_t i = 0; i < 2; i++) {
        profd_timeline_enter(i ? "gpu" : "dsp", PROFD_TO_NUL, i + 7);
        jobs[i] = profd_zone_begin_at(NULL, "job", PROFD_TO_NUL, start + 100 - 100 * i);
        profd_timeline_leave();
    }
    profd_run_name("night shift");
    for (uintptr_t block = 1; block <= 3; block++)
        PROFD_ALLOC_IN("scratch", (void *)block, 10);
    profd_free(NULL, "scratch", PROFD_TO_NUL, PROFD_WHOLE_POOL);
    PROFD_ALLOC_IN("scratch", (void *)1, 7);
    for (uint64_t i = 0; i < 2; i++) {
        profd_timeline_enter(i ? "gpu 0" : NULL, PROFD_TO_NUL, i + 7);
        profd_zone_end_at(jobs[i], start + 500);
        profd_timeline_leave();
    }
}
