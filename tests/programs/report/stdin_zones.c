/* Zones with exact times, from words on standard input: +NAME begins one, - ends it, and a number
 * lets that many ns pass. */
#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int main(void) {
    static profd_zone open[1000];
    size_t depth = 0;
    profd_thread_name("stage");
    uint64_t time = now_ns();
    for (char word[64]; scanf("%63s", word) == 1;) {
        while (now_ns() < time)
            ;
        if (word[0] == '+' && depth < sizeof(open) / sizeof(*open))
            open[depth++] = profd_zone_begin_at(PROFD_HERE(), word + 1, PROFD_TO_NUL, time);
        else if (word[0] == '-' && depth > 0)
            profd_zone_end_at(open[--depth], time);
        else
            time += strtoull(word, NULL, 10);
    }
}
