#include "analysis/slices/slice_tracks.h"

#include "base/compress.h"
#include "base/map.h"
#include "trace/event.h"

enum { ROWS_SEARCHED = 16 };

static void track_free(void *data) {
    struct slice_track *track = data;
    g_array_unref(track->rows);
    g_clear_pointer(&track->rows_by_id, g_hash_table_unref);
    g_free(track);
}

struct slice_tracks *slice_tracks_new(struct slice_sink sink) {
    struct slice_tracks *tracks = g_new(struct slice_tracks, 1);
    *tracks = (struct slice_tracks){g_ptr_array_new(), map_new(track_free), sink};
    return tracks;
}

void slice_tracks_free(struct slice_tracks *tracks) {
    if (!tracks)
        return;
    g_ptr_array_unref(tracks->all);
    g_hash_table_unref(tracks->by_key);
    g_free(tracks);
}

struct slice_track *slice_tracks_get(struct slice_tracks *tracks, enum slice_kind kind,
                                     uint32_t key) {
    struct slice_track *track = map_ensure(tracks->by_key, map_pair(kind, key), sizeof(*track));
    if (!track->rows) {
        *track =
            (struct slice_track){kind, key, .rows = g_array_new(FALSE, TRUE, sizeof(struct slice))};
        g_ptr_array_add(tracks->all, track);
    }
    return track;
}

void slice_tracks_remove_if(struct slice_tracks *tracks,
                            bool (*is_unwanted)(void *data, const struct slice_track *track),
                            void *data) {
    guint kept = 0;
    POINTERS_FOR_EACH(struct slice_track, track, tracks->all) {
        if (is_unwanted(data, track))
            map_remove(tracks->by_key, map_pair(track->kind, track->key));
        else
            tracks->all->pdata[kept++] = track;
    }
    g_ptr_array_set_size(tracks->all, (gint)kept);
}

static struct slice *slice_in_row(const struct slice_track *track, size_t row) {
    return &g_array_index(track->rows, struct slice, row);
}

static uint32_t row_of(const struct slice_track *track, const struct slice *slice) {
    return (uint32_t)(slice - slice_in_row(track, 0));
}

struct slice *slice_track_find(const struct slice_track *track, uint64_t id) {
    size_t row_plus_one = track->rows_by_id ? GPOINTER_TO_SIZE(map_get(track->rows_by_id, id)) : 0;
    if (row_plus_one)
        return slice_in_row(track, row_plus_one - 1);
    for (size_t row = 0; row < MIN(track->rows->len, (size_t)ROWS_SEARCHED); row++)
        if (slice_in_row(track, row)->is_open && slice_in_row(track, row)->id == id)
            return slice_in_row(track, row);
    return NULL;
}

static struct slice *open_in_row(struct slice_track *track, uint32_t row, struct slice slice) {
    if (row >= track->rows->len)
        g_array_set_size(track->rows, row + 1);
    if (row >= ROWS_SEARCHED) {
        track->rows_by_id = track->rows_by_id ?: map_new(NULL);
        map_set(track->rows_by_id, slice.id, GUINT_TO_POINTER(row + 1));
    }
    track->n_open++;
    slice.is_open = true;
    *slice_in_row(track, row) = slice;
    return slice_in_row(track, row);
}

struct slice *slice_begin(struct slice_tracks *tracks, struct slice_track *track,
                          uint32_t first_row, struct slice slice) {
    struct slice *replaced = slice_track_find(track, slice.id);
    if (replaced) {
        replaced->is_abandoned = true;
        slice_end(tracks, track, replaced, slice.start);
    }
    uint32_t row = track->n_open == track->rows->len ? track->rows->len : track->first_free;
    bool is_lowest = row >= first_row;
    row = MAX(row, first_row);
    while (row < track->rows->len && slice_in_row(track, row)->is_open)
        row++;
    if (is_lowest)
        track->first_free = row + 1;
    return open_in_row(track, row, slice);
}

void slice_cancel(struct slice_track *track, struct slice *slice) {
    uint32_t row = row_of(track, slice);
    if (row >= ROWS_SEARCHED)
        map_remove(track->rows_by_id, slice->id);
    track->first_free = MIN(track->first_free, row);
    track->n_open--;
    slice->is_open = false;
}

