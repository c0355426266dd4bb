/* Zones that begin and end at the same times as their neighbours, one of them empty; or with a
 * number, that many nested zones. */
#include <profd/profd.h>

#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static void nest(long levels) {
    PROFD_FUNCTION();
    if (levels > 1)
        nest(levels - 1);
    else
        usleep(100);
}

static profd_zone begin_at(const char *name, uint64_t time) {
    return profd_zone_begin_at(NULL, name, PROFD_TO_NUL, time);
}

int main(int argc, char **argv) {
    if (argc > 1) {
        nest(strtol(argv[1], NULL, 10));
        return 0;
    }
    profd_recording();
    usleep(1000);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    uint64_t start = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    profd_zone parent = begin_at("parent", start);
    profd_zone_end_at(begin_at("first", start), start + 101);
    profd_zone_end_at(begin_at("empty", start + 101), start + 101);
    profd_zone_end_at(begin_at("last", start + 101), start + 303);
    profd_zone_end_at(parent, start + 303);
    profd_zone_end_at(begin_at("next", start + 303), start + 304);
    usleep(1000);
}
