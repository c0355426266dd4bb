/* A trace in FUZZED_FORMAT, through its parser, a sorter that spills early, and the trace builder.
 * What was counted as imported must be what the batches hold. */
#include "fuzz.h"

#include "base/map.h"
#include "import/nest_zones.h"
#include "import/parsers.h"
#include "samples.h"

#include <sys/mman.h>

enum { SORTER_BYTES = 1024 };

static int file;
static char *path;

void fuzz_start(void) {
    g_assert((file = memfd_create("trace", 0)) >= 0);
    path = g_strdup_printf("/proc/self/fd/%d", file);
    g_assert(setenv("TMPDIR", fuzz_folder(), 1) == 0);
    const void *format = &FUZZED_FORMAT;
    struct bytes seed = {0};
    for (int variant = 0; variant <= PACKED_WITH_ZSTD; variant++) {
        if (format == &parser_perfetto)
            sample_perfetto(&seed, variant);
        else if (format == &parser_spall)
            sample_spall(&seed, variant ? 3 : 1);
        else
            sample_chrome(&seed);
        fuzz_add_seed(&seed);
    }
    if (format == &parser_perfetto) {
        sample_perfetto_session(&seed);
        fuzz_add_seed(&seed);
        sample_perfetto_legacy(&seed);
        fuzz_add_seed(&seed);
    }
}

static bool go_on(const char *stage, double share, int64_t bytes_read) {
    (void)stage, (void)share, (void)bytes_read;
    return true;
}

static int check_batch(void *zones, const struct import_batch *batch, struct error *err) {
    (void)err;
    g_assert(batch->start > 0 && batch->end < TRACE_MAX_TIME);
    POINTERS_FOR_EACH(const struct chunk, chunk, batch->batch->chunks) {
        g_assert(chunk->extent.reach >= batch->start && chunk->extent.end <= batch->end);
        *(int64_t *)zones += chunk->extent.zones;
    }
    return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct import_progress progress = {go_on};
    if (!FUZZED_FORMAT.recognises(reader_of(data, size)))
        return 0;
    g_assert(ftruncate(file, 0) == 0 && pwrite(file, data, size, 0) == (ssize_t)size);
    struct error err;
    CLEANUP(source_free) struct source *source = NULL;
    g_assert(source_new(&source, path, &progress, &err) == 0);
    CLEANUP(spill_free) struct spill *spill = spill_new(SORTER_BYTES);
    CLEANUP(import_state_free) struct import_state *state = import_state_new("trace", spill);
    if (parsers_read(source, state, &err) < 0)
        return 0;
    int64_t zones = 0;
    g_assert(nest_zones(state, 1, &(struct batch_sink){check_batch, &zones}, &progress, &err) == 0);
    g_assert(zones == state->counts[IMPORTED_ZONES] + state->counts[IMPORTED_SPANS]);
    return 0;
}
