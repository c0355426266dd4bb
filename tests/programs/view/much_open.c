/* much-open heap: more live blocks than a viewer keeps in memory, which then mostly go.
 * much-open flows COUNT: a flow whose last arrow spans COUNT others, with its id in use twice. */
#include <profd/profd.h>

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCKS = 200000, SCATTER = 7919, KEPT = 100 };

static void *address_of(uint64_t block) {
    return (void *)(uintptr_t)(4096 + 32 * (block * SCATTER % BLOCKS));
}

static void fill_heap(void) {
    for (uint64_t block = 0; block < BLOCKS; block++) {
        PROFD_ALLOC(address_of(block), 1 + block % 31);
        PROFD_ALLOC_IN("arena", address_of(block), 8);
    }
    /* Their frees were not recorded. */
    for (uint64_t block = 0; block < KEPT; block++)
        PROFD_ALLOC(address_of(block), 1000);
    PROFD_FREE_IN("arena", PROFD_WHOLE_POOL);
    PROFD_ALLOC_IN("arena", address_of(0), 5);
    for (uint64_t block = 2 * KEPT; block < BLOCKS; block++)
        PROFD_FREE(address_of(block));
}

static void send_flows(long count) {
    PROFD_FLOW("long", 1, PROFD_FLOW_START);
    PROFD_FLOW("long", 1, PROFD_FLOW_PASS);
    for (uint64_t id = 2; count > 0; count--) {
        /* Random ids take the most room. */
        id ^= id << 13, id ^= id >> 7, id ^= id << 17;
        PROFD_FLOW("short", id, PROFD_FLOW_START);
        PROFD_FLOW("short", id, PROFD_FLOW_FINISH);
    }
    PROFD_FLOW("long", 1, PROFD_FLOW_START);
    PROFD_FLOW("long", 1, PROFD_FLOW_FINISH);
}

int main(int argc, char **argv) {
    if (argc == 3 && strcmp(argv[1], "flows") == 0)
        send_flows(strtol(argv[2], NULL, 10));
    else
        fill_heap();
    return 0;
}
