/* decode FILE zones|steps: reads a store's newest run through the cursor, as SQL does (each zone
 * with its measures) or as exports do (begins and ends in bulk). Prints the zones, and the CPU ns.
 */
#include "proto/ticks.h"
#include "store/read/cursor.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t count_ends(const struct item *item) {
    if (!item->steps)
        return item->event.type != EVENT_BEGIN;
    int64_t ends = 0;
    for (uint32_t at = 0; at < item->steps->count; at++)
        ends += !item->steps->sites[at];
    return ends;
}

static int decode(const char *path, bool in_steps, struct error *err) {
    CLEANUP(database_free) struct database *database = NULL;
    TRY(database_open_for_reading(&database, path, err));
    CLEANUP(catalog_free) struct catalog *catalog = NULL;
    TRY(catalog_new(&catalog, database, &(struct filter){0}, err));
    uint64_t start = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    CLEANUP(cursor_free)
    struct cursor *cursor =
        cursor_new(catalog, EVENT_BITS_ZONE_ENDS | (in_steps ? EVENT_BIT(EVENT_BEGIN) : 0),
                   CURSOR_ANY_ORDER | CURSOR_OPEN_ZONES | (in_steps ? CURSOR_STEPS : 0));
    int64_t zones = 0;
    for (const struct item *item; (item = cursor_next(cursor));)
        zones += count_ends(item);
    printf("%" PRId64 " %" PRIu64 "\n", zones, clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start);
    return catalog_check(catalog, err);
}

int main(int argc, char **argv) {
    struct error err = {"usage: decode FILE zones|steps"};
    if (argc == 3 && decode(argv[1], strcmp(argv[2], "steps") == 0, &err) == 0)
        return 0;
    fprintf(stderr, "%s\n", err.text);
    return 2;
}
