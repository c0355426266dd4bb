#include "store/chunks.h"

#include "base/map.h"
#include "trace/replay.h"
#include "trace/snapshot.h"

struct chunk_reader *chunks_open(struct selection *selection, int64_t id, bool directory_only) {
    QUERY(row, selection->database, "SELECT data FROM chunk WHERE id = ?", INTEGER(id));
    bool torn, found = rows_next_unless_torn(&row, &torn);
    struct chunk_reader *reader =
        found ? chunk_reader_new(rows_blob(&row, 0), directory_only) : NULL;
    if (!reader && (found || torn))
        selection_note_damage(selection, id, false);
    return reader;
}

static bool piece_starts_by(const struct piece *piece, int64_t time) {
    struct reader before = piece->before;
    return (int64_t)reader_unsigned(&before) <= time;
}

/* Replays the pieces whose tracks no later chunk has settled. */
static void settle_tracks(struct process *process, int64_t id, int64_t time, GHashTable *snapshot,
                          GHashTable *settled) {
    CLEANUP(chunk_reader_free)
    struct chunk_reader *directory = chunks_open(process->selection, id, true);
    CLEANUP(chunk_reader_free) struct chunk_reader *reader = NULL;
    for (uint32_t i = 0; directory && i < directory->n_pieces; i++) {
        uint32_t track = directory->pieces[i].track;
        if (!piece_starts_by(&directory->pieces[i], time) ||
            !g_hash_table_add(settled, GUINT_TO_POINTER(track)))
            continue;
        if (!reader && !(reader = chunks_open(process->selection, id, false)))
            return;
        if (i >= reader->n_pieces ||
            !replay_piece(&reader->pieces[i], snapshot_reset_track(snapshot, track), NULL, 0,
                          time)) {
            selection_note_damage(process->selection, id, false);
            map_remove(snapshot, track);
        }
    }
}

GHashTable *chunks_snapshot_after(struct selection *selection, int64_t window) {
    GHashTable *snapshot = snapshot_new();
    QUERY(row, selection->database, "SELECT snapshot FROM window WHERE id = ?", INTEGER(window));
    if (rows_next(&row) && !snapshot_load(snapshot, rows_blob(&row, 0)))
        selection_note_damage(selection, window, true);
    return snapshot;
}

GHashTable *chunks_snapshot_at(struct process *process, int64_t time) {
    struct selection *selection = process->selection;
    struct database *database = selection->database;
    if (time >= process->end) {
        GHashTable *snapshot = snapshot_new();
        if (!snapshot_load(snapshot, reader_of(process->snapshot.data, process->snapshot.length)))
            selection_note_damage(selection, -process->id, true);
        return snapshot;
    }
    /* From the end of the last window that, like all before it, is wholly past. */
    int64_t after =
        EXECUTE(database,
                "SELECT ifnull(min(after_chunk), ?3) FROM window"
                " WHERE process = ?1 AND leaf AND end_ns > ?2 AND after_chunk < ?3",
                INTEGER(process->id), INTEGER(time), INTEGER(process->summarised_chunk));
    GHashTable *snapshot = chunks_snapshot_after(
        selection, EXECUTE(database,
                           "SELECT id FROM window WHERE process = ?1 AND after_chunk < ?2 AND leaf"
                           " ORDER BY after_chunk DESC LIMIT 1",
                           INTEGER(process->id), INTEGER(after)));
    QUERY(gone, database,
          "SELECT start_ns, end_ns FROM window"
          " WHERE process = ? AND after_chunk >= ? AND leaf AND kept < 2 AND start_ns <= ?",
          INTEGER(process->id), INTEGER(after), INTEGER(time));
    while (rows_next(&gone))
        time_range_widen(&selection->trimmed, rows_integer(&gone, 0), rows_integer(&gone, 1));
    g_autoptr(GHashTable) settled = map_new(NULL);
    QUERY(chunks, database,
          "SELECT id FROM chunk INDEXED BY chunk_by_process"
          " WHERE process = ? AND id > ? AND id <= ? AND start_ns <= ? ORDER BY id DESC",
          INTEGER(process->id), INTEGER(after), INTEGER(process->last_chunk), INTEGER(time));
    while (rows_next(&chunks))
        settle_tracks(process, rows_integer(&chunks, 0), time, snapshot, settled);
    return snapshot;
}
