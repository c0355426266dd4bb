/* orders ROUNDS CHARGE_NS [KINDS]: each round is an "order" that holds a "charge" of CHARGE_NS to
 * 2% more, and then a zone of each of KINDS other names, whose durations span a factor of 32. Its
 * times are its own, so they are the same however busy the machine is. */
#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static uint64_t now, state = 1;

static uint64_t random_below(uint64_t limit) {
    state = state * UINT64_C(6364136223846793005) + 1;
    return (state >> 33) % limit;
}

static void spend(const char *name, uint64_t ns) {
    profd_zone zone = profd_zone_begin_at(PROFD_HERE(), name, PROFD_TO_NUL, now);
    profd_zone_end_at(zone, now += ns);
}

int main(int argc, char **argv) {
    if (argc < 3)
        return 2;
    uint64_t rounds = strtoull(argv[1], NULL, 10), charge = strtoull(argv[2], NULL, 10);
    uint64_t kinds = argc > 3 ? strtoull(argv[3], NULL, 10) : 0;
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    now = (uint64_t)start.tv_sec * 1000000000 + (uint64_t)start.tv_nsec -
          rounds * (2 * charge + 100 + kinds * 4096);
    for (uint64_t round = 0; round < rounds; round++) {
        profd_zone order = profd_zone_begin_at(NULL, "order", PROFD_TO_NUL, now);
        spend("charge", charge + random_below(charge / 50 + 1));
        for (uint64_t kind = 0; kind < kinds; kind++) {
            char name[48];
            snprintf(name, sizeof(name), "shop::Kind%lu::handle", (unsigned long)kind);
            spend(name, (1024 + random_below(1024)) << random_below(5) >> 3);
        }
        profd_zone_end_at(order, now += 100);
    }
}
