/* Calls the C symbols as a binding does: binding NAMES gives that many zones a name of their own.
 */
#include <tracy/TracyC.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(int argc, char **argv) {
    static const struct ___tracy_source_location_data location = {NULL, "run", "lib.rs", 3, 0};
    ___tracy_startup_profiler();
    TracyCZoneCtx outer = ___tracy_emit_zone_begin(&location, 1);
    for (long i = 0, names = argc > 1 ? strtol(argv[1], NULL, 10) : 0; i < names; i++) {
        char name[32];
        size_t length = (size_t)snprintf(name, sizeof(name), "job %ld", i);
        uint64_t allocated = ___tracy_alloc_srcloc_name(5, "job.rs!", 6, "job", 3, name, length, 0);
        memset(name, '?', sizeof(name));
        ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(allocated, 1));
    }
    uint64_t allocated = ___tracy_alloc_srcloc(7, "f.rs", 4, "stack!", 5, 9);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc_callstack(allocated, 4, 1));
    allocated = ___tracy_alloc_srcloc(8, "f.rs", 4, "inactive", 8, 0);
    ___tracy_emit_zone_end(___tracy_emit_zone_begin_alloc(allocated, 0));
    allocated = ___tracy_alloc_srcloc(9, "f.rs", 4, "gpu", 3, 0);
    ___tracy_emit_gpu_zone_begin_alloc_serial(
        (struct ___tracy_gpu_zone_begin_data){.srcloc = allocated});
    ___tracy_emit_memory_alloc(argv, 5, 0);
    ___tracy_emit_memory_alloc_named(argv, 6, 1, "arena");
    ___tracy_emit_memory_free(argv, 0);
    ___tracy_emit_memory_free_named(argv, 1, "arena");
    ___tracy_emit_zone_end(outer);
    ___tracy_shutdown_profiler();
    return 0;
}
