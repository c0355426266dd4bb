#include "trace/snapshot.h"

#include "base/cleanup.h"
#include "base/compress.h"
#include "base/map.h"

static void pairing_free(void *pairing) {
    pairing_clear(pairing);
    g_free(pairing);
}

GHashTable *snapshot_new(void) {
    return map_new(pairing_free);
}

struct pairing *snapshot_reset_track(GHashTable *snapshot, uint32_t track) {
    struct pairing *pairing = g_new(struct pairing, 1);
    pairing_init(pairing);
    map_set(snapshot, track, pairing);
    return pairing;
}

void snapshot_save_track(struct bytes *plain, uint32_t track, const struct pairing *pairing) {
    bytes_add_unsigned(plain, track);
    pairing_save(pairing, plain);
}

bool snapshot_load(GHashTable *snapshot, struct reader blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (reader_left(&blob) && !compress_read(&blob, &plain))
        return false;
    for (struct reader in = reader_of(plain.data, plain.length); reader_left(&in);) {
        uint32_t track = (uint32_t)reader_unsigned(&in);
        if (!pairing_load(snapshot_reset_track(snapshot, track), &in)) {
            map_remove(snapshot, track);
            return false;
        }
    }
    return true;
}
