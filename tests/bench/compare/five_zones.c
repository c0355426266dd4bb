/* five-zones PERCENT...: ten frames of five kinds of work, each a zone of some microseconds. The
 * five percentages say how much of its work each zone does. */
#include <profd/profd.h>

#include <stdio.h>
#include <stdlib.h>

enum { ZONES = 5, FRAMES = 10, CELLS = 1 << 13, SORTED = 8 };

static uint32_t cells[CELLS];
static uint64_t state = 1;

static uint32_t next(void) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (uint32_t)(state >> 33);
}

static void multiply(long rounds) {
    PROFD_FUNCTION();
    for (long i = 0; i < 100 * rounds; i++)
        next();
}

static void walk(long rounds) {
    PROFD_FUNCTION();
    uint32_t at = 0;
    for (long i = 0; i < 50 * rounds; i++)
        at = (cells[at] += next()) % CELLS;
}

static int compare(const void *left, const void *right) {
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    return (a > b) - (a < b);
}

static void sort(long rounds) {
    PROFD_FUNCTION();
    for (long i = 0; i < rounds; i++) {
        for (int cell = 0; cell < SORTED; cell++)
            cells[cell] = next();
        qsort(cells, SORTED, sizeof(*cells), compare);
    }
}

static void format(long rounds) {
    PROFD_FUNCTION();
    char text[64];
    for (long i = 0; i < rounds; i++)
        state += (uint64_t)snprintf(text, sizeof(text), "%f", next() / 7.0);
}

static void search(long rounds) {
    PROFD_FUNCTION();
    for (long i = 0; i < 2 * rounds; i++)
        state += bsearch(&(uint32_t){next()}, cells, CELLS, sizeof(*cells), compare) != NULL;
}

int main(int argc, char **argv) {
    void (*const zones[ZONES])(long) = {multiply, walk, sort, format, search};
    if (argc != ZONES + 1)
        return 2;
    for (int frame = 0; frame < FRAMES; frame++)
        for (int zone = 0; zone < ZONES; zone++)
            zones[zone](strtol(argv[zone + 1], NULL, 10));
    return 0;
}
