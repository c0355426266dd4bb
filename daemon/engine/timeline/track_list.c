#include "timeline/track_list.h"

#include "base/map.h"
#include "store/outlines/gap_rows.h"
#include "timeline/slice_tiles.h"

/* What a process has as a whole comes first, and then what each thread has. */
struct ranked_track {
    struct listed_track track;
    int64_t owner; /* a track's id, or -1 */
    int place;     /* among the tracks with that owner */
};

static int compare_tracks(gconstpointer left, gconstpointer right) {
    const struct ranked_track *a = left, *b = right;
    if (a->owner != b->owner)
        return a->owner < b->owner ? -1 : 1;
    return a->place - b->place ?: strcmp(a->track.name, b->track.name) ?: (a->track.key > b->track.key) - (a->track.key < b->track.key);
}

static void add_indexed(GArray *ranked, struct process *process,
                        const struct indexed_track *found) {
    struct ranked_track own = {
        {slice_kind_name(found->kind), found->key, found->rows, 0, "spans", ""},
        -1,
        (int)found->kind};
    if (found->kind > SLICE_SPANS) {
        const struct track_info *thread = map_get(process_tracks(process), found->key);
        if (!thread)
            return;
        own.track.tid = thread->tid;
        own.track.name = thread->name;
        own.owner = thread->id;
    } else if (found->kind != SLICE_SPANS) {
        const struct site *site = process_site(process, found->site);
        own.track.name = site->name;
        own.track.unit = found->kind == SLICE_FRAMES   ? "ns"
                         : found->kind == SLICE_MEMORY ? "bytes"
                                                       : site->unit;
    }
    g_array_append_val(ranked, own);
}

GArray *track_list_new(struct track_index *index, struct process *process) {
    g_autoptr(GArray) ranked = g_array_new(FALSE, FALSE, sizeof(struct ranked_track));
    if (gap_rows_exist(process)) {
        struct ranked_track gaps = {{"gaps", 0, GAP_SORTS, 0, "gaps", ""}, -1, -1};
        g_array_append_val(ranked, gaps);
    }
    MAP_FOR_EACH(const struct track_info, track, process_tracks(process)) {
        struct ranked_track zones = {{track->kind == TRACK_FIBER ? "fiber" : "zones", track->id, 1,
                                      track->tid, track->name, ""},
                                     track->id,
                                     -1};
        if (track->kind <= TRACK_EPILOGUE)
            g_array_append_val(ranked, zones);
    }
    g_autoptr(GArray) indexed = g_array_new(FALSE, FALSE, sizeof(struct indexed_track));
    for (int series = 0; series < SLICE_SERIES; series++)
        track_index_tracks(index, process, series, indexed);
    ARRAY_FOR_EACH(const struct indexed_track, found, indexed)
        add_indexed(ranked, process, found);
    g_array_sort(ranked, compare_tracks);
    GArray *tracks = g_array_sized_new(FALSE, FALSE, sizeof(struct listed_track), ranked->len);
    ARRAY_FOR_EACH(const struct ranked_track, own, ranked)
        g_array_append_val(tracks, own->track);
    return tracks;
}
