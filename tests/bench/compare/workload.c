/* workload PERCENT STEPS FRAMES: real work in zones of many sizes. `solve` takes about a
 * millisecond when it does STEPS rounds, which `workload calibrate` prints, and does PERCENT of
 * them. */
#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CELLS = 1 << 14, SORTED = 1000, LOOKUPS = 50, TRIAL_STEPS = 100000 };

static uint32_t cells[CELLS];
static uint64_t state = 1;

static uint32_t next(void) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

static void solve(long steps) {
    PROFD_FUNCTION();
    for (uint32_t at = 0; steps > 0; steps--)
        at = (cells[at] += next()) % CELLS;
}

static int compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort(void) {
    PROFD_FUNCTION();
    qsort(cells, SORTED, sizeof(*cells), compare);
}

static void look_up(void) {
    PROFD_FUNCTION();
    uint32_t key = next();
    state += bsearch(&key, cells, SORTED, sizeof(*cells), compare) != NULL;
}

static void format(void) {
    PROFD_FUNCTION();
    char text[64];
    state += (uint64_t)snprintf(text, sizeof(text), "%f", next() / 7.0);
}

static long steps_in_a_millisecond(void) {
    clock_t least = CLOCKS_PER_SEC;
    for (int trial = 0; trial < 50; trial++) {
        clock_t start = clock();
        solve(TRIAL_STEPS);
        clock_t taken = clock() - start;
        least = taken > 0 && taken < least ? taken : least;
    }
    return TRIAL_STEPS * (CLOCKS_PER_SEC / 1000) / least;
}

int main(int argc, char **argv) {
    if (argc != 4)
        return printf("%ld\n", steps_in_a_millisecond()) < 0;
    PROFD_FUNCTION();
    for (long frames = strtol(argv[3], NULL, 10); frames > 0; frames--) {
        PROFD_ZONE("frame");
        solve(strtol(argv[1], NULL, 10) * strtol(argv[2], NULL, 10) / 100);
        sort();
        for (int i = 0; i < LOOKUPS; i++)
            look_up();
        format();
    }
    return 0;
}
