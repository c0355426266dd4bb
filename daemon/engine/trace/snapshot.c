#include "trace/snapshot.h"

#include "base/cleanup.h"
#include "base/compress.h"
#include "base/map.h"

static void zone_tracker_free(void *zone_tracker) {
    zone_tracker_clear(zone_tracker);
    g_free(zone_tracker);
}

GHashTable *snapshot_new(void) {
    return map_new(zone_tracker_free);
}

struct zone_tracker *snapshot_reset_track(GHashTable *snapshot, uint32_t track) {
    struct zone_tracker *zone_tracker = g_new(struct zone_tracker, 1);
    zone_tracker_init(zone_tracker);
    map_set(snapshot, track, zone_tracker);
    return zone_tracker;
}

void snapshot_save_track(struct bytes *plain, uint32_t track,
                         const struct zone_tracker *zone_tracker) {
    bytes_add_unsigned(plain, track);
    zone_tracker_save(zone_tracker, plain);
}

bool snapshot_load(GHashTable *snapshot, struct reader blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (reader_left(&blob) && !compress_read(&blob, &plain))
        return false;
    for (struct reader in = reader_of(plain.data, plain.length); reader_left(&in);) {
        uint32_t track = (uint32_t)reader_unsigned(&in);
        if (!zone_tracker_load(snapshot_reset_track(snapshot, track), &in)) {
            map_remove(snapshot, track);
            return false;
        }
    }
    return true;
}