void slice_end(struct slice_tracks *tracks, struct slice_track *track, struct slice *slice,
               int64_t time) {
    slice_cancel(track, slice);
    slice->end = MAX(time, slice->start);
    tracks->sink.add_slice(tracks->sink.data, track, row_of(track, slice), slice);
}

void slice_add_whole(struct slice_tracks *tracks, struct slice_track *track, struct slice slice) {
    uint32_t row = track->first_free;
    while (row < track->rows->len &&
           (slice_in_row(track, row)->is_open || slice_in_row(track, row)->end > slice.start))
        row++;
    if (row == track->rows->len)
        g_array_set_size(track->rows, row + 1);
    *slice_in_row(track, row) = slice;
    tracks->sink.add_slice(tracks->sink.data, track, row, &slice);
}

void slice_add_instant(struct slice_tracks *tracks, struct slice_track *track, struct slice slice) {
    slice.end = slice.start;
    tracks->sink.add_slice(tracks->sink.data, track, 0, &slice);
}

void slice_set_value(struct slice_tracks *tracks, struct slice_track *track, int64_t time,
                     double value) {
    track->has_value = true;
    track->value = value;
    tracks->sink.add_value(tracks->sink.data, track, time, value);
}

/* For each track: its kind * 2 + has_value, its key less the last one, its site, its value, its
 * number of rows. For each row: whether it is open; the start of its open slice, or else the end of
 * its last, less the time before; and an open slice's id, site and detail. */
void slice_tracks_save(const struct slice_tracks *tracks, struct bytes *blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    int64_t key = 0, time = 0;
    POINTERS_FOR_EACH(const struct slice_track, track, tracks->all) {
        bytes_add_unsigned(&plain, track->kind * 2 + track->has_value);
        bytes_add_signed(&plain, track->key - key);
        key = track->key;
        bytes_add_unsigned(&plain, track->site);
        bytes_add(&plain, &track->value, track->has_value ? sizeof(track->value) : 0);
        bytes_add_unsigned(&plain, track->rows->len);
        ARRAY_FOR_EACH(const struct slice, slice, track->rows) {
            /* Only spans have a use for the ends. */
            int64_t own = slice->is_open               ? slice->start
                          : track->kind == SLICE_SPANS ? slice->end
                                                       : time;
            bytes_add_unsigned(&plain, slice->is_open);
            bytes_add_signed(&plain, own - time);
            time = own;
            if (!slice->is_open)
                continue;
            bytes_add_unsigned(&plain, slice->id);
            bytes_add_unsigned(&plain, slice->site);
            bytes_add_unsigned(&plain, slice->detail);
        }
    }
    compress_append(blob, plain.data, plain.length, COMPRESS_REPEATS);
}

static void load_row(struct slice_track *track, struct reader *in, uint64_t *time) {
    bool is_open = reader_at_most(in, 1);
    *time += (uint64_t)reader_signed(in);
    in->broken |= *time > (uint64_t)TRACE_MAX_TIME;
    struct slice slice = {(int64_t)*time, (int64_t)*time};
    if (!is_open) {
        g_array_append_val(track->rows, slice);
        return;
    }
    slice.id = reader_unsigned(in);
    slice.site = (uint32_t)reader_at_most(in, TRACE_MAX_SITES);
    slice.detail = (uint8_t)reader_at_most(in, UINT8_MAX);
    open_in_row(track, track->rows->len, slice);
}

bool slice_tracks_load(struct slice_tracks *tracks, struct reader blob) {
    CLEANUP(bytes_clear) struct bytes plain = {0};
    if (!compress_read(&blob, &plain))
        return false;
    struct reader in = reader_of(plain.data, plain.length);
    uint32_t key = 0;
    for (uint64_t time = 0; reader_left(&in) && !in.broken;) {
        uint64_t head = reader_at_most(&in, 2 * SLICE_KINDS - 1);
        key += (uint32_t)reader_signed(&in);
        struct slice_track *track = slice_tracks_get(tracks, head / 2, key);
        track->site = (uint32_t)reader_at_most(&in, TRACE_MAX_SITES);
        track->has_value = head % 2;
        struct reader value = reader_take(&in, track->has_value ? sizeof(track->value) : 0);
        memcpy(&track->value, value.at, reader_left(&value));
        for (uint64_t n_rows = reader_unsigned(&in); n_rows > 0 && !in.broken; n_rows--)
            load_row(track, &in, &time);
    }
    return !in.broken;
}
