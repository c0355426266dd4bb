#include "trace/batch.h"

#include "base/map.h"

struct batch *batch_new(void) {
    struct batch *batch = g_new0(struct batch, 1);
    batch->sites = g_array_new(FALSE, FALSE, sizeof(struct site_record));
    batch->tracks = g_array_new(FALSE, FALSE, sizeof(struct track_record));
    batch->losses = map_new(g_free);
    batch->tracings = g_array_new(FALSE, FALSE, sizeof(struct tracing_record));
    batch->mistakes = map_new(g_free);
    batch->texts = g_string_chunk_new(1024);
    batch->chunks = g_ptr_array_new_with_free_func((GDestroyNotify)chunk_free);
    return batch;
}

void batch_free(struct batch *batch) {
    if (!batch)
        return;
    g_array_unref(batch->sites);
    g_array_unref(batch->tracks);
    g_hash_table_unref(batch->losses);
    g_array_unref(batch->tracings);
    g_hash_table_unref(batch->mistakes);
    g_string_chunk_free(batch->texts);
    g_ptr_array_unref(batch->chunks);
    summary_free(batch->window);
    bytes_clear(&batch->snapshot);
    bytes_clear(&batch->stack_frames);
    bytes_clear(&batch->stacks);
    g_free(batch);
}
