#include "timeline/zone_tiles.h"

#include "store/read/chunks.h"
#include "trace/zone_outline.h"

static bool picks_site(void *tile, uint32_t site) {
    return tile_picks_site(tile, site);
}

static void draw_chunk(struct tile *tile, GPtrArray *tracks, int64_t id) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *reader = chunks_open(&tile->catalog->status, id, false);
    CLEANUP(outline_free) struct outline *outline = outline_new(tile->level);
    struct zone_choice choice = {tile->since, tile->until, picks_site, tile};
    for (uint32_t i = 0; reader && i < reader->n_segments; i++)
        zone_outline_add_segment(outline, &reader->segments[i], &choice);
    outline_seal(outline);
    POINTERS_FOR_EACH(struct tile_track, track, tracks)
        tile_add_outline_rows(track, outline, track->key);
}

static void draw_open_zones(struct tile *tile, struct tile_track *track,
                            struct zone_tracker *zone_tracker) {
    for (uint32_t depth = 0; depth < zone_tracker->depth; depth++) {
        struct zone zone;
        zone_tracker_measure(zone_tracker, depth, tile->process->end, &zone);
        struct box box = zone_box(&zone);
        if (zone.state == ZONE_OPEN)
            box.flags = BOX_GOES_ON | (tile_process_has_ended(tile) ? BOX_UNFINISHED : 0);
        if (tile_picks_site(tile, zone.site))
            tile_add_box(track, depth, box);
    }
}

enum tile_state zone_tiles_fill(struct tile *tile, GPtrArray *tracks) {
    struct process *process = tile->process;
    g_autoptr(GArray) chunks = chunks_list_zone_ends(
        &(struct scan_range){process, tile->since, tile->until}, process->last_chunk);
    ARRAY_FOR_EACH(const struct chunk_times, chunk, chunks)
        if (!tile_is_stopped(tile))
            draw_chunk(tile, tracks, chunk->id);
    g_autoptr(GHashTable) snapshot = chunks_snapshot_at(process, process->end);
    POINTERS_FOR_EACH(struct tile_track, track, tracks)
        if (map_get(snapshot, track->key))
            draw_open_zones(tile, track, map_get(snapshot, track->key));
    return tile_process_has_ended(tile) ? TILE_FINAL : TILE_GROWING;
}
